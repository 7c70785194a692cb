"""Importing one small file, and seeing what came of it."""

from pathlib import Path

from tests.drives import KM_PER_DEGREE, reported


def north(km=10, hour=4):
    """A fix each minute and kilometre, as a time and a latitude."""
    return [(f"2026-06-02T{hour:02}:{n:02}:00Z", 30 + n / KM_PER_DEGREE) for n in range(km + 1)]


def load(mileage, name, content, *flags):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return mileage("import", name, *flags)


def driven(mileage):
    return {day["vehicle"]: round(day["distance_km"], 1) for day in reported(mileage)}

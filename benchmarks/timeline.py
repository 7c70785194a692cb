"""Cuts of the timeline on MySQL: `distance` over a day and over a year, and a month by zone for two sizes of fleet."""

import argparse
import json
import math
import statistics
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from benchmarks.harness import run, save, servers
from mileage.api.database import using
from mileage.core.point import Arrival, Point, make_point
from mileage.days import day_schema
from mileage.days.record import record
from mileage.days.store import Store, open_store
from mileage.days.upkeep import compact
from mileage.db.database import execute, transaction
from scripts.stack import ROOT, new_database, settings_from

FIRST, ROUTES, MONTH_DAYS = date(2026, 1, 1), 100, 30
ZONE_COLUMNS, ZONE_ROWS, ZONE_DEGREES, ZONE_VERTICES = 20, 10, 0.1, 500


def day_of(store: Store, route: int, day: int, points: int, every_s: int) -> list[Point]:
    """Round a ring of 20 km radius at 60 km/h, and on by 5 km overnight."""
    start_ms, found = store.calendar.midnight_ms(FIRST + timedelta(day)) + 600_000, []
    for step in range(points):
        km = day * ((points - 1) * every_s / 60 + 5) + step * every_s / 60
        lat, lon = 30.3 + route % 5 / 10 + 0.18 * math.sin(km / 20), 120.3 + route % 14 / 10 + 0.209 * math.cos(km / 20)
        found.append(make_point(start_ms + step * every_s * 1000, lat, lon, 60, 1000 + km))
    return found


def fill(store: Store, routes: int, days: int, points: int, every_s: int) -> None:
    for route in range(routes):
        for first in range(0, days, 10):
            track = [
                each
                for day in range(first, min(days, first + 10))
                for each in day_of(store, route, day, points, every_s)
            ]
            record(store, [Arrival("file", f"V{route}", "", track)])
    while compact(store, int(time.time()), timedelta(0)):
        pass


def copy_routes(store: Store, copies: range) -> None:
    """Further vehicles are the first ones' rows under other keys."""
    for table in (day_schema.days, day_schema.chunks):
        for copy in copies:
            columns = table.columns.keys()
            values = ", ".join(f"CONCAT(vehicle_key, '-{copy}')" if name == "vehicle_key" else name for name in columns)
            with transaction(store.engine) as connection:
                sql = f"INSERT INTO {table.name} ({', '.join(columns)}) SELECT {values} FROM {table.name}"
                execute(connection, sql + " WHERE INSTR(vehicle_key, '-') = 0")


def zones() -> bytes:
    """Discs on a grid, each overlapping its neighbours."""
    features = []
    for number in range(ZONE_COLUMNS * ZONE_ROWS):
        lat, lon = 30 + number // ZONE_COLUMNS * ZONE_DEGREES, 120 + number % ZONE_COLUMNS * ZONE_DEGREES
        angles, radius = (math.tau * step / ZONE_VERTICES for step in range(ZONE_VERTICES)), 0.6 * ZONE_DEGREES
        ring = [[lon + radius * math.cos(angle), lat + radius * math.sin(angle)] for angle in angles]
        features.append({"properties": {"name": f"z{number}"}, "geometry": {"type": "Polygon", "coordinates": [ring]}})
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def one_vehicle(url: str) -> dict[str, float]:
    fill(store := open_store(settings_from({"MILEAGE_DATABASE_URL": url})), 1, 366, 2880, 10)
    periods = {"day": ("2026-07-01T04:00", "2026-07-02T04:00"), "year": ("2026-01-01T04:00", "2027-01-01T04:00")}
    periods |= {f"{name}_from_midnight": (start[:10], until[:10]) for name, (start, until) in periods.items()}
    took_ms: dict[str, list[float]] = {name: [] for name in periods}
    for _ in range(15):
        for name, period in periods.items():
            began = time.perf_counter()
            using(store).distance("V0", *period)
            took_ms[name].append((time.perf_counter() - began) * 1000)
    return {f"{name}_ms": round(statistics.median(some), 1) for name, some in took_ms.items()}


def by_zone(url: str, fleets: list[int], points: int) -> list[dict[str, float]]:
    fill(store := open_store(settings_from({"MILEAGE_DATABASE_URL": url})), ROUTES, MONTH_DAYS, points, 120)
    using(store).load_zones(zones())
    results, copies, month = [], 1, (str(FIRST), str(FIRST + timedelta(MONTH_DAYS - 1)))
    for vehicles in sorted(fleets):
        copy_routes(store, range(copies, copies := vehicles // ROUTES))
        with tempfile.TemporaryDirectory() as folder:
            options = "--from", month[0], "--to", month[1], "--by", "zone", "--total", "-o", "zones.json"
            took_s, megabytes = run(ROOT, folder, "report", *options, MILEAGE_DATABASE_URL=url)
            total_km = json.loads(Path(folder, "zones.json").read_text())[-1]["distance_km"]
        assert total_km == using(store).report(*month, by="period", total=True)[-1]["distance_km"]
        results.append(
            {"vehicles": vehicles, "points": vehicles * MONTH_DAYS * points, "s": round(took_s, 1), "mb": megabytes}
        )
        print(results[-1], flush=True)
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, nargs="+", default=[1000, 10_000], help=f"in multiples of {ROUTES}")
    parser.add_argument("--points", type=int, default=60, help="a day, for the report by zone")
    options = parser.parse_args()
    with servers() as services:
        print(distance := one_vehicle(new_database(services)), flush=True)
        save(
            "timeline",
            {"distance": distance, "by_zone": by_zone(new_database(services), options.vehicles, options.points)},
        )

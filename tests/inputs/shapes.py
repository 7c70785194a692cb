"""One drive, as rows to write in any shape, and the points that a file of it must give."""

import io
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from mileage.core.point import Point
from mileage.inputs.files.opening import open_tables
from mileage.inputs.mapping import Mapping
from mileage.inputs.reading import Reading

START_S = 1_780_372_800  # 2026-06-02 04:00:00 UTC, noon in Shanghai
STEPS = [
    SimpleNamespace(
        n=n,
        utc=datetime(2026, 6, 2, 4, n, tzinfo=UTC),
        local=datetime(2026, 6, 2, 12) + timedelta(minutes=n),
        iso=f"2026-06-02T04:0{n}:00Z",
        epoch=START_S + 60 * n,
        lat=(3350 + n) / 100,  # 33° 30', 33° 30.6', 33° 31.2'
        lon=70.25,
    )
    for n in range(3)
]


def expected(speed=None, odometer=None, south=False, west=False):
    """`speed` is in metres an hour, and `odometer` in metres."""
    north, east = (-1 if south else 1), (-1 if west else 1)
    return [
        Point((START_S + 60 * n) * 1000, north * (335_000_000 + 100_000 * n), east * 702_500_000, speed, odometer)
        for n in range(3)
    ]


def lines(header, line):
    return "\n".join([header, *map(line, STEPS)]) + "\n"


def read(content, name="a.csv", **keys):
    result = SimpleNamespace(points=[], vehicles=[], errors=[], told="")
    mapping = Mapping().merged(source="file", **keys)
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    for table in open_tables(Path(name), stream, mapping):
        reading = Reading(table, mapping, ZoneInfo("Asia/Shanghai"))
        for _, vehicle, _, point in reading.events(lambda place, error: result.errors.append(f"{place}: {error}")):
            result.points.append(point)
            result.vehicles.append(vehicle)
        result.told += "\n".join([reading.describe(), *reading.warnings, *reading.repairs])
    return result

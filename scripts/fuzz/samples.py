"""Sound input to start from: a short drive, as each kind of program writes it."""

from datetime import UTC, datetime
from random import Random
from typing import Any

from mileage.core.point import Point, make_point
from mileage.inputs.clocks.rollover import DAY_MS, ROLLOVER_MS
from mileage.inputs.presets import PRESETS

ZONES = ("Asia/Shanghai", "America/New_York", "UTC", "Pacific/Apia")
NOW_MS = 1_780_372_800_000  # 2026-06-02
_STARTS_MS = (NOW_MS - DAY_MS, 1_762_061_400_000, 946_684_800_000)  # the second is when New York's clocks go back
_LEAPS_MS = (0, 1, 3_600_000, DAY_MS, 400 * DAY_MS, ROLLOVER_MS)


def drive(random: Random) -> list[Point]:
    """Its clock, place and odometer may leap."""
    time_ms, lat, km, points = random.choice(_STARTS_MS), random.choice([30.0, 89.9, -0.01]), 1000.0, []
    lon, step_ms = random.choice([120.0, 180.0]), random.choice([1000, 60_000, 600_000])
    for _ in range(random.choice([1, 3, 8, 20])):
        time_ms, lat, km = time_ms + step_ms, min(90, lat + 0.009), km + 1
        if random.random() < 0.15:
            time_ms += random.choice(_LEAPS_MS) * random.choice([1, -1])
            lat, km = random.choice([lat, lat, -lat]), random.choice([km, km, 0.1, 4e8])
        time_ms = min(max(time_ms, _STARTS_MS[-1]), 4_000_000_000_000)
        points.append(make_point(time_ms, lat, lon, random.choice([0, 60]), km))
    return points


def moment(point: Point) -> datetime:
    return datetime.fromtimestamp(point.time_ms / 1000, UTC)


def records(random: Random) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Flat records, and a mapping's keys to read them with."""
    keys: dict[str, Any] = {"tz": random.choice(ZONES)}
    names = {field: field for field in ("vehicle", "time", "lat", "lon", "speed", "odometer")}
    fixed: dict[str, Any] = {}
    if random.random() < 0.5:
        preset = random.choice(PRESETS)
        keys["preset"] = preset.name
        names |= {field: name for field, name in preset.keys.items() if field in names}
        fixed = dict([preset.only]) if preset.only else {}
        if preset.name == "carscanner":
            fixed = {"SECONDS": 100, "PID": "Vehicle speed", "VALUE": 60, "UNITS": "km/h"}
            keys["start_date"], names["time"] = random.choice(["2026-06-01", "9998-12-31"]), "note"
    extras = {"date": "2026-06-01", "status": 2, "valid": "A", "accuracy": 5, "phone": "0139", "attributes": "a=1"}
    fixed |= dict(random.sample(sorted(extras.items()), random.randint(0, 2)))
    settings = {"date_order": "ymd", "decimal": ",", "position_unit": "ddmm", "keep_times": True, "time_format": "%c"}
    keys |= {key: value for key, value in settings.items() if random.random() < 0.05}
    form = random.choice(["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S", "%Y/%m/%d %I:%M:%S %p", "%Y%m%d%H%M%S", ""])
    in_one_cell, rows = random.random() < 0.1, []
    for point in drive(random):
        time = moment(point).strftime(form) or point.time_ms
        row = dict(zip(names.values(), ["van-1", time, *point.measurements().values()], strict=True))
        if in_one_cell:
            row["position"] = f"{row.pop(names['lat'])}, {row.pop(names['lon'])}"
        rows.append(row | fixed)
    return rows, keys

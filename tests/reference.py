"""The segment rules, written plainly from docs/segment-rules.md. It shares no code with the product."""

import math
from collections import defaultdict
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import sqlalchemy as sa

SHANGHAI = ZoneInfo("Asia/Shanghai")


def haversine_km(a, b):
    lat1, lon1, lat2, lon2 = map(math.radians, (a["lat"], a["lon"], b["lat"], b["lon"]))
    h = math.sin((lat2 - lat1) / 2) ** 2 + math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0088 * math.asin(math.sqrt(h))


def expected_table(rows):
    """From rows of the plain CSV form, in their order of arrival."""
    by_day = defaultdict(dict)
    for row in rows:
        numbers = {
            k: None if row[k] in ("", None) else float(row[k]) for k in ("lat", "lon", "speed_kmh", "odometer_km")
        }
        point = numbers | {"time": datetime.fromisoformat(row["time"]).astimezone(SHANGHAI).replace(tzinfo=None)}
        if None not in (point["lat"], point["lon"]) and (point["lat"], point["lon"]) != (0, 0):
            by_day[str(point["time"].date()), row["vehicle"]].setdefault(tuple(point.values()), point)
    return {key: _day(list(points.values()), not key[1].startswith("jt808:")) for key, points in by_day.items()}


def _day(points, has_vin):
    accepted = points[:1]
    for point in points[1:]:
        if point["time"] > accepted[-1]["time"]:
            accepted.append(point)
    gps = integral = jumps = gaps = anomalies = 0
    for a, b in zip(accepted, accepted[1:], strict=False):  # noqa: RUF007
        dt, d = (b["time"] - a["time"]).total_seconds(), haversine_km(a, b)
        if dt > 300:
            gaps += 1
        elif d / dt * 3600 > 200 or (dt <= 10 and d > 0.3):
            jumps += 1
        else:
            gps += d
            if a["speed_kmh"] is not None and b["speed_kmh"] is not None:
                integral += (a["speed_kmh"] + b["speed_kmh"]) / 2 * dt / 3600
    readings = [point for point in accepted if point["odometer_km"]]
    odometer = 0 if readings else None
    for a, b in zip(readings, readings[1:], strict=False):  # noqa: RUF007
        rise = b["odometer_km"] - a["odometer_km"]
        if rise < 0 or rise > 200 * (b["time"] - a["time"]).total_seconds() / 3600 + 1 + 1e-9:
            anomalies += 1
        else:
            odometer += rise
    return {
        "first_event_time": accepted[0]["time"],
        "last_event_time": accepted[-1]["time"],
        "gps_mileage_km": pytest.approx(gps, abs=0.00051),
        "speed_integral_km": pytest.approx(integral, abs=0.00051),
        "odometer_mileage_km": odometer and pytest.approx(odometer, abs=0.00051),
        "accepted_points": len(accepted),
        "bad_jump_segments": jumps,
        "long_gap_segments": gaps,
        "out_of_order_points": len(points) - len(accepted),
        "odometer_anomalies": anomalies,
        "data_quality": "GOOD" if has_vin and len(accepted) >= 2 and jumps <= 10 and gaps <= 10 else "PARTIAL",
    }


def actual_table(engine):
    def plain(name, value):
        if value is not None and name.endswith("_time"):
            return datetime.fromisoformat(str(value))
        return float(value) if value is not None and name.endswith("_km") else value

    left_out = ("id", "stat_date", "vehicle_key", "vin", "phone", "updated_at")
    with engine.connect() as connection:
        return {
            (str(row["stat_date"]), row["vehicle_key"]): {k: plain(k, v) for k, v in row.items() if k not in left_out}
            for row in connection.execute(sa.text("SELECT * FROM vehicle_daily_mileage_jt808")).mappings()
        }

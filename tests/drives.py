"""Tracks that can be checked by hand: due north along a meridian, where a degree is 111,195.08 m."""

import csv
import io
import json
from datetime import UTC, date, datetime

from mileage.core.point import Arrival, make_point
from mileage.days.record import record
from mileage.reports import daily
from mileage.vehicles import binding_changes
from mileage.vehicles.bindings import Binding

KM_PER_DEGREE = 111.19508
VIN = "LSVAB4BR0FN000001"


def at(text):
    """Shanghai's wall time, in ms."""
    return int(datetime.fromisoformat(text + "+08:00").timestamp() * 1000)


NOON = at("2026-06-02T12:00")


def point(seconds, km, speed=None, odometer=None, status=None, start=NOON):
    lat, lon = (None, None) if km is None else (30 + km / KM_PER_DEGREE, 120)
    return make_point(start + round(seconds * 1000), lat, lon, speed, odometer, status)


def drive(km, start=NOON, from_km=0, odometer=None, every_s=10):
    """At 60 km/h. `odometer` maps the km along the road to a reading."""
    places = [(s, from_km + s / 60) for s in range(0, round(km * 60) + 1, every_s)]
    return [point(s, place, 60, odometer and odometer(place), start=start) for s, place in places]


def sound(km):
    return 1000 + km


def put(store, points, vehicle=VIN, source="jt808", phone=""):
    return record(store, [Arrival(source, vehicle, phone, list(points))])


def bind(store, phone, since, vin, plate=""):
    """From a date or an instant. Returns how many stored days moved."""
    from_ms = since if isinstance(since, int) else store.calendar.midnight_ms(since)
    return binding_changes.bind(store, Binding(f"jt808:{phone}", from_ms, vin, plate)).days


def unbind(store, phone, since=None):
    return binding_changes.unbind(store, phone, since and store.calendar.midnight_ms(since)).days


def days(store, by=daily.By.DAY):
    with store.engine.connect() as connection:
        return list(daily.report(connection, store.calendar, daily.Selection(date.min, date.max), by))


def km_by_day(store):
    return {(row["vehicle"], row["date"]): row["distance_km"] for row in days(store)}


def records(points, vehicle="truck-1"):
    return [
        {
            "vehicle": vehicle,
            "time": datetime.fromtimestamp(each.time_ms / 1000, UTC).isoformat(),
            "lat": each.lat_e7 and each.lat_e7 / 1e7,
            "lon": each.lon_e7 and each.lon_e7 / 1e7,
            "speed_kmh": each.speed_m_per_h and each.speed_m_per_h / 1000,
            "odometer_km": each.odometer_m and each.odometer_m / 1000,
        }
        for each in points
    ]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def reported(run, *options):
    """The whole report, through a function that runs the command."""
    return json.loads(run("report", "--from", "2000-01-01", "--to", "2099-01-01", "--format", "json", *options).stdout)

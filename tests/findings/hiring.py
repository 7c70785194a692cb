"""Short ways to hire vehicles out and to read their findings."""

from datetime import date, timedelta

from mileage.core import clock
from tests.drives import at, drive, put, sound


def on(time):
    """Until the block ends, it is that time."""
    return clock.using(lambda: at(time) / 1000)


def hire(office, *vehicles, customer="Acme", start="2026-06-01", until=None, **terms):
    """At 2.00 a km, unless the terms say otherwise."""
    if not office.billing.plans():
        office.billing.set_plan("Plan", **{"per_km": "2", "currency": "EUR"} | terms)
    for vehicle in vehicles:
        office.billing.assign(vehicle, customer, start, until, plan="Plan")


def daily(store, vehicle, first, days, from_km=0, km=100, odometer=sound, source="file"):
    """From 08:00 on each day, at 60 km/h. Returns how far along the road it has got."""
    points = []
    for day in range(days):
        start = at(f"{date.fromisoformat(first) + timedelta(day)}T08:00")
        points += drive(km, start, from_km + day * km, odometer, every_s=240)
    put(store, points, vehicle, source)
    return from_km + days * km


def brief(rows, *names):
    return [tuple(row[name] for name in names or ("kind", "vehicle", "km", "amount")) for row in rows]

"""Drives that an odometer measures exactly, and short ways to read statements."""

from datetime import datetime

from tests.drives import drive, put, sound


def ms(store, text):
    return int(datetime.fromisoformat(text).replace(tzinfo=store.calendar.zone).timestamp() * 1000)


def drives(store, vehicle, *trips, source="file", odometer=sound):
    """Each trip is its start, and the km along the road at which it starts and ends. It takes a minute a km."""
    for start, from_km, to_km in trips:
        put(store, drive(to_km - from_km, ms(store, start), from_km, odometer, every_s=60), vehicle, source)


def lines(statement, *names):
    return [tuple(line[name] for name in names or ("vehicle", "kind", "km", "amount")) for line in statement["lines"]]


def close(billing, *months, **options):
    """Past the findings of drives that have long silences between them."""
    for month in months:
        billing.close(month, force=True, reason="checked", **options)


def totals(billing, months, customer="Acme"):
    return [billing.statement(month, customer)["total_amount"] for month in months]

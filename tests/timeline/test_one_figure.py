"""A period has one figure, to the metre, in every view that shows it."""

import os
from calendar import monthrange
from datetime import date, timedelta
from random import Random

import pytest
import sqlalchemy as sa

from mileage.accounts import tokens
from mileage.api.database import using
from tests.corrections.doing import Copy, tend
from tests.drives import at, point, put
from tests.timeline import histories
from tests.timeline.cuts import band, geojson, metres
from tests.timeline.histories import FIRST, LAST, MONTHS, VAN
from tests.timeline.test_every_cut_adds_up import load_zones
from tests.web.serving import caller, serving

SEEDS = range(int(os.environ.get("HISTORIES", 4)))


class Views:
    """Every way of asking how far the van went between two dates. Acme and then Bolt have it all the time."""

    def __init__(self, office, port, has_one_source):
        self._office = office
        self._has_one_source = has_one_source
        store = office._store
        self._staff = caller(port, tokens.create(store, "staff", tokens.Role.READ))
        self._customers = [
            caller(port, tokens.create(store, name, tokens.Role.READ, name)) for name in ("ACME", "BOLT")
        ]

    def of(self, first, last):
        office = self._office
        found = {
            "report": metres(office.report(first, last, vehicle=VAN, merged=True)),
            "period": metres(office.report(first, last, vehicle=VAN, merged=True, by="period")),
            "distance": metres([office.distance(VAN, first, last + timedelta(1))]),
            "trips": metres(office.trips(first, last, vehicle=VAN)),
            "zones": metres(office.report(first, last, vehicle=VAN, merged=True, by="zone")),
            "pages": self._by_route(self._staff, first, last),
            "portal": sum(self._by_route(customer, first, last) for customer in self._customers),
            "statements' days": sum(round(1000 * day["km"]) for day in self._billed_days(first, last)),
        }
        if self._has_one_source:
            found["rows"] = metres(office.report(first, last, vehicle=VAN))
            found["SQL view"] = self._by_sql(first, last)
            found["change feed"] = self._by_feed(first, last)
        return found

    def billed_m(self, month):
        return sum(round(1000 * line["km"]) for line in self._lines(month))

    def _lines(self, month):
        statements = [self._office.billing.statement(month, name) for name in ("Acme", "Bolt")]
        return [line for statement in statements for line in statement["lines"] if line["kind"] == "distance"]

    def _billed_days(self, first, last):
        months = [month for month in MONTHS if f"{first:%Y-%m}" <= month <= f"{last:%Y-%m}"]
        days = [day for month in months for line in self._lines(month) for day in line["days"]]
        return [day for day in days if str(first) <= str(day["date"]) <= str(last)]

    def _by_route(self, client, first, last):
        reply = client.get("/api/v1/days", params={"from": str(first), "to": str(last), "merged": "true"})
        return metres(row for row in reply.raise_for_status().json()["items"] if row["vehicle"] == VAN)

    def _by_sql(self, first, last):
        query = "SELECT distance_km FROM vehicle_daily_mileage WHERE vin = :vin AND stat_date BETWEEN :first AND :last"
        with self._office._store.engine.connect() as connection:
            values = connection.scalars(sa.text(query), {"vin": VAN, "first": str(first), "last": str(last)})
            return sum(round(1000 * km) for km in values)

    def _by_feed(self, first, last):
        copy = Copy().follow(self._office.changes)
        its_own = (km for (day, vehicle, _), km in copy.items() if vehicle == VAN and str(first) <= day <= str(last))
        return sum(round(1000 * km) for km in its_own)


def one_figure(views, first, last):
    found = views.of(first, last)
    assert found == dict.fromkeys(found, found["report"]), (first, last)
    return found["report"]


def months_figure(views, month):
    first = date.fromisoformat(f"{month}-01")
    _, days = monthrange(first.year, first.month)
    figure_m = one_figure(views, first, first.replace(day=days))
    assert views.billed_m(month) == figure_m
    return figure_m


def hand_over(office, time):
    office.billing.assign(VAN, "Acme", FIRST, time)
    office.billing.assign(VAN, "Bolt", time)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_view_has_the_same_km_before_and_after_the_days_are_sealed(opened, database_url, seed):
    store = opened(database_url, MILEAGE_TRACK_RETENTION="P30D")
    office = using(store)
    random = Random(seed)
    has_second_source = seed % 2 == 1
    points = histories.live_through(office, seed, has_second_source)
    load_zones(office, points, random)
    hand_over(office, store.calendar.show(random.choice(points).time_ms))
    periods = [histories.some_dates(points, store.calendar, random) for _ in range(3)]

    with serving(store) as port:
        views = Views(office, port, not has_second_source)
        before = [one_figure(views, *period) for period in periods], [months_figure(views, each) for each in MONTHS]
        for month in MONTHS:
            office.billing.close(month, force=True)
        tend(store, days_later=60)
        assert office.explain(VAN, store.calendar.date_of(points[0].time_ms), source="jt808")["sealed"]
        after = [one_figure(views, *period) for period in periods], [months_figure(views, each) for each in MONTHS]
    assert after == before
    assert sum(before[1]) > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_the_rows_do_not_depend_on_the_order_in_which_a_history_came(opened, migrated_sqlite, tmp_path, seed):
    found = []
    for order in (1, 2):
        office = using(opened(migrated_sqlite.copy_to(tmp_path / f"{order}.db")))
        histories.live_through(office, seed, seed % 2 == 1, order)
        tend(office._store)
        found.append(office.report(FIRST, LAST))
    assert found[0] == found[1]


def drive(start, from_km, km):
    """At 60 km/h, with a minute's stop at each end. The terminal's odometer reads 1,000.05 km more than the road."""
    places = [from_km, *range(from_km, from_km + km + 1), from_km + km]
    speeds = [0, *[60] * (km + 1), 0]
    steps = enumerate(zip(places, speeds, strict=True), -1)
    return [point(60 * minute, place, speed, 1000.05 + place, start=at(start)) for minute, (place, speed) in steps]


def test_a_history_that_was_worked_out_by_hand(store, office):
    """
    29 June   60 km until 12:00, when it falls silent. The silence has 480 km in 48 hours, which is 10 km an hour.
    30 June   At 12:00 Acme hands it to Bolt. The dashboard shows 160 km since 10:00 on the 29th, so 100 km of the
              silence lie before that, and 380 after.
    1 July    It reports from 12:00, and moves 50 km, of which the 20 km from 12:11 to 12:31 were a tow.
    2 July    Its tracker wakes 2 km into a drive of 12 km, and is dead from 12:00.
    4 July    At 12:00 the dashboard has risen by 380 + 30 + 12 km, and by 240 that nobody saw, which is 5 km an hour.
    """
    put(store, drive("2026-06-29T10:59", 0, 60), VAN)
    put(store, drive("2026-07-01T12:01", 540, 50), VAN)
    put(store, drive("2026-07-02T11:47", 590, 12)[3:], VAN)
    office.add_reading(VAN, 7160 + 422 + 240, "2026-07-04T12:00", settle=True)
    office.exclude(VAN, "2026-07-01T12:11", "2026-07-01T12:31", reason="towed")
    office.add_reading(VAN, 7160, "2026-06-30T12:00")
    office.add_reading(VAN, 7000, "2026-06-29T10:00")
    office.load_zones(geojson(depot=[band(-1, 30)]))
    hand_over(office, "2026-06-30T12:00")

    by_hand_km = {
        date(2026, 6, 29): 60 + 50,
        date(2026, 6, 30): 50 + 190,
        date(2026, 7, 1): 190 + 30,
        date(2026, 7, 2): 12 + 60,
        date(2026, 7, 3): 120,
        date(2026, 7, 4): 60,
    }
    with serving(store) as port:
        views = Views(office, port, has_one_source=True)
        assert {day: one_figure(views, day, day) / 1000 for day in by_hand_km} == by_hand_km
        assert [months_figure(views, month) for month in MONTHS] == [0, 350_000, 472_000]
    assert [office.billing.statement("2026-06", name)["total_km"] for name in ("Acme", "Bolt")] == [160, 190]

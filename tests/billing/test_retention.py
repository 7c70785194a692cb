"""A day keeps its track until its customers have been billed for it."""

import time

import pytest
import sqlalchemy as sa

from mileage import upkeep
from mileage.database import using
from mileage.derived import rounds
from mileage.store import schema
from mileage.store.day import TrackState
from tests.billing.driving import drives, lines, ms
from tests.corrections.doing import tend
from tests.drives import bind


@pytest.fixture
def store(opened, database_url):
    return opened(database_url, MILEAGE_TRACK_RETENTION="P30D")


def sealed_by_upkeep(store):
    tend(store, days_later=4000)
    day = schema.days.c
    query = sa.select(day.vehicle_key, day.stat_date).where(day.track_state == TrackState.SEALED.value)
    with store.engine.connect() as connection:
        return {f"{vehicle} {date:%m-%d}" for vehicle, date in connection.execute(query)}


def km(billing, month, customer):
    return sum(line_km for (line_km,) in lines(billing.statement(month, customer), "km"))


def test_an_assigned_day_is_sealed_only_after_its_month_is_closed(store):
    billing = using(store).billing
    drives(store, "van", ("2026-06-01T08:00", 0, 5), ("2026-06-02T08:00", 5, 85), ("2026-06-02T20:00", 85, 95))
    drives(store, "van", ("2026-07-02T08:00", 95, 100))
    drives(store, "own", ("2026-06-02T08:00", 0, 5))
    billing.assign("van", "Acme", "2026-06-02", "2026-06-02T10:00")
    billing.assign("van", "Bolt", "2026-06-02T10:00")
    assert sealed_by_upkeep(store) == {"van 06-01", "own 06-02"}

    billing.close("2026-06", force=True)
    assert (km(billing, "2026-06", "Acme"), km(billing, "2026-06", "Bolt")) == (80, 10)
    assert sealed_by_upkeep(store) == {"van 06-01", "own 06-02", "van 06-02"}


def test_a_device_that_also_counts_in_an_assigned_vehicles_day_keeps_its_track(store):
    drives(store, "jt808:139", ("2026-06-01T08:00", 0, 5), ("2026-06-02T08:00", 5, 10), ("2026-06-02T20:00", 10, 15))
    bind(store, "139", ms(store, "2000-01-01"), "own")
    bind(store, "139", ms(store, "2026-06-02T12:00"), "rented")
    using(store).billing.assign("rented", "Acme", "2026-06-01")
    assert sealed_by_upkeep(store) == {"own 06-01", "jt808:139 06-01"}


def test_a_closed_months_day_is_kept_while_a_change_to_it_waits_for_the_next_statement(store):
    billing = using(store).billing
    for vehicle in ("late", "passed-on", "same"):
        drives(store, vehicle, ("2026-06-02T08:00", 0, 80))
        billing.assign(vehicle, "Acme", "2026-06-01")
    billing.close("2026-06", force=True)
    drives(store, "late", ("2026-06-02T20:00", 80, 90))
    billing.assign("passed-on", "Bolt", "2026-06-02T09:00", replace=True)
    assert sealed_by_upkeep(store) == {"same 06-02"}

    billing.close("2026-07", force=True)
    assert km(billing, "2026-07", "Bolt") == 20
    assert sealed_by_upkeep(store) == {"same 06-02", "late 06-02", "passed-on 06-02"}


def test_kept_days_neither_hold_up_the_others_nor_count_as_work(store, monkeypatch):
    monkeypatch.setattr(rounds, "DAYS_PER_ROUND", 2)
    drives(store, "a-rented", *[(f"2026-06-0{day}T08:00", day, day + 1) for day in range(1, 6)])
    drives(store, "own", ("2026-06-09T08:00", 0, 5))
    using(store).billing.assign("a-rented", "Acme", "2026-06-01")
    later_s = int(time.time()) + 4000 * 86_400
    assert [upkeep.seal(store, later_s) for _ in range(2)] == [1, 0]


def test_upkeep_says_how_many_days_it_keeps_past_the_retention(mileage, opened, monkeypatch):
    store = opened("sqlite:///cli.db")
    for vehicle in ("rented", "own"):
        drives(store, vehicle, ("2020-06-01T08:00", 0, 5), ("2020-06-02T08:00", 5, 10))
    using(store).billing.assign("rented", "Acme", "2020-06-01")
    assert "retention" not in mileage("upkeep").stderr
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 40 * 86_400)
    assert "Kept 2 days past the retention" in mileage("upkeep", MILEAGE_TRACK_RETENTION="P30D").stderr

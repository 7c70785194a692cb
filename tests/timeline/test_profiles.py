"""Stored profiles: when they are made, that they give what a replay gives, and what they keep of a sealed day."""

import time
from contextlib import contextmanager
from datetime import timedelta

import pytest
import sqlalchemy as sa

from mileage.api.database import using
from mileage.days import day_schema, upkeep
from mileage.distance import day_pieces
from mileage.reports import rebuilding
from mileage.speed_map import map_schema
from mileage.timeline import profile_table, profile_upkeep
from mileage.timeline.timeline_schema import profiles
from tests.corrections.doing import DAY_MS, HOUR_MS, tend
from tests.drives import NOON, bind, drive, point, put, records, sound
from tests.timeline.cuts import EVER, band, geojson

MINUTE_MS = 60_000


def working_day(start=NOON, from_km=0):
    """30 km from noon, parked until 14:00 with a report every minute, and 20 km more."""
    parked_km = from_km + 30
    parked = [point(60 * minute, parked_km, 0, sound(parked_km), start=start) for minute in range(31, 120)]
    return drive(30, start, from_km, sound) + parked + drive(20, start + 2 * HOUR_MS, parked_km, sound)


def views(office):
    return {
        "trips": office.trips(*EVER),
        "zones": office.report(*EVER, by="zone", merged=True),
        "cut": office.distance("van", "2026-06-02T12:07:03", "2026-06-02T14:11:07"),
    }


def rows_of(store, table=profiles):
    with store.engine.connect() as connection:
        return connection.execute(sa.select(table).order_by(*table.primary_key)).all()


def execute(store, statement):
    with store.engine.begin() as connection:
        connection.execute(statement)


@contextmanager
def instead_of(owner, name, replacement):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, replacement)
        yield


def replayed(office):
    with instead_of(profile_table, "of_vehicle", lambda *_: {}):
        return views(office)


def from_profiles(office):
    with instead_of(day_pieces, "own_steps", lambda day, _: pytest.fail(f"{day.date} was replayed")):
        return views(office)


def check_before_and_after_upkeep(office, store):
    expected = replayed(office)
    before = rows_of(store)
    assert views(office) == expected
    assert rows_of(store) == before
    tend(store)
    assert from_profiles(office) == expected
    assert list(rebuilding.rebuild(store)) == []
    return expected


def by_zone(office, **options):
    return {row["zone"]: round(row["distance_km"], 2) for row in office.report(*EVER, by="zone", **options)}


def test_a_profile_equals_a_replay_after_late_points_an_undo_a_binding_and_changed_zones(office, store):
    points = working_day()
    office.load_zones(geojson(town=[band(5, 12)]))
    put(store, points[:40] + points[100:], "van", "http")
    with_a_gap = check_before_and_after_upkeep(office, store)

    late = office.add_points(records(points[40:100], "van"))
    whole = check_before_and_after_upkeep(office, store)
    assert whole != with_a_gap

    office.undo_import(late["id"])
    assert check_before_and_after_upkeep(office, store) == with_a_gap

    put(store, points[40:100], "jt808:139", "http")
    tend(store)
    bind(store, "139", 0, "van")
    assert check_before_and_after_upkeep(office, store) == whole
    assert [row.vehicle_key for row in rows_of(store)] == ["van"]

    office.load_zones(geojson(town=[band(5, 35)]))
    check_before_and_after_upkeep(office, store)
    assert by_zone(office) == {"town": 30, "": 20}


def test_the_next_morning_and_corrections_need_no_new_profile(office, store):
    put(store, working_day(), "van")
    tend(store)
    (made,) = rows_of(store)
    put(store, working_day(NOON + DAY_MS, 58), "van")
    office.adjust("van", "2026-06-02", 3, reason="the yard")
    check_before_and_after_upkeep(office, store)
    assert rows_of(store)[0] == made


def test_a_drive_across_midnight_and_a_merge_in_which_an_odometer_overrules_are_cut_from_profiles(office, store):
    office.load_zones(geojson(town=[band(5, 12)]))
    put(store, drive(60, odometer=lambda km: 1000 + 0.98 * km, every_s=600), "van", "can")
    put(store, drive(60, every_s=120) + drive(40, NOON + 700 * MINUTE_MS, 60, every_s=7), "van", "gps")
    found = check_before_and_after_upkeep(office, store)
    total_km = sum(row["distance_km"] for row in office.report(*EVER, merged=True))
    for view in ("trips", "zones"):
        assert sum(row["distance_km"] for row in found[view]) == pytest.approx(total_km, abs=1e-6)
    assert by_zone(office, merged=True)["town"] == pytest.approx(7 * 0.98, abs=0.15)


@pytest.mark.parametrize("writes_before", [0, 1, 2])
def test_upkeep_that_dies_at_any_write_of_a_profile_leaves_none_that_is_wrong(office, store, writes_before):
    points = working_day()
    put(store, points[:40] + points[100:], "van")
    tend(store)
    put(store, points[40:100], "van")
    write = profile_table.write
    writes = []

    def write_and_die(connection, packed, made_under):
        write(connection, packed, made_under)
        writes.append(made_under)
        if len(writes) > writes_before:
            raise KeyboardInterrupt

    with instead_of(profile_table, "write", write_and_die), pytest.raises(KeyboardInterrupt):
        tend(store)
    check_before_and_after_upkeep(office, store)


def test_a_day_that_changes_while_its_profile_is_being_made_gets_that_of_its_new_points(office, store):
    put(store, working_day(), "van")
    upkeep.compact(store, int(time.time()) + 1, timedelta(0))
    attempt = profile_upkeep.attempt

    def after_an_exclusion(*arguments):
        office.exclude("van", "2026-06-02T14:10:01", "2026-06-03", reason="wrong", bad_points=True)
        return attempt(*arguments)

    with instead_of(profile_upkeep, "attempt", after_an_exclusion):
        profile_upkeep.refresh(store, int(time.time()))
    assert [trip["distance_km"] for trip in from_profiles(office)["trips"]] == [30, 10]


def test_a_damaged_profile_is_replayed_and_rebuild_mends_it_and_the_speed_map(office, store):
    put(store, working_day(), "van")
    tend(store)
    expected = views(office)
    (made,) = rows_of(store)
    sums = rows_of(store, map_schema.cells)
    execute(store, profiles.update().values(data=made.data[:-9] + b"x" + made.data[-8:]))
    execute(store, map_schema.passes.update().values(data=b"\x01x"))
    execute(store, map_schema.cells.update().values(speed_sum=1))
    assert views(office) == expected
    assert [(each.what, each.stored) for each in rebuilding.rebuild(store)] == [
        ("profile of 2026-06-02 in jt808", "damaged"),
        ("speed map of 2026-06-02 in jt808", "damaged"),
        ("speed map of 2026-06-02", f"{len(sums)} other sums"),
    ]
    assert (rows_of(store), rows_of(store, map_schema.cells)) == ([made], sums)


def test_another_length_of_a_stop_holds_at_once_and_upkeep_follows_it(opened, database_url):
    store = opened(database_url)
    put(store, working_day(), "van")
    tend(store)
    store = opened(database_url, MILEAGE_TRIP_STOP="PT2H")
    found = check_before_and_after_upkeep(using(store), store)
    assert [trip["distance_km"] for trip in found["trips"]] == [50]


def test_a_profile_that_is_too_long_for_one_row_is_stored_in_parts(office, store, monkeypatch):
    monkeypatch.setattr("mileage.db.blobs.split", _in_parts)
    put(store, working_day(), "van")
    check_before_and_after_upkeep(office, store)
    assert len(rows_of(store)) > 1


def _in_parts(data):
    return [profile_table.blobs.Part(start, data[start : start + 200]) for start in range(0, len(data) or 1, 200)]


@pytest.fixture
def sealing(opened, database_url):
    return opened(database_url, MILEAGE_TRACK_RETENTION="P30D")


def seal(store):
    tend(store, days_later=4000)
    assert rows_of(store, day_schema.chunks) == []


def test_a_sealed_day_keeps_its_trips_its_cuts_and_the_zones_that_it_had(sealing):
    office = using(sealing)
    office.load_zones(geojson(town=[band(5, 12)]))
    put(sealing, working_day(), "van")
    expected = views(office)
    assert upkeep.seal(sealing, int(time.time()) + 4000 * 86_400) == 1  # it was never compacted
    assert from_profiles(office) == expected
    office.load_zones(geojson(town=[band(5, 35)]))
    tend(sealing)
    assert by_zone(office) == {"town": 7, "": 43}
    assert list(rebuilding.rebuild(sealing)) == []


def test_a_sealed_day_is_cut_into_trips_by_another_length_of_a_stop(sealing, opened, database_url):
    put(sealing, working_day(), "van")
    seal(sealing)
    office = using(opened(database_url, MILEAGE_TRIP_STOP="PT2H"))
    assert [trip["distance_km"] for trip in office.trips(*EVER)] == [50]


def test_a_day_whose_import_was_undone_loses_its_profile_with_its_row(sealing):
    office = using(sealing)
    imported = office.add_points(records(working_day(), "van"))
    tend(sealing)
    office.undo_import(imported["id"])
    assert [row.data for row in rows_of(sealing)] == [b""]
    seal(sealing)
    assert rows_of(sealing) == []


def billed_km(office, month, customer):
    lines = office.billing.statement(month, customer)["lines"]
    return sum(line["km"] for line in lines if line["kind"] in ("distance", "adjustment"))


@pytest.fixture
def handed_over(sealing):
    """A drives 210 km from 06:00. The van is parked from 09:30 until 13:00, and B then drives 141 km."""
    office = using(sealing, "clerk")
    morning = NOON - 6 * HOUR_MS
    parked = [point(60 * minute, 210, 0, sound(210), start=morning) for minute in range(211, 420)]
    put(sealing, drive(210, morning, 0, sound, 60) + parked + drive(141, NOON + HOUR_MS, 210, sound, 60), "van")
    office.billing.set_plan("plan", per_km="1", currency="CNY")
    office.billing.assign("van", "A", "2026-06-01", "2026-06-02T10:00", plan="plan")
    return office


def test_a_further_assignment_on_a_sealed_day_bills_only_what_was_driven_in_it(handed_over, sealing):
    office = handed_over
    office.billing.close("2026-06", force=True)
    seal(sealing)
    office.billing.assign("van", "B", "2026-06-02T10:00", "2026-06-03", plan="plan")
    office.billing.close("2026-07", force=True)
    assert (billed_km(office, "2026-06", "A"), billed_km(office, "2026-07", "B")) == (210, 141)
    assert [each["customer"] for each in office.billing.statements("2026-07")] == ["B"]


def test_moving_a_sealed_handover_by_five_parked_minutes_moves_no_km(handed_over, sealing):
    office = handed_over
    office.billing.assign("van", "B", "2026-06-02T10:00", "2026-06-03", plan="plan")
    office.billing.close("2026-06", force=True)
    seal(sealing)
    office.billing.assign("van", "A", "2026-06-01", "2026-06-02T10:05", plan="plan", replace=True)
    office.billing.close("2026-07", force=True)
    assert (billed_km(office, "2026-06", "A"), billed_km(office, "2026-06", "B")) == (210, 141)
    assert office.billing.statements("2026-07") == []

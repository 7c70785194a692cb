"""Taking wrongly decoded points out of live traffic. A track goes due north at 60 km/h, so its km are its minutes."""

from datetime import date

import pytest
from msgspec import structs

from mileage.api.database import using
from mileage.changes.log import Author
from mileage.core.errors import MileageError
from mileage.core.messages import verbatim
from mileage.core.point import Arrival, Terminal
from mileage.days import reparsed_table, striking
from mileage.days.day import DayKey
from mileage.days.imports import withdrawal
from mileage.days.record import record
from mileage.days.striking import DecodedDay, Decodings
from tests import reference
from tests.corrections.doing import DAY_MS, km, load, tend
from tests.drives import NOON, VIN, bind, days, drive, put

RIGHT = drive(10)
WRONG = drive(10, NOON - DAY_MS)
"""The same drive, by a clock that is a day out."""


def correct(store, outdated, new, vehicle=VIN, dry_run=False):
    by_day = {}
    for kind, points in (("outdated", outdated), ("new", new)):
        for day, some in store.calendar.split(points).items():
            getattr(by_day.setdefault(DayKey(day, "jt808", vehicle), Decodings()), kind).extend(some)
    batches = ([DecodedDay(key, decodings)] for key, decodings in by_day.items())
    return striking.correct(store, Author(), verbatim("frames"), batches, dry_run)


def one_by_one(store, points):
    for point in points:
        put(store, [point])


@pytest.mark.parametrize("stored_before", [61, 30, 0])
def test_a_wrong_point_stays_out_whenever_it_arrives_and_the_jt808_table_takes_it_once(
    store, opened, tmp_path, stored_before
):
    wrong = drive(10, NOON - 3_600_000)
    one_by_one(store, wrong[:stored_before])
    correct(store, wrong, RIGHT)
    for _ in range(2):
        put(store, wrong)
        one_by_one(store, RIGHT)
        assert [(round(day["distance_km"], 2), day["points"]) for day in days(store)] == [(10, 61)]
        tend(store)
    plain = opened(f"sqlite:///{tmp_path}/plain.db")
    put(plain, wrong + RIGHT)
    assert reference.actual_table(store.engine) == reference.actual_table(plain.engine)


def test_the_journal_does_not_bring_a_wrong_point_back(store, opened, database_url):
    track = drive(5)
    beyond_the_end = drive(6)[31:]
    correct(store, beyond_the_end, [])
    for point in track + beyond_the_end:
        put(opened(database_url) if point in beyond_the_end[:2] else store, [point])
    put(opened(database_url), drive(1, NOON - 60_000, -1))
    assert km(store) == {2: 6}


@pytest.mark.parametrize("import_first", [True, False])
def test_a_point_that_an_import_also_brought_stays_until_that_is_undone(office, store, import_first):
    if not import_first:
        put(store, WRONG)
    number = load(office, WRONG[:31], VIN, "jt808")["id"]
    put(store, WRONG)
    correct(store, WRONG, [])
    assert km(store) == {1: 5}
    assert (office.undo_import(number)["held_by"], km(store)) == ([], {})


def test_a_correction_of_only_the_status_word_takes_the_place_of_the_first(store):
    without_fix = [structs.replace(point, status=0) for point in RIGHT]
    with_fix = [structs.replace(point, status=2) for point in RIGHT]
    put(store, without_fix)
    correct(store, without_fix, with_fix)
    put(store, without_fix + with_fix)
    assert [(round(day["gps_km"], 2), day["quality"]) for day in days(store)] == [(10, "GOOD")]


def test_a_bound_phones_points_go_out_of_its_vehicles_days(store):
    bind(store, "13912345678", date(2026, 1, 1), VIN)
    phone = "jt808:13912345678"
    put(store, WRONG, phone)
    correct(store, WRONG, RIGHT, phone)
    put(store, RIGHT, phone)
    assert [(day["vehicle"], day["date"], round(day["distance_km"])) for day in days(store)] == [
        (VIN, "2026-06-02", 10)
    ]


def test_admitting_a_held_terminal_puts_in_only_its_corrected_points(office, store):
    terminal = Terminal("jt808", "jt808:13912345678", "device:A")
    record(store, [Arrival("jt808", VIN, "", WRONG, terminal)])
    correct(store, WRONG, RIGHT)
    record(store, [Arrival("jt808", VIN, "", WRONG + RIGHT, terminal)])
    assert km(store) == {}
    office.admit([1])
    assert km(store) == {2: 10}


def test_reparses_are_undone_last_first_and_a_repeat_or_a_dry_run_is_not_logged(office, store):
    later = drive(10, NOON + DAY_MS)
    put(store, WRONG)
    foreseen = correct(store, WRONG, RIGHT, dry_run=True)
    assert ([day[3:] for day in foreseen.days], km(store), office.log()) == ([(61, 0), (0, 61)], {1: 10}, [])
    first = correct(store, WRONG, RIGHT)
    assert (first.days, correct(store, WRONG, RIGHT)) == (foreseen.days, striking.Outcome())
    put(store, RIGHT)
    second = correct(store, WRONG + RIGHT, later)
    put(store, later)
    tend(store)
    assert km(store) == {3: 10}

    with pytest.raises(MileageError, match=f"reparse {second.entry} has corrected"):
        office.undo_correction(first.entry)
    office.undo_correction(second.entry)
    assert km(store) == {2: 10}
    office.undo_correction(first.entry)
    put(store, RIGHT + later)
    assert km(store) == {1: 10}
    with pytest.raises(MileageError, match="already undone"):
        office.undo_correction(first.entry)
    correct(store, WRONG, RIGHT)
    assert km(store) == {2: 10}


def test_an_undo_that_was_cut_short_is_finished_under_the_same_line(office, store, monkeypatch):
    put(store, WRONG)
    entry = correct(store, WRONG, RIGHT).entry
    put(store, RIGHT)
    monkeypatch.setattr(withdrawal, "BATCH_DAYS", 1)
    batches = striking.batches

    def only_the_first(*arguments):
        yield next(batches(*arguments))
        raise KeyboardInterrupt

    monkeypatch.setattr(striking, "batches", only_the_first)
    with pytest.raises(KeyboardInterrupt):
        office.undo_correction(entry)
    monkeypatch.undo()
    office.undo_correction(entry)
    assert (km(store), [line["action"] for line in office.log()]) == ({1: 10}, ["reparse", "undo"])


def test_a_sealed_day_is_named_and_left_and_retention_leaves_no_position_behind(opened, database_url):
    store = opened(database_url, MILEAGE_TRACK_RETENTION="P1D")
    put(store, WRONG)
    entry = correct(store, WRONG[31:], []).entry
    reparsed_table.add(store.engine, {7: [reparsed_table.Placed("jt808", VIN, RIGHT[0])]})
    tend(store)
    assert reparsed_table.read(store.engine, [7]) == {7: [("jt808", VIN, RIGHT[0])]}
    tend(store, days_later=2)
    assert reparsed_table.read(store.engine, [7]) == {}
    assert correct(store, WRONG, []) == striking.Outcome(sealed=[(date(2026, 6, 1), "jt808", VIN)])
    with pytest.raises(MileageError, match="sealed on 2026-06-01"):
        using(store).undo_correction(entry)
    assert km(store) == {1: 5}


def test_a_wrong_point_stays_out_in_another_time_zone_and_can_still_come_back(mileage, opened, tmp_path):
    url = f"sqlite:///{tmp_path}/cli.db"
    store = opened(url)
    put(store, WRONG)
    entry = correct(store, WRONG, RIGHT).entry
    put(store, RIGHT)
    moving = mileage("move-timezone", "America/Chicago")
    assert moving.returncode == 0, moving.stderr
    moved = opened(url, MILEAGE_TIMEZONE="America/Chicago")
    assert km(moved) == {1: 10}
    using(moved).undo_correction(entry)
    assert km(moved) == {31: 10}

"""Live points wait in the journal, and a late one refolds from a save. Each step here starts with no cached state."""

import time
from datetime import timedelta

import pytest
import sqlalchemy as sa

from mileage.accounts.scope import EVERYTHING
from mileage.core import clock
from mileage.core.point import Arrival
from mileage.corrections.odometers import odometers
from mileage.days import chunk, day_schema, journal, tail, upkeep
from mileage.days.isolation import record_isolating
from mileage.days.record import record
from mileage.days.state import MemoryState
from mileage.reports.explain import explain
from tests import reference
from tests.drives import NOON, VIN, days, drive, point, put, records, sound

TRACK = drive(60)
"""An hour at 60 km/h, a point every 10 s."""


@pytest.fixture
def live():
    """Stores each point by itself, ten seconds after the one before."""
    now_s = time.time() // 300 * 300  # so that the periods always end at the same points

    def send(store, points, vehicle=VIN):
        nonlocal now_s
        for each in points:
            now_s += 10
            object.__setattr__(store, "state", MemoryState())
            put(store, [each], vehicle)
        object.__setattr__(store, "state", MemoryState())
        return int(now_s)

    with clock.using(lambda: now_s):
        yield send


def rows(store, table):
    with store.engine.connect() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def figures(store):
    return [(round(row["distance_km"], 2), row["points"]) for row in days(store)]


def track(store):
    return explain(store, EVERYTHING, VIN, store.calendar.date_of(NOON)).points


def test_ten_minutes_of_live_points_make_three_chunks_and_lose_nothing(store, live):
    live(store, TRACK[:61])
    assert (figures(store), track(store)) == ([(10, 61)], TRACK[:61])
    assert (rows(store, day_schema.chunks), rows(store, day_schema.journal)) == (3, 58)
    assert reference.actual_table(store.engine) == reference.expected_table(records(TRACK[:61], VIN))
    assert put(store, TRACK[:61]).new == 0


def test_journaled_points_keep_the_segment_rules_that_they_came_under(opened, database_url, live, monkeypatch):
    monkeypatch.setattr(journal, "PERIOD_S", 10**9)
    live(opened(database_url), TRACK[:4])
    live(strict := opened(database_url, JT808_MILEAGE_MAX_IMPLIED_SPEED_KMH="50"), TRACK[4:7])
    with strict.engine.connect() as connection:
        row = strict.jt808.read(connection, strict.calendar.date_of(NOON), VIN)
    assert (row["gps_mileage_km"], row["bad_jump_segments"]) == (0.5, 3)


def test_a_late_point_reads_the_track_only_from_a_little_before_it(opened, tmp_path, live, monkeypatch):
    store, unpacked, unpack = opened(f"sqlite:///{tmp_path}/a.db"), [], chunk.unpack
    live(store, TRACK[:20] + TRACK[21:300] + TRACK[301:])
    monkeypatch.setattr(chunk, "unpack", lambda data: unpacked.extend(points := unpack(data)) or points)
    live(store, [TRACK[300]])
    assert (figures(store), min(each.time_ms for each in unpacked) >= TRACK[180].time_ms) == ([(60, 360)], True)
    live(store, [TRACK[20]])
    assert (figures(store), track(store)) == ([(60, 361)], TRACK)


def test_upkeep_keeps_the_journal_while_a_day_needs_it_and_then_empties_it(store, live):
    now_s = live(store, TRACK[:100])
    for later_s in (0, 1800):
        while upkeep.run_round(store, now_s + later_s, upkeep.UpkeepProgress()):
            pass
        assert (rows(store, day_schema.journal) <= 60, track(store)) == (True, TRACK[:100])
    while upkeep.run_round(store, now_s + 3600, upkeep.UpkeepProgress(), timedelta(hours=1)):
        pass
    assert [rows(store, table) for table in (day_schema.journal, day_schema.saves, day_schema.chunks)] == [0, 0, 1]
    assert track(store) == TRACK[:100]


@pytest.mark.parametrize("table", [day_schema.journal, day_schema.saves], ids=["journal", "saves"])
def test_a_missing_row_refuses_its_vehicles_points_by_name_and_no_others(store, live, table, monkeypatch):
    monkeypatch.setattr(journal, "PERIOD_S", 10**9)
    live(store, TRACK[:4])
    with store.engine.begin() as connection:
        connection.execute(table.delete())
    receipt = record_isolating(store, [Arrival("jt808", name, "", [point(40, 1)]) for name in (VIN, "van")])
    assert (receipt.new, [table.name in refusal.message for refusal in receipt.refusals]) == (1, [True])


def test_a_day_that_is_set_aside_keeps_only_the_journal_of_its_own_time(store, live):
    live(store, TRACK[:4])
    with store.engine.begin() as connection:
        connection.execute(day_schema.saves.delete())
    now_s = live(store, TRACK[:200], "van")
    while upkeep.run_round(store, now_s + 7200, upkeep.UpkeepProgress()):
        pass
    assert 2 <= rows(store, day_schema.journal) <= 60


def test_the_odometers_of_a_live_fleet_read_each_row_of_the_journal_once(store, monkeypatch):
    monkeypatch.setattr(journal, "PERIOD_S", 10**9)
    for each in drive(1, store.calendar.midnight_ms(clock.today(store.calendar.zone)), odometer=sound):
        record(store, [Arrival("jt808", f"van-{number}", "", [each]) for number in range(20)])
    statements = []
    sa.event.listen(store.engine, "before_cursor_execute", lambda *call: statements.append(str(call[2])))
    assert [row["odometer_km"] for row in odometers(store, None)] == [1001] * 20
    assert sum("FROM mileage_journal" in statement for statement in statements) == 6


def late_by_a_minute(points):
    """Every seventh point, from the thirteenth on, comes just after the one that is 60 s later."""
    return [each for _, each in sorted((n + 6.5 * (n % 7 == 5 and n > 6), each) for n, each in enumerate(points))]


@pytest.mark.parametrize("vehicle", [VIN, "van-1", "van-2"])  # each has its saves at other times
def test_a_point_that_is_a_minute_late_reads_neither_a_save_nor_the_track(store, vehicle):
    statements = []
    sa.event.listen(store.engine, "before_cursor_execute", lambda *call: statements.append(str(call[2])))
    arriving = late_by_a_minute(TRACK[:181])
    for number, each in enumerate(arriving):
        with clock.using(lambda number=number: NOON / 1000 + 10 * number):
            put(store, [each], vehicle)
    reads = [text for text in statements if "FROM mileage_save" in text or "FROM mileage_track" in text]
    assert reads == []
    assert figures(store) == [(30, 181)]
    assert reference.actual_table(store.engine) == reference.expected_table(records(arriving, vehicle))


def test_a_save_that_has_a_tail_is_restored_with_no_point_lost_or_counted_twice(store, live):
    arriving = late_by_a_minute(TRACK[:121])
    live(store, arriving)
    assert (figures(store), track(store)) == ([(20, 121)], TRACK[:121])
    assert reference.actual_table(store.engine) == reference.expected_table(records(arriving, VIN))
    assert put(store, TRACK[:121]).new == 0


@pytest.mark.parametrize(("before_s", "count"), [(1, 0), (3, 2), (4, 2), (5, 4), (6, 4), (7, 5)])
def test_a_tail_is_cut_only_where_all_before_the_cut_is_earlier_than_all_after_it(before_s, count):
    points = [point(second, 1) for second in (1, 2, 4, 3, 6)]
    assert tail.older_than(points, NOON + 1000 * before_s) == count

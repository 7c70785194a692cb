"""The change queue: its feed, and the figures as they stood."""

import time
from datetime import UTC, datetime
from itertools import pairwise

import pytest
import sqlalchemy as sa

from mileage.accounts.scope import EVERYTHING
from mileage.api.database import using
from mileage.changes import change_queue, change_schema, sequencer
from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.point import Arrival
from mileage.days.day import Booked, BookedAmount, DayKey
from mileage.days.record import record
from mileage.days.transaction import day_transaction
from mileage.reports.fleet import fleet
from mileage.speed_map import map_schema
from scripts.stack import new_database
from tests.corrections.doing import Copy, as_copy, load, tend
from tests.drives import NOON, days, drive, point, put

ALWAYS = ("2000-01-01", "2099-01-01")


def now():
    time.sleep(0.003)
    moment = datetime.now(UTC)
    time.sleep(0.003)
    return moment


def as_of(office, when):
    return [(round(row["distance_km"], 2), row["then_open"]) for row in office.report(*ALWAYS, as_of=when)]


def rows(store, table):
    with store.engine.connect() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_a_closed_days_figures_are_given_as_they_stood_at_any_time_or_revision(office, store):
    times = [now()]
    for step in (
        lambda: load(office, drive(10)),
        lambda: put(store, drive(12), "van", "file"),
        lambda: office.adjust("van", "2026-06-02", 1, reason="x"),
        lambda: office.exclude("van", "2026-06-01", "2026-06-09", reason="x", bad_points=True),
        lambda: office.undo_correction(2),
    ):
        step()
        times.append(now())
    expected = [[], [(10, False)], [(12, False)], [(13, False)], [(1, False)], []]
    assert [as_of(office, when) for when in times] == [as_of(office, number) for number in range(6)] == expected
    assert office.changes(4)["items"] == [
        {"revision": 5, "vehicle": "van", "source": "file", "date": "2026-06-02"}
        | {"distance_km": 0, "low_km": 0, "high_km": 0, "quality": None, "deleted": True}
    ]
    assert [row["distance_km"] for row in office.report(*ALWAYS, by="month", as_of=3)] == [13]
    for wrong, cause in ((6, "the newest is 5"), ("soon", "neither a revision nor a time")):
        with pytest.raises(MileageError, match=cause):
            as_of(office, wrong)


def test_an_open_days_changes_are_folded_together_and_as_of_says_so(office, store):
    start_ms, copy, seen = store.calendar.midnight_ms(clock.today(store.calendar.zone)), Copy(), []
    for kilometre in range(1, 21):
        put(store, drive(kilometre, start_ms), "van")
        assert copy.follow(office.changes) == as_copy(days(store))
        seen.append((copy.after, now()))
    assert (rows(store, change_schema.changes), rows(store, change_schema.queue)) == (2, 0)
    for way in (0, 1):
        assert [as_of(office, seen[index][way]) for index in (0, 9, 19)] == [[(1, False)], [(1, True)], [(20, False)]]


def test_upkeep_empties_the_queue_and_adds_no_change_of_its_own(office, store):
    put(store, drive(5), "van")
    tend(store)
    tend(store)
    assert (rows(store, change_schema.queue), rows(store, map_schema.map_due), office.changes()["next_after"]) == (
        0,
        0,
        1,
    )
    assert "restored" in office.changes(7)["notice"]


def test_a_change_that_commits_after_a_later_one_is_not_skipped(services, opened):
    url = new_database(services)
    slow, other, copy = opened(url), opened(url), Copy()
    put(slow, drive(5), "van")
    with day_transaction(slow, ["van"]) as tx:
        tx.load([key := DayKey(slow.calendar.date_of(NOON), "jt808", "van")])
        tx.edit(key).booked = Booked((BookedAmount(1, 1000, NOON, NOON + 1),))
        tx.write()  # its row in the queue has the lower id
        put(other, drive(3), "bus")
        assert sorted(copy.follow(using(other).changes).values()) == [3, 5]
        tx.changed_from_ms.clear()
    assert sorted(copy.follow(using(other).changes).values()) == [3, 6]


def test_a_long_queue_is_taken_in_rounds(office, store, monkeypatch):
    monkeypatch.setattr(change_queue, "ROWS_PER_ROUND", 2)
    for number in range(7):
        put(store, drive(1 + number), f"van-{number}")
    assert len(fleet(store, EVERYTHING, NOON).vehicles) == len(office.changes()["items"]) == 7


def test_upkeep_numbers_live_changes_a_lane_at_a_time_and_each_within_five_minutes(store):
    record(store, [Arrival("jt808", f"van-{number}", "", drive(1)) for number in range(80)])
    now_ms, numbered = int(time.time() * 1000), []
    for minute in range(6):
        sequencer.catch_up(store, now_ms + minute * 60_000)
        numbered.append(rows(store, change_schema.changes))
    assert (numbered[-1], max(later - earlier for earlier, later in pairwise([0, *numbered])) < 40) == (80, True)


def test_a_correction_is_numbered_at_once_and_after_the_live_changes_before_it(office, store):
    put(store, drive(5), "van")
    office.adjust("van", "2026-06-02", 1, reason="x")
    put(store, drive(7), "van")
    sequencer.catch_up(store, 0)
    assert rows(store, change_schema.changes) == 2
    assert [item["distance_km"] for item in office.changes()["items"]] == [5, 6, 8]


def test_a_run_of_live_changes_leaves_its_first_and_its_last(office, store):
    start_ms, times = store.calendar.midnight_ms(clock.today(store.calendar.zone)), []
    for kilometre in range(1, 9):
        put(store, drive(kilometre, start_ms), "van")
        times.append(now())
    assert [item["distance_km"] for item in office.changes()["items"]] == [1, 8]
    assert [as_of(office, times[index]) for index in (0, 1, 7)] == [[(1, False)], [(1, True)], [(8, False)]]


def test_points_that_only_lengthen_today_cost_the_summary_no_lookup_until_a_later_day_exists(store):
    def send(points):
        put(store, points)
        statements.clear()
        sequencer.summarise(store)
        asked = any("mileage_standing" in text for text in statements)
        (van,) = fleet(store, EVERYTHING, clock.now_ms()).vehicles
        return asked, round(van.month_km)

    statements = []
    sa.event.listen(store.engine, "before_cursor_execute", lambda *call: statements.append(str(call[2])))
    today = drive(6)
    with clock.using(lambda: NOON / 1000 + 600):
        assert send(today[:13]) == (True, 2)
        assert send(today[13:25]) == (False, 4)
        put(store, [point(86_400, None)])
        sequencer.summarise(store)
        put(store, today[25:31])
        assert send(today[31:]) == (True, 6)

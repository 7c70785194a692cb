"""Storing the tails of one transaction's days, as entries of the journal or as chunks with saves."""

import secrets

import sqlalchemy as sa

from mileage.core.point import in_time_order
from mileage.core.rules import EstimateRules, SegmentRules
from mileage.days import journal, saves, tail, tracks
from mileage.days.day import Day, DayKey, date_text, pack_estimate, unpack_estimate

MOST_POINTS = 128
"""A longer tail is stored as a chunk, without waiting for the journal's next period."""
MOST_NEW_POINTS = 32
"""A write with more is catching up. They are enough for a chunk of their own."""
KEPT_MS = 60_000
"""A save leaves the points of this last stretch in the tail, so that a point which is this late needs no query."""


def is_full(day: Day) -> bool:
    """Whether a journaled day's tail must be stored as a chunk now."""
    return len(day.tail) > MOST_POINTS or len(day.tail.new) > MOST_NEW_POINTS


class TailWriter:
    """Give each day to one of its four methods, which all give it a new token. Then call `write`."""

    def __init__(self) -> None:
        self._token = secrets.randbits(63)  # a counter would repeat after a rollback or a restore
        self._entries: list[journal.JournalEntry] = []
        self._chunks: list[tracks.ChunkRow] = []
        self._saves: list[saves.SaveRow] = []

    def journal(self, key: DayKey, day: Day) -> None:
        """Put a journaled day's new points into the journal."""
        points = day.tail.pack_new()
        self._entries.append(journal.JournalEntry(date_text(key.date), key.source, key.vehicle, day.token, points))
        day.token = self._token
        day.journaled = (day.journaled or 0) + 1

    def end_tail(self, key: DayKey, day: Day, may_be_saved: bool) -> None:
        """Store the whole tail as a chunk, for a day whose row is to hold its state."""
        self._chunks += tracks.end_tail(key, day)
        day.token = self._token
        if may_be_saved and saves.is_due(day):
            self._saves.append(saves.next_row(key, day))

    def begin_journaling(self, key: DayKey, day: Day) -> None:
        """Store the whole tail as a chunk, and the day as a save from which the journal can go on."""
        self._chunks += tracks.end_tail(key, day)
        self._save_for_the_journal(key, day)

    def save_again(self, key: DayKey, day: Day, rules: EstimateRules) -> None:
        """Like `begin_journaling` for a day that is journaled already, but its last minute stays in its tail.

        The save then has the estimate from before that minute.
        """
        if day.saved_estimate is None or len(day.tail.new) > MOST_NEW_POINTS:
            self.begin_journaling(key, day)
            return
        points = day.tail.points()
        older = tail.older_than(points, day.tail.newest_ms - KEPT_MS)
        if len(points) - older > MOST_POINTS // 2:
            self.begin_journaling(key, day)
            return

        self._chunks += tracks.extend(key, day, points[:older])
        day.tail = tail.packed(points[older:])
        whole_estimate = day.estimate
        day.estimate = unpack_estimate(day.saved_estimate)
        day.estimate.add(in_time_order(points[:older]), rules)
        self._save_for_the_journal(key, day)
        day.estimate = whole_estimate

    def write(self, connection: sa.Connection, now_s: int, rules: SegmentRules) -> None:
        tracks.write(connection, self._chunks)
        saves.write(connection, self._saves)
        journal.write(connection, self._token, now_s, rules, self._entries)

    def _save_for_the_journal(self, key: DayKey, day: Day) -> None:
        day.token = self._token
        day.journaled = 0
        day.saved_estimate = None  # it would only repeat the save's own estimate
        self._saves.append(saves.next_row(key, day))
        day.saved_estimate = pack_estimate(day.estimate)

"""Live points that are in no chunk yet: one row for each transaction, whatever the number of its vehicles.

A chunk and the whole state for each point would be most of what MySQL writes. So a live day's row holds only a
`Mark`, and its state is its newest save with that save's tail, and the points from here, folded on.

A transaction's token names its row here, and is also written to each of its days. Each entry holds the token that its
day had before. So from the token in a day's row, the entries lead back one by one to the token in its save.
"""

import zlib
from collections import defaultdict
from dataclasses import astuple
from functools import cache, partial

import sqlalchemy as sa
from msgspec import Struct, msgpack

from mileage.core.identity import JT808
from mileage.core.messages import Message
from mileage.core.point import Point, in_time_order
from mileage.core.rules import SegmentRules
from mileage.days import day_schema, rule_sets, saves
from mileage.days.day import MARK, Day, DayKey, TrackState, pack_estimate
from mileage.db import blobs
from mileage.db.database import batched, execute, insert, snapshot, transaction
from mileage.distance.segments import Segments

PERIOD_S = 300
"""A day's first live write in each period gives it a chunk and a save."""
ROWS_PER_QUERY = 20
ROWS_PER_DELETE = 200
ROWS_PER_ROUND = 20_000


class Mark(Struct, array_like=True, gc=False):
    """What a live day's row holds in place of its state."""

    slot: int
    """The slot of the save to begin from."""
    entries: int
    """How many entries of the journal follow that save."""


class JournalEntry(Struct, array_like=True, gc=False):
    """The points that one transaction gave one day."""

    date: str
    source: str
    vehicle: str
    before: int
    """The token that the day had, which names its previous entry or its save."""
    points: list[Point]


class MarkedRow(Struct, gc=False):
    """The token and the state in a day's row, where that state is a packed `Mark`."""

    token: int
    state: bytes


class _Step(Struct, gc=False):
    """An entry, with its transaction's time and rules."""

    entry: JournalEntry
    at_s: int
    segment_rules: SegmentRules


_decode_mark = msgpack.Decoder(Mark).decode
_Row = tuple[tuple[int, float, int, float, int, int], list[JournalEntry]]
"""The thresholds of the segment rules, and a transaction's entries."""
CODEC = blobs.Codec[_Row](_Row, blobs.Format(Message("the journal"), 1, is_compressed=True))


def is_same_period(key: DayKey, before_s: int, now_s: int) -> bool:
    """Whether two times of writing fall in one of the vehicle's periods.

    Each vehicle's periods begin at a time of its own, so that a fleet's saves are spread out.
    """
    offset_s = zlib.crc32(key.vehicle.encode())
    return (before_s + offset_s) // PERIOD_S == (now_s + offset_s) // PERIOD_S


def mark(day: Day, entries: int) -> bytes:
    """Return the packed `Mark` of a day that has this many entries after its newest save."""
    return MARK + msgpack.encode((saves.slot_of(day.saved_ms[-1]), entries))


def write(connection: sa.Connection, token: int, now_s: int, rules: SegmentRules, entries: list[JournalEntry]) -> None:
    """Store one transaction's entries under its token, in several parts if they are too long for one row."""
    if not entries:
        return
    data = CODEC.pack((astuple(rules), entries))
    parts = [(token, part.start, now_s, part.data) for part in blobs.split(data)]
    insert(connection, day_schema.journal, day_schema.journal.columns.keys(), parts)


def restore(connection: sa.Connection, marked: dict[DayKey, MarkedRow]) -> dict[DayKey, Day]:
    """Return the days whose rows hold these marks. Raises `blobs.Unreadable` if a save or an entry is missing."""
    marks = {key: _decode_mark(row.state[1:]) for key, row in marked.items()}
    days = saves.read(connection, {key: mark.slot for key, mark in marks.items()})
    steps_by_day = _steps_since_saves(connection, marked, marks)
    estimate_rules = cache(partial(rule_sets.read, connection))

    for key, row in marked.items():
        day = days.get(key)
        steps = steps_by_day[key]
        token_of_save = steps[0].entry.before if steps else row.token
        if day is None or day.token != token_of_save:
            raise blobs.Unreadable(f"the state of {key.vehicle} on {key.date}", "its row in mileage_save is missing")

        for step in steps:
            day.tail.add(step.entry.points)
            day.written_s = step.at_s
            if key.source == JT808:
                day.segments = day.segments or Segments()
                day.segments.add(step.entry.points, step.segment_rules)
        day.saved_estimate = pack_estimate(day.estimate)
        day.estimate.add(in_time_order(day.tail.points()), estimate_rules(day.rules_id))
        day.points += len(day.tail.pack_new())
        day.token = row.token
        day.journaled = len(steps)
        day.opening_digest = b""
    return days


def trim(engine: sa.Engine, now_s: int) -> bool:
    """Delete some of the rows that no day needs. Returns whether more may be due.

    A day's entries all lie in the period of its last write, and a row that no day needs is never needed again.
    """
    columns = day_schema.journal.c
    oldest_first = sa.select(columns.token).order_by(columns.at_s)
    with snapshot(engine) as connection:
        an_old_row = oldest_first.where(columns.at_s <= now_s - PERIOD_S).limit(1)
        if connection.scalar(an_old_row) is None:
            return False
        is_unneeded = (columns.at_s // PERIOD_S).not_in(_needed_periods(connection))
        tokens = list(connection.scalars(oldest_first.where(is_unneeded).limit(ROWS_PER_ROUND)))

    for some_tokens in batched(tokens, ROWS_PER_DELETE):
        listed = ",".join(map(str, some_tokens))
        with transaction(engine) as connection:
            execute(connection, f"DELETE FROM mileage_journal WHERE token IN ({listed})")
    return len(tokens) == ROWS_PER_ROUND


def _needed_periods(connection: sa.Connection) -> set[int]:
    """Return the periods, counted from 1970, in which a marked day may have entries.

    A vehicle's own periods begin at other times, so those on both sides of its last write are needed too.
    """
    days = day_schema.days.c
    is_marked = (days.track_state == TrackState.LOOSE.value) & (sa.func.substr(days.state, 1, 1) == MARK)
    needed: set[int] = set()
    for period in map(int, connection.scalars(sa.select(days.written_s // PERIOD_S).where(is_marked).distinct())):
        needed |= {period - 1, period, period + 1}
    return needed


def _steps_since_saves(
    connection: sa.Connection, marked: dict[DayKey, MarkedRow], marks: dict[DayKey, Mark]
) -> dict[DayKey, list[_Step]]:
    """Return each day's entries, oldest first. All days go back one entry at a time, and no row is read twice."""
    keys_as_stored = {(key.date.isoformat(), key.source, key.vehicle): key for key in marked}
    steps_by_token: dict[int, dict[DayKey, _Step]] = {}
    newest_first: dict[DayKey, list[_Step]] = {key: [] for key in marked}

    next_tokens = {key: row.token for key, row in marked.items() if marks[key].entries}
    while next_tokens:
        unread = sorted(set(next_tokens.values()) - steps_by_token.keys())
        for some_tokens in batched(unread, ROWS_PER_QUERY):
            steps_by_token |= _read(connection, list(some_tokens), keys_as_stored)

        earlier_tokens = {}
        for key, token in next_tokens.items():
            if key not in steps_by_token.get(token, ()):
                why = "a row of mileage_journal is missing or damaged"
                raise blobs.Unreadable(f"the state of {key.vehicle} on {key.date}", why)
            step = steps_by_token[token][key]
            newest_first[key].append(step)
            if len(newest_first[key]) < marks[key].entries:
                earlier_tokens[key] = step.entry.before
        next_tokens = earlier_tokens

    return {key: steps[::-1] for key, steps in newest_first.items()}


def _read(
    connection: sa.Connection, tokens: list[int], keys_as_stored: dict[tuple[str, str, str], DayKey]
) -> dict[int, dict[DayKey, _Step]]:
    """Return what each of these transactions gave the wanted days. A damaged row is left out, like a missing one."""
    table = day_schema.journal
    query = sa.select(table).where(table.c.token.in_(tokens)).order_by(*table.primary_key)
    joined_parts = defaultdict[tuple[int, int], bytes](bytes)
    for row in connection.execute(query):
        joined_parts[row.token, row.at_s] += row.data

    steps_by_token: dict[int, dict[DayKey, _Step]] = {}
    for (token, at_s), data in joined_parts.items():
        try:
            thresholds, entries = CODEC.unpack(data)
        except blobs.DAMAGE:
            continue
        rules = SegmentRules(*thresholds)
        steps = {}
        for entry in entries:
            if key := keys_as_stored.get((entry.date, entry.source, entry.vehicle)):
                steps[key] = _Step(entry, at_s, rules)
        steps_by_token[token] = steps
    return steps_by_token

"""Live points that are in no chunk yet: one row for each transaction, whatever the number of its vehicles.

A chunk and the whole state for each point would be most of what MySQL writes. So a live day's row holds only a
`Mark`, and its state is its newest save with up to five minutes of points from here folded on.
"""

import zlib
from collections import defaultdict
from dataclasses import astuple
from functools import cache, partial

import sqlalchemy as sa
from msgspec import Struct, msgpack

from mileage.core.identity import JT808
from mileage.core.point import Point, in_time_order
from mileage.core.rules import SegmentRules
from mileage.days import day_schema, rule_sets, saves
from mileage.days.day import MARK, Day, DayKey, TrackState
from mileage.db import blobs
from mileage.db.database import batched, execute, insert, snapshot, transaction
from mileage.distance.segments import Segments

PERIOD_S, TAIL_POINTS = 300, 64
"""A live write in a new period, or past this many points, gives its day a chunk and a save."""
ROWS_PER_QUERY, ROWS_PER_ROUND = 20, 20_000


class Mark(Struct, array_like=True, gc=False):
    slot: int
    """Of the save."""
    entries: int


class JournalEntry(Struct, array_like=True, gc=False):
    date: str
    source: str
    vehicle: str
    before: int
    """The token that the day had, which names its previous entry or its save."""
    points: list[Point]


Step = tuple[JournalEntry, int, SegmentRules]
"""An entry, with its transaction's time and rules."""

_decode_mark = msgpack.Decoder(Mark).decode
_Row = tuple[tuple[int, float, int, float, int, int], list[JournalEntry]]
"""The thresholds of the segment rules, and a transaction's entries."""
CODEC = blobs.Codec[_Row](_Row, blobs.Format("the journal", 1, is_compressed=True))


def is_same_period(key: DayKey, before_s: int, now_s: int) -> bool:
    """Each vehicle's periods begin at a time of its own, so that a fleet's saves are spread out."""
    offset_s = zlib.crc32(key.vehicle.encode())
    return (before_s + offset_s) // PERIOD_S == (now_s + offset_s) // PERIOD_S


def mark(day: Day, entries: int) -> bytes:
    return MARK + msgpack.encode((saves.slot_of(day.saved_ms[-1]), entries))


def write(connection: sa.Connection, token: int, now_s: int, rules: SegmentRules, entries: list[JournalEntry]) -> None:
    if not entries:
        return
    data = CODEC.pack((astuple(rules), entries))
    parts = [(token, part.start, now_s, part.data) for part in blobs.split(data)]
    insert(connection, day_schema.journal, day_schema.journal.columns.keys(), parts)


def restore(connection: sa.Connection, marked: dict[DayKey, tuple[int, bytes]]) -> dict[DayKey, Day]:
    """The days whose rows hold these tokens and marks."""
    marks = {key: _decode_mark(state[1:]) for key, (_, state) in marked.items()}
    days = saves.read(connection, {key: each.slot for key, each in marks.items()})
    chains = _chains(connection, {key: (token, marks[key].entries) for key, (token, _) in marked.items()})
    rules = cache(partial(rule_sets.read, connection))
    for key, (token, _) in marked.items():
        day, chain = days.get(key), chains[key][::-1]
        if day is None or day.token != (chain[0][0].before if chain else token):
            raise blobs.Unreadable(f"the state of {key.vehicle} on {key.date}", "its row in mileage_save is missing")
        for entry, at_s, segment_rules in chain:
            day.tail += entry.points
            day.written_s = at_s
            if key.source == JT808:
                day.segments = day.segments or Segments()
                day.segments.add(entry.points, segment_rules)
        day.estimate.add(in_time_order(day.tail), rules(day.rules_id))
        day.token, day.journaled, day.opening_digest = token, len(chain), b""
        day.points += len(day.tail)
    return days


def trim(engine: sa.Engine, now_s: int) -> bool:
    """Delete some of the rows that no day needs. Returns whether more may be due.

    A day's entries all lie in the period of its last write, and a row that no day needs is never needed again.
    """
    days, rows = day_schema.days.c, day_schema.journal.c
    is_marked = (days.track_state == TrackState.LOOSE.value) & (sa.func.substr(days.state, 1, 1) == MARK)
    with snapshot(engine) as connection:
        query = sa.select(rows.token).order_by(rows.at_s).limit(ROWS_PER_ROUND)
        if connection.scalar(query.where(rows.at_s <= now_s - PERIOD_S).limit(1)) is None:
            return False
        written = connection.scalars(sa.select(days.written_s // PERIOD_S).where(is_marked).distinct())
        needed = {int(period) + step for period in written for step in (-1, 0, 1)}
        tokens = list(connection.scalars(query.where((rows.at_s // PERIOD_S).not_in(needed))))
    for some in batched(tokens, 10 * ROWS_PER_QUERY):
        with transaction(engine) as connection:
            execute(connection, f"DELETE FROM mileage_journal WHERE token IN ({','.join(map(str, some))})")
    return len(tokens) == ROWS_PER_ROUND


def _chains(connection: sa.Connection, heads: dict[DayKey, tuple[int, int]]) -> dict[DayKey, list[Step]]:
    """Each day's entries, newest first, from its token and their number. No row is read twice."""
    names = {(key.date.isoformat(), key.source, key.vehicle): key for key in heads}
    chains, found = {key: list[Step]() for key in heads}, dict[int, dict[DayKey, Step]]()
    wanted = {key: token for key, (token, entries) in heads.items() if entries}
    while wanted:
        for some in batched(sorted(set(wanted.values()) - found.keys()), ROWS_PER_QUERY):
            found |= _read(connection, list(some), names)
        for key, token in wanted.items():
            if key not in found.get(token, ()):
                why = "a row of mileage_journal is missing or damaged"
                raise blobs.Unreadable(f"the state of {key.vehicle} on {key.date}", why)
            chains[key].append(found[token][key])
        wanted = {key: chains[key][-1][0].before for key in wanted if len(chains[key]) < heads[key][1]}
    return chains


def _read(
    connection: sa.Connection, tokens: list[int], names: dict[tuple[str, str, str], DayKey]
) -> dict[int, dict[DayKey, Step]]:
    parts, found = defaultdict[tuple[int, int], bytes](bytes), dict[int, dict[DayKey, Step]]()
    query = (
        sa.select(day_schema.journal)
        .where(day_schema.journal.c.token.in_(tokens))
        .order_by(*day_schema.journal.primary_key)
    )
    for row in connection.execute(query):
        parts[row.token, row.at_s] += row.data
    for (token, at_s), data in parts.items():
        try:
            thresholds, entries = CODEC.unpack(data)
        except blobs.DAMAGE:
            continue
        rules, keys = SegmentRules(*thresholds), (names.get((each.date, each.source, each.vehicle)) for each in entries)
        found[token] = {key: (entry, at_s, rules) for key, entry in zip(keys, entries, strict=True) if key}
    return found

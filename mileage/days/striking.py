"""Striking the wrongly decoded points of live traffic out of their tracks, and undoing that.

A reparse adds chunks that only name points: as wrong under its negated origin, and as right under its origin. The last
chunk that names a point decides, whenever that point arrives: see `tracks.struck_out`. What an import brought is never
struck out, and the segment rules see every point either way.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import log
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.point import Point, in_time_order
from mileage.days import owners, tracks
from mileage.days.day import DayKey, TrackState
from mileage.days.imports import import_table
from mileage.days.imports.withdrawal import Origin, batches, refold_billed, sealed
from mileage.days.store import Store
from mileage.days.tracks import Chunk, copy_of
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db.retry import retrying

ACTION = "reparse"
"""Its action in the log."""


@dataclass
class Decodings:
    """What the frames of one day were decoded to, now and before."""

    unchanged: list[Point] = field(default_factory=list)
    """A frame gives these now, as it always has."""
    new: list[Point] = field(default_factory=list)
    """A frame gives these now, and did not at first."""
    outdated: list[Point] = field(default_factory=list)
    """A frame gave these before, and no longer does."""
    unjudged: list[Point] = field(default_factory=list)
    """These came from frames that were not decoded again."""

    def add(self, other: "Decodings") -> None:
        self.unchanged += other.unchanged
        self.new += other.new
        self.outdated += other.outdated
        self.unjudged += other.unjudged


class DecodedDay(NamedTuple):
    key: DayKey
    """Its vehicle is spelt as in the frames. All spellings of one key must come in one batch."""
    decodings: Decodings


class CorrectedDay(NamedTuple):
    date: date
    vehicle: str
    source: str
    taken_out: int
    put_in: int


@dataclass
class Outcome:
    entry: int = 0
    """The line of the log, or 0 while nothing has changed."""
    days: list[CorrectedDay] = field(default_factory=list)
    sealed: list[DayKey] = field(default_factory=list)
    """The days that could not be corrected, since their tracks are deleted."""


class _Named(NamedTuple):
    """The points that one line of the log names in one track."""

    wrong: list[Point]
    right: list[Point]


def in_words(store: Store, protocol: str, from_ms: int | None) -> Message:
    """Say what a reparse has read, for its line of the log."""
    if from_ms is None:
        return Message("the raw frames of {protocol}", protocol=protocol)
    return Message("the raw frames of {protocol}, from {time}", protocol=protocol, time=store.calendar.show(from_ms))


def correct(
    store: Store, author: log.Author, what: Message, decoded: Iterator[list[DecodedDay]], dry_run: bool
) -> Outcome:
    """Strike out what no frame gives any more, a batch of days at a time. The caller then publishes the new points.

    The first change adds a line to the log, which says `what`. Repeating it changes nothing, and adds no line.
    """
    outcome = Outcome()
    for batch in decoded:
        of_batch = retrying(_correct_batch, store, author, what, batch, outcome.entry, dry_run)
        outcome.entry = of_batch.entry
        outcome.days += of_batch.days
        outcome.sealed += of_batch.sealed
    return outcome


def check_undoable(connection: sa.Connection, line: log.Line) -> None:
    """Refuse to undo a reparse that has lost a track, or that a later one builds on."""
    if key := import_table.without_track(connection, tracks.origin_of_reparse(line.id)):
        raise MileageError(Message("that cannot be undone, since {why}", why=sealed(key)))
    if later := log.later_like(connection, line):
        message = Message("reparse {later} has corrected some of these days since: undo that first", later=later)
        raise MileageError(message)


def undo(store: Store, undone: int, entry: int) -> list[log.Change]:
    """Let the line `entry` say the opposite of the reparse `undone`, on each day where it has not done so yet."""
    origin = tracks.origin_of_reparse(undone)
    changes: list[log.Change] = []
    for keys in batches(store, Origin(origin, negates=(origin,))):
        changes += retrying(_undo_batch, store, keys, origin, entry)
    return changes


def is_left_to_undo(store: Store, undone: int, entry: int) -> bool:
    """Whether the undo with the line `entry` was cut short."""
    days_to_undo = import_table.count_days(store.engine, [tracks.origin_of_reparse(undone)])
    return import_table.count_days(store.engine, [tracks.origin_of_reparse(entry)]) < days_to_undo


def _correct_batch(
    store: Store, author: log.Author, what: Message, batch: Sequence[DecodedDay], entry: int, dry_run: bool
) -> Outcome:
    outcome = Outcome(entry)
    with day_transaction(store, [day.key.vehicle for day in batch], dry_run) as tx:
        by_track: dict[DayKey, Decodings] = {}
        for key, decodings in batch:
            stored_key = key.of(tx.names[key.vehicle.upper()])
            by_track.setdefault(stored_key, Decodings()).add(decodings)
        bound = owners.of_bound(tx, by_track)
        owners.load(tx, bound, by_track)

        to_name: dict[DayKey, _Named] = {}
        for key, decodings in by_track.items():
            if owners.is_sealed(tx, key, bound):
                outcome.sealed.append(key)
                continue
            named = _to_name(key, tracks.read_chunks(tx.connection, key, tx.days.get(key)), decodings)
            if named.wrong or named.right:
                to_name[key] = named
                outcome.days.append(CorrectedDay(key.date, key.vehicle, key.source, len(named.wrong), len(named.right)))

        if to_name and not dry_run:
            tx.entry = entry or log.append(tx.connection, author, ACTION, what)
            outcome.entry = tx.entry
            for key in to_name:
                tx.edit(key)
                if key in bound:
                    owners.tie(tx, key, bound[key])
            _name(tx, to_name)
    return outcome


def _to_name(key: DayKey, chunks: list[Chunk], decodings: Decodings) -> _Named:
    """Return what the track does not say yet. A new point is named too, so that an undo can strike it out."""
    struck = tracks.struck_out(key, chunks)
    given = {copy_of(point): point for point in decodings.unchanged + decodings.new}
    unjudged = set(map(copy_of, decodings.unjudged))
    outdated = {copy_of(point): point for point in decodings.outdated}
    wrong = [outdated[copy] for copy in outdated.keys() - given.keys() - unjudged - struck]

    not_of_imports = [each for each in chunks if not tracks.is_of_an_import(each.origin)]
    known = {copy_of(point) for each in not_of_imports for point in each.points(key)}
    known |= unjudged.union(map(copy_of, decodings.unchanged))
    right = [point for copy, point in given.items() if copy in struck or copy not in known]
    return _Named(sorted(wrong, key=lambda point: point.time_ms), right)


def _undo_batch(store: Store, keys: list[DayKey], undone_origin: int, entry: int) -> list[log.Change]:
    own_origin = tracks.origin_of_reparse(entry)
    with day_transaction(store, list({key.vehicle for key in keys})) as tx:
        tx.entry = entry
        tx.load(keys)
        to_name: dict[DayKey, _Named] = {}
        for key in keys:
            chunks = tracks.read_chunks(tx.connection, key, tx.days[key])
            if any(abs(each.origin) == own_origin for each in chunks):
                continue
            to_name[key] = _Named(
                wrong=[point for each in chunks if each.origin == undone_origin for point in each.points(key)],
                right=[point for each in chunks if each.origin == -undone_origin for point in each.points(key)],
            )
        _name(tx, to_name)
    return tx.changes


def _name(tx: DayTransaction, to_name: dict[DayKey, _Named]) -> None:
    """Add the chunks of the transaction's line to these loaded days, and measure the days again."""
    origin = tracks.origin_of_reparse(tx.entry)
    for key, named in to_name.items():
        day = tx.edit(key)
        day.track_state = TrackState.LOOSE
        day.written_s = tx.now_s
        rows = tracks.end_tail(key, day)
        rows += tracks.extend(key, day, named.wrong, -origin)
        rows += tracks.extend(key, day, named.right, origin)
        tracks.write(tx.connection, rows)
        day.points = len(in_time_order(tx.track(key)))
    import_table.add_days(tx.connection, origin, {key: tx.days[key].points for key in to_name})
    refold_billed(tx, list(to_name))

"""The days that one transaction reads and changes."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

import sqlalchemy as sa

from mileage.changes import change_queue, log
from mileage.changes.change_queue import Cause
from mileage.core import clock
from mileage.core.point import Point, in_time_order
from mileage.core.rules import EstimateRules
from mileage.corrections import correction_table
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.days import day_rows, day_schema, day_table, journal, saves, tracks
from mileage.days.day import Day, DayKey, date_text
from mileage.days.rule_sets import has_earlier_method
from mileage.days.store import Store
from mileage.db.database import transaction
from mileage.distance.estimate import Estimate
from mileage.distance.pieces import END_MS
from mileage.distance.summary import Summary
from mileage.vehicles import vehicle_keys
from mileage.vehicles.bindings import History


class DayTransaction:
    """Change a day only through `edit`, `grow` or `rewrite`, and only while its vehicle is locked."""

    def __init__(self, store: Store, connection: sa.Connection, keys: list[str], cause: Cause) -> None:
        self.store, self.connection = store, connection
        self.names: dict[str, str] = {}
        """The stored spelling of each locked vehicle, by its key in upper case."""
        self.corrected: dict[tuple[str, str], int] = {}
        """How far each locked vehicle's corrections of each kind reach."""
        self.days: dict[DayKey, Day] = {}
        self.edited: dict[DayKey, Day] = {}
        self.changed_from_ms: dict[DayKey, int] = {}
        """The edited days that go to the change queue, each with a time up to which it is as it was."""
        self.points_from_ms: dict[DayKey, int] = {}
        """The time of each day's earliest new point."""
        self.grown: dict[DayKey, int] = {}
        """The days that were stored before or came live, and got points, each with how long its tail was."""
        self.requeued: set[DayKey] = set()
        """Rewritten days that go there too, since something that is shown beside them has changed."""
        self.cause, self.entry = cause, 0
        """Why the days change, and the line of the log that answers for it."""
        self.changes: list[log.Change] = []
        """Once written, unless the cause is live traffic."""
        self.bound: dict[str, History] = {}
        """The bindings of the keys whose days were tied."""
        self.refolds, self.now_s = 0, clock.now_s()
        self._summaries: dict[DayKey, Summary] = {}
        self._exclusions: dict[str, list[Correction]] = {}
        self.lock_too(keys)

    def lock_too(self, keys: Iterable[str]) -> None:
        names = vehicle_keys.lock(self.connection, keys)
        self.names |= names
        self.corrected |= correction_table.latest(self.connection, set(names.values()))

    def reload_corrections(self) -> None:
        self.corrected, self._exclusions = correction_table.latest(self.connection, set(self.names.values())), {}

    def load(self, keys: Iterable[DayKey]) -> None:
        """Bring those that exist into `days`: from the cache if its token is the row's, else from the row."""
        tokens = day_rows.numbers(
            self.connection, day_schema.days, "token", [key for key in keys if key not in self.days]
        )
        for (key, token), cached in zip(tokens.items(), self.store.state.load(list(tokens)), strict=True):
            if cached and cached.token == token and not has_earlier_method(cached.rules_id):
                self.days[key] = cached
        self.days |= day_table.read(self.connection, [key for key in tokens if key not in self.days])

    def edit(self, key: DayKey) -> Day:
        """A loaded day, or a new one, that will be written."""
        self._touch(key).opening_digest = b""
        return self.rewrite(key)

    def grow(self, key: DayKey) -> Day:
        """Like `edit`, for a change that `journal.restore` can repeat: points join the tail, and are folded on."""
        day = self._touch(key)
        if key not in self.grown and (day.token or self.cause is Cause.LIVE):
            self.grown[key] = len(day.tail)
        return day

    def rewrite(self, key: DayKey) -> Day:
        """Like `edit`, for a change to neither its figure nor its points."""
        day = self.edited[key] = self.days[key]
        day.journaled = None
        return day

    def remove(self, key: DayKey) -> None:
        """Only for a day that no report shows."""
        day_rows.delete(self.connection, day_schema.days, [key])
        del self.days[key]
        self.edited.pop(key, None)
        self.changed_from_ms.pop(key, None)

    def rules(self, day: Day) -> EstimateRules:
        return self.store.rule_sets.get(self.connection, day.rules_id)

    def summary(self, key: DayKey) -> Summary:
        if key not in self._summaries:
            day = self.days[key]
            self._summaries[key] = day.summarise(self.rules(day))
        return self._summaries[key]

    def track(self, key: DayKey) -> list[Point]:
        return tracks.read(self.connection, key, self.days.get(key))

    def end_bound_tails(self) -> None:
        """Store now what bound keys have sent, for whoever reads their tracks through the VIN's day alone."""
        bound = sorted(key for key, day in self.edited.items() if day.is_shared)
        tracks.write(self.connection, [row for key in bound for row in tracks.end_tail(key, self.rewrite(key))])

    def counted(self, key: DayKey, billed_to: str, points: list[Point]) -> list[Point]:
        """Those of the key's points that no exclusion takes out."""
        if key.vehicle != billed_to and key.vehicle.upper() not in self.names:  # its VIN's lock is enough
            self.corrected |= correction_table.latest(self.connection, [key.vehicle])
        for vehicle in {key.vehicle, billed_to} if self.corrected else ():
            if self.corrected.get((vehicle, CorrectionKind.EXCLUSION), 0) > self.store.calendar.midnight_ms(key.date):
                if vehicle not in self._exclusions:
                    self._exclusions |= correction_table.read(self.connection, CorrectionKind.EXCLUSION, [vehicle])
                points = correction_table.without_excluded(points, key.source, self._exclusions[vehicle])
        return points

    def billed(self, key: DayKey, billed_in: DayKey, points: list[Point]) -> list[Point]:
        """Those of the key's points that count toward a loaded day."""
        return self.counted(key, billed_in.vehicle, self.days[billed_in].its_part(key.vehicle, points))

    def points(self, key: DayKey) -> list[Point]:
        """All that count toward a loaded day, in order."""
        parts = (self.billed(each, key, self.track(each)) for each in tracks.counted_keys(key, self.days[key]))
        return in_time_order(point for part in parts for point in part)

    def refold(self, key: DayKey) -> None:
        """Estimate the day afresh from the points that count toward it, by today's method."""
        day = self.edit(key)
        day.rules_id = self.store.rule_sets.with_current_method(self.connection, day.rules_id)
        day.estimate, day.saved_ms, day.kept, day.cuts = Estimate(), [], None, None
        day.estimate.add(self.points(key), self.rules(day))
        self.refolds += 1

    def write(self) -> None:
        if self.cause is not Cause.LIVE:
            self._note_changes()
        keys = sorted(self.edited)
        self._write_tails(keys)
        shown = day_table.write(self.connection, [(key, self.days[key], self.summary(key)) for key in keys])
        changed = [
            (row, self.points_from_ms.get(key, END_MS))
            for key, row in zip(keys, shown, strict=True)
            if key in self.changed_from_ms or key in self.requeued
        ]
        change_queue.put(self.connection, self.cause, changed)

    def flush(self) -> None:
        """Write now, for a further step that looks for days in the tables."""
        if self.edited:
            self.write()
            self.edited, self.changed_from_ms, self.grown, self.requeued = {}, {}, {}, set()

    def _touch(self, key: DayKey) -> Day:
        if key not in self.days:
            self.days[key] = Day(self.store.rule_sets.current_id)
        self._summaries.pop(key, None)
        self.changed_from_ms[key] = 0
        day = self.edited[key] = self.days[key]
        return day

    def _write_tails(self, keys: list[DayKey]) -> None:
        """What is new in each goes to the journal, or else all of it becomes a chunk."""
        token = secrets.randbits(63)  # a counter would repeat after a rollback or a restore
        entries, chunks, saved = list[journal.JournalEntry](), list[tracks.ChunkRow](), dict[DayKey, Day]()
        for key in keys:
            day = self.days[key]
            before, day.token = day.token, token
            if day.journaled is not None and len(day.tail) <= journal.TAIL_POINTS:
                day.journaled += 1
                entries.append(
                    journal.JournalEntry(
                        date_text(key.date), key.source, key.vehicle, before, day.tail[self.grown[key] :]
                    )
                )
                continue
            chunks += tracks.end_tail(key, day)
            day.journaled = day.checkpoint = None
            if key in self.grown and self.cause is Cause.LIVE and day.can_be_journaled:
                day.journaled, saved[key] = 0, day
            elif key in self.grown and saves.is_due(day):
                saved[key] = day
        tracks.write(self.connection, chunks)
        saves.write(self.connection, saved)
        journal.write(self.connection, token, self.now_s, self.store.settings.segment_rules(), entries)

    def _note_changes(self) -> None:
        before, rules_ids = day_table.read_distances(self.connection, self.changed_from_ms), []
        first = len(self.changes)
        for key in sorted(self.changed_from_ms):
            day = self.days[key]
            before_m, rules_id = before.get(key, (0, day.rules_id))
            after_m = day.figure(self.summary(key)).distance_m
            self.changes.append(log.Change(key.vehicle, key.source, key.date, before_m, after_m))
            rules_ids.append(rules_id)
        if self.entry:
            log.add_days(self.connection, self.entry, zip(self.changes[first:], rules_ids, strict=True))


@contextmanager
def day_transaction(
    store: Store, keys: list[str], dry_run: bool = False, cause: Cause = Cause.CORRECTION
) -> Iterator[DayTransaction]:
    """One transaction on these vehicles.

    The row locks keep the data right. The state's locks keep live batches apart, and nothing else takes them: they
    are had all at once or not at all, so an import would starve beside busy workers. For a row it waits its turn.
    """
    store.rule_sets.register()
    with store.state.locked(keys) if cause is Cause.LIVE else nullcontext():
        with _writing(store, dry_run) as connection:
            tx = DayTransaction(store, connection, keys, cause)
            yield tx
            tx.write()
        if not dry_run:
            store.state.save(tx.edited)


@contextmanager
def _writing(store: Store, dry_run: bool) -> Iterator[sa.Connection]:
    if store.dry_run_connection:
        with store.dry_run_connection.begin_nested() as savepoint:
            yield store.dry_run_connection
            if dry_run:
                savepoint.rollback()
        return
    with transaction(store.engine) as connection:
        yield connection
        if dry_run:
            connection.rollback()

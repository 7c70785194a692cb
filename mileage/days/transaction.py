"""The days that one transaction reads and changes. `record` lists the transaction's seven steps."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

import sqlalchemy as sa

from mileage.changes import change_queue, log
from mileage.changes.change_queue import Cause, ChangedDay
from mileage.core import clock
from mileage.core.point import Point, in_time_order
from mileage.core.rules import EstimateRules, Factors
from mileage.corrections import correction_table, factor_history
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.corrections.factor_history import FactorHistory
from mileage.days import day_rows, day_schema, day_table, tail_writer, tracks
from mileage.days.day import Day, DayKey
from mileage.days.rule_sets import has_earlier_method
from mileage.days.store import Store
from mileage.days.tail_writer import TailWriter
from mileage.db.database import transaction
from mileage.distance import counters
from mileage.distance.estimate import Estimate
from mileage.distance.pieces import END_MS
from mileage.distance.summary import Summary
from mileage.timeline import profile_table
from mileage.vehicles import vehicle_keys
from mileage.vehicles.bindings import History

_SHOWN_COLUMNS = len(day_table.SHOWN)


@contextmanager
def day_transaction(
    store: Store, keys: list[str], dry_run: bool = False, cause: Cause = Cause.CORRECTION
) -> Iterator["DayTransaction"]:
    """Open one transaction on the vehicles with these keys. An error or a dry run leaves nothing changed.

    1. Lock the vehicles in Redis, and then their rows.
    2 to 5. The caller loads days and changes them, as `record.record_in` does for new points.
    6. Write the days, the journal and the change queue.
    7. Commit, save the state, and unlock.

    The row locks keep the data right. The locks in Redis keep live batches apart, and nothing else takes them: they
    are had all at once or not at all, so an import would starve beside busy workers. For a row it waits its turn.
    """
    store.rule_sets.register()

    # 1. Lock the vehicles in Redis, and then their rows.
    redis_locks = store.state.locked(keys) if cause is Cause.LIVE else nullcontext()
    with redis_locks:
        with _database_transaction(store, dry_run) as connection:
            tx = DayTransaction(store, connection, keys, cause)

            # 2 to 5. The caller loads days and changes them.
            yield tx

            # 6. Write the days, the journal and the change queue.
            tx.write()

        # 7. Leaving the inner block has committed. Save the state, and unlock by leaving the outer one.
        if not dry_run:
            store.state.save(tx.edited)


@contextmanager
def _database_transaction(store: Store, dry_run: bool) -> Iterator[sa.Connection]:
    """Commit at the end, or roll back a dry run. In a store that is itself a dry run, it is only a savepoint."""
    if store.dry_run_connection:
        with store.dry_run_connection.begin_nested() as savepoint:
            yield store.dry_run_connection
            if dry_run:
                savepoint.rollback()
    else:
        with transaction(store.engine) as connection:
            yield connection
            if dry_run:
                connection.rollback()


class DayTransaction:
    """The loaded days of the locked vehicles, and which of them must be written. Making one locks the vehicles' rows.

    Change a day only while its vehicle is locked, and only after asking for it in one of three ways:

    - `edit`, for any change. Its state is written whole, and it goes to the change queue.
    - `grow`, for new points. It goes to the change queue, and the journal may stand in for its state.
    - `rewrite`, for a change to neither its figure nor its points. Its state is written whole.
    """

    def __init__(self, store: Store, connection: sa.Connection, keys: list[str], cause: Cause) -> None:
        self.store = store
        self.connection = connection
        self.now_s = clock.now_s()
        self.cause = cause
        """Why the days change."""
        self.entry = 0
        """The line of the log that answers for the change, or 0 if none does."""

        self.names: dict[str, str] = {}
        """The stored spelling of each locked vehicle, by its key in upper case."""
        self.corrected: vehicle_keys.Corrected = {}
        """How far the corrections of the locked vehicles reach."""
        self.bindings: dict[str, History] = {}
        """The bindings of the bound keys that were looked up."""
        self.days: dict[DayKey, Day] = {}
        """Every day that was loaded or created."""

        self.edited: dict[DayKey, Day] = {}
        """The days that will be written."""
        self.changed_from_ms: dict[DayKey, int] = {}
        """The edited days that go to the change queue, each with a time up to which it is as it was."""
        self.requeued: set[DayKey] = set()
        """Rewritten days that go there too, since something that is shown beside them has changed."""
        self.earliest_new_ms: dict[DayKey, int] = {}
        """The time of each day's earliest new point."""
        self.in_a_new_period: set[DayKey] = set()
        """The days whose live points are the first of one of the journal's periods."""

        self.changes: list[log.Change] = []
        """Each written day's metres before and after. It stays empty for live traffic."""
        self.refolds = 0
        """How many times a day was folded again, from its start or from a save."""

        self._may_be_saved: set[DayKey] = set()
        """The days that got points, and were stored before or came live."""
        self._refolded: set[DayKey] = set()
        """The days that may have lost points, so that their profiles must go."""
        self._summaries: dict[DayKey, Summary] = {}
        self._put_away: dict[DayKey, day_table.Measured] = {}
        self._exclusions: dict[str, tuple[int, list[Correction]]] = {}
        """By vehicle: an instant, and all exclusions that reach it."""
        self._factors: dict[str, FactorHistory] = {}
        self._calibrated_ids: dict[tuple[str, Factors], str] = {}

        self.lock_too(keys)

    # Locking and loading

    def lock_too(self, keys: Iterable[str]) -> None:
        """Lock the rows of further vehicles until the transaction ends."""
        locked = vehicle_keys.lock(self.connection, keys)
        self.names |= locked.names
        self.corrected |= locked.corrected

    def reload_corrections(self) -> None:
        """Call this after writing or deleting a correction of a locked vehicle."""
        self.corrected = vehicle_keys.corrected(self.connection, set(self.names.values()))
        self._exclusions = {}
        self._factors = {}

    def load(self, keys: Iterable[DayKey]) -> None:
        """Bring the days that exist into `days`: from the cache if its token is the row's, or else from the row."""
        not_loaded = [key for key in keys if key not in self.days]
        row_tokens = day_rows.numbers(self.connection, day_schema.days, "token", not_loaded)
        cached_days = self.store.state.load(list(row_tokens))
        for (key, row_token), cached in zip(row_tokens.items(), cached_days, strict=True):
            # The figure of an earlier method is only in the row.
            if cached and cached.token == row_token and not has_earlier_method(cached.rules_id):
                self.days[key] = cached

        not_cached = [key for key in row_tokens if key not in self.days]
        self.days |= day_table.read(self.connection, not_cached)

    # Changing a day

    def edit(self, key: DayKey) -> Day:
        """Return a loaded day, or a new one, for any change."""
        day = self._mark_changed(key)
        day.opening_digest = b""
        return self.rewrite(key)

    def grow(self, key: DayKey) -> Day:
        """Return a loaded day, or a new one, for points to join its tail and be folded on.

        That is the one change that `journal.restore` can repeat. For any other, call `edit` or `rewrite` as well.
        """
        day = self._mark_changed(key)
        was_stored = day.token != 0
        if was_stored or self.cause is Cause.LIVE:
            self._may_be_saved.add(key)
        return day

    def rewrite(self, key: DayKey) -> Day:
        """Return a loaded day for a change to neither its figure nor its points. Its state will be written whole."""
        day = self.days[key]
        day.journaled = None
        day.saved_estimate = None
        self._put_away.pop(key, None)
        self.edited[key] = day
        return day

    def refold(self, key: DayKey) -> None:
        """Estimate the day afresh from the points that count toward it, by today's method and odometer factors."""
        day = self.edit(key)
        points = self.points(key)
        factors = self.factors_of_day(key) if points else ()  # a day that has lost its points is like a new one
        day.rules_id = self._calibrated(day.rules_id, factors)
        day.estimate = Estimate()
        day.saved_ms = []
        day.kept = None
        day.estimate.add(points, self.rules(day))
        self.refolds += 1
        if self.cause is not Cause.LIVE:  # live traffic only adds points, which a profile's stamp shows
            self._refolded.add(key)

    def put_away(self, key: DayKey) -> None:
        """Work out the row of a day that has just grown, and free most of its objects. It may still be changed.

        A large batch would not fit the CPU's cache, and each later pass over it would cost several times as much.
        """
        day = self.days[key]
        if day.journaled is not None:
            self._put_away[key] = day_table.measured(key, day, self.summary(key))
            del self._summaries[key]
            day.put_estimate_away()

    def remove(self, key: DayKey) -> None:
        """Delete a loaded day's row. The change queue is not told, so it must be a day that no report shows."""
        day_rows.delete(self.connection, day_schema.days, [key])
        profile_table.delete(self.connection, [key])
        self._refolded.discard(key)
        del self.days[key]
        self.edited.pop(key, None)
        self.changed_from_ms.pop(key, None)

    def _mark_changed(self, key: DayKey) -> Day:
        """Return the day, which is created if it is not loaded. It will be written, and go to the change queue."""
        if key not in self.days:
            self.days[key] = Day(self.store.rule_sets.current_id)
        day = self.days[key]
        self.edited[key] = day
        self.changed_from_ms[key] = 0
        self._summaries.pop(key, None)
        self._put_away.pop(key, None)
        return day

    # Reading a day

    def rules(self, day: Day) -> EstimateRules:
        """Return the thresholds that measure this day, which need not be today's settings."""
        return self.store.rule_sets.get(self.connection, day.rules_id)

    def first_rules_id(self, key: DayKey) -> str:
        """Return the rules for a day that gets its first points: today's settings, with its odometer factors."""
        current_id = self.store.rule_sets.current_id
        factors = self.factors_of_day(key)
        return self._calibrated(current_id, factors) if factors else current_id

    def factors(self, vehicle: str) -> FactorHistory:
        """Return a locked vehicle's odometer factors. One query reads those of all that have any."""
        if not self._is_calibrated(vehicle):
            return FactorHistory()
        if vehicle not in self._factors:
            unread = [name for name in self.names.values() if self._is_calibrated(name) and name not in self._factors]
            self._factors |= factor_history.read(self.connection, {vehicle, *unread})
        return self._factors[vehicle]

    def factors_of_day(self, key: DayKey) -> Factors:
        """Return the odometer factors that a locked vehicle's day must have in its rules, if any points count in it."""
        if not self._is_calibrated(key.vehicle):
            return ()
        return factor_history.of_day(self.factors(key.vehicle), key.date, self.store.calendar)

    def summary(self, key: DayKey) -> Summary:
        """Return what a loaded day's own points give. It is remembered until the next `edit` or `grow` of the day."""
        if key not in self._summaries:
            day = self.days[key]
            self._summaries[key] = day.summarise(self.rules(day))
        return self._summaries[key]

    def track(self, key: DayKey) -> list[Point]:
        """Return the points that stand in this key's own track, whatever they count toward."""
        return tracks.read(self.connection, key, self.days.get(key))

    def points(self, key: DayKey) -> list[Point]:
        """Return all that count toward a loaded day, from its own track and its bound keys', in time order."""
        by_track = {}
        for track_key in tracks.counted_keys(key, self.days[key]):
            by_track[track_key.vehicle] = self.billed(track_key, key, self.track(track_key))
        return in_time_order(counters.joined(key.vehicle, by_track))

    def billed(self, key: DayKey, billed_in: DayKey, points: list[Point]) -> list[Point]:
        """Return those of the points of the track `key` that count toward the loaded day `billed_in`."""
        while_bound = self.days[billed_in].its_part(key.vehicle, points)
        return self.counted(key, billed_in.vehicle, while_bound)

    def counted(self, key: DayKey, billed_to: str, points: list[Point]) -> list[Point]:
        """Return those of the track's points that no exclusion takes out, whether of its key or of `billed_to`."""
        # A bound key need not be locked, since its VIN's lock is enough. Then its corrections are not known yet.
        if key.vehicle != billed_to and key.vehicle.upper() not in self.names:
            self.corrected |= vehicle_keys.corrected(self.connection, [key.vehicle])
        if not self.corrected:
            return points

        midnight_ms = self.store.calendar.midnight_ms(key.date)
        for vehicle in {key.vehicle, billed_to}:
            excluded_until_ms = self.corrected.get((vehicle, CorrectionKind.EXCLUSION), 0)
            if excluded_until_ms > midnight_ms:
                exclusions = self._exclusions_since(vehicle, midnight_ms)
                points = correction_table.without_excluded(points, key.source, exclusions)
        return points

    def _exclusions_since(self, vehicle: str, time_ms: int) -> list[Correction]:
        read_from_ms, exclusions = self._exclusions.get(vehicle, (END_MS, []))
        if time_ms < read_from_ms:
            exclusions = correction_table.since(self.connection, [CorrectionKind.EXCLUSION], vehicle, time_ms)
            self._exclusions[vehicle] = time_ms, exclusions
        return exclusions

    def _is_calibrated(self, vehicle: str) -> bool:
        return (vehicle, CorrectionKind.CALIBRATION) in self.corrected

    def _calibrated(self, rules_id: str, factors: Factors) -> str:
        """Return the id of these thresholds with these factors. Many days share one, so it is stored only once."""
        wanted = rules_id, factors
        if wanted not in self._calibrated_ids:
            self._calibrated_ids[wanted] = self.store.rule_sets.calibrated(self.connection, rules_id, factors)
        return self._calibrated_ids[wanted]

    # Writing

    def write(self) -> None:
        """Take step 6: write the edited days with their tails, and put those that changed in the change queue."""
        if self.cause is not Cause.LIVE:
            self._log_changes()

        keys = sorted(self.edited)
        today = self.store.calendar.date_of(1000 * self.now_s)
        rows = []
        queued = []
        for key in keys:
            day = self.days[key]
            measured = self._put_away.pop(key, None) or day_table.measured(key, day, self.summary(key))
            rows.append((day, measured))
            if key in self.changed_from_ms or key in self.requeued:
                is_routine = key.date == today and day.journaled is not None
                queued.append(ChangedDay(measured[:_SHOWN_COLUMNS], self.earliest_new_ms.get(key, END_MS), is_routine))

        self._write_tails(keys)
        profile_table.ask_for(self.connection, self._refolded)
        day_table.write(self.connection, rows)
        change_queue.put(self.connection, self.cause, queued)

    def flush(self) -> None:
        """Write now, for a further step that looks for days in the tables. The transaction stays open."""
        if not self.edited:
            return
        self.write()
        self.edited = {}
        self.changed_from_ms = {}
        self.requeued = set()
        self._refolded = set()
        self._may_be_saved = set()

    def _write_tails(self, keys: list[DayKey]) -> None:
        """Give each day a new token, and store its new points: in the journal if it may, and else as a chunk."""
        writer = TailWriter()
        is_live = self.cause is Cause.LIVE
        for key in keys:
            day = self.days[key]
            if day.journaled is None:
                may_be_saved = key in self._may_be_saved
                if may_be_saved and is_live and day.can_be_journaled:
                    writer.begin_journaling(key, day)
                else:
                    writer.end_tail(key, day, may_be_saved)
            elif key in self.in_a_new_period or tail_writer.is_full(day):
                writer.save_again(key, day, self.rules(day))
            else:
                writer.journal(key, day)
        writer.write(self.connection, self.now_s, self.store.settings.segment_rules())

    def _log_changes(self) -> None:
        """Add each changed day's metres before and after to `changes`, and to the log. The rows must be unwritten."""
        stored = day_table.read_distances(self.connection, self.changed_from_ms)
        with_rules_before = []
        for key in sorted(self.changed_from_ms):
            day = self.days[key]
            before = stored.get(key) or day_table.StoredDistance(0, day.rules_id)
            after_m = day.figure(self.summary(key)).distance_m
            change = log.Change(key.vehicle, key.source, key.date, before.distance_m, after_m)
            self.changes.append(change)
            with_rules_before.append((change, before.rules_id))
        if self.entry:
            log.add_days(self.connection, self.entry, with_rules_before)

"""The part of a locked vehicle's history that a change reaches, and its readings checked against that part.

Say readings were taken on 1 May, 1 June and 1 July, and a point of 10 June arrives late. The reading of 1 July may now
settle something else, so the days from 1 June on are booked again. 1 June also has a share of what was settled for May,
which is worked out again too. No earlier period is read.
"""

from collections.abc import Collection, Sequence
from datetime import date
from typing import NamedTuple

from mileage.billing.months import Dates
from mileage.corrections import correction_table
from mileage.corrections.correction_table import ON_A_TIMELINE, Correction, CorrectionKind
from mileage.days import day_sources
from mileage.days.day import DayKey, TrackState
from mileage.days.locked_source import ALL_DATES, ONE_DAY, LockedSource
from mileage.days.transaction import DayTransaction
from mileage.distance.handover import Side
from mileage.distance.pieces import BEGINNING_MS, END_MS
from mileage.timeline import reading_checks
from mileage.timeline.loaded_days import LoadedDays
from mileage.timeline.reading_checks import SourceChecks
from mileage.timeline.source_timeline import SourceTimeline
from mileage.timeline.vehicle_days import VehicleDays
from mileage.vehicles import handover_sides


class Checked(NamedTuple):
    """What a part of a vehicle's history gives. On its `dates`, that is what the whole history gives."""

    dates: Dates
    """No day outside them can have another booking since the change."""
    vehicle: VehicleDays
    sources: list[SourceChecks]
    keys: dict[str, list[DayKey]]
    """Each source's loaded days, in order. They reach a measured day beyond the dates, wherever it has one."""
    ended: set[str]
    """The sources whose timelines end before all that was read, so that their shifts stay as they are."""


class _Reach(NamedTuple):
    changed_from: date
    """No timeline has changed before this date, and no reading."""
    booked: Dates
    """The days that are booked again."""
    placed_from: date
    """The readings from this date on are placed again. Earlier ones give nothing to those days."""


def corrected(
    tx: DayTransaction, vehicle: str, sides: dict[str, list[Side]], since: date, unstored: Sequence[Correction] = ()
) -> VehicleDays:
    """A locked vehicle with these sides, and its corrections from a date on. It takes no query if it has none."""
    since_ms = tx.store.calendar.midnight_ms(since)
    kinds = [kind for kind in ON_A_TIMELINE if tx.corrected.get((vehicle, kind), BEGINNING_MS) >= since_ms]
    rows = correction_table.since(tx.connection, kinds, vehicle, since_ms) if kinds else []
    readings = [row for row in rows if row.kind == CorrectionKind.READING and row.from_ms >= since_ms]
    return VehicleDays(
        store=tx.store,
        connection=tx.connection,
        key=vehicle,
        sides=sides,
        readings=sorted([*readings, *unstored], key=lambda reading: reading.from_ms),
        adjustments=[row for row in rows if row.kind == CorrectionKind.ADJUSTMENT and row.from_ms >= since_ms],
        standstills=[row for row in rows if row.kind == CorrectionKind.STANDSTILL],
    )


class LockedVehicle:
    """`edited` are its days that the transaction has yet to write."""

    def __init__(self, tx: DayTransaction, vehicle: str, edited: Collection[DayKey]) -> None:
        self._tx = tx
        self._calendar = tx.store.calendar
        self._vehicle = vehicle
        self._edited = edited
        self._sides = handover_sides.of_vehicles(tx.connection, [vehicle])
        names = {*day_sources.sources_with_rows(tx.connection, [vehicle]), *(key.source for key in edited)}
        self._sources = {name: LockedSource(tx, vehicle, name, edited) for name in names}

    def checked(self, changed: Dates, has_changed_readings: bool, unstored: Sequence[Correction] = ()) -> Checked:
        """Check the readings that a change on these dates bears on. `unstored` are further readings on those dates.

        A reading whose time is open may move the one before it, and that one the next. Then ever more is read, until
        the earliest readings come out as they are stored.
        """
        while True:
            reach = self._reach(changed, has_changed_readings)
            checked = self._checked_within(reach, unstored)
            if all(map(reading_checks.lie_as_stored, checked.sources)):
                return checked
            twice_as_far = reach.placed_from - (changed.first - reach.placed_from)
            changed = Dates(max(ALL_DATES.first, twice_as_far), changed.last)

    # How far a change reaches

    def _reach(self, changed: Dates, has_changed_readings: bool) -> _Reach:
        changed_from = self._changed_from(changed.first)
        last_reading_ms = self._tx.corrected.get((self._vehicle, CorrectionKind.READING), BEGINNING_MS)
        if not has_changed_readings and last_reading_ms < self._calendar.midnight_ms(changed_from):
            return _Reach(changed_from, Dates(changed_from, changed.last), placed_from=changed_from)

        read_on = self._last_read_before(changed_from)
        if has_changed_readings and read_on and self._awaits_compaction(read_on):
            changed_from = read_on  # compaction places only the newest reading, which this one may no longer be
            read_on = self._last_read_before(changed_from)

        # A period in which a source has no reports widens the range of its last day before.
        first = self._day_before(read_on or changed_from)
        last = max(changed.last, self._calendar.date_of(max(0, last_reading_ms))) + ONE_DAY
        return _Reach(changed_from, Dates(first, last), placed_from=self._last_read_before(first) or first)

    def _changed_from(self, first: date) -> date:
        """The date from which a timeline may differ, if days or corrections have changed from `first` on."""
        dates = [self._day_before(first)]
        for name, source in self._sources.items():
            if source.is_edited:
                dates.append(self._run_begins(name, first))
            if source.measured_before(first) is None and self._lacks_earlier_places(source, first):
                return ALL_DATES.first
        return min(dates)

    def _day_before(self, day: date) -> date:
        """The earliest date on which a stretch begins that leads to this day. Sources that had ended have no say."""
        measured = [source.measured_before(day) for source in self._sources.values()]
        latest = max(filter(None, measured), default=None)
        if latest is None:
            return ALL_DATES.first
        going_on = [name for name in self._sources if not self._has_ended(name, latest, day)]
        return min(self._run_begins(name, day) for name in going_on)

    def _has_ended(self, name: str, by: date, asked: date) -> bool:
        """Whether the source's timeline has nothing from the date `by` on. None measured between it and `asked`."""
        source = self._sources[name]
        if source.measured_before(asked) == by or source.measured_after(asked - ONE_DAY):
            return False
        midnight_ms = self._calendar.midnight_ms(by)
        return all(side.piece.end_ms < midnight_ms for side in self._sides[self._vehicle, name])

    def _run_begins(self, name: str, day: date) -> date:
        """The source's last measured date before the day. With none, where its timeline begins, or else the day."""
        source = self._sources[name]
        if before := source.measured_before(day):
            return before
        starts_ms = [side.piece.start_ms for side in self._sides[self._vehicle, name]]
        if first := source.measured_after(day - ONE_DAY):
            self._tx.load([source.key(first)])
            opening = self._tx.days[source.key(first)].opening
            if opening:  # a sealed day keeps its share of the way from a day that is gone
                starts_ms.append(opening.other_ms)
        return min([day, *map(self._calendar.date_of, starts_ms)])

    def _lacks_earlier_places(self, source: LockedSource, before: date) -> bool:
        """Whether the source is new, and has yet to be given the places of earlier readings that have only a date."""
        if (self._vehicle, CorrectionKind.READING) not in self._tx.corrected or len(self._sources) == 1:
            return False
        read_ms = correction_table.first_with_only_a_date(self._tx.connection, self._vehicle)
        if read_ms is None or self._calendar.date_of(read_ms) >= before:
            return False
        key = source.key(self._calendar.date_of(read_ms))
        self._tx.load([key])
        return key not in self._tx.days

    def _last_read_before(self, day: date) -> date | None:
        before_ms = self._calendar.midnight_ms(day)
        read_ms = correction_table.last_reading_before(self._tx.connection, self._vehicle, before_ms)
        return None if read_ms is None else self._calendar.date_of(read_ms)

    def _awaits_compaction(self, day: date) -> bool:
        """Whether any track that counts toward the date has got points since it was compacted."""
        tx = self._tx
        own = [source.key(day) for source in self._sources.values()]
        tx.load(own)
        of_members = [key.of(member) for key in own if key in tx.days for member in tx.days[key].members]
        tx.load(of_members)
        return any(tx.days[key].track_state is TrackState.LOOSE for key in [*own, *of_members] if key in tx.days)

    # Reading that far

    def _checked_within(self, reach: _Reach, unstored: Sequence[Correction]) -> Checked:
        tx = self._tx
        since = self._day_before(reach.placed_from)
        vehicle = corrected(tx, self._vehicle, {}, since, unstored)
        for adjustment in vehicle.adjustments:
            if adjustment.source not in self._sources:
                self._sources[adjustment.source] = LockedSource(tx, self._vehicle, adjustment.source, self._edited)

        keys = {}
        ended = set()
        timelines = []
        for name, source in sorted(self._sources.items()):
            loaded = source.widened(Dates(reach.placed_from, reach.booked.last))
            keys[name] = source.load(loaded)
            if ALL_DATES.first < loaded.first < since:
                ended.add(name)
            from_ms = self._calendar.midnight_ms(loaded.first)
            vehicle.sides[name] = [side for side in self._sides[self._vehicle, name] if side.piece.end_ms >= from_ms]
            timelines.append(SourceTimeline(vehicle, name, LoadedDays(tx, keys[name])))

        placed_from_ms = self._calendar.midnight_ms(reach.placed_from)
        has_readings = any(reading.from_ms >= placed_from_ms for reading in vehicle.readings)
        began = self._first_dates() if has_readings and len(self._sources) > 1 else {}
        part = reading_checks.Part(placed_from_ms, self._calendar.midnight_ms(reach.changed_from), began)
        return Checked(reach.booked, vehicle, reading_checks.checked(vehicle, timelines, part), keys, ended)

    def _first_dates(self) -> dict[str, date]:
        """The first date to which each source's timeline gives anything, for those that have a measured day."""
        found = {}
        for name, source in self._sources.items():
            first = source.measured_after(ALL_DATES.first)
            if first is None:
                continue
            self._tx.load([source.key(first)])
            sides = {name: self._sides[self._vehicle, name]}
            bare = VehicleDays(self._tx.store, self._tx.connection, self._vehicle, sides, [], [], [])
            timeline = SourceTimeline(bare, name, LoadedDays(self._tx, [source.key(first)]))
            found[name] = next(piece.day for piece in timeline.outlined(0, END_MS) if piece.day)
        return found

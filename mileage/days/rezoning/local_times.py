"""Bringing what is stored beside the days to another time zone: the dates of the register, and wall times.

A date is stored as the instant of its midnight, so a midnight of the old zone may have been meant as either. It is
taken for a date, and becomes that date's midnight in the new zone, unless km depend on it: then the user must choose.
Every other instant stays.
"""

import json
from collections import defaultdict
from datetime import datetime
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from mileage.billing import billing_schema
from mileage.changes import change_schema
from mileage.changes.log_periods import Whose
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.messages import NEW_LINE, Message, joined
from mileage.core.point import LATEST_MS
from mileage.corrections import correction_schema, correction_table
from mileage.days import day_table, tracks
from mileage.db import labels, schema
from mileage.db.database import upsert
from mileage.vehicles import bindings, vehicle_schema
from mileage.vehicles.bindings import ALWAYS, Binding

_BINDING_ACTIONS = ("bind", "unbind")
_LABELS_OF_VEHICLES = (labels.LabelKind.PLATE, labels.LabelKind.OWNER)


class Keep(Enum):
    """What a midnight of the old zone was meant as."""

    DATES = auto()
    INSTANTS = auto()
    """Only what can be nothing but a date moves: an adjustment's day, and "from the start"."""


class Moved(NamedTuple):
    """How many entries have a date that moved, and how many an instant that stayed. One entry may have both."""

    with_dates: int
    with_instants: int


class _Midnight(NamedTuple):
    history: Message
    time_ms: int
    vehicle: str


def move(connection: sa.Connection, old: Calendar, new: Calendar, keep: Keep | None = None) -> Moved:
    """Without `keep`, it raises if a vehicle has points between the two meanings of one of its midnights.

    It must be done exactly once, so in the transaction that records the new zone.
    """
    dates = _Dates(old, new, keep is Keep.INSTANTS)
    _move_assignments(connection, dates)
    _move_waivers(connection, dates)
    _move_plans(connection, dates)
    _move_log_periods(connection, dates)
    _move_labels(connection, dates)
    _move_corrections(connection, dates)
    _move_bindings(connection, dates)
    dates.check_order()
    if keep is None:
        _refuse_doubtful_midnights(connection, dates)
    for table in (vehicle_schema.registrations, vehicle_schema.snapshots, vehicle_schema.locations):
        _move_wall_times(connection, table, old, new)
    return Moved(len(dates.with_dates), len(dates.with_instants))


class _Dates:
    def __init__(self, old: Calendar, new: Calendar, keep_instants: bool) -> None:
        self.old = old
        self.new = new
        self._keep_instants = keep_instants
        self._by_history = defaultdict[str, dict[int, int]](dict)
        self.midnights = set[_Midnight]()
        self.with_dates = set[object]()
        self.with_instants = set[object]()

    def same_date(self, midnight_ms: int) -> int:
        return self.new.midnight_ms(self.old.date_of(midnight_ms))

    def new_instant(self, time_ms: int) -> int:
        return self.same_date(time_ms) if self._is_a_date(time_ms) else time_ms

    def moved(self, history: Message, time_ms: int, vehicle: str | None, entry: object) -> int:
        """`history` names the instants whose order must stay, in words for the user.

        `vehicle` is the one whose km the instant divides, if any. Instants with the same `entry` are counted once.
        """
        moved_ms = self.new_instant(time_ms)
        self._by_history[history][time_ms] = moved_ms
        if self.old.end_ms(ALWAYS) <= time_ms <= LATEST_MS:
            counted_in = self.with_dates if self._is_a_date(time_ms) else self.with_instants
            counted_in.add(entry)
        if vehicle and moved_ms != time_ms and self.old.date_of(time_ms) != ALWAYS:
            self.midnights.add(_Midnight(history, time_ms, vehicle))
        return moved_ms

    def moved_period(self, history: Message, row: sa.Row[*tuple[object, ...]], entry: object) -> tuple[int, int]:
        from_ms = self.moved(history, row.from_ms, row.vehicle_key, entry)
        until_ms = self.moved(history, row.until_ms, row.vehicle_key, entry)
        return from_ms, until_ms

    def check_order(self) -> None:
        for history, instants in self._by_history.items():
            for earlier_ms, later_ms in pairwise(sorted(instants)):
                if instants[earlier_ms] >= instants[later_ms]:
                    earlier = self.old.brief(earlier_ms)
                    later = self.old.brief(later_ms)
                    zone = self.new.zone.key
                    message = Message(
                        "in {zone}, {earlier} would no longer be before {later} in {history}: undo one of "
                        "those, or run `mileage move-timezone {zone} --keep-instants`",
                        zone=zone,
                        earlier=earlier,
                        later=later,
                        history=history,
                    )
                    raise MileageError(message)

    def _is_a_date(self, time_ms: int) -> bool:
        if not 0 < time_ms <= LATEST_MS:
            return False
        day = self.old.date_of(time_ms)
        return time_ms == self.old.midnight_ms(day) and (day == ALWAYS or not self._keep_instants)


def _refuse_doubtful_midnights(connection: sa.Connection, dates: _Dates) -> None:
    lines = [
        Message(
            "  {history}: {date}, or {instant}",
            history=each.history,
            date=dates.old.date_of(each.time_ms),
            instant=dates.new.show(each.time_ms),
        )
        for each in sorted(dates.midnights)
        if _has_points_between_meanings(connection, dates, each)
    ]
    if lines:
        message = Message(
            "nothing was changed, since km depend on whether these were meant as dates or as instants:\n{entries}\n"
            "Run it again with --keep-dates or --keep-instants. The choice holds for every entry at midnight.",
            entries=joined(dict.fromkeys(lines), NEW_LINE),
        )
        raise MileageError(message)


def _has_points_between_meanings(connection: sa.Connection, dates: _Dates, midnight: _Midnight) -> bool:
    """The points of every key that was ever bound to the same vehicle count too."""
    first_ms, last_ms = sorted((midnight.time_ms, dates.same_date(midnight.time_ms)))
    owners = {midnight.vehicle, *(each.vin for each in bindings.of_key(connection, midnight.vehicle))}
    aliases = {each.key for each in bindings.to_vehicles(connection, owners)}
    for vehicle in owners | aliases:
        keys = day_table.keys_of(connection, vehicle, dates.old.date_of(first_ms), dates.old.date_of(last_ms))
        for key, day in day_table.read(connection, keys).items():
            if any(first_ms <= point.time_ms <= last_ms for point in tracks.read(connection, key, day)):
                return True
    return False


def _move_assignments(connection: sa.Connection, dates: _Dates) -> None:
    table = billing_schema.assignments
    for row in connection.execute(sa.select(table)).all():
        history = Message("the assignments of {vehicle}", vehicle=row.vehicle_key)
        if row.entry > 0:
            period_ms = dates.moved_period(history, row, ("assignment", row.id))
            _set_period(connection, table.c.id, row, period_ms)


def _move_waivers(connection: sa.Connection, dates: _Dates) -> None:
    table = billing_schema.waivers
    for row in connection.execute(sa.select(table).where(table.c.entry > 0)).all():
        history = Message("the waivers of {vehicle}", vehicle=row.vehicle_key)
        _set_period(connection, table.c.id, row, dates.moved_period(history, row, ("waiver", row.id)))


def _move_plans(connection: sa.Connection, dates: _Dates) -> None:
    table = billing_schema.plans
    for row in connection.execute(sa.select(table).where(table.c.entry > 0, table.c.from_ms > 0)).all():
        history = Message("the plan entries of {plan}", plan=row.plan)
        from_ms = dates.moved(history, row.from_ms, None, ("plan", row.id))
        connection.execute(table.update().filter_by(id=row.id).values(from_ms=from_ms))


def _move_log_periods(connection: sa.Connection, dates: _Dates) -> None:
    """Those of assignments and plans move with them, since a later undo bears on the same periods."""
    table = change_schema.log_periods
    query = sa.select(table).where(table.c.whose.in_([Whose.ASSIGNED.value, Whose.PLAN.value]))
    for row in connection.execute(query).all():
        _set_period(connection, table.c.id, row, (dates.new_instant(row.from_ms), dates.new_instant(row.until_ms)))


def _move_labels(connection: sa.Connection, dates: _Dates) -> None:
    """A trip's mark, and a plate that was seen with a point or an event, have that measurement's instant."""
    label, line = schema.labels.c, change_schema.log.c
    of_imports = sa.select(line.id).where(line.import_id.is_not(None))
    was_seen = (label.kind == labels.LabelKind.PLATE.value) & (
        (label.note == labels.SEEN) | label.entry.in_(of_imports)
    )
    query = sa.select(schema.labels).where(label.entry > 0, label.kind != labels.LabelKind.PURPOSE.value, ~was_seen)
    for row in connection.execute(query.where(label.from_ms > 0)).all():
        history = Message("the {kind} entries of {key}", kind=row.kind, key=row.vehicle_key)
        vehicle = row.vehicle_key if row.kind in _LABELS_OF_VEHICLES else None
        from_ms = dates.moved(history, row.from_ms, vehicle, ("label", row.id))
        _set_period(connection, label.id, row, (from_ms, row.until_ms))


def _move_corrections(connection: sa.Connection, dates: _Dates) -> None:
    rows = connection.execute(sa.select(correction_schema.corrections)).all()
    for row in rows:
        if correction_table.Correction._make(row).has_only_a_date:
            period_ms = dates.same_date(row.from_ms), dates.same_date(row.until_ms)
        else:
            kind = "exclusion" if row.kind == correction_table.CorrectionKind.STANDSTILL else row.kind
            history = Message("the {kind}s of {vehicle}", kind=kind, vehicle=row.billed_to)
            period_ms = dates.moved_period(history, row, ("correction", row.entry))
        _set_period(connection, correction_schema.corrections.c.entry, row, period_ms)
    correction_table.note_reach(connection, (row.billed_to for row in rows))


def _set_period(
    connection: sa.Connection, key: sa.Column[int], row: sa.Row[*tuple[object, ...]], period_ms: tuple[int, int]
) -> None:
    from_ms, until_ms = period_ms
    if (from_ms, until_ms) != (row.from_ms, row.until_ms):
        update = key.table.update().where(key == row._mapping[key])
        connection.execute(update.values(from_ms=from_ms, until_ms=until_ms))


def _move_bindings(connection: sa.Connection, dates: _Dates) -> None:
    """Also their copies in the log, by which an undo finds them."""

    def moved(binding: Binding) -> Binding:
        history = Message("the bindings of {key}", key=binding.key)
        return binding._replace(from_ms=dates.moved(history, binding.from_ms, binding.key, binding))

    standing = [moved(binding) for history in bindings.read_all(connection).values() for binding in history]
    connection.execute(vehicle_schema.bindings.delete())
    for binding in standing:
        bindings.write(connection, binding, dates.new)

    line = change_schema.log.c
    undone = sa.select(line.undoes).where(line.undoes.is_not(None))
    query = sa.select(line.id, line.details).where(line.action.in_(_BINDING_ACTIONS), line.id.not_in(undone))
    for entry, details in connection.execute(query).all():
        before_and_after = msgspec.json.decode(details, type=list[list[Binding]])
        moved_details = json.dumps([list(map(moved, some)) for some in before_and_after])
        connection.execute(change_schema.log.update().filter_by(id=entry).values(details=moved_details))


def _move_wall_times(connection: sa.Connection, table: sa.Table, old: Calendar, new: Calendar) -> None:
    """The columns that the public views show as wall time."""
    key = table.primary_key.columns.keys()
    rest = [name for name in table.columns.keys() if name not in key]  # noqa: SIM118

    def moved(value: object) -> object:
        if isinstance(value, datetime):
            return new.wall_text(round(value.replace(tzinfo=old.zone).timestamp() * 1000))
        return value

    rows = connection.execute(sa.select(*table.c[*key, *rest])).all()
    upsert(connection, table, key, rest, [tuple(map(moved, row)) for row in rows])

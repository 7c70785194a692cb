"""The sequencer's part for findings: it marks whose are due.

Most live changes can wait, and are marked only as they are numbered. A day that begins to look wrong is due at once,
and then ever more seldom while it looks the same.
"""

from collections.abc import Iterable, Iterator
from datetime import date

import sqlalchemy as sa

from mileage.billing import acceptances, assignments
from mileage.billing import touched as by_periods
from mileage.billing.plans import Plans
from mileage.changes import change_schema, log_periods
from mileage.changes.change_queue import COUNTED_IN, DATE, VEHICLE, About, Batch, Cause, Note
from mileage.changes.log_periods import Whose as PeriodOf
from mileage.core import clock
from mileage.days.day_table import SHOWN, Shown
from mileage.days.store import Store
from mileage.db.database import KEYS_PER_QUERY, batched
from mileage.distance.parts import Flag
from mileage.findings import due, finding_table, held_terminals
from mileage.findings.due import ALL_TIME, NOW
from mileage.findings.finding import FindingKind, Owner, Whose
from mileage.vehicles import bindings, vehicle_keys

LIVE_WAITS_MS = 3_600_000
"""How long a vehicle's findings wait while live points only lengthen its day."""
LEAST_WAIT_MS = 20_000
"""How long they wait at least, once the same signs have been looked into."""
ALARMING = (Flag.ODOMETER_JUMPED | Flag.ODOMETER_STALLED | Flag.ODOMETER_DISAGREES | Flag.ODOMETER_UNCONFIRMED).value

_FLAGS = SHOWN.index("flags")
_BELOW_M = SHOWN.index("below_m")
_ABOVE_M = SHOWN.index("above_m")
_LINE = change_schema.log.c
_ABOUT_KEYS = ("bind", "unbind", "register", "admit", "hold")
"""The actions of the log that may change which vehicle an assignment or a held terminal counts for."""

_Since = dict[Owner, date]


def follow(store: Store, connection: sa.Connection, batches: Iterable[Batch]) -> None:
    """Mark what should not wait for these changes to be numbered."""
    now_ms = clock.now_ms()
    today = str(store.calendar.date_of(now_ms))
    wide_m = 1000 * store.settings.mileage_doubt_km
    written = list[Shown]()
    live = list[Shown]()
    entries = list[int]()
    signs = dict[Owner, tuple[date, str]]()
    for batch in batches:
        if batch.cause == Cause.LIVE:
            live += batch.days
        else:
            written += batch.days
        for note in batch.notes:
            if note.about == About.LOG:
                entries.append(int(note.name))
            elif note.about == About.HELD_POINTS:
                signs[_vehicle(note.name)] = ALL_TIME, "held"

    for day in live:
        is_wide = (day[_BELOW_M] or 0) + (day[_ABOVE_M] or 0) > wide_m
        if (is_wide or day[_FLAGS] & ALARMING) and not day[COUNTED_IN]:
            seen = f"{day[DATE]} {day[_FLAGS] & ALARMING} {is_wide}"
            signs[_vehicle(day[VEHICLE])] = date.fromisoformat(day[DATE]), seen
    _mark_for_signs(connection, signs, now_ms)
    due.mark(connection, _since(day for day in live if day[DATE] < today), now_ms + LIVE_WAITS_MS)
    due.mark(connection, _since(_of_those_that_return(connection, live)), NOW)
    due.mark(connection, _since(written), NOW)
    for some in batched(entries, KEYS_PER_QUERY):
        due.mark(connection, dict.fromkeys(_touched_by_lines(store, connection, list(some)), ALL_TIME), NOW)


def follow_numbered(connection: sa.Connection, batches: Iterable[Batch]) -> None:
    """Mark the vehicles of these live changes, as they get their revisions."""
    days = (day for batch in batches if batch.cause == Cause.LIVE for day in batch.days)
    due.mark(connection, _since(days), clock.now_ms() + LIVE_WAITS_MS)


def touched(store: Store, connection: sa.Connection, batches: Iterable[Batch]) -> _Since:
    """The owners that these changes bear on, each from a date on. It marks none."""
    days = list[Shown]()
    notes = list[Note]()
    for batch in batches:
        days += batch.days
        notes += batch.notes
    owners = {_vehicle(note.name) for note in notes if note.about == About.HELD_POINTS}
    for some in batched([int(note.name) for note in notes if note.about == About.LOG], KEYS_PER_QUERY):
        owners |= _touched_by_lines(store, connection, list(some))
    return _since(days) | dict.fromkeys(owners, ALL_TIME)


def _vehicle(key: str) -> Owner:
    return Owner(Whose.VEHICLE, key)


def _since(days: Iterable[Shown]) -> _Since:
    first = dict[str, str]()
    for day in days:
        vehicle: str = day[VEHICLE]
        when: str = day[DATE]
        first[vehicle] = min(when, first.get(vehicle, when))
    return {_vehicle(vehicle): date.fromisoformat(day) for vehicle, day in first.items()}


def _mark_for_signs(connection: sa.Connection, signs: dict[Owner, tuple[date, str]], now_ms: int) -> None:
    """The same signs wait as long again as they have lasted, so a day that stays wrong costs a few derivations."""
    known = due.read(connection, signs)
    for owner, (day, seen) in signs.items():
        before = known.get(owner)
        if before is None or before.signs != seen:
            due.mark(connection, {owner: day}, NOW)
            due.note_signs(connection, owner, seen, now_ms)
        elif not before.has_changed or day < before.since:
            wait_ms = max(LEAST_WAIT_MS, min(now_ms - before.signs_ms, LIVE_WAITS_MS))
            due.mark(connection, {owner: day}, now_ms + wait_ms)


def _of_those_that_return(connection: sa.Connection, live: list[Shown]) -> Iterator[Shown]:
    """The live days of the vehicles that were last known to be silent."""
    if not live:
        return
    silent = due.silent_vehicles(connection)
    yield from (day for day in live if day[VEHICLE] in silent)


def _touched_by_lines(store: Store, connection: sa.Connection, entries: list[int]) -> set[Owner]:
    """Whose findings these lines of the log may change, apart from the days that they changed."""
    undone = change_schema.log.alias()
    query = sa.select(_LINE.id, _LINE.action, _LINE.vehicle_key, _LINE.undoes, undone.c.action.label("undone"))
    lines = connection.execute(query.outerjoin(undone, undone.c.id == _LINE.undoes).where(_LINE.id.in_(entries))).all()
    owners = set(_by_periods(connection, entries))
    named = {line.vehicle_key for line in lines if line.vehicle_key and (line.undone or line.action) != "jobs"}
    owners.update(map(_vehicle, _with_aliases_and_vehicles(connection, named)))
    for line in lines:
        action = line.undone or line.action
        if action == "accept":
            for each in acceptances.of_entry(connection, line.undoes or line.id):
                owners.add(_owner_of(each))
        elif action == "close":
            owners |= finding_table.standing_owners(connection)
            owners.update(Owner(Whose.CUSTOMER, name) for name in assignments.customers_ever_of(connection, None))
        elif action == "timezone":
            owners.add(Owner(Whose.EVERYBODY))
    if any((line.undone or line.action) in _ABOUT_KEYS for line in lines):
        owners |= finding_table.standing_owners(connection, FindingKind.NEW_TERMINAL)
        owners.update(map(_vehicle, held_terminals.vehicles(store, connection)))
        owners.update(map(_vehicle, _assigned_aliases(connection)))
    return owners


def _owner_of(accepted: acceptances.Accepted) -> Owner:
    if accepted.kind == FindingKind.FEED:
        return Owner(Whose.FEED)
    if accepted.customer:
        return Owner(Whose.CUSTOMER, accepted.customer)
    return _vehicle(accepted.vehicle_key)


def _by_periods(connection: sa.Connection, entries: list[int]) -> Iterator[Owner]:
    """The periods that are about one vehicle need no look, since their lines name it."""
    logged = log_periods.read(connection, _LINE.id.in_(entries))
    reassigned = {each.vehicle_key for each in by_periods.reassigned(connection, [each.period for each in logged])}
    as_entered = {each.period.subject for each in logged if each.period.whose is PeriodOf.ASSIGNED}
    yield from map(_vehicle, reassigned)
    for name in assignments.customers_ever_of(connection, reassigned | as_entered):
        yield Owner(Whose.CUSTOMER, name)

    of_groups = [
        each for each in logged if each.period.whose in (PeriodOf.PLAN, PeriodOf.ZONE_PRICES, PeriodOf.SOURCES)
    ]
    if of_groups:
        assigned = assignments.read(connection)
        plans = Plans(connection)
        for each in of_groups:
            yield from (_vehicle(one.vehicle) for one in by_periods.by_line(connection, each, assigned, plans))


def _with_aliases_and_vehicles(connection: sa.Connection, keys: set[str]) -> set[str]:
    """What is entered under an alias counts for its vehicle, and a binding moves it from one to the other."""
    vehicles = {binding.vin for history in bindings.histories(connection, keys).values() for binding in history}
    aliases = {binding.key for binding in bindings.to_vehicles(connection, keys)}
    return keys | vehicles | set(vehicle_keys.existing(connection, sorted(aliases)))


def _assigned_aliases(connection: sa.Connection) -> set[str]:
    """The keys that were assigned and have a binding, and the vehicles that they are bound to."""
    histories = bindings.histories(connection, assignments.keys_as_entered(connection))
    keys = {key for key, history in histories.items() if history}
    return keys | {binding.vin for history in histories.values() for binding in history}

"""The sequencer's part for findings: it marks whose are due.

Most live changes can wait, and are marked only as they are numbered. A day that begins to look wrong is due at once,
and then ever more seldom while it looks the same.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

import sqlalchemy as sa
from msgspec import json

from mileage.billing import acceptances, answers, assignments, closes, customers
from mileage.billing import touched as by_periods
from mileage.billing.plans import Plans
from mileage.changes import change_schema, log_periods
from mileage.changes.change_queue import COUNTED_IN, DATE, EVERY_VEHICLE, VEHICLE, About, Batch, Cause, Note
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

_OF_GROUPS = (PeriodOf.PLAN, PeriodOf.ZONE_PRICES, PeriodOf.SOURCES)

_Since = dict[Owner, date]
_Mark = tuple[Owner, date]


def follow(store: Store, connection: sa.Connection, batches: Iterable[Batch]) -> None:
    """Mark what should not wait for these changes to be numbered."""
    now_ms = clock.now_ms()
    today = str(store.calendar.date_of(now_ms))
    wide_m = 1000 * store.settings.mileage_doubt_km
    written = list[Shown]()
    live = list[Shown]()
    notes = list[Note]()
    for batch in batches:
        if batch.cause == Cause.LIVE:
            live += batch.days
        else:
            written += batch.days
        notes += batch.notes

    signs = {owner: (day, "held") for owner, day in _earliest(_by_held_points(store, notes)).items()}
    for day in live:
        is_wide = (day[_BELOW_M] or 0) + (day[_ABOVE_M] or 0) > wide_m
        if (is_wide or day[_FLAGS] & ALARMING) and not day[COUNTED_IN]:
            seen = f"{day[DATE]} {day[_FLAGS] & ALARMING} {is_wide}"
            signs[_vehicle(day[VEHICLE])] = date.fromisoformat(day[DATE]), seen
    _mark_for_signs(connection, signs, now_ms)
    due.mark(connection, _since(day for day in live if day[DATE] < today), now_ms + LIVE_WAITS_MS)
    due.mark(connection, _since(_of_those_that_return(connection, live)), NOW)
    due.mark(connection, _since(written), NOW)
    due.mark(connection, _earliest(_by_notes(store, connection, notes)), NOW)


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
    return _earliest([*_since(days).items(), *_by_held_points(store, notes), *_by_notes(store, connection, notes)])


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
    with_new_signs = dict[Owner, str]()
    by_due_ms = defaultdict[int, _Since](dict)
    for owner, (day, seen) in signs.items():
        before = known.get(owner)
        if before is None or before.signs != seen:
            with_new_signs[owner] = seen
            by_due_ms[NOW][owner] = day
        elif not before.has_changed or day < before.since:
            wait_ms = max(LEAST_WAIT_MS, min(now_ms - before.signs_ms, LIVE_WAITS_MS))
            by_due_ms[now_ms + wait_ms][owner] = day
    for due_ms, since in by_due_ms.items():
        due.mark(connection, since, due_ms)
    due.note_signs(connection, with_new_signs, now_ms)


def _of_those_that_return(connection: sa.Connection, live: list[Shown]) -> Iterator[Shown]:
    """The live days of the vehicles that were last known to be silent."""
    if not live:
        return
    silent = due.silent_vehicles(connection)
    yield from (day for day in live if day[VEHICLE] in silent)


def _by_held_points(store: Store, notes: list[Note]) -> Iterator[_Mark]:
    for note in notes:
        if note.about == About.HELD_POINTS:
            yield _vehicle(note.name), _date_of(store, note.from_ms)


def _by_notes(store: Store, connection: sa.Connection, notes: list[Note]) -> Iterator[_Mark]:
    """Whose findings these writes may change, apart from the days that they changed."""
    for note in notes:
        if note.about == About.TIMELINE and note.name != EVERY_VEHICLE:
            yield _vehicle(note.name), _date_of(store, note.from_ms)
    yield from _by_cards(store, connection, [note for note in notes if note.about == About.CARDS])
    for entries in batched([int(note.name) for note in notes if note.about == About.LOG], KEYS_PER_QUERY):
        yield from _by_periods(store, connection, list(entries))
        yield from _by_lines(store, connection, list(entries))


def _by_cards(store: Store, connection: sa.Connection, notes: list[Note]) -> Iterator[_Mark]:
    """A finding that stands may name one of these vehicles as the other one."""
    if not notes:
        return
    since = _date_of(store, min(note.from_ms for note in notes))
    keys_by_date = defaultdict[date, set[str]](set)
    for note in notes:
        keys_by_date[_date_of(store, note.from_ms)].add(note.name)
    for day, keys in keys_by_date.items():
        yield from ((_vehicle(key), day) for key in _with_aliases_and_vehicles(connection, keys))
    yield from ((owner, since) for owner in finding_table.standing_owners(connection, FindingKind.TWO_VEHICLES))


def _by_lines(store: Store, connection: sa.Connection, entries: list[int]) -> Iterator[_Mark]:
    """A line that names a vehicle bears on its open months. It reaches further only through days, periods and notes."""
    undone = change_schema.log.alias()
    action = sa.func.coalesce(undone.c.action, _LINE.action).label("action")
    query = sa.select(sa.func.coalesce(_LINE.undoes, _LINE.id).label("entry"), action, _LINE.vehicle_key)
    lines = connection.execute(query.outerjoin(undone, undone.c.id == _LINE.undoes).where(_LINE.id.in_(entries))).all()
    last_close = closes.last_of_all(connection)
    open_since = last_close.month.plus(1).first if last_close else ALL_TIME
    if last_close and customers.billing_days(connection, None):  # their open periods start within the closed month
        open_since = last_close.month.first

    named = {line.vehicle_key for line in lines if line.vehicle_key and line.action not in ("jobs", "accept")}
    yield from ((_vehicle(key), open_since) for key in _with_aliases_and_vehicles(connection, named))
    for line in lines:
        if line.action == "accept":
            yield from ((_owner_of(each), each.first_date) for each in acceptances.of_entry(connection, line.entry))
        elif line.action == "close" and closes.is_of_all(connection, line.entry):
            yield from ((owner, open_since - timedelta(days=1)) for owner in _touched_by_a_close(connection))
        elif line.action == answers.DISPUTE:
            today = _date_of(store, clock.now_ms())
            yield from (
                (Owner(Whose.CUSTOMER, key), today) for key in answers.customers_of_entry(connection, line.entry)
            )
        elif line.action == "timezone":
            yield Owner(Whose.EVERYBODY), ALL_TIME
    about_keys = [line for line in lines if line.action in _ABOUT_KEYS]
    if about_keys:
        keys = _with_aliases_and_vehicles(connection, {line.vehicle_key for line in about_keys if line.vehicle_key})
        keys |= _aliases_in(connection, [line.entry for line in about_keys])
        keys |= _assigned_aliases(connection) | held_terminals.vehicles(store, connection).keys()
        yield from ((_vehicle(key), ALL_TIME) for key in keys)
        for kind in (FindingKind.NEW_TERMINAL, FindingKind.TWO_VEHICLES):
            yield from ((owner, ALL_TIME) for owner in finding_table.standing_owners(connection, kind))


def _touched_by_a_close(connection: sa.Connection) -> set[Owner]:
    """Open findings may now be billed. Any customer has a new usual amount, and may have had a change meanwhile."""
    everyone = {Owner(Whose.CUSTOMER, name) for name in assignments.customers_ever_of(connection, None)}
    return finding_table.standing_owners(connection) | everyone


def _owner_of(accepted: acceptances.Accepted) -> Owner:
    if accepted.kind == FindingKind.FEED:
        return Owner(Whose.FEED)
    if accepted.customer:
        return Owner(Whose.CUSTOMER, accepted.customer)
    return _vehicle(accepted.vehicle_key)


def _by_periods(store: Store, connection: sa.Connection, entries: list[int]) -> Iterator[_Mark]:
    """A reading's period needs no look, since it queues a note."""
    logged = log_periods.read(connection, _LINE.id.in_(entries))
    reassigned = list(by_periods.reassigned(connection, [each.period for each in logged]))
    yield from ((_vehicle(each.vehicle_key), _date_of(store, each.from_ms)) for each in reassigned)
    keys = {each.vehicle_key for each in reassigned}
    keys.update(each.period.subject for each in logged if each.period.whose is PeriodOf.ASSIGNED)
    if keys:
        since = _date_of(store, min(each.period.from_ms for each in logged if each.period.whose is PeriodOf.ASSIGNED))
        yield from ((Owner(Whose.CUSTOMER, name), since) for name in assignments.customers_ever_of(connection, keys))
    for each in logged:
        if each.period.whose is PeriodOf.VEHICLE:
            yield _vehicle(each.period.subject), _date_of(store, each.period.from_ms)
        elif each.period.whose is PeriodOf.CUSTOMER:
            yield Owner(Whose.CUSTOMER, each.period.subject), ALL_TIME
            vehicles = assignments.vehicles_ever_of(connection, [each.period.subject])
            yield from ((_vehicle(key), _date_of(store, each.period.from_ms)) for key in vehicles)

    of_groups = [each for each in logged if each.period.whose in _OF_GROUPS]
    if of_groups:
        assigned = assignments.read(connection)
        plans = Plans(connection)
        for each in of_groups:
            for one in by_periods.by_line(connection, each, assigned, plans):
                yield _vehicle(one.vehicle), _date_of(store, one.from_ms)


def _date_of(store: Store, time_ms: int) -> date:
    return max(ALL_TIME, store.calendar.date_of(max(0, time_ms)))


def _earliest(marks: Iterable[_Mark]) -> _Since:
    since = _Since()
    for owner, day in marks:
        since[owner] = min(day, since.get(owner, day))
    return since


def _with_aliases_and_vehicles(connection: sa.Connection, keys: set[str]) -> set[str]:
    """What is entered under an alias counts for its vehicle, and a binding moves it from one to the other."""
    vehicles = {binding.vin for history in bindings.histories(connection, keys).values() for binding in history}
    aliases = {binding.key for binding in bindings.to_vehicles(connection, keys)}
    return keys | vehicles | set(vehicle_keys.existing(connection, sorted(aliases)))


def _aliases_in(connection: sa.Connection, entries: list[int]) -> set[str]:
    """The keys that these lines bound or unbound. Once a binding is gone, only its line names the key."""
    query = sa.select(_LINE.details).where(_LINE.id.in_(entries), _LINE.action.in_(["bind", "unbind"]))
    aliases = set[str]()
    for details in filter(None, connection.scalars(query)):
        old, new = json.decode(details, type=tuple[list[bindings.Binding], list[bindings.Binding]])
        aliases.update(binding.key for binding in old + new)
    return set(vehicle_keys.existing(connection, sorted(aliases)))


def _assigned_aliases(connection: sa.Connection) -> set[str]:
    """The keys that were assigned and have a binding, and the vehicles that they are bound to."""
    histories = bindings.histories(connection, assignments.keys_as_entered(connection))
    keys = {key for key, history in histories.items() if history}
    return keys | {binding.vin for history in histories.values() for binding in history}

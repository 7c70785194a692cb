"""Deriving the findings that are due, the most urgent first, and storing them.

It reads in a snapshot, and locks only to write. If an owner has been marked again meanwhile, its result is still
stored, and it stays due.
"""

import logging
import math
import time
from collections.abc import Iterator
from datetime import date

import sqlalchemy as sa

from mileage.billing import assignments
from mileage.changes import news, revisions, sequencer
from mileage.core import clock
from mileage.core.messages import Message
from mileage.days.bad_rows import may_come_from_the_data, work_around_bad_items
from mileage.days.store import Store
from mileage.db import faults
from mileage.db.database import snapshot, transaction
from mileage.db.retry import retrying
from mileage.findings import due, finding_rows, finding_table, following, runs
from mileage.findings.derivation import Derived, Deriver
from mileage.findings.due import ALL_TIME, NOW, Due
from mileage.findings.efforts import ALL, Effort
from mileage.findings.finding import Finding, Owner, Status, Whose
from mileage.vehicles import vehicle_schema

OWNERS_A_ROUND = 100
CUSTOMER_WAITS_MS = 600_000
"""A customer waits this long for more of its vehicles, unless one of them was urgent."""
BEHIND_MS = 900_000
TRY_AGAIN_MS = 3_600_000
TRIES = 3
"""How often one call derives an owner that newer changes keep marking."""

log = logging.getLogger(__name__)


def update_due(store: Store, effort: Effort, until: date = date.max) -> bool:
    """Take in the change queue, and derive what is due for as long as the effort allows. Returns whether more is.

    What can wait is passed over if it has changed only after `until`.
    """
    if effort.takes_what_can_wait is None:
        sequencer.catch_up(store)
    elif effort.takes_what_can_wait:
        sequencer.keep_up(store)
    retrying(sequencer.summarise, store)
    began = time.monotonic()
    deadline = began + effort.seconds
    tries = dict[Owner, int]()
    for _ in range(2 * TRIES * len(Whose)):
        with store.engine.connect() as connection:
            waiting = [each for each in _waiting(connection, effort, until) if tries.get(each.owner, 0) < TRIES]
        if not waiting:
            return False
        if all(each.due_ms > clock.now_ms() - BEHIND_MS for each in waiting):
            deadline = min(deadline, began + effort.unhurried_seconds)
        owners = _next_in_turn(waiting)
        if not tries and effort.takes_what_can_wait is not None:
            _number_changes_of_the_past(store, effort, waiting)
        for start in range(0, len(owners), OWNERS_A_ROUND):
            _derive_around_damage(store, owners[start : start + OWNERS_A_ROUND], deadline)
            if time.monotonic() >= deadline:
                return True
        tries.update({owner: tries.get(owner, 0) + 1 for owner in owners})
    return True


def afresh(
    store: Store, connection: sa.Connection, until: date, now_ms: int, only: set[Owner] | None
) -> dict[Owner, list[Finding]]:
    """For a close: what the owners should have whose stored findings may be behind its snapshot, up to that date."""
    since = {each.owner: each.since for each in _waiting(connection, ALL, until)}
    for owner, day in following.touched(store, connection, sequencer.queued(connection)).items():
        if day <= until:
            since[owner] = min(day, since.get(owner, day))
    if Owner(Whose.EVERYBODY) in since:
        since = dict.fromkeys(only or _everybody(connection), ALL_TIME)
    since = {owner: day for owner, day in since.items() if only is None or owner in only}
    deriver = Deriver(store, connection, now_ms)
    derived = list(deriver.derive({owner: day for owner, day in since.items() if owner.whose is Whose.VEHICLE}))
    others = {owner: day for owner, day in since.items() if owner.whose is not Whose.VEHICLE}
    for each in derived:
        others |= dict.fromkeys((Owner(Whose.CUSTOMER, name) for name in each.customers), ALL_TIME)
    derived += deriver.derive({owner: day for owner, day in others.items() if only is None or owner in only})
    return {each.owner: each.findings for each in derived}


def rebuild(store: Store) -> Iterator[tuple[Finding | None, Finding]]:
    """Derive everybody from nothing. Gives each finding that this changes, before and after, and should give none."""
    update_due(store, ALL)
    with snapshot(store.engine) as connection:
        before = {finding.id: finding for finding in finding_table.with_status(connection, Status)}
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        due.mark(connection, {Owner(Whose.EVERYBODY): ALL_TIME}, NOW)
    update_due(store, ALL)
    with snapshot(store.engine) as connection:
        after = finding_table.with_status(connection, Status)
    yield from ((before.get(finding.id), finding) for finding in after if before.get(finding.id) != finding)


_IN_TURN = [Whose.EVERYBODY, Whose.VEHICLE, Whose.CUSTOMER, Whose.FEED]
"""Each marks those after it, so it goes before them."""


def _next_in_turn(waiting: list[Due]) -> list[Owner]:
    """Those of one kind. If any is due `NOW`, only such are taken, so that none waits behind a night's work."""
    urgent = [each for each in waiting if each.due_ms == NOW] or waiting
    whose = min((each.owner.whose for each in urgent), key=_IN_TURN.index)
    return [each.owner for each in urgent if each.owner.whose is whose]


def _waiting(connection: sa.Connection, effort: Effort, until: date) -> list[Due]:
    row = due.ROW
    now_ms = clock.now_ms()
    is_in_time = row.since <= until
    has_had_its_time = is_in_time & (row.due_ms <= now_ms - effort.leaves_to_workers_ms)
    most = None if effort.seconds == math.inf else 5 * OWNERS_A_ROUND
    found = due.where(connection, (row.due_ms == NOW) | has_had_its_time, limit=most)
    few = effort.takes_what_can_wait
    if few != 0:
        may_have_changed = row.has_changed | (row.due_ms <= now_ms)
        can_wait = due.where(connection, may_have_changed, is_in_time, limit=None if few is None else few + 1)
        if few is None or len(can_wait) <= few:
            found += can_wait
    return list({each.owner: each for each in found}.values())


def _number_changes_of_the_past(store: Store, effort: Effort, waiting: list[Due]) -> None:
    """Changes to closed months are found by their revisions. A worker leaves live ones until their lanes' turns."""
    this_month = store.calendar.date_of(clock.now_ms()).replace(day=1)
    if any(each.has_changed and each.since < this_month for each in waiting):
        sequencer.catch_up(store, clock.now_ms() if effort.takes_what_can_wait == 0 else None)


def _derive_around_damage(store: Store, owners: list[Owner], deadline: float) -> None:
    def derive_and_write(some: list[Owner]) -> None:
        _derive_and_write(store, some, deadline)

    def put_off(owner: Owner, error: Exception) -> None:
        log.error("The findings of %s wait: %s", owner.name or owner.whose, faults.describe(error))
        with transaction(store.engine) as connection:
            revisions.lock(connection)
            due.put_off(connection, owner, clock.now_ms() + TRY_AGAIN_MS)

    work_around_bad_items(owners, derive_and_write, may_come_from_the_data, put_off)


def _derive_and_write(store: Store, owners: list[Owner], deadline: float) -> None:
    """Those that it has not reached by the deadline stay due."""
    if owners == [Owner(Whose.EVERYBODY)]:
        retrying(_mark_everybody, store)
        return
    now_ms = clock.now_ms()
    results = []
    with snapshot(store.engine) as connection:
        marks = due.read(connection, owners)
        for derived in Deriver(store, connection, now_ms).derive({owner: each.since for owner, each in marks.items()}):
            results.append(derived)
            if time.monotonic() > deadline:
                break
    retrying(_write, store, results, marks, now_ms)


def _mark_everybody(store: Store) -> None:
    everybody = Owner(Whose.EVERYBODY)
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        due.mark(connection, dict.fromkeys(_everybody(connection), ALL_TIME), NOW)
        due.rest(connection, {due.read(connection, [everybody])[everybody]: due.Rest(None)}, ALL_TIME)


def _everybody(connection: sa.Connection) -> set[Owner]:
    vehicles = {*connection.scalars(sa.select(vehicle_schema.vehicles.c.vehicle_key)), *assignments.read(connection)}
    owners = {Owner(Whose.VEHICLE, vehicle) for vehicle in vehicles}
    owners.update(Owner(Whose.CUSTOMER, name) for name in assignments.customers_ever_of(connection, None))
    return owners | finding_table.standing_owners(connection) | {Owner(Whose.FEED)}


def _write(store: Store, results: list[Derived], marks_then: dict[Owner, Due], now_ms: int) -> None:
    """A result is dropped if another process has stored one for its owner meanwhile, since that may be newer."""
    owners = [derived.owner for derived in results]
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        feed = Owner(Whose.FEED)
        marks_now = due.read(connection, [*owners, feed])
        stored_now = finding_table.of_owners(connection, owners)
        written = list[Finding]()
        resting = dict[Due, due.Rest]()
        urgent = dict[Owner, date]()
        can_wait = dict[Owner, date]()
        for derived in results:
            then = marks_then[derived.owner]
            now = marks_now[derived.owner]
            if stored_now[derived.owner] != derived.stored or (now.token != then.token and not now.has_changed):
                continue
            written += [
                finding_table.write(connection, each) for each in runs.changed(derived.stored, derived.findings)
            ]
            if now.token == then.token:
                resting[now] = derived.rest
            following = urgent if then.due_ms == NOW else can_wait
            for name, day in derived.customers.items():
                customer = Owner(Whose.CUSTOMER, name)
                following[customer] = min(day, following.get(customer, day))
            if derived.owner.whose is Whose.VEHICLE and (then.due_ms == NOW or feed not in marks_now):
                can_wait[feed] = ALL_TIME
        due.rest(connection, resting, store.calendar.date_of(now_ms))
        due.mark(connection, can_wait, now_ms + CUSTOMER_WAITS_MS)
        due.mark(connection, urgent, NOW)
        _announce(store, connection, written)


def _announce(store: Store, connection: sa.Connection, findings: list[Finding]) -> None:
    shown = [finding_rows.Shown(each, each.parts) for each in findings]
    rows = finding_rows.rows(store, connection, shown, quotes=False)
    news.announce(connection, news.Subject.FINDING, {(row["vehicle"], str(row["id"])): _as_news(row) for row in rows})


def _as_news(row: finding_rows.Row) -> dict[str, object]:
    """A message's own `kind` says that it is about a finding. It has no typed reason, which may name a driver."""
    fields = {name: value for name, value in row.items() if name not in ("kind", "accepted")}
    as_text = {name: str(value) for name, value in fields.items() if isinstance(value, Message)}
    return fields | as_text | {"finding": row["kind"]}

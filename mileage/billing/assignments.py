"""Who has which vehicle when. Each row belongs to a line of the log, and a later one covers an earlier."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.billing.billing_schema import assignments
from mileage.db.database import KEYS_PER_QUERY, batched, insert, select, select_in
from mileage.vehicles import bindings, vehicle_keys

NOBODY = ""


class Assignment(NamedTuple):
    vehicle_key: str
    from_ms: int
    until_ms: int
    customer: str = NOBODY
    plan: str = ""
    """These two are folded names."""

    def overlaps(self, from_ms: int, until_ms: int) -> bool:
        return self.from_ms < until_ms and from_ms < self.until_ms

    def clipped(self, from_ms: int, until_ms: int) -> "Assignment":
        return self._replace(from_ms=max(from_ms, self.from_ms), until_ms=min(until_ms, self.until_ms))


Held = dict[str, list[Assignment]]
"""By vehicle, in order of time."""
OnOverlap = Callable[[Assignment, Assignment], None]

_SELECT = f"SELECT id, {', '.join(Assignment._fields)} FROM mileage_assignment"


def read(connection: sa.Connection, keys: Collection[str] | None = None, on_overlap: OnOverlap | None = None) -> Held:
    if keys is None:
        rows = list(select(connection, _SELECT + " WHERE entry > 0"))
    else:
        aliases = vehicle_keys.existing(connection, [each.key for each in bindings.to_vehicles(connection, keys)])
        sql = _SELECT + " WHERE entry > 0 AND vehicle_key IN ({keys})"
        rows = list(select_in(connection, sql, keys=list({*keys, *aliases})))
    held = defaultdict[str, list[Assignment]](list)
    for each in _followed(connection, rows):
        if keys is None or each.vehicle_key in keys:
            held[each.vehicle_key] = covered(held[each.vehicle_key], each, on_overlap)
    return {key: some for key, some in held.items() if some}


def covered(earlier: list[Assignment], new: Assignment, on_overlap: OnOverlap | None = None) -> list[Assignment]:
    """One vehicle's, with the new one in the place of whatever it overlaps."""
    found = [new] * bool(new.customer)
    for each in earlier:
        if not each.overlaps(new.from_ms, new.until_ms):
            found.append(each)
            continue
        if on_overlap and new.customer:
            on_overlap(each, new)
        left = each._replace(until_ms=new.from_ms), each._replace(from_ms=new.until_ms)
        found += [part for part in left if part.from_ms < part.until_ms]
    return sorted(found)


def ever_of(connection: sa.Connection, customers: Collection[str]) -> set[str]:
    """The vehicles that they have, had, or had by an entry that is undone."""
    rows = list(select_in(connection, _SELECT + " WHERE customer IN ({keys})", keys=list(customers)))
    return {row[1] for row in rows} | {each.vehicle_key for each in _followed(connection, rows)}


def of_customer(connection: sa.Connection, customer: str) -> Held:
    held = read(connection, ever_of(connection, [customer]))
    own = {key: [each for each in some if each.customer == customer] for key, some in held.items()}
    return {key: some for key, some in own.items() if some}


def of_entry(connection: sa.Connection, entry: int) -> list[Assignment]:
    """Whether it stands or is undone."""
    return of_entries(connection, [entry])


def of_entries(connection: sa.Connection, entries: Collection[int]) -> list[Assignment]:
    """Those of several lines of the log, whether they stand or are undone."""
    rows = list[Any]()
    for some in batched([*entries, *(-entry for entry in entries)], KEYS_PER_QUERY):
        rows += select(connection, f"{_SELECT} WHERE entry IN ({','.join('?' * len(some))})", *some)
    return list(_followed(connection, rows))


def write(connection: sa.Connection, entry: int, rows: Iterable[Assignment]) -> None:
    insert(connection, assignments, ["entry", *Assignment._fields], [(entry, *row) for row in rows])


def take_out(connection: sa.Connection, entry: int) -> None:
    connection.execute(assignments.update().filter_by(entry=entry).values(entry=-entry))


def _followed(connection: sa.Connection, rows: list[Any]) -> Iterator[Assignment]:
    """In the order of entry. A key's first binding says which vehicle it is, so its assignments go there."""
    found = [Assignment._make(row[1:]) for row in sorted(map(tuple, rows))]
    histories = bindings.histories(connection, {each.vehicle_key for each in found}) if found else {}
    for each in found:
        parts = [each]
        if history := histories.get(each.vehicle_key):
            bound = each._replace(vehicle_key=history[0].vin, from_ms=max(each.from_ms, history[0].from_ms))
            parts = [each._replace(until_ms=min(each.until_ms, history[0].from_ms)), bound]
        yield from (part for part in parts if part.from_ms < part.until_ms)

"""Packages and their events. One writer at a time holds the tenant's row, so no two can store the same event."""

import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.core.errors import Conflict
from mileage.db import schema
from mileage.db.database import batched, insert, insert_missing, select, select_in
from mileage.events import event_schema as tables
from mileage.inputs.documents.package_events import Record
from mileage.inputs.documents.packages import EventSource, Family, digest

SOURCE_ID_LENGTH, RECORDS_PER_QUERY, ROWS_AT_ONCE = 12, 800, 5000
_STAND_IN = "#erased:"

_TENANT = sa.select(schema.meta.c.value).filter_by(name="tenant")
_EVENT = tables.events.c


class Brief(NamedTuple):
    """An event without its JSON."""

    time_ms: int
    record: str
    vehicle_key: str
    driver_key: str
    domain: str
    type: str
    lifecycle: str
    detail: str

    @property
    def source(self) -> str:
        return self.record[:SOURCE_ID_LENGTH]


_BRIEF = sa.select(*(_EVENT[name] for name in Brief._fields))


def new_stand_in() -> str:
    """A key to take the place of an erased driver's or card's. It says nothing of whose."""
    return _STAND_IN + secrets.token_hex(16)


def is_stand_in(key: str) -> bool:
    return key.startswith(_STAND_IN)


def tenant(connection: sa.Connection) -> str:
    return str(connection.scalar(_TENANT))


def lock(connection: sa.Connection) -> str:
    """Be the only writer until the transaction ends. Returns the tenant, if there is one yet."""
    return str(connection.scalar(_TENANT.with_for_update()))


def admit(connection: sa.Connection, tenant_key: str) -> None:
    if not (own := lock(connection)):
        connection.execute(schema.meta.update().filter_by(name="tenant").values(value=tenant_key))
    elif own != tenant_key:
        raise Conflict(f"tenantKey: this database is for {own!r}, and not for {tenant_key!r}: give each its own")


def source_id(source: EventSource) -> str:
    return digest(*source.identity())[:SOURCE_ID_LENGTH]


def add_source(connection: sa.Connection, source: EventSource, shown_as: EventSource) -> None:
    insert_missing(connection, tables.sources, [(source_id(source), *shown_as.identity())])


def sources(connection: sa.Connection) -> dict[str, Any]:
    return {row.id: row for row in connection.execute(sa.select(tables.sources))}


def stored(connection: sa.Connection, records: Sequence[str]) -> Iterator[tuple[str, int, bytes]]:
    """Each with its package and its JSON."""
    sql = "SELECT record, package, data FROM mileage_event WHERE record IN ({keys})"
    for some in batched(records, RECORDS_PER_QUERY):
        yield from select_in(connection, sql, keys=some)


def packages_with(connection: sa.Connection, records: Sequence[str]) -> set[int]:
    """Those that brought or repeated any of them."""
    found = set[int]()
    for table in (tables.events, tables.repeats):
        found.update(connection.scalars(sa.select(table.c.package).where(table.c.record.in_(records)).distinct()))
    return found


def was_inserted(connection: sa.Connection, driver_key: str) -> bool:
    """Whether an event puts that card in a vehicle."""
    query = _chosen([Family.DRIVER_CARD], {"driver_key": [driver_key]}).where(_EVENT.vehicle_key != "")
    return connection.execute(query.limit(1)).first() is not None


def write(connection: sa.Connection, package: int, records: dict[str, Record]) -> None:
    for some in batched(sorted(records.items()), ROWS_AT_ONCE):
        rows = [
            (
                key,
                package,
                r.time_ms,
                r.vehicle_key,
                r.plate_key,
                r.driver_key,
                r.domain,
                r.type,
                r.lifecycle,
                r.detail,
                r.data,
            )
            for key, r in some
        ]
        insert(connection, tables.events, _EVENT.keys(), rows)


def write_repeats(connection: sa.Connection, package: int, records: Iterable[str]) -> None:
    insert(connection, tables.repeats, ["record", "package"], [(record, package) for record in sorted(records)])


def withdraw(connection: sa.Connection, package: int) -> list[str]:
    """An event that another package repeated passes to that one. Returns the keys of the plates that were named."""
    repeat, own = tables.repeats.c, _EVENT.package == package
    plates = list(connection.scalars(sa.select(_EVENT.plate_key).where(own).distinct()))
    connection.execute(tables.repeats.delete().filter_by(package=package))
    heirs = sa.select(repeat.package).where(repeat.record == _EVENT.record)
    heir = heirs.order_by(repeat.package).limit(1).scalar_subquery()
    connection.execute(tables.events.update().where(own, heirs.exists()).values(package=heir))
    connection.execute(tables.events.delete().where(own))
    return plates


def between(
    connection: sa.Connection,
    from_ms: int,
    until_ms: int,
    domains: Collection[str] = (),
    **keys: Collection[str],
) -> Iterator[Brief]:
    """In order. `keys` may be `vehicle_key` or `driver_key`."""
    query = _chosen(domains, keys).where(_EVENT.time_ms < until_ms).order_by(_EVENT.time_ms, _EVENT.record)
    page = query.where(_EVENT.time_ms >= from_ms)
    while True:
        rows = connection.execute(page.limit(ROWS_AT_ONCE)).all()
        yield from map(Brief._make, rows)
        if len(rows) < ROWS_AT_ONCE:
            return
        time_ms, record, *_ = rows[-1]
        page = query.where(_EVENT.time_ms >= time_ms, (_EVENT.time_ms > time_ms) | (_EVENT.record > record))


def around(
    connection: sa.Connection,
    from_ms: int,
    until_ms: int,
    beyond: int,
    domains: Collection[str],
    **keys: Collection[str],
) -> list[Brief]:
    """Like `between`, with so many more of each key's on each side, and all others of their instants."""
    ((name, values),) = keys.items()
    times_ms = [from_ms, until_ms - 1]
    for value in values:
        query = _chosen(domains, {name: [value]}).with_only_columns(_EVENT.time_ms).limit(beyond)
        times_ms += connection.scalars(query.where(_EVENT.time_ms < from_ms).order_by(_EVENT.time_ms.desc()))
        times_ms += connection.scalars(query.where(_EVENT.time_ms >= until_ms).order_by(_EVENT.time_ms))
    return list(between(connection, min(times_ms), max(times_ms) + 1, domains, **keys))


def vehicle_keys(connection: sa.Connection, from_ms: int, until_ms: int) -> list[str]:
    """Those that events of the period name."""
    sql = "SELECT vehicle_key FROM mileage_vehicle v WHERE EXISTS (SELECT 1 FROM mileage_event e"
    sql += " WHERE e.vehicle_key = v.vehicle_key AND time_ms >= ? AND time_ms < ?)"
    return [key for (key,) in select(connection, sql, from_ms, until_ms)]


def driver_keys(connection: sa.Connection) -> list[str]:
    keys = connection.scalars(sa.select(_EVENT.driver_key).distinct())
    return [key for key in keys if key and not is_stand_in(key)]


def _chosen(domains: Collection[str], keys: dict[str, Collection[str]]) -> sa.Select[*tuple[Any, ...]]:
    query = _BRIEF.where(*(_EVENT[name].in_(values) for name, values in keys.items()))
    if not keys:  # an erased driver's activities with no vehicle are kept only to share out km
        query = query.where((_EVENT.vehicle_key != "") | ~_EVENT.driver_key.startswith(_STAND_IN))
    index = next((name.removesuffix("_key") for name in keys), "time")
    query = query.with_hint(tables.events, f"FORCE INDEX (mileage_event_{index})", "mysql")
    return query.where(_EVENT.domain.in_(list(map(str, domains)))) if domains else query

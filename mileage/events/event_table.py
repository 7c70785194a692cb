"""Packages and their events. One writer at a time holds the tenant's row, so no two can store the same event."""

import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.core.errors import Conflict
from mileage.core.messages import Message
from mileage.db import schema
from mileage.db.database import batched, insert, insert_missing, select, select_in
from mileage.events import event_schema as tables
from mileage.inputs.documents.package_events import END, Record
from mileage.inputs.documents.packages import EventSource, Family, digest

SOURCE_ID_LENGTH = 12
RECORDS_PER_QUERY = 800
ROWS_AT_ONCE = 5000
_STAND_IN = "#erased:"

_TENANT = sa.select(schema.meta.c.value).filter_by(name="tenant")
_EVENT = tables.events.c
_INDEX_BY_COLUMN = {"vehicle_key": "mileage_event_vehicle", "driver_key": "mileage_event_driver"}


class Brief(NamedTuple):
    """An event without its JSON."""

    time_ms: int
    record: str
    """The event's key: its source's id, and then its own."""
    vehicle_key: str
    plate_key: str
    driver_key: str
    domain: str
    type: str
    lifecycle: str
    detail: str

    @property
    def source(self) -> str:
        return self.record[:SOURCE_ID_LENGTH]

    @property
    def own_id(self) -> str:
        return self.record[SOURCE_ID_LENGTH:]

    @property
    def inside_ms(self) -> int:
        """An instant in the interval that the event starts or ends. An interval does not include its end."""
        return self.time_ms - 1 if self.lifecycle == END else self.time_ms


_BRIEF = sa.select(*(_EVENT[name] for name in Brief._fields))


def new_stand_in() -> str:
    """A key to take the place of an erased driver's or card's. It says nothing of whose."""
    return _STAND_IN + secrets.token_hex(16)


def is_stand_in(key: str) -> bool:
    return key.startswith(_STAND_IN)


def tenant(connection: sa.Connection) -> str:
    """Give the key of the one tenant whose events this database holds. It is empty until one is admitted."""
    return str(connection.scalar(_TENANT))


def lock(connection: sa.Connection) -> str:
    """Be the only writer until the transaction ends. Returns the tenant, if there is one yet."""
    return str(connection.scalar(_TENANT.with_for_update()))


def admit(connection: sa.Connection, tenant_key: str) -> None:
    """Take the `lock` for a tenant. The first to come becomes the database's, and any other is a `Conflict`."""
    own = lock(connection)
    if not own:
        connection.execute(schema.meta.update().filter_by(name="tenant").values(value=tenant_key))
    elif own != tenant_key:
        message = Message(
            "tenantKey: this database is for {own!r}, and not for {tenant_key!r}: give each its own",
            own=own,
            tenant_key=tenant_key,
        )
        raise Conflict(message)


def source_id(source: EventSource) -> str:
    return digest(*source.identity())[:SOURCE_ID_LENGTH]


def add_source(connection: sa.Connection, source: EventSource, shown_as: EventSource) -> None:
    """Store a source under its id with the names of `shown_as`, unless it is stored already."""
    insert_missing(connection, tables.sources, [(source_id(source), *shown_as.identity())])


def sources(connection: sa.Connection) -> dict[str, Any]:
    """Give the rows of all event sources, by id."""
    return {row.id: row for row in connection.execute(sa.select(tables.sources))}


def stored(connection: sa.Connection, records: Sequence[str]) -> Iterator[tuple[str, int, bytes]]:
    """Give the key, the package and the JSON of those of the records that are stored."""
    sql = "SELECT record, package, data FROM mileage_event WHERE record IN ({keys})"
    for some in batched(records, RECORDS_PER_QUERY):
        yield from select_in(connection, sql, keys=some)


def packages_with(connection: sa.Connection, records: Sequence[str]) -> set[int]:
    """Give the packages that brought or repeated any of the records."""
    found = set[int]()
    for table in (tables.events, tables.repeats):
        found.update(connection.scalars(sa.select(table.c.package).where(table.c.record.in_(records)).distinct()))
    return found


def was_inserted(connection: sa.Connection, driver_key: str) -> bool:
    """Whether an event puts that card in a vehicle."""
    query = _chosen([Family.DRIVER_CARD], {"driver_key": [driver_key]}).where(_EVENT.vehicle_key != "")
    return connection.execute(query.limit(1)).first() is not None


def write(connection: sa.Connection, package: int, records: dict[str, Record]) -> None:
    """Store a package's new events, by their keys."""
    for some in batched(sorted(records.items()), ROWS_AT_ONCE):
        rows = [
            (
                key,
                package,
                record.time_ms,
                record.vehicle_key,
                record.plate_key,
                record.driver_key,
                record.domain,
                record.type,
                record.lifecycle,
                record.detail,
                record.data,
            )
            for key, record in some
        ]
        insert(connection, tables.events, _EVENT.keys(), rows)


def write_repeats(connection: sa.Connection, package: int, records: Iterable[str]) -> None:
    """Note that the package brought these stored events again."""
    insert(connection, tables.repeats, ["record", "package"], [(record, package) for record in sorted(records)])


def withdraw(connection: sa.Connection, package: int) -> list[str]:
    """Take a package's events out, and return the keys of the plates that they named.

    An event that other packages repeated stays, and passes to the first of them.
    """
    repeat = tables.repeats.c
    is_own = _EVENT.package == package
    plates = list(connection.scalars(sa.select(_EVENT.plate_key).where(is_own).distinct()))
    connection.execute(tables.repeats.delete().filter_by(package=package))

    repeaters = sa.select(repeat.package).where(repeat.record == _EVENT.record)
    first_repeater = repeaters.order_by(repeat.package).limit(1).scalar_subquery()
    connection.execute(tables.events.update().where(is_own, repeaters.exists()).values(package=first_repeater))
    connection.execute(tables.events.delete().where(is_own))
    return plates


def between(
    connection: sa.Connection,
    from_ms: int,
    until_ms: int,
    domains: Collection[str] = (),
    **keys: Collection[str],
) -> Iterator[Brief]:
    """Give a period's events of these domains, or of all, in order of time. It reads them a page at a time.

    `keys` may be `vehicle_key=[...]` or `driver_key=[...]`, to give only the events that name one of those.
    """
    query = _chosen(domains, keys).where(_EVENT.time_ms < until_ms).order_by(_EVENT.time_ms, _EVENT.record)
    page = query.where(_EVENT.time_ms >= from_ms)
    while True:
        events = list(map(Brief._make, connection.execute(page.limit(ROWS_AT_ONCE)).all()))
        yield from events
        if len(events) < ROWS_AT_ONCE:
            return
        last = events[-1]
        is_after_last = (_EVENT.time_ms > last.time_ms) | (_EVENT.record > last.record)
        page = query.where(_EVENT.time_ms >= last.time_ms, is_after_last)


def around(
    connection: sa.Connection,
    from_ms: int,
    until_ms: int,
    beyond: int,
    domains: Collection[str],
    **keys: Collection[str],
) -> list[Brief]:
    """Like `between`, but the period is widened until it has `beyond` more events of each key on each side.

    `keys` must be one of `vehicle_key` and `driver_key`.
    """
    ((column, values),) = keys.items()
    times_ms = [from_ms, until_ms - 1]
    for value in values:
        nearest = _chosen(domains, {column: [value]}).with_only_columns(_EVENT.time_ms).limit(beyond)
        times_ms += connection.scalars(nearest.where(_EVENT.time_ms < from_ms).order_by(_EVENT.time_ms.desc()))
        times_ms += connection.scalars(nearest.where(_EVENT.time_ms >= until_ms).order_by(_EVENT.time_ms))
    return list(between(connection, min(times_ms), max(times_ms) + 1, domains, **keys))


def vehicle_keys(connection: sa.Connection, from_ms: int, until_ms: int) -> list[str]:
    """Give the vehicles' keys that events of the period name."""
    sql = (
        "SELECT vehicle_key FROM mileage_vehicle v WHERE EXISTS (SELECT 1 FROM mileage_event e"
        " WHERE e.vehicle_key = v.vehicle_key AND time_ms >= ? AND time_ms < ?)"
    )
    return [key for (key,) in select(connection, sql, from_ms, until_ms)]


def driver_keys(connection: sa.Connection) -> list[str]:
    """Give the drivers' keys that any event names, but not the stand-ins of erased ones."""
    keys = connection.scalars(sa.select(_EVENT.driver_key).distinct())
    return [key for key in keys if key and not is_stand_in(key)]


def _chosen(domains: Collection[str], keys: dict[str, Collection[str]]) -> sa.Select[*tuple[Any, ...]]:
    """Select the events of these domains and keys as `Brief`s, and tell MySQL which index to take."""
    query = _BRIEF
    if keys:
        index = _INDEX_BY_COLUMN[next(iter(keys))]
        for column, values in keys.items():
            query = query.where(_EVENT[column].in_(values))
    else:
        index = "mileage_event_time"
        # An erased driver's activities with no vehicle are kept only to share out km, and are not listed.
        query = query.where((_EVENT.vehicle_key != "") | ~_EVENT.driver_key.startswith(_STAND_IN))
    if domains:
        query = query.where(_EVENT.domain.in_([str(domain) for domain in domains]))
    return query.with_hint(tables.events, f"FORCE INDEX ({index})", "mysql")

"""Erasing a driver. The events of vehicles stay, with their km, but no longer say who it was."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

import sqlalchemy as sa

from mileage.distance.pieces import END_MS
from mileage.sources.package_events import Record, read_event, without_driver
from mileage.sources.packages import digest
from mileage.store import event_schema, events, labels, log, schema
from mileage.store.database import transaction
from mileage.store.dialects import dialect_of
from mileage.store.directory import Directory
from mileage.store.labels import Kind, Label
from mileage.store.store import Store
from mileage.wording import counted

_EVENTS, _REPEATS, _LABEL = event_schema.events, event_schema.repeats, schema.labels.c


class Erased:
    """Digests of what was erased, so that no import brings it back."""

    def __init__(self, connection: sa.Connection) -> None:
        self.marks = labels.histories(connection, Kind.ERASED)

    def has(self, key: str, time_ms: int = 0) -> bool:
        """For a driver's id or a card's key."""
        return bool(self.marks and key and labels.at(self.marks.get(digest(key), ()), time_ms))


def applied(connection: sa.Connection, records: Iterable[Record], provider: str) -> Iterator[Record]:
    """As they would be had they been stored before the erasures."""
    erased = Erased(connection)
    for record in records:
        if not erased.has(record.driver_key, record.time_ms):
            yield record
        elif record.vehicle_key:
            yield read_event(without_driver(record.data), provider)


def erase(store: Store, author: log.Author, typed: str) -> tuple[int, int]:
    """Returns its line in the log, which names nobody, and the number of events."""
    with transaction(store.engine) as connection:
        events.lock(connection)
        directory, erased = Directory(connection), Erased(connection)
        driver, marks, count = directory.find_driver(typed), list[Label](), 0
        for key in directory.keys_of_driver(driver):
            history = directory.histories(Kind.CARD).get(key, [])
            steps = {0: ""} | {label.from_ms: label.value for label in history}
            for from_ms, until_ms in pairwise([*steps, END_MS]):
                is_own = steps[from_ms] in ("", driver)  # and so is a card while it is nobody's
                marks.append(Label(Kind.ERASED, digest(key), "yes" * (is_own or erased.has(key, from_ms)), from_ms))
                count += _erase_events(connection, directory, key, from_ms, until_ms) if is_own else 0
            _erase_card(connection, key, driver)
        own = _LABEL.kind.in_([Kind.DRIVER.value, Kind.EMPLOYER.value]), _LABEL.vehicle_key == driver
        connection.execute(schema.labels.delete().where(*own))
        connection.execute(schema.labels.delete().filter_by(kind=Kind.CARD.value, value=driver))
        entry = log.append(connection, author, "erase", f"a driver, from {counted(count, 'event')}")
        labels.write(connection, entry, marks)
    with store.engine.connect() as connection:
        dialect_of(connection).purge(connection)
    return entry, count


def _erase_card(connection: sa.Connection, key: str, driver: str) -> None:
    """Another's time with it must still end where it did."""
    own = _LABEL.kind == Kind.CARD.value, _LABEL.vehicle_key == key
    if connection.scalar(sa.select(_LABEL.id).where(*own, _LABEL.value.not_in(["", driver])).limit(1)):
        connection.execute(schema.labels.update().where(*own, _LABEL.value == driver).values(value=""))
    else:
        connection.execute(schema.labels.delete().where(*own))


def _erase_events(connection: sa.Connection, directory: Directory, key: str, from_ms: int, until_ms: int) -> int:
    found, count = events.between(connection, from_ms, until_ms, driver_key=[key]), 0
    while some := list(islice(found, events.RECORDS_PER_QUERY)):
        _rewrite(connection, directory, some)
        count += len(some)
    return count


def _rewrite(connection: sa.Connection, directory: Directory, found: Sequence[events.Brief]) -> None:
    briefs, changes = {each.record: each for each in found}, list[dict[str, object]]()
    for old, _, data in list(events.stored(connection, [each.record for each in found if each.vehicle_key])):
        source = briefs[old].source
        record = read_event(without_driver(data), directory.sources[source].provider)
        changes.append({"old": old, "new": source + record.id, "json": record.data})
    for table, more in ((_EVENTS, {"driver_key": "", "data": sa.bindparam("json")}), (_REPEATS, {})):
        update = table.update().where(table.c.record == sa.bindparam("old")).values(record=sa.bindparam("new"), **more)
        if changes:
            connection.execute(update, changes)
        connection.execute(table.delete().where(table.c.record.in_(briefs)))

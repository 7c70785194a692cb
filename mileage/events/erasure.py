"""Erasing a driver. The events of vehicles stay, with their km, but no longer say who it was.

The driver and each card give way to a random stand-in, which has the same cards and organisations over time. So the
events pair up as before, and no km move. Nothing leads from a name or a card to its stand-in, and no read shows one.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

import sqlalchemy as sa
from msgspec import json

from mileage.changes import log
from mileage.core.messages import Message, counted
from mileage.days.store import Store
from mileage.db import labels, schema
from mileage.db.database import transaction
from mileage.db.dialects import dialect_of
from mileage.db.labels import Label, LabelKind
from mileage.distance.pieces import END_MS
from mileage.events import event_schema, event_table, free_text
from mileage.events.cards import holder_in, is_renewable
from mileage.events.directory import Directory
from mileage.events.mentions import Mentions, terms_of, terms_of_id
from mileage.inputs.documents.package_events import END, Record, card_as_written, read_event, without_driver
from mileage.inputs.documents.packages import Family, digest

_EVENTS, _REPEATS, _LABEL = event_schema.events, event_schema.repeats, schema.labels.c
_ACTIVITY = Family.DRIVER_ACTIVITY


class Erased:
    """Digests of what was erased, so that no import brings it back."""

    def __init__(self, connection: sa.Connection) -> None:
        self.marks = labels.histories(connection, LabelKind.ERASED)
        self.mentions = Mentions(
            lambda term: bool(self.marks) and _term_digest(term) in self.marks,
            lambda: free_text.others_terms(connection),
        )

    def has(self, key: str, time_ms: int = 0) -> bool:
        """For a driver's id or a card's key."""
        return bool(self.marks and key and labels.at(self.marks.get(digest(key), ()), time_ms))

    def has_driver_of(self, record: Record) -> bool:
        """Releases that kept a nation as it was written made their digests of that, so it is looked for too."""
        if not (self.marks and record.driver_key):
            return False
        time_ms = _held_at_ms(record)
        return self.has_card(record.driver_key, time_ms) or self.has(card_as_written(record.data), time_ms)

    def has_card(self, key: str, time_ms: int) -> bool:
        """A card that was never seen is erased if it renews an erased one."""
        if not self.marks or digest(key) in self.marks:
            return self.has(key, time_ms)
        return _holder_digest(key) in self.marks

    def applied(self, records: Iterable[Record], provider: str) -> Iterator[Record]:
        """An erased driver's come without the driver, or are left out if they name no vehicle."""
        for record in records:
            if not self.has_driver_of(record):
                yield record
            elif record.vehicle_key:
                yield read_event(without_driver(record.data), provider)


def erase(store: Store, author: log.Author, typed: str) -> tuple[int, int]:
    """Returns its line in the log, which names nobody, and the number of events."""
    with transaction(store.engine) as connection:
        event_table.lock(connection)
        directory = Directory(connection)
        driver = directory.find_driver(typed)
        keys = directory.keys_of_driver(driver)
        stand_ins = {key: event_table.new_stand_in() for key in keys}
        terms = _terms(connection, driver, keys)
        new_labels = [Label(LabelKind.ERASED, _term_digest(term), "yes") for term in sorted(terms)]
        new_labels += _labels_of_stand_ins(directory, driver, stand_ins)

        erased_before = Erased(connection)
        rewritten = _Rewritten()
        for key in keys:
            keeps_activities = event_table.was_inserted(connection, key)
            for from_ms, until_ms, is_own in _holders_periods(directory, driver, key):
                is_erased = is_own or erased_before.has(key, from_ms)
                new_labels.append(Label(LabelKind.ERASED, digest(key), "yes" if is_erased else "", from_ms))
                if is_own:
                    for some in _events_of(connection, key, from_ms, until_ms):
                        rewritten.add(connection, some)
                        _rewrite(connection, some, stand_ins[key], keeps_activities)
            if _is_holder_of(directory, driver, key):
                new_labels.append(Label(LabelKind.ERASED, _holder_digest(key), "yes"))
            _erase_card(connection, key, driver)
        _erase_master_data(connection, driver)

        what = Message("a driver, from {events}", events=counted(rewritten.count, "event"))
        entry = log.append(connection, author, "erase", what)
        labels.write(connection, entry, new_labels)
        free_text.drop_package_ids(connection, rewritten.packages)
        free_text.remove_mentions(connection, terms)
    with store.engine.connect() as connection:
        dialect_of(connection).purge(connection)
    return entry, rewritten.count


@dataclass
class _Rewritten:
    """How many events named the driver, and the packages that brought or repeated them."""

    count: int = 0
    packages: set[int] = field(default_factory=set)

    def add(self, connection: sa.Connection, found: Sequence[event_table.Brief]) -> None:
        self.count += len(found)
        self.packages |= event_table.packages_with(connection, [each.record for each in found])


def _term_digest(term: str) -> str:
    return digest("term", term)


def _holder_digest(key: str) -> str:
    return digest("holder", holder_in(key))


def _is_holder_of(directory: Directory, driver: str, key: str) -> bool:
    """Whether the key is a card's that can be renewed, and neither it nor any of its renewals was another's."""
    if not is_renewable(key):
        return False
    return all(directory.cards.drivers(each) == {driver} for each in directory.cards.of_same_holder(key))


def _terms(connection: sa.Connection, driver: str, keys: list[str]) -> set[str]:
    """Of every name that the driver has had, of the id, and of each card with and without its nation."""
    names = connection.scalars(sa.select(_LABEL.value).filter_by(kind=LabelKind.DRIVER.value, vehicle_key=driver))
    numbers = [number for _, _, number in (key.partition(":") for key in keys)]
    of_names = {term for name in names for term in terms_of(name)}
    return of_names | {term for text in (*keys, *numbers) for term in terms_of_id(text)}


def _labels_of_stand_ins(directory: Directory, driver: str, stand_ins: dict[str, str]) -> Iterator[Label]:
    for label in directory.histories(LabelKind.EMPLOYER).get(driver, ()):
        yield Label(LabelKind.EMPLOYER, stand_ins[driver], label.value, label.from_ms)
    for key, stand_in in stand_ins.items():
        for label in directory.cards.history(key):
            yield Label(LabelKind.CARD, stand_in, stand_ins[driver] if label.value == driver else "", label.from_ms)


def _holders_periods(directory: Directory, driver: str, key: str) -> Iterator[tuple[int, int, bool]]:
    """Each period of a card, and whether it was this driver's then. So it is while it is nobody's."""
    history = directory.cards.history(key)
    holders = {0: ""} | {label.from_ms: label.value for label in history}
    for from_ms, until_ms in pairwise([*holders, END_MS]):
        yield from_ms, until_ms, holders[from_ms] in ("", driver)


def _held_at_ms(event: Record | event_table.Brief) -> int:
    """An end is of the card's holder up to that instant, and not of one who has it from then."""
    return event.time_ms - 1 if event.lifecycle == END else event.time_ms


def _events_of(connection: sa.Connection, key: str, from_ms: int, until_ms: int) -> Iterator[list[event_table.Brief]]:
    near = event_table.between(connection, from_ms, until_ms + 1, driver_key=[key])
    found = (each for each in near if from_ms <= _held_at_ms(each) < until_ms)
    while some := list(islice(found, event_table.RECORDS_PER_QUERY)):
        yield some


def _rewrite(
    connection: sa.Connection, found: Sequence[event_table.Brief], stand_in: str, keeps_activities: bool
) -> None:
    """Events with no vehicle are deleted, but for the activities that count for a vehicle which the card was in."""
    briefs = {each.record: each for each in found}
    kept = [each.record for each in found if each.vehicle_key or (keeps_activities and each.domain == _ACTIVITY)]
    changes = []
    for old, _, data in list(event_table.stored(connection, kept)):
        nameless = without_driver(data)
        new = briefs[old].source + json.decode(nameless)["externalSourceEventId"]
        changes.append({"old": old, "new": new, "json": nameless})
    for table, more in ((_EVENTS, {"driver_key": stand_in, "data": sa.bindparam("json")}), (_REPEATS, {})):
        update = table.update().where(table.c.record == sa.bindparam("old")).values(record=sa.bindparam("new"), **more)
        if changes:
            connection.execute(update, changes)
        connection.execute(table.delete().where(table.c.record.in_(briefs)))


def _erase_card(connection: sa.Connection, key: str, driver: str) -> None:
    """Another's time with it must still end where it did."""
    own = _LABEL.kind == LabelKind.CARD.value, _LABEL.vehicle_key == key
    if connection.scalar(sa.select(_LABEL.id).where(*own, _LABEL.value.not_in(["", driver])).limit(1)):
        connection.execute(schema.labels.update().where(*own, _LABEL.value == driver).values(value=""))
    else:
        connection.execute(schema.labels.delete().where(*own))


def _erase_master_data(connection: sa.Connection, driver: str) -> None:
    own = _LABEL.kind.in_([LabelKind.DRIVER.value, LabelKind.EMPLOYER.value]), _LABEL.vehicle_key == driver
    connection.execute(schema.labels.delete().where(*own))
    connection.execute(schema.labels.delete().filter_by(kind=LabelKind.CARD.value, value=driver))

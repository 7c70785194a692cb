"""Entering master data in the register.

A row gives facts, which are labels with a start and an end. They are stored as labels that each hold from an instant
until the next, so the end of a fact is stored as a label of its own.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import structs

from mileage.changes import log
from mileage.core.errors import Invalid, MileageError
from mileage.core.history import History
from mileage.core.identity import checked, identify, is_plate_key, letters
from mileage.core.messages import Message, counted, joined
from mileage.core.nations import nation_code
from mileage.days.store import Store
from mileage.days.transaction import day_transaction
from mileage.db import labels
from mileage.db.labels import Label, LabelKind
from mileage.distance.pieces import END_MS
from mileage.events import event_table
from mileage.events.directory import Directory
from mileage.events.erasure import Erased
from mileage.inputs.documents import master_data as given
from mileage.inputs.documents.package_events import card_key
from mileage.inputs.times import TimeReader
from mileage.vehicles import plate_changes
from mileage.vehicles.bindings import ALWAYS

MAX_PERIODS = 1000
LISTED_PROBLEMS = 10

_OF_VEHICLES = LabelKind.PLATE, LabelKind.OWNER
_NAMES = LabelKind.ORGANISATION, LabelKind.DRIVER
_VALUE_IS_CALLED = {
    LabelKind.PLATE: Message("plate"),
    LabelKind.CARD: Message("driver"),
    LabelKind.PARENT: Message("parent"),
}
"""In a refusal. The value of any other kind is a name or an organisation."""
_ID = Message("id")
_TEXT = Message("text")

Facts = dict[tuple[LabelKind, str], list[Label]]
"""By their kind and the key of what they are about."""


class Entered(NamedTuple):
    id: int | None
    """Its line in the log, unless it all stood already."""
    changes: list[log.Change]


class _Field(NamedTuple):
    """One thing that a row may say."""

    kind: LabelKind
    key: str
    value: object
    """None if the row leaves it out."""
    note: str = ""


def load(store: Store, author: log.Author, data: given.MasterData) -> Entered:
    """Enter master data that a person or a program gave. If any row is wrong, it raises `Invalid` and stores none."""
    problems = list[Message]()
    facts = facts_of(store, data, store.calendar.zone, problems)
    if problems:
        raise Invalid(Message("{faults}; nothing was stored", faults=joined(problems[:LISTED_PROBLEMS])))
    return enter(store, author, facts, Message("master data"))


def facts_of(store: Store, data: given.MasterData, zone: ZoneInfo, problems: list[Message]) -> Facts:
    """Turn the rows into facts, reading their times in that zone. A wrong row is left out, and added to `problems`."""
    placed = (
        (Message("{field}: ", field=f"{table}[{index}]"), row)
        for table, rows in structs.asdict(data).items()
        for index, row in enumerate(rows)
    )
    return facts_of_rows(store, placed, zone, problems)


def facts_of_rows(
    store: Store, placed: Iterable[tuple[Message, given.Period]], zone: ZoneInfo, problems: list[Message]
) -> Facts:
    """Like `facts_of`. Each row comes with its place, with which a message about it starts."""
    found: Facts = defaultdict(list)
    times = TimeReader(zone, has_options=False)
    always_ms = store.calendar.midnight_ms(ALWAYS)
    for place, row in placed:
        try:
            facts = _facts_of_row(row, times, always_ms)
            for fact in facts:
                _refuse_contradiction(fact, found[LabelKind(fact.kind), fact.vehicle_key])
        except MileageError as error:
            problems.append(Message("{place}{fault}", place=place, fault=error))
            continue
        for fact in facts:
            found[LabelKind(fact.kind), fact.vehicle_key].append(fact)
    return {subject: facts for subject, facts in found.items() if facts}


def enter(store: Store, author: log.Author, facts: Facts, name: Message, is_whole: bool = False) -> Entered:
    """Store what the facts change, as one line of the log that calls their origin `name`.

    With `is_whole`, the facts of a kind and key take the place of all that was known of it. Otherwise they change only
    their own periods. Facts about an erased driver are passed over.
    """
    with day_transaction(store, []) as tx:
        event_table.lock(tx.connection)
        directory = Directory(tx.connection)
        erased = Erased(tx.connection)
        tx.lock_too(key for kind, key in facts if kind in _OF_VEHICLES)

        new = list[Label]()
        for (kind, given_key), own_facts in facts.items():
            key = tx.names[given_key.upper()] if kind in _OF_VEHICLES else given_key
            if allowed := [fact for fact in own_facts if not _names_erased_driver(erased, fact)]:
                old = History(directory.histories(kind).get(key, ()))
                new += _labels_to_add(kind, key, allowed, old, is_whole)
        if not new:
            return Entered(None, [])

        subjects = {(label.kind, label.vehicle_key) for label in new}
        origin = erased.mentions.removed(name)
        what = Message("{changes} from {origin}", changes=counted(len(subjects), "change"), origin=origin)
        tx.entry = log.append(tx.connection, author, "register", what)
        labels.write(tx.connection, tx.entry, new)
        _refuse_circles(Directory(tx.connection), _keys_of_kind(new, LabelKind.PARENT))
        plate_changes.show_anew(tx, _keys_of_kind(new, LabelKind.PLATE))
    return Entered(tx.entry, log.merged(tx.changes))


def _facts_of_row(row: given.Period, times: TimeReader, always_ms: int) -> list[Label]:
    """`always_ms` is the earliest instant of the register. A period that ends by then gives no fact but a name."""
    from_ms = max(always_ms, _instant(times, row.start, always_ms))
    until_ms = _instant(times, row.until, END_MS)
    if always_ms < until_ms <= from_ms:
        raise MileageError(Message("until is excluded, so it must be after from"))

    facts = list[Label]()
    for kind, key, value, note in _fields(row):
        if not key:
            raise MileageError(Message("its id is empty"))
        if value is None:
            continue
        text = checked(_TEXT, " ".join(str(value).split()), 200, 400)
        if kind in _NAMES:  # a name holds for all time
            facts.append(Label(kind, key, text, 0, END_MS, note))
        elif from_ms < until_ms:
            facts.append(Label(kind, key, text, from_ms, until_ms, note))
    return facts


def _instant(times: TimeReader, text: str | None, default_ms: int) -> int:
    """Databases write a far year, such as in 9999-12-31, for a period with no start or no end."""
    text = (text or "").strip()
    if not text:
        return default_ms
    year, dash, _ = text.partition("-")
    if dash and len(year) == 4 and year.isdecimal():
        if int(year) < 2000:
            return 0
        if int(year) >= 2100:
            return END_MS
    return times.read_moment(text)


def _fields(row: given.Period) -> Iterator[_Field]:
    if isinstance(row, given.Organisation):
        key = checked(_ID, str(row.id), 64)
        yield _Field(LabelKind.ORGANISATION, key, row.name)
        yield _Field(LabelKind.PARENT, key, row.parent)
    elif isinstance(row, given.Driver):
        key = checked(_ID, str(row.id), 64)
        yield _Field(LabelKind.DRIVER, key, row.name)
        yield _Field(LabelKind.EMPLOYER, key, row.organisation)
    elif isinstance(row, given.VehicleRow):
        key, _phone = identify(row.vin, "")
        if is_plate_key(key):
            raise MileageError(Message("give the vehicle's VIN, and not a plate's key"))
        yield _Field(LabelKind.PLATE, key, row.plate, note=nation_code(row.nation))
        yield _Field(LabelKind.OWNER, key, row.organisation)
    elif isinstance(row, given.Card):
        yield _Field(LabelKind.CARD, key_of_card(row), row.driver)


def key_of_card(card: given.Card) -> str:
    """With no nation, `provider:id` names a driver whom a platform's events give only by that id."""
    if not letters(card.number):
        return ""
    provider, colon, own_id = card.number.strip().partition(":")
    if colon and not card.nation:
        return f"{provider.lower()}:{own_id}"
    return card_key(card.nation, card.number)


def _refuse_contradiction(fact: Label, earlier: list[Label]) -> None:
    """`earlier` are the facts of the same kind and key from the rows before."""
    if len(earlier) >= MAX_PERIODS:
        raise MileageError(Message("it has over {most:,} periods", most=MAX_PERIODS))
    if any(other.from_ms == fact.from_ms and other.value != fact.value for other in earlier):
        kind = LabelKind(fact.kind)
        what = Message("name") if kind in _NAMES else _VALUE_IS_CALLED.get(kind, Message("organisation"))
        raise MileageError(Message("an earlier row gives it another {what} from the same time", what=what))


def _names_erased_driver(erased: Erased, fact: Label) -> bool:
    if fact.kind == LabelKind.CARD:
        return erased.has(fact.value) or erased.has_card(fact.vehicle_key, fact.from_ms)
    return fact.kind in (LabelKind.DRIVER, LabelKind.EMPLOYER) and erased.has(fact.vehicle_key)


def _labels_to_add(
    kind: LabelKind, key: str, facts: Sequence[Label], old: History[Label], is_whole: bool
) -> list[Label]:
    """Give the labels that make the history say these facts, or none if it says them already.

    For example, a vehicle has had the plate A since January. The fact "B from March until May" gives B from March, and
    A again from May. The fact "A from January until May" gives A from January, and no plate from May.
    """
    nothing = Label(kind, key, "")
    old_starts_ms = {label.from_ms for label in old}
    values = {fact.value for fact in facts}
    steps = list[Label]()
    changes_anything = False
    for time_ms in _instants_to_write(facts, old_starts_ms, is_whole):
        before = old.at(time_ms) or nothing
        holding = [fact for fact in facts if fact.from_ms <= time_ms < fact.until_ms]
        ends_old_value = before.value in values and time_ms not in old_starts_ms
        if holding:
            now = max(holding, key=lambda fact: fact.from_ms)  # of periods that overlap, the later start holds
        elif is_whole or ends_old_value:
            now = nothing
        else:
            now = before
        steps.append(Label(kind, key, now.value, time_ms, note=now.note))
        if now.value != before.value or now.note != before.note:
            changes_anything = True
    return steps if changes_anything else []


def _instants_to_write(facts: Sequence[Label], old_starts_ms: set[int], is_whole: bool) -> list[int]:
    """Each fact's start and end, and the starts of the old labels that the facts must cover.

    A fact with no end covers none: it holds until the next old label.
    """
    instants_ms = {fact.from_ms for fact in facts} | {fact.until_ms for fact in facts}
    with_end = [fact for fact in facts if fact.until_ms < END_MS]
    for start_ms in old_starts_ms:
        if is_whole or any(fact.from_ms < start_ms < fact.until_ms for fact in with_end):
            instants_ms.add(start_ms)
    return sorted(instants_ms - {END_MS})


def _keys_of_kind(new: list[Label], kind: LabelKind) -> set[str]:
    return {label.vehicle_key for label in new if label.kind == kind}


def _refuse_circles(directory: Directory, organisations: set[str]) -> None:
    """Refuse if, at any instant, the way up from one of these organisations never reaches a top."""
    histories = directory.histories(LabelKind.PARENT).values()
    instants_ms = sorted({label.from_ms for history in histories for label in history})
    for organisation in organisations:
        for time_ms in instants_ms:
            *_, top = directory.upward(organisation, time_ms)
            if directory.at(LabelKind.PARENT, top, time_ms):
                raise Invalid(Message("organisations: {top!r} would lie under itself; nothing was stored", top=top))

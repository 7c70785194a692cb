"""Entering master data in the register, as labels that each hold from an instant until the next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import structs

from mileage.changes import log
from mileage.core.errors import Invalid, MileageError
from mileage.core.identity import checked, identify, is_plate_key, letters
from mileage.core.wording import counted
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

MAX_PERIODS, LISTED_PROBLEMS = 1000, 10

Facts = dict[tuple[LabelKind, str], list[Label]]
"""By kind and subject, each with its period."""


class Entered(NamedTuple):
    id: int | None
    """Its line in the log, unless it all stood already."""
    changes: list[log.Change]


def facts_of(store: Store, data: given.MasterData, zone: ZoneInfo, problems: list[str]) -> Facts:
    """A row that cannot be used is left out, and told of in `problems`."""
    found: Facts = defaultdict(list)
    times, always_ms = TimeReader(zone, has_options=False), store.calendar.midnight_ms(ALWAYS)
    for name, rows in structs.asdict(data).items():
        for index, row in enumerate(rows):
            try:
                from_ms, until_ms = _instant(times, row.start, always_ms), _instant(times, row.until, END_MS)
                if (from_ms := max(from_ms, always_ms)) >= until_ms > always_ms:
                    raise MileageError("until is excluded, so it must be after from")
                new = [each for each in _facts(row, from_ms, until_ms) if each.from_ms < each.until_ms]
                for fact in new:
                    _refuse_contradiction(fact, found[LabelKind(fact.kind), fact.vehicle_key])
            except MileageError as error:
                problems.append(f"{name}[{index}]: {error}")
                continue
            for fact in new:
                found[LabelKind(fact.kind), fact.vehicle_key].append(fact)
    return {subject: some for subject, some in found.items() if some}


def load(store: Store, author: log.Author, data: given.MasterData) -> Entered:
    facts = facts_of(store, data, store.calendar.zone, problems := list[str]())
    if problems:
        raise Invalid("; ".join([*problems[:LISTED_PROBLEMS], "nothing was stored"]))
    return enter(store, author, facts, "master data")


def enter(store: Store, author: log.Author, facts: Facts, name: str, is_whole: bool = False) -> Entered:
    """If it `is_whole`, it takes the place of all that was known of each subject that it names."""
    with day_transaction(store, []) as tx:
        event_table.lock(tx.connection)
        directory, erased, new = Directory(tx.connection), Erased(tx.connection), list[Label]()
        tx.lock_too(key for kind, key in facts if kind in (LabelKind.PLATE, LabelKind.OWNER))
        for (kind, key), some in facts.items():
            if kind in (LabelKind.PLATE, LabelKind.OWNER):
                key = tx.names[key.upper()]
            some = [each for each in some if not _names_erased(erased, each)]
            new += _changed(kind, key, some, directory.histories(kind).get(key, []), is_whole) if some else ()
        if not new:
            return Entered(None, [])
        subjects = len({label[:2] for label in new})
        what = f"{counted(subjects, 'change')} from {erased.mentions.removed(name)}"
        tx.entry = log.append(tx.connection, author, "register", what)
        labels.write(tx.connection, tx.entry, new)
        _refuse_circles(Directory(tx.connection), [label for label in new if label.kind == LabelKind.PARENT])
        plate_changes.show_anew(tx, {label.vehicle_key for label in new if label.kind == LabelKind.PLATE})
    return Entered(tx.entry, log.merged(tx.changes))


def _instant(times: TimeReader, text: str | None, default_ms: int) -> int:
    """Databases write a far year for a period with no start or no end."""
    if not (text := (text or "").strip()):
        return default_ms
    if text[:4].isdecimal() and text[4:5] == "-" and not 2000 <= int(text[:4]) < 2100:
        return END_MS if int(text[:4]) >= 2100 else 0
    return times.read_moment(text)


def _facts(row: given.Period, from_ms: int, until_ms: int) -> Iterator[Label]:
    def fact(kind: LabelKind, key: str, value: object, note: str = "") -> Iterator[Label]:
        period = (0, END_MS) if kind in (LabelKind.ORGANISATION, LabelKind.DRIVER) else (from_ms, until_ms)
        if not key:
            raise MileageError("its id is empty")
        if value is not None:
            yield Label(kind, key, checked("text", " ".join(str(value).split()), 200, 400), *period, note)

    if isinstance(row, given.Organisation):
        yield from fact(LabelKind.ORGANISATION, key := checked("id", str(row.id), 64), row.name)
        yield from fact(LabelKind.PARENT, key, row.parent)
    elif isinstance(row, given.Driver):
        yield from fact(LabelKind.DRIVER, key := checked("id", str(row.id), 64), row.name)
        yield from fact(LabelKind.EMPLOYER, key, row.organisation)
    elif isinstance(row, given.VehicleRow):
        if is_plate_key(key := identify(row.vin, "")[0]):
            raise MileageError("give the vehicle's VIN, and not a plate's key")
        yield from fact(LabelKind.PLATE, key, row.plate, letters(row.nation or "")[:8])
        yield from fact(LabelKind.OWNER, key, row.organisation)
    elif isinstance(row, given.Card):
        yield from fact(LabelKind.CARD, _card(row) if letters(row.number) else "", row.driver)


def _card(card: given.Card) -> str:
    """With no nation, `provider:id` names a driver whom a platform's events give only by that id."""
    provider, colon, own_id = card.number.strip().partition(":")
    return f"{provider.lower()}:{own_id}" if colon and not card.nation else card_key(card.nation, card.number)


def _refuse_contradiction(fact: Label, earlier: list[Label]) -> None:
    if len(earlier) >= MAX_PERIODS:
        raise MileageError(f"it has over {MAX_PERIODS:,} periods")
    if any(each.from_ms == fact.from_ms and each.value != fact.value for each in earlier):
        what = {LabelKind.PLATE: "plate", LabelKind.CARD: "driver", LabelKind.PARENT: "parent"}.get(
            LabelKind(fact.kind), "organisation"
        )
        raise MileageError(f"an earlier row gives it another {'name' if not fact.from_ms else what} from the same time")


def _names_erased(erased: Erased, fact: Label) -> bool:
    if fact.kind == LabelKind.CARD:
        return erased.has(fact.value) or erased.has(fact.vehicle_key, fact.from_ms)
    return fact.kind in (LabelKind.DRIVER, LabelKind.EMPLOYER) and erased.has(fact.vehicle_key)


def _changed(kind: LabelKind, key: str, facts: Sequence[Label], old: list[Label], is_whole: bool) -> list[Label]:
    """The labels that make its history say this, or none if it does. Of periods that overlap, the later start holds."""
    nothing, starts = Label(kind, key, ""), {label.from_ms for label in old}
    inside = (ms for ms in starts if is_whole or any(each.from_ms < ms < each.until_ms < END_MS for each in facts))
    steps, is_new = list[Label](), False
    for time_ms in sorted({*inside, *(ms for each in facts for ms in (each.from_ms, each.until_ms))} - {END_MS}):
        before = labels.holding(old, time_ms) or nothing
        holding = (each for each in facts if each.from_ms <= time_ms < each.until_ms)
        has_ended = time_ms not in starts and any(each.value == before.value for each in facts)
        now = max(holding, key=lambda each: each.from_ms, default=nothing if is_whole or has_ended else before)
        steps.append(Label(kind, key, now.value, time_ms, note=now.note))
        is_new |= (now.value, now.note) != (before.value, before.note)
    return steps if is_new else []


def _refuse_circles(directory: Directory, parents: list[Label]) -> None:
    instants = sorted(
        {label.from_ms for history in directory.histories(LabelKind.PARENT).values() for label in history}
    )
    for key in {label.vehicle_key for label in parents}:
        for time_ms in instants:
            *_, top = directory.upward(key, time_ms)
            if directory.at(LabelKind.PARENT, top, time_ms):
                raise Invalid(f"organisations: {top!r} would lie under itself; nothing was stored")

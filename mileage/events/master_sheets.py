"""Entering master data from a spreadsheet, whose rows may know a driver or an organisation only by its name.

A name stands for the one that has it as its id or as its name, in the file or in the register. Anyone else is new, and
has the name as an id. Where two people could be taken for one, or one for two, the row is refused.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import log
from mileage.core.errors import MileageError
from mileage.core.history import History
from mileage.core.identity import folded_name
from mileage.core.messages import AND, Message, counted, joined
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.db.labels import LabelKind
from mileage.distance.pieces import END_MS
from mileage.events import master_data
from mileage.events.cards import holder_in
from mileage.events.directory import Directory
from mileage.events.erasure import Erased
from mileage.inputs.documents import master_data as given
from mileage.inputs.sheets import master_file, sheet
from mileage.inputs.sheets.master_file import AnyRow, DriverRow, MasterFile, Named, OrganisationRow, VehicleRow


class Loaded(NamedTuple):
    entered: master_data.Entered
    rows: list[given.Period]
    """As JSON would have given them, with ids in the place of names."""
    notes: list[Message]


class _Holding(NamedTuple):
    """A driver has a card for a time."""

    driver: str
    holder: str
    """The part of the card's number that a renewal keeps."""
    from_ms: int
    until_ms: int


def load(store: Store, author: log.Author, file: MasterFile, name: Message) -> Loaded:
    """Enter the file as one line of the log, which calls it `name`. If any row is wrong, none is stored."""
    problems = list(file.problems)
    placed = list[tuple[Message, given.Period]]()
    with snapshot(store.engine) as connection:
        resolver = _Resolver(connection, [row for _, row in file.rows])
        for place, row in file.rows:
            try:
                placed += [(place, each) for each in resolver.resolved(row)]
            except MileageError as error:
                problems.append(sheet.problem_at(place, error))

    facts = master_data.facts_of_rows(store, placed, store.calendar.zone, problems)
    if problems:
        raise master_file.refusal(list(dict.fromkeys(problems)))  # a row's driver and its card may have one fault
    notes = list(file.notes)
    if resolver.erased_rows:
        notes.append(Message("Passed over {rows} of erased drivers.", rows=counted(resolver.erased_rows, "row")))
    return Loaded(master_data.enter(store, author, facts, name), [row for _, row in placed], notes)


class _Ids:
    """The drivers, or the organisations, by their ids and their names in any case or spacing."""

    def __init__(self, directory: Directory, name_kind: LabelKind, other_kind: LabelKind) -> None:
        self._ids = set[str]()
        self._new = set[str]()
        self._folded_names = set[str]()
        self._by_folded = defaultdict[str, set[str]](set)
        for key in {*directory.histories(name_kind), *directory.histories(other_kind)}:
            self.add(Named(key, directory.name(name_kind, key)))

    def add(self, named: Named) -> None:
        if not named.id:
            return
        self._ids.add(named.id)
        self._by_folded[folded_name(named.id)].add(named.id)
        if named.name:
            self._folded_names.add(folded_name(named.name))
            self._by_folded[folded_name(named.name)].add(named.id)

    def is_only_an_id(self, typed: str | None) -> bool:
        """Say whether it is somebody's id, and nobody's name."""
        return typed in self._ids and folded_name(typed or "") not in self._folded_names

    def find(self, typed: str) -> str | None:
        """Give the id that was meant, or None if there is none such. A name that several have is refused."""
        if self.is_only_an_id(typed):
            return typed
        found = self._by_folded.get(folded_name(typed), set())
        if len(found) <= 1:
            return min(found, default=None)
        message = Message(
            "{typed!r} stands for {drivers}: give one of those ids",
            typed=typed[:70],
            drivers=joined(sorted(found)[:5], AND),
        )
        raise MileageError(message)

    def completed(self, named: Named) -> Named:
        """Give the row's subject its id. One that is found by its name keeps the name as it is spelled."""
        if named.id or not named.name:
            return named
        key = self.find(named.name)
        if key is None:
            key = named.name
            self.add(Named(key, key))
            self._new.add(key)
        return Named(key, key if key in self._new else None)


class _Resolver:
    """Turns a file's rows, in order, into rows with ids."""

    def __init__(self, connection: sa.Connection, rows: list[AnyRow]) -> None:
        directory = Directory(connection)
        self.erased_rows = 0
        self._erased = Erased(connection)
        self._drivers = _Ids(directory, LabelKind.DRIVER, LabelKind.EMPLOYER)
        self._organisations = _Ids(directory, LabelKind.ORGANISATION, LabelKind.PARENT)
        self._unknown_organisations = dict[str, str]()
        self._by_driver = defaultdict[str, list[_Holding]](list)
        self._by_holder = defaultdict[str, list[_Holding]](list)

        for card, history in directory.histories(LabelKind.CARD).items():
            for from_ms, until_ms, label in History(history).periods(END_MS):
                if label.value:
                    self._drivers.add(Named(label.value, None))
                    self._hold(_Holding(label.value, _holder_of(card), from_ms, until_ms))
        for row in rows:
            if isinstance(row, OrganisationRow):
                self._organisations.add(row.named)
            elif isinstance(row, DriverRow):
                self._drivers.add(row.named)
        for row in rows:  # a row may refer to an organisation that is listed further down
            if isinstance(row, OrganisationRow):
                with suppress(MileageError):  # it is raised again in the row's turn
                    self._organisations.completed(row.named)

    def resolved(self, row: AnyRow) -> list[given.Period]:
        start = _as_iso(row.period.from_ms)
        until = _as_iso(row.period.until_ms)
        if isinstance(row, OrganisationRow):
            key, name = self._organisations.completed(row.named)
            parent = self._organisation(row.parent)
            return [given.Organisation(key or "", name, parent, start=start, until=until)]
        organisation = self._organisation(row.organisation)
        if isinstance(row, VehicleRow):
            return [given.VehicleRow(row.vin, row.plate, row.nation, organisation, start=start, until=until)]
        return list(self._driver_and_card(row, organisation, start, until))

    def _driver_and_card(
        self, row: DriverRow, organisation: str | None, start: str | None, until: str | None
    ) -> Iterator[given.Period]:
        key, name = self._drivers.completed(row.named)
        driver = key or ""
        card = given.Card(driver, row.card, row.nation, start=start, until=until) if row.card else None
        card_key = master_data.key_of_card(card) if card else ""
        from_ms = row.period.from_ms or 0

        # Without its id, only the card tells that a row is an erased driver's.
        has_erased_card = not row.named.id and card and self._erased.has_card(card_key, from_ms)
        if has_erased_card or self._erased.has(driver):
            self.erased_rows += 1
            return
        yield given.Driver(driver, name, organisation, start=start, until=until)
        if card:
            holding = _Holding(driver, _holder_of(card_key), from_ms, row.period.until_ms or END_MS)
            if not (row.named.id or self._drivers.is_only_an_id(row.named.name)):
                self._refuse_doubt(holding, row.named.name or "")
            self._hold(holding)
            yield card

    def _refuse_doubt(self, holding: _Holding, name: str) -> None:
        """Refuse a card that is another name's, and a name that has another person's card at the same time."""
        own = self._by_driver[holding.driver]
        if any(other.holder == holding.holder for other in own):
            return
        if others := self._by_holder[holding.holder]:
            message = Message(
                "the card of {name!r} is that of the driver {other!r}: add a column `id` that says who is who",
                name=name,
                other=others[0].driver,
            )
            raise MileageError(message)
        if any(other.from_ms < holding.until_ms and holding.from_ms < other.until_ms for other in own):
            message = Message(
                "{name!r} has another card at that time, and may be another person: "
                "add a column `id` that says who is who",
                name=name,
            )
            raise MileageError(message)

    def _hold(self, holding: _Holding) -> None:
        self._by_driver[holding.driver].append(holding)
        self._by_holder[holding.holder].append(holding)

    def _organisation(self, typed: str | None) -> str | None:
        """One that nobody has entered is referred to as it was first typed."""
        if not typed:
            return None
        return self._organisations.find(typed) or self._unknown_organisations.setdefault(folded_name(typed), typed)


def _holder_of(card: str) -> str:
    holder = holder_in(card)
    return holder.number if holder else card


def _as_iso(time_ms: int | None) -> str | None:
    return None if time_ms is None else datetime.fromtimestamp(time_ms / 1000, UTC).isoformat()

"""Packages, master data and drivers, for programs: `Database.events`."""

import datetime as dt
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from mileage.api.plain_text import ForPython
from mileage.changes.log import Author
from mileage.core import clock
from mileage.core.messages import COMMA, Message, counted, joined, verbatim
from mileage.corrections.entries import Done
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.db.retry import retrying
from mileage.events import erasure, event_list, master_data, master_sheets, packages
from mileage.inputs.documents import json_file
from mileage.inputs.documents.master_data import Driver, MasterData, Organisation, Period, VehicleRow
from mileage.inputs.documents.packages import Document, as_json, decoded
from mileage.inputs.files.opening import naming, shown_name
from mileage.inputs.mapping import Mapping as InputMapping
from mileage.inputs.sheets.master_file import read_master_file
from mileage.inputs.times import TimeReader
from mileage.reports.daily import Row, Selection

IDS_IN_A_NOTE = 10


class EventHub(ForPython):
    """Takes in events and master data, and reads drivers and organisations back."""

    def __init__(self, store: Store, author: Author) -> None:
        self._store = store
        self._author = author

    def add_package(self, package: Document) -> Row:
        """Store a package of events. An event that is stored already is counted as repeated."""
        return packages.receive(self._store, self._author, as_json(package))

    def load_master_data(self, data: Document | str | PathLike[str], *, reason: str = "", **mapping: Any) -> Row:
        """Enter organisations, vehicles, drivers and cards, whole or not at all. If nothing is new, `id` is None.

        `data` is a document, or the path of a CSV, xlsx or JSON file. The other keywords say how to read a table.
        """
        options = InputMapping().merged(**mapping)
        if not isinstance(data, str | PathLike):
            json_file.refuse_options(options)
            return self._load_document(data, reason)
        path = Path(data)
        if json_file.is_json(path):
            with naming(shown_name(path)):
                json_file.refuse_options(options)
                return self._load_document(json_file.read_json(path), reason)
        file = read_master_file(path, options, self._store.calendar.zone)
        loaded = retrying(master_sheets.load, self._store, self._by(reason), file, verbatim(shown_name(path)))
        return self._reply(loaded.entered, loaded.rows, loaded.notes)

    def erase_driver(self, driver: str, *, reason: str = "") -> Row:
        """Erase the driver with this id, name or card. The vehicles keep their km."""
        entry, count = retrying(erasure.erase, self._store, self._by(reason), driver)
        note = Message("Erased the driver from {events}.", events=counted(count, "event"))
        return Done(entry, [], (note,)).as_json()

    def activities(self, driver: str, first: dt.date | str, last: dt.date | str) -> list[Row]:
        """List, whole, the driver's activities that overlap the days from `first` to `last`."""
        days = Selection(self._date(first), self._date(last))
        with snapshot(self._store.engine) as connection:
            return list(event_list.activities_of(self._store, connection, days, driver))

    def drivers(self) -> list[Row]:
        """List the drivers with their cards and today's organisations, and the cards that are nobody's."""
        with snapshot(self._store.engine) as connection:
            return list(event_list.drivers(connection, clock.now_ms()))

    def organisations(self) -> list[Row]:
        """List the organisations, with today's parents."""
        with snapshot(self._store.engine) as connection:
            return list(event_list.organisations(connection, clock.now_ms()))

    def _load_document(self, data: Document, reason: str) -> Row:
        given = decoded(data, MasterData)
        entered = retrying(master_data.load, self._store, self._by(reason), given)
        return self._reply(entered, [*given.organisations, *given.vehicles, *given.drivers], [])

    def _reply(self, entered: master_data.Entered, rows: list[Period], notes: list[Message]) -> Row:
        if unknown := self._unknown_organisations(rows):
            ids = joined(unknown[:IDS_IN_A_NOTE], COMMA)
            notes = [*notes, Message("No organisation has these ids yet: {ids}.", ids=ids)]
        return Done(entered.id or 0, entered.changes, tuple(notes)).as_json() | {"id": entered.id}

    def _unknown_organisations(self, rows: list[Period]) -> list[str]:
        """The ids that the rows refer to, and that no stored organisation has."""
        named = [row.organisation for row in rows if isinstance(row, Driver | VehicleRow)]
        named += [row.parent for row in rows if isinstance(row, Organisation)]
        known = {row["organisation"] for row in self.organisations()}
        return sorted({str(key).strip() for key in named if key} - known)

    def _by(self, reason: str) -> Author:
        return replace(self._author, reason=reason)

    def _date(self, day: dt.date | str) -> dt.date:
        return TimeReader(self._store.calendar.zone).read_date(str(day))

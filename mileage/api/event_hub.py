"""Packages, master data and drivers, for programs: `Database.events`."""

import datetime as dt
from dataclasses import replace

from mileage.changes.log import Author
from mileage.core import clock
from mileage.core.wording import counted
from mileage.corrections.entries import Done
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.db.retry import retrying
from mileage.events import erasure, event_list, master_data, packages
from mileage.inputs.documents.master_data import MasterData
from mileage.inputs.documents.packages import Document, as_json, decoded
from mileage.inputs.times import TimeReader
from mileage.reports.daily import Row, Selection


class EventHub:
    def __init__(self, store: Store, author: Author) -> None:
        self._store, self._author = store, author

    def add_package(self, package: Document) -> Row:
        return packages.receive(self._store, self._author, as_json(package))

    def load_master_data(self, data: Document, *, reason: str = "") -> Row:
        author, given = replace(self._author, reason=reason), decoded(data, MasterData)
        entry, changes = retrying(master_data.load, self._store, author, given)
        named = [row.organisation for row in given.drivers] + [row.organisation for row in given.vehicles]
        named += [row.parent for row in given.organisations]
        unknown = sorted(
            {str(each).strip() for each in named if each} - {row["organisation"] for row in self.organisations()}
        )
        notes = (f"No organisation has these ids yet: {', '.join(unknown[:10])}.",) * bool(unknown)
        return Done(entry or 0, changes, notes).as_json() | {"id": entry}

    def erase_driver(self, driver: str, *, reason: str = "") -> Row:
        entry, count = retrying(erasure.erase, self._store, replace(self._author, reason=reason), driver)
        return Done(entry, [], (f"Erased the driver from {counted(count, 'event')}.",)).as_json()

    def activities(self, driver: str, first: dt.date | str, last: dt.date | str) -> list[Row]:
        start, end = (TimeReader(self._store.calendar.zone).read_date(str(day)) for day in (first, last))
        with snapshot(self._store.engine) as connection:
            return list(event_list.activities_of(self._store, connection, Selection(start, end), driver))

    def drivers(self) -> list[Row]:
        with snapshot(self._store.engine) as connection:
            return list(event_list.drivers(connection, clock.now_ms()))

    def organisations(self) -> list[Row]:
        with snapshot(self._store.engine) as connection:
            return list(event_list.organisations(connection, clock.now_ms()))

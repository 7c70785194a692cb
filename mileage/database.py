"""The stored days, and every way of correcting them, for programs. The commands and the routes call this too."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from mileage.corrections import entries, readings, undo
from mileage.errors import MileageError
from mileage.ingest import imports, posted
from mileage.ingest.intake import Intake
from mileage.ingest.retry import retrying
from mileage.reports import changes, daily, filters, log, odometers
from mileage.reports.explain import explain
from mileage.settings import load_settings
from mileage.sources.mapping import Mapping as InputMapping
from mileage.sources.reading_file import Reading, read_readings
from mileage.sources.sql import SqlSource
from mileage.sources.times import TimeReader
from mileage.store.database import snapshot
from mileage.store.imports import Scope
from mileage.store.log import MAX_ID, Author
from mileage.store.store import Store, open_store
from mileage.wording import counted

Time = dt.datetime | dt.date | str
Date = dt.date | str
File = str | PathLike[str]
Row = dict[str, Any]

MAX_CHANGES = 10_000


class Database:
    """The database at `url`, or else the one that the settings name. The log names `user`, or else the system user.

    Results are the dicts and lists that the HTTP API gives as JSON. What cannot be done raises `MileageError`.
    """

    def __init__(self, url: str | None = None, *, timezone: str | None = None, user: str | None = None) -> None:
        self._author = Author(who=user) if user else Author()
        self._store = open_store(load_settings(mileage_database_url=url, mileage_timezone=timezone))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.engine.dispose()

    def import_files(
        self, *paths: File, replace: int | None = None, dry_run: bool = False, reason: str = "", **mapping: Any
    ) -> Row:
        """`mapping` takes the keys of a mapping file, such as `source`, `tz` and `odometer_unit`."""
        intake, notes = self._intake({"source": "file"} | mapping)
        order = imports.Order(self._by(reason), replace, dry_run)
        return _told(imports.import_files(self._store, intake, list(map(Path, paths)), order), intake, notes)

    def import_sql(
        self,
        url: str,
        query: str,
        *,
        watermark: str | None = None,
        full: bool = False,
        replace: int | None = None,
        dry_run: bool = False,
        reason: str = "",
        **mapping: Any,
    ) -> Row:
        intake, notes = self._intake({"source": "sql"} | mapping)
        source, order = SqlSource(url, query, watermark, None), imports.Order(self._by(reason), replace, dry_run)
        return _told(imports.import_query(self._store, intake, source, full, order), intake, notes)

    def add_points(
        self,
        points: Iterable[Mapping[str, object]],
        *,
        source: str = "http",
        tz: str | None = None,
        replace: int | None = None,
        dry_run: bool = False,
        reason: str = "",
    ) -> Row:
        """Each point has the plain file's columns. If one cannot be used, none is stored."""
        intake, notes = self._intake({"source": source, "tz": tz})
        order = imports.Order(self._by(reason), replace, dry_run)
        return _told(posted.import_objects(self._store, intake, list(points), order), intake, notes)

    def undo_import(self, id: int, *, reason: str = "") -> Row:
        return undo.undo_import(self._store, self._by(reason), id).as_json()

    def undo_correction(self, id: int, *, reason: str = "") -> Row:
        return undo.undo_correction(self._store, self._by(reason), id).as_json()

    def exclude(self, vehicle: str, start: Time, until: Time, *, reason: str, source: str | None = None) -> Row:
        period_ms = self._ms(start), self._ms(until)
        return retrying(entries.exclude, self._store, self._by(reason), vehicle, *period_ms, source).as_json()

    def adjust(self, vehicle: str, date: Date, km: float, *, reason: str, source: str | None = None) -> Row:
        return retrying(entries.adjust, self._store, self._by(reason), vehicle, self._date(date), km, source).as_json()

    def add_reading(
        self, vehicle: str, km: float, at: Time, *, settle: bool = False, new_odometer: bool = False, reason: str = ""
    ) -> Row:
        reading = Reading(vehicle, self._ms(at), km, settle, new_odometer)
        return retrying(readings.add, self._store, self._by(reason), reading).as_json()

    def load_readings(self, path: File, *, settle: bool = False, reason: str = "", **mapping: Any) -> Row:
        found = read_readings(Path(path), InputMapping().merged(**mapping), self._store.calendar.zone, settle)
        result, new = readings.add_all(self._store, self._by(reason), str(path), found)
        midnight_ms = self._store.calendar.midnight_ms
        if early := sum(each.time_ms == midnight_ms(self._store.calendar.date_of(each.time_ms)) for _, each in found):
            result = result._replace(
                notes=(*result.notes, f"A date alone is the start of that day: {counted(early, 'row')}.")
            )
        return result.as_json() | {"new": new, "repeated": len(found) - new}

    def set_service(self, vehicle: str, km: float, *, reason: str = "") -> Row:
        return retrying(entries.set_service, self._store, self._by(reason), vehicle, km).as_json()

    def report(
        self,
        first: Date,
        last: Date,
        *,
        vehicle: str | None = None,
        source: str | None = None,
        by: str = "day",
        as_of: int | Time | None = None,
    ) -> list[Row]:
        if by not in list(daily.By):
            raise MileageError(f"by must be one of {', '.join(daily.By)}")
        then = None if as_of is None else changes.as_of(self._store, str(as_of))
        keys = self._keys(vehicle)
        selection = daily.Selection(self._date(first), self._date(last), tuple(keys) if keys else None, source, then)
        with snapshot(self._store.engine) as connection:
            return list(daily.report(connection, selection, daily.By(by)))

    def explain(self, vehicle: str, date: Date, *, source: str | None = None) -> Row:
        return explain(self._store, filters.stored_key(self._store, vehicle), self._date(date), source).as_json()

    def readings(self, *, vehicle: str | None = None) -> list[Row]:
        return list(odometers.checked_readings(self._store, self._keys(vehicle)))

    def odometers(self, *, vehicle: str | None = None) -> list[Row]:
        return list(odometers.odometers(self._store, self._keys(vehicle)))

    def imports(self, *, limit: int = 50) -> list[Row]:
        return log.latest_imports(self._store, limit)

    def log(self, *, vehicle: str | None = None, after: int = 0, limit: int | None = None) -> list[Row]:
        return log.lines(self._store, self._keys(vehicle), min(after, MAX_ID), limit)

    def log_days(self, id: int) -> list[Row]:
        return log.days_of(self._store, id)

    def changes(self, after: int = 0, *, limit: int = 1000) -> Row:
        if not (0 <= after < 2**62 and 0 < limit <= MAX_CHANGES):
            raise MileageError(f"after must be 0 or a revision, and limit from 1 to {MAX_CHANGES:,}")
        return changes.feed(self._store, after, limit)

    def _by(self, reason: str) -> Author:
        return replace(self._author, reason=reason)

    def _keys(self, vehicle: str | None) -> list[str] | None:
        return None if vehicle is None else [filters.stored_key(self._store, vehicle)]

    def _ms(self, time: Time) -> int:
        return TimeReader(self._store.calendar.zone).read_moment(time)

    def _date(self, date: Date) -> dt.date:
        return TimeReader(self._store.calendar.zone).read_date(str(date))

    def _intake(self, mapping: dict[str, Any]) -> tuple[Intake, list[str]]:
        notes: list[str] = []
        return Intake(InputMapping().merged(**mapping), self._store.calendar.zone, Scope(), False, notes.append), notes


def using(store: Store, user: str | None = None) -> Database:
    """For our own processes, which have a store open already."""
    database = Database.__new__(Database)
    database._store, database._author = store, Author(who=user) if user else Author()
    return database


def _told(result: imports.Imported, intake: Intake, notes: Sequence[str]) -> Row:
    if intake.status == "failed" and not intake.read:
        raise MileageError(" ".join(note.removeprefix("Error: ") for note in notes[-3:]))
    found = {"changes": [change.as_row() for change in result.changes]} if result.id is None else {}
    return {"id": result.id, "status": intake.status, **vars(intake.counts), **found, "notes": list(notes)}

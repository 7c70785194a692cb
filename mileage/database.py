"""The stored days, and every way of correcting them, for programs. The commands and the routes call this too."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Self, TypeVar

from mileage.accounts.scope import EVERYTHING
from mileage.corrections import admitting, bindings, cuts, entries, readings, register, undo
from mileage.dispatch import Dispatch
from mileage.errors import MileageError
from mileage.event_hub import EventHub
from mileage.ingest import imports, posted
from mileage.ingest.intake import Intake
from mileage.ingest.retry import retrying
from mileage.month_end import File, MonthEnd, Row, Time
from mileage.reports import changes, daily, distance, filters, grouped, log, odometers, priorities, trips, zones
from mileage.reports import terminals as terminal_list
from mileage.reports.explain import explain
from mileage.reports.register import Register
from mileage.settings import load_settings
from mileage.sources.mapping import Mapping as InputMapping
from mileage.sources.reading_file import Reading, read_readings
from mileage.sources.register_file import Entry, read_register
from mileage.sources.sql import SqlSource
from mileage.sources.times import TimeReader, typed_time
from mileage.store.database import snapshot
from mileage.store.imports import Scope
from mileage.store.log import MAX_ID, Author
from mileage.store.store import Store, open_store
from mileage.wording import counted

Date = dt.date | str
E = TypeVar("E", bound=StrEnum)

MAX_CHANGES = 10_000


class Database:
    """The database at `url`, or else the one that the settings name. The log names `user`, or else the system user.

    Results are the dicts and lists that the HTTP API gives as JSON. What cannot be done raises `MileageError`.
    """

    _folder = ""
    """Left out of the names that the log gives to files."""

    def __init__(self, url: str | None = None, *, timezone: str | None = None, user: str | None = None) -> None:
        self._author = Author(who=user) if user else Author()
        self._store = open_store(load_settings(mileage_database_url=url, mileage_timezone=timezone))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.engine.dispose()

    @property
    def billing(self) -> MonthEnd:
        return MonthEnd(self._store, self._author)

    @property
    def events(self) -> EventHub:
        return EventHub(self._store, self._author)

    @property
    def jobs(self) -> Dispatch:
        return Dispatch(self._store)

    def import_files(
        self, *paths: File, replace: int | None = None, dry_run: bool = False, reason: str = "", **mapping: Any
    ) -> Row:
        """`mapping` takes the keys of a mapping file, such as `source`, `tz` and `odometer_unit`."""
        (intake, notes), files = self._intake({"source": "file"} | mapping), list(map(Path, paths))
        order = imports.Order(self._by(reason), replace, dry_run)
        return _told(
            imports.import_files(self._store, intake, files, order, " ".join(map(self._named, files))), intake, notes
        )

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
        result, new = readings.add_all(self._store, self._by(reason), self._named(path), found)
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
        group: str | None = None,
        merged: bool = False,
        spread: bool = False,
        total: bool = False,
    ) -> list[Row]:
        form = grouped.Form(_one_of(daily.By, "by", by), merged, spread, total)
        then = None if as_of is None else changes.as_of(self._store, str(as_of))
        selection = replace(self._selection(first, last, vehicle, source, group), as_of=then)
        with snapshot(self._store.engine) as connection:
            return list(grouped.report(self._store, connection, EVERYTHING, selection, form))

    def explain(self, vehicle: str, date: Date, *, source: str | None = None) -> Row:
        return explain(self._store, EVERYTHING, vehicle, self._date(date), source).as_json()

    def distance(self, vehicle: str, start: Time, until: Time, *, source: str | None = None) -> Row:
        return distance.between(self._store, EVERYTHING, vehicle, self._ms(start), self._ms(until), source)

    def trips(
        self,
        first: Date,
        last: Date,
        *,
        vehicle: str | None = None,
        source: str | None = None,
        group: str | None = None,
        purpose: str | None = None,
    ) -> list[Row]:
        wanted = None if purpose is None else _one_of(trips.Purpose, "purpose", purpose)
        return list(trips.listed(self._store, EVERYTHING, self._selection(first, last, vehicle, source, group), wanted))

    def mark_trip(self, id: int, purpose: str, *, note: str = "", reason: str = "") -> Row:
        wanted = _one_of(trips.Purpose, "purpose", purpose)
        return retrying(cuts.mark_trip, self._store, self._by(reason), id, wanted, note).as_json()

    def set_priority(self, *sources: str, vehicle: str | None = None, reason: str = "") -> Row:
        return retrying(cuts.set_priority, self._store, self._by(reason), self._now(vehicle), sources).as_json()

    def priorities(self, *, vehicle: str | None = None) -> list[Row]:
        key = self._now(vehicle)
        with snapshot(self._store.engine) as connection:
            return priorities.listed(connection, key)

    def load_zones(self, geojson: File | bytes, *, replace: bool = False, reason: str = "") -> Row:
        """From a file, or from the bytes of one."""
        from mileage.sources import zone_file  # slow to import

        if isinstance(geojson, bytes):
            name, outlines = "a request", zone_file.read_zones(geojson)
        else:
            name, outlines = str(geojson), zone_file.read_file(Path(geojson))
        return retrying(cuts.load_zones, self._store, self._by(reason), name, outlines, replace).as_json()

    def remove_zone(self, name: str, *, reason: str = "") -> Row:
        return retrying(cuts.remove_zone, self._store, self._by(reason), name).as_json()

    def zones(self) -> list[Row]:
        with snapshot(self._store.engine) as connection:
            return list(zones.listed(connection))

    def set_vehicle(
        self,
        vehicle: str,
        *,
        name: str | None = None,
        group: str | None = None,
        plate: str | None = None,
        aliases: Sequence[str] = (),
        terminals: Sequence[str] = (),
        start: Time | None = None,
        only_new: bool = False,
        reason: str = "",
    ) -> Row:
        """`start` is for the plate and the aliases. What is None stays, and an empty text takes it away.

        With `only_new`, a vehicle that has a name, a group or a plate already is refused.
        """
        entry = Entry(vehicle, name, group, plate, _several(aliases), self._start(start), _several(terminals))
        return register.enter(self._store, self._by(reason), entry, only_new).as_json()

    def load_vehicles(self, path: File, *, start: Time | None = None, reason: str = "", **mapping: Any) -> Row:
        found = read_register(
            Path(path), InputMapping().merged(**mapping), self._store.calendar.zone, self._start(start)
        )
        return register.enter_all(self._store, self._by(reason), self._named(path), found).as_json()

    def unbind(self, alias: str, *, start: Time | None = None, reason: str = "") -> Row:
        return retrying(bindings.unbind, self._store, alias, self._start(start), self._by(reason)).done.as_json()

    def vehicles(self, *, vehicle: str | None = None) -> list[Row]:
        with snapshot(self._store.engine) as connection:
            known = Register(connection, self._store.calendar)
            return list(known.rows(None if vehicle is None else known.find(vehicle) or [known.one(vehicle)]))

    def terminals(self, *, vehicle: str | None = None, held: bool = False) -> list[Row]:
        """Those that have connected to a gateway. With `held`, only those that wait to be admitted."""
        return terminal_list.listed(self._store, self._keys(vehicle), held)

    def admit(self, ids: Sequence[int], *, reason: str = "") -> Row:
        """Each gets a line in the log, and `id` is the last. It is None if all were admitted already."""
        done = admitting.admit(self._store, self._by(reason), ids)
        return done.as_json() | {"id": done.id or None}

    def hold(self, id: int, *, reason: str = "") -> Row:
        """Stop a terminal from counting, until it is admitted again."""
        return retrying(admitting.hold, self._store, self._by(reason), id).as_json()

    def readings(self, *, vehicle: str | None = None) -> list[Row]:
        return list(odometers.checked_readings(self._store, self._keys(vehicle)))

    def odometers(self, *, vehicle: str | None = None) -> list[Row]:
        return list(odometers.odometers(self._store, self._keys(vehicle)))

    def imports(self, *, limit: int = 50) -> list[Row]:
        return log.latest_imports(self._store, limit)

    def log(
        self, *, vehicle: str | None = None, after: int = 0, limit: int | None = None, newest: bool = False
    ) -> list[Row]:
        """Oldest first, or else `newest` first."""
        return log.lines(self._store, self._keys(vehicle), min(after, MAX_ID), limit, newest)

    def log_days(self, id: int) -> list[Row]:
        return log.days_of(self._store, id)

    def changes(self, after: int = 0, *, limit: int = 1000) -> Row:
        if not (0 <= after < 2**62 and 0 < limit <= MAX_CHANGES):
            raise MileageError(f"after must be 0 or a revision, and limit from 1 to {MAX_CHANGES:,}")
        return changes.feed(self._store, after, limit)

    def _by(self, reason: str) -> Author:
        return replace(self._author, reason=reason)

    def _named(self, path: File) -> str:
        return str(path).removeprefix(self._folder)

    def _keys(self, vehicle: str | None) -> list[str] | None:
        return None if vehicle is None else filters.every_key(self._store, vehicle)

    def _now(self, vehicle: str | None) -> str | None:
        now_ms = self._ms(dt.datetime.now(dt.UTC))
        return None if vehicle is None else filters.vehicle_of(self._store, vehicle, now_ms, now_ms)

    def _selection(
        self, first: Date, last: Date, vehicle: str | None, source: str | None, group: str | None
    ) -> daily.Selection:
        self._keys(vehicle)  # refuses an unknown one
        period = daily.Selection(self._date(first), self._date(last))
        return filters.narrow(self._store, EVERYTHING, period, [vehicle] if vehicle else [], source, group)[0]

    def _start(self, time: Time | None) -> int | None:
        return None if time is None else self._ms(time)

    def _ms(self, time: Time) -> int:
        return typed_time(time, self._store.calendar.zone)

    def _date(self, date: Date) -> dt.date:
        return TimeReader(self._store.calendar.zone).read_date(str(date))

    def _intake(self, mapping: dict[str, Any]) -> tuple[Intake, list[str]]:
        notes: list[str] = []
        found = filters.with_vehicle_found(self._store, InputMapping().merged(**mapping))
        return Intake(found, self._store.calendar.zone, Scope(), False, notes.append), notes


def using(store: Store, user: str | None = None, folder: str = "") -> Database:
    """For our own processes, which have a store open already."""
    database = Database.__new__(Database)
    database._store, database._author = store, Author(who=user) if user else Author()
    database._folder = folder
    return database


def _one_of(choices: type[E], what: str, given: str) -> E:
    if given not in list(choices):
        raise MileageError(f"{what} must be one of {', '.join(choices)}")
    return choices(given)


def _told(result: imports.Imported, intake: Intake, notes: Sequence[str]) -> Row:
    if intake.status == "failed" and not intake.read:
        raise MileageError(" ".join(note.removeprefix("Error: ") for note in notes[-3:]))
    found = {"changes": [change.as_row() for change in result.changes]} if result.id is None else {}
    return {"id": result.id, "status": intake.status, **vars(intake.counts), **found, "notes": list(notes)}


def _several(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)

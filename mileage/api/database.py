"""The stored days, and every way of correcting them, for programs. The commands and the routes call this too."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from mileage.accounts.scope import EVERYTHING
from mileage.api.dispatch import Dispatch
from mileage.api.event_hub import EventHub
from mileage.api.month_end import File, MonthEnd, Row, Time
from mileage.api.plain_text import ForPython
from mileage.changes import feed, log_report
from mileage.changes.log import MAX_ID, Author
from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.messages import COMMA, Message, joined
from mileage.core.settings import load_settings
from mileage.corrections import adjustments, entries, odometers, readings, undo
from mileage.corrections.entries import Done
from mileage.days.imports import importing, posted
from mileage.days.imports.import_table import ImportPeriod
from mileage.days.imports.intake import Intake
from mileage.days.imports.notes import warnings_among
from mileage.days.store import Store, open_store
from mileage.db.database import snapshot
from mileage.db.retry import retrying
from mileage.inputs.files.opening import shown_name
from mileage.inputs.mapping import Mapping as InputMapping
from mileage.inputs.sheets.reading_file import Reading, read_readings
from mileage.inputs.sheets.register_file import RegisterEntry, read_register
from mileage.inputs.sql import SqlSource
from mileage.inputs.times import TimeReader, has_only_a_date, typed_time, typed_time_on
from mileage.reports import daily, distance, filters, grouped
from mileage.reports.explain import explain
from mileage.timeline import priorities, timeline_changes, trips, zones
from mileage.vehicles import binding_changes, register_changes
from mileage.vehicles.register import Register
from mileage.vehicles.terminals import admitting, terminal_list

Date = dt.date | str
E = TypeVar("E", bound=StrEnum)
P = ParamSpec("P")

MAX_CHANGES = 10_000


class Database(ForPython):
    """The database at `url`, or else the one that the settings name. The log names `user`, or else the system user.

    Results are the dicts and lists that the HTTP API gives as JSON. What cannot be done raises `MileageError`.
    """

    def __init__(self, url: str | None = None, *, timezone: str | None = None, user: str | None = None) -> None:
        self._author = Author(who=user) if user else Author()
        self._is_for_python = True
        self._store = open_store(load_settings(mileage_database_url=url, mileage_timezone=timezone))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.engine.dispose()

    @property
    def billing(self) -> MonthEnd:
        return self._likewise(MonthEnd(self._store, self._author))

    @property
    def events(self) -> EventHub:
        return self._likewise(EventHub(self._store, self._author))

    @property
    def jobs(self) -> Dispatch:
        return self._likewise(Dispatch(self._store, self._author))

    def import_files(
        self, *paths: File, replace: int | None = None, dry_run: bool = False, reason: str = "", **mapping: Any
    ) -> Row:
        """Import the points in these files.

        `mapping` takes the keys of a mapping file, such as `source`, `tz` and `odometer_unit`.
        """
        intake, notes = self._intake({"source": "file"} | mapping)
        files = [Path(path) for path in paths]
        names = " ".join(shown_name(Path(file)) for file in files)
        order = importing.Order(self._by(reason), replace, dry_run)
        imported = importing.import_files(self._store, intake, files, order, names)
        return _import_result(imported, intake, notes)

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
        """Import the points that a query gives from the database at `url`. `mapping` is as for `import_files`."""
        intake, notes = self._intake({"source": "sql"} | mapping)
        source = SqlSource(url, query, watermark, None)
        order = importing.Order(self._by(reason), replace, dry_run)
        imported = importing.import_query(self._store, intake, source, full, order)
        return _import_result(imported, intake, notes)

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
        """Import these points. Each has the plain file's columns. If one cannot be used, none is stored."""
        intake, notes = self._intake({"source": source, "tz": tz})
        order = importing.Order(self._by(reason), replace, dry_run)
        imported = posted.import_objects(self._store, intake, list(points), order)
        return _import_result(imported, intake, notes)

    def undo_import(self, id: int, *, reason: str = "") -> Row:
        """Take the points of the import with that id out again. `held_by` lists whoever also brought some of them."""
        return undo.undo_import(self._store, self._by(reason), id).as_json()

    def undo_correction(self, id: int, *, reason: str = "") -> Row:
        """Undo the line of the log with that id."""
        return undo.undo_correction(self._store, self._by(reason), id).as_json()

    def exclude(
        self,
        vehicle: str,
        start: Time,
        until: Time,
        *,
        reason: str,
        source: str | None = None,
        bad_points: bool = False,
    ) -> Row:
        """Say that nothing was driven from `start` up to `until`, whatever points have come or will come.

        With `bad_points` only the period's points are left out, and the way across it is still measured.
        """
        from_ms = self._ms(start)
        until_ms = self._ms(until)
        return self._change(entries.exclude, reason, vehicle, from_ms, until_ms, source, bad_points)

    def adjust(
        self, vehicle: str, date: Date, km: float, *, reason: str, source: str | None = None, at: Time | None = None
    ) -> Row:
        """Add km to one of the vehicle's days, or take them off with a negative number.

        `at` is when on that day, as an instant or a time of day. A day that two customers share needs it.
        """
        day = self._date(date)
        at_ms = None if at is None else typed_time_on(day, at, self._store.calendar.zone)
        return self._change(adjustments.adjust, reason, vehicle, day, km, source, at_ms)

    def add_reading(
        self,
        vehicle: str,
        km: float,
        at: Time,
        *,
        settle: bool = False,
        new_odometer: bool = False,
        force: bool = False,
        reason: str = "",
    ) -> Row:
        """Enter what the dashboard showed. It only checks our figures, unless `settle` books the difference.

        A date alone is some time on that day. With `force` it settles even what the reports contradict.
        """
        reading = Reading(vehicle, self._ms(at), km, settle, new_odometer, has_only_a_date=has_only_a_date(at))
        return self._change(readings.add, reason, reading, force)

    def load_readings(
        self, path: File, *, settle: bool = False, force: bool = False, reason: str = "", **mapping: Any
    ) -> Row:
        """Enter a file of dashboard readings. Those that stand already are counted as `repeated`."""
        found = read_readings(Path(path), InputMapping().merged(**mapping), self._store.calendar.zone, settle)
        done, new = readings.add_all(self._store, self._by(reason), shown_name(Path(path)), found, force)
        return done.as_json() | {"new": new, "repeated": len(found) - new}

    def set_service(self, vehicle: str, km: float, *, reason: str = "") -> Row:
        """Set the odometer value at which the vehicle's next service is due."""
        return self._change(entries.set_service, reason, vehicle, km)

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
        total: bool = False,
    ) -> list[Row]:
        """The distance on the days from `first` to `last`, both included."""
        form = grouped.Form(_one_of(daily.By, "by", by), merged, total)
        then = None if as_of is None else feed.as_of(self._store, str(as_of))
        selection = replace(self._selection(first, last, vehicle, source, group), as_of=then)
        with snapshot(self._store.engine) as connection:
            return list(grouped.report(self._store, connection, EVERYTHING, selection, form))

    def explain(self, vehicle: str, date: Date, *, source: str | None = None) -> Row:
        """How one day's figure came about."""
        return explain(self._store, EVERYTHING, vehicle, self._date(date), source).as_json()

    def distance(self, vehicle: str, start: Time, until: Time, *, source: str | None = None) -> Row:
        """The vehicle's distance from one instant up to another."""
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
        """The trips of the days from `first` to `last`, both included."""
        wanted = None if purpose is None else _one_of(trips.Purpose, "purpose", purpose)
        selection = self._selection(first, last, vehicle, source, group)
        return list(trips.listed(self._store, EVERYTHING, selection, trips.Showing(wanted)))

    def mark_trip(self, id: int, purpose: str, *, note: str = "", reason: str = "") -> Row:
        """Give the trip with that id a purpose and a note."""
        wanted = _one_of(trips.Purpose, "purpose", purpose)
        return self._change(timeline_changes.mark_trip, reason, id, wanted, note)

    def set_priority(self, *sources: str, vehicle: str | None = None, reason: str = "") -> Row:
        """Set the order in which the vehicle's sources are merged, or with no vehicle the fleet's."""
        return self._change(timeline_changes.set_priority, reason, self._vehicle_now(vehicle), sources)

    def priorities(self, *, vehicle: str | None = None) -> list[Row]:
        """Every order of sources that was set, or the order that results for one vehicle."""
        key = self._vehicle_now(vehicle)
        with snapshot(self._store.engine) as connection:
            return priorities.listed(connection, key)

    def load_zones(self, geojson: File | bytes, *, replace: bool = False, reason: str = "") -> Row:
        """Load zones from a GeoJSON file, or from the bytes of one. With `replace`, all other zones are removed."""
        from mileage.inputs.documents import zone_file  # slow to import

        if isinstance(geojson, bytes):
            name: str = Message("a request")
            outlines = zone_file.read_zones(geojson)
        else:
            name = str(geojson)
            outlines = zone_file.read_file(Path(geojson))
        return self._change(timeline_changes.load_zones, reason, name, outlines, replace)

    def remove_zone(self, name: str, *, reason: str = "") -> Row:
        return self._change(timeline_changes.remove_zone, reason, name)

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
        odometer_factor: float | None = None,
        start: Time | None = None,
        only_new: bool = False,
        reason: str = "",
    ) -> Row:
        """Enter a vehicle in the register, or change it. What is None stays, and an empty text takes it away.

        `odometer_factor` multiplies the rises of its odometer, and 1 ends an earlier factor. `start` is for that, the
        plate and the aliases. With `only_new`, a vehicle that has a name, a group or a plate already is refused.
        """
        entry = RegisterEntry(
            vehicle=vehicle,
            name=name,
            group=group,
            plate=plate,
            aliases=_several(aliases),
            from_ms=self._start(start),
            terminals=_several(terminals),
            odometer_factor=odometer_factor,
        )
        return register_changes.enter(self._store, self._by(reason), entry, only_new).as_json()

    def load_vehicles(self, path: File, *, start: Time | None = None, reason: str = "", **mapping: Any) -> Row:
        """Enter a file of vehicles in the register. What stands already is passed over."""
        file_mapping = InputMapping().merged(**mapping)
        found = read_register(Path(path), file_mapping, self._store.calendar.zone, self._start(start))
        return register_changes.enter_all(self._store, self._by(reason), shown_name(Path(path)), found).as_json()

    def unbind(self, alias: str, *, start: Time | None = None, reason: str = "") -> Row:
        """Remove the binding that an alias or a phone number has from `start`, or else all of its bindings."""
        moved = retrying(binding_changes.unbind, self._store, alias, self._start(start), self._by(reason))
        return moved.done.as_json()

    def vehicles(self, *, vehicle: str | None = None) -> list[Row]:
        """The register, with a row for each plate, alias, terminal and odometer factor."""
        with snapshot(self._store.engine) as connection:
            register = Register(connection, self._store.calendar)
            if vehicle is None:
                return list(register.rows())
            keys = register.find(vehicle) or [register.one(vehicle)]  # `one` refuses an unknown vehicle
            return list(register.rows(keys))

    def terminals(self, *, vehicle: str | None = None, held: bool = False) -> list[Row]:
        """The terminals that have connected to a gateway. With `held`, only those that wait to be admitted."""
        return terminal_list.listed(self._store, self._keys(vehicle), held)

    def admit(self, ids: Sequence[int], *, reason: str = "") -> Row:
        """Make the points of these held terminals count.

        Each gets a line in the log, and `id` is the last. It is None if all were admitted already.
        """
        done = admitting.admit(self._store, self._by(reason), ids)
        return done.as_json() | {"id": done.id or None}

    def hold(self, id: int, *, reason: str = "") -> Row:
        """Stop a terminal from counting, until it is admitted again."""
        return self._change(admitting.hold, reason, id)

    def readings(self, *, vehicle: str | None = None) -> list[Row]:
        """The dashboard readings, each beside what was measured since the one before."""
        return list(odometers.checked_readings(self._store, self._keys(vehicle)))

    def odometers(self, *, vehicle: str | None = None) -> list[Row]:
        """Each vehicle's odometer now, and how far it is from its next service."""
        return list(odometers.odometers(self._store, self._keys(vehicle)))

    def imports(self, *, limit: int = 50) -> list[Row]:
        return log_report.latest_imports(self._store, limit)

    def log(
        self, *, vehicle: str | None = None, after: int = 0, limit: int | None = None, newest: bool = False
    ) -> list[Row]:
        """Oldest first, or else `newest` first."""
        return log_report.lines(self._store, self._keys(vehicle), min(after, MAX_ID), limit, newest)

    def log_days(self, id: int) -> list[Row]:
        return log_report.days_of(self._store, id)

    def changes(self, after: int = 0, *, limit: int = 1000) -> Row:
        """One page of the change feed, from the revision after `after`."""
        if not (0 <= after < 2**62 and 0 < limit <= MAX_CHANGES):
            raise MileageError(Message("after must be 0 or a revision, and limit from 1 to {most:,}", most=MAX_CHANGES))
        return feed.feed(self._store, after, limit)

    def _change(
        self, change: Callable[Concatenate[Store, Author, P], Done], reason: str, /, *args: P.args, **kwargs: P.kwargs
    ) -> Row:
        """Make a change that takes the store and its author first. It is tried again if it meets another write."""
        return retrying(change, self._store, self._by(reason), *args, **kwargs).as_json()

    def _by(self, reason: str) -> Author:
        return replace(self._author, reason=reason)

    def _keys(self, vehicle: str | None) -> list[str] | None:
        """Every key that the text may stand for, or None for all vehicles. An unknown one is refused."""
        return None if vehicle is None else filters.every_key(self._store, vehicle)

    def _vehicle_now(self, vehicle: str | None) -> str | None:
        """The vehicle that the text stands for at this moment."""
        now_ms = clock.now_ms()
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

    def _intake(self, mapping: dict[str, Any]) -> tuple[Intake, list[Message]]:
        """An intake for this mapping, and the list that will collect its notes."""
        notes: list[Message] = []
        found = filters.with_vehicle_found(self._store, InputMapping().merged(**mapping))
        return Intake(found, self._store.calendar.zone, ImportPeriod(), False, notes.append), notes


def using(store: Store, user: str | None = None) -> Database:
    """A `Database` on a store that is open already, for our own processes."""
    database = Database.__new__(Database)
    database._store = store
    database._author = Author(who=user) if user else Author()
    return database


def _one_of(choices: type[E], parameter: str, given: str) -> E:
    if given not in list(choices):
        message = Message("{parameter} must be one of {choices}", parameter=parameter, choices=joined(choices, COMMA))
        raise MileageError(message)
    return choices(given)


def _import_result(imported: importing.Imported, intake: Intake, notes: Sequence[Message]) -> Row:
    """What an import returns. One that failed before it read anything raises its last notes as an error."""
    if intake.status == "failed" and not intake.read:
        raise intake.refusal()
    result = {"id": imported.id, "status": intake.status, **vars(intake.counts)}
    if imported.id is None:  # it has no line in the log, where its changes could be looked up
        result["changes"] = [change.as_row() for change in imported.changes]
    result["notes"] = list(notes)
    result["warnings"] = warnings_among(notes)
    return result


def _several(given: Sequence[str]) -> tuple[str, ...]:
    """A single text is taken as one item, and not as its letters."""
    return (given,) if isinstance(given, str) else tuple(given)

"""Taking a tachograph import forward. Each step stores a chunk together with how far the run has come."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import json, structs

from mileage.changes.change_queue import Cause
from mileage.changes.log import Author
from mileage.core import clock
from mileage.core.errors import Invalid, MileageError, NotFound
from mileage.core.identity import is_plate_key
from mileage.core.messages import Message, verbatim
from mileage.days.imports import first_timezone, import_table
from mileage.days.imports.withdrawal import Origin
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.db import faults
from mileage.db.database import upsert
from mileage.db.labels import LabelKind
from mileage.db.retry import retrying
from mileage.events import event_schema, event_table, master_data, packages
from mileage.events.directory import Directory
from mileage.events.erasure import Erased
from mileage.events.tachograph import plan, rows, runs
from mileage.events.tachograph.runs import Progress, Watermark
from mileage.events.tachograph.source import RowFilter, Source
from mileage.inputs.documents.package_events import Record
from mileage.inputs.documents.packages import Header, ImportRequest, digest
from mileage.vehicles import plates, vehicle_keys

CHUNK_ROWS = 2500
MAX_NOTES = 20
MAX_NOTE_LENGTH = 300


def finish(store: Store, number: int, on_step: Callable[[], None] = lambda: None) -> None:
    """Take a run to its end in this process.

    A failure is raised, and also goes on the run's record. The same request then carries on from there.
    """
    try:
        with closing(Source(store.settings)) as source:
            while runs.listed(store, number)[0]["status"] == runs.RUNNING:
                step(store, source, number)
                on_step()
    except Exception as error:
        runs.fail(store, number, faults.describe(error))
        raise


def step(store: Store, source: Source, number: int) -> bool:
    """Take a run's next step. The first prepares the run, and each later one stores a chunk of one table.

    Returns whether to go on: not at the end, and not if another process has taken the same step.
    """
    with store.engine.connect() as connection:
        run = runs.read(connection, number)
    if run.status != runs.RUNNING:
        return False
    return _Step(store, source, run).take()


class _Written(NamedTuple):
    """What came of storing one chunk's events."""

    new_events: int
    import_id: int | None
    """The run's import, which begins with its first new event."""
    notes: list[Message]


class _Step:
    """One step from where the run's row says that it stands. It reads with no lock, and then commits or gives way."""

    def __init__(self, store: Store, source: Source, run: Any) -> None:
        self._store = store
        self._source = source
        self._run = run
        self._author = Author(who=run.who)
        self._request = json.decode(run.request, type=ImportRequest)
        self._progress = json.decode(run.progress, type=Progress)
        self._parts = plan.parts(self._request)
        self._problems = list[Message]()
        """One for each row that this step has rejected."""

    def take(self) -> bool:
        if not self._progress.is_prepared:
            self._prepare()
            return retrying(self._commit, [], Progress(is_prepared=True), None)

        table = self._part.table
        now_ms = clock.now_ms()
        watermark = self._progress.mark or Watermark(self._source.watermark(table), now_ms)
        chunk = self._source.read(table, self._rows_wanted(), self._progress.after, CHUNK_ROWS)
        with self._store.engine.connect() as connection:
            records = _in_scope(connection, self._request, self._records(chunk, now_ms))
        retrying(first_timezone.check_offsets, self._store, {record.offset_ms for record in records})

        part_is_finished = len(chunk) < CHUNK_ROWS
        if part_is_finished:
            next_part = Progress(is_prepared=True, part=self._progress.part + 1)
            return retrying(self._commit, records, next_part, watermark)
        next_chunk = structs.replace(self._progress, mark=watermark, after=rows.as_key(chunk[-1]["id"]))
        return retrying(self._commit, records, next_chunk, None)

    def _prepare(self) -> None:
        """Check the queries, and enter the master data if the request asks for that or names an unknown root."""
        for part in self._parts:
            self._source.check(part)
        if retrying(first_timezone.is_undecided, self._store):
            retrying(first_timezone.check_offsets, self._store, self._first_offsets_ms())
        root = self._request.import_scope.root()
        if self._request.refresh_master_data_first or not self._is_known(root):
            self._enter_master_data()
        if not self._is_known(root):
            message = Message(
                "importScope.rootSourceOrganisation: the master data has no organisation {root!r}", root=root[:70]
            )
            raise NotFound(message)

    def _first_offsets_ms(self) -> set[int]:
        """The offsets from UTC in each table's first chunk, so that a refusal comes before anything is stored."""
        now_ms = clock.now_ms()
        offsets_ms = set[int]()
        for part in self._parts:
            for row in self._source.read(part.table, self._whole_period, None, CHUNK_ROWS):
                with suppress(Invalid):  # the step that stores this chunk reports it
                    offsets_ms.update(each.offset_ms for each in rows.records(part, row, self._source.zone, now_ms))
        return offsets_ms

    def _enter_master_data(self) -> None:
        facts = master_data.facts_of(self._store, self._source.master_data(), self._source.zone, self._problems)
        name = verbatim(self._request.event_source.source_instance_key)
        retrying(master_data.enter, self._store, self._author, facts, name, is_whole=True)

    def _is_known(self, root: str) -> bool:
        """Whether the master data has this organisation. An empty root is the whole tenant, and needs none."""
        with self._store.engine.connect() as connection:
            return not root or root in Directory(connection).histories(LabelKind.ORGANISATION)

    def _rows_wanted(self) -> RowFilter:
        """A backfill reads the whole period, and so does an update that has no watermark yet."""
        with self._store.engine.connect() as connection:
            watermark = self._stored_watermark(connection)
        if self._request.mode == runs.BACKFILL or watermark is None:
            return self._whole_period

        overlap_ms = int(self._store.settings.tachograph_overlap.total_seconds() * 1000)
        by_time = self._whole_period._replace(since_ms=watermark.time_ms - overlap_ms)
        if not (self._follows_downloads and self._source.has_downloads(self._part.table)):
            return by_time
        if watermark.download is None:  # the table had no downloads then
            return self._whole_period
        return by_time._replace(download=watermark.download)

    def _records(self, chunk: list[rows.Row], now_ms: int) -> Iterator[Record]:
        """The events of the rows. A row gives all of its events or none: a wrong one goes to the problems."""
        part = self._part
        for row in chunk:
            try:
                own = list(rows.records(part, row, self._source.zone, now_ms))
            except Invalid as error:
                row_id = str(rows.as_key(row["id"]))[:70]
                self._problems.append(Message("{table}, id {id}: {error}", table=part.table, id=row_id, error=error))
            else:
                yield from own

    def _commit(self, records: list[Record], progress: Progress, watermark: Watermark | None) -> bool:
        """Store the events, the run's new progress and, at a part's end, its watermark. Returns whether to go on."""
        with day_transaction(self._store, [], cause=Cause.IMPORT) as tx:
            event_table.lock(tx.connection)
            run = runs.read(tx.connection, self._run.id)
            if run.progress != self._run.progress:  # another process has taken this step
                return False
            if runs.is_undone(tx.connection, run):
                message = Message(
                    "import {import_id} was undone before this run had finished: start it again",
                    import_id=run.import_id,
                )
                raise MileageError(message)

            written = self._write(tx, records, run.import_id)
            if watermark:
                self._move_watermark(tx.connection, watermark)
            notes = _notes_to_keep(tx.connection, [*json.decode(run.notes), *self._problems, *written.notes])
            status = runs.RUNNING
            if progress.part == len(self._parts):
                status = runs.PARTIAL if notes else runs.DONE
                import_table.change(tx.connection, written.import_id or 0, status=status)
            runs.change(
                tx.connection,
                run.id,
                status=status,
                progress=json.encode(progress).decode(),
                notes=json.encode(notes).decode(),
                received=run.received + len(records),
                stored=run.stored + written.new_events,
                repeated=run.repeated + len(records) - written.new_events,
                rejected=run.rejected + len(self._problems),
                import_id=written.import_id,
            )
        return status == runs.RUNNING

    def _write(self, tx: DayTransaction, records: list[Record], import_id: int | None) -> _Written:
        """Store those of the events that are new, as one package of the run's import."""
        if not records:
            return _Written(0, import_id, [])
        header = self._header()
        found = packages.sort_out(tx.connection, header, records)
        # No repeats are noted: each update reads some events again, and an undo has it read them all.
        found.again.clear()
        if found.new:
            if import_id is None:
                what = Message("tachograph run {number}", number=self._run.id)
                origin = packages.begin(tx.connection, self._author, header, what)
            else:
                origin = Origin(import_id, import_table.locked(tx.connection, import_id).entry)
            packages.write(tx, origin, header, found)
            import_id = origin.id
        return _Written(len(found.new), import_id, found.notes)

    def _stored_watermark(self, connection: sa.Connection) -> Watermark | None:
        stored = connection.scalar(sa.select(event_schema.watermarks.c.value).filter_by(part=self._part_key))
        return json.decode(stored, type=Watermark) if stored else None

    def _move_watermark(self, connection: sa.Connection, new: Watermark) -> None:
        """An update by time may have passed over some of a download, so it moves only the time."""
        is_update_by_time = self._request.mode == runs.UPDATE and not self._follows_downloads
        if is_update_by_time and (old := self._stored_watermark(connection)):
            new = Watermark(old.download, new.time_ms)
        upsert(connection, event_schema.watermarks, ["part"], ["value"], [(self._part_key, json.encode(new).decode())])

    def _header(self) -> Header:
        """The header of the part's packages. A MIXED request's events go under the part's own kind of source."""
        request = self._request
        part = self._part
        source = request.event_source
        if source.source_kind.upper() == plan.MIXED:
            source = structs.replace(source, source_kind=part.kind, source_key=f"{plan.TACHOGRAPH}_{part.kind}")
        return Header(
            tenant_key=request.tenant_key,
            event_source=source,
            source_group=request.source_group,
            import_scope=request.import_scope,
            event_family=part.family,
            external_package_id=f"run {self._run.id}: {part.table}",
        )

    @property
    def _part(self) -> plan.Part:
        return self._parts[self._progress.part]

    @property
    def _whole_period(self) -> RowFilter:
        from_ms, until_ms = self._request.import_scope.period_ms()
        return RowFilter(from_ms, until_ms)

    @property
    def _follows_downloads(self) -> bool:
        return self._request.acquisition_strategy == "SOURCE_PACKAGE_WATERMARK"

    @cached_property
    def _part_key(self) -> str:
        """The key of the part's watermark. Another scope, database or query has seen other rows, so it gets another."""
        source = self._header().event_source.identity()
        query = self._source.query(self._part.table)
        return digest(*source, runs.scope_key(self._request), self._part, self._source.name, query)


def _notes_to_keep(connection: sa.Connection, notes: list[str]) -> list[str]:
    """The first few in English, cut short and with no mention of an erased driver. An earlier failure's note goes."""
    mentions = Erased(connection).mentions
    first_notes = runs.without_failures(notes)[:MAX_NOTES]
    return [mentions.removed(str(note)[:MAX_NOTE_LENGTH]) for note in first_notes]


def _in_scope(connection: sa.Connection, request: ImportRequest, records: Iterable[Record]) -> list[Record]:
    """Keep the events of the request's period, and of its organisation if it names one."""
    scope = request.import_scope
    in_period = [record for record in records if scope.covers(record.time_ms)]
    if not scope.root():
        return in_period
    organisation = _Organisation(connection, scope.root(), bool(scope.include_children))
    return [record for record in in_period if organisation.has(record)]


class _Organisation:
    """An event is an organisation's if its vehicle or its driver was, at the time."""

    def __init__(self, connection: sa.Connection, key: str, with_children: bool) -> None:
        self._connection = connection
        self._key = key
        self._with_children = with_children
        self._directory = Directory(connection)
        self._plate_holders = plates.Holders(connection)
        self._spellings = dict[str, str]()

    def has(self, record: Record) -> bool:
        time_ms = record.time_ms
        driver = self._directory.driver(record.driver_key, time_ms)
        owner = self._directory.at(LabelKind.OWNER, self._vehicle(record), time_ms)
        employer = self._directory.at(LabelKind.EMPLOYER, driver, time_ms)
        return self._includes(owner, time_ms) or self._includes(employer, time_ms)

    def _includes(self, organisation: str, time_ms: int) -> bool:
        if self._with_children:
            return self._key in self._directory.upward(organisation, time_ms)
        return organisation == self._key

    def _vehicle(self, record: Record) -> str:
        """The vehicle that had the event's plate, or else the event's own key in its stored spelling."""
        key = record.vehicle_key
        if not key:
            return ""
        if is_plate_key(key) and (holder := self._plate_holders.at(key, record.time_ms)):
            return holder
        if key not in self._spellings:
            self._spellings[key] = vehicle_keys.spelling(self._connection, key) or key
        return self._spellings[key]

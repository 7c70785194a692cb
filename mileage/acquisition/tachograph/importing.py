"""Taking a tachograph import forward. Each step stores a chunk together with how far the run has come."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from msgspec import json, structs

from mileage.acquisition import master_data, packages
from mileage.acquisition.erasure import Erased
from mileage.acquisition.tachograph import plan, rows, runs
from mileage.acquisition.tachograph.runs import Mark, Progress
from mileage.acquisition.tachograph.source import Source, Wanted
from mileage.errors import Invalid, MileageError, NotFound
from mileage.identity import is_plate_key
from mileage.ingest import first_timezone
from mileage.ingest.retry import retrying
from mileage.ingest.transaction import DayTransaction, day_transaction
from mileage.ingest.withdrawal import Origin
from mileage.sources.package_events import Record
from mileage.sources.packages import Header, ImportRequest, digest
from mileage.store import event_schema, events, faults, imports, plates, vehicles
from mileage.store.change_queue import Cause
from mileage.store.database import upsert
from mileage.store.directory import Directory
from mileage.store.labels import Kind
from mileage.store.log import Author
from mileage.store.store import Store

CHUNK_ROWS, MAX_NOTES = 2500, 20


def finish(store: Store, number: int, on_step: Callable[[], None] = lambda: None) -> None:
    """In this process. A failure goes on the run's record, and the same request carries on from there."""
    try:
        with closing(Source(store.settings)) as source:
            while runs.listed(store, number)[0]["status"] == runs.RUNNING:
                step(store, source, number)
                on_step()
    except Exception as error:
        runs.fail(store, number, faults.describe(error))
        raise


def step(store: Store, source: Source, number: int) -> bool:
    """Returns whether to go on: not at the end, and not if another process has taken the same step."""
    with store.engine.connect() as connection:
        run = runs.read(connection, number)
    return run.status == runs.RUNNING and _Step(store, source, run).take()


class _Step:
    def __init__(self, store: Store, source: Source, run: Any) -> None:
        self._store, self._source, self._run, self._author = store, source, run, Author(who=run.who)
        self._request, self._at = json.decode(run.request, type=ImportRequest), json.decode(run.progress, type=Progress)
        self._parts, self._problems = plan.parts(self._request), list[str]()

    def take(self) -> bool:
        if not self._at.is_prepared:
            self._prepare()
            return retrying(self._commit, [], Progress(is_prepared=True), None)
        table, now_ms = self._parts[self._at.part].table, int(time.time() * 1000)
        mark = self._at.mark or Mark(self._source.watermark(table), now_ms)
        found = self._source.read(table, self._wanted(table), self._at.after, CHUNK_ROWS)
        with self._store.engine.connect() as connection:
            records = list(_in_scope(connection, self._request, self._records(found, now_ms)))
        retrying(first_timezone.check_offsets, self._store, {each.offset_ms for each in records})
        if len(found) < CHUNK_ROWS:
            return retrying(self._commit, records, Progress(True, self._at.part + 1), mark)
        return retrying(self._commit, records, Progress(True, self._at.part, mark, rows.as_key(found[-1]["id"])), None)

    def _prepare(self) -> None:
        for part in self._parts:
            self._source.check(part)
        if retrying(first_timezone.is_undecided, self._store):
            retrying(first_timezone.check_offsets, self._store, self._first_offsets_ms())
        root = self._request.import_scope.root()
        if self._request.refresh_master_data_first or not self._is_known(root):
            facts = master_data.facts_of(self._store, self._source.master_data(), self._source.zone, self._problems)
            name = self._request.event_source.source_instance_key
            retrying(master_data.enter, self._store, self._author, facts, name, True)
        if not self._is_known(root):
            raise NotFound(f"importScope.rootSourceOrganisation: the master data has no organisation {root[:70]!r}")

    def _first_offsets_ms(self) -> set[int]:
        """Of each table's first chunk, so that a refusal comes before even the master data is stored."""
        now_ms = int(time.time() * 1000)
        offsets_ms = set[int]()
        wanted = Wanted(*self._request.import_scope.period_ms(), None, None)
        for part in self._parts:
            for row in self._source.read(part.table, wanted, None, CHUNK_ROWS):
                with suppress(Invalid):  # the step that stores this chunk reports it
                    offsets_ms.update(each.offset_ms for each in rows.records(part, row, self._source.zone, now_ms))
        return offsets_ms

    def _is_known(self, root: str) -> bool:
        with self._store.engine.connect() as connection:
            return not root or root in Directory(connection).histories(Kind.ORGANISATION)

    def _wanted(self, table: str) -> Wanted:
        """An update that has no watermark yet reads everything."""
        period_ms, query = self._request.import_scope.period_ms(), sa.select(event_schema.watermarks.c.value)
        with self._store.engine.connect() as connection:
            stored = connection.scalar(query.filter_by(part=self._part_key))
        if self._request.mode == runs.BACKFILL or stored is None:
            return Wanted(*period_ms, None, None)
        mark, by_download = (
            json.decode(stored, type=Mark),
            self._follows_downloads and self._source.has_downloads(table),
        )
        if by_download and mark.download is None:  # it had none then
            return Wanted(*period_ms, None, None)
        since_ms = mark.time_ms - int(self._store.settings.tachograph_overlap.total_seconds() * 1000)
        return Wanted(*period_ms, mark.download if by_download else None, since_ms)

    def _records(self, found: list[rows.Row], now_ms: int) -> Iterator[Record]:
        part = self._parts[self._at.part]
        for row in found:
            try:
                yield from list(rows.records(part, row, self._source.zone, now_ms))
            except Invalid as error:
                self._problems.append(f"{part.table}, id {rows.as_key(row['id'])!s:.70}: {error}")

    def _commit(self, records: list[Record], progress: Progress, mark: Mark | None) -> bool:
        with day_transaction(self._store, [], cause=Cause.IMPORT) as tx:
            events.lock(tx.connection)
            if (run := runs.read(tx.connection, self._run.id)).progress != self._run.progress:
                return False
            if runs.is_undone(tx.connection, run):
                raise MileageError(f"import {run.import_id} was undone before this run had finished: start it again")
            notes, stored, import_id = [*json.decode(run.notes), *self._problems], 0, run.import_id
            if records:
                stored, import_id = self._write(tx, records, import_id, notes)
            if mark:
                self._move_watermark(tx.connection, mark)
            rejected, status = run.rejected + len(self._problems), runs.RUNNING
            notes = [note[:300] for note in notes if not note.startswith("Failed: ")][:MAX_NOTES]
            notes = list(map(Erased(tx.connection).mentions.removed, notes))
            if progress.part == len(self._parts):
                status = runs.PARTIAL if notes else runs.DONE
                imports.change(tx.connection, import_id or 0, status=status)
            counts = run.received + len(records), run.stored + stored, run.repeated + len(records) - stored
            texts = {"progress": json.encode(progress).decode(), "notes": json.encode(notes).decode()}
            rest = dict(zip(event_schema.COUNTS, counts, strict=True)) | {"rejected": rejected, "import_id": import_id}
            runs.change(tx.connection, run.id, status=status, **texts, **rest)
        return status == runs.RUNNING

    def _write(
        self, tx: DayTransaction, records: list[Record], import_id: int | None, notes: list[str]
    ) -> tuple[int, int | None]:
        """Returns how many are new, and the run's import, which begins with its first new event."""
        found = packages.sort_out(tx.connection, header := self._header(), records)
        found.again.clear()  # each update reads some again, and an undo has it read them all
        if found.new:
            if import_id is None:
                origin = packages.begin(tx.connection, self._author, header, f"tachograph run {self._run.id}")
            else:
                origin = Origin(import_id, imports.locked(tx.connection, import_id).entry)
            packages.write(tx, origin, header, found)
            import_id = origin.id
        notes += found.notes
        return len(found.new), import_id

    def _move_watermark(self, connection: sa.Connection, mark: Mark) -> None:
        """An update by time may have passed over some of a download, so it moves only the time."""
        query = sa.select(event_schema.watermarks.c.value).filter_by(part=self._part_key)
        if self._request.mode == runs.UPDATE and not self._follows_downloads and (old := connection.scalar(query)):
            mark = Mark(json.decode(old, type=Mark).download, mark.time_ms)
        upsert(connection, event_schema.watermarks, ["part"], ["value"], [(self._part_key, json.encode(mark).decode())])

    def _header(self) -> Header:
        request, part, source = self._request, self._parts[self._at.part], self._request.event_source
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
    def _follows_downloads(self) -> bool:
        return self._request.acquisition_strategy == "SOURCE_PACKAGE_WATERMARK"

    @cached_property
    def _part_key(self) -> str:
        """Another scope, database or query has seen other rows, so it has a watermark of its own."""
        part, source = self._parts[self._at.part], self._header().event_source.identity()
        return digest(*source, runs.scope_key(self._request), part, self._source.name, self._source.query(part.table))


def _in_scope(connection: sa.Connection, request: ImportRequest, records: Iterator[Record]) -> Iterator[Record]:
    """An event is an organisation's if its vehicle or its driver was, at the time."""
    scope, directory, spellings = request.import_scope, Directory(connection), dict[str, str]()
    root, holders = scope.root(), scope.root() and plates.Holders(connection)
    for record in (record for record in records if scope.covers(record.time_ms)):
        if not holders:
            yield record
            continue
        key, time_ms = record.vehicle_key, record.time_ms
        if key and key not in spellings:
            spellings[key] = vehicles.spelling(connection, key) or key
        vehicle = (is_plate_key(key) and holders.at(key, time_ms)) or spellings.get(key, "")
        driver = directory.driver(record.driver_key, time_ms)
        own = directory.at(Kind.OWNER, vehicle, time_ms), directory.at(Kind.EMPLOYER, driver, time_ms)
        if root in own or (scope.include_children and any(root in directory.upward(each, time_ms) for each in own)):
            yield record

"""The record of each tachograph import, which holds how far it has come, and which of them are due."""

from typing import Any

import sqlalchemy as sa
from msgspec import Struct, json, structs

from mileage.changes import log
from mileage.core import clock
from mileage.core.errors import NotFound
from mileage.days.imports import import_table
from mileage.days.store import Store
from mileage.db.database import add_row, transaction
from mileage.events import event_schema, event_table, free_text
from mileage.events.erasure import Erased
from mileage.events.tachograph.source import Key
from mileage.inputs.documents.packages import ImportRequest, digest

RUNNING, DONE, PARTIAL, FAILED = "running", import_table.DONE, import_table.PARTIAL, import_table.FAILED
BACKFILL, UPDATE = "INITIAL_BACKFILL", "INCREMENTAL_UPDATE"
STALLED_MS = 300_000
"""A run that has not moved for this long has lost its worker."""
COLUMNS = ["runId", "status", "mode", "source", "started", *event_schema.COUNTS, "rejected", "importId", "notes"]

_RUNS, _RUN = event_schema.runs, event_schema.runs.c


class Watermark(Struct):
    """Everything before it is stored."""

    download: Key
    time_ms: int


class Progress(Struct):
    """It is stored, so fields are only ever added, with a default."""

    is_prepared: bool = False
    part: int = 0
    mark: Watermark | None = None
    """What the part's watermark will be, found before its first row was read."""
    after: Key = None


def begin(store: Store, request: ImportRequest, who: str) -> int:
    """Returns the run of the same request that has not finished, or else a new one."""
    job, now_ms = _job(request), clock.now_ms()
    with transaction(store.engine) as connection:
        event_table.admit(connection, request.tenant_key)
        text = free_text.cleaned_request(json.encode(request).decode(), Erased(connection).mentions)
        query = sa.select(_RUNS).filter_by(job=job).where(_RUN.status.in_([RUNNING, FAILED]))
        for run in connection.execute(query.order_by(_RUN.id.desc())).all():
            if run.request == text and not is_undone(connection, run):
                change(connection, run.id, status=RUNNING)
                return int(run.id)
        counts = dict.fromkeys((*event_schema.COUNTS, "rejected"), 0)
        start = {"status": RUNNING, "started_ms": now_ms, "touched_ms": now_ms, "progress": "{}", "notes": "[]"}
        return add_row(connection, _RUNS, job=job, who=who, request=text, **start, **counts)


def read(connection: sa.Connection, number: int) -> Any:
    if (run := connection.execute(sa.select(_RUNS).filter_by(id=min(number, log.MAX_ID))).first()) is None:
        raise NotFound(f"there is no run {number}: `mileage tachograph runs` lists them")
    return run


def change(connection: sa.Connection, number: int, **values: object) -> None:
    connection.execute(_RUNS.update().filter_by(id=number).values(touched_ms=clock.now_ms(), **values))


def fail(store: Store, number: int, why: str) -> None:
    with transaction(store.engine) as connection:
        event_table.lock(connection)
        if (run := read(connection, number)).status == RUNNING:
            notes = [note for note in json.decode(run.notes) if not note.startswith("Failed: ")]
            change(connection, number, status=FAILED, notes=json.encode([*notes, f"Failed: {why}"]).decode())


def is_undone(connection: sa.Connection, run: Any) -> bool:
    return bool(run.import_id and import_table.locked(connection, run.import_id).fate)


def due(store: Store, now_ms: int) -> list[int]:
    """Runs to carry on with, and a new update of each open-ended import whose last run is old enough."""
    every = store.settings.tachograph_update_every
    if store.settings.tachograph_database_url is None:
        return []
    with store.engine.connect() as connection:
        newest = sa.select(sa.func.max(_RUN.id)).group_by(_RUN.job)
        found = connection.execute(sa.select(_RUNS).where(_RUN.id.in_(list(connection.scalars(newest))))).all()
    numbers = []
    for run in found:
        request = json.decode(run.request, type=ImportRequest)
        idle_ms = abs(now_ms - run.touched_ms)  # a time in the future is from a wrong clock, and is not waited for
        if run.status == RUNNING:
            numbers += [begin(store, request, run.who)] if idle_ms > STALLED_MS else []
        elif every and idle_ms >= every.total_seconds() * 1000 and not request.import_scope.occurred_to:
            update = request if run.status == FAILED else structs.replace(request, mode=UPDATE)
            numbers.append(begin(store, update, run.who if run.status == FAILED else "schedule"))
    return numbers


def listed(store: Store, number: int | None = None, limit: int = 50) -> list[dict[str, Any]]:
    """That one, or else the latest."""
    with store.engine.connect() as connection:
        latest = sa.select(_RUNS).order_by(_RUN.id.desc()).limit(limit)
        found = connection.execute(latest).all()[::-1] if number is None else [read(connection, number)]
    rows = []
    for run in found:
        request, started = (
            json.decode(run.request, type=ImportRequest),
            store.calendar.show(run.started_ms // 1000 * 1000),
        )
        head = run.id, run.status, request.mode, request.event_source.source_instance_key, started
        counts = run.received, run.stored, run.repeated, run.rejected
        rows.append(dict(zip(COLUMNS, (*head, *counts, run.import_id, json.decode(run.notes)), strict=True)))
    return rows


def _job(request: ImportRequest) -> str:
    """The same for a backfill and its updates."""
    return digest(*request.event_source.identity(), scope_key(request), sorted(set(request.event_families)))


def scope_key(request: ImportRequest) -> tuple[object, ...]:
    scope = request.import_scope
    return scope.root(), bool(scope.root() and scope.include_children), *scope.period_ms()

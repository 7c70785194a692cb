"""Working out the fleet summary and the jobs' progress afresh, and telling what differed."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.changes import revisions, sequencer
from mileage.days.store import Store
from mileage.db.database import BY_VEHICLE, batched, select_in, transaction
from mileage.db.retry import retrying
from mileage.jobs import job_progress, job_updates
from mileage.jobs.rules.job import Progress
from mileage.reports import fleet_summary, report_schema
from mileage.vehicles import vehicle_schema

VEHICLES_AT_ONCE = 100


class Difference(NamedTuple):
    vehicle: str
    what: str
    stored: str
    rebuilt: str


def rebuild(store: Store, on_progress: Callable[[int, int], None] = lambda done, total: None) -> Iterator[Difference]:
    """A vehicle that changes meanwhile is rebuilt too, but its differences are not told."""
    job_updates.update_due(store, job_updates.ALL)
    with store.engine.connect() as connection:
        with_jobs = set(job_progress.every_vehicle(connection))
        every = sorted({*connection.scalars(sa.select(vehicle_schema.vehicles.c.vehicle_key)), *with_jobs})
    for number, some in enumerate(batched(every, VEHICLES_AT_ONCE)):
        on_progress(number * VEHICLES_AT_ONCE, len(every))
        retrying(sequencer.summarise, store)
        yield from retrying(_summaries, store, list(some))
        for derived, was_settled in job_updates.redo(store, [vehicle for vehicle in some if vehicle in with_jobs]):
            now = {each.job.id: each for each in derived.queue}
            for name in sorted({*derived.before, *now}) if was_settled else ():
                if (pair := (derived.before.get(name), now.get(name)))[0] != pair[1]:
                    yield Difference(derived.vehicle, f"job {name}", *map(_described, pair))


def _summaries(store: Store, vehicles: list[str]) -> list[Difference]:
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        before, months = _stored(connection, vehicles), defaultdict[str, fleet_summary.Months](lambda: defaultdict(set))
        sql = f"SELECT DISTINCT vehicle_key, source, SUBSTR(stat_date, 1, 7) FROM mileage_day {BY_VEHICLE}"
        for vehicle, source, month in [
            *select_in(connection, sql + " WHERE vehicle_key IN ({keys})", keys=vehicles),
            *before,
        ]:
            months[source][vehicle] |= {month} - {""}
        for source, some in months.items():
            fleet_summary.refresh(connection, store.calendar, source, some)
        after = _stored(connection, vehicles)
        differing = sorted(key for key in {*before, *after} if before.get(key) != after.get(key))
        changing = sequencer.unsummarised_vehicles(connection) if differing else set()
    return [
        Difference(
            key[0], f"{key[2] or 'newest day'} in {key[1]}", before.get(key, "nothing"), after.get(key, "nothing")
        )
        for key in differing
        if key[0] not in changing
    ]


def _stored(connection: sa.Connection, vehicles: list[str]) -> dict[tuple[str, str, str], str]:
    """By vehicle, source and month, which is empty for the newest day."""
    newest, sums, found = report_schema.fleet_summary.c, report_schema.month_sums.c, dict[tuple[str, str, str], str]()
    queries: list[Any] = [
        sa.select(newest.vehicle_key, newest.source, sa.literal(""), newest.stat_date, newest.earlier_m, newest.plate),
        sa.select(sums.vehicle_key, sums.source, sums.month, *list(sums)[3:]),
    ]
    for query in queries:
        for row in connection.execute(query.where(query.selected_columns[0].in_(vehicles))):
            found[row[:3]] = ", ".join(f"{name} {value}" for name, value in zip(row._fields[3:], row[3:], strict=True))
    return found


def _described(progress: Progress | None) -> str:
    if progress is None:
        return "nothing"
    return (
        f"{progress.status}, {progress.done_m / 1000:.3f} km, {len(progress.visits)} of {len(progress.job.stops)} stops"
    )

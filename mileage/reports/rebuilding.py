"""Working out afresh all that is stored only for speed, and telling what differed from what was stored."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import catching_up, revisions, sequencer
from mileage.core import clock
from mileage.days import day_schema, set_aside
from mileage.days.day import TrackState
from mileage.days.rounds import in_rounds
from mileage.days.store import Store
from mileage.db.blobs import Unreadable
from mileage.db.database import BY_VEHICLE, batched, select_in, transaction
from mileage.db.retry import retrying
from mileage.findings import updating
from mileage.findings.finding import Finding
from mileage.jobs import job_progress, job_updates
from mileage.jobs.rules.job import Progress
from mileage.reports import fleet_summary, report_schema
from mileage.reports.month_sums import Sums
from mileage.speed_map import map_schema, map_upkeep
from mileage.timeline import profile_upkeep
from mileage.timeline.profiles import Stamped
from mileage.vehicles import vehicle_schema

VEHICLES_AT_ONCE = 100
_NOTHING = "nothing"
_DAMAGED = "damaged"


class Difference(NamedTuple):
    vehicle: str
    what: str
    stored: str
    rebuilt: str


class _SummaryKey(NamedTuple):
    vehicle: str
    source: str
    month: str
    """Empty for the row of the newest day."""


def rebuild(store: Store, on_progress: Callable[[int, int], None] = lambda done, total: None) -> Iterator[Difference]:
    """Rebuild every vehicle, a batch at a time, and give what differed from what was stored.

    A vehicle that changes meanwhile is rebuilt too, but its differences are not given.
    """
    catching_up.catch_up(store, catching_up.ALL_JOBS)
    with store.engine.connect() as connection:
        with_jobs = set(job_progress.every_vehicle(connection))
        with_points = connection.scalars(sa.select(vehicle_schema.vehicles.c.vehicle_key))
        vehicles = sorted({*with_points, *with_jobs})
    for number, batch in enumerate(batched(vehicles, VEHICLES_AT_ONCE)):
        on_progress(number * VEHICLES_AT_ONCE, len(vehicles))
        yield from _rebuild_days(store, list(batch))
        retrying(sequencer.summarise, store)
        yield from retrying(_rebuild_summaries, store, list(batch))
        yield from _rebuild_jobs(store, [vehicle for vehicle in batch if vehicle in with_jobs])
    if store.settings.mileage_speed_map:
        yield from _rebuild_map_sums(store)
    for stored, rebuilt in updating.rebuild(store):
        yield Difference(
            rebuilt.vehicle, f"finding {rebuilt.id}", _described_finding(stored), _described_finding(rebuilt)
        )


def _rebuild_days(store: Store, vehicles: list[str]) -> Iterator[Difference]:
    """Replay each track of these vehicles, for its profile and its passes. A sealed day stays as it is."""
    day = day_schema.days.c
    has_track = day.track_state != TrackState.SEALED.value
    for keys in in_rounds(store, day.vehicle_key.in_(vehicles) & has_track & set_aside.lacks(day_schema.days)):
        for key, (before, after) in sorted(profile_upkeep.rebuild(store, keys, clock.now_s()).items()):
            stored = _described_profile(before) if before else _DAMAGED
            rebuilt = _described_profile(after) if after else _NOTHING
            yield Difference(key.vehicle, f"profile of {key.date} in {key.source}", stored, rebuilt)
        if not store.settings.mileage_speed_map:
            continue
        for key, (had, has) in sorted(map_upkeep.find_afresh(store, keys, clock.now_s()).items()):
            stored = _DAMAGED if had is None else f"{had} passes"
            yield Difference(key.vehicle, f"speed map of {key.date} in {key.source}", stored, f"{has} passes")


def _described_profile(stamped: Stamped) -> str:
    sections = stamped.profile.sections
    return f"{sum(section.piece.metres for section in sections) / 1000:.3f} km in {len(sections)} sections"


def _rebuild_map_sums(store: Store) -> Iterator[Difference]:
    with store.engine.connect() as connection:
        dates = set(connection.scalars(sa.select(map_schema.cells.c.stat_date).distinct()))
        dates.update(connection.scalars(sa.select(map_schema.passes.c.stat_date).distinct()))
    for day in sorted(dates):
        try:
            differing = map_upkeep.sum_afresh(store, day)
        except Unreadable:  # the passes of a day that is set aside, which upkeep lists
            continue
        if differing:
            yield Difference("", f"speed map of {day}", f"{differing} other sums", "the sums of its passes")


def _rebuild_summaries(store: Store, vehicles: list[str]) -> list[Difference]:
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        before = _read_summaries(connection, vehicles)
        for source, months in _months_by_source(connection, vehicles, before).items():
            fleet_summary.refresh(connection, store.calendar, source, months)
        after = _read_summaries(connection, vehicles)
        differing = sorted(key for key in {*before, *after} if before.get(key) != after.get(key))
        changing = sequencer.unsummarised_vehicles(connection) if differing else set()

    differences = []
    for key in differing:
        if key.vehicle not in changing:
            what = f"{key.month or 'newest day'} in {key.source}"
            differences.append(Difference(key.vehicle, what, before.get(key, _NOTHING), after.get(key, _NOTHING)))
    return differences


def _months_by_source(
    connection: sa.Connection, vehicles: list[str], stored: Iterable[_SummaryKey]
) -> dict[str, fleet_summary.Months]:
    """Give every month that has days or a stored sum. A vehicle that has only a stored newest day has an empty set."""
    sql = f"SELECT DISTINCT vehicle_key, source, SUBSTR(stat_date, 1, 7) FROM mileage_day {BY_VEHICLE}"
    with_days = select_in(connection, sql + " WHERE vehicle_key IN ({keys})", keys=vehicles)
    found: dict[str, fleet_summary.Months] = {}
    for vehicle, source, month in [*with_days, *stored]:
        months = found.setdefault(source, {}).setdefault(vehicle, set())
        if month:
            months.add(month)
    return found


def _read_summaries(connection: sa.Connection, vehicles: list[str]) -> dict[_SummaryKey, str]:
    """Describe each stored row of these vehicles, as in "distance_m 1200, days 3"."""
    found = {}
    newest = report_schema.fleet_summary
    for row in connection.execute(sa.select(newest).where(newest.c.vehicle_key.in_(vehicles))).mappings():
        key = _SummaryKey(row["vehicle_key"], row["source"], "")
        found[key] = _described_row(row, ("stat_date", "earlier_m", "plate"))
    sums = report_schema.month_sums
    for row in connection.execute(sa.select(sums).where(sums.c.vehicle_key.in_(vehicles))).mappings():
        key = _SummaryKey(row["vehicle_key"], row["source"], row["month"])
        found[key] = _described_row(row, Sums._fields)
    return found


def _described_row(row: sa.RowMapping, columns: Iterable[str]) -> str:
    return ", ".join(f"{name} {row[name]}" for name in columns)


def _rebuild_jobs(store: Store, vehicles: list[str]) -> Iterator[Difference]:
    for derived, was_settled in job_updates.redo(store, vehicles):
        if not was_settled:
            continue
        rebuilt_by_id = {progress.job.id: progress for progress in derived.queue}
        for job_id in sorted({*derived.before, *rebuilt_by_id}):
            stored = derived.before.get(job_id)
            rebuilt = rebuilt_by_id.get(job_id)
            if stored != rebuilt:
                yield Difference(derived.vehicle, f"job {job_id}", _described_job(stored), _described_job(rebuilt))


def _described_job(progress: Progress | None) -> str:
    if progress is None:
        return _NOTHING
    stops = f"{len(progress.visits)} of {len(progress.job.stops)} stops"
    return f"{progress.status}, {progress.done_m / 1000:.3f} km, {stops}"


def _described_finding(finding: Finding | None) -> str:
    if finding is None:
        return _NOTHING
    return f"{finding.kind}, {finding.status}, {sum(part.metres for part in finding.parts) / 1000:.3f} km"

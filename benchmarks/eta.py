"""Real trips replayed as jobs, each day's with a pace that is learned only from the days before it.

Give each fleet's files as one pattern, such as 'truck_*.csv.gz'. Every trip whose ends are a kilometre or more apart
is a job with one stop, at its end. The ETA is asked at its start and after each quarter, and compared with the arrival
that the track then shows. The baseline is the straight line over the mean speed of the earlier days' trips.
"""

import argparse
import glob
import tempfile
from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa

from benchmarks.harness import percentile, save
from mileage.api.database import using
from mileage.days import day_schema
from mileage.days.day import DayKey
from mileage.days.store import Store, open_store
from mileage.db.database import snapshot
from mileage.distance.pieces import Piece
from mileage.jobs import fleet_pace, job_progress
from mileage.jobs.rules import pace, visits
from mileage.jobs.rules.forecast import forecasts
from mileage.jobs.rules.job import Job, Progress, Seen, Stop, straight_m
from scripts.stack import settings_from

LEAST_M, QUARTERS = 1000, (0, 0.25, 0.5, 0.75)


class Error(NamedTuple):
    """In minutes, either way."""

    learned: float
    default: float
    baseline: float
    is_in_range: bool


def errors(trip: list[Piece], day: date, learned: pace.Pace, m_per_ms: float) -> Iterator[Error]:
    start, end = trip[0].start, trip[-1].end
    if not (start and end and straight_m(start, end) >= LEAST_M):
        return
    job = Job("", "", trip[0].start_ms, (Stop("", end),))
    visits.follow([whole := Progress(job)], 0, lambda *_: iter(trip), 0)
    for share in QUARTERS if (arrived_ms := whole.end_ms) else ():
        asked_ms = job.started_ms + share * ((arrived_ms or 0) - job.started_ms)
        piece = next(each for each in trip if each.end_ms > asked_ms)
        if piece.start and arrived_ms:
            seen = Seen("", day, 0, 0, piece.start_ms, piece.start, piece.start_ms)
            queue = [Progress(job, job.started_ms)]
            eta = forecasts(queue, seen, learned)[job.id].arrivals[0]
            plain = forecasts(queue, seen, pace.DEFAULT)[job.id].arrivals[0]
            times_ms = eta.likeliest_ms, plain.likeliest_ms, piece.start_ms + straight_m(piece.start, end) / m_per_ms
            first, second, third = (abs(each - arrived_ms) / 60_000 for each in times_ms)
            yield Error(first, second, third, eta.earliest_ms <= arrived_ms <= eta.latest_ms)


def replay(store: Store) -> dict[str, Any]:
    found, jobs, metres, duration_ms = list[Error](), 0, 0, 0
    with snapshot(store.engine) as connection:
        keys = [DayKey._make(row) for row in connection.execute(sa.select(*day_schema.days.primary_key))]
        for day in sorted({key.date for key in keys}):
            trips = [trip for key in keys if key.date == day for trip in fleet_pace.trips_of(store, connection, key)]
            known = fleet_pace.learn(store, connection, day, job_progress.learned(connection))
            for trip in trips if known and duration_ms else ():
                found += (own := list(errors(trip, day, known.legs if known else (), metres / duration_ms)))
                jobs += bool(own)
            driven = [trip for trip in trips if not all(piece.silent for piece in trip)]
            metres += sum(piece.metres for trip in driven for piece in trip)
            duration_ms += sum(trip[-1].end_ms - trip[0].start_ms for trip in driven)
    result: dict[str, Any] = {"jobs": jobs, "etas": len(found)}
    for name in Error._fields[:3]:
        result[name] = [round(percentile([getattr(each, name) for each in found], share), 1) for share in (0.5, 0.9)]
    return result | {"in_range": round(sum(each.is_in_range for each in found) / len(found), 2)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleets", nargs="+", metavar="PATTERN")
    results = {}
    for pattern in parser.parse_args().fleets:
        with tempfile.TemporaryDirectory() as folder:
            opened = open_store(settings_from({"MILEAGE_DATABASE_URL": f"sqlite:///{folder}/eta.db"}))
            using(opened).import_files(*sorted(glob.glob(pattern)))
            results[pattern] = replay(opened)
            print(pattern, "(median and p90, in minutes)", results[pattern])
    save("eta", results)

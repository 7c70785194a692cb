"""Learning the fleet's pace from a sample of its days before today, and keeping it up to date."""

import hashlib
import logging
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import revisions
from mileage.core import clock
from mileage.days import day_schema
from mileage.days.day import DayKey, TrackState
from mileage.days.store import Store
from mileage.db.blobs import Unreadable
from mileage.db.database import snapshot, transaction
from mileage.db.retry import retrying
from mileage.distance import trips
from mileage.distance.pieces import END_MS, Piece
from mileage.jobs import job_progress
from mileage.jobs.job_progress import Learned
from mileage.jobs.rules import pace
from mileage.timeline.timeline import Timeline

HISTORY = timedelta(28)
LEAST_M = 2000
"""A day with less is not sampled."""

# Replaying so many takes a few seconds.
MOST_DAYS = 200
MOST_POINTS = 200_000

_DAY = day_schema.days.c

log = logging.getLogger(__name__)


class _Sample(NamedTuple):
    metres_by_day: dict[DayKey, int]
    is_ample: bool
    """There were more days than it could take."""


def refresh(store: Store, is_in_a_hurry: bool) -> None:
    """Learn and store the pace, if that is due. One who is in a hurry makes do with any ample pace, however old.

    A new pace shows at once, and reaches the change feed as each vehicle is derived.
    """
    today = clock.today(store.calendar.zone)
    with snapshot(store.engine) as connection:
        known = job_progress.learned(connection)
        if known.is_ample and is_in_a_hurry:
            return
        try:
            new = learn(store, connection, today, known)
        except Unreadable as error:
            log.error("The fleet's pace stays as it is today, since %s", error)
            new = Learned(known.legs, today, is_ample=True, digest="")
    if new:
        retrying(_write, store, new, moves_etas=new.legs != known.legs)


def learn(store: Store, connection: sa.Connection, today: date, known: Learned) -> Learned | None:
    """The pace as of today, or None if the known one still holds.

    An ample history is sampled once a day, and a short one whenever it changes.
    """
    if known.is_ample and known.date == today:
        return None
    sample = _sample(connection, today)
    digest = hashlib.sha256(repr(list(sample.metres_by_day.items())).encode()).hexdigest()
    if digest == known.digest and not sample.is_ample:
        return None
    sampled_trips = (trip for key in sample.metres_by_day for trip in trips_of(store, connection, key))
    return Learned(list(pace.learned(sampled_trips)), today, sample.is_ample, digest)


def trips_of(store: Store, connection: sa.Connection, key: DayKey) -> Iterator[list[Piece]]:
    """The pieces of each trip of this day, but for the short ones."""
    calendar = store.calendar
    timeline = Timeline.read(store, connection, key.vehicle, [key.source]).with_positions()
    stop_ms = int(store.settings.mileage_trip_stop.total_seconds() * 1000)
    midnight_ms = calendar.midnight_ms(key.date)
    found = trips.trips(timeline.pieces, midnight_ms, calendar.end_ms(key.date), stop_ms, calendar)
    return (trip.pieces for trip in found if trip.start_ms >= midnight_ms and not trip.is_short)


def _sample(connection: sa.Connection, today: date) -> _Sample:
    """Some days of the last four weeks that have any. The last digits of their metres pick them, as if by chance."""
    newest = connection.scalar(sa.select(sa.func.max(_DAY.stat_date)).where(_DAY.stat_date < today)) or today
    query = (
        sa.select(_DAY.stat_date, _DAY.source, _DAY.vehicle_key, _DAY.distance_m, _DAY.points)
        .where(
            _DAY.stat_date > newest - HISTORY,
            _DAY.stat_date < today,
            _DAY.distance_m >= LEAST_M,
            _DAY.counted_in.is_(None),
            _DAY.lat_e7.is_not(None),
            _DAY.track_state != TrackState.SEALED.value,
        )
        .order_by(_DAY.distance_m % 997, *day_schema.days.primary_key)
        .limit(MOST_DAYS)
    )
    rows = connection.execute(query).all()

    metres_by_day: dict[DayKey, int] = {}
    points = 0
    for row in rows:
        if points >= MOST_POINTS:
            return _Sample(metres_by_day, is_ample=True)
        metres_by_day[DayKey(row.stat_date, row.source, row.vehicle_key)] = row.distance_m
        points += row.points
    return _Sample(metres_by_day, is_ample=len(rows) == MOST_DAYS)


def _write(store: Store, new: Learned, moves_etas: bool) -> None:
    with transaction(store.engine) as connection:
        revisions.lock(connection)
        job_progress.write_learned(connection, new)
        if moves_etas:
            watches = {
                progress.job.vehicle: watched.watch for progress, watched in job_progress.active(connection, None)
            }
            for watch in watches.values():
                watch.mark_due(clock.now_ms(), END_MS)
            job_progress.write_watches(connection, watches)

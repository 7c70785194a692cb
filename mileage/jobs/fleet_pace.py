"""Learning the fleet's pace from a sample of its days before today."""

import hashlib
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import accumulate

import sqlalchemy as sa

from mileage.days import day_schema
from mileage.days.day import DayKey, TrackState
from mileage.days.store import Store
from mileage.distance import trips
from mileage.distance.pieces import Piece
from mileage.jobs.job_progress import Learned
from mileage.jobs.rules import pace
from mileage.timeline.timeline import Timeline

HISTORY = timedelta(28)
MOST_DAYS, MOST_POINTS, LEAST_M = 200, 200_000, 2000
"""Replaying so many takes a few seconds."""

_DAY = day_schema.days.c


def learn(store: Store, connection: sa.Connection, today: date, known: Learned) -> Learned | None:
    """None if what is known still holds. An ample history is sampled once a day, and a short one when it changes."""
    if known.is_ample and known.date == today:
        return None
    sample, is_ample = _sample(connection, today)
    digest = hashlib.sha256(repr(sample).encode()).hexdigest()
    if digest == known.digest and not is_ample:
        return None
    found = (trip for key, _ in sample for trip in trips_of(store, connection, key))
    return Learned(list(pace.learned(found)), today, is_ample, digest)


def trips_of(store: Store, connection: sa.Connection, key: DayKey) -> Iterator[list[Piece]]:
    timeline, calendar = Timeline.read(store, connection, key.vehicle, [key.source]), store.calendar
    stop_ms = int(store.settings.mileage_trip_stop.total_seconds() * 1000)
    found = trips.trips(timeline.pieces, calendar.midnight_ms(key.date), calendar.end_ms(key.date), stop_ms, calendar)
    return (trip.pieces for trip in found if not trip.is_short)


def _sample(connection: sa.Connection, today: date) -> tuple[list[tuple[DayKey, int]], bool]:
    """Days of the last weeks that have any, each with its metres, whose last digits pick them as if by chance."""
    newest = connection.scalar(sa.select(sa.func.max(_DAY.stat_date)).where(_DAY.stat_date < today)) or today
    query = sa.select(_DAY.stat_date, _DAY.source, _DAY.vehicle_key, _DAY.distance_m, _DAY.points).where(
        *(_DAY.stat_date > newest - HISTORY, _DAY.stat_date < today, _DAY.distance_m >= LEAST_M),
        *(_DAY.counted_in.is_(None), _DAY.lat_e7.is_not(None), _DAY.track_state != TrackState.SEALED.value),
    )
    rows = connection.execute(
        query.order_by(_DAY.distance_m % 997, *day_schema.days.primary_key).limit(MOST_DAYS)
    ).all()
    totals = accumulate((row.points for row in rows), initial=0)
    taken = [
        (DayKey(*row[:3]), row.distance_m) for row, total in zip(rows, totals, strict=False) if total < MOST_POINTS
    ]
    return taken, len(taken) < len(rows) or len(rows) == MOST_DAYS

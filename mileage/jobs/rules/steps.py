"""Keeping up with live points without replaying a track.

A step is the way since a vehicle was last seen, taken as one straight piece. It needs only the rows of the vehicle's
days. What comes of it is provisional, and is derived again from the timeline when there is time.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from msgspec import Struct

from mileage.core.rules import EstimateRules
from mileage.distance.pieces import END_MS, Piece, Position
from mileage.jobs.rules import visits
from mileage.jobs.rules.job import Progress, Seen, Status, Stop

# A step within either of these is as good as the track.
SHORT_MS = 60_000
SHORT_M = 500

COARSE_M = 1000
"""A day's distance may lag by this much, since odometers count whole km."""
STEP_EVERY_M = 5000
"""However far away its next stop is, a vehicle is given a step after this many metres."""


class DayRow(Struct, frozen=True, gc=False):
    """What a day's own row says of the vehicle."""

    date: date
    distance_m: int
    last_ms: int
    position: Position | None


class Step(NamedTuple):
    before: Seen
    after: Seen
    metres: int

    @property
    def has_moved(self) -> bool:
        """Whether the vehicle has reported since, with more metres, from another place or on another day."""
        if self.after.time_ms <= self.before.time_ms:
            return False
        return self.metres != 0 or self.after.position != self.before.position or self.after.date != self.before.date


class NextStep(NamedTuple):
    """No step is worth taking until this instant has come, and the day has this many metres. It is stored."""

    from_ms: int
    from_day_m: int


AT_ONCE = NextStep(0, 0)
NEVER = NextStep(END_MS, 0)


class Whereabouts(Struct, frozen=True, gc=False):
    position: Position | None
    position_ms: int


def step_since(seen: Seen, rows: Sequence[DayRow]) -> Step:
    """The step from `seen` to the newest of these rows. They are its source's days from the day before, in order."""
    newest = rows[-1]
    metres = sum(row.distance_m for row in rows) - seen.two_days_m
    return Step(seen, seen_in(seen.source, rows, whereabouts(seen, newest, metres)), metres)


def seen_in(source: str, rows: Sequence[DayRow], now: Whereabouts) -> Seen:
    """The vehicle as these rows show it. They are that source's newest days, in order."""
    newest = rows[-1]
    return Seen(
        source, newest.date, newest.distance_m, _two_days_m(rows), newest.last_ms, now.position, now.position_ms
    )


def _two_days_m(rows: Sequence[DayRow]) -> int:
    """The metres of the last of these days, and of the day before it."""
    day_before = rows[-1].date - timedelta(1)
    return sum(row.distance_m for row in rows if row.date >= day_before)


def whereabouts(seen: Seen, row: DayRow, metres: int) -> Whereabouts:
    """The vehicle's newest position and its time, after it has driven `metres` since it was seen.

    A row does not say when its position is from. One that stands still while the metres grow is an old one.
    """
    is_parked = metres <= 0 and seen.position_ms >= seen.time_ms
    if row.position and (row.position != seen.position or is_parked):
        return Whereabouts(row.position, row.last_ms)
    return Whereabouts(seen.position, seen.position_ms)


def take(queue: Sequence[Progress], step: Step, rules: EstimateRules) -> bool:
    """Move a vehicle's open jobs on by one step, in place.

    Returns False if only the track can tell what happened. The jobs may then be half changed, and must not be stored.
    """
    if not _is_plausible(step, rules):
        return False
    piece = _as_piece(step, rules)
    is_long = piece.duration_ms > SHORT_MS and piece.metres > SHORT_M
    if is_long and not all(_is_uneventful(progress, piece) for progress in queue):
        return False

    begun_earlier = [(each, each.begun_ms) for each in queue if each.begun_ms and each.begun_ms < piece.start_ms]
    free_ms = queue[0].begun_ms if queue else None
    visits.follow(queue, free_ms, lambda from_ms, until_ms: iter([piece]), piece.start_ms)
    if any(progress.begun_ms != begun_ms for progress, begun_ms in begun_earlier):
        return False  # it had waited for a job that is over, and so not among these

    for progress in queue:
        _add_metres(progress, piece)
    return True


def next_step(queue: Sequence[Progress], seen: Seen) -> NextStep:
    """How long a vehicle's open jobs can go without a step, since nothing can happen to them before then.

    Say the day has 20 km, and the edge of the next stop is 7 km away. Less `COARSE_M`, that leaves 6 km. The next step
    is due halfway there, when the day has 23 km.
    """
    if any(progress.is_at_a_stop for progress in queue):
        return AT_ONCE
    active = next((progress for progress in queue if progress.status is Status.ACTIVE), None)
    if not (active and active.next_stop and active.begun_ms):
        return NEVER
    if active.begun_ms > seen.time_ms:
        return NextStep(active.begun_ms - SHORT_MS, 0)
    clear_m = _to_the_edge_m(active.next_stop, seen.position) - COARSE_M
    if clear_m <= 0:
        return AT_ONCE
    return NextStep(0, seen.day_m + min(STEP_EVERY_M, int(clear_m) // 2))


def _is_plausible(step: Step, rules: EstimateRules) -> bool:
    """Whether time has gone forwards, and the vehicle could have driven the metres in it."""
    duration_ms = step.after.time_ms - step.before.time_ms
    most_m = COARSE_M + duration_ms * rules.max_speed_kmh / 3600
    return duration_ms > 0 and -COARSE_M <= step.metres <= most_m


def _as_piece(step: Step, rules: EstimateRules) -> Piece:
    is_silent = step.after.time_ms - step.before.time_ms > rules.max_gap_s * 1000
    return Piece(
        start_ms=step.before.time_ms,
        end_ms=step.after.time_ms,
        metres=step.metres,
        start=step.before.position,
        end=step.after.position,
        silent=is_silent,
        placed=not is_silent,
    )


def _is_uneventful(progress: Progress, piece: Piece) -> bool:
    """Whether the job surely did not begin, leave a stop or reach its next stop during this piece."""
    if progress.begun_ms is None or progress.begun_ms >= piece.end_ms:
        return True
    stop = progress.next_stop
    if progress.is_at_a_stop or progress.begun_ms > piece.start_ms or not stop:
        return False
    by_way_of_the_stop_m = _to_the_edge_m(stop, piece.start) + _to_the_edge_m(stop, piece.end)
    return by_way_of_the_stop_m > piece.metres + COARSE_M


def _to_the_edge_m(stop: Stop, position: Position | None) -> float:
    """The straight line to the stop's radius. A vehicle with no position may be right there."""
    if position is None:
        return 0
    return stop.distance_m(position) - stop.radius_m


def _add_metres(progress: Progress, piece: Piece) -> None:
    """Add the part of the piece that lies between the job's beginning and its end."""
    end_ms = progress.end_ms or END_MS
    if progress.begun_ms is not None and progress.begun_ms < end_ms:
        on_the_job_m = piece.metres_by(end_ms) - piece.metres_by(progress.begun_ms)
        progress.done_m = max(0, progress.done_m + on_the_job_m)

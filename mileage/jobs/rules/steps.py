"""Keeping up with live points without replaying a track: the way since a vehicle was last seen is taken as one piece.

What comes of it is provisional, and is derived again from the timeline when there is time.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from mileage.core.rules import EstimateRules
from mileage.distance.pieces import END_MS, Piece, Position
from mileage.jobs.rules import visits
from mileage.jobs.rules.job import Progress, Seen, Status

SHORT_MS, SHORT_M = 60_000, 500
"""A step within either of these is as good as the track."""
COARSE_M = 1000
"""A day's distance may lag by this much, since odometers count whole km."""
LOOK_EVERY_M = 5000


class DayRow(NamedTuple):
    date: date
    distance_m: int
    last_ms: int
    position: Position | None


def seen_after(seen: Seen, rows: Sequence[DayRow]) -> tuple[Seen, int]:
    """With the metres since. The rows are its source's from the day before `seen`, in order."""
    newest, metres = rows[-1], sum(row.distance_m for row in rows) - seen.two_days_m
    two_days_m = sum(row.distance_m for row in rows if row.date >= newest.date - timedelta(1))
    place = moved(seen, newest, metres)
    return Seen(seen.source, newest.date, newest.distance_m, two_days_m, newest.last_ms, *place), metres


def moved(seen: Seen, row: DayRow, metres: int) -> tuple[Position | None, int]:
    """A row does not say when its position is from. One that stands still while the metres grow is an old one."""
    is_parked = metres <= 0 and seen.position_ms >= seen.time_ms
    if row.position and (row.position != seen.position or is_parked):
        return row.position, row.last_ms
    return seen.position, seen.position_ms


def take(queue: Sequence[Progress], before: Seen, after: Seen, metres: int, rules: EstimateRules) -> bool:
    """Moves on the jobs that are not over. False means that only the track can tell, and they must be dropped."""
    duration_ms = after.time_ms - before.time_ms
    if not -COARSE_M <= metres <= COARSE_M + duration_ms * rules.max_speed_kmh / 3600 or duration_ms <= 0:
        return False
    is_silent = duration_ms > rules.max_gap_s * 1000
    piece = Piece(before.time_ms, after.time_ms, metres, None, "", before.position, after.position, is_silent)
    piece.placed = not is_silent
    if duration_ms > SHORT_MS and metres > SHORT_M and not all(_is_uneventful(each, piece) for each in queue):
        return False
    begun = {each.job.id: each.begun_ms for each in queue if (each.begun_ms or END_MS) < piece.start_ms}
    visits.follow(queue, queue[0].begun_ms if queue else None, lambda *_: iter([piece]), piece.start_ms)
    if any(begun.get(each.job.id, each.begun_ms) != each.begun_ms for each in queue):
        return False  # it had waited for a job that is over, and so not among these
    for each in queue:
        if each.begun_ms is not None and each.begun_ms < (end_ms := each.end_ms or END_MS):
            each.done_m = max(0, each.done_m + piece.metres_by(end_ms) - piece.metres_by(each.begun_ms))
    return True


def next_look(queue: Sequence[Progress], seen: Seen) -> tuple[int, int]:
    """Nothing can happen to these jobs before both that instant has come, and the day has that many metres."""
    if any(each.is_at_a_stop for each in queue):
        return 0, 0
    active = next((each for each in queue if each.status is Status.ACTIVE), None)
    if not (active and active.next_stop and active.begun_ms):
        return END_MS, 0
    if active.begun_ms > seen.time_ms:
        return active.begun_ms - SHORT_MS, 0
    clear_m = active.next_stop.off_m(seen.position) - active.next_stop.radius_m - COARSE_M if seen.position else 0
    return 0, seen.day_m + min(LOOK_EVERY_M, int(clear_m) // 2) if clear_m > 0 else 0


def _is_uneventful(progress: Progress, piece: Piece) -> bool:
    """It neither began nor left a stop, and the metres are too few for a way past its next."""
    if progress.begun_ms is None or progress.begun_ms >= piece.end_ms:
        return True
    stop, ends = progress.next_stop, (piece.start, piece.end)
    if progress.is_at_a_stop or progress.begun_ms > piece.start_ms or not stop:
        return False
    return sum(stop.off_m(end) - stop.radius_m if end else 0 for end in ends) > piece.metres + COARSE_M

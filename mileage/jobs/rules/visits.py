"""Following a vehicle's jobs along its timeline: when each begins, and when it arrives at each stop and leaves."""

from collections.abc import Iterable

from mileage.core.geo import offset_m
from mileage.core.point import Point
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import END_MS, Piece
from mileage.distance.trips import stands
from mileage.jobs.rules.job import Progress, Stop, Visit

LEAVING_KMH = 30
"""A vehicle that leaves during a silence is taken to drive at this pace until its next report."""


def follow(queue: Iterable[Progress], free_ms: int | None, pieces: Pieces, since_ms: int) -> int | None:
    """Carry these jobs on from an instant. Each begins once the vehicle is free. Returns when it is after them."""
    for progress in queue:
        begun_ms = None if free_ms is None else max(free_ms, progress.job.started_ms)
        if begun_ms and begun_ms >= (progress.job.ended_ms or END_MS):
            begun_ms = None
        is_new, progress.begun_ms = begun_ms != progress.begun_ms, begun_ms
        if is_new:
            progress.visits, progress.done_m = [], 0
        if begun_ms is not None:
            _follow(progress, pieces, begun_ms if is_new else max(begun_ms, since_ms))
        free_ms = None if free_ms is None or progress.end_ms is None else max(free_ms, progress.end_ms)
    return free_ms


def rewind(progress: Progress, since_ms: int) -> None:
    """Forget what has happened from this instant on."""
    progress.visits = [visit for visit in progress.visits if visit.arrived_ms < since_ms]
    for visit in (visit for visit in progress.visits if (visit.departed_ms or 0) >= since_ms):
        visit.departed_ms = None


def _follow(progress: Progress, pieces: Pieces, from_ms: int) -> None:
    until_ms = progress.job.ended_ms or END_MS
    for piece in pieces(from_ms, until_ms) if from_ms < until_ms else ():
        if not (progress.next_stop or progress.is_at_a_stop):
            return
        reached_ms = progress.visits[-1].arrived_ms if progress.visits else progress.begun_ms or 0
        if piece.end_ms > reached_ms:
            _arrive(progress, piece.clipped(progress.begun_ms or 0, until_ms))
            _depart(progress, piece.clipped(0, until_ms))


def _arrive(progress: Progress, piece: Piece) -> None:
    """A vehicle arrives where, inside the stop's radius, it first gets no nearer."""
    if piece.end is None:
        return
    nearing = progress.visits.pop() if progress.visits and progress.visits[-1].is_nearing else None
    while stop := progress.next_stop:
        rest = piece.clipped(progress.visits[-1].arrived_ms, END_MS) if progress.visits else piece
        if (share := _nearest(rest, stop)) is not None:
            progress.visits.append(Visit(rest.start_ms + int(share * rest.duration_ms), None, share == 1))
        elif nearing:
            progress.visits.append(Visit(nearing.arrived_ms))
        if share == 1 or (share is None and not nearing):
            return
        nearing = None


def _nearest(piece: Piece, stop: Stop) -> float | None:
    """How far through the piece the vehicle arrives, if it does. Of an unseen way, only the ends count."""
    if not (piece.start and piece.end):
        return 1 if piece.end and stop.off_m(piece.end) <= stop.radius_m else None
    if not piece.placed or stands(piece):
        return next((share for share, end in enumerate((piece.start, piece.end)) if _is_inside(stop, end)), None)
    centre = Point(0, *stop.position)
    (north, east), (end_north, end_east) = (offset_m(centre, Point(0, *end)) for end in (piece.start, piece.end))
    up, across = end_north - north, end_east - east
    share = max(0.0, min(1.0, -(north * up + east * across) / (up * up + across * across or 1)))
    return share if (north + share * up) ** 2 + (east + share * across) ** 2 <= stop.radius_m**2 else None


def _depart(progress: Progress, piece: Piece) -> None:
    """At its last report inside the radius."""
    for visit, stop in zip(progress.visits, progress.job.stops, strict=False):
        if visit.departed_ms is None and piece.end and not visit.is_nearing and not _is_inside(stop, piece.end):
            driving_ms = piece.metres * 3600 // LEAVING_KMH if piece.silent else piece.duration_ms
            visit.departed_ms = max(visit.arrived_ms, piece.start_ms, piece.end_ms - max(1, driving_ms))


def _is_inside(stop: Stop, position: tuple[int, int]) -> bool:
    return stop.off_m(position) <= stop.radius_m

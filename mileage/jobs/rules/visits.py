"""Following a vehicle's jobs along its timeline: when each begins, and when it arrives at each stop and leaves.

The timeline is a run of pieces, each the way from one report to the next. Stops count only in order.
"""

from collections.abc import Iterable

from mileage.core.geo import offset_m
from mileage.core.point import Point
from mileage.distance.drives import stands
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import END_MS, Piece, Position
from mileage.jobs.rules.job import Job, Progress, Stop, Visit
from mileage.jobs.rules.surroundings import Surroundings

LEAVING_KMH = 30
"""A vehicle that leaves during a silence is taken to drive at this pace until its next report."""


def follow(queue: Iterable[Progress], free_ms: int | None, pieces: Pieces, since_ms: int) -> int | None:
    """Carry these jobs on along the pieces, one after another. It sets their `begun_ms` and `visits` in place.

    `free_ms` is when the vehicle finished the jobs before these, or None if one of those is still open. A job is
    followed from `since_ms` on, and keeps its earlier visits. But if it now begins at another time than it did, it
    loses its visits and its metres, and is followed from its beginning. Counting the metres is left to the caller.

    Returns when the vehicle is free after these jobs, or None if one of them is still open.
    """
    for progress in queue:
        begun_ms = _beginning_ms(progress.job, free_ms)
        follow_from_ms = since_ms
        if begun_ms != progress.begun_ms:
            progress.begun_ms = begun_ms
            progress.visits = []
            progress.done_m = 0
            follow_from_ms = 0
        if begun_ms is not None:
            _follow_job(progress, pieces, begun_ms, max(begun_ms, follow_from_ms))
        free_ms = _free_after(progress, free_ms)
    return free_ms


def rewind(progress: Progress, since_ms: int) -> None:
    """Forget the arrivals and departures from this instant on."""
    progress.visits = [visit for visit in progress.visits if visit.arrived_ms < since_ms]
    for visit in progress.visits:
        if visit.departed_ms is not None and visit.departed_ms >= since_ms:
            visit.departed_ms = None


def _beginning_ms(job: Job, free_ms: int | None) -> int | None:
    """A job begins at its start, or later when the vehicle is free. One that was ended by then never begins."""
    if free_ms is None:
        return None
    begun_ms = max(free_ms, job.started_ms)
    if job.ended_ms and job.ended_ms <= begun_ms:
        return None
    return begun_ms


def _free_after(progress: Progress, free_ms: int | None) -> int | None:
    """When this job and all before it had ended, or None if one is still open."""
    if free_ms is None or progress.end_ms is None:
        return None
    return max(free_ms, progress.end_ms)


def _follow_job(progress: Progress, pieces: Pieces, begun_ms: int, from_ms: int) -> None:
    """Take in each piece from `from_ms` on, until the vehicle has left the last stop or a person ended the job."""
    until_ms = progress.job.ended_ms or END_MS
    if from_ms >= until_ms:
        return
    heading_for = _heading_for(progress)
    for piece in pieces(from_ms, until_ms):
        if heading_for and heading_for.is_missed_by(piece):
            continue
        if not progress.awaits_arrival_or_departure:
            return
        reached_ms = progress.visits[-1].arrived_ms if progress.visits else begun_ms
        if piece.end_ms > reached_ms:
            _record_arrivals(progress, piece.clipped(begun_ms, until_ms))
            _record_departures(progress, piece.clipped(0, until_ms))
            heading_for = _heading_for(progress)


def _heading_for(progress: Progress) -> Surroundings | None:
    """Those of the next stop, if reaching it is all that can happen to the job."""
    stop = progress.next_stop
    if stop is None or progress.is_at_a_stop:
        return None
    return Surroundings.of(stop)


def _record_arrivals(progress: Progress, piece: Piece) -> None:
    """Add a visit for each stop that this piece reaches.

    A vehicle arrives where, inside the stop's radius, it first gets no nearer. If it is nearest at the very end of a
    piece, the next piece may bring it nearer still. So that visit is marked as nearing, and looked at again.
    """
    if piece.end is None:
        return
    nearing = None
    if progress.visits and progress.visits[-1].is_nearing:
        nearing = progress.visits.pop()

    while stop := progress.next_stop:
        rest = piece
        if progress.visits:
            rest = piece.clipped(progress.visits[-1].arrived_ms, END_MS)
        share = _share_at_arrival(rest, stop)
        if share is not None:
            visit = Visit(rest.start_ms + int(share * rest.duration_ms), is_nearing=share == 1)
        elif nearing:
            visit = Visit(nearing.arrived_ms)  # this piece came no nearer, so the earlier arrival stands
        else:
            return
        progress.visits.append(visit)
        if visit.is_nearing:
            return
        nearing = None


def _share_at_arrival(piece: Piece, stop: Stop) -> float | None:
    """How far through the piece the vehicle arrives: 0 at its start, 1 at its end, and None if it does not.

    Of a way that nobody saw, and of a vehicle that stands, only the ends count.
    """
    if piece.end is None:
        return None
    if piece.start is not None:
        if piece.placed and not stands(piece):
            return _share_nearest_to(stop, piece.start, piece.end)
        if stop.contains(piece.start):
            return 0
    return 1 if stop.contains(piece.end) else None


def _share_nearest_to(stop: Stop, start: Position, end: Position) -> float | None:
    """How far along this straight line it comes nearest to the stop, or None if that is outside the radius."""
    centre = Point(0, *stop.position)
    start_north_m, start_east_m = offset_m(centre, Point(0, *start))
    end_north_m, end_east_m = offset_m(centre, Point(0, *end))
    north_m = end_north_m - start_north_m
    east_m = end_east_m - start_east_m

    # Project the centre onto the line, and keep the result between the line's ends.
    length_squared = north_m * north_m + east_m * east_m
    share = -(start_north_m * north_m + start_east_m * east_m) / (length_squared or 1)
    share = max(0.0, min(1.0, share))

    nearest_north_m = start_north_m + share * north_m
    nearest_east_m = start_east_m + share * east_m
    is_inside = nearest_north_m**2 + nearest_east_m**2 <= stop.radius_m**2
    return share if is_inside else None


def _record_departures(progress: Progress, piece: Piece) -> None:
    """Close each open visit whose stop this piece ends outside of.

    The vehicle left at its last report inside the radius. After a silence, it left just in time to drive the piece.
    """
    if piece.end is None:
        return
    for visit, stop in zip(progress.visits, progress.job.stops, strict=False):
        is_there = visit.departed_ms is None and not visit.is_nearing
        if is_there and not stop.contains(piece.end):
            driving_ms = piece.metres * 3600 // LEAVING_KMH if piece.silent else piece.duration_ms
            left_ms = piece.end_ms - max(1, driving_ms)
            visit.departed_ms = max(visit.arrived_ms, piece.start_ms, left_ms)

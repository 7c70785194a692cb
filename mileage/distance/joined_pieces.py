"""Steps joined into a few long pieces, one for each drive or stop, for readers that go through many days."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from msgspec import structs

from mileage.distance import zone_runs
from mileage.distance.drives import DRIVE, GAP, STANDING_KMH, STOP, Segmenting, segments, stands
from mileage.distance.pieces import Piece, Pin, total_doubt, total_m
from mileage.distance.zone_runs import ZonedPiece

SPEED_OVER_MS = 30_000
"""With no reported speeds, the top speed is the best average over at least this long."""


class JoinedPiece(ZonedPiece, gc=False):
    """Steps that follow each other with no silence among them. It has their metres at every instant.

    It is under way if it is a drive, which may have halts. Its speed is the highest that any of them reported.
    """

    idle_ms: int = 0
    best_average_kmh: float | None = None
    steps_of_day: Callable[[], Sequence[Piece]] = tuple
    """Gives all of its day's steps. That takes time, so only an instant inside it asks for them."""

    def metres_by(self, time_ms: int) -> int:
        if time_ms >= self.end_ms:
            return self.metres
        if time_ms <= self.start_ms:
            return 0
        return total_m(self._steps(self.start_ms, time_ms), self.start_ms, time_ms)

    def known_around(self, time_ms: int) -> tuple[Pin, Pin]:
        (step,) = self._steps(time_ms, time_ms + 1)
        from_ms = max(step.start_ms, self.start_ms)
        until_ms = min(step.end_ms, self.end_ms)
        return (from_ms, self.metres_by(from_ms)), (until_ms, self.metres_by(until_ms))

    def clipped(self, from_ms: int, until_ms: int) -> Piece:
        """Its part in a period that it overlaps, which is the join of its steps' parts."""
        if from_ms <= self.start_ms and self.end_ms <= until_ms:
            return self
        from_ms = max(from_ms, self.start_ms)
        until_ms = min(until_ms, self.end_ms)
        if from_ms >= until_ms:
            return Piece(from_ms, until_ms, 0, self.day, self.source, silent=False)
        steps = [step.clipped(from_ms, until_ms) for step in self._steps(from_ms, until_ms)]
        part = join(steps, is_drive=self.is_under_way and not all(map(stands, steps)))
        from_m = self.metres_by(from_ms)
        part.zones = zone_runs.between(self.zones, from_m, from_m + part.metres)
        part.steps_of_day = self.steps_of_day
        return part

    def emptied(self) -> Piece:
        return self.as_one_step().emptied()

    def as_one_step(self) -> Piece:
        """A plain piece, which has the same sums but drives evenly."""
        return Piece(*structs.astuple(self)[: len(Piece.__struct_fields__)])

    def as_steps(self) -> Iterator[Piece]:
        """Its steps, each with its part of the zones."""
        from_m = 0
        for step in self._steps(self.start_ms, self.end_ms):
            part = ZonedPiece(*structs.astuple(step.clipped(self.start_ms, self.end_ms)))
            part.zones = zone_runs.between(self.zones, from_m, from_m + part.metres)
            from_m += part.metres
            yield part

    def _steps(self, from_ms: int, until_ms: int) -> Sequence[Piece]:
        steps = self.steps_of_day()
        first = bisect_right(steps, from_ms, key=lambda step: step.end_ms)
        beyond = bisect_left(steps, until_ms, key=lambda step: step.start_ms)
        return steps[first:beyond]


def join(steps: Sequence[Piece], is_drive: bool) -> JoinedPiece:
    """The steps as one piece. The caller gives it its zones, and the way back to its steps."""
    first, last = steps[0], steps[-1]
    reported_speeds = [step.speed_m_per_h for step in steps if step.speed_m_per_h is not None]
    return JoinedPiece(
        start_ms=first.start_ms,
        end_ms=last.end_ms,
        metres=sum(step.metres for step in steps),
        day=first.day,
        source=first.source,
        start=first.start,
        end=last.end,
        silent=False,
        placed=all(step.placed for step in steps),
        by_odometer=all(step.by_odometer for step in steps),
        guessed_m=sum(step.guessed_m for step in steps),
        speed_m_per_h=max(reported_speeds, default=None),
        doubt=total_doubt(steps),
        is_under_way=is_drive,
        idle_ms=idle_ms(steps),
        best_average_kmh=best_average_kmh(steps),
    )


def unjoined(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The same pieces, with steps in the place of the joined ones. Only a step may be given other metres."""
    for piece in pieces:
        if isinstance(piece, JoinedPiece):
            yield from piece.as_steps()
        else:
            yield piece


def groups(steps: Sequence[Piece], stop_ms: int) -> Iterator[tuple[str, list[Piece]]]:
    """Group a day's steps as they are to be joined, each group after its kind. They then make the same trips.

    Every silence is a gap of its own. The first step and the last stay alone too, since the neighbouring days may
    change them. What drifts in a stop is a group apart from the time before it and after it.
    """
    segmenting = Segmenting(_kind_of, stop_ms, halts_between={(DRIVE, DRIVE)})
    yield _kind_of(steps[0]), [steps[0]]
    for kind, segment in segments(steps[1:-1], segmenting):
        if kind == GAP:
            yield from ((kind, [silence]) for silence in segment)
        elif kind == STOP:
            yield from ((kind, part) for part in _around_drift(list(segment)))
        else:
            yield kind, list(segment)
    if len(steps) > 1:
        yield _kind_of(steps[-1]), [steps[-1]]


def idle_ms(pieces: Iterable[Piece]) -> int:
    """For how long the vehicle was seen to stand."""
    total_ms = 0
    for piece in pieces:
        if isinstance(piece, JoinedPiece):
            total_ms += piece.idle_ms
        elif piece.placed and stands(piece) and (piece.speed_m_per_h or 0) < STANDING_KMH * 1000:
            total_ms += piece.duration_ms
    return total_ms


def best_average_kmh(pieces: Sequence[Piece]) -> float | None:
    """The highest speed that positions show over `SPEED_OVER_MS`, or None if they show none for that long."""
    found = [piece.best_average_kmh for piece in pieces if isinstance(piece, JoinedPiece)]
    for is_placed, run in groupby(pieces, lambda piece: piece.placed):
        if is_placed:
            found += _average_speeds_kmh(run)
    return max((speed_kmh for speed_kmh in found if speed_kmh is not None), default=None)


def _average_speeds_kmh(pieces: Iterable[Piece]) -> Iterator[float]:
    metres = 0
    elapsed_ms = 0
    for piece in pieces:
        metres += piece.metres
        elapsed_ms += piece.end_ms - piece.start_ms
        if elapsed_ms >= SPEED_OVER_MS:
            yield metres * 3600 / elapsed_ms
            metres = 0
            elapsed_ms = 0


def _kind_of(step: Piece) -> str:
    if step.silent:
        return GAP
    return STOP if stands(step) else DRIVE


def _around_drift(stop: list[Piece]) -> list[list[Piece]]:
    """Split a stop before its first step that has metres, and after its last."""
    with_metres = [index for index, step in enumerate(stop) if step.metres]
    if not with_metres:
        return [stop]
    first, beyond = with_metres[0], with_metres[-1] + 1
    return [part for part in (stop[:first], stop[first:beyond], stop[beyond:]) if part]

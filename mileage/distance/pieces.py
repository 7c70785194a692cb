"""What a timeline is made of: pieces that follow each other without a break, each with its whole metres."""

from collections.abc import Iterable
from datetime import date
from itertools import pairwise

from msgspec import Struct, structs

Position = tuple[int, int]
"""Latitude and longitude, in units of 1e-7 degrees."""
Metres = tuple[int, int, int, int]
"""By odometer, by GPS, guessed and carried."""

BEGINNING_MS, END_MS = 0, 1 << 46
_TURN_E7 = 3_600_000_000


class Piece(Struct, array_like=True, gc=False):
    """A vehicle's way from one report to the next. It is stored, so fields are only ever added at the end."""

    start_ms: int
    end_ms: int
    metres: int = 0
    day: date | None = None
    """The day that it is booked to. None before a source's first report and after its last."""
    source: str = ""
    start: Position | None = None
    end: Position | None = None
    silent: bool = True
    """Nobody saw when in it the metres were driven."""
    placed: bool = False
    """Positions show where they were driven."""
    by_odometer: bool = False
    guessed_m: int = 0
    speed_m_per_h: int | None = None
    pins: tuple[tuple[int, int], ...] = ()
    """Instants in a silence at which a dashboard reading says how many of its metres were driven."""

    @property
    def duration_ms(self) -> int:
        return self.end_ms - self.start_ms

    def metres_by(self, time_ms: int) -> int:
        if time_ms >= self.end_ms:
            return self.metres
        (from_ms, from_m), (until_ms, until_m) = self.known_around(time_ms)
        return from_m + (until_m - from_m) * max(0, time_ms - from_ms) // (until_ms - from_ms)

    def known_around(self, time_ms: int) -> tuple[tuple[int, int], tuple[int, int]]:
        """The nearest time and metres that are not estimated, at or before an instant inside it, and after."""
        known = (self.start_ms, 0), *self.pins, (self.end_ms, self.metres)
        return next(pair for pair in pairwise(known) if time_ms < pair[1][0])

    def clipped(self, from_ms: int, until_ms: int) -> "Piece":
        """Its part in a period that it overlaps. The parts of any split add up."""
        if from_ms <= self.start_ms and self.end_ms <= until_ms:
            return self
        from_ms, until_ms = max(from_ms, self.start_ms), min(until_ms, self.end_ms)
        from_m, until_m, whole_m = self.metres_by(from_ms), self.metres_by(until_ms), self.metres or 1
        return structs.replace(
            self,
            start_ms=from_ms,
            end_ms=until_ms,
            metres=until_m - from_m,
            start=part_way(self.start, self.end, from_m / whole_m),
            end=part_way(self.start, self.end, until_m / whole_m),
            guessed_m=self.guessed_m * until_m // whole_m - self.guessed_m * from_m // whole_m,
            pins=tuple((at_ms, metres - from_m) for at_ms, metres in self.pins if from_ms < at_ms < until_ms),
        )

    def as_parts(self, midnight_ms: int) -> Metres:
        """As the day that starts at `midnight_ms` shows it."""
        if self.silent and self.start_ms < midnight_ms:
            return 0, 0, 0, self.metres
        measured_m = self.metres - self.guessed_m
        return measured_m * self.by_odometer, measured_m * (not self.by_odometer), self.guessed_m, 0


def part_way(start: Position | None, end: Position | None, share: float) -> Position | None:
    """On the straight line between the two, which may cross the 180th meridian."""
    if start is None or end is None:
        return start or end
    east = _wrapped(end[1] - start[1])
    return start[0] + round((end[0] - start[0]) * share), _wrapped(start[1] + round(east * share))


def total_m(pieces: Iterable[Piece], from_ms: int, until_ms: int) -> int:
    return sum(piece.metres_by(until_ms) - piece.metres_by(from_ms) for piece in pieces)


def _wrapped(lon_e7: int) -> int:
    return (lon_e7 + _TURN_E7 // 2) % _TURN_E7 - _TURN_E7 // 2

"""What a timeline is made of: pieces that follow each other without a break, each with its whole metres."""

from collections.abc import Iterable, Iterator
from datetime import date

from msgspec import Struct, structs

from mileage.core.calendar import Calendar
from mileage.distance.doubt import NO_DOUBT, Doubt

Position = tuple[int, int]
"""Latitude and longitude, in units of 1e-7 degrees."""
Metres = tuple[int, int, int, int]
"""By odometer, by GPS, guessed and carried."""
Pin = tuple[int, int]
"""An instant, and how many of a piece's metres had been driven by then."""

BEGINNING_MS = 0
END_MS = 1 << 46
"""Every timeline runs from `BEGINNING_MS` to this, which is over two thousand years later."""
_TURN_E7 = 3_600_000_000


class Piece(Struct, array_like=True, gc=False):
    """A vehicle's way from one report to the next. It is stored, so fields are only ever added at the end."""

    start_ms: int
    end_ms: int
    metres: int = 0
    day: date | None = None
    """The day as part of which it was measured. None before a source's first report and after its last."""
    source: str = ""
    start: Position | None = None
    end: Position | None = None
    silent: bool = True
    """Nobody saw when in it the metres were driven."""
    placed: bool = False
    """Positions show where they were driven."""
    by_odometer: bool = False
    guessed_m: int = 0
    """The part of `metres` that is a guess."""
    speed_m_per_h: int | None = None
    """The speed that was reported at its end."""
    pins: tuple[Pin, ...] = ()
    """Instants inside it at which it is known how many of its metres had been driven, in order."""
    doubt: Doubt | None = None
    """How far off its metres may be. None if its day has no range, or if it has no day."""
    is_under_way: bool = False
    """The vehicle did not stand, however few its metres are: see `under_way.py`."""

    @property
    def duration_ms(self) -> int:
        return self.end_ms - self.start_ms

    def overlaps(self, from_ms: int, until_ms: int) -> bool:
        return self.start_ms < until_ms and from_ms < self.end_ms

    def metres_by(self, time_ms: int) -> int:
        """How many of its metres had been driven by an instant: none before it starts, and all once it has ended.

        Between its ends and its pins, the vehicle is taken to drive evenly. The result is rounded down.
        """
        if time_ms >= self.end_ms:
            return self.metres
        if time_ms <= self.start_ms:
            return 0
        (from_ms, from_m), (until_ms, until_m) = self.known_around(time_ms)
        elapsed_ms = time_ms - from_ms
        return from_m + (until_m - from_m) * elapsed_ms // (until_ms - from_ms)

    def known_around(self, time_ms: int) -> tuple[Pin, Pin]:
        """Of its ends and its pins, the last one at or before an instant inside it, and the first one after."""
        before = (self.start_ms, 0)
        for pin in self.pins:
            pin_ms, _ = pin
            if time_ms < pin_ms:
                return before, pin
            before = pin
        return before, (self.end_ms, self.metres)

    def clipped(self, from_ms: int, until_ms: int) -> "Piece":
        """Its part in a period that it overlaps. The parts of any split add up: in metres, guessed metres and doubt.

        If the period holds all of it, the result is this very piece and not a copy.
        """
        if from_ms <= self.start_ms and self.end_ms <= until_ms:
            return self
        from_ms = max(from_ms, self.start_ms)
        until_ms = min(until_ms, self.end_ms)
        from_m = self.metres_by(from_ms)
        until_m = self.metres_by(until_ms)
        whole_m = self.metres or 1
        pins = [(pin_ms, pin_m - from_m) for pin_ms, pin_m in self.pins if from_ms < pin_ms < until_ms]
        return structs.replace(
            self,
            start_ms=from_ms,
            end_ms=until_ms,
            metres=until_m - from_m,
            start=part_way(self.start, self.end, from_m / whole_m),
            end=part_way(self.start, self.end, until_m / whole_m),
            guessed_m=self.guessed_m * until_m // whole_m - self.guessed_m * from_m // whole_m,
            pins=tuple(pins),
            doubt=self.doubt_between(from_ms, until_ms),
        )

    def doubt_between(self, from_ms: int, until_ms: int) -> Doubt | None:
        """The share of its doubt that lies between two instants in it: by its metres, or by time if it has none."""
        if self.doubt is None:
            return None
        return self._doubt_by(self.doubt, until_ms) - self._doubt_by(self.doubt, from_ms)

    def _doubt_by(self, doubt: Doubt, time_ms: int) -> Doubt:
        if self.metres:
            return doubt.share(self.metres_by(time_ms), self.metres)
        return doubt.share(time_ms - self.start_ms, self.duration_ms)

    def emptied(self) -> "Piece":
        """The same time and places, with nothing driven."""
        doubt = None if self.doubt is None else NO_DOUBT
        return structs.replace(
            self, metres=0, guessed_m=0, speed_m_per_h=None, pins=(), doubt=doubt, is_under_way=False
        )

    def parts_of(self, part: "Piece") -> Metres:
        """The metres of its part in one day, as that day shows them. Of a silence across midnight they are carried."""
        if self.silent and part is not self:
            return 0, 0, 0, part.metres
        return part.as_parts(part.start_ms)

    def as_parts(self, midnight_ms: int) -> Metres:
        """Its metres as the day that starts at `midnight_ms` shows them. A silence from before that is all carried."""
        if self.silent and self.start_ms < midnight_ms:
            return 0, 0, 0, self.metres
        measured_m = self.metres - self.guessed_m
        if self.by_odometer:
            return measured_m, 0, self.guessed_m, 0
        return 0, measured_m, self.guessed_m, 0


def part_way(start: Position | None, end: Position | None, share: float) -> Position | None:
    """The place at this share of the straight line from `start` to `end`, which may cross the 180th meridian.

    If only one of the two is known, that is the place.
    """
    if start is None or end is None:
        return start or end
    start_lat, start_lon = start
    end_lat, end_lon = end
    north = end_lat - start_lat
    east = _wrapped(end_lon - start_lon)
    return start_lat + round(north * share), _wrapped(start_lon + round(east * share))


def total_m(pieces: Iterable[Piece], from_ms: int, until_ms: int) -> int:
    """The metres that these pieces drove in a period. They may reach beyond it."""
    metres = 0
    for piece in pieces:
        if from_ms < piece.start_ms and piece.end_ms <= until_ms:
            metres += piece.metres
        else:
            metres += piece.metres_by(until_ms) - piece.metres_by(from_ms)
    return metres


def by_date(pieces: Iterable[Piece], from_ms: int, until_ms: int, calendar: Calendar) -> Iterator[tuple[date, Piece]]:
    """The pieces' parts in a period, cut at each midnight, each after its date. The pieces must be in order."""
    day = date.min
    end_ms = BEGINNING_MS
    for piece in pieces:
        start_ms = max(from_ms, piece.start_ms)
        while start_ms < min(until_ms, piece.end_ms):
            if start_ms >= end_ms:
                day = calendar.date_of(start_ms)
                end_ms = calendar.end_ms(day)
            yield day, piece.clipped(start_ms, min(end_ms, until_ms))
            start_ms = end_ms


def total_doubt(pieces: Iterable[Piece]) -> Doubt | None:
    """The sum of these pieces' doubts, or None if any was measured as part of a day that has no range."""
    below_mm = above_mm = below_m2 = above_m2 = 0  # most pieces are a second long, so no object is made for each
    for piece in pieces:
        doubt = piece.doubt
        if doubt is not None:
            below_mm += doubt.below_mm
            above_mm += doubt.above_mm
            below_m2 += doubt.below_m2
            above_m2 += doubt.above_m2
        elif piece.day:
            return None
    return Doubt(below_mm, above_mm, below_m2, above_m2)


def _wrapped(lon_e7: int) -> int:
    """The same longitude, between 180 degrees west and 180 east."""
    return (lon_e7 + _TURN_E7 // 2) % _TURN_E7 - _TURN_E7 // 2

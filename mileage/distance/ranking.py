"""Which of a vehicle's sources has measured a day best, and what follows from that for its silences.

A source is judged by what it *witnessed* among the day's own reports: the pieces that it saw, and the silences that
its odometer measured. Its other silences do not count against it, since the next source fills them.

Say an odometer reports every ten minutes and gives 814 km, within 0.2 km. A GPS export has a fix every two minutes and
gives 833 km, within 25. The odometer comes first. Each of its silences keeps its metres, and the export says only when
and where in it they were driven.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, Self

from msgspec import structs

from mileage.core.calendar import Calendar
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.joined_pieces import unjoined
from mileage.distance.merging import Merge
from mileage.distance.parts import NOTABLE_MM
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import Piece, total_doubt
from mileage.distance.shares import shared

DRIVE_M = NOTABLE_MM // 1000
"""A source that has less than this for a day has witnessed no drive."""
MISSED_TIMES = 2
"""Where an odometer rose over this many times what another source saw, that source has missed the drive."""


class Witnessed(NamedTuple):
    """What one source witnessed of a day."""

    metres: int
    doubt: Doubt

    @classmethod
    def of(cls, pieces: Iterable[Piece]) -> Self | None:
        """Take the pieces from a day's first report to its last. None if that day has no range."""
        pieces = list(pieces)
        if any(piece.doubt is None for piece in pieces):
            return None
        witnessed = [piece for piece in pieces if not piece.silent or _is_counted(piece)]
        return cls(sum(piece.metres for piece in witnessed), total_doubt(witnessed) or NO_DOUBT)

    @property
    def spread(self) -> Fraction:
        """The width of its range for each metre."""
        return Fraction(self.doubt.below_m + self.doubt.above_m, max(self.metres, DRIVE_M))


def best_first(witnessed: Mapping[str, Witnessed]) -> list[str]:
    """The sources by their spread, and then by name.

    A counter that is stuck has no doubt at all. So where one source is sure of a drive, those with none come last.
    """
    was_driven = any(each.metres - each.doubt.below_m >= DRIVE_M for each in witnessed.values())

    def rank(name: str) -> tuple[bool, Fraction, str]:
        has_missed_it = was_driven and witnessed[name].metres < DRIVE_M
        return has_missed_it, witnessed[name].spread, name

    return sorted(witnessed, key=rank)


class Overruling:
    """A source whose odometer overrules worse sources, in the silences that it measured within one day."""

    def __init__(self, own: Pieces, worse: Sequence[Pieces], day_ms: tuple[int, int], calendar: Calendar) -> None:
        self._own = own
        self._merge = Merge(lambda _: [own, *worse], calendar)
        self._midnight_ms, self._end_ms = day_ms
        self._parts_by_start: dict[int, list[Piece]] = {}

    def pieces(self, from_ms: int, until_ms: int) -> Iterator[Piece]:
        """Give, whole and in order, the pieces that overlap a period."""
        for piece in self._own(from_ms, until_ms):
            if _is_counted(piece) and self._midnight_ms <= piece.start_ms and piece.end_ms < self._end_ms:
                yield from (part for part in self._parts(piece) if part.overlaps(from_ms, until_ms))
            else:
                yield piece

    def _parts(self, silence: Piece) -> list[Piece]:
        """The silence itself, if filling it in the plain way leaves it its metres."""
        if silence.start_ms not in self._parts_by_start:
            filling = list(unjoined(self._merge.pieces(silence.start_ms, silence.end_ms)))
            agrees = sum(piece.metres for piece in filling) == silence.metres
            self._parts_by_start[silence.start_ms] = [silence] if agrees else _fitted(filling, silence)
        return self._parts_by_start[silence.start_ms]


def _is_counted(piece: Piece) -> bool:
    """Whether it is a silence of which an odometer measured all."""
    return piece.silent and piece.by_odometer and not piece.guessed_m and piece.doubt is not None


def _fitted(filling: list[Piece], silence: Piece) -> list[Piece]:
    """The times and places of what fills a silence, with that silence's metres, doubt and source."""
    doubt = silence.doubt or NO_DOUBT
    lengths_m = _lengths_m(filling, silence.metres)
    weights = lengths_m if silence.metres else [piece.duration_ms for piece in filling]
    whole = sum(weights)
    reached = 0
    parts = []
    for piece, metres, weight in zip(filling, lengths_m, weights, strict=True):
        part = structs.replace(piece, metres=metres, source=silence.source, by_odometer=True, guessed_m=0, pins=())
        part.doubt = doubt.share(reached + weight, whole) - doubt.share(reached, whole)
        reached += weight
        parts.append(part)
    return parts


def _lengths_m(filling: list[Piece], metres: int) -> list[int]:
    """Each piece's part of the metres. The holes make up the difference if they can, and else all that was seen."""
    seen_m = [0 if piece.silent else max(0, piece.metres) for piece in filling]
    in_holes_m = [max(0, piece.metres) if piece.silent else 0 for piece in filling]
    holes_ms = [piece.duration_ms if piece.silent else 0 for piece in filling]
    unseen_m = metres - sum(seen_m)
    if unseen_m >= 0 and any(holes_ms):
        shares_m = shared(unseen_m, in_holes_m if any(in_holes_m) else holes_ms)
        return [own_m + share_m for own_m, share_m in zip(seen_m, shares_m, strict=True)]
    if metres > MISSED_TIMES * sum(seen_m):
        return shared(metres, [piece.duration_ms for piece in filling])
    return shared(metres, seen_m)

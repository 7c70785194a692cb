"""One source's pieces over all of time. A track is replayed only when a piece inside its day is asked for."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from mileage.core.point import Point
from mileage.distance import day_pieces
from mileage.distance.day_pieces import Outline
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece

Pieces = Callable[[int, int], Iterator[Piece]]
"""Gives, whole and in order, the pieces that overlap a period."""

REPLAYED_DAYS = 4


class Page(NamedTuple):
    """Days that follow each other, and the period for which they hold the day before and the day after."""

    days: Sequence[Outline]
    from_ms: int = BEGINNING_MS
    until_ms: int = END_MS


class PieceSequence:
    def __init__(
        self,
        page_at: Callable[[int], Page],
        points_of: Callable[[Outline], list[Point]],
        refined: Callable[[Piece], list[Piece]] = lambda silence: [silence],
    ) -> None:
        """`refined` may put other pieces in the place of each silent one."""
        self._page_at, self._points_of, self._refined, self._page = page_at, points_of, refined, Page((), 0, 0)
        self._run_from = lru_cache(2 * REPLAYED_DAYS)(self._run)

    def pieces(self, from_ms: int, until_ms: int) -> Iterator[Piece]:
        while from_ms < until_ms:
            earlier, _ = self.around(from_ms)
            ends = (earlier.first.time_ms, earlier.last.time_ms) if earlier else (BEGINNING_MS, END_MS)
            run = self._run_from(ends[from_ms >= ends[1]])
            for index in range(bisect_right(run, from_ms, key=lambda piece: piece.end_ms), len(run)):
                if run[index].start_ms >= until_ms:
                    return
                yield run[index]
            from_ms = run[-1].end_ms

    def _run(self, start_ms: int) -> list[Piece]:
        """Those inside the day that begins then, or else those between two days."""
        earlier, later = self.around(start_ms)
        if earlier and start_ms < earlier.last.time_ms:
            run = day_pieces.inside(earlier, self._points_of(earlier))
        else:
            run = day_pieces.between(earlier, later)
        return [each for piece in run for each in (self._refined(piece) if piece.silent else (piece,))]

    def around(self, time_ms: int) -> tuple[Outline | None, Outline | None]:
        """The last day that has begun by then, and the next."""
        if not self._page.from_ms <= time_ms < self._page.until_ms:
            self._page = self._page_at(time_ms)
        days = self._page.days
        index = bisect_right(days, time_ms, key=lambda day: day.first.time_ms)
        return days[index - 1] if index else None, days[index] if index < len(days) else None

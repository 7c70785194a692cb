"""One source's pieces over all of time. Those inside a day are fetched only when one of them is asked for.

The pieces are made a *run* at a time: either all those inside one day, or all those between two days.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from mileage.distance import day_pieces
from mileage.distance.day_pieces import Outline
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece

Pieces = Callable[[int, int], Iterator[Piece]]
"""Gives, whole and in order, the pieces that overlap a period."""

REPLAYED_DAYS = 4
"""The runs of this many days are kept, so that a reader who looks back and forth replays none twice."""
_END_MS = attrgetter("end_ms")
_FIRST_REPORT_MS = attrgetter("first.time_ms")


class Page(NamedTuple):
    """Days that follow each other, and the period for which they hold the day before and the day after."""

    days: Sequence[Outline]
    from_ms: int = BEGINNING_MS
    until_ms: int = END_MS


class PieceSequence:
    def __init__(
        self,
        page_at: Callable[[int], Page],
        inside: Callable[[Outline], list[Piece]],
        refined: Callable[[list[Piece]], list[Piece]] | None = None,
    ) -> None:
        """`page_at` gives a page whose period holds an instant, and `inside` the pieces among a day's reports.

        `refined` may put other pieces, which cover the same time, in the place of each run.
        """
        self._page_at = page_at
        self._inside = inside
        self._refined = refined
        self._page = Page(days=(), from_ms=0, until_ms=0)
        self._kept_runs: dict[int, list[Piece]] = {}
        """By their starts, the one that was used last at the end. An `lru_cache` would make a reference cycle."""
        self._latest_run = [Piece(0, 0)]

    def pieces(self, from_ms: int, until_ms: int) -> Iterator[Piece]:
        """Give, whole and in order, the pieces that overlap a period."""
        while from_ms < until_ms:
            run = self._latest_run
            if not run[0].start_ms <= from_ms < run[-1].end_ms:
                run = self._latest_run = self._run_from(self._start_of_run(from_ms))
            first = bisect_right(run, from_ms, key=_END_MS)
            for index in range(first, len(run)):
                if run[index].start_ms >= until_ms:
                    return
                yield run[index]
            from_ms = run[-1].end_ms

    def around(self, time_ms: int) -> tuple[Outline | None, Outline | None]:
        """The last day whose first report had come by an instant, and the next day. Either is None if there is none."""
        if not self._page.from_ms <= time_ms < self._page.until_ms:
            self._page = self._page_at(time_ms)
        days = self._page.days
        index = bisect_right(days, time_ms, key=_FIRST_REPORT_MS)
        earlier = days[index - 1] if index else None
        later = days[index] if index < len(days) else None
        return earlier, later

    def _start_of_run(self, time_ms: int) -> int:
        """When the run that holds an instant starts."""
        earlier, _ = self.around(time_ms)
        if earlier is None:
            return BEGINNING_MS
        if time_ms < earlier.last.time_ms:
            return earlier.first.time_ms
        return earlier.last.time_ms

    def _run_from(self, start_ms: int) -> list[Piece]:
        """The refined run that starts at an instant. It is made only if it is not among those that were used last."""
        run = self._kept_runs.pop(start_ms, None)
        if run is None:
            run = self._make_run(start_ms)
            if self._refined:
                run = self._refined(run)
        self._kept_runs[start_ms] = run
        if len(self._kept_runs) > 2 * REPLAYED_DAYS:
            longest_unused_ms = next(iter(self._kept_runs))
            del self._kept_runs[longest_unused_ms]
        return run

    def _make_run(self, start_ms: int) -> list[Piece]:
        earlier, later = self.around(start_ms)
        if earlier and start_ms < earlier.last.time_ms:
            return self._inside(earlier)
        return day_pieces.between(earlier, later)

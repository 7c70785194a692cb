"""Telling the two passes apart, when summer time ends and an hour of wall time comes twice."""

from dataclasses import dataclass, field

NEXT_TO_MS = 600_000
"""A row this close to the hour shows that the vehicle was reporting then."""
_KEPT_TURNS = 3
_ENDLESS = 1 << 62
_ALL_ROWS = range(_ENDLESS)
_NO_ROWS = range(0)


@dataclass(slots=True)
class RepeatedHour:
    """One vehicle's rows in that hour. Their times are all given as if they were in its first pass."""

    length_ms: int
    neighbours_ms: list[int] = field(default_factory=list)
    """The times of the rows just before and after them."""
    earliest_ms: int = _ENDLESS
    latest_ms: int = 0
    previous_ms: int | None = None
    rises: list[int] = field(default_factory=list)
    """The first few rows at which the time rose."""
    falls: list[int] = field(default_factory=list)
    """The first few rows at which it did not."""

    def add(self, row: int, time_ms: int) -> None:
        """Take the next row in the hour, by its index among the vehicle's rows."""
        if self.previous_ms is not None:
            turns = self.rises if time_ms > self.previous_ms else self.falls
            if len(turns) < _KEPT_TURNS:
                turns.append(row)
        self.earliest_ms = min(self.earliest_ms, time_ms)
        self.latest_ms = max(self.latest_ms, time_ms)
        self.previous_ms = time_ms

    def second_pass(self) -> range | None:
        """Give the rows that belong to the second pass, or None if their order does not say.

        Of 02:40, 02:50, 02:00 and 02:10, the last two do: the time falls once, where the clocks went back.
        """
        if len(self.falls) == 1 and self.rises:
            return range(self.falls[0], _ENDLESS)
        if len(self.rises) == 1 and self.falls:
            return range(self.rises[0])  # the newest come first
        if self.rises and self.falls:
            return None
        return self._by_neighbours()

    def _by_neighbours(self) -> range | None:
        """The rows are all of one pass. That is the one which puts them nearer to a row outside the hour."""
        start_ms = self.earliest_ms
        end_ms = self.latest_ms + self.length_ms
        gap_before_ms = min((start_ms - ms for ms in self.neighbours_ms if ms < start_ms), default=_ENDLESS)
        gap_after_ms = min((ms - end_ms for ms in self.neighbours_ms if ms > end_ms), default=_ENDLESS)
        if max(gap_before_ms, gap_after_ms) <= NEXT_TO_MS:
            return None  # it drove through both, and the rows show only one
        return _ALL_ROWS if gap_after_ms < gap_before_ms else _NO_ROWS

"""Telling the two apart, when summer time ends and an hour of wall time comes twice."""

from dataclasses import dataclass, field

NEXT_TO_MS = 600_000


@dataclass(slots=True)
class RepeatedHour:
    """One vehicle's rows in that hour. Their times are all given as if they were in its first pass."""

    length_ms: int
    times_ms: list[int] = field(default_factory=list)
    """The earliest and the latest."""
    neighbours_ms: list[int] = field(default_factory=list)
    """The times of the rows just before and after them."""
    turns: dict[bool, list[int]] = field(default_factory=lambda: {True: [], False: []})
    """The first few rows at which the time rose, and at which it did not."""
    previous_ms: int = 0

    def add(self, row: int, time_ms: int) -> None:
        if self.times_ms and len(turns := self.turns[time_ms > self.previous_ms]) < 3:
            turns.append(row)
        self.times_ms = [min(both := [time_ms, *self.times_ms]), max(both)]
        self.previous_ms = time_ms

    def second_pass(self) -> range | None:
        """Which rows belong to it, or None if their order does not say."""
        rises, falls = self.turns[True], self.turns[False]
        if len(falls) == 1 and rises:
            return range(falls[0], 1 << 62)
        if len(rises) == 1 and falls:
            return range(rises[0])  # the newest come first
        if rises and falls:
            return None
        earliest, latest = self.times_ms[0], self.times_ms[1] + self.length_ms
        since_ms = min((earliest - ms for ms in self.neighbours_ms if ms < earliest), default=1 << 62)
        until_ms = min((ms - latest for ms in self.neighbours_ms if ms > latest), default=1 << 62)
        if max(since_ms, until_ms) <= NEXT_TO_MS:
            return None  # it drove through both, and the rows show only one
        return range(1 << 62) if until_ms < since_ms else range(0)

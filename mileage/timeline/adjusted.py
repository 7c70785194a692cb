"""Metres that no report shows: those that a person has adjusted, and those that a dashboard reading has settled."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from mileage.distance.dashboard import Amount


class Adjusted(NamedTuple):
    """An amount that lies in one day."""

    date: date
    amount: Amount
    source: str
    entry: int
    """The line of the log that answers for it."""
    is_settled: bool = False

    @property
    def metres(self) -> int:
        return self.amount.metres

    @property
    def time_ms(self) -> int:
        """Its instant, or the first of those that share it."""
        return self.amount.from_ms

    @property
    def is_shared_by_time(self) -> bool:
        return self.amount.until_ms > self.amount.from_ms + 1

    def with_metres(self, metres: int) -> "Adjusted":
        return self._replace(amount=self.amount._replace(metres=metres))


def within(every_one: Iterable[Adjusted], from_ms: int, until_ms: int) -> Iterator[Adjusted]:
    """Their parts in a period, but for those that have no metres there."""
    for adjusted in every_one:
        piece = adjusted.amount.as_piece()
        if piece.overlaps(from_ms, until_ms):
            part = piece.clipped(from_ms, until_ms)
            if part.metres:
                yield adjusted._replace(amount=Amount(part.start_ms, part.end_ms, part.metres))


def at_least(of_day: list[Adjusted], least_m: int) -> list[Adjusted]:
    """One day's amounts, cut down so that together they come to no less than this. The last ones give way first."""
    too_much_m = max(0, least_m - sum(each.metres for each in of_day))
    limited = []
    for each in reversed(of_day):
        given_back_m = min(too_much_m, max(0, -each.metres))
        limited.append(each.with_metres(each.metres + given_back_m))
        too_much_m -= given_back_m
    return limited[::-1]

"""Dashboard readings against the timeline: checking one, and booking the difference of one that settles.

A dashboard reading is what a person read off the vehicle and entered. Each is checked against the one before it in
time. One that *settles* is also believed: the time since the reading before is adjusted until it agrees.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from mileage.core.calendar import Calendar
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import Piece, by_date, total_doubt
from mileage.distance.shares import shared
from mileage.distance.timing import reach_m

TOLERANCE_M, TOLERANCE_SHARE = 1000, 0.02
"""A reading agrees within the larger of these. A dashboard shows whole km."""
MEASURING_SHARE = 0.1
"""Up to this much more than was measured is an error of measuring. Beyond it, there was driving that nobody saw."""
CONTRADICTED_M = 100_000
"""A reading is contradicted if it is this far, and `MEASURING_SHARE`, outside what may have been driven."""
MAX_KMH = 200
DEAD_MS = 36 * 3_600_000
"""A terminal that is silent for this long may have been out of order, unless its odometer counted on."""
UNSEEN_KMH = 60
"""The most that a vehicle averages, over the days in which its terminal is out of order."""


class Dashboard(NamedTuple):
    from_ms: int
    until_ms: int
    """When it was taken. Both are the same instant, or else the two midnights of a reading that has only a date."""
    value_m: int
    restarts: bool = False
    """It begins a new count, so it is not checked against the reading before."""
    settles: bool = False
    entry: int = 0
    """Its line in the log."""

    @property
    def has_only_a_date(self) -> bool:
        return self.from_ms < self.until_ms


class Amount(NamedTuple):
    """Metres that no report shows. They lie at an instant, or are shared by time from one up to another."""

    from_ms: int
    until_ms: int
    metres: int

    @classmethod
    def at(cls, time_ms: int, metres: int) -> "Amount":
        return cls(time_ms, time_ms + 1, metres)

    def as_piece(self) -> Piece:
        return Piece(self.from_ms, self.until_ms, self.metres, doubt=NO_DOUBT)


class Check(NamedTuple):
    """One reading against the one before."""

    from_ms: int
    until_ms: int
    """The instants of the two."""
    rise_m: int
    counted: dict[date, int]
    """What we count between them, by day, with what was adjusted by hand."""
    doubts: dict[date, Doubt] | None
    """The doubt of each day's part. None if any day has no range."""
    unseen_ms: int
    """For how long no terminal would have noticed a drive."""

    @property
    def counted_m(self) -> int:
        return sum(self.counted.values())

    @property
    def missing_m(self) -> int:
        """How much more the dashboard rose than we count."""
        return self.rise_m - self.counted_m

    @property
    def agrees(self) -> bool:
        return agree(self.rise_m, self.counted_m)

    @property
    def is_contradicted(self) -> bool:
        """Whether it is so far from anything that the reports allow that it is more likely mistyped."""
        doubt = sum((self.doubts or {}).values(), NO_DOUBT)
        if self.missing_m < 0:
            beyond_m = -self.missing_m - doubt.below_m
        else:
            beyond_m = self.missing_m - doubt.above_m - reach_m(self.unseen_ms, UNSEEN_KMH)
        return beyond_m > max(CONTRADICTED_M, self.counted_m * MEASURING_SHARE)


def agree(rise_m: int, counted_m: int) -> bool:
    return abs(rise_m - counted_m) <= max(TOLERANCE_M, rise_m * TOLERANCE_SHARE)


def is_possible(rise_m: int, elapsed_ms: int) -> bool:
    """Whether a dashboard can rise by this much in this time."""
    return 0 <= rise_m <= TOLERANCE_M + reach_m(elapsed_ms, MAX_KMH)


def follows(before: Dashboard, reading: Dashboard) -> bool:
    """Whether the reading is checked against the one before. It is not if it restarts, or if its rise is impossible."""
    return not reading.restarts and is_possible(reading.value_m - before.value_m, reading.until_ms - before.from_ms)


def pairs(readings: Sequence[Dashboard]) -> Iterator[tuple[Dashboard, Dashboard]]:
    """Each reading that is checked, after the one that it is checked against. They are given in time order."""
    return ((before, reading) for before, reading in pairwise(readings) if follows(before, reading))


def check(
    pieces: Iterable[Piece], period: tuple[int, int], rise_m: int, adjustments: Iterable[Amount], calendar: Calendar
) -> Check:
    """Compare a dashboard's rise with the pieces and the adjustments that lie in the period."""
    from_ms, until_ms = period
    pieces = list(pieces)
    counted = Counter[date]()
    parts_by_date: dict[date, list[Piece]] = {}
    for day, part in by_date((piece for piece in pieces if piece.day), from_ms, until_ms, calendar):
        counted[day] += part.metres
        parts_by_date.setdefault(day, []).append(part)
    for adjustment in adjustments:
        if from_ms <= adjustment.from_ms < until_ms:
            counted[calendar.date_of(adjustment.from_ms)] += adjustment.metres

    doubts = {day: doubt for day, parts in parts_by_date.items() if (doubt := total_doubt(parts))}
    has_ranges = len(doubts) == len(parts_by_date)
    unseen_ms = sum(piece.clipped(from_ms, until_ms).duration_ms for piece in pieces if _was_out_of_order(piece))
    return Check(from_ms, until_ms, rise_m, dict(counted), doubts if has_ranges else None, unseen_ms)


def settlement(found: Check, pieces: Pieces, calendar: Calendar) -> list[Amount]:
    """What makes the timeline agree with the reading. The amounts add up to what is missing, each within a day."""
    if _is_unseen_driving(found):
        return _by_unseen_time(found, pieces(found.from_ms, found.until_ms), calendar)
    return _by_driving(found, calendar)


def _is_unseen_driving(found: Check) -> bool:
    """Whether what is missing was driven while nobody looked, and is no mere error of measuring."""
    if found.missing_m > max(0, found.counted_m) * MEASURING_SHARE:
        return True
    return found.missing_m > 0 and not found.agrees and found.unseen_ms >= DEAD_MS


def _by_driving(found: Check, calendar: Calendar) -> list[Amount]:
    """What is missing, shared among the days by their metres. Each day's share lies at its end."""
    driven = {day: metres for day, metres in sorted(found.counted.items()) if metres > 0}
    driven = driven or {calendar.date_of(found.until_ms - 1): 1}
    amounts = []
    for day, metres in zip(driven, shared(found.missing_m, list(driven.values())), strict=True):
        last_instant_ms = min(calendar.end_ms(day), found.until_ms) - 1
        amounts.append(Amount.at(max(found.from_ms, last_instant_ms), metres))
    return [amount for amount in amounts if amount.metres]


def _by_unseen_time(found: Check, pieces: Iterable[Piece], calendar: Calendar) -> list[Amount]:
    """What is missing, shared by time among the silences that are most likely to hide it.

    Those are the first of these that have time for it: where the terminal was out of order, where it left a doubt,
    where no odometer counted on, and any.
    """
    silences = [piece for piece in pieces if piece.silent and piece.overlaps(found.from_ms, found.until_ms)]
    for may_hide_it in (_was_out_of_order, _leaves_a_doubt, _is_not_counted, bool):
        parts = [part for _, part in by_date(filter(may_hide_it, silences), found.from_ms, found.until_ms, calendar)]
        durations_ms = [part.duration_ms for part in parts]
        if parts and is_possible(found.missing_m, sum(durations_ms)):
            shares = zip(parts, shared(found.missing_m, durations_ms), strict=True)
            return [Amount(part.start_ms, part.end_ms, metres) for part, metres in shares if metres]
    return _by_driving(found, calendar)


def _was_out_of_order(piece: Piece) -> bool:
    return piece.day is None or (_is_not_counted(piece) and piece.duration_ms >= DEAD_MS)


def _leaves_a_doubt(piece: Piece) -> bool:
    return piece.doubt is not None and piece.doubt.above_m > TOLERANCE_M


def _is_not_counted(piece: Piece) -> bool:
    return piece.silent and not piece.by_odometer

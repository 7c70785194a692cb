"""Dashboard readings against the timeline: checking one, and booking the difference of one that settles.

A dashboard reading is what a person read off the vehicle and entered. Each is checked against the one before it in
time. One that *settles* is also believed: the time since the reading before is adjusted until it agrees.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from mileage.core.calendar import Calendar
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.piece_sequence import Pieces
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece, by_date, total_doubt
from mileage.distance.shares import shared
from mileage.distance.standstills import Period, outside
from mileage.distance.timing import reach_m

TOLERANCE_M, TOLERANCE_SHARE = 1000, 0.02
"""A reading agrees within the larger of these. A dashboard shows whole km."""
MEASURING_SHARE = 0.1
"""Up to this much more than was measured is an error of measuring. Beyond it, there was driving that nobody saw."""
CONTRADICTED_M = 100_000
"""A reading is contradicted if it is this far, and `MEASURING_SHARE`, outside what may have been driven."""
MAX_KMH = 200
DAY_MS = 86_400_000
DEAD_MS = 36 * 3_600_000
"""A terminal that is silent for this long may have been out of order, unless its odometer counted on."""
UNSEEN_KMH = 60
"""The most that a vehicle averages, over the days in which its terminal is out of order."""


class Dashboard(NamedTuple):
    from_ms: int
    until_ms: int
    """When it was taken. Both are the same instant, unless it has only a date: then they are the first and the last."""
    value_m: int
    restarts: bool = False
    """It begins a new count, so it is not checked against the reading before."""
    settles: bool = False
    entry: int = 0
    """Its line in the log."""
    is_released: bool = False
    """An earlier release stored it, so its km stay where that put them: see `released_readings`."""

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
    unseen: Sequence[Period] = ()
    """When no terminal would have noticed a drive."""
    standstills: Sequence[Period] = ()
    """When nothing was driven, by a person's word. They are `joined`."""

    @property
    def unseen_ms(self) -> int:
        return sum(until_ms - from_ms for from_ms, until_ms in self.unseen)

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
        return self._is_far_off(reach_m(self.unseen_ms, UNSEEN_KMH))

    @property
    def is_borne_out(self) -> bool:
        """Whether what was measured is near it, with no need of driving that nobody saw."""
        return not self._is_far_off(0)

    def _is_far_off(self, unseen_m: int) -> bool:
        doubt = sum((self.doubts or {}).values(), NO_DOUBT)
        too_low_m = -self.missing_m - doubt.below_m
        too_high_m = self.missing_m - doubt.above_m - unseen_m
        return max(too_low_m, too_high_m) > max(CONTRADICTED_M, self.counted_m * MEASURING_SHARE)


def agree(rise_m: int, counted_m: int) -> bool:
    return abs(rise_m - counted_m) <= max(TOLERANCE_M, rise_m * TOLERANCE_SHARE)


def is_possible(rise_m: int, elapsed_ms: int) -> bool:
    """Whether a dashboard can rise by this much in this time."""
    return 0 <= rise_m <= TOLERANCE_M + reach_m(elapsed_ms, MAX_KMH)


def in_order(readings: Iterable[Dashboard]) -> list[Dashboard]:
    """The readings in the order in which they were taken. That in which they were entered does not matter.

    One that has only a date lies among the others of that date as its value says, and its time is narrowed to match.
    """
    found = sorted(readings)
    dates = {(reading.from_ms, reading.until_ms) for reading in found if reading.has_only_a_date}
    times_ms = [reading.from_ms for reading in found]
    for midnight_ms, end_ms in dates:
        of_date = slice(bisect_left(times_ms, midnight_ms), bisect_left(times_ms, end_ms))
        found[of_date] = _in_order_of_one_date(found[of_date])
    return found


def _in_order_of_one_date(readings: list[Dashboard]) -> list[Dashboard]:
    new_odometers = [reading for reading in readings if reading.restarts]

    def rank(reading: Dashboard) -> tuple[bool, int, bool]:
        is_of_new_odometer = any(is_possible(reading.value_m - new.value_m, DAY_MS) for new in new_odometers)
        return is_of_new_odometer, reading.value_m, not reading.restarts

    timed = [reading for reading in readings if not reading.has_only_a_date]
    found = []
    for reading in readings:
        from_ms = reading.from_ms
        until_ms = reading.until_ms
        for other in timed:
            if not from_ms <= other.from_ms < until_ms:
                continue
            if rank(other) <= rank(reading):
                from_ms = other.from_ms + 1
            else:
                until_ms = other.from_ms
        found.append(reading._replace(from_ms=from_ms, until_ms=until_ms))
    return sorted(found, key=lambda reading: (reading.from_ms, reading.until_ms, rank(reading)))


def follows(before: Dashboard, reading: Dashboard) -> bool:
    """Whether the reading is checked against the one before. It is not if it restarts, or if its rise is impossible."""
    return not reading.restarts and is_possible(reading.value_m - before.value_m, reading.until_ms - before.from_ms)


def pairs(readings: Sequence[Dashboard]) -> Iterator[tuple[Dashboard, Dashboard]]:
    """Each reading that is checked, after the one that it is checked against. They are given in time order."""
    return ((before, reading) for before, reading in pairwise(readings) if follows(before, reading))


def check(
    pieces: Iterable[Piece],
    period: Period,
    rise_m: int,
    adjustments: Iterable[Amount],
    calendar: Calendar,
    standstills: Sequence[Period] = (),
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
    unseen = _times_of(filter(_was_out_of_order, pieces), period, standstills)
    return Check(from_ms, until_ms, rise_m, dict(counted), doubts if has_ranges else None, unseen, standstills)


def settlement(found: Check, pieces: Pieces, calendar: Calendar) -> list[Amount]:
    """What makes the timeline agree with the reading. The amounts add up to what is missing, each within a day.

    None lies in a standstill, unless those leave no other time.
    """
    if _is_unseen_driving(found):
        for times in _times_that_may_hide_it(found, pieces):
            if amounts := _by_time(found.missing_m, times, calendar):
                return amounts
    return by_driving(found, found.counted, calendar)


def _is_unseen_driving(found: Check) -> bool:
    """Whether what is missing was driven while nobody looked, and is no mere error of measuring."""
    if found.missing_m < 0 or found.agrees:
        return False
    return found.missing_m > found.counted_m * MEASURING_SHARE or found.unseen_ms >= DEAD_MS


def by_driving(found: Check, by_day_m: dict[date, int], calendar: Calendar) -> list[Amount]:
    """What is missing, shared among the days by these metres, or else on the last. Each day's share lies at its end."""
    driven = {day: metres for day, metres in sorted(by_day_m.items()) if metres > 0}
    if not driven:
        last_ms = _last_instant_ms(found.from_ms, found.until_ms, found.standstills)
        driven = {calendar.date_of(last_ms): 1}
    amounts = []
    for day, metres in zip(driven, shared(found.missing_m, list(driven.values())), strict=True):
        from_ms = max(found.from_ms, calendar.midnight_ms(day))
        until_ms = min(found.until_ms, calendar.end_ms(day))
        amounts.append(Amount.at(_last_instant_ms(from_ms, until_ms, found.standstills), metres))
    return [amount for amount in amounts if amount.metres]


def _last_instant_ms(from_ms: int, until_ms: int, standstills: Sequence[Period]) -> int:
    """The last of a period at which the vehicle may have been driven, or else the very last."""
    ends_ms = [end_ms for _, end_ms in outside(from_ms, until_ms, standstills)]
    return max(ends_ms, default=until_ms) - 1


def _times_that_may_hide_it(found: Check, pieces: Pieces) -> Iterator[Sequence[Period]]:
    """Ever wider choices of the time in which unseen driving lies. The first takes no day's inner pieces.

    That is when the terminal was out of order. To it are added, in turn, the silences that leave a doubt, the long
    ones, those in which no odometer counted on, and all others.
    """
    yield found.unseen
    silences = [piece for piece in pieces(found.from_ms, found.until_ms) if piece.silent]
    signs = [_was_out_of_order]
    for sign in (_leaves_a_doubt, _is_long, _is_not_counted, _is_silent):
        signs.append(sign)
        chosen = [piece for piece in silences if any(has_sign(piece) for has_sign in signs)]
        yield _times_of(chosen, (found.from_ms, found.until_ms), found.standstills)


def _times_of(pieces: Iterable[Piece], period: Period, standstills: Sequence[Period]) -> list[Period]:
    """The pieces' times in the period, less the standstills."""
    from_ms, until_ms = period
    times = list[Period]()
    for piece in pieces:
        times += outside(max(from_ms, piece.start_ms), min(until_ms, piece.end_ms), standstills)
    return times


def _by_time(metres: int, times: Sequence[Period], calendar: Calendar) -> list[Amount]:
    """The metres shared evenly over these times, cut at each midnight. It is empty if they are too short for that."""
    as_pieces = (Piece(from_ms, until_ms) for from_ms, until_ms in times)
    parts = [part for _, part in by_date(as_pieces, BEGINNING_MS, END_MS, calendar)]
    durations_ms = [part.duration_ms for part in parts]
    if not (parts and is_possible(metres, sum(durations_ms))):
        return []
    shares = zip(parts, shared(metres, durations_ms), strict=True)
    return [Amount(part.start_ms, part.end_ms, share_m) for part, share_m in shares if share_m]


def _was_out_of_order(piece: Piece) -> bool:
    return piece.day is None or (_is_not_counted(piece) and _is_long(piece))


def _leaves_a_doubt(piece: Piece) -> bool:
    return piece.doubt is not None and piece.doubt.above_m > TOLERANCE_M


def _is_long(piece: Piece) -> bool:
    return piece.duration_ms >= DEAD_MS


def _is_not_counted(piece: Piece) -> bool:
    return piece.silent and not piece.by_odometer


def _is_silent(piece: Piece) -> bool:
    return piece.silent

"""The stretch from one day's last point to the next day's first, and which of the two it is booked to."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, structs

from mileage.core.calendar import Calendar
from mileage.core.rules import EstimateRules
from mileage.distance import odometer_checks
from mileage.distance.gps import measure_gap
from mileage.distance.odometer_state import Reading
from mileage.distance.parts import NOTABLE_MM, Flag, Parts
from mileage.distance.summary import Edge, Summary
from mileage.distance.totals import GpsTotals

ODOMETER_REACH = timedelta(days=31)
"""How far back a day looks, past days without an odometer, for a reading to measure from."""
LONG_SILENCE_SHARE = 0.25
"""A day that carries this much, beside its own distance, from days without a report says little about itself."""


class Share(Struct, frozen=True, array_like=True, gc=False):
    """What one day is given of the stretch to a neighbour.

    A negative part takes back GPS distance at the day's edge, where the odometer shows that it was too much.
    """

    parts: Parts = Parts()
    by_odometer: bool = False
    other_ms: int = 0
    """When the neighbour's nearest point was."""
    flags: int = 0
    settles: bool = False
    """The neighbour's reading has settled the doubt at this edge."""


class Link(NamedTuple):
    """One of a vehicle's days that has a fix or a reading."""

    date: date
    summary: Summary
    rules: EstimateRules


def shares(chain: Sequence[Link], index: int, calendar: Calendar) -> tuple[Share, Share]:
    """The shares of `chain[index - 1]` and `chain[index]` in the stretch between them."""
    earlier, later = chain[index - 1], chain[index]
    closing, opening, gps = earlier.summary.closing, later.summary.opening, _by_gps(earlier, later)
    rise_mm, (closing_mm, opening_mm) = _least_rise(closing, opening, gps, later)
    first, second = _split(chain, index, gps, rise_mm, calendar)
    flags = 0 if rise_mm is not None else _why_not_by_odometer(closing, opening, later.rules)
    if second.parts.carried_mm > max(NOTABLE_MM, later.summary.parts.total_mm * LONG_SILENCE_SHARE):
        flags |= Flag.LONG_SILENCE.value if later.date - earlier.date > timedelta(days=1) else 0
    settles = rise_mm is not None
    return (
        structs.replace(first, parts=first.parts + Parts(closing_mm), settles=settles and closing.in_doubt),
        structs.replace(
            second, parts=second.parts + Parts(opening_mm), settles=settles and opening.in_doubt, flags=flags
        ),
    )


def all_shares(chain: Sequence[Link], calendar: Calendar) -> list[tuple[Share | None, Share | None]]:
    """Each day's opening and closing share."""
    pairs = [(None, None), *(shares(chain, index, calendar) for index in range(1, len(chain))), (None, None)]
    return [(before[1], after[0]) for before, after in pairwise(pairs)][: len(chain)]


def _least_rise(closing: Edge, opening: Edge, gps: GpsTotals, later: Link) -> tuple[int | None, tuple[int, int]]:
    """Either day may offer a second reading. The pair that agrees best is right, and may change both days."""
    around, found = closing.beyond + gps + opening.beyond, list[tuple[int, int, tuple[int, int]]]()
    for start, closing_mm in ((closing.reading, 0), (closing.other, closing.other_mm)):
        for end, opening_mm in ((opening.reading, 0), (opening.other, opening.other_mm)):
            rise_mm = _rise_mm(start, end, closing, opening, later.rules)
            if rise_mm is not None and not odometer_checks.has_stalled(max(0, rise_mm), around, later.rules):
                # After a flicker, the later day counts again what the earlier one has.
                again_mm = max(min(0, rise_mm), -later.summary.parts.odometer_mm - opening_mm)
                found.append((max(0, rise_mm), len(found), (closing_mm, opening_mm + min(0, again_mm))))
    return min(found)[::2] if found else (None, (0, 0))


def _why_not_by_odometer(closing: Edge, opening: Edge, rules: EstimateRules) -> int:
    if closing.reading is None or opening.reading is None:
        return 0
    fits = _rise_mm(closing.reading, opening.reading, closing, opening, rules) is not None
    return (Flag.ODOMETER_STALLED if fits else Flag.ODOMETER_JUMPED).value


def _split(
    chain: Sequence[Link], index: int, gps: GpsTotals, rise_mm: int | None, calendar: Calendar
) -> tuple[Share, Share]:
    earlier, later = chain[index - 1], chain[index]
    closing, opening, rules = earlier.summary.closing, later.summary.opening, later.rules
    start_ms, end_ms = edge_ms(closing, latest=True), edge_ms(opening, latest=False)
    by_odometer = rise_mm is not None

    if rise_mm is None:
        missed_mm = _missed_mm(chain, index)
        stretch_mm, by_odometer = gps.total_mm + missed_mm, missed_mm > 0
    else:
        edges_mm = closing.beyond.total_mm + opening.beyond.total_mm
        stretch_mm = rise_mm - edges_mm
        if stretch_mm < 0:
            from_earlier_mm = -stretch_mm * closing.beyond.total_mm // edges_mm
            return (
                Share(_taken_back(closing.beyond, from_earlier_mm), True, end_ms),
                Share(_taken_back(opening.beyond, -stretch_mm - from_earlier_mm), True, start_ms),
            )

    if end_ms - start_ms > rules.max_gap_s * 1000 or (rise_mm is None and (by_odometer or gps.guessed_mm)):
        return Share(Parts(), by_odometer, end_ms), Share(Parts(carried_mm=stretch_mm), by_odometer, start_ms)
    earlier_mm = stretch_mm * (calendar.midnight_ms(later.date) - start_ms) // (end_ms - start_ms)
    earlier_parts, later_parts = (
        Parts(mm) if by_odometer else Parts(0, mm) for mm in (earlier_mm, stretch_mm - earlier_mm)
    )
    return Share(earlier_parts, by_odometer, end_ms), Share(later_parts, by_odometer, start_ms)


def _by_gps(earlier: Link, later: Link) -> GpsTotals:
    before, after = earlier.summary.closing.anchor, later.summary.opening.anchor
    return measure_gap(before, after, later.rules) if before and after else GpsTotals()


def _rise_mm(
    start: Reading | None, end: Reading | None, closing: Edge, opening: Edge, rules: EstimateRules
) -> int | None:
    """The odometer's rise from one day to another, if a vehicle can have made it. A flicker is a small fall."""
    if start is None or end is None or (closing.unit and opening.unit and closing.unit != opening.unit):
        return None
    rise_mm = round((end.value_m - start.value_m) * 1000 * (closing.unit or opening.unit or 1))
    flickers = -odometer_checks.flicker_mm(rules) <= rise_mm < 0
    return rise_mm if flickers or odometer_checks.is_possible(rise_mm, end.time_ms - start.time_ms, rules) else None


def _missed_mm(chain: Sequence[Link], index: int) -> int:
    """When readings return after days without any: how much more the odometer rose than GPS has billed."""
    later, start = chain[index], index - 1
    if not later.summary.has_odometer:
        return 0
    while start > 0 and not chain[start].summary.has_odometer:
        start -= 1
    if start == index - 1 or later.date - chain[start].date > ODOMETER_REACH:
        return 0
    closing, opening = chain[start].summary.closing, later.summary.opening
    billed_mm = closing.beyond.total_mm + opening.beyond.total_mm
    billed_mm += sum(link.summary.parts.total_mm for link in chain[start + 1 : index])
    billed_mm += sum(_by_gps(a, b).total_mm for a, b in pairwise(chain[start : index + 1]))
    return max(0, (_rise_mm(closing.reading, opening.reading, closing, opening, later.rules) or 0) - billed_mm)


def edge_ms(edge: Edge, latest: bool) -> int:
    times = ([edge.anchor.fix.time_ms] if edge.anchor else []) + ([edge.reading.time_ms] if edge.reading else [])
    return max(times) if latest else min(times)


def _taken_back(measured: GpsTotals, excess_mm: int) -> Parts:
    """Guesses are given up before measurements."""
    guessed_mm = max(0, min(excess_mm, measured.guessed_mm))
    return Parts(gps_mm=guessed_mm - excess_mm, guessed_mm=-guessed_mm)

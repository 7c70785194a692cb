"""The stretch from one day's last point to the next day's first, and which of the two it is booked to."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from mileage.calendar import Calendar
from mileage.distance import odometer_checks
from mileage.distance.estimate import Edge, Summary
from mileage.distance.gps import GpsTotals, measure_gap
from mileage.distance.parts import Parts
from mileage.rules import EstimateRules

ODOMETER_REACH = timedelta(days=31)
"""How far back a day looks, past days without an odometer, for a reading to measure from."""


class Share(Struct, frozen=True, array_like=True, gc=False):
    """What one day is given of the stretch to a neighbour.

    A negative part takes back GPS distance at the day's edge, where the odometer shows that it was too much.
    """

    parts: Parts = Parts()
    by_odometer: bool = False
    other_ms: int = 0
    """When the neighbour's nearest point was."""


class Link(NamedTuple):
    """One of a vehicle's days that has a fix or a reading."""

    date: date
    summary: Summary
    rules: EstimateRules


def shares(chain: Sequence[Link], index: int, calendar: Calendar) -> tuple[Share, Share]:
    """The shares of `chain[index - 1]` and `chain[index]` in the stretch between them."""
    earlier, later = chain[index - 1], chain[index]
    closing, opening, rules = earlier.summary.closing, later.summary.opening, later.rules
    gps = _by_gps(earlier, later)
    around = _sum(closing.beyond, gps, opening.beyond)
    rise_mm = _rise_mm(closing, opening, around, rules)
    start_ms, end_ms = _time_ms(closing, latest=True), _time_ms(opening, latest=False)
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


def _rise_mm(closing: Edge, opening: Edge, gps: GpsTotals, rules: EstimateRules) -> int | None:
    """The odometer's rise from one day to another, if it can be believed."""
    if closing.reading is None or opening.reading is None:
        return None
    if closing.unit and opening.unit and closing.unit != opening.unit:
        return None
    rise_mm = round((opening.reading.value_m - closing.reading.value_m) * 1000 * (closing.unit or opening.unit or 1))
    if -2 * odometer_checks.step_mm(rules) <= rise_mm < 0:
        rise_mm = 0  # a flicker
    possible = odometer_checks.is_possible(rise_mm, opening.reading.time_ms - closing.reading.time_ms, rules)
    return rise_mm if possible and not odometer_checks.has_stalled(rise_mm, gps, rules) else None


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
    return max(0, (_rise_mm(closing, opening, GpsTotals(), later.rules) or 0) - billed_mm)


def _time_ms(edge: Edge, latest: bool) -> int:
    times = ([edge.anchor.fix.time_ms] if edge.anchor else []) + ([edge.reading.time_ms] if edge.reading else [])
    return max(times) if latest else min(times)


def _taken_back(measured: GpsTotals, excess_mm: int) -> Parts:
    """Guesses are given up before measurements."""
    guessed_mm = max(0, min(excess_mm, measured.guessed_mm))
    return Parts(gps_mm=guessed_mm - excess_mm, guessed_mm=-guessed_mm)


def _sum(*stretches: GpsTotals) -> GpsTotals:
    return GpsTotals(
        seen_mm=sum(stretch.seen_mm for stretch in stretches),
        guessed_mm=sum(stretch.guessed_mm for stretch in stretches),
        firm_mm=sum(stretch.firm_mm for stretch in stretches),
        gaps=sum(stretch.gaps for stretch in stretches),
    )

"""The stretch from one day's last point to the next day's first, and what each of the two gets of it.

The odometer measures it if the two days' readings are one device's and fit together, and GPS does otherwise. A drive
across midnight is split by time: of 4 km from 23:59 to 00:03, the earlier day gets 1. A silence is measured as part of
the later day, and `shifts` shares it out.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct, structs

from mileage.core.calendar import Calendar
from mileage.core.rules import EstimateRules
from mileage.distance import counters, rises, rivals
from mileage.distance.doubt import NO_DOUBT, Doubt, by_chance, towards
from mileage.distance.gps import measure_gap
from mileage.distance.legs import MISSED_MORE
from mileage.distance.odometer_state import Reading
from mileage.distance.parts import Flag, Parts
from mileage.distance.summary import Edge, Summary
from mileage.distance.totals import GpsTotals
from mileage.distance.verdicts import Scale

ODOMETER_REACH = timedelta(days=31)
"""How far back a day looks, past days without an odometer, for a reading to measure from."""
UNEVEN = 0.15
"""Splitting a short stretch by time may be off by this share of its smaller part."""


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
    doubt: Doubt = NO_DOUBT
    """How far off `parts` may be."""


class Link(NamedTuple):
    """One of a vehicle's days that has a fix or a reading."""

    date: date
    summary: Summary
    rules: EstimateRules


class _Offer(NamedTuple):
    """A reading that a day's edge may be measured from."""

    reading: Reading
    change_mm: int
    """What choosing it changes of its day."""
    beyond: GpsTotals
    """What GPS measured between it and that end of the day."""


class _Rise(NamedTuple):
    """What the odometer rose between two days, by one pair of their readings."""

    length_mm: int
    start: _Offer
    end: _Offer
    doubt: Doubt
    made_up_mm: int
    """What a late counter rose beyond `length_mm`, for a way that GPS was billed for on the earlier day."""

    @property
    def edges_mm(self) -> int:
        """What GPS has been billed for between the two readings, within the two days."""
        return self.start.beyond.total_mm + self.end.beyond.total_mm

    @property
    def total_mm(self) -> int:
        """What choosing this pair adds to the two days together."""
        return self.length_mm - self.edges_mm + self.start.change_mm + self.end.change_mm


def shares(chain: Sequence[Link], index: int, calendar: Calendar) -> tuple[Share, Share]:
    """The shares of `chain[index - 1]` and `chain[index]` in the stretch between them."""
    earlier, later = chain[index - 1], chain[index]
    closing, opening = earlier.summary.closing, later.summary.opening
    gps = _by_gps(earlier, later)
    rise = _least_rise(closing, opening, gps, later)
    if rise is None:
        first, second = _split(chain, index, gps, None, calendar)
        flags = _why_not_by_odometer(closing, opening, later.rules)
    else:
        first, second = _split(chain, index, gps, rise, calendar)
        first = structs.replace(first, parts=first.parts + Parts(rise.start.change_mm), settles=closing.in_doubt)
        second = structs.replace(second, parts=second.parts + Parts(rise.end.change_mm), settles=opening.in_doubt)
        flags = 0
    second = structs.replace(second, parts=second.parts + Parts(-_billed_twice_mm(closing, opening, rise)))
    return first, structs.replace(second, flags=flags)


def all_shares(chain: Sequence[Link], calendar: Calendar) -> list[tuple[Share | None, Share | None]]:
    """Each day's opening and closing share. The first day has no opening one, and the last no closing one."""
    found: list[tuple[Share | None, Share | None]] = []
    opening = None
    for index in range(1, len(chain)):
        closing, next_opening = shares(chain, index, calendar)
        found.append((opening, closing))
        opening = next_opening
    if chain:
        found.append((opening, None))
    return found


def _billed_twice_mm(closing: Edge, opening: Edge, rise: _Rise | None) -> int:
    """What a late counter made up during the later day, of a way that GPS was billed for on the earlier one."""
    if _changes_device(closing, opening):
        return 0
    made_up_mm = rise.made_up_mm if rise else 0
    return min(closing.behind_mm - made_up_mm, opening.ahead_mm)


def _changes_device(closing: Edge, opening: Edge) -> bool:
    return closing.device != opening.device and counters.are_different(closing.device, opening.device)


def _least_rise(closing: Edge, opening: Edge, gps: GpsTotals, later: Link) -> _Rise | None:
    """The odometer's rise between two days, or None if no pair of their readings fits.

    Either day may offer a second reading. The pair that agrees best is right, and may change both days.
    """
    least = None
    for start in _offers(closing, is_closing=True):
        for end in _offers(opening, is_closing=False):
            found = _rise(start.reading, end.reading, closing, opening, later.rules)
            if found is None:
                continue
            rise_mm, doubt = found
            length_mm = max(0, rise_mm)
            between_readings = start.beyond + gps + end.beyond
            if rises.has_stalled(length_mm, between_readings, later.rules):
                continue
            # After a flicker, the later day counts again what the earlier one has. It gives back what it can.
            available_mm = max(0, later.summary.parts.odometer_mm + end.change_mm)
            given_back_mm = min(length_mm - rise_mm, available_mm)
            end_after_flicker = end._replace(change_mm=end.change_mm - given_back_mm)
            made_up_mm = max(0, min(closing.behind_mm, length_mm - between_readings.total_mm))
            rise = _Rise(length_mm - made_up_mm, start, end_after_flicker, doubt, made_up_mm)
            if least is None or _is_less(rise, least, later.rules):
                least = rise
    return least


def _offers(edge: Edge, is_closing: bool) -> list[_Offer]:
    """The readings that an edge offers, the one that it was billed by first."""
    if edge.reading is None:
        return []
    offers = [_Offer(edge.reading, 0, edge.beyond)]
    if edge.other is not None:
        onward = edge.other.gps - edge.reading.gps
        beyond = edge.beyond - onward if is_closing else edge.beyond + onward
        offers.append(_Offer(edge.other, edge.other_mm, beyond))
    return offers


def _is_less(rise: _Rise, other: _Rise, rules: EstimateRules) -> bool:
    """Of two pairs that give the two days the same, the one with the shorter stretch between them is less."""
    if abs(rise.total_mm - other.total_mm) > rises.step_mm(rules):
        return rise.total_mm < other.total_mm
    return rise.length_mm < other.length_mm


def _why_not_by_odometer(closing: Edge, opening: Edge, rules: EstimateRules) -> int:
    """The flag that says why the two days' readings were not used, or 0 if no one counter has both."""
    if closing.reading is None or opening.reading is None or _changes_device(closing, opening):
        return 0
    fits = _rise(closing.reading, opening.reading, closing, opening, rules) is not None
    return (Flag.ODOMETER_STALLED if fits else Flag.ODOMETER_JUMPED).value


def _split(
    chain: Sequence[Link], index: int, gps: GpsTotals, rise: _Rise | None, calendar: Calendar
) -> tuple[Share, Share]:
    """Measure the stretch, by the odometer's rise if there is one, and share it between the two days."""
    earlier, later = chain[index - 1], chain[index]
    closing, opening = earlier.summary.closing, later.summary.opening
    start_ms = edge_ms(closing, latest=True)
    end_ms = edge_ms(opening, latest=False)
    is_carried = end_ms - start_ms > later.rules.max_gap_s * 1000

    if rise is None:
        missed_mm = _missed_mm(chain, index)
        stretch_mm = gps.total_mm + missed_mm
        by_odometer = missed_mm > 0
        doubt = NO_DOUBT if by_odometer else gps.doubt
        if _changes_device(closing, opening) and not (closing.anchor and opening.anchor):
            doubt += rivals.between_counters(end_ms - start_ms)
        is_carried = is_carried or by_odometer or gps.guessed_mm != 0
    else:
        stretch_mm = rise.length_mm - rise.edges_mm
        by_odometer = True
        doubt = rise.doubt + _missed_by_a_still_counter(gps, rise.length_mm, later.rules)
        if stretch_mm < 0:  # GPS measured more at the two days' edges than the odometer rose
            excess_mm = -stretch_mm
            from_earlier_mm = excess_mm * rise.start.beyond.total_mm // rise.edges_mm
            return (
                Share(_taken_back(rise.start.beyond, from_earlier_mm), by_odometer, end_ms),
                Share(_taken_back(rise.end.beyond, excess_mm - from_earlier_mm), by_odometer, start_ms),
            )

    if is_carried:
        return Share(Parts(), by_odometer, end_ms), Share(
            Parts(carried_mm=stretch_mm), by_odometer, start_ms, doubt=doubt
        )
    earlier_mm = stretch_mm * (calendar.midnight_ms(later.date) - start_ms) // (end_ms - start_ms)
    later_mm = stretch_mm - earlier_mm
    uneven_m = UNEVEN * min(earlier_mm, later_mm) / 1000
    earlier_doubt = doubt.share(earlier_mm, stretch_mm)
    uneven = by_chance(uneven_m, uneven_m)
    return (
        Share(_measured(earlier_mm, by_odometer), by_odometer, end_ms, doubt=earlier_doubt + uneven),
        Share(_measured(later_mm, by_odometer), by_odometer, start_ms, doubt=doubt - earlier_doubt + uneven),
    )


def _missed_by_a_still_counter(gps: GpsTotals, rise_mm: int, rules: EstimateRules) -> Doubt:
    """A counter that rose less than the straight line, or stood still at road speed, may have missed a drive."""
    if rises.has_stood_at_speed(rise_mm, gps, rules):
        return towards(round(gps.rolled_mm * MISSED_MORE) - rise_mm)
    if rises.is_short(rise_mm + rises.step_mm(rules), gps):
        return towards(gps.total_mm - rise_mm)
    return NO_DOUBT


def _measured(length_mm: int, by_odometer: bool) -> Parts:
    return Parts(odometer_mm=length_mm) if by_odometer else Parts(gps_mm=length_mm)


def _by_gps(earlier: Link, later: Link) -> GpsTotals:
    before, after = earlier.summary.closing.anchor, later.summary.opening.anchor
    return measure_gap(before, after, later.rules) if before and after else GpsTotals()


def _rise(
    start: Reading | None, end: Reading | None, closing: Edge, opening: Edge, rules: EstimateRules
) -> tuple[int, Doubt] | None:
    """The rise from one day to another and its doubt, if a vehicle can have made it. A flicker is a small fall.

    The two days may have their readings in different units. If neither has proved one, only a near fit shows that.
    """
    if start is None or end is None or _changes_device(closing, opening):
        return None
    scale = _common_scale(closing, opening)
    factor = rules.odometer_factor(end.time_ms)
    for ratio in _ratios(start, end, closing, opening):
        read_mm = (end.value_m * ratio - start.value_m) * 1000 * factor
        rise_mm = scale.length_mm(read_mm)
        flickers = -rises.flicker_mm(rules) <= rise_mm < 0
        if flickers or rises.is_possible(rise_mm, end.time_ms - start.time_ms, rules):
            return rise_mm, scale.doubt(max(0, read_mm))
    return None


def _ratios(start: Reading, end: Reading, closing: Edge, opening: Edge) -> list[float]:
    """What may put the later day's reading into the unit of the earlier day's."""
    if closing.unit and opening.unit:
        return [opening.unit / closing.unit]
    near = [
        unit
        for unit in rises.UNITS[1:]
        if 0 <= end.value_m * unit - start.value_m + 2 <= start.value_m * rises.FLIP_SHARE
    ]
    return [1.0, *near]


def _common_scale(closing: Edge, opening: Edge) -> Scale:
    """The scale of a rise between two days, in the earlier day's unit. Its range holds what either day says."""
    if closing.scale is None or opening.scale is None or not closing.unit or not opening.unit:
        return closing.scale or opening.scale or Scale()
    ratio = closing.unit / opening.unit
    return Scale(
        billed=(closing.scale.billed + opening.scale.billed * ratio) / 2,
        least=min(closing.scale.least, opening.scale.least * ratio),
        most=max(closing.scale.most, opening.scale.most * ratio),
    )


def _missed_mm(chain: Sequence[Link], index: int) -> int:
    """When readings return after days without any: how much more the odometer rose than GPS has billed."""
    later = chain[index]
    if not later.summary.has_odometer:
        return 0
    start = index - 1
    while start > 0 and not chain[start].summary.has_odometer:
        start -= 1
    if start == index - 1 or later.date - chain[start].date > ODOMETER_REACH:
        return 0
    closing, opening = chain[start].summary.closing, later.summary.opening
    billed_mm = closing.beyond.total_mm + opening.beyond.total_mm
    billed_mm += sum(link.summary.parts.total_mm for link in chain[start + 1 : index])
    billed_mm += sum(_by_gps(a, b).total_mm for a, b in pairwise(chain[start : index + 1]))
    rise_mm, _ = _rise(closing.reading, opening.reading, closing, opening, later.rules) or (0, NO_DOUBT)
    return max(0, rise_mm - billed_mm - closing.behind_mm)


def edge_ms(edge: Edge, latest: bool) -> int:
    """The time of an edge's fix or of its reading, whichever is later or earlier. It must have one of the two."""
    times_ms = []
    if edge.anchor:
        times_ms.append(edge.anchor.fix.time_ms)
    if edge.reading:
        times_ms.append(edge.reading.time_ms)
    return max(times_ms) if latest else min(times_ms)


def _taken_back(measured: GpsTotals, excess_mm: int) -> Parts:
    """The negative parts that take an excess off what GPS measured. Guesses are given up before measurements."""
    guessed_mm = max(0, min(excess_mm, measured.guessed_mm))
    return Parts(gps_mm=guessed_mm - excess_mm, guessed_mm=-guessed_mm)

"""Warnings for input that reads without error and is probably misread: a wrong unit, or swapped coordinates."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from msgspec import structs

from mileage.core.errors import BadPoint
from mileage.core.geo import chord_m
from mileage.core.messages import OR, Message, joined
from mileage.core.point import Event, MaybeSwapped, Point, in_time_order
from mileage.inputs.mapping import ODOMETER_UNITS, SPEED_UNITS, Mapping
from mileage.inputs.words import field_word

Pairs = list[tuple[Point, Point]]
"""Neighbouring fixes of one vehicle."""

MAX_STEP_MS = 300_000
MAX_SPEED_KMH = 200
MIN_STEP_M = 5
MIN_STEPS = 20
LEG_M = 5000
"""Steps are added up to legs of this length before they are compared."""
SUSPECT_FACTOR = 1.3
"""Bends and stops between fixes two minutes apart explain less than this; the nearest wrong unit is 1.6."""
POLAR_LATITUDE = 72
SWAP_FITS_BETTER = 2


class _Step(NamedTuple):
    """One move, measured in two ways."""

    by_position_m: float
    by_field_m: float
    """By the speeds, or by the odometer."""


class Doubt(NamedTuple):
    """Something that looks misread, and what the sender of a file can do about it."""

    fact: Message
    advice: Message

    def with_advice(self) -> Message:
        return Message("{fact}: {advice}", fact=self.fact, advice=self.advice)


_NOTHING_MEASURED = Doubt(Message("no row so far has a position or an odometer reading"), Message("check the columns"))
_SWAPPED = Doubt(
    Message("latitude and longitude look swapped"),
    Message(
        "if so, name them with --column lat=NAME --column lon=NAME",
        on_web='if so, name them with lat=NAME; lon=NAME under "Column names"',
    ),
)


class Doubts(NamedTuple):
    warnings: list[Doubt]
    units: dict[str, str]
    """For `speed` and `odometer`, where the positions tell: the unit that fits, or "" if it was read in that."""

    @property
    def look_swapped(self) -> bool:
        """Whether the coordinates do. They then say nothing about any unit."""
        return _SWAPPED in self.warnings


def doubts_about(sample: list[Event], errors: list[BadPoint], mapping: Mapping) -> Doubts:
    """Judge an input by the events and the errors of its first rows."""
    if sample and all(point.lat_e7 is None and point.odometer_m is None for *_, point in sample):
        return Doubts([_NOTHING_MEASURED], {})
    pairs = _moves(sample)
    if _looks_swapped(sample, errors, pairs):
        return Doubts([_SWAPPED], {})
    by_speed = _steps(pairs, _by_speed_m)
    by_odometer = _without_resets(_steps(pairs, _by_odometer_m))
    found = Doubts([], {})
    _judge_unit(found, "speed", by_speed, mapping.speed_unit or "km/h", SPEED_UNITS)
    _judge_unit(found, "odometer", by_odometer, mapping.odometer_unit or "km", ODOMETER_UNITS)
    return found


def _moves(sample: list[Event]) -> Pairs:
    """Give the neighbouring fixes between which the vehicle moved a believable way."""
    tracks: dict[str, list[Point]] = defaultdict(list)
    for _, vehicle, _, point in sample:
        if point.lat_e7 is not None:
            tracks[vehicle].append(point)
    pairs = []
    for track in tracks.values():
        for a, b in pairwise(in_time_order(track)):
            step_ms = b.time_ms - a.time_ms
            if step_ms <= MAX_STEP_MS and MIN_STEP_M < chord_m(a, b) < MAX_SPEED_KMH * step_ms / 3600:
                pairs.append((a, b))
    return pairs


def _steps(pairs: Pairs, measure: Callable[[Point, Point], float | None]) -> list[_Step]:
    """Give the moves for which `measure` has a distance."""
    steps = []
    for a, b in pairs:
        metres = measure(a, b)
        if metres is not None:
            steps.append(_Step(chord_m(a, b), metres))
    return steps


def _usual_ratio(steps: list[_Step]) -> float | None:
    """Give the distance by the positions over that by the field, or None if there is too little to tell.

    It is the median of legs, since a stretch of bad positions would sway a total.
    """
    ratios = []
    by_position_m = 0.0
    by_field_m = 0.0
    for step in steps:
        by_position_m += step.by_position_m
        by_field_m += step.by_field_m
        if by_position_m >= LEG_M:
            if by_field_m:
                ratios.append(by_position_m / by_field_m)
            by_position_m = 0.0
            by_field_m = 0.0
    if len(steps) < MIN_STEPS or not ratios:
        return None
    return statistics.median(ratios)


def _judge_unit(found: Doubts, field: str, steps: list[_Step], unit: str, units: dict[str, float]) -> None:
    """Add to `found` what the positions say about a field that was read in `unit`. A ratio of 1.6 points to miles."""
    ratio = _usual_ratio(steps)
    if ratio is None:
        return
    if 1 / SUSPECT_FACTOR < ratio < SUSPECT_FACTOR:
        found.units[field] = ""
        return
    misfits = {name: abs(math.log(ratio * units[unit] / factor)) for name, factor in units.items()}
    likely = sorted((name for name in units if misfits[name] < math.log(SUSPECT_FACTOR)), key=misfits.__getitem__)
    word = field_word(field)
    fact = Message(
        "the positions show {ratio:.3g} times the distance that the {field} does when read in {unit}",
        ratio=ratio,
        field=word,
        unit=unit,
    )
    if likely:
        advice = Message(
            "it is probably in {units}, so give --{key}-unit {unit}",
            on_web="it is probably in {units}, so set the {field} unit to {unit}",
            units=joined(likely, OR),
            key=field,
            field=word,
            unit=likely[0],
        )
        found.warnings.append(Doubt(fact, advice))
        found.units[field] = likely[0]
    elif abs(math.log(ratio)) > 1:
        advice = Message(
            "check its unit, or leave it out with --column {key}=",
            on_web="check its unit, or take its column out of the file",
            key=field,
        )
        found.warnings.append(Doubt(fact, advice))


def _looks_swapped(sample: list[Event], errors: list[BadPoint], pairs: Pairs) -> bool:
    """Say whether the latitudes seem to be longitudes, and the reverse."""
    refused_as_swapped = sum(isinstance(error, MaybeSwapped) for error in errors)
    if refused_as_swapped > len(sample):
        return True
    fixes = [point for _, _, _, point in sample if point.lat_e7 is not None]
    could_be_swapped = fixes and all(abs(fix.lon_e7 or 0) <= 90e7 for fix in fixes)
    if not could_be_swapped:
        return False
    polar_unless_swapped = sum(abs(fix.lat_e7 or 0) > POLAR_LATITUDE * 1e7 > abs(fix.lon_e7 or 0) for fix in fixes)
    return polar_unless_swapped > len(fixes) / 2 or _speeds_fit_a_swap(pairs)


def _speeds_fit_a_swap(pairs: Pairs) -> bool:
    """A degree east is shorter than a degree north, so a swap stretches some headings and shrinks others."""
    timed = [(a, b, metres) for a, b in pairs if (metres := _by_speed_m(a, b))]
    if len(timed) < MIN_STEPS:
        return False
    as_given = _scatter([chord_m(a, b) / metres for a, b, metres in timed])
    swapped = _scatter([chord_m(_swapped(a), _swapped(b)) / metres for a, b, metres in timed])
    return as_given > max(0.03, swapped * SWAP_FITS_BETTER)


def _scatter(ratios: list[float]) -> float:
    """Give the spread from the 10th to the 90th percentile as a share of the median, so that a unit does not matter."""
    ratios.sort()
    low = ratios[len(ratios) // 10]
    median = ratios[len(ratios) // 2]
    high = ratios[len(ratios) * 9 // 10]
    return (high - low) / (median or 1)


def _without_resets(steps: list[_Step]) -> list[_Step]:
    """Leave out the steps at which the odometer fell, or rose by over 20 times its usual rise."""
    rises_m = sorted(step.by_field_m for step in steps if step.by_field_m > 0)
    if not rises_m:
        return []
    usual_m = rises_m[len(rises_m) // 2]
    return [step for step in steps if 0 <= step.by_field_m <= 20 * usual_m]


def _by_speed_m(a: Point, b: Point) -> float | None:
    if a.speed_m_per_h is None or b.speed_m_per_h is None:
        return None
    return (a.speed_m_per_h + b.speed_m_per_h) * (b.time_ms - a.time_ms) / 7_200_000


def _by_odometer_m(a: Point, b: Point) -> float | None:
    return b.odometer_m - a.odometer_m if a.odometer_m and b.odometer_m else None


def _swapped(point: Point) -> Point:
    return structs.replace(point, lat_e7=point.lon_e7, lon_e7=point.lat_e7)

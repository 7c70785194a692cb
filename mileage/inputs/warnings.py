"""Warnings for input that reads without error and is probably misread: a wrong unit, or swapped coordinates."""

import math
import statistics
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from msgspec import structs

from mileage.core.errors import BadPoint
from mileage.core.geo import chord_m
from mileage.core.point import SWAPPED_HINT, Event, Point, in_time_order
from mileage.inputs.mapping import ODOMETER_UNITS, SPEED_UNITS, Mapping

Pairs = list[tuple[Point, Point]]

MAX_STEP_MS = 300_000
MAX_SPEED_KMH = 200
MIN_STEP_M = 5
MIN_STEPS, LEG_M = 20, 5000
SUSPECT_FACTOR = 1.3
"""Bends and stops between fixes two minutes apart explain less than this; the nearest wrong unit is 1.6."""
POLAR_LATITUDE = 72
SWAP_FITS_BETTER = 2


class Doubts(NamedTuple):
    warnings: list[str]
    units: dict[str, str]
    """For `speed` and `odometer`, where the positions tell: the unit that fits, or "" if it was read in that."""


def doubts_about(sample: list[Event], errors: list[BadPoint], mapping: Mapping) -> Doubts:
    if sample and all(point.lat_e7 is None and point.odometer_m is None for *_, point in sample):
        return Doubts(["no row so far has a position or an odometer reading: check the columns"], {})
    pairs = _moves(sample)
    if _looks_swapped(sample, errors, pairs):
        advice = "if so, name them with --column lat=NAME --column lon=NAME"
        return Doubts([f"latitude and longitude look swapped: {advice}"], {})
    by_speed = [(chord_m(a, b), metres) for a, b in pairs if (metres := _by_speed_m(a, b)) is not None]
    by_odometer = [(chord_m(a, b), metres) for a, b in pairs if (metres := _by_odometer_m(a, b)) is not None]
    found = Doubts([], {})
    _judge_unit(found, "speed", by_speed, mapping.speed_unit or "km/h", SPEED_UNITS)
    _judge_unit(found, "odometer", _without_resets(by_odometer), mapping.odometer_unit or "km", ODOMETER_UNITS)
    return found


def _moves(sample: list[Event]) -> Pairs:
    """Neighbouring fixes between which the vehicle moved a believable way."""
    tracks: dict[str, list[Point]] = defaultdict(list)
    for _, vehicle, _, point in sample:
        if point.lat_e7 is not None:
            tracks[vehicle].append(point)
    return [
        (a, b)
        for track in tracks.values()
        for a, b in pairwise(in_time_order(track))
        if (step_ms := b.time_ms - a.time_ms) <= MAX_STEP_MS
        and MIN_STEP_M < chord_m(a, b) < MAX_SPEED_KMH * step_ms / 3600
    ]


def _judge_unit(
    found: Doubts, field: str, steps: list[tuple[float, float]], unit: str, units: dict[str, float]
) -> None:
    ratios, by_position, by_field = [], 0.0, 0.0
    for chord, metres in steps:
        by_position, by_field = by_position + chord, by_field + metres
        if by_position >= LEG_M:
            ratios += [by_position / by_field] if by_field else []
            by_position = by_field = 0
    if len(steps) < MIN_STEPS or not ratios:
        return
    ratio = statistics.median(ratios)  # of legs, since a stretch of bad positions would sway a total
    if 1 / SUSPECT_FACTOR < ratio < SUSPECT_FACTOR:
        found.units[field] = ""
        return
    misfits = {name: abs(math.log(ratio * units[unit] / factor)) for name, factor in units.items()}
    likely = sorted((name for name in units if misfits[name] < math.log(SUSPECT_FACTOR)), key=misfits.__getitem__)
    fact = f"the positions show {ratio:.3g} times the distance that the {field} does when read in {unit}"
    if likely:
        found.warnings.append(f"{fact}: it is probably in {' or '.join(likely)}, so give --{field}-unit {likely[0]}")
        found.units[field] = likely[0]
    elif abs(math.log(ratio)) > 1:
        found.warnings.append(f"{fact}: check its unit, or leave it out with --column {field}=")


def _looks_swapped(sample: list[Event], errors: list[BadPoint], pairs: Pairs) -> bool:
    if sum(str(error).endswith(SWAPPED_HINT) for error in errors) > len(sample):
        return True
    fixes = [event[3] for event in sample if event[3].lat_e7 is not None]
    if not fixes or any(abs(fix.lon_e7 or 0) > 90e7 for fix in fixes):
        return False
    if sum(abs(fix.lat_e7 or 0) > POLAR_LATITUDE * 1e7 > abs(fix.lon_e7 or 0) for fix in fixes) > len(fixes) / 2:
        return True
    # A degree east is shorter than a degree north, so a swap stretches some headings and shrinks others.
    timed = [(a, b, metres) for a, b in pairs if (metres := _by_speed_m(a, b))]
    if len(timed) < MIN_STEPS:
        return False
    as_given = _scatter([chord_m(a, b) / metres for a, b, metres in timed])
    swapped = _scatter([chord_m(_swapped(a), _swapped(b)) / metres for a, b, metres in timed])
    return as_given > max(0.03, swapped * SWAP_FITS_BETTER)


def _scatter(ratios: list[float]) -> float:
    """From the tenth to the ninetieth percentile, as a share of the median, so that a unit does not matter."""
    ratios.sort()
    return (ratios[len(ratios) * 9 // 10] - ratios[len(ratios) // 10]) / (ratios[len(ratios) // 2] or 1)


def _without_resets(steps: list[tuple[float, float]]) -> list[tuple[float, float]]:
    rises = sorted(rise for _, rise in steps if rise > 0)
    return [step for step in steps if rises and 0 <= step[1] <= 20 * rises[len(rises) // 2]]


def _by_speed_m(a: Point, b: Point) -> float | None:
    if a.speed_m_per_h is None or b.speed_m_per_h is None:
        return None
    return (a.speed_m_per_h + b.speed_m_per_h) * (b.time_ms - a.time_ms) / 7_200_000


def _by_odometer_m(a: Point, b: Point) -> float | None:
    return b.odometer_m - a.odometer_m if a.odometer_m and b.odometer_m else None


def _swapped(point: Point) -> Point:
    return structs.replace(point, lat_e7=point.lon_e7, lon_e7=point.lat_e7)

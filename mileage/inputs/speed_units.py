"""Finding the unit of speeds from the positions beside them, for a file that does not state it."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mileage.core.geo import chord_m
from mileage.core.messages import Message
from mileage.core.point import Event, Point
from mileage.inputs.columns import Layout
from mileage.inputs.mapping import SPEED_UNITS

MAX_STEP_MS = 300_000
RUN_M = 200
"""A run is long enough to outgrow a receiver's noise, and short enough to be nearly straight."""
STEADY_SHARE = 0.7
"""The lowest speed of a run is at least this share of its highest. Else it is unknown what lay between them."""
MIN_RUNS = 5
ENOUGH_RUNS = 1000
TOO_LOW_ABOVE = 1.3
"""Speeds are too low for km/h if the usual run is over this many times as long as its speeds say."""
NO_UNIT_ABOVE = 4.2
"""m/s makes a run 3.6 times as long. Beyond this the positions may be wrong, and the distance rules judge."""
FIT = (0.92, 1.06)
"""How the usual run compares with its speeds in their true unit. Knots are only 1.15 times mph."""
STRAIGHTER_FIT = 1.12
"""The most for the longer runs. Bends shorten a run, so knots between sparse fixes can look like mph on average."""


class TooLow(NamedTuple):
    """What the positions show about speeds that cannot be km/h."""

    ratio: float
    """The usual run's length over what its speeds give."""
    unit: str | None
    """The unit that fits every vehicle, if there is one."""

    def warning(self) -> Message:
        """Tell the user what is done about it."""
        if self.unit:
            return Message(
                "the speeds have no unit, and the positions show {ratio:.3g} times their distance in km/h, so they are "
                "read in {unit}: if that is wrong, give --speed-unit",
                on_web=(
                    "the speeds have no unit, and the positions show {ratio:.3g} times their distance in km/h, so they "
                    "are read in {unit}: if that is wrong, choose the speed unit"
                ),
                ratio=self.ratio,
                unit=self.unit,
            )
        return Message(
            "the speeds have no unit, and the positions show {ratio:.3g} times their distance in km/h. No one unit "
            "fits, so they are left out: to use them, give --speed-unit",
            on_web=(
                "the speeds have no unit, and the positions show {ratio:.3g} times their distance in km/h. No one unit "
                "fits, so they are left out: to use them, choose the speed unit"
            ),
            ratio=self.ratio,
        )

    def applied_to(self, layout: Layout) -> Layout:
        """Give the layout with the unit that fits, or else without speeds, which would contradict the positions."""
        if self.unit:
            return layout._replace(mapping=layout.mapping.merged(speed_unit=self.unit))
        return layout._replace(indexes={field: index for field, index in layout.indexes.items() if field != "speed"})


def too_low_for_kmh(sample: list[Event]) -> TooLow | None:
    """Judge speeds that were read as km/h. Gives None if they may be that, or if too little was driven to tell."""
    by_vehicle: list[list[float]] = []
    ratios: list[float] = []
    for track in _tracks(sample):
        its_ratios = list(_ratios(track))
        by_vehicle.append(its_ratios)
        ratios += its_ratios
        if len(ratios) >= ENOUGH_RUNS:
            break
    if len(ratios) < MIN_RUNS:
        return None
    _, median, straighter = statistics.quantiles(ratios, method="inclusive")
    if not TOO_LOW_ABOVE < median < NO_UNIT_ABOVE:
        return None
    vehicle_medians = [statistics.median(each) for each in by_vehicle if len(each) >= MIN_RUNS]
    least, most = FIT
    for unit, size in SPEED_UNITS.items():
        fits_all = all(1 / TOO_LOW_ABOVE < each / size < TOO_LOW_ABOVE for each in vehicle_medians)
        if least <= median / size <= most and straighter / size <= STRAIGHTER_FIT and fits_all:
            return TooLow(median, unit)
    return TooLow(median, None)


def _tracks(sample: list[Event]) -> Iterator[list[Point]]:
    """Give each vehicle's fixes in order of time. Of those at one time, as when it is cut to the minute, the first."""
    by_vehicle = defaultdict[str, dict[int, Point]](dict)
    for _, vehicle, _, point in sample:
        if point.lat_e7 is not None and point.status != 0:
            by_vehicle[vehicle].setdefault(point.time_ms, point)
    for by_time in by_vehicle.values():
        yield [by_time[time_ms] for time_ms in sorted(by_time)]


def _ratios(track: list[Point]) -> Iterator[float]:
    """Give, for each run at a steady speed, the straight line between its ends over the way by its speeds."""
    start = track[0]
    by_speed_m = 0.0
    speeds = [start.speed_m_per_h or 0]
    for before, point in pairwise(track):
        step_ms = point.time_ms - before.time_ms
        speed = point.speed_m_per_h or 0
        by_speed_m += (speeds[-1] + speed) * step_ms / 7_200_000
        speeds.append(speed)
        is_unbroken = step_ms <= MAX_STEP_MS and speed > 0 and speeds[0] > 0
        if is_unbroken:
            length_m = chord_m(start, point)
            if length_m < RUN_M:
                continue
            if min(speeds) >= STEADY_SHARE * max(speeds):
                yield length_m / by_speed_m
        start = point
        by_speed_m = 0.0
        speeds = [speed]

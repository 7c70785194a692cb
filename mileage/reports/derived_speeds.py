"""The speeds that one day's stored fixes show, by the rule that live fixes are given theirs by."""

from dataclasses import replace

from mileage.core.point import LATEST_MS, Point
from mileage.core.rules import SegmentRules
from mileage.distance.derived_speed import Previous, follow


class DerivedSpeeds:
    """Takes fixes in order of time. Unlike a live fix, one that comes after a gap has the mean speed across it."""

    def __init__(self, rules: SegmentRules) -> None:
        self._rules = replace(rules, max_gap_ms=LATEST_MS)
        self._previous: Previous | None = None

    def next_kmh(self, fix: Point) -> float | None:
        """Give the speed from the last good fix, to a tenth. The first fix has none, nor has an impossible one."""
        if self._previous is None:
            self.restart_at(fix)
            return None
        speed_kmh = follow(self._previous, fix, self._rules)
        return None if speed_kmh is None else round(speed_kmh, 1)

    def restart_at(self, fix: Point) -> None:
        """Measure the next fix from this one, whatever came before."""
        self._previous = Previous(fix)

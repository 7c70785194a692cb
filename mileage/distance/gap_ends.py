"""Finding the two ends of a gap, between which `gaps` guesses. Either may be a position that was out of date."""

from msgspec import structs

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import gaps, steps
from mileage.distance.gps_state import (
    GAP,
    STILL,
    Gap,
    GpsState,
    Step,
    placed,
)
from mileage.distance.totals import Anchor, GpsTotals


def cross(gps: GpsState, fix: Point, rules: EstimateRules) -> Step:
    """The day's first fix is the far end of a gap too."""
    if before := gps.anchor():
        gps.blind_steps += 1
        if gps.frozen_ms and not steps.can_follow(before.fix, fix, rules):
            before = structs.replace(before, fix=structs.replace(before.fix, time_ms=gps.frozen_ms))
    gps.gap = Gap(before, Anchor(fix))
    _measure(gps, gps.gap, gps.gap.after, rules)
    gps.go_on_from(fix)
    gps.confirmed, gps.credit_m, gps.second_device = False, 0, None
    return GAP if before else STILL


def review(gps: GpsState, gap: Gap, fix: Point, was_astray: bool, rules: EstimateRules) -> None:
    """A receiver that jumps soon after a gap, and stays where it jumped to, was wrong at first."""
    landed = gap.after.fix
    settled = was_astray and not gps.astray
    if settled and not steps.is_reachable(
        chord_m(landed, fix), steps.seconds_between(landed, fix), rules.max_speed_kmh
    ):
        landed = placed(landed, fix)
    after = Anchor(landed, not gps.astray, gps.is_shaky(fix))
    if after != gap.after:
        _measure(gps, gap, gap.after, rules, undo=True)
        _measure(gps, gap, after, rules)


def _measure(gps: GpsState, gap: Gap, after: Anchor, rules: EstimateRules, undo: bool = False) -> None:
    gap.after = after
    if gap.before is None:
        gps.first = after
        return
    guess = gaps.guess_between(gap.before, after, rules)
    unseen_mm = gaps.unseen_mm(gap.before.fix, after.fix, guess.guessed_mm, rules)
    gps.count(GpsTotals() - guess if undo else guess)
    gps.unseen_mm += -unseen_mm if undo else unseen_mm

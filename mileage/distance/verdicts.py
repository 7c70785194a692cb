"""Weighing the odometer, the positions and the speeds against each other, over each run of a day.

The odometer is the best witness, so it stands unless it is contradicted. Positions and speeds that agree overrule it.
Where it is one against one, the odometer is billed, and the range holds both.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from msgspec import Struct, structs

from mileage.core.rules import EstimateRules
from mileage.distance import rises
from mileage.distance.doubt import NO_DOUBT, Doubt, towards
from mileage.distance.legs import MISSED_MORE
from mileage.distance.odometer_state import (
    BLIND,
    BRIDGED,
    CATCHING_UP,
    DISPUTED,
    FOLLOWED,
    NO_TESTIMONY,
    STALLED,
    WATCHED,
    LegKind,
    Run,
    Testimony,
)
from mileage.distance.parts import Flag, Parts
from mileage.distance.totals import GpsTotals

SOUND = 0.04
"""An odometer that is steadily within this share of GPS is sound, and adds no doubt."""
MADE_UP_SHARE = 0.01
"""If all of a run's legs together are this near to GPS, those that were not have made up for each other."""
LIKELY_SHARE = 0.65
"""Between sparse fixes it is sound within this share of GPS's own doubt, which allows for the worst roads."""
OVERRULED_TIMES = 1.5
"""To be overruled, a counter must be off by this many times what the errors of the comparison explain."""
SHORT_LEGS, SHORT_SHARE = 4, 0.4
"""One wrong fix makes two legs look short. This many, and this share of a run's, show a wrong counter."""
BORNE_OUT_MM, BORNE_OUT_SHARE = 15_000_000, 0.02
"""Fixes that follow the counter this far, to within this share, are not spoofed."""
MANY_LEGS = 20
"""This many blind legs can show together that a counter rose too little, even if none does alone."""
SPARSE_UNIT_MATCH = 0.2
"""Between sparse fixes, a unit fits if it puts the counter at most this share over GPS's guess."""
ROUNDING = 200
"""A scale is rounded to one part in this many, so that it does not change with every point."""


class Scale(Struct, frozen=True, array_like=True, gc=False):
    """The true metres for each metre that a counter reads: as billed, and the least and the most they may be."""

    billed: float = 1.0
    least: float = 1.0
    most: float = 1.0

    def length_mm(self, read_mm: float) -> int:
        return round(read_mm * self.billed)

    def billed_at(self, unit: float) -> "Scale":
        """The scale that bills this unit, with a range that still holds all of this one's."""
        return Scale(unit, min(unit, self.least), max(unit, self.most))

    def doubt(self, read_mm: float) -> Doubt:
        if self.least == self.most:
            return NO_DOUBT
        return Doubt(round(read_mm * (self.billed - self.least)), round(read_mm * (self.most - self.billed)))


def exactly(unit: float) -> Scale:
    """The scale of a sound counter, which leaves no doubt."""
    return Scale(unit, unit, unit)


class Verdict(Struct, frozen=True, gc=False):
    """Who is billed for each kind of leg in one run."""

    unit: float
    """True metres for each metre read, by the unit alone: 1, a mile, or a power of ten."""
    scale: Scale
    """It includes the unit."""
    by_gps: frozenset[LegKind] = frozenset([BRIDGED])
    """The kinds that GPS is billed for. The counter is billed for the rest."""
    is_proven: bool = False
    """GPS watched enough of the run to judge it."""
    is_sound: bool = True
    """In its unit, the counter is as near to GPS as their errors let one tell."""
    is_late: bool = False
    """The counter's rises say how far, but not when."""
    surplus_mm: int = 0
    """How much more it rose than GPS saw, outside its stalls. That may have been its catching up."""
    may_be_spoofed: bool = False
    """The run lies beside a teleport, so neither the counter nor the fixes can be ruled out."""


class Measure(NamedTuple):
    """What is billed for some legs, and why if that is not plain."""

    parts: Parts
    doubt: Doubt
    flag: Flag | None


def judge(runs: Sequence[Run], resolution_m: int, rules: EstimateRules) -> list[Verdict]:
    """Give each run its verdict. One that GPS hardly watched takes the scale of the nearest that it did."""
    verdicts = [_judge_run(run, resolution_m, rules) for run in runs]
    if len(runs) == 1:
        return verdicts
    return [_beside_the_others(index, runs, verdicts) for index in range(len(runs))]


def measure(kind: LegKind, testimony: Testimony, verdict: Verdict) -> Measure:
    """What is billed for legs of one kind, under their run's verdict."""
    if kind in verdict.by_gps:
        return _by_gps(kind, testimony, verdict)
    return _by_counter(kind, testimony, verdict)


def is_off(evidence: Testimony, slack_mm: float, rules: EstimateRules) -> bool:
    """Whether a counter that is read as km is too far from GPS to be sound, over the road that both followed."""
    verdict = _weigh(evidence, 1.0, slack_mm, rules)
    return not verdict.is_sound or verdict.unit != 1


def _by_counter(kind: LegKind, testimony: Testimony, verdict: Verdict) -> Measure:
    gps = testimony.gps
    length_mm = verdict.scale.length_mm(testimony.read_mm)
    if kind in FOLLOWED and verdict.may_be_spoofed and not verdict.is_sound:  # these fixes may be the true ones
        doubt = towards(round((gps.total_mm - length_mm) * MISSED_MORE))
    else:
        doubt = verdict.scale.doubt(testimony.read_mm)
    flag = None if verdict.is_sound else Flag.ODOMETER_DISAGREES
    if flag is None and verdict.unit != 1:
        flag = Flag.ODOMETER_RESCALED
    if testimony.doubt != NO_DOUBT and _has_own_doubts(kind, verdict):
        doubt += testimony.doubt
    if kind is BLIND and not doubt.above_mm and _falls_short_in_all(length_mm, testimony):
        doubt += towards(round((gps.seen_mm - length_mm) * MISSED_MORE))
        flag = flag or Flag.ODOMETER_SHORT
    return Measure(Parts(length_mm), doubt, flag)


def _by_gps(kind: LegKind, testimony: Testimony, verdict: Verdict) -> Measure:
    gps = testimony.gps
    doubt = gps.whole_doubt
    surplus_mm = round(_surplus_mm(testimony, verdict.unit))
    if kind is BRIDGED:
        doubt += testimony.doubt
    elif verdict.may_be_spoofed:
        doubt += towards(testimony.read_mm - gps.total_mm)
    elif kind is DISPUTED and WATCHED not in verdict.by_gps:  # the counter is right elsewhere, so it may be here
        doubt += towards(surplus_mm)
    elif kind is STALLED:  # with no speeds to vouch for it, the vehicle may have been on a ferry or towed
        may_be_too_much_mm = gps.unvouched_mm + gps.guessed_mm + verdict.surplus_mm
        doubt += Doubt(below_mm=max(0, min(-surplus_mm, may_be_too_much_mm)))
    return Measure(Parts(0, gps.seen_mm, gps.guessed_mm), doubt, _WHY_GPS.get(kind, Flag.ODOMETER_DISAGREES))


def _falls_short_in_all(length_mm: int, blind: Testimony) -> bool:
    """Whether many blind legs, each too short to show anything, have together risen less than GPS measured in them."""
    gps = blind.gps
    if blind.legs < MANY_LEGS or gps.guessed_mm >= gps.seen_mm:
        return False
    return length_mm < gps.under_power().seen_mm * rises.SHORT


def _has_own_doubts(kind: LegKind, verdict: Verdict) -> bool:
    """Whether what spoke against single legs still does. It does not if the verdict explains it."""
    if verdict.scale.billed > 1 + SPARSE_UNIT_MATCH:
        return False
    return kind is BLIND or (verdict.is_proven and verdict.is_sound and not verdict.is_late)


_WHY_GPS = {BRIDGED: Flag.ODOMETER_JUMPED, STALLED: Flag.ODOMETER_STALLED, CATCHING_UP: Flag.ODOMETER_STALLED}


def _judge_run(run: Run, resolution_m: int, rules: EstimateRules) -> Verdict:
    """Choose the legs that show how the counter counts, and weigh those."""
    kinds, is_late = _steady_kinds(run, resolution_m)
    evidence = _sum_of(run, kinds)
    is_proven = evidence.gps.total_mm >= rises.EVIDENCE_STEPS * rises.step_mm(rules)
    is_sound = abs(_surplus_mm(evidence, run.unit)) <= evidence.gps.total_mm * SOUND
    if is_proven and is_sound and kinds is FOLLOWED and not is_late:  # as on nearly every day
        return Verdict(run.unit, exactly(run.unit), is_proven=True)
    if is_proven and not is_sound and kinds is FOLLOWED and _is_sound_in_all(run):
        return Verdict(run.unit, exactly(run.unit), is_proven=True)
    if not is_proven and _keeps_falling_short(run, rules):
        return _between_sparse_fixes(run)

    slack_mm = _slack_mm(evidence, run, resolution_m)
    verdict = _weigh(evidence, run.unit, slack_mm, rules)
    by_gps = verdict.by_gps | (FOLLOWED - kinds)
    surplus_mm = round(_surplus_mm(evidence, verdict.unit))
    may_have_stalled = 0 < -surplus_mm <= rises.EVIDENCE_STEPS * rises.step_mm(rules)
    may_lag = is_late or (STALLED in run.legs and not is_sound and verdict.unit == run.unit)
    if may_lag and _is_off_by_its_lag(run, evidence, slack_mm):
        return _for_a_late_counter(verdict, run.unit)
    if WATCHED in by_gps and (is_late or may_have_stalled):
        return _for_a_late_counter(verdict, verdict.unit)
    if WATCHED in by_gps:
        surplus_mm = 0
    return structs.replace(verdict, by_gps=by_gps, is_late=is_late, surplus_mm=max(0, surplus_mm))


def _is_sound_in_all(run: Run) -> bool:
    """Whether the counter agrees with GPS once the blind legs are added, if GPS had to guess none of those.

    A counter that is one report behind books some of a blind leg's km in the next. That says nothing of its scale.
    """
    whole = _sum_of(run, FOLLOWED | {BLIND})
    return not whole.gps.guessed_mm and abs(_surplus_mm(whole, run.unit)) <= whole.gps.total_mm * SOUND


def _for_a_late_counter(weighed: Verdict, unit: float) -> Verdict:
    """GPS is billed wherever it followed. Being late says nothing of a scale, so the one weighed is only a doubt."""
    scale = weighed.scale.billed_at(unit)
    return structs.replace(weighed, unit=unit, scale=scale, by_gps=FOLLOWED | {BRIDGED}, is_late=True)


def _is_off_by_its_lag(run: Run, evidence: Testimony, slack_mm: float) -> bool:
    """Whether the counter differs from GPS by more than their errors, but by no more than it has been seen to lag.

    Such a counter had not caught up when the run began, or when it ended.
    """
    unit = run.unit
    stalled_mm = -_surplus_mm(run.legs.get(STALLED, NO_TESTIMONY), unit)
    caught_up_mm = _surplus_mm(run.legs.get(CATCHING_UP, NO_TESTIMONY), unit)
    errors_mm = max(slack_mm, rises.explained_mm(evidence.read_mm * unit, evidence.gps))
    unexplained_mm = abs(_surplus_mm(evidence, unit)) - errors_mm
    return 0 < unexplained_mm <= max(stalled_mm, caught_up_mm)


def _surplus_mm(testimony: Testimony, unit: float) -> float:
    """How much more the counter says than GPS."""
    return testimony.read_mm * unit - testimony.gps.total_mm


def _steady_kinds(run: Run, resolution_m: int) -> tuple[frozenset[LegKind], bool]:
    """The kinds of leg in which the counter behaved as it does, and whether it is late. GPS is billed for the others.

    A stall or a dispute is an exception, unless the counter made up for it, or hardly ever did anything else.
    """
    legs = run.legs
    if STALLED not in legs and DISPUTED not in legs and CATCHING_UP not in legs:
        return FOLLOWED, False
    followed = _sum_of(run, FOLLOWED)
    misfit_mm = abs(_surplus_mm(followed, run.unit))
    if CATCHING_UP in legs or misfit_mm <= followed.gps.total_mm * MADE_UP_SHARE + 1000 * resolution_m:
        return FOLLOWED, True
    watched_mm = legs.get(WATCHED, NO_TESTIMONY).gps.total_mm
    disputed_mm = legs.get(DISPUTED, NO_TESTIMONY).gps.total_mm
    stalled = legs.get(STALLED, NO_TESTIMONY)
    if stalled.legs >= SHORT_LEGS and stalled.gps.total_mm > 10 * watched_mm:
        return FOLLOWED, False
    if disputed_mm > watched_mm:
        return frozenset([WATCHED, DISPUTED]), False
    return frozenset([WATCHED]), False


def _sum_of(run: Run, kinds: frozenset[LegKind]) -> Testimony:
    total = NO_TESTIMONY
    for kind, testimony in run.legs.items():
        if kind in kinds:
            total = testimony if total is NO_TESTIMONY else total + testimony
    return total


def _slack_mm(evidence: Testimony, run: Run, resolution_m: int) -> float:
    """How far the counter and GPS may differ only because each break in the comparison falls between two readings."""
    resolution_mm = 1000 * resolution_m * run.unit
    spacing_mm = min(resolution_mm, 4 * evidence.gps.total_mm / max(1, evidence.gps.points))
    breaks = sum(testimony.legs for kind, testimony in run.legs.items() if kind is not WATCHED)
    return 1000 * rises.LATE_FIX_M / 2 + sqrt(resolution_mm * resolution_mm + spacing_mm * spacing_mm * breaks)


def _weigh(evidence: Testimony, unit: float, slack_mm: float, rules: EstimateRules) -> Verdict:
    """Compare what the three witnesses say of the same road."""
    gps = evidence.gps
    gps_mm = gps.total_mm
    is_proven = gps_mm >= rises.EVIDENCE_STEPS * rises.step_mm(rules)
    counter_mm = evidence.read_mm * unit
    tolerated_mm = max(gps_mm * rules.odometer_tolerance, rises.explained_mm(counter_mm, gps)) + slack_mm
    if abs(counter_mm - gps_mm) > tolerated_mm:
        unit = rises.unit_that_fits(evidence.read_mm, gps_mm, rules) or unit
    counter_mm = evidence.read_mm * unit
    off_mm = abs(counter_mm - gps_mm)
    doubt = gps.doubt
    explained_mm = max(slack_mm, rises.explained_mm(counter_mm, gps))
    if off_mm <= max(gps_mm * SOUND, slack_mm, _likely_error_mm(gps, counter_mm)) or gps_mm <= 0:
        return Verdict(unit, exactly(unit), is_proven=is_proven)
    if not evidence.read_mm:
        return Verdict(unit, exactly(unit), FOLLOWED | {BRIDGED}, is_sound=False)

    ratio = gps_mm / evidence.read_mm
    least = max(0.0, gps_mm - max(slack_mm, 1000 * doubt.below_m)) / evidence.read_mm
    most = (gps_mm + max(slack_mm, 1000 * doubt.above_m)) / evidence.read_mm
    by_gps = Scale(_rounded(ratio, unit), _rounded(least, unit), _rounded(most, unit))
    are_two_against_one = _speeds_side_with_positions(gps, counter_mm)
    limit = rules.odometer_flag_above if are_two_against_one else rules.odometer_tolerance
    if is_proven and off_mm > max(gps_mm * limit, explained_mm * OVERRULED_TIMES):
        return Verdict(unit, by_gps, FOLLOWED | {BRIDGED}, is_proven=True, is_sound=False)
    return Verdict(unit, by_gps.billed_at(unit), is_proven=is_proven, is_sound=False)


def _likely_error_mm(gps: GpsTotals, counter_mm: float) -> float:
    """How far sparse fixes may well be off on the counter's side. With speeds, only as far as those lean that way."""
    if counter_mm > gps.total_mm:
        doubt_m = gps.doubt.above_m
        by_speeds_mm = gps.by_speeds_mm
    else:
        doubt_m = gps.doubt.below_m
        by_speeds_mm = -gps.by_speeds_mm
    likely_mm = 1000 * LIKELY_SHARE * doubt_m
    if _speeds_vouch(gps):
        return min(likely_mm, gps.total_mm * SOUND + by_speeds_mm)
    return likely_mm


def _speeds_vouch(gps: GpsTotals) -> bool:
    """Whether most of the road has both positions and speeds."""
    return 2 * (gps.seen_mm - gps.unvouched_mm) > gps.total_mm


def _speeds_side_with_positions(gps: GpsTotals, counter_mm: float) -> bool:
    """Whether most of the road has speeds, and they are nearer to the positions than to the counter."""
    if not _speeds_vouch(gps):
        return False
    by_speeds = gps.by_speeds_mm / (gps.seen_mm - gps.unvouched_mm)
    by_counter = counter_mm / gps.total_mm - 1
    return abs(by_speeds) < abs(by_speeds - by_counter) and abs(by_speeds) < max(2 * SOUND, abs(by_counter))


def _rounded(scale: float, unit: float) -> float:
    return round(scale / unit * ROUNDING) / ROUNDING * unit


def _keeps_falling_short(run: Run, rules: EstimateRules) -> bool:
    """Sparse fixes cannot show that a counter reads too much, but they can that it keeps reading too little."""
    if run.short_legs < max(SHORT_LEGS, run.moved_legs * SHORT_SHARE):
        return False
    blind = run.legs[BLIND]
    return rises.is_short(blind.read_mm * run.unit + rises.step_mm(rules), blind.gps)


def _between_sparse_fixes(run: Run) -> Verdict:
    """Take the unit that puts the counter between the straight lines and a little over GPS's guess, or else GPS."""
    blind = run.legs[BLIND]
    longest_mm = blind.gps.total_mm * (1 + SPARSE_UNIT_MATCH)
    for unit in rises.UNITS:
        if blind.gps.least_mm * rises.SHORT <= blind.read_mm * unit <= longest_mm:
            return Verdict(unit, exactly(unit), frozenset([BRIDGED, STALLED]), is_proven=True)
    return Verdict(run.unit, exactly(run.unit), frozenset(LegKind), is_sound=False)


def _beside_the_others(index: int, runs: Sequence[Run], verdicts: list[Verdict]) -> Verdict:
    """A run's verdict, in the light of the day's other runs."""
    run, verdict = runs[index], verdicts[index]
    across = []
    if run.follows_teleport:
        across.append(index - 1)
    if index + 1 < len(runs) and runs[index + 1].follows_teleport:
        across.append(index + 1)
    if across:
        return _beside_a_teleport(run, verdict, [(runs[other], verdicts[other]) for other in across])
    if verdict.is_sound and not verdict.is_proven:
        nearest_first = sorted(range(len(runs)), key=lambda other: abs(other - index))
        for other in (verdicts[each] for each in nearest_first if runs[each].unit == run.unit):
            if other.is_proven:
                return structs.replace(verdict, unit=other.unit, scale=other.scale, is_sound=other.is_sound)
    return verdict


def _beside_a_teleport(run: Run, verdict: Verdict, across: list[tuple[Run, Verdict]]) -> Verdict:
    """Of the fixes before and after a teleport, one side is false. `across` is what lies on the other sides.

    If the counter agrees with the other side, the false one is this. If it agrees with neither, they cannot overrule
    it, unless they find it off by the same share.
    """
    if _bears_out_its_fixes(run, verdict.unit):
        return verdict
    for other_run, other in across:
        other_misfit = _misfit(other_run, other.unit)
        is_near = other.is_proven and other_misfit <= rises.UNIT_MATCH
        is_clearly_worse = _misfit(run, other.unit) > max(SOUND, 2 * other_misfit)
        is_other_unit_by_chance = other.unit != run.unit and _misfit(run, run.unit) <= rises.UNIT_MATCH
        if is_near and is_clearly_worse and not is_other_unit_by_chance:
            return Verdict(other.unit, other.scale)
    followed_kinds = FOLLOWED.intersection(run.legs)
    is_overruled = bool(followed_kinds) and followed_kinds <= verdict.by_gps
    if is_overruled and not any(_are_off_alike(verdict, other) for _, other in across):
        return Verdict(verdict.unit, verdict.scale.billed_at(verdict.unit), is_sound=False, may_be_spoofed=True)
    return structs.replace(verdict, may_be_spoofed=True)


def _bears_out_its_fixes(run: Run, unit: float) -> bool:
    """Whether the counter kept in step with the fixes for too long, and too closely, for them to be false."""
    watched = run.legs.get(WATCHED, NO_TESTIMONY)
    watched_mm = watched.gps.total_mm
    return watched_mm >= BORNE_OUT_MM and abs(_surplus_mm(watched, unit)) <= watched_mm * BORNE_OUT_SHARE


def _are_off_alike(verdict: Verdict, other: Verdict) -> bool:
    """Whether GPS found the counter off in two runs, and by the same share."""
    are_both_off = not verdict.is_sound and not other.is_sound
    return are_both_off and abs(verdict.scale.billed - other.scale.billed) <= other.scale.billed * SOUND


def _misfit(run: Run, unit: float) -> float:
    """By what share the counter differs from GPS, wherever that followed the run."""
    followed = _sum_of(run, FOLLOWED)
    return abs(_surplus_mm(followed, unit)) / max(1, followed.gps.total_mm)

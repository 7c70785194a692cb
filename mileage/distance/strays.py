"""Fixes that may not be the vehicle's: a spike, a spoofed receiver, or a second device under the same name.

A *jump* is a step that no vehicle can have made. It starts an *excursion* from *home*, the last trusted place. What is
measured during the excursion is held back: it is dropped if the fixes come back home, and counts if they do not.
"""

from msgspec import structs

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance import gap_doubts, step_doubts, steps
from mileage.distance.doubt import Doubt, by_chance
from mileage.distance.gps_state import JUMP, SHAKY_MS, Excursion, GpsState, SecondDevice, Step, placed
from mileage.distance.parts import Flag
from mileage.distance.standing import STRAYS_MS
from mileage.distance.steps import Speeds
from mileage.distance.totals import Anchor, GpsTotals

FAR_M = 2000
HIDDEN_PACE = 1.5
"""A vehicle may have gone this many times as fast during a jump as just after it."""
KEPT_BACK_KMH, KEPT_BACK_MS = 60, 3_600_000
"""A frozen position may hide a drive at this pace, for up to this long."""
JUMP_BACK = 0.25
"""A jump that is less than this share of the one out is only noise where the fixes now are."""
MOVED_ONLY = 1.15
"""An excursion that measured at most this many times the straight way home was the real road, displaced."""
DEVICE_TURNS = 4
"""A second device reports again within this many of the first one's steps."""
NEAR_WAIT_MS, FAR_WAIT_MS = 300_000, 7_200_000
"""How long the fixes may take to come back from a jump that is near, and from one that is far."""


def jump(gps: GpsState, last: Point, fix: Point, chord: float, speeds: Speeds | None, rules: EstimateRules) -> Step:
    """Take an impossible step, and start an excursion unless the last fix was astray too and nothing has moved.

    The speeds measure the step, if there are any. Else it is measured from home when the fixes come back.
    """
    if speeds and speeds.high >= rules.drift_speed_kmh:
        gps.moved_mm = round(steps.by_speed_alone_m(last, fix, speeds) * 1000)
        step_doubts.note_by_speeds_alone(gps, gps.moved_mm / 1000, steps.seconds_between(last, fix))
    else:
        gps.moved_mm = 0
    gps.moving_ms = fix.time_ms - last.time_ms if gps.moved_mm else 0
    if gps.moved_mm or not (gps.astray and gps.excursion):
        end_excursion(gps)
        trusted = gps.trusted or last
        home = Anchor(placed(last, trusted), gps.confirmed and not gps.astray, gps.is_shaky(last))
        gps.excursion = Excursion(home, trusted.time_ms, gps.frozen_ms, round(chord), GpsTotals(seen_mm=gps.moved_mm))
    gps.recent_jumps = gps.recent_jumps + 1 if fix.time_ms - gps.jumped_ms <= SHAKY_MS else 1
    gps.jumps += 1
    gps.jumped_ms = fix.time_ms
    gps.astray = True
    gps.held_mm = 0
    gps.heading = None
    return JUMP


def note_unmeasured_jump(gps: GpsState, landed: Point, next_m: float, next_s: float) -> None:
    """With no speeds, nothing measures a jump that stays. The next step's pace says what it may hide."""
    excursion = gps.excursion
    if excursion and not excursion.confirmed and not excursion.held.seen_mm and next_s:
        hidden_mm = round(next_m / next_s * (landed.time_ms - excursion.home.fix.time_ms) * HIDDEN_PACE)
        excursion.held += GpsTotals(above_mm=hidden_mm)
        gps.flags |= Flag.POSITIONS_JUMPED.value


def confirm_jump(gps: GpsState, landed: Point, rules: EstimateRules) -> None:
    """The fixes go on from where they jumped to. A position that had stood frozen was catching up."""
    gps.go_on_from(landed)
    if (excursion := gps.excursion) and not excursion.confirmed:
        excursion.confirmed = True
        if gps.gap or (excursion.home.shaky and excursion.held.seen_mm):
            gps.count(excursion.held)  # the receiver was wrong before the jump, not after
            gps.excursion = None
        else:
            excursion.held += kept_back(excursion, landed, rules)


def kept_back(excursion: Excursion, landed: Point, rules: EstimateRules) -> GpsTotals:
    """The drive that a position may have hidden, if it stood frozen before it jumped."""
    if not excursion.frozen_ms:
        return GpsTotals()
    return _since_freezing(excursion.home.fix, excursion.frozen_ms, landed, rules)


def _since_freezing(place: Point, frozen_ms: int, landed: Point, rules: EstimateRules) -> GpsTotals:
    """The guess across the time that a position stood frozen, as if it were a gap."""
    frozen = structs.replace(place, time_ms=frozen_ms)
    guess = gap_doubts.guess_between(Anchor(frozen), Anchor(landed), rules)
    if not guess.guessed_mm:
        return guess
    driving_ms = min(landed.time_ms - frozen.time_ms, KEPT_BACK_MS)
    return structs.replace(
        guess, above_mm=max(guess.above_mm, round(KEPT_BACK_KMH / 3.6 * driving_ms) - guess.guessed_mm)
    )


def thaw(gps: GpsState, last: Point, fix: Point, step: Step, rules: EstimateRules) -> None:
    """A position that stood frozen for long has moved far. If that was no jump, and had speed 0, it hid a drive."""
    gps.thawed_ms = fix.time_ms
    if step is not JUMP and last.speed_m_per_h == fix.speed_m_per_h == 0:
        hidden = _since_freezing(last, gps.frozen_ms, fix, rules)
        gps.note(Doubt(above_mm=hidden.guessed_mm + 1000 * hidden.doubt.above_m), Flag.UNSEEN)


def end_excursion(gps: GpsState) -> None:
    """The fixes did not come back, so what they measured stands. Whose it was, after a far jump, stays open."""
    if excursion := gps.excursion:
        gps.excursion = None
        gps.count(excursion.held)
        are_both_places_confirmed = excursion.confirmed and excursion.home.confirmed
        if excursion.jump_m > FAR_M and are_both_places_confirmed and not excursion.held.guessed_mm:
            note_teleport(gps)


def note_teleport(gps: GpsState) -> None:
    """The fixes are somewhere that the vehicle cannot have got to. Nothing says on which side of that they are true."""
    gps.misplaced_mm = max(gps.seen_mm + gps.guessed_mm, gps.misplaced_mm + FAR_M * 1000)
    gps.flags |= Flag.POSITIONS_JUMPED.value


def way_back(
    gps: GpsState, excursion: Excursion, last: Point, fix: Point, jumped: bool, rules: EstimateRules
) -> Point | None:
    """If the fix has come back from the excursion, end that and return the fix to measure from.

    Otherwise return None. An excursion that has taken too long to come back then ends, and what it measured stands.
    """
    home = excursion.home.fix
    speeds = steps.speeds_kmh(last, fix, rules)
    goes_by_speeds = excursion.home.shaky and speeds is not None
    if goes_by_speeds or not _is_back(excursion, last, fix, jumped, rules):
        wait_ms = FAR_WAIT_MS if excursion.jump_m > FAR_M else NEAR_WAIT_MS
        if fix.time_ms - home.time_ms > wait_ms:
            end_excursion(gps)
        return None
    gps.excursion = None
    gps.frozen_ms = excursion.frozen_ms
    gps.recent_jumps = max(0, gps.recent_jumps - 1)
    gps.blind_steps += 1
    home_m = chord_m(home, fix)
    last_step_mm = round(steps.by_speed_m(last, fix, speeds) * 1000) if speeds else 0
    held = excursion.held + GpsTotals(seen_mm=last_step_mm)
    if excursion.confirmed and home_m - steps.NOISE_M <= held.seen_mm / 1000 <= home_m * MOVED_ONLY:
        gps.count(held)  # it measured the road home, so only its place was wrong
        if excursion.jump_m > FAR_M:
            gps.note(by_chance(0, held.seen_mm / 1000), Flag.POSITIONS_JUMPED)
        gps.go_on_from(fix)
        return fix
    if home_m <= rules.parked_radius_m and not held.guessed_mm:
        gps.second_device = SecondDevice(last, _driven_from_home_mm(excursion, last, rules))
    gps.go_on_from(home)
    gps.trusted = structs.replace(home, time_ms=excursion.home_since_ms)
    return home


def change_device(gps: GpsState, fix: Point, rules: EstimateRules) -> Point | None:
    """Of two devices that report in turn, follow the one that moves. Returns its last fix, if it is the other."""
    other = gps.second_device
    gps.second_device = None
    if other is None or gps.excursion or steps.seconds_between(other.fix, fix) > rules.max_gap_s:
        return None
    if _was_a_stray(other.fix, gps.last or fix, fix):
        return None
    if not (_moves(other.fix, fix, rules) and steps.can_follow(other.fix, fix, rules)):
        return None
    gps.seen_mm += other.seen_mm
    gps.flags |= Flag.SECOND_DEVICE.value
    gps.go_on_from(other.fix)
    return other.fix


def _was_a_stray(other: Point, last: Point, fix: Point) -> bool:
    """Whether, with no speeds, the other place has been silent for too long to be a second device's."""
    longest_ms = max(STRAYS_MS, DEVICE_TURNS * (fix.time_ms - last.time_ms))
    return fix.speed_m_per_h is None and fix.time_ms - other.time_ms > longest_ms


def _moves(before: Point, after: Point, rules: EstimateRules) -> bool:
    chord = chord_m(before, after)
    if speeds := steps.speeds_kmh(before, after, rules):
        return chord > 0 and speeds.low >= steps.SLOW_KMH
    return chord > steps.NOISE_M


def _is_back(excursion: Excursion, last: Point, fix: Point, jumped: bool, rules: EstimateRules) -> bool:
    home = excursion.home.fix
    nearer_home = not excursion.confirmed and chord_m(home, fix) < chord_m(last, fix)
    has_jumped_back = jumped and chord_m(last, fix) >= min(FAR_M, excursion.jump_m) * JUMP_BACK
    return (has_jumped_back or nearer_home) and steps.can_follow(home, fix, rules)


def _driven_from_home_mm(excursion: Excursion, last: Point, rules: EstimateRules) -> int:
    """How far a second device has gone. If the two devices set out together, the jump itself was driven too."""
    away_m = chord_m(excursion.home.fix, last)
    since_s = (last.time_ms - excursion.home_since_ms) / 1000
    if away_m <= FAR_M and steps.is_reachable(away_m, since_s, rules.max_sustained_kmh):
        return round(away_m * 1000)
    return excursion.held.seen_mm if excursion.confirmed else 0

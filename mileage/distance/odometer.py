"""Deciding, stretch by stretch, whether the odometer or GPS measures a day.

A *step* runs from one rise of the counter to the next. A *leg* is about ten kilometres of steps. Each step is
checked for a stalled counter and each leg against GPS; whatever fails is billed by GPS instead.
"""

from typing import NamedTuple

from msgspec import Struct

from mileage.distance import odometer_checks
from mileage.distance.gps import GpsTotals
from mileage.distance.parts import Flag, Parts
from mileage.rules import EstimateRules

NEW_COUNT_READINGS = 3


class Reading(Struct, frozen=True, array_like=True, gc=False):
    value_m: int
    time_ms: int
    gps: GpsTotals


class MeasuredLeg(NamedTuple):
    """Who measured the points after `start`, up to `end`. With no `odometer_mm`, it was GPS, because of `flag`."""

    start: Reading
    end: Reading
    odometer_mm: int | None
    flag: Flag | None


class Odometer(Struct, array_like=True, gc=False):
    first: Reading
    leg: Reading
    """Where the open leg began. Everything before it is in `paid`."""
    step: Reading
    last: Reading
    """The latest reading that fitted, at the highest value so far."""
    pending: Reading | None = None
    """The latest rise, if the step could end there but GPS may still revise the gap before it."""
    step_is_blind: bool = False
    blind_read_m: int = 0
    blind_seen_mm: int = 0
    suspect: Reading | None = None
    suspects: int = 0
    unit: float = 1.0
    unit_is_open: bool = False
    """After a break the unit is unknown, so a rise that GPS watched is left for its leg to judge."""
    first_unit: float | None = None
    paid: Parts = Parts()
    compared_odometer_mm: int = 0
    compared_gps_mm: int = 0
    flags: int = 0
    log: list[MeasuredLeg] | None = None

    @classmethod
    def starting_at(cls, reading: Reading, log: list[MeasuredLeg] | None = None) -> "Odometer":
        return cls(reading, reading, reading, reading, log=log)

    def add(self, reading: Reading, gps_is_final: bool, rules: EstimateRules) -> None:
        """`gps_is_final` is false while GPS may still revise the latest gap."""
        last = self.last
        if reading.value_m == last.value_m:
            self.last, self.suspect = reading, None
            return
        rise_mm = (reading.value_m - last.value_m) * 1000 * self.unit
        if 0.0 > rise_mm >= -2 * odometer_checks.step_mm(rules):  # a flicker: keep the high-water mark
            self.last, self.suspect = Reading(last.value_m, reading.time_ms, reading.gps), None
        elif rise_mm > 0.0 and self._fits(rise_mm, reading, gps_is_final, rules):
            self._rise(reading, gps_is_final, rules)
        else:
            self._doubt(reading, rules)

    def close(self, rules: EstimateRules) -> Reading:
        """Pay up to the last reading that can be billed, and return it. GPS measures whatever follows."""
        if self.last.value_m == self.step.value_m and odometer_checks.has_stalled(
            0, self.last.gps - self.step.gps, rules
        ):
            self.flags |= Flag.ODOMETER_STALLED.value
        else:
            self._end_step(self.last, rules)
        self._end_leg(rules)
        return self.leg

    def _fits(self, rise_mm: float, reading: Reading, gps_is_final: bool, rules: EstimateRules) -> bool:
        if odometer_checks.is_possible(rise_mm, reading.time_ms - self.last.time_ms, rules):
            return True
        gps = reading.gps - self.step.gps
        watched = gps_is_final and not (self.step_is_blind or gps.blind_steps) and self._gps_moved(reading)
        if self.unit_is_open and watched:
            return True
        return odometer_checks.is_catching_up((reading.value_m - self.step.value_m) * 1000 * self.unit, gps, rules)

    def _gps_moved(self, reading: Reading) -> bool:
        now, before = reading.gps, self.last.gps
        return now.seen_mm > before.seen_mm or now.guessed_mm > before.guessed_mm

    def _rise(self, reading: Reading, gps_is_final: bool, rules: EstimateRules) -> None:
        """A step ends only where GPS is level with the counter; else a tunnel's length would count twice."""
        if self.pending and reading.gps.gaps > self.pending.gps.gaps:
            self._end_step(self.pending, rules)
        level = self._gps_moved(reading)
        self.last, self.suspect, self.pending = reading, None, None
        if not level:
            self.step_is_blind = True
        elif gps_is_final:
            self._end_step(reading, rules)
        else:
            self.pending = reading

    def _end_step(self, end: Reading, rules: EstimateRules) -> None:
        gps, read_m = end.gps - self.step.gps, end.value_m - self.step.value_m
        if odometer_checks.has_stalled(read_m * 1000 * self.unit, gps, rules):
            self._end_leg(rules)
            self._pay(end, None, Flag.ODOMETER_STALLED)
            return
        if self.step_is_blind or gps.blind_steps:
            self.blind_read_m += read_m
            self.blind_seen_mm += gps.seen_mm
        self.step, self.step_is_blind, self.pending = end, False, None
        if end.gps.seen_mm - self.leg.gps.seen_mm >= rules.odometer_leg_km * 1e6:
            self._end_leg(rules)

    def _end_leg(self, rules: EstimateRules) -> None:
        gps, read_m = self.step.gps - self.leg.gps, self.step.value_m - self.leg.value_m
        watched_m, watched_mm = read_m - self.blind_read_m, gps.seen_mm - self.blind_seen_mm
        unit = odometer_checks.unit_that_fits(watched_m, watched_mm, self.unit, rules)
        if unit is None or odometer_checks.has_stalled(read_m * 1000 * unit, gps, rules):
            self._pay(self.step, None, Flag.ODOMETER_DISAGREES)
            return
        if watched_mm >= odometer_checks.UNIT_EVIDENCE_STEPS * odometer_checks.step_mm(rules):
            self.unit, self.unit_is_open, self.first_unit = unit, False, self.first_unit or unit
        self.compared_odometer_mm += round(watched_m * 1000 * unit)
        self.compared_gps_mm += watched_mm
        self._pay(self.step, round(read_m * 1000 * unit), None if unit == 1 else Flag.ODOMETER_RESCALED)

    def _doubt(self, reading: Reading, rules: EstimateRules) -> None:
        """A reading that does not fit is passed over as a spike, until such readings persist."""
        if self.suspect is None:
            self.suspect, self.suspects = reading, 0
        self.suspects += 1
        elapsed_ms = reading.time_ms - self.suspect.time_ms
        if self.suspects < NEW_COUNT_READINGS or elapsed_ms < rules.odometer_settle_s * 1000:
            return
        steady = odometer_checks.is_possible(
            (reading.value_m - self.suspect.value_m) * 1000 * self.unit, elapsed_ms, rules
        )
        self._start_new_count(self.suspect if steady else reading, rules)
        self.last, self.suspect, self.pending = reading, None, None

    def _start_new_count(self, start: Reading, rules: EstimateRules) -> None:
        if self.step.value_m <= start.value_m < self.last.value_m:
            return  # the open step's rise was the spike, and has not been paid
        if self.last.value_m == self.first.value_m and self.leg == self.first and self._is_early(rules):
            self.first = self.leg = self.step = start  # the day's first readings were the spike
        else:
            self.close(rules)
            self._pay(start, None, Flag.ODOMETER_JUMPED)
        self.unit_is_open = True

    def _is_early(self, rules: EstimateRules) -> bool:
        return self.last.time_ms - self.first.time_ms < rules.odometer_settle_s * 1000

    def _pay(self, end: Reading, odometer_mm: int | None, flag: Flag | None) -> None:
        if odometer_mm is None:
            gps = end.gps - self.leg.gps
            self.paid += Parts(gps_mm=gps.seen_mm, guessed_mm=gps.guessed_mm)
        else:
            self.paid += Parts(odometer_mm)
        if flag:
            self.flags |= flag.value
        if self.log is not None:
            self.log.append(MeasuredLeg(self.leg, end, odometer_mm, flag))
        self.leg = self.step = end
        self.step_is_blind, self.blind_read_m, self.blind_seen_mm, self.pending = False, 0, 0, None

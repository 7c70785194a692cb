"""Judging each odometer reading: whether it fits, is wild, or begins a new count. `legs` pays for those that fit."""

from mileage.distance import legs
from mileage.distance import odometer_checks as checks
from mileage.distance.odometer_state import MeasuredLeg, OdometerState, Reading
from mileage.distance.parts import Flag
from mileage.distance.steps import WATCHED_S
from mileage.distance.totals import GpsTotals
from mileage.rules import EstimateRules

NEW_COUNT_READINGS = 3
UNSEEN = 3
"""No winding of the road explains a rise of this many times what GPS measured."""


class Odometer(OdometerState):
    @classmethod
    def starting_at(cls, reading: Reading, log: list[MeasuredLeg] | None = None) -> "Odometer":
        return cls(reading, reading, reading, reading, log=log)

    def add(
        self, reading: Reading, has_fix: bool, gps_is_final: bool, rules: EstimateRules, held: GpsTotals | None = None
    ) -> None:
        """`gps_is_final` is false while GPS may still revise the latest gap. `held` is what it has not counted yet."""
        last = self.last
        self.readings += 1
        if reading.value_m == last.value_m:
            self.last, self.suspect = reading, None
            self.doubtful_readings += self.doubtful_readings > 0
            return
        if self.before_rise and self._shows_a_wild_rise(self.before_rise, reading, rules):
            self.other_start = None if self.other_start == last else self.other_start
            last = self.last = self.before_rise
            self.before_rise, self.doubtful_readings, self.pending = None, 0, None
        rise_mm = self._rise_mm(last, reading)
        if 0.0 >= rise_mm >= -checks.flicker_mm(rules):  # a flicker: keep the high-water mark
            self.last, self.suspect = Reading(last.value_m, reading.time_ms, reading.gps), None
        elif rise_mm > 0.0 and self._fits(reading, rise_mm, gps_is_final, held, rules):
            self._rise(reading, rise_mm, has_fix and not held, gps_is_final, rules)
        else:
            self._doubt(reading, rules)

    def takes_up(self, suspect: Reading, leap: GpsTotals, rules: EstimateRules) -> bool:
        """Accept a reading that was passed over, if it rose by what the position leapt."""
        rise_mm = self._rise_mm(self.last, suspect)
        if checks.is_short(rise_mm, leap) or not checks.is_catching_up(rise_mm, leap, rules):
            return False
        self.flags |= Flag.ODOMETER_UNCONFIRMED.value
        self._rise(suspect, rise_mm, False, False, rules)
        return True

    def _shows_a_wild_rise(self, before: Reading, reading: Reading, rules: EstimateRules) -> bool:
        fell = -self._rise_mm(self.last, reading) > checks.flicker_mm(rules)
        return fell and checks.is_possible(self._rise_mm(before, reading), reading.time_ms - before.time_ms, rules)

    def _fits(
        self, reading: Reading, rise_mm: float, gps_is_final: bool, held: GpsTotals | None, rules: EstimateRules
    ) -> bool:
        possible = checks.is_possible(rise_mm, reading.time_ms - self.last.time_ms, rules)
        if possible and not self.unit_is_open:
            return True
        gps = reading.gps - self.step.gps
        if (
            self.unit_is_open
            and gps_is_final
            and not (self.step_is_blind or gps.blind_steps)
            and self._gps_moved(reading)
        ):
            return True
        gps = gps + held if held else gps
        if possible and (
            gps.guessed_mm or rise_mm <= UNSEEN * gps.seen_mm + checks.flicker_mm(rules) or not gps.seen_mm
        ):
            return True
        if gps.guessed_mm and checks.is_possible(
            rise_mm, reading.time_ms - (self.risen_ms or self.first.time_ms), rules
        ):
            self.flags |= Flag.ODOMETER_UNCONFIRMED.value
            return True  # it was kept back during a drive that GPS did not see either
        return checks.is_catching_up(self._rise_mm(self.step, reading), gps, rules)

    def _rise_mm(self, start: Reading, end: Reading) -> float:
        return (end.value_m - start.value_m) * 1000 * self.unit

    def _gps_moved(self, reading: Reading) -> bool:
        now, before = reading.gps, self.last.gps
        return now.seen_mm > before.seen_mm or now.guessed_mm > before.guessed_mm

    def _rise(self, reading: Reading, rise_mm: float, has_fix: bool, gps_is_final: bool, rules: EstimateRules) -> None:
        """A step ends only where GPS is level with the counter; else a tunnel's length would count twice."""
        if self.pending and reading.gps.gaps > self.pending.gps.gaps:
            legs.end_step(self, self.pending, rules)
            rise_mm = self._rise_mm(self.last, reading)  # that may have changed the unit
        level = self._gps_moved(reading)
        self.before_rise, self.doubtful_readings, self.old_count, self.risen_ms = None, 0, None, reading.time_ms
        if rise_mm <= checks.flicker_mm(rules) or checks.is_catching_up(
            rise_mm, reading.gps - (self.pending or self.step).gps, rules
        ):
            if level and not self.borne_out:
                self._bear_out()
        elif not (self.unit_is_open and level):
            self._note_unseen_rise(reading, has_fix, rules)
            level = False
        self.last, self.suspect, self.pending = reading, None, None
        if not level:
            self.step_is_blind = True
        elif gps_is_final:
            legs.end_step(self, reading, rules)
        else:
            self.pending = reading

    def _note_unseen_rise(self, reading: Reading, has_fix: bool, rules: EstimateRules) -> None:
        last = self.before_rise = self.last
        after_a_pause = has_fix and reading.time_ms - last.time_ms > WATCHED_S * 1000
        after_a_pause &= self._rise_mm(last, reading) > UNSEEN * (reading.gps - last.gps).total_mm + checks.flicker_mm(
            rules
        )
        self.doubtful_readings = int(after_a_pause and self.borne_out)
        if self._is_at_first_value():
            self.other_start, self.first_is_lone = reading, after_a_pause and last == self.first

    def _bear_out(self) -> None:
        """The counter follows GPS, so a lone first reading from which it leapt during a pause was probably wrong."""
        self.borne_out = True
        if self.first_is_lone and self.other_start and self.step == self.first:
            self.first, self.other_start = self.other_start, self.first
            self.leg = self.step = self.first

    def _is_at_first_value(self) -> bool:
        return self.last.value_m == self.first.value_m and self.leg == self.first

    def _doubt(self, reading: Reading, rules: EstimateRules) -> None:
        """A reading that does not fit is passed over as a spike, until such readings persist."""
        if self.suspect is None:
            self.suspect, self.suspects = reading, 0
        self.suspects += 1
        self.passed_over += 1
        elapsed_ms = reading.time_ms - self.suspect.time_ms
        if self.suspects < NEW_COUNT_READINGS or elapsed_ms < rules.odometer_settle_s * 1000:
            return
        steady = checks.is_possible(self._rise_mm(self.suspect, reading), elapsed_ms, rules)
        self.passed_over -= self.suspects
        self._start_new_count(self.suspect if steady else reading, rules)
        self.step_is_blind = reading.value_m > self.step.value_m and reading.gps.seen_mm == self.step.gps.seen_mm
        self.last, self.suspect, self.pending, self.before_rise = reading, None, None, None

    def _start_new_count(self, start: Reading, rules: EstimateRules) -> None:
        if self.step.value_m <= start.value_m < self.last.value_m:
            return  # the open step's rise was the spike, and has not been paid
        if self._is_at_first_value() and self._is_early(rules):
            self.first = self.leg = self.step = start  # the day's first readings were the spike
        else:
            if self._is_at_first_value():
                self.other_start = start
            self.old_count = legs.close(self, rules)
            legs.pay(self, start, None, Flag.ODOMETER_JUMPED)
        self.unit_is_open = True

    def _is_early(self, rules: EstimateRules) -> bool:
        return self.last.time_ms - self.first.time_ms < rules.odometer_settle_s * 1000

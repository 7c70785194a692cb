"""One vehicle's month, as the checks see it."""

from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from mileage.billing.acceptances import Accepted
from mileage.billing.assignments import NOBODY, Assignment
from mileage.billing.meter import Meter
from mileage.billing.months import Dates
from mileage.billing.uses import Use
from mileage.core.messages import Message
from mileage.distance import dashboard, standstills
from mileage.distance.dashboard import Check, Dashboard
from mileage.distance.standstills import Period
from mileage.findings import silences
from mileage.findings.finding import STILL_GROWING, FindingKind, Noticed, Stake
from mileage.timeline import reading_checks
from mileage.timeline.timeline import Timeline

USUAL_DAYS = 30
"""What a vehicle usually drives is its mean over so many days."""


class Compared(NamedTuple):
    """Two dashboard readings that follow each other, against the timeline that is billed."""

    before: Dashboard
    reading: Dashboard
    check: Check
    """It leaves out what the later one settles."""


class Examined:
    """The checks look at the time in which somebody has the vehicle, or at all of it if nobody ever has.

    A customer's month is its period of that name, which its billing day may set apart from the calendar's.
    """

    def __init__(self, timeline: Timeline, meter: Meter, is_ever_assigned: bool, now_ms: int) -> None:
        self.timeline = timeline
        self.meter = meter
        self.month = meter.month
        self.vehicle = timeline.key
        self.calendar = timeline.calendar
        self.now_ms = now_ms
        self.is_ever_assigned = is_ever_assigned
        self.periods = meter.periods(self.vehicle) if is_ever_assigned else meter.unassigned_periods(self.vehicle)
        self.uses = [meter.use(timeline, period) for period in self.periods]
        self.customers_months = [meter.period_of(key) for key in {each.customer for each in self.periods} or [NOBODY]]
        self.from_ms = min(each.from_ms for each in self.customers_months)
        self.until_ms = max(each.until_ms for each in self.customers_months)
        self.dates = Dates(self.calendar.date_of(self.from_ms), self.calendar.date_of(self.until_ms - 1))
        self._usual_day_m = dict[date, int]()

    def noticed(
        self,
        kind: FindingKind,
        period: Assignment,
        stake: Stake,
        detail: Message,
        step: Message,
        accepted_m: int,
        cause: str = "",
    ) -> Noticed:
        """Something in a period, which holds up the close if a customer has that. An acceptance names `accepted_m`."""
        key = Accepted(self.vehicle, kind.value, self.calendar.date_of(period.from_ms), accepted_m, None)
        return Noticed(
            kind=kind,
            vehicle=self.vehicle,
            customer=period.customer,
            from_ms=period.from_ms,
            until_ms=period.until_ms,
            stake=stake,
            detail=detail,
            step=step,
            keys=(key,),
            holds_close=bool(period.customer),
            cause=cause,
        )

    def final_m(self, metres: int, period: Assignment) -> int:
        """The metres for an acceptance to name, of something that grows by itself until the period ends."""
        return (
            metres
            if period.until_ms <= self.calendar.midnight_ms(self.calendar.date_of(self.now_ms))
            else STILL_GROWING
        )

    def days_of(self, use: Use, first: date, last: date) -> Assignment:
        """The use's period, cut to these days."""
        return use.period.clipped(self.calendar.midnight_ms(first), self.calendar.end_ms(last))

    def within(self, from_ms: int, until_ms: int) -> list[Assignment]:
        """The periods, cut to a time. Those outside it are left out."""
        return [period.clipped(from_ms, until_ms) for period in self.periods if period.overlaps(from_ms, until_ms)]

    @cached_property
    def compared(self) -> list[Compared]:
        """The pairs of readings that reach into the month."""
        found = []
        for before, reading in dashboard.pairs(reading_checks.as_dashboard(self.timeline.vehicle.readings)):
            if before.from_ms < self.until_ms and self.from_ms < reading.until_ms:
                found.append(Compared(before, reading, self._check(before, reading)))
        return found

    def unvouched_ms(self, periods: list[Assignment]) -> int:
        """How long the periods are, less the time whose km a person has vouched for."""
        left = (part for period in periods for part in standstills.outside(*period.instants_ms, self._vouched))
        return sum(until_ms - from_ms for from_ms, until_ms in left)

    def is_vouched_for(self, periods: list[Assignment]) -> bool:
        """Readings are seldom taken at the very instant of a handover, so they need cover only most of the time."""
        whole_ms = sum(period.duration_ms for period in periods)
        return self.unvouched_ms(periods) <= min(silences.LONG_MS, whole_ms // 2)

    def usual_day_m(self, last: date) -> int:
        """The mean of the `USUAL_DAYS` up to that date, or of the days since the vehicle's first if those are fewer."""
        if last not in self._usual_day_m:
            self._usual_day_m[last] = self._mean_day_m(last - timedelta(days=USUAL_DAYS - 1), last)
        return self._usual_day_m[last]

    @cached_property
    def _vouched(self) -> list[Period]:
        """The time between readings that settle or agree, and that in which nothing was driven."""
        known = reading_checks.standstills_of(self.timeline.vehicle)
        for before, reading, check in self.compared:
            if reading.settles or check.agrees:
                known.append((before.from_ms, reading.until_ms))
        return standstills.joined(known)

    def _check(self, before: Dashboard, reading: Dashboard) -> Check:
        from_ms = self._instant_of(before)
        period = from_ms, max(from_ms + 1, self._instant_of(reading))
        by_hand = [each.amount for each in self.timeline.adjusted(*period) if not each.is_settled]
        stood = reading_checks.standstills_of(self.timeline.vehicle)
        pieces = self.timeline.outlined(*period) if self.timeline.sources else ()
        return dashboard.check(pieces, period, reading.value_m - before.value_m, by_hand, self.calendar, stood)

    def _instant_of(self, reading: Dashboard) -> int:
        entered = next(each for each in self.timeline.vehicle.readings if each.entry == reading.entry)
        places_ms = [source.place_of(entered).time_ms for source in self.timeline.sources.values()]
        return next((time_ms for time_ms in places_ms if time_ms != entered.from_ms), entered.from_ms)

    def _mean_day_m(self, first: date, last: date) -> int:
        """A silence that began before these days counts only with its share."""
        calendar = self.calendar
        days = self.timeline.cut(calendar.midnight_ms(first), calendar.end_ms(last))
        if not days:
            return 0
        first_piece = next(self.timeline.pieces(calendar.midnight_ms(first), calendar.end_ms(first)))
        had_reported_before = first_piece.start_ms != 0
        if not had_reported_before:
            first = days[0].date
        return sum(day.metres for day in days) // ((last - first).days + 1)

"""Measuring what was driven in each period for which one customer had a vehicle at one price."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cached_property

import sqlalchemy as sa
from msgspec import structs

from mileage.billing import contracts, waivers
from mileage.billing.assignments import NOBODY, Assignment, covered
from mileage.billing.basis import Basis
from mileage.billing.billed import Reach, VehicleMonth
from mileage.billing.line_odometers import line_odometers, shared_by_time_m
from mileage.billing.months import Dates, Month
from mileage.billing.periods import Period
from mileage.billing.uses import Driven, Use, Waived
from mileage.days.store import Store
from mileage.db import labels
from mileage.distance.pieces import END_MS, Piece, by_date
from mileage.timeline import rented, trips, vehicle_days, zones
from mileage.timeline.day_figures import ADJUSTED, DayFigure
from mileage.timeline.timeline import Timeline


class Meter:
    """Measures each customer's period of one name, by cutting vehicles' timelines at their assignments.

    The connection must be a snapshot. With `until_ms`, what comes after that instant is left out.
    """

    def __init__(
        self, store: Store, connection: sa.Connection, month: Month, basis: Basis, until_ms: int = END_MS
    ) -> None:
        self.month = month
        self._store = store
        self._connection = connection
        self._basis = basis
        self._assignments = basis.assigned
        self._plans = basis.plans
        self._until_ms = until_ms

    def period_of(self, customer: str) -> Period:
        return self._basis.periods.of(customer, self.month)

    def month_at(self, customer: str, time_ms: int) -> Month:
        return self._basis.periods.month_at(customer, time_ms)

    def periods(self, vehicle: str, customer: str | None = None) -> list[Assignment]:
        """Give the vehicle's assignments, or those to one customer, cut to the month and at each change of price."""
        periods = list[Assignment]()
        for assignment in self._assignments.get(vehicle, ()):
            if customer in (None, assignment.customer):
                period = self.period_of(assignment.customer)
                part = assignment.clipped(period.from_ms, min(period.until_ms, self._until_ms))
                if part.duration_ms > 0:
                    periods += self._plans.split(part)
        return periods

    def unassigned_periods(self, vehicle: str) -> list[Assignment]:
        """Give the parts of the calendar's month in which nobody has the vehicle."""
        left = [Assignment(vehicle, *self.period_of(NOBODY).instants_ms)]
        for assignment in self._assignments.get(vehicle, ()):
            left = covered(left, assignment.to_nobody())
        return left

    def vehicles_of(self, customer: str) -> set[str]:
        """Give those that the customer has for any part of the month."""
        period = self.period_of(customer)
        until_ms = min(period.until_ms, self._until_ms)
        own = (each for contract in self._basis.contracts_of(customer).values() for each in contract.assignments)
        return {each.vehicle_key for each in own if each.clipped(period.from_ms, until_ms).duration_ms > 0}

    def is_shared(self, period: Assignment) -> bool:
        """Whether another vehicle serves, or has served, the same contract."""
        return (period.customer, period.contract) in self._basis.shared_contracts

    def timelines(self, vehicles: Iterable[str]) -> Iterator[Timeline]:
        """Give the vehicles' timelines in order."""
        return map(Timeline, vehicle_days.read(self._store, self._connection, sorted(vehicles)))

    def use(self, timeline: Timeline, period: Assignment) -> Use:
        """Measure a period's days, and what is waived of them. That is enough for the review, but not for a price."""
        return self._use_of(timeline, period, timeline.cut(period.from_ms, period.until_ms))

    def chargeable(self, timeline: Timeline, period: Assignment) -> Use:
        """Measure all that a period's price needs. That is not enough for a statement."""
        use = self.use(timeline, period)
        self._add_private_and_zones(timeline, use)
        return use

    def vehicle_month(self, timeline: Timeline, customer: str) -> VehicleMonth:
        """Measure all that prices, statements and the next close need of one vehicle. Its uses have no price yet."""
        periods = self.periods(timeline.key, customer)
        if any(self._plans.terms_of(period).zones for period in periods):
            timeline.vehicle.expect(*self.period_of(customer).dates)
        else:
            timeline.vehicle.load(*self.period_of(customer).dates)
        reach = self._reach(timeline, self.period_of(customer))
        uses = []
        for period in periods:
            cut = timeline.cut(period.from_ms, period.until_ms)
            use = self._use_of(timeline, period, cut)
            use.margin = rented.total_of(timeline, cut, *period.instants_ms, self._rental(period)).margin
            self._add_private_and_zones(timeline, use)
            use.odometer_m = line_odometers(timeline, period, self._whole_assignment(period), cut)
            if any(day.estimated_m for day in use.days):
                use.shared_m = shared_by_time_m(timeline, period)
            uses.append(use)
        return VehicleMonth(reach, uses, self.last_piece(timeline, customer))

    def last_piece(self, timeline: Timeline, customer: str) -> Piece | None:
        """Give the piece that crosses the month's end, if later days can move the month through that piece alone.

        They have other ways if the vehicle has several sources, dashboard readings, or free private trips. The piece
        is without its doubts, which move no km.
        """
        if len(timeline.sources) != 1 or timeline.vehicle.readings:
            return None
        if any(self._plans.terms_of(period).private_free for period in self.periods(timeline.key, customer)):
            return None
        until_ms = self.period_of(customer).until_ms
        piece = next(timeline.pieces(until_ms - 1, until_ms))
        if piece.end_ms <= until_ms:
            return None
        return structs.replace(piece, doubt=None)

    def with_its_contract(self, billed: Use) -> Use:
        """Give a copy of a billed use. If its contract had no number, the copy belongs to today's, which may have one.

        So it is no change to number a contract, or to give it another start.
        """
        period = billed.period
        if not period.contract:
            for number, each in contracts.numbered(self._store.calendar, self._assignments.get(period.vehicle_key, [])):
                if each.customer == period.customer and each.overlaps(*period.instants_ms):
                    return structs.replace(billed, period=period._replace(contract=each.contract), contract=number)
        return structs.replace(billed)

    def metres_by_zone(self, piece: Piece) -> dict[str, int]:
        metres = Counter[str]()
        for run in zones.runs_of(self._zones, [piece])[0]:
            metres[run.zone] += run.metres
        return metres

    def _use_of(self, timeline: Timeline, period: Assignment, cut: list[DayFigure]) -> Use:
        days = [
            Driven(day.date, day.metres, day.all_guesses_m, day.parts[ADJUSTED], day.flags, margin=day.margin)
            for day in cut
        ]
        use = Use(period, days, shares_silences=True)
        if period.customer == NOBODY:
            return use
        numbered = contracts.numbered(self._store.calendar, self._assignments[period.vehicle_key])
        use.contract = next(number for number, each in numbered if each.overlaps(*period.instants_ms))
        for waiver in waivers.within(self._basis.waivers.get(period.vehicle_key, []), *period.instants_ms):
            waived_m = {day.date: day.metres for day in timeline.cut(waiver.from_ms, waiver.until_ms)}
            for day in days:
                day.waived_m += waived_m.get(day.date, 0)
            use.waived.append(Waived(waiver.entry, waiver.from_ms, waiver.until_ms, sum(waived_m.values())))
        return use

    def _reach(self, timeline: Timeline, period: Period) -> Reach:
        """It goes out to the nearest dashboard reading on each side, since readings pin and settle the time between."""
        reading_dates = [self._store.calendar.date_of(reading.from_ms) for reading in timeline.vehicle.readings]
        first = max((day for day in reading_dates if day < period.dates.first), default=period.dates.first)
        last = min((day for day in reading_dates if day > period.dates.last), default=period.dates.last)
        reach = Reach()
        for name, source in timeline.sources.items():
            source_first, source_last = source.reach(*period.instants_ms)
            reach[name] = Dates(min(first, source_first), max(last, source_last))
        return reach

    def _whole_assignment(self, period: Assignment) -> Assignment:
        """The assignment that the period was cut from."""
        own = self._assignments[period.vehicle_key]
        return next(each for each in own if each.overlaps(period.from_ms, period.until_ms))

    def _rental(self, period: Assignment) -> tuple[int, int]:
        """The time around the period for which its customer has the vehicle without a break, on any plan."""
        from_ms, until_ms = period.instants_ms
        own = [each for each in self._assignments[period.vehicle_key] if each.customer == period.customer]
        for each in reversed(own):
            if each.from_ms < from_ms <= each.until_ms:
                from_ms = each.from_ms
        for each in own:
            if each.from_ms <= until_ms < each.until_ms:
                until_ms = each.until_ms
        return from_ms, until_ms

    def _add_private_and_zones(self, timeline: Timeline, use: Use) -> None:
        """Fill in each day's private metres and its metres by zone. They take its profile, so only if the plan asks."""
        terms = self._plans.terms_of(use.period)
        charged = [use.period]
        for each in use.waived:
            charged = covered(charged, Assignment(use.period.vehicle_key, each.from_ms, each.until_ms))

        private = list[tuple[date, Piece]]()
        if terms.private_free and self._any_trip_is_marked:
            private = [part for period in charged for part in self._private_parts(timeline, period)]
        private_m = Counter[date]()
        for when, part in private:
            private_m[when] += part.metres
        for day in use.days:
            day.private_m = private_m[day.date]

        if terms.zones:
            zoned = Timeline(timeline.vehicle.by_zone(self._zones))
            by_zone = self._by_zone(
                [part for period in charged for part in self._by_date(period, zoned.pieces(*period.instants_ms))]
            )
            private_by_zone = self._by_zone(
                [(when, each) for when, part in private for each in zoned.parts(part.start_ms, part.end_ms)]
            )
            for day in use.days:
                not_private = by_zone[day.date]
                for zone, metres in private_by_zone[day.date].items():
                    not_private[zone] = not_private.get(zone, 0) - metres
                day.zones = {zone: metres for zone, metres in not_private.items() if zone and metres > 0}

    def _private_parts(self, timeline: Timeline, period: Assignment) -> list[tuple[date, Piece]]:
        pieces = list[Piece]()
        joined = Timeline(timeline.vehicle.joined())
        for trip in trips.marked(joined, trips.Purpose.PRIVATE, period.from_ms, period.until_ms):
            pieces += trip.pieces + trip.loose
        return self._by_date(period, sorted(pieces, key=lambda piece: piece.start_ms))

    def _by_date(self, period: Assignment, pieces: Iterable[Piece]) -> list[tuple[date, Piece]]:
        """Cut those of the pieces that have metres to the period, and at each midnight. They must be in order."""
        driven = (piece for piece in pieces if piece.metres)
        return list(by_date(driven, period.from_ms, period.until_ms, self._store.calendar))

    def _by_zone(self, parts: list[tuple[date, Piece]]) -> defaultdict[date, dict[str, int]]:
        """Add up each date's metres by zone."""
        found = defaultdict[date, dict[str, int]](dict)
        of_each = zones.runs_of(self._zones, [part for _, part in parts])
        for (day, _), runs in zip(parts, of_each, strict=True):
            metres = found[day]
            for run in runs:
                metres[run.zone] = metres.get(run.zone, 0) + run.metres
        return found

    @cached_property
    def _zones(self) -> "zones.Zones":
        return zones.read(self._connection)

    @cached_property
    def _any_trip_is_marked(self) -> bool:
        return labels.exists(self._connection, labels.LabelKind.PURPOSE)

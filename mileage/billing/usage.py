"""What was driven in each period for which one customer had a vehicle at one price."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple, Self

import sqlalchemy as sa
from msgspec import Struct, msgpack, structs

from mileage.billing import issued
from mileage.billing.assignments import Assignment, AssignmentsByVehicle, covered
from mileage.billing.issued import BilledRow, Reach
from mileage.billing.line_odometers import UNKNOWN_ODOMETERS, Odometers, line_odometers
from mileage.billing.months import Dates, Month
from mileage.billing.plans import Plans
from mileage.days.store import Store
from mileage.db import labels
from mileage.distance.doubt import Margin
from mileage.distance.pieces import Piece, by_date
from mileage.timeline import rented, trips, vehicle_days, zones
from mileage.timeline.day_figures import ADJUSTED, DayFigure
from mileage.timeline.timeline import Timeline


class Driven(Struct, array_like=True, gc=False):
    """A period's part of one day. It is stored, so fields are only ever added at the end."""

    date: date
    metres: int
    estimated_m: int
    adjusted_m: int
    flags: int
    private_m: int = 0
    zones: dict[str, int] | None = None
    """The metres in each zone that are not private. None unless the plan has prices by zone."""
    margin: Margin | None = None
    """The doubt about how far the vehicle went, and not when. None if the day has no range."""


class PricedMetres(NamedTuple):
    """Metres beyond the allowance that have one price."""

    zone: str
    """Empty for the metres outside the zones that the plan prices."""
    per_km: Decimal
    metres: int


class Use(Struct, array_like=True, gc=False):
    """One customer's use of one vehicle at one price, within one month. It becomes one line of a statement.

    The `Meter` fills in what was driven, and `pricing.set_prices` the allowance, the charges and the amount. It is
    stored, so fields are only ever added at the end.
    """

    period: Assignment
    days: list[Driven]
    odometer_m: Odometers = UNKNOWN_ODOMETERS
    included_m: int = 0
    charges: list[PricedMetres] = []
    amount: Decimal = Decimal(0)
    margin: Margin | None = None
    """The range around its metres, which tells nothing of the time outside the assignment. No price depends on it."""
    shares_silences: bool = False
    """Its days share each silence by time. Those that an earlier release billed have it on the day of return."""

    @property
    def metres(self) -> int:
        return sum(day.metres for day in self.days)

    @property
    def private_m(self) -> int:
        return sum(day.private_m for day in self.days)

    @property
    def adjusted_m(self) -> int:
        return sum(day.adjusted_m for day in self.days)

    @property
    def chargeable_m(self) -> int:
        """What is set against the allowance: all but the private trips that the plan makes free."""
        return self.metres - self.private_m


encode = msgpack.Encoder().encode
decode = msgpack.Decoder(tuple[list[Use], Piece | None]).decode


class VehicleMonth(NamedTuple):
    """One vehicle's month, as it is measured now or as it was billed."""

    reach: Reach
    uses: list[Use]
    last_piece: Piece | None
    """See `Meter.last_piece`."""

    @classmethod
    def from_row(cls, row: BilledRow) -> Self:
        uses, last_piece = decode(issued.FORMAT.unwrap(row.data))
        return cls(row.reach, uses, last_piece)

    def packed(self) -> bytes:
        """The `data` of its row. The reach has a column of its own."""
        return issued.packed(encode((self.uses, self.last_piece)))


class Meter:
    """Measures one month, by cutting vehicles' timelines at their assignments. The connection must be a snapshot."""

    def __init__(
        self, store: Store, connection: sa.Connection, month: Month, assigned: AssignmentsByVehicle, plans: Plans
    ) -> None:
        self.month = month
        self.from_ms, self.until_ms = month.instants_ms(store.calendar)
        self.month_ms = self.until_ms - self.from_ms
        self._store = store
        self._connection = connection
        self._assignments = assigned
        self._plans = plans

    def periods(self, vehicle: str) -> list[Assignment]:
        """Give the vehicle's assignments in order, cut to the month and split at each change of price."""
        periods = list[Assignment]()
        for assignment in self._assignments.get(vehicle, ()):
            if assignment.overlaps(self.from_ms, self.until_ms):
                periods += self._plans.split(assignment.clipped(self.from_ms, self.until_ms))
        return periods

    def unassigned_periods(self, vehicle: str) -> list[Assignment]:
        """Give the parts of the month in which nobody has the vehicle."""
        left = [Assignment(vehicle, self.from_ms, self.until_ms)]
        for period in self.periods(vehicle):
            left = covered(left, period.to_nobody())
        return left

    def assigned_vehicles(self) -> list[str]:
        """Give the vehicles that somebody has for any part of the month, in order."""
        return sorted(vehicle for vehicle in self._assignments if self.periods(vehicle))

    def has_assigned_km(self) -> bool:
        """Whether any vehicle drove while somebody had it."""
        for timeline in self.timelines(self.assigned_vehicles()):
            if any(self.use(timeline, period).metres for period in self.periods(timeline.key)):
                return True
        return False

    def timelines(self, vehicles: Iterable[str]) -> Iterator[Timeline]:
        """Give the vehicles' timelines in order."""
        return map(Timeline, vehicle_days.read(self._store, self._connection, sorted(vehicles)))

    def use(self, timeline: Timeline, period: Assignment) -> Use:
        """Measure a period's days. That is enough for the review, but not for a price."""
        return _use_of(period, timeline.cut(period.from_ms, period.until_ms))

    def vehicle_month(self, timeline: Timeline) -> VehicleMonth:
        """Measure all that prices, statements and the next close need of one vehicle. Its uses have no price yet."""
        periods = self.periods(timeline.key)
        if any(self._plans.terms_of(period).zones for period in periods):
            timeline.vehicle.expect(self.month.first, self.month.last)
        reach = self._reach(timeline)
        uses = []
        for period in periods:
            cut = timeline.cut(period.from_ms, period.until_ms)
            use = _use_of(period, cut)
            use.margin = rented.total_of(timeline, cut, *period.instants_ms, self._rental(period)).margin
            self._add_private_and_zones(timeline, use)
            use.odometer_m = line_odometers(timeline, period, self._whole_assignment(period), cut)
            uses.append(use)
        return VehicleMonth(reach, uses, self.last_piece(timeline))

    def last_piece(self, timeline: Timeline) -> Piece | None:
        """Give the piece that crosses the month's end, if later days can move the month through that piece alone.

        They have other ways if the vehicle has several sources, dashboard readings, or free private trips. The piece
        is without its doubts, which move no km.
        """
        if len(timeline.sources) != 1 or timeline.vehicle.readings:
            return None
        if any(self._plans.terms_of(period).private_free for period in self.periods(timeline.key)):
            return None
        piece = next(timeline.pieces(self.until_ms - 1, self.until_ms))
        if piece.end_ms <= self.until_ms:
            return None
        return structs.replace(piece, doubt=None)

    def metres_by_zone(self, piece: Piece) -> dict[str, int]:
        metres = Counter[str]()
        for run in zones.runs_of(self._zones, [piece])[0]:
            metres[run.zone] += run.metres
        return metres

    def _reach(self, timeline: Timeline) -> Reach:
        """It goes out to the nearest dashboard reading on each side, since readings pin and settle the time between."""
        reading_dates = [self._store.calendar.date_of(reading.from_ms) for reading in timeline.vehicle.readings]
        first = max((day for day in reading_dates if day < self.month.first), default=self.month.first)
        last = min((day for day in reading_dates if day > self.month.last), default=self.month.last)
        reach = Reach()
        for name, source in timeline.sources.items():
            source_first, source_last = source.reach(self.from_ms, self.until_ms)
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
        period = use.period
        terms = self._plans.terms_of(period)

        private = self._private_parts(timeline, period) if terms.private_free and self._any_trip_is_marked else []
        private_m = Counter[date]()
        for when, part in private:
            private_m[when] += part.metres
        for day in use.days:
            day.private_m = private_m[day.date]

        if terms.zones:
            zoned = Timeline(timeline.vehicle.by_zone(self._zones))
            by_zone = self._by_zone(self._by_date(period, zoned.pieces(*period.instants_ms)))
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


def _use_of(period: Assignment, cut: list[DayFigure]) -> Use:
    days = [
        Driven(day.date, day.metres, day.all_guesses_m, day.parts[ADJUSTED], day.flags, margin=day.margin)
        for day in cut
    ]
    return Use(period, days, shares_silences=True)

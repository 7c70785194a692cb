"""What was driven in each period for which one customer had a vehicle at one price."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property

import sqlalchemy as sa
from msgspec import Struct, msgpack

from mileage.billing.assignments import Assignment, Held, covered
from mileage.billing.issued import Reach
from mileage.billing.months import Month
from mileage.billing.plans import Plans
from mileage.days.store import Store
from mileage.db import labels
from mileage.distance.pieces import Piece
from mileage.timeline import trips, vehicle_days, zones
from mileage.timeline.day_figures import ADJUSTED
from mileage.timeline.timeline import Timeline


class Driven(Struct, array_like=True, gc=False):
    """A period's part of one day. This and `Use` are stored, so fields are only ever added at the end."""

    date: date
    metres: int
    estimated_m: int
    adjusted_m: int
    flags: int
    private_m: int = 0
    zones: dict[str, int] | None = None
    """Of the metres that are not private, if the plan asks."""


class Use(Struct, array_like=True, gc=False):
    period: Assignment
    days: list[Driven]
    odometer_m: tuple[int | None, int | None] = (None, None)
    included_m: int = 0
    charges: list[tuple[str, Decimal, int]] = []
    """A zone or none, a price, and the metres at that price."""
    amount: Decimal = Decimal(0)

    def total(self, name: str = "metres") -> int:
        return sum(getattr(day, name) for day in self.days)


encode, decode = msgpack.Encoder().encode, msgpack.Decoder(tuple[list[Use], Piece | None]).decode


class Meter:
    """Measures one month. The connection must be a snapshot."""

    def __init__(self, store: Store, connection: sa.Connection, month: Month, held: Held, plans: Plans) -> None:
        self.month, self._store, self._connection, self._held, self._plans = month, store, connection, held, plans
        self.from_ms, self.until_ms = month.instants_ms(store.calendar)

    def periods(self, vehicle: str) -> list[Assignment]:
        """Those in which it is assigned."""
        own = (each for each in self._held.get(vehicle, ()) if each.overlaps(self.from_ms, self.until_ms))
        return [part for each in own for part in self._plans.split(each.clipped(self.from_ms, self.until_ms))]

    def assigned(self) -> list[str]:
        return sorted(filter(self.periods, self._held))

    def gaps(self, vehicle: str) -> list[Assignment]:
        left = [Assignment(vehicle, self.from_ms, self.until_ms)]
        for each in self.periods(vehicle):
            left = covered(left, Assignment(*each[:3]))
        return left

    def timelines(self, vehicles: Iterable[str], since: date | None = None) -> Iterator[Timeline]:
        period = since or self.month.first, self.month.last
        return map(Timeline, vehicle_days.read(self._store, self._connection, sorted(vehicles), None, period))

    def use(self, timeline: Timeline, period: Assignment) -> Use:
        days = [
            Driven(each.date, each.metres, each.guess_m, each.parts[ADJUSTED], each.flags)
            for each in timeline.cut(period.from_ms, period.until_ms)
        ]
        return Use(period, days)

    def billable(self, timeline: Timeline) -> list[Use]:
        """With all that prices and statements need."""
        uses = [self.use(timeline, period) for period in self.periods(timeline.key)]
        for use in uses:
            terms, period_ms = self._plans.at(use.period.plan, use.period.from_ms), use.period[1:3]
            private = self._private(timeline, *period_ms) if terms.private_free and self._has_marks else []
            own = self._by_day(use, private)
            every = self._by_day(use, timeline.pieces(*period_ms)) if terms.zones else {}
            for day in use.days:
                day.private_m = sum(piece.metres for piece in own[day.date])
                if terms.zones:
                    metres = self._in_zones(every[day.date]) - self._in_zones(own[day.date])
                    day.zones = {name: each for name, each in metres.items() if name}
            use.odometer_m = _odometers(timeline, *period_ms, self._rental(use.period))
        return uses

    def reach(self, timeline: Timeline) -> Reach:
        """With readings, it goes out to the nearest on both sides, between which they pin and settle."""
        dates = [self._store.calendar.date_of(each.from_ms) for each in timeline.vehicle.readings]
        first = max((day for day in dates if day < self.month.first), default=self.month.first)
        last = min((day for day in dates if day > self.month.last), default=self.month.last)
        found = ((name, each.reach(self.from_ms, self.until_ms)) for name, each in timeline.sources.items())
        return {name: (min(first, reach[0]), max(last, reach[1])) for name, reach in found}

    def last_piece(self, timeline: Timeline) -> Piece | None:
        """The month's, if later days can move the month through that piece alone."""
        plans = (self._plans.at(each.plan, each.from_ms) for each in self.periods(timeline.key))
        if len(timeline.sources) != 1 or timeline.vehicle.readings or any(each.private_free for each in plans):
            return None
        piece = next(timeline.pieces(self.until_ms - 1, self.until_ms))
        return piece if piece.end_ms > self.until_ms else None

    def _rental(self, period: Assignment) -> tuple[int, int]:
        """The whole of the assignment that the period is a part of."""
        whole = next(each for each in self._held[period.vehicle_key] if each.overlaps(period.from_ms, period.until_ms))
        return whole.from_ms, whole.until_ms

    def _private(self, timeline: Timeline, from_ms: int, until_ms: int) -> list[Piece]:
        found = trips.marked(timeline, trips.Purpose.PRIVATE, from_ms, until_ms)
        return [piece for trip in found for piece in trip.pieces + trip.loose]

    def _by_day(self, use: Use, pieces: Iterable[Piece]) -> dict[date, list[Piece]]:
        (_, from_ms, until_ms, *_), found = use.period, defaultdict(list)
        last = self._store.calendar.date_of(until_ms - 1)
        for piece in pieces:
            if piece.metres and piece.day and use.period.overlaps(piece.start_ms, piece.end_ms):
                found[min(piece.day, last)].append(piece.clipped(from_ms, until_ms))
        return found

    def _in_zones(self, pieces: list[Piece]) -> Counter[str]:
        return Counter({name: metres for name, (metres, _) in self._zones.share(pieces).items()} if pieces else {})

    @cached_property
    def _zones(self) -> "zones.Zones":
        return zones.read(self._connection)

    @cached_property
    def _has_marks(self) -> bool:
        return labels.exists(self._connection, labels.LabelKind.PURPOSE)


def _odometers(
    timeline: Timeline, from_ms: int, until_ms: int, rental: tuple[int, int]
) -> tuple[int | None, int | None]:
    """Of one counter: the dashboard if it was read at both ends, or else the first source's that has a value."""
    read = {each.from_ms: each.value_m for each in timeline.vehicle.readings}
    by_dashboard = read.get(from_ms), read.get(until_ms)
    if not _is_known(timeline, from_ms, until_ms):
        return by_dashboard
    by_source = (
        (each.odometer_m(from_ms, rental), each.odometer_m(until_ms, rental)) for each in timeline.sources.values()
    )
    return max((by_dashboard, *by_source), key=lambda ends: -ends.count(None))


def _is_known(timeline: Timeline, from_ms: int, until_ms: int) -> bool:
    """Not so before its first report, or after its last. Its days are asked first, which needs no track."""
    firsts_ms = (each.reports_around(from_ms)[1] for each in timeline.sources.values())
    has_a_day = any(first_ms and first_ms < until_ms for first_ms in firsts_ms)
    return has_a_day or any(piece.day for piece in timeline.pieces(from_ms, until_ms))

"""A month's statements as they would be issued now. A draft and a close are the same reckoning."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from msgspec import structs

from mileage.billing import assignments, customers, issued, money
from mileage.billing.adjustments import Adjusting, Billed
from mileage.billing.issued import Reach
from mileage.billing.months import Month
from mileage.billing.moved import Moved
from mileage.billing.plans import Plans
from mileage.billing.pricing import price
from mileage.billing.review import DAY_MS, Review
from mileage.billing.statement import Line, LineJob, Statement, Writer
from mileage.billing.usage import Driven, Meter, Use, encode
from mileage.days import day_table
from mileage.days.store import Store
from mileage.jobs import job_list
from mileage.reports.daily import Selection
from mileage.timeline.timeline import Timeline
from mileage.vehicles import plates

Packed = tuple[str, str, Reach, bytes]


class Ledger:
    def __init__(
        self, store: Store, connection: sa.Connection, month: Month, now_ms: int, customer: str | None = None
    ) -> None:
        """For one customer, or for all. The connection must be a snapshot."""
        self._store, self._connection, self.month, self._now_ms, self._customer = (
            store,
            connection,
            month,
            now_ms,
            customer,
        )
        self._only = None if customer is None else assignments.ever_of(connection, [customer])
        self._held, self._plans = assignments.read(connection, self._only), Plans(connection)
        self.closes, self.meter = issued.closes(connection), self._meter(month)
        self._uses = defaultdict[str, list[Use]](list)
        self._own = dict[str, Billed]()
        self._adjustments = defaultdict[str, list[Line]](list)
        self.billed = list[Packed]()
        """What `statements.write_billed` must store if the statements are issued."""

    @property
    def is_closed(self) -> bool:
        """So is a month before the last closed one that had nothing to bill."""
        return str(self.month) <= max(self.closes, default="")

    @property
    def has_assignments(self) -> bool:
        """At any time."""
        return bool(self._held)

    def skipped(self) -> list[Month]:
        """The open months before this one, from the last close or else from the first day."""
        if self.closes:
            first = Month.read(max(self.closes)).plus(1)
        else:
            first = Month.of(day_table.first_date(self._connection, only_shown=True) or self.month.first)
        return list(first.through(self.month.plus(-1)))

    def earlier_open(self) -> Month | None:
        """The first month that must be closed before this one. Until one has been, only a month with km must."""
        for meter in map(self._meter, self.skipped()):
            driven = (
                meter.use(each, period).total()
                for each in meter.timelines(meter.assigned())
                for period in meter.periods(each.key)
            )
            if meter.assigned() if self.closes else any(driven):
                return meter.month
        return None

    def review(self, vehicles: Collection[str] | None = None, measuring: bool = False) -> Review:
        """With `measuring`, it does the work of `measure` on the way."""
        return self._review(self.meter, vehicles, measuring)

    def review_of(self, month: Month) -> Review:
        """Of another month, in the same snapshot."""
        return self._review(self._meter(month), None, measuring=False)

    def _review(self, meter: Meter, vehicles: Collection[str] | None, measuring: bool) -> Review:
        review = Review(self._store, self._connection, meter, self._now_ms)
        review.look_at_held_terminals(vehicles)
        if vehicles is None:
            vehicles = {*meter.assigned(), *Selection(meter.month.first, meter.month.last).sources(self._connection)}
        for timeline in meter.timelines(vehicles):
            if measuring and meter.periods(timeline.key):
                uses = self._take(timeline)
            else:
                uses = [meter.use(timeline, period) for period in meter.periods(timeline.key)]
            review.look_at(timeline, uses)
        return review

    def measure(self) -> None:
        for timeline in self.meter.timelines(self.meter.assigned()):
            self._take(timeline)

    def adjust(self) -> None:
        """Find the lines for what has moved in the closed months."""
        if not self.closes:
            return
        moved = Moved(self._connection, self._store.calendar, self.closes, self._held, self._plans, self._only)
        for month in sorted(moved.months):
            lines, billed = Adjusting(self._connection, self._meter(month), self._plans, self._writer, moved).run()
            self._keep(month, billed)
            for customer, some in lines.items():
                self._adjustments[customer] += some

    def statements(self) -> Iterator[tuple[str, Statement]]:
        """Drafts, by the customer's folded name. Those with no lines are left out, unless it is the one asked for."""
        keys = (
            [self._customer]
            if self._customer
            else sorted({*self._uses, *(key for key, some in self._adjustments.items() if some)})
        )
        known, had = customers.read(self._connection, keys, undone_too=True), defaultdict[str, set[str]](set)
        for key, currency in issued.currencies(self._connection, keys):
            had[key].add(currency)
        for each in (each for some in self._held.values() for each in some):
            had[each.customer].add(self._plans.at(each.plan, each.from_ms).currency)
        for key in keys:
            price(uses := self._uses[key], self._plans, self.meter.until_ms - self.meter.from_ms)
            lines = self._with_jobs(key, uses) + self._adjustments[key]
            yield key, self._writer.statement(self.month, known[key], lines, had[key])
        self._keep(self.month, self._own)

    def forecast(self, key: str, statement: Statement) -> Statement:
        """Each period goes on at the pace that it has had so far."""
        expected = list[Use]()
        for use, line in zip(self._uses[key], statement.lines, strict=False):
            (_, from_ms, until_ms, *_), now_ms = use.period, self._now_ms
            factor = (
                (until_ms - from_ms) / max(now_ms - from_ms, min(DAY_MS, until_ms - from_ms))
                if now_ms < until_ms
                else 1
            )
            expected.append(structs.replace(use, days=[_scaled(day, factor) for day in use.days]))
            line.forecast_km = expected[-1].total() / 1000
        price(expected, self._plans, self.meter.until_ms - self.meter.from_ms)
        statement.forecast_km = sum(use.total() for use in expected) / 1000
        amount = sum((use.amount for use in expected), Decimal(0))
        statement.forecast_amount = money.rounded(amount, self._plans.decimals(statement.currency))
        return statement

    def _with_jobs(self, key: str, uses: list[Use]) -> list[Line]:
        lines, ended = [self._writer.line(self.month, [use]) for use in uses], defaultdict[str, list[Any]](list)
        for vehicle, *rest in job_list.finished_for(
            self._store, self._connection, key, self.meter.from_ms, self.meter.until_ms
        ):
            ended[vehicle].append(rest)
        for line, (vehicle, from_ms, until_ms, *_) in zip(lines, (use.period for use in uses), strict=True):
            line.jobs = [LineJob(name, m / 1000) for end_ms, name, m in ended[vehicle] if from_ms <= end_ms < until_ms]
        return lines

    def _take(self, timeline: Timeline) -> list[Use]:
        billed = self._own[timeline.key] = Billed.measure(self.meter, timeline)
        for use in billed.uses:
            self._uses[use.period.customer].append(use)
        return billed.uses

    def _keep(self, month: Month, billed: dict[str, Billed]) -> None:
        self.billed += [
            (vehicle, str(month), each.reach, issued.packed(encode(each[1:]))) for vehicle, each in billed.items()
        ]

    def _meter(self, month: Month) -> Meter:
        return Meter(self._store, self._connection, month, self._held, self._plans)

    @cached_property
    def _writer(self) -> Writer:
        known = plates.read(self._connection, None if self._only is None else list(self._only))
        return Writer(self._store.calendar, self._plans, known)


def _scaled(day: Driven, factor: float) -> Driven:
    """What was adjusted does not come again."""
    zones = day.zones and {name: round(metres * factor) for name, metres in day.zones.items()}
    metres = round((day.metres - day.adjusted_m) * factor) + day.adjusted_m
    return structs.replace(day, metres=metres, private_m=round(day.private_m * factor), zones=zones)

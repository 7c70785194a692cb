"""Working out owners' findings from a snapshot. It stores nothing."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from functools import cache, cached_property, partial
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import structs

from mileage.billing import acceptances, closes
from mileage.billing.acceptances import Accepted
from mileage.billing.assignments import Assignment
from mileage.billing.basis import Basis
from mileage.billing.meter import Meter
from mileage.billing.months import Dates, Month
from mileage.billing.periods import Periods
from mileage.billing.plans import Plans
from mileage.core.messages import Message
from mileage.corrections import correction_table
from mileage.corrections.correction_table import CorrectionKind
from mileage.days import day_table
from mileage.days.store import Store
from mileage.db.migrate import PASSED_OVER
from mileage.events.directory import Directory
from mileage.findings import (
    card_checks,
    dispute_checks,
    feed_checks,
    finding_table,
    held_terminals,
    office_checks,
    runs,
    silences,
    stakes,
    vehicle_checks,
)
from mileage.findings.customer_checks import CustomersMonth
from mileage.findings.due import Rest
from mileage.findings.examined import Examined
from mileage.findings.finding import Finding, FindingKind, Money, Noticed, Owner, Part, Stake, Status, Whose
from mileage.timeline import vehicle_days
from mileage.timeline.timeline import Timeline
from mileage.vehicles import bindings

FEED_EVERY_MS = 60_000


class Derived(NamedTuple):
    owner: Owner
    stored: list[Finding]
    """Its findings as the snapshot has them."""
    findings: list[Finding]
    """Those that it should have, with no ids."""
    rest: Rest
    customers: Mapping[str, date] = {}
    """For a vehicle, the customers whose amounts may have changed with it, each from a date on."""


class Deriver:
    """Each owner is examined from the month of a date on. Its parts of earlier months stay."""

    def __init__(self, store: Store, connection: sa.Connection, now_ms: int) -> None:
        self._store = store
        self._connection = connection
        self._calendar = store.calendar
        self._now_ms = now_ms
        self._today = store.calendar.date_of(now_ms)
        self._tonight_ms = store.calendar.end_ms(self._today)
        self._this_month = Month.of(self._today)
        self._last_close = closes.last_of_all(connection)
        self._first_open = self._last_close.month.plus(1) if self._last_close else None

    def derive(self, since: Mapping[Owner, date]) -> Iterator[Derived]:
        stored = finding_table.of_owners(self._connection, since)
        vehicles = {owner.name: day for owner, day in since.items() if owner.whose is Whose.VEHICLE}
        if vehicles:
            yield from self._of_vehicles(vehicles, stored)
        for owner, day in since.items():
            if owner.whose is Whose.CUSTOMER:
                yield self._of_customer(owner, day, stored[owner])
            elif owner.whose is Whose.FEED:
                yield self._of_feed(owner, stored[owner])

    def _of_vehicles(self, since: Mapping[str, date], stored: Mapping[Owner, list[Finding]]) -> Iterator[Derived]:
        keys = sorted(since)
        known = _Known(
            basis=Basis(self._connection, self._calendar, keys),
            reasons=acceptances.read(self._connection, keys),
            dates=day_table.sources_by_vehicle(self._connection, keys),
            with_services=set(correction_table.read(self._connection, CorrectionKind.SERVICE, keys)),
            with_held_points=self._with_held_points,
            bound=_bound_to_others(self._connection, keys),
        )
        for timeline in map(Timeline, vehicle_days.read(self._store, self._connection, keys)):
            owner = Owner(Whose.VEHICLE, timeline.key)
            yield self._of_vehicle(timeline, since[timeline.key], known, stored[owner])

    def _of_vehicle(self, timeline: Timeline, since: date, known: "_Known", stored: list[Finding]) -> Derived:
        own = known.basis.assigned.get(timeline.key, [])
        reached = self._reaching_back(timeline, since)
        first = Month.of(reached)
        has_late_changes = self._first_open is not None and since < self._first_open.first

        def is_derived_again(part: Part) -> bool:
            if part.kind is FindingKind.LATE_CHANGE:
                return has_late_changes and part.month >= str(self._first_open)
            return part.kind is FindingKind.SERVICE or part.month >= str(first)

        parts = self._kept(stored, known.reasons, is_derived_again)
        for month in self._months(timeline.key, first, known):
            meter = Meter(self._store, self._connection, month, known.basis)
            if any(dates.overlaps(Dates(month.first, month.last)) for dates in known.spans(timeline.key)):
                timeline.vehicle.expect(month.first, month.last)
            examined = Examined(timeline, meter, bool(own), self._now_ms)
            noticed = list(self._noticed_in(examined, known))
            if has_late_changes and self._last_close and month == self._first_open:
                noticed += office_checks.late_unassigned(examined, own, self._last_close.seen.revision)
            parts += runs.parts_of(
                noticed, str(month), known.reasons, partial(stakes.worth, examined, known.basis.plans)
            )

        from_ms = self._calendar.midnight_ms(reached)
        customers = {each.customer: since for each in own if each.until_ms > from_ms}
        owner = Owner(Whose.VEHICLE, timeline.key)
        findings = runs.findings_of(owner, parts, known.basis.periods)
        return Derived(owner, stored, findings, self._rest_of(timeline, own, parts, known), customers)

    def _noticed_in(self, examined: Examined, known: "_Known") -> Iterator[Noticed]:
        vehicle = examined.vehicle
        month = examined.month
        for noticed in vehicle_checks.of_month(examined):
            if noticed.silent_since_ms is None or vehicle not in known.bound:
                yield noticed
        if self._directory.sources:
            yield from card_checks.in_two_vehicles(examined, self._directory)
        if vehicle in known.with_held_points:
            waiting = held_terminals.waiting(self._store, self._connection, examined.dates.last, [vehicle])
            yield from office_checks.held(examined, list(waiting))
        if month == self._this_month and vehicle in known.with_services:
            yield from office_checks.service(examined)
        if vehicle in self._not_upgraded:
            detail = Message("a damaged row has kept its days from being upgraded")
            step = Message("Restore that row from a backup.")
            for use in examined.uses:
                yield examined.noticed(FindingKind.POOR, use.period, Stake(use.metres), detail, step, use.metres, "row")

    def _reaching_back(self, timeline: Timeline, since: date) -> date:
        """A changed day has a say back to the report before it, and to the dashboard reading before it."""
        midnight_ms = self._calendar.midnight_ms(since)
        earlier = [source.around(midnight_ms - 1)[0] for source in timeline.sources.values()]
        last_report = max((day.date for day in earlier if day), default=date.min)
        read_on = [self._calendar.date_of(each.from_ms) for each in timeline.vehicle.readings]
        if not any(day >= since for day in read_on):
            read_on = []
        return max(date(2000, 1, 1), min(last_report, max((day for day in read_on if day < since), default=since)))

    def _months(self, vehicle: str, first: Month, known: "_Known") -> Iterable[Month]:
        """The months from the first on, up to the present one, in which there may be something to notice."""
        wanted = set[Month]()
        this_month = self._this_month
        for first_day, last_day in known.spans(vehicle):
            wanted.update(max(first, Month.of(first_day)).through(Month.of(last_day)))
        for each in known.basis.assigned.get(vehicle, ()):
            if each.from_ms <= self._now_ms:
                month_at = partial(known.basis.periods.month_at, each.customer)
                wanted.update(
                    max(first, month_at(each.from_ms)).through(month_at(min(each.until_ms - 1, self._now_ms)))
                )
        if vehicle in known.with_held_points:
            wanted.update(max(first, Month.of(known.with_held_points[vehicle])).through(this_month))
        if vehicle in known.with_services:
            wanted.add(this_month)
        if self._first_open:
            wanted.add(self._first_open)
        return sorted(month for month in wanted if month >= first)

    def _rest_of(self, timeline: Timeline, own: list[Assignment], parts: list[Part], known: "_Known") -> Rest:
        last_report_ms = silences.last_report_ms(timeline)
        long_at_ms = last_report_ms + silences.LONG_MS + 1
        is_silent = long_at_ms <= self._now_ms
        times_ms = [] if is_silent else [long_at_ms]
        has_entries = timeline.key in known.with_services or timeline.key in known.with_held_points
        if has_entries or any(each.until_ms > self._calendar.midnight_ms(self._today) for each in own):
            times_ms.append(self._tonight_ms)
        of_this_month = [part for part in parts if part.month >= str(self._this_month)]
        if any(part.money for part in of_this_month):  # its month's pace falls
            times_ms.append(self._tonight_ms)
        elif of_this_month:
            times_ms.append(self._calendar.end_ms(self._this_month.last))
        return Rest(min(times_ms, default=None), is_silent)

    def _of_customer(self, owner: Owner, since: date, stored: list[Finding]) -> Derived:
        """Only the first open month has adjustments and a usual amount, and only the present one has a pace."""
        reasons = acceptances.of_customer(self._connection, owner.name)
        periods = Periods(self._connection, self._calendar, [owner.name])
        first_open = periods.first_open(owner.name)
        this_month = periods.month_at(owner.name, self._now_ms)
        again = {FindingKind.ALLOWANCE}
        if first_open and since <= first_open.last:
            again.add(FindingKind.UNUSUAL_AMOUNT)
        # Looking for late changes reads the change feed since the last close, so nothing else leads to that.
        if first_open and since < periods.of(owner.name, first_open).dates.first:
            again.add(FindingKind.LATE_CHANGE)

        def is_derived_again(part: Part) -> bool:
            if part.kind is FindingKind.DISPUTE:
                return True
            return part.kind in again and (part.kind is FindingKind.ALLOWANCE or part.month >= str(first_open))

        @cache
        def month_of(month: Month) -> CustomersMonth:
            return CustomersMonth(self._store, self._connection, owner.name, month, self._now_ms)

        parts = self._kept(stored, reasons, is_derived_again)
        if first_open and FindingKind.LATE_CHANGE in again:
            parts += runs.parts_of(month_of(first_open).late_changes(), str(first_open), reasons, _no_worth)
        if first_open and FindingKind.UNUSUAL_AMOUNT in again:
            parts += runs.parts_of(month_of(first_open).unusual_amount(), str(first_open), reasons, _no_worth)
        if self._plans.any_has_an_allowance():
            parts += runs.parts_of(month_of(this_month).allowances(), str(this_month), reasons, _no_worth)
        for month, disputed in dispute_checks.disputes(self._connection, owner.name):
            parts += runs.parts_of([disputed], month, reasons, _no_worth)
        has_a_running_month = any(part.month == str(this_month) for part in parts)
        rest = Rest(self._tonight_ms if has_a_running_month else None)
        return Derived(owner, stored, runs.findings_of(owner, parts, periods), rest)

    def _of_feed(self, owner: Owner, stored: list[Finding]) -> Derived:
        noticed = feed_checks.silent_sources(self._connection, self._calendar, self._now_ms)
        reasons = acceptances.read(self._connection, [""])
        parts = runs.parts_of(noticed, str(self._this_month), reasons, _no_worth)
        findings = runs.findings_of(owner, parts, Periods(self._connection, self._calendar, ()))
        return Derived(owner, stored, findings, Rest(self._now_ms + FEED_EVERY_MS))

    def _kept(
        self, stored: list[Finding], reasons: Mapping[Accepted, str], is_derived_again: Callable[[Part], bool]
    ) -> list[Part]:
        """The stored parts that stay, each accepted or not as it is now."""
        standing = [part for finding in stored if finding.status is not Status.GONE for part in finding.parts]
        return [
            structs.replace(part, is_accepted=all(key in reasons for key in part.keys))
            for part in standing
            if not is_derived_again(part)
        ]

    @cached_property
    def _directory(self) -> Directory:
        return Directory(self._connection)

    @cached_property
    def _plans(self) -> Plans:
        return Plans(self._connection)

    @cached_property
    def _with_held_points(self) -> dict[str, date]:
        return held_terminals.vehicles(self._store, self._connection)

    @cached_property
    def _not_upgraded(self) -> set[str]:
        return set(self._connection.scalars(PASSED_OVER))


class _Known(NamedTuple):
    """What is read together for a round of vehicles."""

    basis: Basis
    reasons: dict[Accepted, str]
    dates: dict[str, dict[str, tuple[date, date]]]
    """By vehicle and source, its first day and its last."""
    with_services: set[str]
    with_held_points: dict[str, date]
    bound: set[str]
    """The keys whose further points count toward another vehicle, so that no report is awaited."""

    def spans(self, vehicle: str) -> list[Dates]:
        return [Dates(first, last) for first, last in self.dates.get(vehicle, {}).values()]


def _bound_to_others(connection: sa.Connection, keys: list[str]) -> set[str]:
    histories = bindings.histories(connection, keys)
    return {key for key, history in histories.items() if history[-1].vin != key}


def _no_worth(customer: str, until_ms: int, stake: Stake) -> Money | None:
    return None

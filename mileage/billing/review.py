"""What needs a person before a month is closed.

Each kind of finding has one function here that looks for it. To add a kind:

1. Name it in `FindingKind` and in `Finding.described`, and write its function.
2. Call that from `Review.look_at`, which sees the vehicles that have a day or an assignment in the month. For a vehicle
   that has neither, follow `look_at_held_terminals` and its two callers in `ledger`.
3. Add it to the kinds in `workers/web/models/billing.py`, and to `FINDINGS` in `workers/web/static/pages/month.js`.
4. Run `python -m scripts.catalogue`, and write the Chinese in `mileage/core/zh.po`.

An acceptance names a finding by its first day and its metres, so both must stay the same while its cause does.
Accepting it, and refusing a close for it, then need nothing more.
"""

from collections.abc import Collection, Iterator
from datetime import date, timedelta
from enum import StrEnum
from functools import cached_property
from itertools import combinations, pairwise, zip_longest
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.billing import acceptances, held_terminals, silences
from mileage.billing.acceptances import Accepted
from mileage.billing.assignments import NOBODY, Assignment
from mileage.billing.months import DAY_MS
from mileage.billing.silences import Silence
from mileage.billing.usage import Driven, Meter, Use
from mileage.core.messages import Message, counted, joined
from mileage.corrections import odometers
from mileage.days import day_table
from mileage.days.store import Store
from mileage.db.migrate import PASSED_OVER
from mileage.distance.figure import grade, reasons
from mileage.distance.parts import Flag
from mileage.distance.pieces import total_m
from mileage.timeline.timeline import Timeline
from mileage.vehicles.terminals.terminal_list import described

COLUMNS = ["km", "kind", "vehicle", "date", "last_date", "customer", "detail", "accepted", "plate"]
USUAL_DAYS = 30
"""What a vehicle usually drives is its mean over so many days."""
DISAGREE_M = 2000
DISAGREE_SHARE = 0.1
"""Two sources disagree if they differ by more than both `DISAGREE_M` and this share of the larger."""


class FindingKind(StrEnum):
    POOR = "poor"
    SILENT = "silent"
    UNASSIGNED = "unassigned"
    SOURCES = "sources"
    READING = "reading"
    NEW_TERMINAL = "new_terminal"


class Finding(NamedTuple):
    """A doubt about one vehicle's days from `first` to `last`. It holds up a close until it is mended or accepted."""

    metres: int
    """What is at stake."""
    kind: FindingKind
    vehicle: str
    first: date
    last: date
    customer: str
    """The customer's name, in the spelling by which names are compared."""
    detail: Message
    accepted: str | None = None
    """The reason for which a person has accepted it."""
    terminal: int | None = None
    """The id of the terminal that it is about."""

    @property
    def is_open(self) -> bool:
        return self.accepted is None

    def as_accepted(self) -> Accepted:
        """What an acceptance of it is stored under."""
        return Accepted(self.vehicle, self.kind.value, self.first, self.metres, self.terminal)

    def described(self) -> Message:
        """As the log has it when it is accepted, such as "silent, 2026-06-10, 12.000 km"."""
        km = self.metres / 1000
        match self.kind:
            case FindingKind.POOR:
                return Message("poor, {date}, {km:.3f} km", date=self.first, km=km)
            case FindingKind.SILENT:
                return Message("silent, {date}, {km:.3f} km", date=self.first, km=km)
            case FindingKind.UNASSIGNED:
                return Message("unassigned, {date}, {km:.3f} km", date=self.first, km=km)
            case FindingKind.SOURCES:
                return Message("sources, {date}, {km:.3f} km", date=self.first, km=km)
            case FindingKind.READING:
                return Message("reading, {date}, {km:.3f} km", date=self.first, km=km)
            case FindingKind.NEW_TERMINAL:
                return Message("new_terminal, {date}, {km:.3f} km", date=self.first, km=km)

    def as_row(self, customer_name: str, plate: str) -> dict[str, Any]:
        return {
            "km": self.metres / 1000,
            "kind": self.kind.value,
            "vehicle": self.vehicle,
            "date": str(self.first),
            "last_date": str(self.last),
            "customer": customer_name,
            "detail": self.detail,
            "accepted": self.accepted,
            "plate": plate,
        }


class Review:
    """The findings of the month that a `Meter` measures. Have it look at each vehicle, and then ask for them."""

    def __init__(self, store: Store, connection: sa.Connection, meter: Meter, now_ms: int) -> None:
        self._store = store
        self._connection = connection
        self._meter = meter
        self._now_ms = now_ms
        self._found = list[Finding]()

    @property
    def unassigned_m(self) -> int:
        """What was driven while nobody had the vehicle, whether or not that has been accepted."""
        return sum(finding.metres for finding in self._found if finding.kind is FindingKind.UNASSIGNED)

    def look_at(self, timeline: Timeline, uses: list[Use]) -> None:
        """Add the findings of one vehicle. `uses` are its assigned periods of the month, in order."""
        self._found += self._unassigned_km(timeline)
        if timeline.key in self._not_upgraded:
            self._found += (_not_upgraded(use) for use in uses if use.days)
        self._found += _poor_days_and_silences(timeline, uses)
        for use, next_use in zip_longest(uses, uses[1:]):
            self._found += _disagreeing_sources(timeline, use)
            self._found += _below_zero(use)
            customer_keeps_it = next_use is not None and _continues(use.period, next_use.period)
            if not customer_keeps_it:
                self._found += _silence_at_end(timeline, use.period, self._now_ms)
        self._found += self._disagreeing_readings(timeline, uses)

    def look_at_held_terminals(self, vehicles: Collection[str] | None) -> None:
        """Add a finding for each held terminal that has sent points for one of these vehicles, or with None for any."""
        month = self._meter.month
        calendar = self._store.calendar
        for held in held_terminals.waiting(self._store, self._connection, month.last, vehicles):
            last = max(held.last, month.first)  # it is still held in this month, however old its points are
            periods = self._meter.periods(held.vehicle)
            period = _last_overlapping(periods, calendar.midnight_ms(held.first), calendar.end_ms(last))
            detail = Message(
                "{terminal} is held, with {points} not counted",
                terminal=described(held.terminal),
                points=counted(held.points, "point"),
            )
            finding = Finding(
                metres=held.metres,
                kind=FindingKind.NEW_TERMINAL,
                vehicle=held.vehicle,
                first=held.first,
                last=last,
                customer=period.customer if period else NOBODY,
                detail=detail,
                terminal=held.terminal.id,
            )
            self._found.append(finding)

    def findings(self) -> list[Finding]:
        """Give all that were found, with the largest first. Those that a person has accepted carry the reason."""
        vehicles = {finding.vehicle for finding in self._found}
        reason_of = acceptances.read(self._connection, vehicles)
        found = [each._replace(accepted=reason_of.get(each.as_accepted())) for each in self._found]
        return sorted(found, key=lambda each: (-abs(each.metres), each.kind, each.vehicle, each.first))

    def open_count(self) -> int:
        """Count the findings that nobody has accepted."""
        return sum(finding.is_open for finding in self.findings())

    def _unassigned_km(self, timeline: Timeline) -> Iterator[Finding]:
        """One finding for each period in which the vehicle drove while nobody had it."""
        calendar = timeline.calendar
        for period in self._meter.unassigned_periods(timeline.key):
            use = self._meter.use(timeline, period)
            driven_dates = [day.date for day in use.days if day.metres]
            if not driven_dates:
                continue
            start = calendar.brief(period.from_ms)
            end = calendar.brief(period.until_ms)
            yield Finding(
                metres=use.metres,
                kind=FindingKind.UNASSIGNED,
                vehicle=timeline.key,
                first=driven_dates[0],
                last=driven_dates[-1],
                customer=NOBODY,
                detail=Message("nobody is assigned from {start} until {end}", start=start, end=end),
            )

    def _disagreeing_readings(self, timeline: Timeline, uses: list[Use]) -> Iterator[Finding]:
        """One finding for each dashboard reading that disagrees with assigned km, unless it settles them.

        One that settles what the reports contradict is a finding too, unless it was forced. They may have come later.
        """
        readings = timeline.vehicle.readings
        if not uses or not readings:
            return
        has_settled_km = any(day.adjusted_m for use in uses for day in use.days)
        if not (has_settled_km or timeline.key in self._vehicles_with_disagreeing_readings):
            return
        forced = {each.entry for each in readings if each.is_forced}
        month = self._meter.month
        periods = [use.period for use in uses]
        of_sources = odometers.checked(self._store, self._connection, timeline.key)
        for reading, check, _ in (each for checks in of_sources for each in checks.compared):
            is_believed = reading.settles and (reading.entry in forced or not check.is_contradicted)
            if check.agrees or is_believed:
                continue
            period = _last_overlapping(periods, check.from_ms, check.until_ms)
            if period is None:
                continue
            detail = Message(
                "the dashboard rose {rise_km:.1f} km, and {counted_km:.1f} km were counted",
                rise_km=check.rise_m / 1000,
                counted_km=check.counted_m / 1000,
            )
            yield Finding(
                metres=abs(check.missing_m),
                kind=FindingKind.READING,
                vehicle=timeline.key,
                first=max(month.first, timeline.calendar.date_of(check.from_ms)),
                last=min(month.last, timeline.calendar.date_of(check.until_ms - 1)),
                customer=period.customer,
                detail=detail,
            )

    @cached_property
    def _not_upgraded(self) -> set[str]:
        return set(self._connection.scalars(PASSED_OVER))

    @cached_property
    def _vehicles_with_disagreeing_readings(self) -> set[str]:
        """By the flags of their days, which one query gives. It spares checking the other vehicles' readings."""
        day_before = self._meter.month.first - timedelta(days=1)
        return day_table.flagged(self._connection, day_before, Flag.READING_DISAGREES.value)


def _not_upgraded(use: Use) -> Finding:
    first, last = use.days[0].date, use.days[-1].date
    detail = Message("a damaged row has kept its days from being upgraded: restore that row from a backup")
    return Finding(use.metres, FindingKind.POOR, use.period.vehicle_key, first, last, use.period.customer, detail)


def _below_zero(use: Use) -> Iterator[Finding]:
    """An adjustment is checked as it is entered, but a later handover or exclusion may take its km away."""
    for day in use.days:
        if day.metres < 0 and day.adjusted_m < 0:
            detail = Message("an adjustment takes off more km than the customer has on this day")
            period = use.period
            yield Finding(
                -day.metres, FindingKind.POOR, period.vehicle_key, day.date, day.date, period.customer, detail
            )


def _continues(earlier: Assignment, later: Assignment) -> bool:
    """Whether the same customer goes straight on, as it does at a change of price."""
    return later.from_ms == earlier.until_ms and later.customer == earlier.customer


def _last_overlapping(periods: list[Assignment], from_ms: int, until_ms: int) -> Assignment | None:
    return next((period for period in reversed(periods) if period.overlaps(from_ms, until_ms)), None)


def _poor_days_and_silences(timeline: Timeline, uses: list[Use]) -> Iterator[Finding]:
    """One finding for each silence that needs a person, and one for each day that is poor apart from those."""
    periods = [use.period for use in uses]
    found = dict[Silence, FindingKind]()
    for use in uses:
        for day in use.days:
            if not (_is_poor(day) or day.estimated_m):
                continue
            around = silences.at_midnights(timeline, day.date)
            doubtful = [silence for silence in around if silence.is_doubtful(timeline)]
            found |= dict.fromkeys(doubtful, FindingKind.POOR)
            if _is_poor(day) and _is_poor(silences.without(timeline, day, use.period, doubtful)):
                yield _poor_day(day, use.period)
    for edge_ms in _edges_ms(periods):
        silence = silences.at(timeline, edge_ms)
        if silence and silence.is_long and silence.is_shared_at(timeline, edge_ms):
            found[silence] = FindingKind.SILENT
    for silence, kind in found.items():
        yield from _of_silence(timeline, silence, kind, periods)


def _edges_ms(periods: list[Assignment]) -> set[int]:
    """The instants at which the month, or a customer's time with the vehicle, begins or ends."""
    edges_ms = {edge_ms for period in periods for edge_ms in period.instants_ms}
    return edges_ms - {later.from_ms for earlier, later in pairwise(periods) if _continues(earlier, later)}


def _of_silence(
    timeline: Timeline, silence: Silence, kind: FindingKind, periods: list[Assignment]
) -> Iterator[Finding]:
    """A finding for what the periods are billed of a silence, if that is worth a look."""
    billed = [period.clipped(*silence) for period in periods if period.overlaps(*silence)]
    parts = [part for period in billed for part in timeline.parts(*period.instants_ms)]
    if not silences.matter(parts):
        return
    date_of = timeline.calendar.date_of
    last_day = date_of(silence.from_ms)
    next_day = date_of(silence.until_ms)
    if kind is FindingKind.SILENT:
        detail = Message(
            "no report from {last_day} until {next_day}; these km are the period's share of that, and are billed",
            last_day=last_day,
            next_day=next_day,
        )
    else:
        detail = Message(
            "no report from {last_day} until {next_day}, and it is in doubt how far it went",
            last_day=last_day,
            next_day=next_day,
        )
    yield Finding(
        metres=sum(part.metres for part in parts),
        kind=kind,
        vehicle=timeline.key,
        first=date_of(billed[0].from_ms),
        last=date_of(billed[-1].until_ms - 1),
        customer=billed[-1].customer,
        detail=detail,
    )


def _is_poor(day: Driven) -> bool:
    """Whether it is POOR by its doubt about how far it went.

    That km may have been driven on a neighbouring day makes a day's range wide, but changes no sum of both.
    """
    is_disputed = day.flags & Flag.READING_DISAGREES.value
    margin = None if is_disputed else day.margin  # the reading has widened it, so the other flags decide
    return grade(day.metres, margin, _own_flags(day)) == "POOR"


def _own_flags(day: Driven) -> int:
    """A disagreeing reading and a long silence have findings of their own."""
    flags = day.flags & ~(Flag.READING_DISAGREES | Flag.LONG_SILENCE).value
    if not day.metres:
        flags &= ~Flag.TOO_FEW_POINTS.value  # a lone report that adds nothing is no trouble
    return flags


def _poor_day(day: Driven, period: Assignment) -> Finding:
    return Finding(
        metres=day.metres,
        kind=FindingKind.POOR,
        vehicle=period.vehicle_key,
        first=day.date,
        last=day.date,
        customer=period.customer,
        detail=_why_poor(day, _own_flags(day)),
    )


def _why_poor(day: Driven, flags: int) -> Message:
    """Its reasons, or else its range. A part of a day, or a merge, may be poor with no reason of its own."""
    if flags or day.margin is None:
        return joined(reasons(flags))
    return Message(
        "it may have been from {low_km:.1f} to {high_km:.1f} km",
        low_km=day.margin.low_m(day.metres) / 1000,
        high_km=day.margin.high_m(day.metres) / 1000,
    )


def _silence_at_end(timeline: Timeline, period: Assignment, now_ms: int) -> Iterator[Finding]:
    """A finding if a long silence lasts to the period's end, and no report has come since.

    A period that has not ended is taken to end now.
    """
    calendar = timeline.calendar
    until_ms = min(period.until_ms, now_ms)
    around = [source.reports_around(until_ms - 1) for source in timeline.sources.values()]
    last_report_ms = max((earlier for earlier, _ in around if earlier), default=0)
    if until_ms - last_report_ms <= silences.LONG_MS or until_ms <= period.from_ms:
        return
    if last_report_ms and any(later for _, later in around):
        return

    since_ms = max(period.from_ms, last_report_ms)
    last_day = calendar.date_of(last_report_ms)
    if not last_report_ms:
        metres = 0
        detail = Message("no report yet")
    else:
        silent_days = (until_ms - since_ms) // DAY_MS
        metres = _usual_day_m(timeline, last_day) * silent_days
        detail = Message("no report since {last_day}", last_day=last_day)
        if metres:
            detail = Message("{silence}; it would usually have driven these km, which are not billed", silence=detail)
    yield Finding(
        metres=metres,
        kind=FindingKind.SILENT,
        vehicle=period.vehicle_key,
        first=calendar.date_of(since_ms),
        last=calendar.date_of(until_ms - 1),
        customer=period.customer,
        detail=detail,
    )


def _usual_day_m(timeline: Timeline, last: date) -> int:
    """The mean of the `USUAL_DAYS` up to that date, or of the days since the vehicle's first if those are fewer.

    A silence that began before them counts only with its share.
    """
    calendar = timeline.calendar
    first = last - timedelta(days=USUAL_DAYS - 1)
    days = timeline.cut(calendar.midnight_ms(first), calendar.end_ms(last))
    if not days:
        return 0
    first_piece = next(timeline.pieces(calendar.midnight_ms(first), calendar.end_ms(first)))
    had_reported_before = first_piece.start_ms != 0
    if not had_reported_before:
        first = days[0].date
    day_count = (last - first).days + 1
    return sum(day.metres for day in days) // day_count


def _disagreeing_sources(timeline: Timeline, use: Use) -> Iterator[Finding]:
    """One finding for each day and pair of sources that disagree over the time that both saw."""
    if len(timeline.sources) < 2 or not use.days:
        return
    calendar = timeline.calendar
    day_metres = dict[str, dict[date, int]]()
    for source in timeline.sources:
        figures = timeline.vehicle.figures(source, use.days[0].date, use.days[-1].date)
        day_metres[source] = {figure.date: figure.metres for figure in figures}

    for one, other in combinations(day_metres, 2):
        for day in sorted(day_metres[one].keys() & day_metres[other].keys()):
            if not _disagree(day_metres[one][day], day_metres[other][day]):
                continue  # which spares replaying the day's tracks
            part = use.period.clipped(calendar.midnight_ms(day), calendar.end_ms(day))
            one_m, other_m = _metres_that_both_saw(timeline, one, other, part)
            if _disagree(one_m, other_m):
                detail = Message(
                    "{one} has {one_km:.1f} km and {other} {other_km:.1f} km for the same time",
                    one=one,
                    one_km=one_m / 1000,
                    other=other,
                    other_km=other_m / 1000,
                )
                yield Finding(
                    metres=abs(one_m - other_m),
                    kind=FindingKind.SOURCES,
                    vehicle=timeline.key,
                    first=day,
                    last=day,
                    customer=use.period.customer,
                    detail=detail,
                )


def _metres_that_both_saw(timeline: Timeline, one: str, other: str, period: Assignment) -> tuple[int, int]:
    """What each of two sources measured in the parts of the period in which neither was silent."""
    one_m = 0
    other_m = 0
    for one_piece in timeline.sources[one].pieces(period.from_ms, period.until_ms):
        if one_piece.silent:
            continue
        from_ms = max(period.from_ms, one_piece.start_ms)
        until_ms = min(period.until_ms, one_piece.end_ms)
        for other_piece in timeline.sources[other].pieces(from_ms, until_ms):
            if other_piece.silent:
                continue
            both_from_ms = max(from_ms, other_piece.start_ms)
            both_until_ms = min(until_ms, other_piece.end_ms)
            one_m += total_m([one_piece], both_from_ms, both_until_ms)
            other_m += total_m([other_piece], both_from_ms, both_until_ms)
    return one_m, other_m


def _disagree(one_m: int, other_m: int) -> bool:
    return abs(one_m - other_m) > max(DISAGREE_M, DISAGREE_SHARE * max(one_m, other_m))

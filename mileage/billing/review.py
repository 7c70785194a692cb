"""What needs a person before a month is closed."""

from collections.abc import Collection, Iterator
from datetime import date, timedelta
from enum import StrEnum
from functools import cached_property
from itertools import combinations, zip_longest
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.billing import held_terminals
from mileage.billing.usage import Meter, Use
from mileage.derived.timeline import Timeline
from mileage.distance.figure import grade, reasons
from mileage.distance.parts import NOTABLE_MM, Flag
from mileage.distance.pieces import total_m
from mileage.reports import odometers
from mileage.reports.terminals import described
from mileage.store import days, labels
from mileage.store.labels import Label
from mileage.store.store import Store
from mileage.wording import counted

COLUMNS = ["km", "kind", "vehicle", "date", "last_date", "customer", "detail", "accepted", "plate"]
DAY_MS = 86_400_000
SILENT_MS = 3 * DAY_MS
"""Longer than a weekend."""
USUAL_DAYS = 30
DISAGREE_M, DISAGREE_SHARE = 2000, 0.1


class Kind(StrEnum):
    POOR = "poor"
    SILENT = "silent"
    UNASSIGNED = "unassigned"
    SOURCES = "sources"
    READING = "reading"
    NEW_TERMINAL = "new_terminal"


class Finding(NamedTuple):
    metres: int
    """What is at stake."""
    kind: Kind
    vehicle: str
    first: date
    last: date
    customer: str
    detail: str
    accepted: str | None = None
    """The reason."""
    terminal: int | None = None
    """The id of the one that it is about."""

    @property
    def fingerprint(self) -> str:
        """An acceptance lapses when the km change."""
        text = f"{self.kind} {self.first} {self.metres}"
        return text if self.terminal is None else f"{text} {self.terminal}"

    def as_label(self, reason: str) -> Label:
        return Label(labels.Kind.ACCEPTED, self.vehicle, self.fingerprint, note=reason)

    def as_row(self, customer: str, plate: str) -> dict[str, Any]:
        values = (
            self.metres / 1000,
            self.kind.value,
            self.vehicle,
            str(self.first),
            str(self.last),
            customer,
            self.detail,
        )
        return dict(zip(COLUMNS, (*values, self.accepted, plate), strict=True))


class Review:
    def __init__(self, store: Store, connection: sa.Connection, meter: Meter, now_ms: int) -> None:
        self._store, self._connection, self._meter, self._now_ms = store, connection, meter, now_ms
        self._found, self.unassigned_m = list[Finding](), 0

    def look_at(self, timeline: Timeline, uses: list[Use]) -> None:
        for gap in (self._meter.use(timeline, period) for period in self._meter.gaps(timeline.key)):
            if driven := [day.date for day in gap.days if day.metres]:
                self.unassigned_m += gap.total()
                detail = "nobody is assigned from {} until {}".format(*map(timeline.calendar.brief, gap.period[1:3]))
                self._found.append(
                    Finding(gap.total(), Kind.UNASSIGNED, timeline.key, driven[0], driven[-1], "", detail)
                )
        for use, after in zip_longest(uses, uses[1:]):
            self._found += [*_poor_days(use), *_sources(timeline, use)]
            if not (after and (after.period.from_ms, after.period.customer) == use.period[2:4]):
                self._found += _silence(timeline, use, min(use.period.until_ms, self._now_ms))
        if uses and timeline.vehicle.readings and timeline.key in self._doubted:
            self._found += self._readings(timeline, uses)

    def look_at_held_terminals(self, vehicles: Collection[str] | None) -> None:
        month, calendar = self._meter.month, self._store.calendar
        for each in held_terminals.waiting(self._store, self._connection, month.last, vehicles):
            last = max(each.last, month.first)  # it is still held in this month, however old its points are
            days_ms = calendar.midnight_ms(each.first), calendar.end_ms(last)
            customers = [period.customer for period in self._meter.periods(each.vehicle) if period.overlaps(*days_ms)]
            detail = f"{described(each.terminal)} is held, with {counted(each.points, 'point')} not counted"
            customer = customers[-1] if customers else ""
            finding = Finding(each.metres, Kind.NEW_TERMINAL, each.vehicle, each.first, last, customer, detail)
            self._found.append(finding._replace(terminal=each.terminal.id))

    def findings(self) -> list[Finding]:
        """The largest first."""
        given = labels.read(self._connection, labels.Kind.ACCEPTED, {each.vehicle for each in self._found})
        reason = {(label.vehicle_key, label.value): label.note for label in given}
        found = (each._replace(accepted=reason.get((each.vehicle, each.fingerprint))) for each in self._found)
        return sorted(found, key=lambda each: (-abs(each.metres), *each[1:4]))

    def open_count(self) -> int:
        """How many findings nobody has accepted."""
        return sum(each.accepted is None for each in self.findings())

    @cached_property
    def _doubted(self) -> set[str]:
        return days.flagged(self._connection, self._meter.month.first - timedelta(1), Flag.READING_DISAGREES.value)

    def _readings(self, timeline: Timeline, uses: list[Use]) -> Iterator[Finding]:
        calendar, month = timeline.calendar, self._meter.month
        for one in odometers.checked(self._store, self._connection, timeline.key, timeline.vehicle.readings):
            if one.check and not (one.check.agrees or one.reading.settles):
                period_ms = one.check.since_ms, one.reading.from_ms
                if use := next((use for use in reversed(uses) if use.period.overlaps(*period_ms)), None):
                    dates = max(month.first, calendar.date_of(period_ms[0])), min(month.last, one.date)
                    km = (
                        f"{metres / 1000:.1f}" for metres in (one.check.rise_m, one.check.rise_m - one.check.missing_m)
                    )
                    detail = "the dashboard rose {} km, and {} km were counted".format(*km)
                    yield Finding(
                        abs(one.check.missing_m), Kind.READING, timeline.key, *dates, use.period.customer, detail
                    )


def _poor_days(use: Use) -> Iterator[Finding]:
    """A reading that disagrees is listed for itself, and a lone report that adds nothing is no trouble."""
    for day in (day for day in use.days if day.flags):
        flags = day.flags & ~Flag.READING_DISAGREES.value & ~(Flag.TOO_FEW_POINTS.value * (not day.metres))
        if grade(flags) == "POOR":
            vehicle, _, _, customer, _ = use.period
            yield Finding(day.metres, Kind.POOR, vehicle, day.date, day.date, customer, "; ".join(reasons(flags)))


def _silence(timeline: Timeline, use: Use, until_ms: int) -> Iterator[Finding]:
    """One that lasts to the period's end, unless a later report shows that the vehicle stood."""
    calendar, (vehicle, from_ms, _, customer, _) = timeline.calendar, use.period
    around = [source.reports_around(until_ms - 1) for source in timeline.sources.values()]
    last_ms = max((earlier or 0 for earlier, _ in around), default=0)
    if until_ms - last_ms <= SILENT_MS or until_ms <= from_ms:
        return
    since_ms, last_day = max(from_ms, last_ms), calendar.date_of(last_ms)
    detail = f"no report since {last_day}" if last_ms else "no report yet"
    if any(later for _, later in around) and last_ms:
        metres = total_m(timeline.pieces(since_ms, until_ms), since_ms, until_ms)
        if metres * 1000 <= NOTABLE_MM:
            return
        back = calendar.date_of(min(later for _, later in around if later))
        detail = f"no report from {last_day} until {back}; these km are the period's share of that, and are billed"
    else:
        metres = _usual_day_m(timeline, last_day) * ((until_ms - since_ms) // DAY_MS) if last_ms else 0
        detail += "; it would usually have driven these km, which are not billed" * bool(metres)
    yield Finding(
        metres, Kind.SILENT, vehicle, calendar.date_of(since_ms), calendar.date_of(until_ms - 1), customer, detail
    )


def _usual_day_m(timeline: Timeline, last: date) -> int:
    """Over its last days, or those since its first. A silence before them counts only with its share."""
    calendar, first = timeline.calendar, last - timedelta(USUAL_DAYS - 1)
    days = timeline.cut(calendar.midnight_ms(first), calendar.end_ms(last))
    if days and not next(timeline.pieces(calendar.midnight_ms(first), calendar.end_ms(first))).start_ms:
        first = days[0].date
    return sum(each.metres for each in days) // ((last - first).days + 1)


def _sources(timeline: Timeline, use: Use) -> Iterator[Finding]:
    """Two are compared only over the time that both saw."""
    if len(timeline.sources) < 2 or not use.days:
        return
    dates = use.days[0].date, use.days[-1].date
    rows = {
        name: {each.date: each.metres for each in timeline.vehicle.figures(name, *dates)} for name in timeline.sources
    }
    for one, other in combinations(rows, 2):
        for day in sorted(rows[one].keys() & rows[other].keys()):
            period = use.period.clipped(timeline.calendar.midnight_ms(day), timeline.calendar.end_ms(day))
            if _disagree(rows[one][day], rows[other][day]) and _disagree(
                *(seen := _both_saw(timeline, one, other, *period[1:3]))
            ):
                detail = f"{one} has {seen[0] / 1000:.1f} km and {other} {seen[1] / 1000:.1f} km for the same time"
                yield Finding(abs(seen[0] - seen[1]), Kind.SOURCES, timeline.key, day, day, use.period.customer, detail)


def _both_saw(timeline: Timeline, one: str, other: str, from_ms: int, until_ms: int) -> tuple[int, int]:
    one_m = other_m = 0
    for first in timeline.sources[one].pieces(from_ms, until_ms):
        within = max(from_ms, first.start_ms), min(until_ms, first.end_ms)
        for second in () if first.silent else timeline.sources[other].pieces(*within):
            if not second.silent:
                both = max(within[0], second.start_ms), min(within[1], second.end_ms)
                one_m, other_m = one_m + total_m([first], *both), other_m + total_m([second], *both)
    return one_m, other_m


def _disagree(one_m: int, other_m: int) -> bool:
    return abs(one_m - other_m) > max(DISAGREE_M, DISAGREE_SHARE * max(one_m, other_m))

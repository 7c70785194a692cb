"""Reading the stored findings. These are the office's alone, so no function here takes a customer's scope."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.billing import assignments
from mileage.billing.months import Month
from mileage.changes import catching_up
from mileage.core import clock
from mileage.core.calendar import Calendar
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.distance.pieces import END_MS
from mileage.findings import feed_checks, finding_rows, finding_table
from mileage.findings.finding import Finding, FindingKind, Part, Status
from mileage.findings.finding_rows import Row, Shown
from mileage.findings.silences import LONG_MS


class Wanted(NamedTuple):
    """Which findings are listed."""

    vehicles: Collection[str] | None = None
    month: Month | None = None
    """Only those that hold up this month's close, each with its part of it."""
    statuses: Collection[Status] = (Status.OPEN,)
    with_unassigned: bool = False
    """Also the km that nobody was assigned, while nobody has been assigned anything."""
    customer: str | None = None
    """Only the parts that are billed to the customer with this folded name."""


def listed(store: Store, wanted: Wanted) -> list[Row]:
    """Bring the findings up to date, and give them as rows."""
    until = wanted.month.last if wanted.month else date.max
    catching_up.catch_up(store, catching_up.FOR_READING_FINDINGS, until=until)
    with snapshot(store.engine) as connection:
        return finding_rows.rows(store, connection, shown(connection, wanted))


def shown(connection: sa.Connection, wanted: Wanted) -> list[Shown]:
    """The stored findings, however far behind they are. A silent feed stands for its vehicles' silences.

    Until somebody has been assigned a vehicle, km that nobody was assigned are only in a month's review.
    """
    stored = finding_table.with_status(connection, wanted.statuses, wanted.month)
    if not (wanted.month or wanted.with_unassigned or assignments.any_stands(connection)):
        stored = [finding for finding in stored if finding.kind is not FindingKind.UNASSIGNED]
    if wanted.vehicles is not None:
        stored = [finding for finding in stored if finding.vehicle in wanted.vehicles]
    feeds = [each for each in stored if each.kind is FindingKind.FEED and each.status is not Status.GONE]

    found = list[Shown]()
    members = defaultdict[int, list[Shown]](list)
    for finding in stored:
        parts = [part for part in parts_in(finding, wanted.month) if wanted.customer in (None, part.customer)]
        if not parts or finding in feeds:
            continue
        feed = next(
            (each for each in feeds if _is_seen(each) == _is_seen(finding) and feed_checks.stands_for(each, finding)),
            None,
        )
        (members[feed.id] if feed else found).append(Shown(finding, parts))
    for feed in feeds:
        is_recent = clock.now_ms() - feed.from_ms <= LONG_MS
        if members[feed.id] or (is_recent and wanted.month is None and wanted.customer is None):
            parts = [*parts_in(feed, wanted.month), *(part for each in members[feed.id] for part in each.parts)]
            found.append(Shown(feed, parts, [each.finding for each in members[feed.id]]))
    return found


def open_counts(connection: sa.Connection) -> dict[FindingKind, int]:
    """How many stored findings of each kind are open. Those that a silent feed stands for are counted too."""
    counts = finding_table.open_counts(connection)
    if counts[FindingKind.UNASSIGNED] and not assignments.any_stands(connection):
        counts[FindingKind.UNASSIGNED] = 0
    return counts


def kinds_by_vehicle(
    connection: sa.Connection, calendar: Calendar, period: tuple[date, date] | None
) -> dict[str, tuple[str, ...]]:
    """The kinds of each vehicle's open findings. For a period, also of those that it was closed with."""
    hidden = None if assignments.any_stands(connection) else FindingKind.UNASSIGNED
    statuses = [Status.OPEN]
    since = None
    from_ms = 0
    until_ms = END_MS
    if period:
        first, last = period
        statuses.append(Status.BILLED)
        since = Month.of(first)
        from_ms = calendar.midnight_ms(first)
        until_ms = calendar.end_ms(last)
    kinds = defaultdict[str, set[FindingKind]](set)
    for finding in finding_table.with_status(connection, statuses, since, but=hidden):
        overlapping = (part for part in finding.parts if part.from_ms < until_ms and from_ms < part.until_ms)
        if any(overlapping):
            kinds[finding.vehicle].add(finding.kind)
    return {vehicle: tuple(kind.value for kind in FindingKind if kind in own) for vehicle, own in kinds.items()}


def _is_seen(finding: Finding) -> bool:
    return finding.status in (Status.ACCEPTED, Status.GONE)


def parts_in(finding: Finding, month: Month | None) -> list[Part]:
    """Those that hold up the month's close, or with None all."""
    if month is None:
        return list(finding.parts)
    return [part for part in finding.parts if part.holds_close and str(month) in (part.month, part.carried_to)]

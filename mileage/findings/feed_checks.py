"""A source whose vehicles have all fallen silent. That is one finding, which stands for each of theirs."""

from collections import defaultdict
from collections.abc import Iterator

import sqlalchemy as sa

from mileage.billing.acceptances import Accepted
from mileage.billing.months import DAY_MS
from mileage.core.calendar import Calendar
from mileage.core.messages import Message, counted
from mileage.db.database import select
from mileage.distance.pieces import END_MS
from mileage.findings.finding import Finding, FindingKind, Noticed, Stake
from mileage.findings.silences import LONG_MS

LEAST_VEHICLES = 10
TOGETHER_MS = DAY_MS
"""Vehicles fell silent with their source if they were last heard this shortly before its last report."""
AT_ONCE_MS = 900_000
QUIET_MS = 3_600_000
"""A live source is a finding after `QUIET_MS`, if half of its vehicles were heard in its last `AT_ONCE_MS`."""
LIVE_SOURCES = ("jt808", "gb32960", "mqtt")

_LAST_REPORTS = """
SELECT s.vehicle_key, s.source, COALESCE(NULLIF(d.last_ms, 0), s.last_ms)
FROM mileage_standing s
CROSS JOIN mileage_day d ON d.stat_date = s.stat_date AND d.source = s.source AND d.vehicle_key = s.vehicle_key"""


def silent_sources(connection: sa.Connection, calendar: Calendar, now_ms: int) -> Iterator[Noticed]:
    """A vehicle counts only for the source in which it was last heard."""
    last_heard = dict[str, tuple[int, str]]()
    for vehicle, source, last_ms in select(connection, _LAST_REPORTS):
        if last_ms:
            last_heard[vehicle] = max((last_ms, source), last_heard.get(vehicle, (0, "")))
    by_source = defaultdict[str, list[int]](list)
    for last_ms, source in last_heard.values():
        by_source[source].append(last_ms)

    for source, times_ms in sorted(by_source.items()):
        newest_ms = max(times_ms)
        together = sum(time_ms > newest_ms - TOGETHER_MS for time_ms in times_ms)
        at_once = sum(time_ms > newest_ms - AT_ONCE_MS for time_ms in times_ms)
        was_cut_off = source in LIVE_SOURCES and 2 * at_once >= together
        if together < LEAST_VEHICLES or now_ms - newest_ms <= (QUIET_MS if was_cut_off else LONG_MS):
            continue
        detail = Message(
            "nothing has come from {source} since {time}, when {vehicles} fell silent",
            source=source,
            time=f"{calendar.wall_time(newest_ms):%Y-%m-%d %H:%M}",
            vehicles=counted(together, "vehicle"),
        )
        yield Noticed(
            kind=FindingKind.FEED,
            vehicle="",
            customer="",
            from_ms=newest_ms,
            until_ms=END_MS,
            stake=Stake(),
            detail=detail,
            step=Message("Check the platform, the gateway and the bridge, or import the latest export."),
            keys=(Accepted("", FindingKind.FEED.value, calendar.date_of(newest_ms), newest_ms, None),),
            holds_close=False,
            cause=source,
        )


def stands_for(feed: Finding, finding: Finding) -> bool:
    """Whether the finding is about a vehicle that fell silent with that source."""
    since_ms = finding.parts[-1].silent_since_ms
    return since_ms is not None and feed.from_ms - TOGETHER_MS < since_ms <= feed.from_ms

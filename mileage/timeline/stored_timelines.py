"""A vehicle's stored days as timelines, with its readings checked against each."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.point import in_time_order
from mileage.corrections import correction_table
from mileage.corrections.correction_table import Correction
from mileage.days.day import Day, DayKey
from mileage.days.store import Store
from mileage.distance import dashboard
from mileage.distance.between_days import Share
from mileage.distance.run_of_days import Cut, MeasuredDay, Place, RunOfDays, cuts


class Checked(NamedTuple):
    reading: Correction
    source: str
    timeline: RunOfDays
    place: Place
    check: dashboard.Check | None
    """None for a first reading."""
    date: date
    """Of the reading. One taken at midnight closes the day before."""


def checked(
    store: Store,
    connection: sa.Connection,
    days: dict[DayKey, Day],
    readings: list[Correction],
    adjustments: list[Correction],
    every_source: bool = False,
) -> Iterator[Checked]:
    """Each reading against every source that measured all the way since the one before, or else the last to measure.

    `days` are all of the vehicle's. Their `cuts` are brought up to date.
    """
    calendar, instants = store.calendar, defaultdict[date, list[int]](list)
    for reading in readings:
        instants[calendar.date_of(reading.from_ms)].append(reading.from_ms)
    by_source = defaultdict[str, list[MeasuredDay]](list)
    for key in sorted(days):
        if measured := _measured(store, connection, key, days[key], instants.get(key.date, [])):
            by_source[key.source].append(measured)
    dates = {source: [day.date for day in some] for source, some in by_source.items()}
    values = as_dashboard(readings)
    for source, some in by_source.items():
        timeline, sums_m = RunOfDays(some), Counter[tuple[date, int, int]]()
        for each in (each for each in adjustments if each.source == source):
            sums_m[calendar.date_of(each.from_ms), each.from_ms, each.until_ms] += each.value_m
        adjusted = [dashboard.Adjustment(*day, metres) for day, metres in sums_m.items()]
        for reading, (place, check) in zip(readings, dashboard.checks(timeline, values, adjusted), strict=True):
            last = calendar.date_of(reading.from_ms - 1)
            first = min(last, calendar.date_of(check.since_ms)) if check else last
            if every_source or source in _sources_for(dates, first, last):
                yield Checked(reading, source, timeline, place, check, last)


def as_dashboard(readings: list[Correction]) -> list[dashboard.Dashboard]:
    return [
        dashboard.Dashboard(each.from_ms, each.value_m, each.restarts, each.settles, each.entry) for each in readings
    ]


def _sources_for(dates: dict[str, list[date]], first: date, last: date) -> list[str]:
    """A source that began or ended part of the way through has not seen what the dashboard has."""
    during = {source: some[bisect_left(some, first) : bisect_right(some, last)] for source, some in dates.items()}
    if seen := sorted(day for some in during.values() for day in some):
        return [
            source for source, some in dates.items() if during[source] and some[0] <= seen[0] and some[-1] >= seen[-1]
        ]
    before = {source: max((day for day in some if day <= last), default=date.min) for source, some in dates.items()}
    return [min(dates, key=lambda source: (-before[source].toordinal(), dates[source][0], source))]


def _measured(
    store: Store, connection: sa.Connection, key: DayKey, day: Day, instants: list[int]
) -> MeasuredDay | None:
    rules = store.rule_sets.get(connection, day.rules_id)
    summary = day.summarise(rules)
    if not (summary.has_edges and instants):
        day.cuts = None
    elif missing := [time_ms for time_ms in instants if time_ms not in (day.cuts or ())]:
        own_mm, estimate = summary.parts.total_mm, day.estimate
        if day.is_sealed:
            found = {
                t: (None if t < estimate.first_ms else 0, None if t > estimate.last_ms else own_mm // 1000)
                for t in missing
            }
        else:
            found = cuts(in_time_order(correction_table.counted_points(connection, key, day)), own_mm, missing, rules)
        day.cuts = (day.cuts or {}) | found
    if not (summary.has_edges or day.handed):
        return None
    ends_ms = store.calendar.midnight_ms(key.date), store.calendar.end_ms(key.date)
    opening_m, closing_m = (round((share or Share()).parts.total_mm / 1000) for share in (day.opening, day.closing))
    for each in (each for each in day.handed if not each.is_own):
        if each.end_ms <= day.estimate.first_ms or not summary.has_edges:
            opening_m += sum(each.parts)
        elif each.start_ms >= day.estimate.last_ms:
            closing_m += sum(each.parts)
    found_cuts: Mapping[int, Cut] = day.cuts or dict.fromkeys(instants, (None, 0))
    return MeasuredDay(key.date, *ends_ms, day.measured(summary).distance_m, opening_m, closing_m, found_cuts)

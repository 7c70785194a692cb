"""A vehicle's stored days as timelines, with its readings checked against each."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import sqlalchemy as sa

from mileage.distance import dashboard
from mileage.distance.between_days import Share
from mileage.distance.timeline import MeasuredDay, Place, Timeline, cuts
from mileage.point import in_time_order
from mileage.store import corrections
from mileage.store.corrections import Correction
from mileage.store.day import Day, DayKey
from mileage.store.store import Store


class Checked(NamedTuple):
    reading: Correction
    source: str
    timeline: Timeline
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
    """Each reading against every source that measured since the one before, or else against the last to measure.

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
    values = [dashboard.Dashboard(each.from_ms, each.value_m, each.restarts) for each in readings]
    for source, some in by_source.items():
        timeline, own = Timeline(some), [each for each in adjustments if each.source == source]
        adjusted = [dashboard.Adjustment(calendar.date_of(each.from_ms), each.until_ms, each.value_m) for each in own]
        for index, (place, check) in enumerate(dashboard.checks(timeline, values, adjusted)):
            last = calendar.date_of(readings[index].from_ms - 1)
            first = min(last, calendar.date_of(readings[max(0, index - 1)].from_ms))
            if every_source or source in _sources_for(dates, first, last):
                yield Checked(readings[index], source, timeline, place, check, last)


def _sources_for(dates: dict[str, list[date]], first: date, last: date) -> list[str]:
    if len(dates) == 1:
        return list(dates)
    before = {source: max((day for day in some if day <= last), default=date.min) for source, some in dates.items()}
    if during := [source for source, day in before.items() if day >= first]:
        return during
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
            found = cuts(in_time_order(corrections.counted_points(connection, key, day)), own_mm, missing, rules)
        day.cuts = (day.cuts or {}) | found
    if not summary.has_edges:
        return None
    ends_ms = store.calendar.midnight_ms(key.date), store.calendar.end_ms(key.date)
    opening_m, closing_m = (round((share or Share()).parts.total_mm / 1000) for share in (day.opening, day.closing))
    return MeasuredDay(key.date, *ends_ms, day.measured(summary).distance_m, opening_m, closing_m, day.cuts or {})

"""Working out how one day's figure was made, from its stored points."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from typing import Any

import sqlalchemy as sa
from msgspec import structs

from mileage.accounts.scope import Scope
from mileage.changes import log_report
from mileage.core.errors import NotFound
from mileage.core.identity import JT808
from mileage.core.messages import AND, Message, joined
from mileage.core.point import in_time_order
from mileage.corrections import correction_table
from mileage.days import day_sources, day_table
from mileage.days.day import Booked, Day, DayKey, Spans
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.distance.dashboard import Amount
from mileage.distance.doubt import NO_DOUBT
from mileage.distance.figure import Figure
from mileage.distance.gps_state import Step
from mileage.distance.parts import Parts, rounded
from mileage.distance.stretches import ADJUSTED, METHODS, Stretch, replay
from mileage.distance.summary import Summary
from mileage.reports import itinerary, shared_stretches, stretch_doubts
from mileage.reports.daily import Selection
from mileage.reports.explanation import Counts, Explanation
from mileage.reports.shared_stretches import by_method
from mileage.timeline import rented
from mileage.timeline.day_figures import DayFigure, summed
from mileage.timeline.timeline import Timeline
from mileage.vehicles.register import Register

RENTED_PART = Message("the part of the day for which you had the vehicle")


def explain(store: Store, scope: Scope, vehicle: str, when: date, source: str | None = None) -> Explanation:
    """Explain a vehicle's day, or for a customer the part for which it had the vehicle.

    A plate or a bound key explains its vehicle's day. `source` is needed only if the day has several.
    """
    with snapshot(store.engine) as connection:
        day_ms = Selection(when, when).instants_ms(store.calendar)
        name = Register(connection, store.calendar).seen(scope, vehicle, *day_ms)
        rentals: Spans | None = None
        if scope.customer:
            rentals = scope.during(name, *day_ms)
            explanation = _rented_part(Timeline.read(store, connection, name), rentals, when, source)
        else:
            explanation = _whole_day(store, connection, _find_day(connection, name, when, source))
        explanation = _with_slack(explanation, *day_ms)
        if explanation.is_sealed:
            return explanation
        timeline = Timeline.read(store, connection, explanation.key.vehicle, [explanation.key.source]).with_positions()
        features = itinerary.features(timeline, when, explanation.points, explanation.figure.adjusted_m, rentals)
        return replace(explanation, itinerary=list(features))


def _with_slack(explanation: Explanation, start_ms: int, end_ms: int) -> Explanation:
    margin = explanation.figure.margin
    if margin is None:
        return explanation
    at_start = stretch_doubts.of_slack(margin.at_start, start_ms)
    at_end = stretch_doubts.of_slack(margin.at_end, end_ms)
    return replace(explanation, stretches=at_start + explanation.stretches + at_end)


def _find_day(connection: sa.Connection, vehicle: str, when: date, source: str | None) -> DayKey:
    """A day that the report shows goes before one that it does not, and one with points before a silent one."""
    keys = _of_source(day_table.keys_of(connection, vehicle, when, when), source)
    reported_sources = day_sources.sources_of(connection, vehicle, when, when)
    reported_keys = [key for key in keys if key.source in reported_sources]
    if len(reported_keys) > 1:
        days = day_table.read(connection, reported_keys)
        reported_keys = [key for key in reported_keys if days[key].estimate.points] or reported_keys
    return _the_only_one(reported_keys or keys, vehicle, when, source)


def _of_source(keys: Iterable[DayKey], source: str | None) -> list[DayKey]:
    return [key for key in keys if not source or key.source == source.lower()]


def _the_only_one(keys: list[DayKey], vehicle: str, when: date, source: str | None) -> DayKey:
    if not keys and source:
        raise NotFound(
            Message("{vehicle} has no points from {source} on {date}", vehicle=vehicle, source=source, date=when)
        )
    if not keys:
        raise NotFound(Message("{vehicle} has no points on {date}", vehicle=vehicle, date=when))
    if len(keys) > 1:
        sources = joined((key.source for key in keys), AND)
        message = Message(
            "{vehicle} has points from {sources} on {date}: choose a source",
            vehicle=vehicle,
            sources=sources,
            date=when,
        )
        raise NotFound(message)
    return keys[0]


def _whole_day(store: Store, connection: sa.Connection, key: DayKey) -> Explanation:
    """Explain a stored day, or the one that it counts in."""
    day = day_table.read(connection, [key])[key]
    if day.counted_in:
        key = key.of(day.counted_in)
        day = day_table.read(connection, [key])[key]
    points = in_time_order(correction_table.counted_points(connection, key, day))
    rules = store.rule_sets.get(connection, day.rules_id)
    summary = day.summarise(rules)
    figure = day.figure(summary)

    stretches, replayed = replay(points, rules)
    stretches = _own_stretches(day, summary, stretches)
    stretches = stretch_doubts.with_doubtful_edges(stretches, day, summary)
    timeline = Timeline.read(store, connection, key.vehicle, [key.source])
    stretches = shared_stretches.with_shares(stretches, day, key.date, timeline)
    end_ms = store.calendar.end_ms(key.date)
    adjustments = _adjustments(connection, day, figure, end_ms)
    if day.booked and figure.margin:
        stretches = stretch_doubts.with_readings(stretches, adjustments, day.booked, end_ms)
    else:
        stretches += adjustments
    return Explanation(
        store=store,
        key=key,
        rules_id=day.rules_id,
        is_sealed=day.is_sealed,
        figure=figure,
        counts=Counts(day.estimate.driving_ms, day.estimate.points, day.estimate.gps.jumps),
        stretches=stretches,
        points=replayed.points,
        steps=replayed.steps,
        jt808_rows=_jt808_rows(store, connection, key, day),
        corrections=log_report.about_day(store, connection, key, day.members),
    )


def _own_stretches(day: Day, summary: Summary, replayed: list[Stretch]) -> list[Stretch]:
    """Give the stretches between the day's first and last point: the replayed ones, if they explain its figure."""
    if day.is_sealed:
        reason = Message("the day is sealed, and its track deleted")
    elif day.kept and not _add_up_to(replayed, summary.parts):
        reason = Message("measured by an earlier method, until a recompute")
    else:
        return replayed
    return by_method(summary.parts, day.estimate.first_ms, day.estimate.last_ms, reason, summary.doubt)


def _adjustments(connection: sa.Connection, day: Day, figure: Figure, end_ms: int) -> list[Stretch]:
    """Give a stretch for each amount that is booked to the day, and one for what could not be taken off it."""
    booked = (day.booked or Booked()).amounts
    reasons = log_report.reasons(connection, [amount.entry for amount in booked])
    stretches = []
    for each in booked:
        if each.metres:
            amount = Amount(each.from_ms, each.until_ms, each.metres)
            stretches.append(_adjustment(amount, reasons[each.entry], end_ms))
    not_taken_off_m = figure.adjusted_m - sum(amount.metres for amount in booked)
    if not_taken_off_m:
        reason = Message("no more comes off than the day has")
        stretches.append(Stretch(end_ms, end_ms, 1000 * not_taken_off_m, ADJUSTED, reason))
    return stretches


def _adjustment(amount: Amount, reason: Message, day_ends_ms: int) -> Stretch:
    """It lies over the time that shares it, or at its instant. The day's last instant shows as the day's end."""
    start_ms = amount.from_ms
    end_ms = amount.until_ms
    if end_ms == start_ms + 1:
        end_ms = day_ends_ms if end_ms == day_ends_ms else start_ms
        start_ms = end_ms
    return Stretch(start_ms, end_ms, 1000 * amount.metres, ADJUSTED, reason)


def _jt808_rows(store: Store, connection: sa.Connection, key: DayKey, day: Day) -> dict[str, dict[str, Any]]:
    if key.source != JT808 or not store.jt808:
        return {}
    rows = {}
    for vehicle in (key.vehicle, *day.members):
        row = store.jt808.read(connection, key.date, vehicle)
        if row:
            rows[vehicle] = row
    return rows


def _rented_part(every_source: Timeline, rentals: Spans, when: date, source: str | None) -> Explanation:
    """Explain a day without the log, and without whatever was reported while the customer did not have the vehicle."""
    key, timeline, own = _find_rented_day(every_source, rentals, when, source)
    vehicle = every_source.vehicle
    *measured_m, adjusted_m = own.parts
    end_ms = timeline.calendar.end_ms(when)

    reports = rented.reports(timeline, key.source, when, rentals)
    is_edge_of_a_rental = any(rented.edge_days(timeline, rental, when, when) for rental in rentals)
    if reports and not is_edge_of_a_rental:
        whole = _whole_day(vehicle.store, vehicle.connection, key)
        stretches = [stretch for stretch in whole.stretches if stretch.method != ADJUSTED]
        points = whole.points
        steps = whole.steps
        counts = whole.counts
    else:
        stretches, points, steps = [], [], []
        if reports:
            stretches, replayed = replay(reports.points, reports.rules)
            points = replayed.points
            steps = replayed.steps
        counts = Counts(1000 * own.driving_s, own.points, steps.count(Step.JUMP))

    parts = shared_stretches.parts_of(measured_m)
    shown_m = sum(rounded([stretch.length_mm for stretch in stretches]))
    if shown_m != sum(measured_m) or not _add_up_to(stretches, parts):
        first_start_ms, _ = rentals[0]
        _, last_end_ms = rentals[-1]
        from_ms = max(first_start_ms, timeline.calendar.midnight_ms(when))
        is_silent = parts.carried_mm == parts.total_mm and not own.points
        reason = shared_stretches.SHARE_OF_SILENCE if is_silent else RENTED_PART
        stretches = by_method(parts, from_ms, min(last_end_ms, end_ms), reason, own.doubt or NO_DOUBT)
    stretches += _rented_adjustments(timeline, rentals, when)
    return Explanation(
        store=vehicle.store,
        key=key,
        rules_id=own.rules_id,
        is_sealed=bool(reports and reports.is_sealed),
        figure=Figure._make((*measured_m, own.flags, adjusted_m, own.margin)),
        counts=counts,
        stretches=stretches,
        points=points,
        steps=steps,
        jt808_rows={},
        corrections=[],
    )


def _rented_adjustments(timeline: Timeline, rentals: Spans, when: date) -> Iterator[Stretch]:
    """A customer does not see the reasons that were typed."""
    midnight_ms = timeline.calendar.midnight_ms(when)
    end_ms = timeline.calendar.end_ms(when)
    for from_ms, until_ms in rentals:
        for adjusted in timeline.adjusted(max(from_ms, midnight_ms), min(until_ms, end_ms)):
            yield _adjustment(adjusted.amount, Message("adjusted by the office"), end_ms)


def _find_rented_day(
    every_source: Timeline, rentals: Spans, when: date, source: str | None
) -> tuple[DayKey, Timeline, DayFigure]:
    """Choose among the sources that the customer has a figure from, and give that one's timeline and figure."""
    found: dict[DayKey, tuple[Timeline, DayFigure]] = {}
    for name in sorted(every_source.sources):
        timeline = Timeline(every_source.vehicle.only([name]))
        figures = rented.figures(timeline, rentals, when, when)
        if figures:
            found[DayKey(when, name, every_source.key)] = timeline, summed(figures)
    key = _the_only_one(_of_source(found, source), every_source.key, when, source)
    return key, *found[key]


def _add_up_to(stretches: list[Stretch], parts: Parts) -> bool:
    """Whether each method's stretches give its part, to the metre, which is all that a kept figure has."""
    for method, part_mm in zip(METHODS, structs.astuple(parts), strict=True):
        sum_mm = sum(stretch.length_mm for stretch in stretches if stretch.method == method)
        if abs(sum_mm - part_mm) > 1000:
            return False
    return True

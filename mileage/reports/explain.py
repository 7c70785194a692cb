"""How one day's figure was made, from its stored points."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import sqlalchemy as sa
from msgspec import structs

from mileage.accounts.scope import Scope
from mileage.changes import log_report
from mileage.core.errors import NotFound
from mileage.core.geo import chord_m
from mileage.core.identity import JT808
from mileage.core.point import Point, in_time_order
from mileage.corrections import correction_table
from mileage.days import day_table
from mileage.days.day import Booked, Day, DayKey, Spans
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.distance.between_days import Share
from mileage.distance.figure import REASONS, Figure, grade, reasons
from mileage.distance.gps import has_fix
from mileage.distance.gps_state import Step
from mileage.distance.handover import HandoverShare
from mileage.distance.parts import Flag, Parts, rounded
from mileage.distance.stretches import ADJUSTED, GUESSED, METHODS, UNCONTRADICTED, Stretch, replay
from mileage.reports import itinerary
from mileage.reports.daily import Selection
from mileage.timeline import geojson, rented
from mileage.timeline.day_figures import summed
from mileage.timeline.timeline import Timeline
from mileage.vehicles.register import Register

HELD_PART = "the part of the day for which you had the vehicle"


@dataclass(frozen=True)
class Explanation:
    store: Store
    key: DayKey
    rules_id: str
    is_sealed: bool
    figure: Figure
    counts: tuple[int, int, int]
    """Of the milliseconds of driving, the points, and the positions that were rejected."""
    stretches: list[Stretch]
    points: list[Point]
    steps: list[Step]
    jt808_rows: dict[str, dict[str, Any]]
    """The JT808 table's row for each key whose points are in this day."""
    corrections: list[dict[str, Any]]
    itinerary: Sequence[dict[str, Any]] = ()
    """As GeoJSON features."""

    def as_json(self) -> dict[str, Any]:
        parts = {f"{method}_km": metres / 1000 for method, metres in zip(METHODS, self.figure, strict=False)}
        lengths_m = rounded([stretch.length_mm for stretch in self.stretches])
        is_doubted = self.figure.flags or self.counts[2]
        return {
            "date": self.key.date.isoformat(),
            "vehicle": self.key.vehicle,
            "source": self.key.source,
            "distance_km": self.figure.distance_m / 1000,
            **parts,
            "adjusted_km": self.figure.adjusted_m / 1000,
            "driving_hours": round(self.counts[0] / 3_600_000, 2),
            "points": self.counts[1],
            "positions": sum(map(has_fix, self.points)),
            "rejected_positions": self.counts[2],
            "quality": grade(self.figure.flags),
            "reasons": reasons(self.figure.flags),
            "rules": self.rules_id,
            "sealed": self.is_sealed,
            "jt808": [
                {"vehicle_key": vehicle, **{name: value for name, value in row.items() if not name.endswith("_time")}}
                for vehicle, row in self.jt808_rows.items()
            ],
            "corrections": self.corrections,
            "stretches": [
                {
                    "from": self._time(stretch.start_ms),
                    "to": self._time(stretch.end_ms),
                    "km": length_m / 1000,
                    "method": stretch.method,
                    "reason": "the odometer's rise"
                    if is_doubted and stretch.reason == UNCONTRADICTED
                    else stretch.reason,
                }
                for stretch, length_m in zip(self.stretches, lengths_m, strict=True)
            ],
            "itinerary": [each["properties"] for each in self.itinerary],
        }

    def as_geojson(self) -> dict[str, Any]:
        """A line for each stretch, and a point for each position that was rejected."""
        summary, marked = self.as_json(), list(zip(self.points, self.steps, strict=True))
        road = [(point, step) for point, step in marked if step not in (Step.NO_FIX, Step.STALE)]
        features, times = [], [point.time_ms for point, _ in road]
        for stretch, properties in zip(self.stretches, summary.pop("stretches"), strict=True):
            fixes = road[bisect_left(times, stretch.start_ms) : bisect_right(times, stretch.end_ms)]
            features.append(geojson.feature(_lines(fixes, stretch.method), properties))
        for point, step in marked:
            if step is Step.JUMP:
                properties = {"time": self._time(point.time_ms), "method": "rejected", "reason": "an impossible jump"}
                features.append(geojson.feature({"type": "Point", "coordinates": _position(point)}, properties))
        del summary["itinerary"]
        return {"type": "FeatureCollection", "day": summary, "features": features, "itinerary": list(self.itinerary)}

    def series(self, most: int = 1500) -> list[tuple[int, float | None, float | None]]:
        """Time, speed and odometer at evenly spaced points, for a chart. A missing speed is derived from the fixes."""
        shown, fix, series = self.points[:: len(self.points) // most + 1], None, []
        for point, step in zip(shown, self.steps[:: len(self.points) // most + 1], strict=True):
            *_, speed_kmh, odometer_km = point.measurements().values()
            if step in (Step.STILL, Step.DRIVEN, Step.GAP):
                if speed_kmh is None and fix and step is not Step.GAP:
                    speed_kmh = round(chord_m(fix, point) * 3600 / (point.time_ms - fix.time_ms), 1)
                fix = point
            series.append((point.time_ms, speed_kmh, odometer_km))
        return series

    def _time(self, time_ms: int) -> str:
        return self.store.calendar.wall_time(time_ms).isoformat(timespec="seconds")


def explain(store: Store, scope: Scope, vehicle: str, when: date, source: str | None = None) -> Explanation:
    """A plate or a bound key explains its vehicle's day. `source` is needed only if the day has several."""
    with snapshot(store.engine) as connection:
        period_ms = Selection(when, when).instants_ms(store.calendar)
        name = Register(connection, store.calendar).seen(scope, vehicle, *period_ms)
        periods = scope.during(name, *period_ms) if scope.customer else None
        if periods is None:
            seen = _explain(store, connection, _find(connection, name, when, source))
        else:
            seen = _held_part(Timeline.read(store, connection, name), periods, when, source)
        if seen.is_sealed:
            return seen
        timeline = Timeline.read(store, connection, seen.key.vehicle, [seen.key.source])
        features = itinerary.features(timeline, when, seen.points, seen.figure.adjusted_m, periods)
        return replace(seen, itinerary=list(features))


def _held_part(every_source: Timeline, periods: Spans, when: date, source: str | None) -> Explanation:
    """Without the log, and without whatever was reported while the customer did not have the vehicle."""
    vehicle = every_source.vehicle
    calendar = every_source.calendar
    timelines = {name: Timeline(vehicle.only([name])) for name in sorted(every_source.sources)}
    figures = {name: rented.figures(timeline, periods, when, when) for name, timeline in timelines.items()}
    keys = [DayKey(when, name, vehicle.key) for name, some in figures.items() if some]
    key = _only([key for key in keys if not source or key.source == source.lower()], vehicle.key, when, source)
    timeline = timelines[key.source]
    own = summed(figures[key.source])
    *measured_m, adjusted_m = own.parts

    reports = rented.reports(timeline, key.source, when, periods)
    points = reports.points if reports else []
    is_edge = any(rented.edge_days(timeline, period, when, when) for period in periods)
    if reports and not is_edge:
        whole = _explain(vehicle.store, vehicle.connection, key)
        stretches = [each for each in whole.stretches if each.method != ADJUSTED]
        steps, counts = whole.steps, whole.counts
    else:
        stretches, steps = replay(points, reports.rules) if reports else ([], [])
        counts = 1000 * own.driving_s, own.points, steps.count(Step.JUMP)
    parts = Parts(*(1000 * metres for metres in measured_m))
    if sum(rounded([each.length_mm for each in stretches])) != sum(measured_m) or not _add_up_to(stretches, parts):
        from_ms = max(periods[0][0], calendar.midnight_ms(when))
        until_ms = min(periods[-1][1], calendar.end_ms(when))
        stretches = _by_method(parts, from_ms, until_ms, HELD_PART)
    if adjusted_m:
        end_ms = calendar.end_ms(when)
        stretches.append(Stretch(end_ms, end_ms, 1000 * adjusted_m, ADJUSTED, "adjusted by the office"))
    figure = Figure._make((*measured_m, own.flags, adjusted_m))
    is_sealed = bool(reports and reports.is_sealed)
    return Explanation(vehicle.store, key, own.rules_id, is_sealed, figure, counts, stretches, points, steps, {}, [])


def _explain(store: Store, connection: sa.Connection, key: DayKey) -> Explanation:
    when = key.date
    day = day_table.read(connection, [key])[key]
    if day.counted_in:
        key = key.of(day.counted_in)
        day = day_table.read(connection, [key])[key]
    points, rules = (
        in_time_order(correction_table.counted_points(connection, key, day)),
        store.rule_sets.get(connection, day.rules_id),
    )
    table = store.jt808 if key.source == JT808 else None
    rows = {name: row for name in (key.vehicle, *day.members) if table and (row := table.read(connection, when, name))}
    lines = log_report.about_day(store, connection, key, day.members)
    booked = log_report.reasons(connection, [entry for entry, _ in (day.booked or Booked()).amounts])
    summary, (first_ms, last_ms) = day.summarise(rules), (day.estimate.first_ms, day.estimate.last_ms)
    stretches, steps = replay(points, rules)
    if day.is_sealed:
        stretches = _by_method(summary.parts, first_ms, last_ms, "the day is sealed, and its track deleted")
    elif day.kept and not _add_up_to(stretches, summary.parts):
        stretches = _by_method(summary.parts, first_ms, last_ms, "measured by an earlier method, until a recompute")
    if day.opening:
        start_ms = day.opening.other_ms if day.opening.parts.carried_mm else store.calendar.midnight_ms(when)
        stretches = _of_share(day.opening, start_ms, first_ms) + stretches
    if day.closing:
        stretches += _of_share(day.closing, last_ms, store.calendar.end_ms(when))
    for handed in day.handed:
        found = _by_method(
            Parts(*(1000 * metres for metres in handed.parts)), handed.start_ms, handed.end_ms, _why(handed)
        )
        stretches = found + stretches if handed.end_ms <= first_ms else stretches + found
    figure = day.figure(summary)
    stretches += _adjustments(day, figure, booked, store.calendar.end_ms(when))
    counts = day.estimate.driving_ms, day.estimate.points, day.estimate.gps.jumps
    return Explanation(store, key, day.rules_id, day.is_sealed, figure, counts, stretches, points, steps, rows, lines)


def _why(handed: HandoverShare) -> str:
    if handed.is_own:
        return "what its device's whole track gives beyond this part of it"
    return "its side of the stretch across a binding" if sum(handed.parts) > 0 else "a binding splits this stretch"


def _adjustments(day: Day, figure: Figure, reasons: dict[int, str], end_ms: int) -> list[Stretch]:
    amounts = [(metres, reasons[entry]) for entry, metres in (day.booked or Booked()).amounts]
    amounts.append((figure.adjusted_m - sum(metres for metres, _ in amounts), "no more comes off than the day has"))
    return [Stretch(end_ms, end_ms, metres * 1000, ADJUSTED, reason) for metres, reason in amounts if metres]


def _find(connection: sa.Connection, name: str, when: date, source: str | None) -> DayKey:
    keys = [
        key for key in day_table.keys_of(connection, name, when, when) if not source or key.source == source.lower()
    ]
    shown = day_table.sources_of(connection, name, when, when)
    return _only([key for key in keys if key.source in shown] or keys, name, when, source)


def _only(keys: list[DayKey], name: str, when: date, source: str | None) -> DayKey:
    if not keys:
        raise NotFound(f"{name} has no points{f' from {source}' if source else ''} on {when}")
    if len(keys) > 1:
        raise NotFound(f"{name} has points from {' and '.join(key.source for key in keys)} on {when}: choose a source")
    return keys[0]


def _of_share(share: Share, start_ms: int, end_ms: int) -> list[Stretch]:
    if share.flags & Flag.BILLED_TO_SEALED:
        reason = REASONS[Flag.BILLED_TO_SEALED]
    elif share.parts.carried_mm:
        reason = "a silence since an earlier day, " + (
            "by the odometer" if share.by_odometer else "guessed from positions"
        )
    elif share.parts.odometer_mm < 0 or (share.settles and share.parts.odometer_mm):
        reason = "the neighbouring day's odometer settles a doubtful reading"
    elif share.parts.total_mm < 0:
        reason = "the odometer shows that GPS counted too much around midnight"
    else:
        reason = "this day's share of the stretch across midnight"
    return _by_method(share.parts, start_ms, end_ms, reason)


def _add_up_to(stretches: list[Stretch], parts: Parts) -> bool:
    """To the metre, which is all that a kept figure has."""
    sums_mm = (sum(stretch.length_mm for stretch in stretches if stretch.method == method) for method in METHODS)
    return all(abs(got - wanted) <= 1000 for got, wanted in zip(sums_mm, structs.astuple(parts), strict=True))


def _by_method(parts: Parts, start_ms: int, end_ms: int, reason: str) -> list[Stretch]:
    lengths_mm = (parts.odometer_mm, parts.gps_mm, parts.guessed_mm, parts.carried_mm)
    return [Stretch(start_ms, end_ms, mm, method, reason) for method, mm in zip(METHODS, lengths_mm, strict=True) if mm]


def _lines(fixes: Sequence[tuple[Point, Step]], method: str) -> geojson.Shape:
    """No line is drawn across a jump or a gap. A guess is drawn from end to end."""
    lines: list[list[list[float]]] = [[]]
    for point, step in fixes:
        if method != GUESSED and step in (Step.JUMP, Step.GAP):
            lines.append([])
        if method == GUESSED or step is not Step.JUMP:
            lines[-1].append(_position(point))
    return geojson.lines(lines)


def _position(point: Point) -> list[float]:
    return [(point.lon_e7 or 0) / 1e7, (point.lat_e7 or 0) / 1e7]

"""One day's explanation, and the forms in which it is shown. `explain` works it out."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mileage.core.messages import Message
from mileage.core.point import Point
from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.distance.figure import Figure, reasons
from mileage.distance.gps import has_fix
from mileage.distance.gps_state import Step
from mileage.distance.parts import rounded
from mileage.distance.stretches import GUESSED, UNCONTRADICTED, Stretch
from mileage.reports.derived_speeds import DerivedSpeeds
from mileage.timeline import geojson
from mileage.timeline.day_figures import range_km

_ODOMETERS_RISE = Message("the odometer's rise")
_JUMP = Message("an impossible jump")


class Counts(NamedTuple):
    driving_ms: int
    points: int
    rejected_positions: int


@dataclass(frozen=True)
class Explanation:
    store: Store
    key: DayKey
    rules_id: str
    is_sealed: bool
    figure: Figure
    counts: Counts
    stretches: list[Stretch]
    """They add up to the figure."""
    points: list[Point]
    steps: list[Step]
    """What the rules made of each of the points."""
    jt808_rows: dict[str, dict[str, Any]]
    """The JT808 table's row for each key whose points are in this day."""
    corrections: list[dict[str, Any]]
    itinerary: Sequence[dict[str, Any]] = ()
    """As GeoJSON features."""

    def as_json(self) -> dict[str, Any]:
        return {
            **self._summary(),
            "stretches": self._stretch_rows(),
            "itinerary": [feature["properties"] for feature in self.itinerary],
        }

    def as_geojson(self) -> dict[str, Any]:
        """Give a line for each stretch, and a point for each position that was rejected."""
        return {
            "type": "FeatureCollection",
            "day": self._summary(),
            "features": self._drawn_stretches() + self._drawn_jumps(),
            "itinerary": list(self.itinerary),
        }

    def series(self, most: int = 1500) -> list[tuple[int, float | None, float | None]]:
        """Give the time, speed and odometer at evenly spaced points, for a chart.

        A missing speed is derived from the fixes that the rules accepted, but not across a gap.
        """
        stride = len(self.points) // most + 1
        speeds = DerivedSpeeds(self.store.settings.segment_rules())
        series = []
        for point, step in zip(self.points[::stride], self.steps[::stride], strict=True):
            measured = point.measurements()
            speed_kmh = measured["speed_kmh"]
            if step is Step.GAP:
                speeds.restart_at(point)
            elif step in (Step.STILL, Step.DRIVEN):
                derived_kmh = speeds.next_kmh(point)
                if speed_kmh is None:
                    speed_kmh = derived_kmh
            series.append((point.time_ms, speed_kmh, measured["odometer_km"]))
        return series

    def _summary(self) -> dict[str, Any]:
        figure = self.figure
        return {
            "date": self.key.date.isoformat(),
            "vehicle": self.key.vehicle,
            "source": self.key.source,
            "distance_km": figure.distance_m / 1000,
            **range_km(figure.distance_m, figure.margin),
            "odometer_km": figure.odometer_m / 1000,
            "gps_km": figure.gps_m / 1000,
            "guessed_km": figure.guessed_m / 1000,
            "carried_km": figure.carried_m / 1000,
            "adjusted_km": figure.adjusted_m / 1000,
            "driving_hours": round(self.counts.driving_ms / 3_600_000, 2),
            "points": self.counts.points,
            "positions": sum(map(has_fix, self.points)),
            "rejected_positions": self.counts.rejected_positions,
            "quality": figure.grade,
            "reasons": reasons(figure.flags),
            "rules": self.rules_id,
            "sealed": self.is_sealed,
            "jt808": [_jt808_row(vehicle, row) for vehicle, row in self.jt808_rows.items()],
            "corrections": self.corrections,
        }

    def _stretch_rows(self) -> list[dict[str, Any]]:
        """The lengths are rounded together, so that they still add up. A doubted day calls nothing uncontradicted."""
        lengths_m = rounded([stretch.length_mm for stretch in self.stretches])
        is_doubted = self.figure.flags or self.counts.rejected_positions
        has_range = self.figure.margin is not None
        rows = []
        for stretch, length_m in zip(self.stretches, lengths_m, strict=True):
            reason = stretch.reason
            if is_doubted and reason == UNCONTRADICTED:
                reason = _ODOMETERS_RISE
            row = {
                "from": self._time(stretch.start_ms),
                "to": self._time(stretch.end_ms),
                "km": length_m / 1000,
                "below_km": stretch.doubt.below_m / 1000 if has_range else None,
                "above_km": stretch.doubt.above_m / 1000 if has_range else None,
                "method": stretch.method,
                "reason": reason,
            }
            rows.append(row)
        return rows

    def _drawn_stretches(self) -> list[dict[str, Any]]:
        fixes = []
        for point, step in zip(self.points, self.steps, strict=True):
            if step not in (Step.NO_FIX, Step.STALE):
                fixes.append((point, step))
        times_ms = [point.time_ms for point, _ in fixes]
        features = []
        for stretch, row in zip(self.stretches, self._stretch_rows(), strict=True):
            start = bisect_left(times_ms, stretch.start_ms)
            end = bisect_right(times_ms, stretch.end_ms)
            features.append(geojson.feature(_lines(fixes[start:end], stretch.method), row))
        return features

    def _drawn_jumps(self) -> list[dict[str, Any]]:
        features = []
        for point, step in zip(self.points, self.steps, strict=True):
            if step is Step.JUMP:
                properties = {"time": self._time(point.time_ms), "method": "rejected", "reason": _JUMP}
                features.append(geojson.feature({"type": "Point", "coordinates": _position(point)}, properties))
        return features

    def _time(self, time_ms: int) -> str:
        return self.store.calendar.wall_time(time_ms).isoformat(timespec="seconds")


def _jt808_row(vehicle: str, stored: dict[str, Any]) -> dict[str, Any]:
    without_times = {name: value for name, value in stored.items() if not name.endswith("_time")}
    return {"vehicle_key": vehicle, **without_times}


def _lines(fixes: Sequence[tuple[Point, Step]], method: str) -> geojson.Shape:
    """No line is drawn across a jump or a gap. A guess is drawn from end to end."""
    if method == GUESSED:
        return geojson.lines([[_position(point) for point, _ in fixes]])
    lines: list[list[list[float]]] = [[]]
    for point, step in fixes:
        if step in (Step.JUMP, Step.GAP):
            lines.append([])
        if step is not Step.JUMP:
            lines[-1].append(_position(point))
    return geojson.lines(lines)


def _position(point: Point) -> list[float]:
    return [(point.lon_e7 or 0) / 1e7, (point.lat_e7 or 0) / 1e7]

"""A job as the API and the topic give it."""

from typing import Any, NamedTuple

from mileage.core.calendar import Calendar
from mileage.jobs.rules.forecast import Forecast
from mileage.jobs.rules.job import Progress, Seen, Status, Stop

OLD_AFTER_MS = 600_000
STOP_RESULTS = ("arrived_at", "departed_at", "eta", "eta_earliest", "eta_latest", "late")
RESULTS = (
    *("status", "begun_at", "finished_at", "done_km", "left_km", "eta", "eta_earliest", "eta_latest", "late"),
    *("position_at", "old_position", "provisional"),
)
"""What is worked out, and not given."""

Row = dict[str, Any]


class Answer(NamedTuple):
    progress: Progress
    forecast: Forecast | None
    seen: Seen | None
    is_provisional: bool = False

    def brief(self, calendar: Calendar, now_ms: int | None) -> Row:
        """For the fleet. With no `now_ms` it depends on no clock, and has no `old_position`."""
        progress, forecast, stops = self.progress, self.forecast, self._stops(calendar, now_ms or 0)
        position_ms = self.seen.position_ms if self.seen and forecast else None
        earliest, _, latest = forecast.arrivals[-1] if forecast else (None, None, None)
        row = {
            "id": progress.job.id,
            "done_km": progress.done_m / 1000,
            "left_km": forecast.left_m / 1000 if forecast else None if progress.end_ms is None else 0.0,
            "eta": stops[-1]["eta"],
            "eta_earliest": _to_the_second(calendar, earliest),
            "eta_latest": _to_the_second(calendar, latest),
            "late": any(stop["late"] for stop in stops),
            "position_at": position_ms and calendar.show(position_ms),
            "provisional": self.is_provisional,
            "stops": stops,
        }
        if now_ms is not None:
            row["old_position"] = position_ms is not None and position_ms < now_ms - OLD_AFTER_MS
        return row

    def whole(self, calendar: Calendar, now_ms: int | None) -> Row:
        progress, job, row = self.progress, self.progress.job, self.brief(calendar, now_ms)
        departures = [visit.departed_ms for visit in progress.visits]
        ranges = [None] * len(departures) + (self.forecast.arrivals if self.forecast else [])
        for index, stop in enumerate(job.stops):
            earliest, _, latest = (index < len(ranges) and ranges[index]) or (None, None, None)
            row["stops"][index] |= _given(calendar, stop) | {
                "departed_at": _to_the_second(calendar, departures[index] if index < len(departures) else None),
                "eta_earliest": _to_the_second(calendar, earliest),
                "eta_latest": _to_the_second(calendar, latest),
            }
        times_ms = job.started_ms, job.ended_ms, progress.begun_ms, progress.end_ms
        times = zip(("started_at", "ended_at", "begun_at", "finished_at"), times_ms, strict=True)
        head = {"id": job.id, "vehicle": job.vehicle, "customer": job.customer or None, "status": progress.status.value}
        return head | {name: time_ms and calendar.show(time_ms) for name, time_ms in times} | row

    def _stops(self, calendar: Calendar, now_ms: int) -> list[Row]:
        """One is late if it was reached after its window, or is expected to be, or the window has passed."""
        progress, rows, arrivals = self.progress, list[Row](), iter(self.forecast.arrivals if self.forecast else ())
        passed_ms = progress.job.ended_ms if progress.status is Status.ENDED else now_ms
        for index, stop in enumerate(progress.job.stops):
            arrived_ms = progress.visits[index].arrived_ms if index < len(progress.visits) else None
            eta_ms = None if arrived_ms else next(arrivals, (None, None))[1]
            is_late = stop.until_ms is not None and (arrived_ms or max(eta_ms or 0, passed_ms or 0)) > stop.until_ms
            arrived, eta = _to_the_second(calendar, arrived_ms), _to_the_second(calendar, eta_ms)
            rows.append({"name": stop.name, "arrived_at": arrived, "eta": eta, "late": is_late})
        return rows


def _given(calendar: Calendar, stop: Stop) -> Row:
    return {
        "lat": stop.position[0] / 1e7,
        "lon": stop.position[1] / 1e7,
        "radius_m": stop.radius_m,
        "from": stop.from_ms and calendar.show(stop.from_ms),
        "until": stop.until_ms and calendar.show(stop.until_ms),
        "stay_minutes": stop.stay_ms / 60_000,
    }


def _to_the_second(calendar: Calendar, time_ms: float | None) -> str | None:
    return None if time_ms is None else calendar.wall_time(round(time_ms / 1000) * 1000).isoformat()

"""A job as the API and the topic give it."""

from typing import Any, NamedTuple

from mileage.core.calendar import Calendar
from mileage.jobs.rules.forecast import Eta, Forecast
from mileage.jobs.rules.job import Progress, Seen, Status, Stop, Visit

OLD_AFTER_MS = 600_000

STOP_RESULTS = ("arrived_at", "departed_at", "eta", "eta_earliest", "eta_latest", "late")
"""The fields of a stop that are worked out, and not given."""
RESULTS = (
    "status",
    "begun_at",
    "finished_at",
    "done_km",
    "left_km",
    "eta",
    "eta_earliest",
    "eta_latest",
    "late",
    "position_at",
    "old_position",
    "provisional",
)
"""The fields of a job that are worked out, and not given."""

Row = dict[str, Any]


class Answer(NamedTuple):
    """All that is known of one job. With no `now_ms`, its rows depend on no clock, and have no `old_position`."""

    progress: Progress
    forecast: Forecast | None
    seen: Seen | None
    is_provisional: bool = False

    def brief(self, calendar: Calendar, now_ms: int | None) -> Row:
        """The job as the list of the fleet shows it: its results, without what was given."""
        stops = [self._brief_stop(calendar, index, now_ms) for index in range(len(self.progress.job.stops))]
        eta = self.forecast.arrivals[-1] if self.forecast else None
        position_ms = self.seen.position_ms if self.seen and self.forecast else None
        row = {
            "id": self.progress.job.id,
            "done_km": self.progress.done_m / 1000,
            "left_km": self._left_km(),
            "eta": stops[-1]["eta"],
            "eta_earliest": _to_the_second(calendar, eta.earliest_ms if eta else None),
            "eta_latest": _to_the_second(calendar, eta.latest_ms if eta else None),
            "late": any(stop["late"] for stop in stops),
            "position_at": _shown(calendar, position_ms),
            "provisional": self.is_provisional,
            "stops": stops,
        }
        if now_ms is not None:
            row["old_position"] = position_ms is not None and position_ms < now_ms - OLD_AFTER_MS
        return row

    def whole(self, calendar: Calendar, now_ms: int | None) -> Row:
        """The job as it was given, with all of its results."""
        job = self.progress.job
        results = self.brief(calendar, now_ms)
        for index, stop_row in enumerate(results["stops"]):
            visit = self._visit(index)
            eta = self._eta(index)
            stop_row.update(_as_given(calendar, job.stops[index]))
            stop_row["departed_at"] = _to_the_second(calendar, visit.departed_ms if visit else None)
            stop_row["eta_earliest"] = _to_the_second(calendar, eta.earliest_ms if eta else None)
            stop_row["eta_latest"] = _to_the_second(calendar, eta.latest_ms if eta else None)
        head = {
            "id": job.id,
            "vehicle": job.vehicle,
            "customer": job.customer or None,
            "status": self.progress.status.value,
            "started_at": _shown(calendar, job.started_ms),
            "ended_at": _shown(calendar, job.ended_ms),
            "begun_at": _shown(calendar, self.progress.begun_ms),
            "finished_at": _shown(calendar, self.progress.end_ms),
        }
        return head | results

    def _left_km(self) -> float | None:
        """Nothing is left of a job that has ended. Of an open one with no forecast, it is not known."""
        if self.forecast:
            return self.forecast.left_m / 1000
        if self.progress.end_ms is None:
            return None
        return 0.0

    def _brief_stop(self, calendar: Calendar, index: int, now_ms: int | None) -> Row:
        stop = self.progress.job.stops[index]
        visit = self._visit(index)
        eta = self._eta(index)
        return {
            "name": stop.name,
            "arrived_at": _to_the_second(calendar, visit.arrived_ms if visit else None),
            "eta": _to_the_second(calendar, eta.likeliest_ms if eta else None),
            "late": self._is_late(stop, visit, eta, now_ms),
        }

    def _is_late(self, stop: Stop, visit: Visit | None, eta: Eta | None, now_ms: int | None) -> bool:
        """A stop is late if it was reached after its window, or is expected to be, or the window has passed."""
        if stop.until_ms is None:
            return False
        if visit:
            return visit.arrived_ms > stop.until_ms
        if eta and eta.likeliest_ms > stop.until_ms:
            return True
        # For a job that a person ended, the clock stopped then.
        clock_ms = self.progress.job.ended_ms if self.progress.status is Status.ENDED else now_ms
        return clock_ms is not None and clock_ms > stop.until_ms

    def _visit(self, index: int) -> Visit | None:
        """The visit to the stop with this index, if it has been reached."""
        visits = self.progress.visits
        return visits[index] if index < len(visits) else None

    def _eta(self, index: int) -> Eta | None:
        """The expected arrival at the stop with this index, if it is still to be reached."""
        reached = len(self.progress.visits)
        if self.forecast is None or index < reached:
            return None
        return self.forecast.arrivals[index - reached]


def _as_given(calendar: Calendar, stop: Stop) -> Row:
    lat_e7, lon_e7 = stop.position
    return {
        "lat": lat_e7 / 1e7,
        "lon": lon_e7 / 1e7,
        "radius_m": stop.radius_m,
        "from": _shown(calendar, stop.from_ms),
        "until": _shown(calendar, stop.until_ms),
        "stay_minutes": stop.stay_ms / 60_000,
    }


def _shown(calendar: Calendar, time_ms: int | None) -> str | None:
    return None if time_ms is None else calendar.show(time_ms)


def _to_the_second(calendar: Calendar, time_ms: float | None) -> str | None:
    if time_ms is None:
        return None
    return calendar.wall_time(round(time_ms / 1000) * 1000).isoformat()

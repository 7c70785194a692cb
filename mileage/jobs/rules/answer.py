"""A job as the API and the topic give it."""

from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct

from mileage.core.calendar import Calendar
from mileage.jobs.rules.forecast import Eta, Forecast
from mileage.jobs.rules.job import Progress, Seen, Status, Stop, Visit
from mileage.jobs.rules.time_texts import exactly, to_the_second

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


class Answer(Struct, frozen=True, gc=False):
    """All that is known of one job. With no `now_ms`, its rows depend on no clock, and have no `old_position`."""

    progress: Progress
    forecast: Forecast | None
    seen: Seen | None
    is_provisional: bool = False

    def brief(self, calendar: Calendar, now_ms: int | None) -> Row:
        """The job as the list of the fleet shows it: its results, without what was given."""
        zone = calendar.zone
        progress = self.progress
        stops = []
        is_any_late = False
        for index, stop in enumerate(progress.job.stops):
            visit = _visit(progress, index)
            eta = _eta(self, index)
            is_late = _is_late(progress, stop, visit, eta, now_ms)
            is_any_late = is_any_late or is_late
            stop_row = {
                "name": stop.name,
                "arrived_at": None if visit is None else to_the_second(zone, visit.arrived_ms),
                "eta": None if eta is None else to_the_second(zone, eta.likeliest_ms),
                "late": is_late,
            }
            stops.append(stop_row)

        last_eta = self.forecast.arrivals[-1] if self.forecast else None
        position_ms = self.seen.position_ms if self.seen and self.forecast else None
        row = {
            "id": progress.job.id,
            "done_km": progress.done_m / 1000,
            "left_km": _left_km(self),
            "eta": stops[-1]["eta"],
            "eta_earliest": None if last_eta is None else to_the_second(zone, last_eta.earliest_ms),
            "eta_latest": None if last_eta is None else to_the_second(zone, last_eta.latest_ms),
            "late": is_any_late,
            "position_at": exactly(zone, position_ms),
            "provisional": self.is_provisional,
            "stops": stops,
        }
        if now_ms is not None:
            row["old_position"] = position_ms is not None and position_ms < now_ms - OLD_AFTER_MS
        return row

    def whole(self, calendar: Calendar, now_ms: int | None) -> Row:
        """The job as it was given, with all of its results."""
        zone = calendar.zone
        job = self.progress.job
        results = self.brief(calendar, now_ms)
        for index, stop_row in enumerate(results["stops"]):
            visit = _visit(self.progress, index)
            departed_ms = visit.departed_ms if visit else None
            eta = _eta(self, index)
            stop_row.update(_as_given(zone, job.stops[index]))
            stop_row["departed_at"] = None if departed_ms is None else to_the_second(zone, departed_ms)
            stop_row["eta_earliest"] = None if eta is None else to_the_second(zone, eta.earliest_ms)
            stop_row["eta_latest"] = None if eta is None else to_the_second(zone, eta.latest_ms)
        head = {
            "id": job.id,
            "vehicle": job.vehicle,
            "customer": job.customer or None,
            "status": self.progress.status.value,
            "started_at": exactly(zone, job.started_ms),
            "ended_at": exactly(zone, job.ended_ms),
            "begun_at": exactly(zone, self.progress.begun_ms),
            "finished_at": exactly(zone, self.progress.end_ms),
        }
        return head | results


def _left_km(answer: Answer) -> float | None:
    """Nothing is left of a job that has ended. Of an open one with no forecast, it is not known."""
    if answer.forecast:
        return answer.forecast.left_m / 1000
    if answer.progress.end_ms is None:
        return None
    return 0.0


def _is_late(progress: Progress, stop: Stop, visit: Visit | None, eta: Eta | None, now_ms: int | None) -> bool:
    """A stop is late if it was reached after its window, or is expected to be, or the window has passed."""
    if stop.until_ms is None:
        return False
    if visit:
        return visit.arrived_ms > stop.until_ms
    if eta and eta.likeliest_ms > stop.until_ms:
        return True
    # For a job that a person ended, the clock stopped then.
    clock_ms = progress.job.ended_ms if progress.status is Status.ENDED else now_ms
    return clock_ms is not None and clock_ms > stop.until_ms


def _visit(progress: Progress, index: int) -> Visit | None:
    """The visit to the stop with this index, if it has been reached."""
    return progress.visits[index] if index < len(progress.visits) else None


def _eta(answer: Answer, index: int) -> Eta | None:
    """The expected arrival at the stop with this index, if it is still to be reached."""
    reached = len(answer.progress.visits)
    if answer.forecast is None or index < reached:
        return None
    return answer.forecast.arrivals[index - reached]


def _as_given(zone: ZoneInfo, stop: Stop) -> Row:
    lat_e7, lon_e7 = stop.position
    return {
        "lat": lat_e7 / 1e7,
        "lon": lon_e7 / 1e7,
        "radius_m": stop.radius_m,
        "from": exactly(zone, stop.from_ms),
        "until": exactly(zone, stop.until_ms),
        "stay_minutes": stop.stay_ms / 60_000,
    }

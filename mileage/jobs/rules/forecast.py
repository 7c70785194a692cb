"""When a vehicle will reach each stop that is left, counted from its last position."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from mileage.jobs.rules.job import Progress, Seen, Stop
from mileage.jobs.rules.pace import Leg, Pace, leg

FORECAST_JOBS = 10
"""Those further back in a queue have no ETA."""


class Eta(NamedTuple):
    """An instant that is expected, with its range."""

    earliest_ms: float
    likeliest_ms: float
    latest_ms: float

    def not_before(self, time_ms: float) -> "Eta":
        if self.earliest_ms >= time_ms:
            return self
        return Eta(time_ms, max(self.likeliest_ms, time_ms), max(self.latest_ms, time_ms))

    def after_driving(self, way: Leg) -> "Eta":
        return Eta(self.earliest_ms + way.quick_ms, self.likeliest_ms + way.usual_ms, self.latest_ms + way.slow_ms)

    def after_calling_at(self, stop: Stop) -> "Eta":
        """When a vehicle that arrives at this time will leave. It waits for the window to open, and then stays."""
        opened = self.not_before(stop.from_ms or 0)
        stay_ms = stop.stay_ms
        if not stay_ms:
            return opened
        return Eta(opened.earliest_ms + stay_ms, opened.likeliest_ms + stay_ms, opened.latest_ms + stay_ms)


class Forecast(NamedTuple):
    left_m: int
    arrivals: list[Eta]
    """One for each stop that the job has yet to reach."""


def forecasts(queue: Iterable[Progress], seen: Seen | None, pace: Pace) -> Iterator[tuple[str, Forecast]]:
    """The id and the forecast of each of a vehicle's open jobs. There are none if the vehicle has no position.

    The queue must be in order, since each job sets off from where and when the one before it is expected to end.
    """
    if not (seen and seen.position):
        return
    position = seen.position
    setting_off = Eta(seen.position_ms, seen.position_ms, seen.position_ms)
    open_jobs = (progress for progress in queue if progress.end_ms is None)
    for progress in islice(open_jobs, FORECAST_JOBS):
        setting_off = setting_off.not_before(_ready_ms(progress))
        left_m = 0.0
        arrivals = []
        for stop in progress.job.stops[len(progress.visits) :]:
            way = leg(pace, stop.distance_m(position))
            arrival = setting_off.after_driving(way)
            arrivals.append(arrival)
            left_m += way.road_m
            position = stop.position
            setting_off = arrival.after_calling_at(stop)
        yield progress.job.id, Forecast(round(left_m), arrivals)


def _ready_ms(progress: Progress) -> int:
    """When the job lets the vehicle drive on: once it has begun, and after the stay at a stop that it has not left."""
    begins_ms = progress.begun_ms or progress.job.started_ms
    if not progress.visits or progress.visits[-1].departed_ms is not None:
        return begins_ms
    stop = progress.job.stops[len(progress.visits) - 1]
    stay_begins_ms = max(progress.visits[-1].arrived_ms, stop.from_ms or 0)
    return max(begins_ms, stay_begins_ms + stop.stay_ms)

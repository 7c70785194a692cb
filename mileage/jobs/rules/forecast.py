"""When a vehicle will reach each stop that is left, counted from its last position."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from mileage.jobs.rules.job import Progress, Seen, Stop
from mileage.jobs.rules.pace import Pace, leg

FORECAST_JOBS = 10
"""Those further back in a queue have no ETA."""

Times = tuple[float, float, float]
"""The earliest, the likeliest and the latest."""


class Forecast(NamedTuple):
    left_m: int
    arrivals: list[Times]
    """At the stops that it has yet to reach."""


def forecasts(queue: Iterable[Progress], seen: Seen | None, pace: Pace) -> Iterator[tuple[str, Forecast]]:
    """For a vehicle's open jobs in their order, each with its id. There are none without a position."""
    if not (seen and seen.position):
        return
    position, times = seen.position, (float(seen.position_ms),) * 3
    for progress in islice((each for each in queue if each.end_ms is None), FORECAST_JOBS):
        job, visits, left_m, arrivals = progress.job, progress.visits, 0.0, list[Times]()
        times = _not_before(times, progress.begun_ms or job.started_ms)
        if visits and visits[-1].departed_ms is None:
            times = _not_before(times, _leaving(job.stops[len(visits) - 1], (visits[-1].arrived_ms,) * 3)[0])
        for stop in job.stops[len(visits) :]:
            way = leg(pace, stop.off_m(position))
            arrivals.append((times[0] + way.quick_ms, times[1] + way.usual_ms, times[2] + way.slow_ms))
            position, times, left_m = stop.position, _leaving(stop, arrivals[-1]), left_m + way.road_m
        yield job.id, Forecast(round(left_m), arrivals)


def _leaving(stop: Stop, arrival: Times) -> Times:
    """It waits for the window to open, and then stays."""
    early, usual, late = _not_before(arrival, stop.from_ms or 0)
    return early + stop.stay_ms, usual + stop.stay_ms, late + stop.stay_ms


def _not_before(times: Times, time_ms: float) -> Times:
    return times if times[0] >= time_ms else (time_ms, max(times[1], time_ms), max(times[2], time_ms))

"""When a vehicle will reach each stop that is left, counted from its last position."""

from collections.abc import Iterable

from msgspec import Struct

from mileage.jobs.rules.job import Progress, Seen, Stop, straight_m
from mileage.jobs.rules.pace import Leg, Pace, leg

FORECAST_JOBS = 10
"""Those further back in a queue have no ETA."""


class Eta(Struct, frozen=True, gc=False):
    """An instant that is expected, with its range."""

    earliest_ms: float
    likeliest_ms: float
    latest_ms: float


class Forecast(Struct, frozen=True, gc=False):
    left_m: int
    arrivals: list[Eta]
    """One for each stop that the job has yet to reach."""


def forecasts(queue: Iterable[Progress], seen: Seen | None, pace: Pace) -> dict[str, Forecast]:
    """By id, the forecast of each of a vehicle's open jobs. There are none if the vehicle has no position.

    The queue must be in order, since each job sets off from where and when the one before it is expected to end.
    """
    found: dict[str, Forecast] = {}
    if seen is None or seen.position is None:
        return found
    position = seen.position
    setting_off = Eta(seen.position_ms, seen.position_ms, seen.position_ms)
    for progress in queue:
        if progress.end_ms is not None:
            continue
        setting_off = _not_before(setting_off, _ready_ms(progress))
        left_m = 0.0
        arrivals = []
        for stop in progress.job.stops[len(progress.visits) :]:
            way = leg(pace, straight_m(stop.position, position))
            arrival = _after_driving(setting_off, way)
            arrivals.append(arrival)
            left_m += way.road_m
            position = stop.position
            setting_off = _after_calling_at(arrival, stop)
        found[progress.job.id] = Forecast(round(left_m), arrivals)
        if len(found) == FORECAST_JOBS:
            break
    return found


def _not_before(eta: Eta, time_ms: float) -> Eta:
    if eta.earliest_ms >= time_ms:
        return eta
    return Eta(time_ms, max(eta.likeliest_ms, time_ms), max(eta.latest_ms, time_ms))


def _after_driving(eta: Eta, way: Leg) -> Eta:
    return Eta(eta.earliest_ms + way.quick_ms, eta.likeliest_ms + way.usual_ms, eta.latest_ms + way.slow_ms)


def _after_calling_at(arrival: Eta, stop: Stop) -> Eta:
    """When a vehicle that arrives at this time will leave. It waits for the window to open, and then stays."""
    opened = _not_before(arrival, stop.from_ms or 0)
    stay_ms = stop.stay_ms
    if not stay_ms:
        return opened
    return Eta(opened.earliest_ms + stay_ms, opened.likeliest_ms + stay_ms, opened.latest_ms + stay_ms)


def _ready_ms(progress: Progress) -> int:
    """When the job lets the vehicle drive on: once it has begun, and after the stay at a stop that it has not left."""
    begins_ms = progress.begun_ms or progress.job.started_ms
    if not progress.visits or progress.visits[-1].departed_ms is not None:
        return begins_ms
    stop = progress.job.stops[len(progress.visits) - 1]
    stay_begins_ms = max(progress.visits[-1].arrived_ms, stop.from_ms or 0)
    return max(begins_ms, stay_begins_ms + stop.stay_ms)

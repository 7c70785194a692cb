"""When a vehicle will reach each stop that is left, counted from its last position."""

from collections.abc import Iterable

from msgspec import Struct

from mileage.core import geo
from mileage.core.point import Point
from mileage.jobs.rules.job import Progress, Seen, Stop
from mileage.jobs.rules.pace import Leg, Pace

FORECAST_JOBS = 10
"""Those further back in a queue have no ETA."""
_NO_WAY = Leg(0, 0, 0, 0, 0)


class Eta(Struct, frozen=True, gc=False):
    """An instant that is expected, with its range."""

    earliest_ms: float
    likeliest_ms: float
    latest_ms: float


class _Way(Struct, frozen=True, gc=False):
    """The road and the times to one stop. The fields are as in `Leg`."""

    road_m: float
    quick_ms: float
    usual_ms: float
    slow_ms: float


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
    place = Point(0, *seen.position)
    setting_off = Eta(seen.position_ms, seen.position_ms, seen.position_ms)
    for progress in queue:
        if progress.end_ms is not None:
            continue
        setting_off = _not_before(setting_off, _ready_ms(progress))
        left_m = 0.0
        arrivals = []
        for stop in progress.job.stops[len(progress.visits) :]:
            next_place = Point(0, *stop.position)
            way = _way(pace, geo.chord_m(next_place, place))
            arrival = _after_driving(setting_off, way)
            arrivals.append(arrival)
            left_m += way.road_m
            place = next_place
            setting_off = _after_calling_at(arrival, stop)
        found[progress.job.id] = Forecast(round(left_m), arrivals)
        if len(found) == FORECAST_JOBS:
            break
    return found


def _way(pace: Pace, length_m: float) -> _Way:
    """The way for a straight line of any length.

    It lies between the two nearest legs that are known. Below the shortest and beyond the longest, it is in proportion.
    """
    shorter = _NO_WAY
    for longer in pace:
        if longer.straight_m >= length_m:
            break
        shorter = longer
    else:
        shorter = _NO_WAY
    share = (length_m - shorter.straight_m) / (longer.straight_m - shorter.straight_m)
    return _Way(
        _between(shorter.road_m, longer.road_m, share),
        _between(shorter.quick_ms, longer.quick_ms, share),
        _between(shorter.usual_ms, longer.usual_ms, share),
        _between(shorter.slow_ms, longer.slow_ms, share),
    )


def _between(low: float, high: float, share: float) -> float:
    return low + share * (high - low)


def _not_before(eta: Eta, time_ms: float) -> Eta:
    if eta.earliest_ms >= time_ms:
        return eta
    return Eta(time_ms, max(eta.likeliest_ms, time_ms), max(eta.latest_ms, time_ms))


def _after_driving(eta: Eta, way: _Way) -> Eta:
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

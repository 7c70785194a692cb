"""One vehicle's passes on one day, however many sources and keys reported its drive."""

from bisect import bisect_left, bisect_right
from operator import itemgetter

from mileage.core.point import Point, in_time_order
from mileage.core.rules import EstimateRules
from mileage.days.day import DayKey
from mileage.distance.gps import has_fix
from mileage.distance.passes import Pass, passes


def passes_by_track(tracks: dict[DayKey, list[Point]], rules: EstimateRules) -> dict[DayKey, list[Pass]]:
    """The track with the most distinct positions leads, and each next one only fills the gaps that are left."""
    if len(tracks) == 1:
        return {key: passes(in_time_order(points), rules) for key, points in tracks.items()}
    fixes = {key: in_time_order(filter(has_fix, points)) for key, points in tracks.items()}
    path: list[tuple[int, DayKey, Point]] = []
    times: list[int] = []
    for key in sorted(fixes, key=lambda key: (-len({(fix.lat_e7, fix.lon_e7) for fix in fixes[key]}), key)):
        path += [(fix.time_ms, key, fix) for fix in fixes[key] if _is_in_a_gap(fix.time_ms, times, rules)]
        path.sort(key=itemgetter(0))
        times = [time_ms for time_ms, _, _ in path]
    found: dict[DayKey, list[Pass]] = {key: [] for key in tracks}
    for one in passes([fix for _, _, fix in path], rules):
        found[path[bisect_right(times, one.time_ms) - 1][1]].append(one)
    return found


def _is_in_a_gap(time_ms: int, times: list[int], rules: EstimateRules) -> bool:
    after = bisect_left(times, time_ms)
    if after == len(times):
        return True
    return times[after] != time_ms and (after == 0 or times[after] - times[after - 1] > rules.max_gap_s * 1000)

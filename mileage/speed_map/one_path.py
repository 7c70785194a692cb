"""One vehicle's passes on one day, however many sources and keys reported its drive."""

from bisect import bisect_left, bisect_right
from operator import attrgetter

from msgspec import Struct

from mileage.core.point import Point, in_time_order
from mileage.core.rules import EstimateRules
from mileage.days.day import DayKey
from mileage.distance.gps import has_fix
from mileage.distance.passes import Pass, passes


class _PathFix(Struct, gc=False):
    """A fix on the joined path, with the track that it came from."""

    time_ms: int
    track: DayKey
    fix: Point


def passes_by_track(tracks: dict[DayKey, list[Point]], rules: EstimateRules) -> dict[DayKey, list[Pass]]:
    """Join one vehicle's tracks into one path, and give each of its passes to the track that has the fix at its time.

    The track with the most distinct positions leads, and each next one only fills the gaps that are left.
    """
    if len(tracks) == 1:
        return {key: passes(in_time_order(points), rules) for key, points in tracks.items()}

    fixes = {key: in_time_order(filter(has_fix, points)) for key, points in tracks.items()}
    path: list[_PathFix] = []
    times_ms: list[int] = []
    for key in sorted(fixes, key=lambda key: (-_count_positions(fixes[key]), key)):
        path += [_PathFix(fix.time_ms, key, fix) for fix in fixes[key] if _is_in_a_gap(fix.time_ms, times_ms, rules)]
        path.sort(key=attrgetter("time_ms"))
        times_ms = [each.time_ms for each in path]

    found: dict[DayKey, list[Pass]] = {key: [] for key in tracks}
    for one_pass in passes([each.fix for each in path], rules):
        latest_fix = path[bisect_right(times_ms, one_pass.time_ms) - 1]
        found[latest_fix.track].append(one_pass)
    return found


def _count_positions(fixes: list[Point]) -> int:
    return len({(fix.lat_e7, fix.lon_e7) for fix in fixes})


def _is_in_a_gap(time_ms: int, times_ms: list[int], rules: EstimateRules) -> bool:
    """Whether a time lies before all of these sorted times, after them all, or between two that are a gap apart."""
    after = bisect_left(times_ms, time_ms)
    if after == len(times_ms):
        return True
    if times_ms[after] == time_ms:
        return False
    return after == 0 or times_ms[after] - times_ms[after - 1] > rules.max_gap_s * 1000

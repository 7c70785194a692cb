"""When in a day its metres were driven. The rules count some only later, once a further point bears them out."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from operator import add, sub

from msgspec import structs

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.gps_state import GAP, JUMP, NO_FIX, STALE, STILL, Step
from mileage.distance.replay import MeasuredLeg, Replayed
from mileage.distance.shares import shared
from mileage.distance.totals import GpsTotals

UNKNOWN_M_PER_H = 40_000
"""The pace that a point with neither a position nor a speed is given, beside those that have one."""
TOP_SHARE = 0.95
"""No step is left faster than this share of the highest speed."""


def along_mm(replayed: Replayed, rules: EstimateRules) -> list[int]:
    """The day's distance up to each point. It never falls: what a later point takes back comes off those before it."""
    steps_mm = _by_gps(replayed)
    guesses_mm = _guesses_mm(replayed.totals)
    for leg in odometer_legs(replayed):
        indexes = leg.indexes
        points = replayed.points[indexes]
        by_gps_mm = steps_mm[indexes]
        if leg.is_timely:
            for index in _still_silences(leg, points, rules):
                by_gps_mm[index] = max(0, min(by_gps_mm[index], guesses_mm[indexes.start + index]))
        steps_mm[indexes] = _by_odometer(leg, points, by_gps_mm, guesses_mm[indexes])
    lengths_mm = _never_falling(list(accumulate(steps_mm)))
    _slow_down(replayed.points, lengths_mm, rules)
    return lengths_mm


def _guesses_mm(totals: list[GpsTotals]) -> list[int]:
    """What GPS guessed at each step."""
    guesses_mm = []
    before = totals[0]
    for after in totals[1:]:
        guesses_mm.append(after.guessed_mm - before.guessed_mm)
        before = after
    return guesses_mm


def _never_falling(lengths_mm: list[int]) -> list[int]:
    """Lower each length to the least from there on, but not below zero. They are changed in place."""
    least_mm = lengths_mm[-1] if lengths_mm else 0
    for index in range(len(lengths_mm) - 1, -1, -1):
        length_mm = lengths_mm[index]
        if length_mm <= least_mm:
            least_mm = length_mm
        if least_mm != length_mm or least_mm < 0:
            lengths_mm[index] = max(0, least_mm)
    return lengths_mm


def doubts_along(replayed: Replayed, lengths_mm: list[int]) -> list[Doubt]:
    """The day's own doubt up to each point, given `along_mm`. What belongs to no one step is shared by distance.

    Each field of the doubts is worked out as a list of its own, which is several times as fast as adding `Doubt`s.
    """
    steps_mm = _steps(lengths_mm)
    by_gps = list(zip(*_doubts_of_gps(replayed), strict=True))
    of_legs = [structs.astuple(leg.doubt) for leg in replayed.legs]
    fields = []
    for field, of_day in enumerate(structs.astuple(replayed.summary.doubt)):
        of_steps = _steps(by_gps[field][1:])
        for leg, of_leg in zip(replayed.legs, of_legs, strict=True):
            own = of_steps[leg.indexes]
            if leg.odometer_mm is not None:
                own = [0] * len(own)
            of_steps[leg.indexes] = _made_up_to(of_leg[field], own, steps_mm[leg.indexes])
        fields.append(accumulate(_made_up_to(of_day, of_steps, steps_mm)))
    return list(map(Doubt, *fields))


def _doubts_of_gps(replayed: Replayed) -> list[tuple[int, ...]]:
    """The fields of the doubt of each of GPS's totals. Inside a leg of the odometer they are not needed, and 0."""
    is_needed = [True] * len(replayed.totals)
    for leg in replayed.legs:
        if leg.odometer_mm is not None:
            inside = slice(leg.indexes.start + 1, leg.indexes.stop)
            is_needed[inside] = [False] * len(is_needed[inside])
    nothing = structs.astuple(NO_DOUBT)
    return [
        structs.astuple(totals.whole_doubt) if needed else nothing
        for totals, needed in zip(replayed.totals, is_needed, strict=True)
    ]


def _steps(running: Sequence[int]) -> list[int]:
    """What each step adds to a running total that starts at zero."""
    return list(map(sub, running, [0, *running]))


def _made_up_to(total: int, amounts: list[int], steps_mm: list[int]) -> list[int]:
    """Each step's amount with its share, by length, of what they lack of the total."""
    rest = total - sum(amounts)
    if not rest or not amounts:
        return amounts
    return list(map(add, amounts, shared(rest, steps_mm)))


def odometer_legs(replayed: Replayed) -> Iterator[MeasuredLeg]:
    """The legs that the odometer measured. Those in a row of a late counter are one, since only their sum is true."""
    for is_late, legs in groupby(replayed.legs, lambda leg: leg.odometer_mm is not None and not leg.is_timely):
        some = list(legs)
        if is_late:
            some = [some[0]._replace(end=some[-1].end, odometer_mm=sum(leg.odometer_mm or 0 for leg in some))]
        for leg in some:
            if leg.odometer_mm is not None and leg.indexes.stop > leg.indexes.start:
                yield leg


def _by_gps(replayed: Replayed) -> list[int]:
    """What GPS gives each step. What it counted late is shared among the steps that were waiting for it."""
    steps_mm = []
    before_mm = replayed.totals[0].total_mm
    for totals in replayed.totals[1:]:
        total_mm = totals.seen_mm + totals.guessed_mm
        steps_mm.append(total_mm - before_mm)
        before_mm = total_mm
    start = 0
    for index, is_settled in enumerate(replayed.is_settled):
        if not is_settled and index + 1 < len(steps_mm):
            continue
        if index > start:
            waited = range(start, index + 1)
            amount_mm = sum(steps_mm[start : index + 1])
            weights = [_weight_mm(replayed, each) for each in waited]
            if amount_mm > 0 and any(weights):
                steps_mm[start : index + 1] = shared(amount_mm, weights)
        start = index + 1
    return steps_mm


def _weight_mm(replayed: Replayed, index: int) -> int:
    """How far the step to a point seems to have gone, by its fix if it has one, and else by its speed or its time."""
    if not index:
        return 0
    before = replayed.points[index - 1]
    point = replayed.points[index]
    step = replayed.steps[index]
    if replayed.steps[index - 1] not in (NO_FIX, STALE) and step not in (NO_FIX, STALE):
        guessed_mm = replayed.totals[index + 1].guessed_mm - replayed.totals[index].guessed_mm
        is_held = step is STILL and not replayed.is_settled[index]
        was_held = replayed.steps[index - 1] is STILL and not replayed.is_settled[index - 1]
        if is_held or was_held:
            return round(1000 * chord_m(before, point))
        if step is not JUMP or replayed.moved_mm[index]:
            return replayed.moved_mm[index] + (max(0, guessed_mm) if step is GAP else 0)
    return _pace_m_per_h(before, point, step) * (point.time_ms - before.time_ms) // 3600


def _pace_m_per_h(before: Point, point: Point, step: Step) -> int:
    """The pace of a step whose fix says nothing. A vehicle that stood, and has a speed in that spot, just starts."""
    if point.speed_m_per_h is None:
        return UNKNOWN_M_PER_H
    if step is STALE and before.speed_m_per_h == 0:
        return 0
    return min(max(point.speed_m_per_h, before.speed_m_per_h or 0), 5 * UNKNOWN_M_PER_H)


def _still_silences(leg: MeasuredLeg, points: list[Point], rules: EstimateRules) -> list[int]:
    """The index of each of the leg's points that ends a silence with the reading that it began with.

    A tracker may wake with its last fix, and find itself a little further on. The counter shows that this came after.
    """
    indexes = []
    before_ms, before_m = leg.start.time_ms, leg.start.value_m
    max_gap_ms = rules.max_gap_s * 1000
    for index, point in enumerate(points):
        if point.time_ms - before_ms > max_gap_ms and point.odometer_m == before_m:
            indexes.append(index)
        before_ms, before_m = point.time_ms, point.odometer_m or -1
    return indexes


def _by_odometer(leg: MeasuredLeg, points: list[Point], by_gps_mm: list[int], guesses_mm: list[int]) -> list[int]:
    """Each step's part of a leg. The leg is shared among the counter's rises, and each rise among its steps by GPS."""
    counters_m = [leg.start.value_m]
    steps_done = [0]
    timely_readings = _in_order(leg, points[:-1]) if leg.is_timely else []
    for count, reading_m in timely_readings:
        if reading_m > counters_m[-1]:
            counters_m.append(reading_m)
            steps_done.append(count)
    counters_m.append(leg.end.value_m)
    steps_done.append(len(points))
    rises_m = list(map(sub, counters_m[1:], counters_m))
    steps_mm = []
    for index, rise_mm in enumerate(shared(leg.odometer_mm or 0, rises_m)):
        start = steps_done[index]
        end = steps_done[index + 1]
        if end - start == 1:
            steps_mm.append(rise_mm)
        else:
            steps_mm += _of_rise(rise_mm, by_gps_mm[start:end], guesses_mm[start:end])
    return steps_mm


def _in_order(leg: MeasuredLeg, points: list[Point]) -> list[tuple[int, int]]:
    """The leg's readings that no later one falls back from, each with how many of its points lead up to it."""
    readings = []
    first_m = leg.start.value_m
    least_m = leg.end.value_m
    for count in range(len(points), 0, -1):
        point = points[count - 1]
        reading_m = point.odometer_m or 0
        if first_m <= reading_m <= least_m:
            least_m = reading_m
            readings.append((count, reading_m))
    return readings[::-1]


def _of_rise(rise_mm: int, by_gps_mm: list[int], guesses_mm: list[int]) -> list[int]:
    """Each step's part of one rise of the counter.

    What the counter shows beyond GPS was driven in a gap, if there is one, and not on the road that GPS saw. And where
    it shows less, the guesses are given up first.
    """
    steps_mm = [max(0, step_mm) for step_mm in by_gps_mm]
    guesses_mm = [max(0, min(guess_mm, step_mm)) for guess_mm, step_mm in zip(guesses_mm, steps_mm, strict=True)]
    seen_mm = list(map(sub, steps_mm, guesses_mm))
    unseen_mm = rise_mm - sum(seen_mm)
    if unseen_mm <= 0 or not any(guesses_mm):
        return shared(rise_mm, seen_mm)
    return list(map(add, seen_mm, shared(unseen_mm, guesses_mm)))


def _slow_down(points: list[Point], lengths_mm: list[int], rules: EstimateRules) -> None:
    """Move what a step has beyond the highest speed into the steps before it, at a pace that can be kept up.

    What is then left in the day's first step goes to those after it. The lengths are changed in place.
    """
    top_mm_per_ms = rules.max_speed_kmh * TOP_SHARE / 3.6
    steady_mm_per_ms = min(top_mm_per_ms, rules.max_sustained_kmh / 3.6)
    is_moving_back = False
    for index in range(len(points) - 1, 1, -1):
        step_ms = _between_ms(points[index - 1], points[index])
        step_mm = lengths_mm[index] - lengths_mm[index - 1]
        limit = steady_mm_per_ms if is_moving_back else top_mm_per_ms
        is_moving_back = step_mm > limit * step_ms
        if is_moving_back:
            lengths_mm[index - 1] = lengths_mm[index] - round(steady_mm_per_ms * step_ms)
    for index in range(1, len(points) - 1):
        step_ms = _between_ms(points[index - 1], points[index])
        limit = top_mm_per_ms if index == 1 else steady_mm_per_ms
        if lengths_mm[index] - lengths_mm[index - 1] <= limit * step_ms:
            return
        lengths_mm[index] = lengths_mm[index - 1] + round(steady_mm_per_ms * step_ms)


def _between_ms(before: Point, after: Point) -> int:
    return after.time_ms - before.time_ms

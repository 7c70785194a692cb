"""What dashboard readings do to the ranges of the days between them. None of it does any I/O."""

from collections.abc import Collection, Mapping
from datetime import date

from mileage.distance.dashboard import Check
from mileage.distance.doubt import NO_DOUBT, Doubt, by_chance

DASHBOARD_M = 800
"""Two readings in whole km are off by at most this, 19 times in 20."""


def settled(
    check: Check, booked_m: Mapping[date, int], doubts: Mapping[date, Doubt], whole_days: Collection[date]
) -> dict[date, Doubt]:
    """For a reading that settles: the doubt that is left to each day that lies wholly between it and the one before.

    `booked_m` is what it books to each day, and `doubts` are those of every day that has a part in its period.

    The period's distance is now known, so a day can be off only as far as the others can make up for. Say 30 km were
    missing, one day may be 50 km more, and the rest may be 1 km off in all. Then that day is 29 to 31 km more. What
    is left cancels over the period, so it counts as chance.
    """
    of_all = sum(doubts.values(), NO_DOUBT)
    left = {}
    for day in whole_days:
        own = doubts[day]
        others = of_all - own
        least_m = max(-own.below_m, check.missing_m - others.above_m)
        most_m = min(own.above_m, check.missing_m + others.below_m)
        if least_m <= most_m:
            below_m = booked_m.get(day, 0) - least_m
            above_m = most_m - booked_m.get(day, 0)
        else:  # the ranges cannot explain the reading, which is believed all the same
            below_m = min(own.below_m, others.above_m)
            above_m = min(own.above_m, others.below_m)
        left[day] = by_chance(max(below_m, min(own.below_m, DASHBOARD_M)), max(above_m, min(own.above_m, DASHBOARD_M)))
    return left

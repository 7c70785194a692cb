"""Fixes from cell towers. A parked vehicle that is placed by them hops among the same few spots, with no speed."""

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.distance.gps_state import GpsState, Masts, Slow, Spot, placed
from mileage.distance.parts import Flag
from mileage.distance.steps import NOISE_M

HOP_M = 200
"""Masts are further apart than this."""
MAX_SPOTS = 8
RETURNS, ARRIVALS = 3, 3
"""It takes this many hops in a row to known spots, and this many arrivals at one. A way back has only two."""


def hops(gps: GpsState, last: Point) -> Masts:
    """The spots that the fixes have hopped among so far. At the first hop, that is only the last fix."""
    return gps.masts or Masts([Spot(last, gps.totals(0))])


def is_a_mast(gps: GpsState, masts: Masts, fix: Point) -> bool:
    """Whether the fix is a cell tower's. If so, take back what was measured since the hopping began, and stay there."""
    if (spot := _spot_at(masts, fix)) is None:
        masts.returns = 0
        return False
    spot.arrivals += 1
    masts.returns += 1
    if masts.returns >= RETURNS and max(each.arrivals for each in masts.spots) >= ARRIVALS:
        masts.proven = True
    if not masts.proven:
        return False
    hopped = _since_the_drive(masts.spots)
    if not hopped:
        return False
    parked_at = hopped[0]
    for each in hopped:
        each.totals = parked_at.totals
    gps.count(parked_at.totals - gps.totals(0))
    gps.go_on_from(placed(fix, parked_at.fix))
    gps.slow = Slow(parked_at.fix)
    gps.flags |= Flag.CELL_TOWERS.value
    gps.excursion = gps.second_device = gps.gap = None
    return True


def remember(gps: GpsState, masts: Masts, fix: Point) -> None:
    """Note a hop that was measured as if it had been driven. A new spot joins the list, which keeps the latest few."""
    gps.masts = masts
    if not masts.returns:
        if len(masts.spots) >= MAX_SPOTS:
            masts.proven = False
        masts.spots = [*masts.spots[1 - MAX_SPOTS :], Spot(fix, gps.totals(0))]


def _spot_at(masts: Masts, fix: Point) -> Spot | None:
    return next((spot for spot in masts.spots if chord_m(spot.fix, fix) <= NOISE_M), None)


def _since_the_drive(spots: list[Spot]) -> list[Spot]:
    """The spots that came after the last drive. Two spots in a row that were each seen once are a drive."""
    for index in reversed(range(1, len(spots))):
        if spots[index - 1].arrivals == spots[index].arrivals == 1:
            return spots[index + 1 :]
    return spots

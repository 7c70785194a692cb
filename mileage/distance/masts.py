"""Fixes from cell towers. A parked vehicle that is placed by them hops among the same few spots, with no speed."""

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.distance.gps_state import (
    GpsState,
    Masts,
    Spot,
    placed,
)
from mileage.distance.parts import Flag
from mileage.distance.steps import NOISE_M

HOP_M = 200
"""Masts are further apart than this."""
MAX_SPOTS = 8
RETURNS, ARRIVALS = 3, 3
"""It takes this many hops in a row to known spots, and this many arrivals at one. A way back has only two."""


def hops(gps: GpsState, last: Point) -> Masts:
    return gps.masts or Masts([Spot(last, gps.totals(0))])


def is_a_mast(gps: GpsState, masts: Masts, fix: Point) -> bool:
    """If so, take back what was measured since the hopping began, and stay where it began."""
    if (spot := _spot_at(masts, fix)) is None:
        masts.returns = 0
        return False
    spot.arrivals += 1
    masts.returns += 1
    masts.proven |= masts.returns >= RETURNS and max(each.arrivals for each in masts.spots) >= ARRIVALS
    if not masts.proven or not (hopped := _since_the_drive(masts.spots)):
        return False
    for each in hopped:
        each.totals = hopped[0].totals
    gps.count(hopped[0].totals - gps.totals(0))
    gps.go_on_from(placed(fix, hopped[0].fix))
    gps.flags |= Flag.CELL_TOWERS.value
    gps.excursion = gps.second_device = gps.gap = None
    return True


def remember(gps: GpsState, masts: Masts, fix: Point) -> None:
    """After measuring a hop as if it had been driven."""
    gps.masts = masts
    if not masts.returns:
        masts.proven &= len(masts.spots) < MAX_SPOTS
        masts.spots = [*masts.spots[1 - MAX_SPOTS :], Spot(fix, gps.totals(0))]


def _spot_at(masts: Masts, fix: Point) -> Spot | None:
    return next((spot for spot in masts.spots if chord_m(spot.fix, fix) <= NOISE_M), None)


def _since_the_drive(spots: list[Spot]) -> list[Spot]:
    """Two spots in a row that were each seen once are a drive."""
    drives = [index for index in range(1, len(spots)) if spots[index - 1].arrivals == spots[index].arrivals == 1]
    return spots[drives[-1] + 1 :] if drives else spots

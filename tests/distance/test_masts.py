import pytest

from mileage.distance import masts
from mileage.distance.gps_state import GpsState, Masts, Spot
from mileage.distance.parts import Flag
from mileage.distance.totals import GpsTotals
from tests.distance.measure import fixes, followed, metres
from tests.drives import point


def hopping(*places, speed=None):
    """Ten seconds apart, so that no bend is added. The places are in metres."""
    gps = followed(fixes(*[(10 * index, place / 1000) for index, place in enumerate(places)], speed=speed))
    return gps.seen_mm, gps.flags == Flag.CELL_TOWERS


def test_three_hops_in_a_row_to_known_spots_take_back_the_hopping():
    assert hopping(0, 300, 0, 300) == (metres(900), False)
    assert hopping(0, 300, 0, 300, 0) == (0, True)


def test_a_new_spot_starts_the_count_of_hops_again():
    assert hopping(0, 300, 0, 300, 600, 300, 0) == (metres(1800), False)


def test_a_way_back_along_the_same_spots_is_a_drive():
    assert hopping(0, 300, 600, 900, 600, 300, 0) == (metres(1800), False)


@pytest.mark.parametrize(("apart_m", "expected"), [(201, (0, True)), (199, (metres(796), False))])
def test_masts_are_over_200_metres_apart(apart_m, expected):
    assert hopping(0, apart_m, 0, apart_m, 0) == expected


@pytest.mark.parametrize(("off_m", "found"), [(24, True), (26, False)])
def test_a_mast_is_known_again_within_25_metres(off_m, found):
    assert hopping(0, 300, 0, 300, off_m)[1] == found


def test_hops_with_a_speed_are_a_shuttle():
    assert hopping(0, 300, 0, 300, 0, speed=108) == (metres(1200), False)


def test_the_drive_to_the_masts_is_kept():
    assert hopping(0, 300, 600, 900, 1200, 900, 1200, 900) == (metres(900), True)


def test_once_masts_are_proven_one_return_takes_back_a_hop_to_a_new_one():
    assert hopping(0, 300, 0, 300, 0, -300, 0) == (0, True)


def test_the_last_eight_spots_are_remembered():
    gps = followed(fixes(*[(10 * index, 0.3 * index) for index in range(12)]))
    assert [round(spot.totals.seen_mm / 300_000) for spot in gps.masts.spots] == list(range(4, 12))


@pytest.mark.parametrize(("new_spots", "proven"), [(6, True), (7, False)])
def test_a_ninth_spot_ends_the_proof(new_spots, proven):
    places = [0, 0.3, 0, 0.3, 0, *[-0.3 * (index + 1) for index in range(new_spots)]]
    assert followed(fixes(*[(10 * index, place) for index, place in enumerate(places)])).masts.proven == proven


def test_a_spot_is_no_mast_if_a_drive_came_after_all_the_hopping():
    spots = [Spot(point(0, place_km), GpsTotals(), arrivals) for place_km, arrivals in ((0, 3), (1, 1), (2, 1))]
    gps = GpsState(seen_mm=2_000_000)
    assert not masts.is_a_mast(gps, Masts(spots, proven=True), point(60, 0))
    assert gps.seen_mm == 2_000_000

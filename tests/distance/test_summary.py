"""The second reading that a day offers at either edge, and what its neighbour makes of it."""

import pytest
from msgspec.structs import replace

from mileage.distance.estimate import Estimate
from tests.distance.measure import KM, RULES, days
from tests.drives import point

HOUR, DAY = 3600, 86_400
DRIVE = [point(60 * step, step, odometer=1000 + step) for step in range(11)]


def parked(place_km, reading, *seconds):
    return [point(each, place_km, odometer=reading) for each in seconds]


def offered(points, edge):
    fold = Estimate()
    fold.add(points, RULES)
    edge = getattr(fold.summarise(RULES), edge)
    return edge.reading.value_m / 1000, edge.other and edge.other.value_m / 1000, edge.other_mm / KM, edge.in_doubt


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ([], (1010, None, 0, False)),
        (parked(10, 1030, HOUR), (1010, 1030, 20, True)),
        (parked(11, 1030, HOUR), (1010, 1030, 20 - 1.3, True)),
        (parked(10, 1030, HOUR, HOUR + 60), (1030, 1010, -20, True)),
        (parked(None, 1030, HOUR), (1030, 1010, -20, False)),
        (parked(10, 5, HOUR, HOUR + 150, HOUR + 300), (1010, 5, 0, False)),
    ],
)
def test_a_day_offers_the_reading_on_the_other_side_of_its_last_unseen_rise_or_reset(ending, expected):
    assert offered(DRIVE + ending, "closing") == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(
    ("beginning", "expected"),
    [
        ([], (1000, None, 0, False)),
        (parked(0, 980, -HOUR), (1000, 980, 20, True)),
        (parked(0, 980, -HOUR, 60 - HOUR), (980, 1000, -20, False)),
        (parked(0, 9000, -HOUR, -60), (1000, 9000, 0, False)),
        (parked(0, 5, -HOUR, -60), (1000, 5, 0, False)),
    ],
)
def test_a_day_offers_the_reading_on_the_other_side_of_its_first_unseen_rise_or_reset(beginning, expected):
    assert offered(beginning + DRIVE, "opening") == pytest.approx(expected, abs=0.001)


def graded(points):
    """With readings 50 m higher, since whole kilometres alone would leave so short a day in doubt."""
    finer = [replace(each, odometer_m=each.odometer_m and each.odometer_m + 50) for each in points]
    return [(day.distance_km, day.quality) for day in days(finer)]


@pytest.mark.parametrize("times", [[HOUR], [HOUR, HOUR + 60]])
@pytest.mark.parametrize(("tomorrow", "billed_km"), [(1030, 30), (1010, 10)])
def test_the_next_day_settles_a_doubtful_last_reading(times, tomorrow, billed_km):
    points = DRIVE + parked(10, 1030, *times) + parked(10, tomorrow, DAY, DAY + 60)
    assert graded(points) == [(billed_km, "GOOD"), (0, "GOOD")]


@pytest.mark.parametrize("times", [[-HOUR], [-HOUR, 60 - HOUR]])
@pytest.mark.parametrize(("yesterday", "billed_km"), [(980, 30), (1000, 10)])
def test_the_day_before_settles_a_doubtful_first_reading(times, yesterday, billed_km):
    points = parked(0, yesterday, -DAY, 60 - DAY) + parked(0, 980, *times) + DRIVE
    assert graded(points) == [(0, "GOOD"), (billed_km, "GOOD")]


def test_a_neighbour_without_readings_settles_nothing():
    assert graded(DRIVE + parked(10, 1030, HOUR) + parked(10, None, DAY, DAY + 60)) == [(10, "POOR"), (0, "GOOD")]

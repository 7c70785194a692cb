"""The example in docs/distance.md: 60 km with close fixes, and then 40 km in a silence."""

import pytest

from tests.distance.trips import one_day
from tests.drives import drive, point

HOUR = 3600


@pytest.mark.parametrize(
    ("reads", "figure_and_range_km", "quality"),
    [
        (1.03, (103, 102.9, 103.1), "GOOD"),
        (1.055, (105.5, 99.2, 105.6), "FAIR"),
        (1.1, (100, 100 - 0.6 - 0.44, 100 + 0.84 + 0.44), "GOOD"),
    ],
)
def test_an_odometer_that_reads_high_is_sound_doubted_or_overruled(reads, figure_and_range_km, quality):
    watched = drive(60, odometer=lambda km: 1000 + km * reads)
    parked = [point(HOUR + seconds, 60, 0, 1000 + 60 * reads) for seconds in (10, 20)]
    back = [point(3 * HOUR + seconds, 90, 0, 1000 + 100 * reads) for seconds in (0, 10)]
    day = one_day(watched + parked + back)
    assert (day.distance_km, day.low_km, day.high_km) == pytest.approx(figure_and_range_km, abs=0.05)
    assert day.quality == quality

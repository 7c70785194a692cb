"""The box around a stop never hides an arrival, anywhere on the globe."""

import math
import random

from mileage.distance.pieces import Piece
from mileage.jobs.rules.job import Stop
from mileage.jobs.rules.surroundings import Surroundings

METRES_A_DEGREE = 111_195


def beside(lat, lon, north_m, east_m):
    lon += east_m / METRES_A_DEGREE / math.cos(math.radians(lat))
    return round((lat + north_m / METRES_A_DEGREE) * 1e7), round(((lon + 180) % 360 - 180) * 1e7)


def test_no_way_through_the_radius_is_passed_over():
    rng = random.Random(1)
    for _ in range(2000):
        lat, lon = rng.uniform(-85, 85), rng.choice([179.9999, -179.9999, rng.uniform(-180, 180)])
        radius_m = rng.choice([20, 200, 5000])
        north_m, east_m = (rng.choice([-0.7, 0, 0.7]) * radius_m for _ in range(2))
        on_north_m, on_east_m = (rng.uniform(-3000, 3000) for _ in range(2))
        back = rng.choice([0, 1])
        start = beside(lat, lon, north_m - back * on_north_m, east_m - back * on_east_m)
        end = beside(lat, lon, north_m + on_north_m, east_m + on_east_m)
        box = Surroundings.of(Stop("", beside(lat, lon, 0, 0), radius_m))
        assert not box.is_missed_by(Piece(0, 1, start=start, end=end))


def test_a_way_that_stays_two_km_off_on_any_side_is_passed_over():
    box = Surroundings.of(Stop("", beside(30, 120, 0, 0)))
    for north_m, east_m in [(2000, 0), (-2000, 0), (0, 2000), (0, -2000)]:
        start, end = beside(30, 120, north_m, east_m), beside(30, 120, 2 * north_m, 2 * east_m)
        assert box.is_missed_by(Piece(0, 1, start=start, end=end))

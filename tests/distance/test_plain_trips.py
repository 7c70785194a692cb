"""Nothing is wrong with these, so doubting them would be a fault too."""

import pytest

from tests.distance.trips import about, names, one_day, trip, verdict

FORTY_KM = {
    "straight": [(40, 60, 70)],
    "out and back": [(20, 60, 200), (20, 60, 20)],
    "square": [(10, 60, bearing) for bearing in (0, 90, 180, 270)],
    "two trips": [(20, 60, 300), (30, 0, 0), (20, 60, 300)],
}


@pytest.mark.parametrize("shape", FORTY_KM)
@pytest.mark.parametrize(
    ("every_s", "speeds", "odometer"),
    [(20, True, None), (30, False, None), (60, True, 5000), (300, False, None), (600, False, 5000)],
)
def test_an_undisturbed_trip_is_right_and_good(shape, every_s, speeds, odometer):
    assert verdict(one_day(trip(FORTY_KM[shape], every_s, speeds, odometer))) == (about(40), "GOOD")


@pytest.mark.parametrize("speeds", [True, False])
def test_a_fix_every_second_round_a_block_is_right_and_good(speeds):
    block = [(1, 30, bearing) for bearing in (45, 135, 225, 315)]
    assert verdict(one_day(trip(block, 1, speeds))) == (about(2), "GOOD")


@pytest.mark.parametrize("speeds", [True, False])
def test_fixes_ten_minutes_apart_with_no_odometer_are_called_a_guess(speeds):
    day = one_day(trip(FORTY_KM["square"], 600, speeds))
    assert names(day, "guessed")
    assert day.quality != "GOOD"


@pytest.mark.parametrize(("kmh", "every_s", "minutes"), [(15, 1, 10), (40, 1, 10), (15, 5, 60), (40, 5, 60)])
def test_without_speeds_a_steady_drive_is_all_driving_time(kmh, every_s, minutes):
    day = one_day(trip([(minutes, kmh, 45)], every_s, speeds=False))
    assert day.driving_time.total_seconds() == pytest.approx(minutes * 60, abs=10)
    assert verdict(day) == (about(kmh * minutes / 60), "GOOD")


@pytest.mark.parametrize("shape", FORTY_KM)
def test_an_undisturbed_trip_with_speeds_two_minutes_apart_is_right_and_at_least_fair(shape):
    day = one_day(trip(FORTY_KM[shape], 120))
    assert day.distance_km == about(40)
    assert day.low_km <= 40 <= day.high_km
    assert day.quality == ("FAIR" if shape == "two trips" else "GOOD")  # it stops and starts somewhere within a step

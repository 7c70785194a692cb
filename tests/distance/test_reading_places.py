"""Where readings lie. Times are minutes since noon, so today is from minute -720 to 720."""

import pytest

from mileage.distance.dashboard import Amount, Dashboard
from mileage.distance.reading_places import Basis, Place, Witnesses, places
from tests.distance.timelines import at, minute_of, seen, silence, timeline

KM = 1000
WITH_A_SILENCE = seen(0, 100, 100 * KM), silence(100, 700, 400 * KM), seen(700, 710, 10 * KM)
"""By time, the silence has 200 km on each side of minute 400."""
ONE_DRIVE = seen(-1000, 60), seen(60, 160, 100 * KM), seen(160, 1000)
"""The vehicle stands, but for 100 km from 13:00 today."""


def timed(minute, km, **fields):
    return Dashboard(at(minute), at(minute), round(km * KM), **fields)


def dated(km):
    return Dashboard(at(-720), at(720), km * KM)


def placed(pieces, *readings, terminal=None, adjusted=()):
    """Each reading's minute, the km that it pins and the km that are unsure. `terminal` has km by minute."""
    by_instant = {at(minute): km * KM for minute, km in (terminal or {}).items()}
    amounts = [Amount.at(at(minute), km * KM) for minute, km in adjusted]
    source = Witnesses(timeline(*pieces), timeline(*pieces), by_instant.get, amounts)
    return [
        (round(minute_of(place.time_ms), 3), place.pinned_m and place.pinned_m / KM, place.unsure_m / KM)
        for place in places(readings, source)
    ]


def pins(*readings, **witnesses):
    return [pinned_km for _, pinned_km, _ in placed(WITH_A_SILENCE, *readings, **witnesses)]


def test_a_reading_among_reports_or_at_a_silences_end_lies_at_its_own_time():
    readings = timed(50, 0), timed(100, 70), timed(700, 90), timed(900, 99)
    assert placed(WITH_A_SILENCE, *readings) == [(50, None, 0), (100, None, 0), (700, None, 0), (900, None, 0)]
    assert placed(WITH_A_SILENCE) == []


@pytest.mark.parametrize(("km", "pinned_km"), [(90, 0), (100, 0), (250, 150), (500, 400), (520, 400)])
def test_the_reading_before_says_how_much_of_a_silence_had_been_driven(km, pinned_km):
    assert placed(WITH_A_SILENCE, timed(0, 0), timed(400, km)) == [(0, None, 0), (400, pinned_km, 0)]


def test_so_does_the_reading_after():
    assert pins(timed(400, 0), timed(710, 60)) == [350, None]


def test_a_neighbour_that_fits_goes_before_one_that_does_not_and_else_the_earlier_goes_first():
    assert pins(timed(0, 0), timed(400, 700), timed(710, 760)) == [None, 350, None]
    assert pins(timed(0, 0), timed(400, 501), timed(710, 561)) == [None, 400, None]
    assert pins(timed(0, 0), timed(400, 200), timed(710, 260)) == [None, 100, None]


def test_readings_in_one_silence_place_each_other_in_turn():
    assert pins(timed(300, 0), timed(400, 30), timed(500, 100), timed(710, 210)) == [200, 230, 300, None]


def test_no_pin_takes_over_200_kmh():
    assert pins(timed(0, 0), timed(130, 400)) == [None, 100]
    assert pins(timed(0, 0), timed(670, 100)) == [None, 300]


@pytest.mark.parametrize("terminal", [{100: 5000}, {700: 5400}, {100: 90_000, 700: 5400}])
def test_a_lone_reading_pins_a_silence_by_the_terminals_odometer_at_either_end(terminal):
    assert pins(timed(400, 5070), terminal=terminal) == [70]


def test_a_terminal_that_counts_otherwise_than_the_dashboard_tells_nothing():
    assert [pins(timed(400, km), terminal={100: 5000}) for km in (4998, 4999, 5401, 5402)] == [
        [None],
        [0],
        [400],
        [None],
    ]


def test_a_neighbour_goes_before_the_terminal_only_if_reports_reach_all_the_way_to_it():
    assert pins(timed(0, 4950), timed(400, 5070), terminal={100: 5000}) == [None, 20]
    assert pins(timed(-60, 4950), timed(400, 5070), terminal={100: 5000}) == [None, 70]
    assert pins(timed(-60, 4950), timed(400, 5070)) == [None, 20]


def test_a_new_odometer_is_not_placed_by_the_reading_before():
    assert pins(timed(0, 0), timed(400, 250, restarts=True)) == [None, None]


@pytest.mark.parametrize(("apart_km", "expected"), [(50, [200, 250]), (300, [100, 400]), (450, [0, 400])])
def test_with_nothing_else_to_go_by_the_first_lies_as_near_its_share_by_time_as_lets_the_next_fit(apart_km, expected):
    assert pins(timed(400, 0), timed(600, apart_km)) == expected


def test_what_was_adjusted_between_two_readings_is_not_in_the_silence():
    assert pins(timed(0, 0), timed(400, 250), adjusted=[(-1, 7), (0, 30), (400, 9)]) == [None, 120]


@pytest.mark.parametrize(("km", "minute"), [(0, 0), (30, 90), (100, 160), (130, 160)])
def test_a_date_lies_where_it_fits_and_stays_unsure(km, minute):
    assert placed(ONE_DRIVE, timed(-900, 0), dated(km))[1] == (minute, None, 100)


def test_a_date_that_the_terminal_places_is_sure_unless_a_neighbour_has_put_it_elsewhere():
    assert placed(ONE_DRIVE, dated(5030), terminal={-720: 5000}) == [(90, None, 0)]
    assert placed(ONE_DRIVE, timed(-900, 4999), dated(5030), terminal={-720: 5000})[1] == (91, None, 0)
    assert placed(ONE_DRIVE, timed(-900, 4998), dated(5030), terminal={-720: 5000})[1] == (92, None, 100)


def test_a_lone_date_lies_at_noon_and_two_with_no_driving_share_the_day():
    assert placed(ONE_DRIVE, dated(0)) == [(0, None, 100)]
    assert placed([seen(-1000, -900)], dated(0), dated(80)) == [(-240, None, 0), (240, None, 0)]


def test_two_readings_of_a_date_in_one_silence_each_pin_it():
    pieces = seen(-1000, -900), silence(-900, 900, 400 * KM)
    assert placed(pieces, timed(-1000, 0), dated(50), dated(300))[1:] == [(-240, 50, 400), (240, 300, 400)]


def test_a_date_that_fits_the_end_of_a_silence_leaves_it_shared_by_time():
    assert placed(WITH_A_SILENCE, timed(-900, 0), dated(500))[1] == (700, None, 510)


@pytest.mark.parametrize(
    ("adjusted", "km", "minute"),
    [((110, -40), 55, 155), ((110, -40), 5, 65), ((110, 40), 100, 120), ((600, 40), 140, 660), ((600, 40), 100, 160)],
)
def test_a_date_lies_on_the_side_of_an_adjustment_where_it_fits(adjusted, km, minute):
    assert placed(ONE_DRIVE, timed(-900, 0), dated(km), adjusted=[adjusted])[1][0] == minute


def test_placing_goes_on_from_a_stored_place_as_it_would_from_the_readings_before_it():
    source = Witnesses(timeline(*WITH_A_SILENCE), timeline(*WITH_A_SILENCE), lambda _: None)
    readings = [timed(100, 1000, entry=1), timed(300, 1150, entry=2), timed(500, 1180, entry=3)]
    second = Place(2, at(300), pinned_m=150 * KM, basis=Basis.FITS_EARLIER, offset_m=150 * KM)
    third = Place(3, at(500), pinned_m=180 * KM, basis=Basis.FITS_EARLIER, offset_m=180 * KM)
    assert places(readings, source) == [Place(1, at(100), basis=Basis.OWN_TIME), second, third]
    assert places(readings[1:], source, first=second) == [second, third]
    assert not places(readings[1:], source)[0].stands_for_earlier_readings

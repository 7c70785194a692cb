import pytest

from mileage.distance.doubt import NO_DOUBT
from mileage.distance.drives import stands
from mileage.distance.trips import Trip, trips
from tests.distance.timelines import CALENDAR, MINUTE_MS, at, minute_of, seen, silence, timeline


def cut(*pieces, period=(-720, 720)):
    """With stops of five minutes."""
    return list(trips(timeline(*pieces), *map(at, period), 5 * MINUTE_MS, CALENDAR))


def brief(found):
    return [(minute_of(trip.start_ms), minute_of(trip.end_ms), trip.metres) for trip in found]


def test_a_vehicle_stands_below_two_kilometres_an_hour():
    assert stands(seen(0, 3, 99))
    assert not stands(seen(0, 3, 100))


def test_a_stop_of_five_minutes_ends_a_trip_and_a_shorter_one_does_not():
    assert brief(cut(seen(0, 5, 900), seen(5, 9, 10), seen(9, 12, 600))) == [(0, 12, 1510)]
    assert brief(cut(seen(0, 5, 900), seen(5, 9, 10), seen(9, 10), seen(10, 12, 600))) == [(0, 5, 910), (10, 12, 600)]


def test_a_silence_ends_a_trip_if_its_metres_leave_time_for_a_stop():
    """At 20 km/h, 5 km take 15 minutes."""
    assert brief(cut(seen(0, 5, 900), silence(5, 24, 5000), seen(24, 30, 600))) == [(0, 30, 6500)]
    assert brief(cut(seen(0, 5, 900), silence(5, 25, 5000), seen(25, 30, 600))) == [
        (0, 5, 900),
        (5, 25, 5000),
        (25, 30, 600),
    ]


@pytest.mark.parametrize(("metres", "expected"), [(1000, [(0, 5, 1900)]), (1001, [(0, 5, 900), (5, 60, 1001)])])
def test_up_to_a_kilometre_in_an_unseen_stop_is_no_trip(metres, expected):
    assert brief(cut(seen(0, 5, 900), silence(5, 60, metres))) == expected


@pytest.mark.parametrize(("metres", "expected"), [(199, [(0, 5, 1099)]), (200, [(0, 5, 900), (20, 21, 200)])])
def test_shunting_counts_toward_the_trip_before_it(metres, expected):
    assert brief(cut(seen(0, 5, 900), seen(5, 20), seen(20, 21, metres))) == expected


def test_shunting_before_the_first_trip_counts_toward_that():
    pieces = seen(0, 1, 150), seen(1, 20), seen(20, 25, 900), seen(25, 40), seen(40, 45, 700)
    assert brief(cut(*pieces)) == [(20, 25, 1050), (40, 45, 700)]


def test_a_day_of_nothing_but_shunting_is_one_short_trip():
    found = cut(seen(0, 1, 150), seen(1, 20), seen(20, 21, 100), seen(21, 800), seen(800, 805, 900), period=(0, 2160))
    assert brief(found) == [(0, 21, 250), (800, 805, 900)]
    assert [trip.is_short for trip in found] == [True, False]


def test_a_trip_across_midnight_is_found_whole_from_both_days_and_its_parts_add_up():
    pieces = seen(710, 717, 900), seen(717, 721), seen(721, 730, 800), seen(730, 740), seen(740, 745, 700)
    (trip,) = cut(*pieces)
    assert brief([trip]) == [(710, 730, 1700)]
    assert brief(cut(*pieces, period=(720, 2160))) == [(710, 730, 1700), (740, 745, 700)]
    parts = [trip.within(at(-720), at(720)), trip.within(at(720), at(2160))]
    assert brief(parts) == [(710, 720, 900), (720, 730, 800)]


def test_the_start_of_a_drive_is_found_however_long_ago_it_was():
    pieces = [seen(minute, minute + 2, 2000) for minute in range(0, 4000, 2)]
    assert brief(cut(*pieces, period=(3600, 5040))) == [(0, 4000, 4_000_000)]


def test_a_short_move_across_midnight_counts_toward_a_trip_of_each_day():
    pieces = seen(0, 5, 900), seen(5, 620), silence(620, 1020, 800), seen(1020, 1030, 5000)
    assert brief(cut(*pieces, period=(-720, 2160))) == [(0, 5, 1100), (1020, 1030, 5600)]
    assert brief(cut(*pieces)) == [(0, 5, 1100)]
    assert brief(cut(*pieces, period=(720, 2160))) == [(1020, 1030, 5600)]


def test_what_is_pinned_to_the_ends_of_a_silence_belongs_to_the_drives_beside_it():
    night = silence(10, 600, 7000, pins=((at(15), 5000), (at(598), 5000)))
    assert brief(cut(seen(0, 10, 9000), night, seen(600, 610, 8000))) == [(0, 15, 14_000), (598, 610, 10_000)]


def test_up_to_a_kilometre_that_is_pinned_before_a_stop_is_no_trip():
    night = silence(10, 600, 1000, pins=((at(598), 0),))
    assert brief(cut(seen(0, 10, 9000), night, seen(600, 630))) == [(0, 10, 10_000)]


def test_a_slow_vehicle_that_reports_every_ten_minutes_makes_one_trip_and_none_of_it_is_estimated():
    waits = [silence(minute, minute + 10, 1300, doubt=NO_DOUBT) for minute in range(0, 60, 10)]
    (trip,) = cut(*waits, silence(60, 70, doubt=NO_DOUBT))
    assert brief([trip]) == [(0, 60, 7800)]
    assert trip.estimated_m == 0


@pytest.mark.parametrize(("speed_kmh", "count"), [(15, 1), (17, 3), (0, 3)])
def test_a_slow_silence_holds_no_stop_if_it_has_the_speed_that_it_ends_with(speed_kmh, count):
    """5.25 km in 21 minutes are 15 km/h."""
    unseen = silence(10, 31, 5250, speed_m_per_h=1000 * speed_kmh, doubt=NO_DOUBT)
    assert len(cut(seen(0, 10, 2500), unseen, seen(31, 41, 2500))) == count


def test_a_trip_that_starts_at_midnight_belongs_to_the_new_day():
    assert cut(seen(720, 725, 900)) == []
    assert brief(cut(seen(720, 725, 900), period=(720, 2160))) == [(720, 725, 900)]


def test_a_trip_says_where_its_metres_came_from_and_how_many_are_estimated():
    trip = Trip([seen(0, 1, 900, source="a", guessed_m=30), silence(1, 7, 4000, source="b")], [silence(7, 60, 5)])
    assert trip.sources == {"a": 900, "b": 4000, "": 5}
    assert trip.estimated_m == 4035


def test_idling_is_standing_where_positions_show_it_and_the_speed_agrees():
    standing = [seen(1, 2), seen(2, 4, speed_m_per_h=1999), seen(4, 8, speed_m_per_h=2000), seen(8, 16, placed=False)]
    assert Trip([seen(0, 1, 900), *standing]).idle_ms == 3 * MINUTE_MS


def test_the_top_speed_is_the_highest_that_was_reported():
    assert Trip([seen(0, 1, 5000), seen(1, 2, 900, speed_m_per_h=61_500)]).top_speed_kmh == 61.5


def test_with_no_speeds_the_top_speed_is_the_best_over_half_a_minute():
    pieces = [seen(0, 0.25, 100), seen(0.25, 0.5, 500), seen(0.5, 1, 400), silence(1, 1.25, 9000), seen(1.25, 2, 600)]
    assert Trip(pieces).top_speed_kmh == 72
    assert Trip([silence(0, 10, 9000)]).top_speed_kmh is None


def test_a_trips_surest_instant_is_when_it_was_first_seen_moving():
    pieces = [silence(0, 10, 9000), seen(10, 12), seen(12, 14, 900), seen(14, 18, 900), seen(18, 19, 900)]
    assert Trip(pieces).surest_ms == at(12)
    assert Trip(pieces[:1]).surest_ms == at(5)


def test_drift_is_no_trip_however_far_it_goes_and_however_long_its_pieces_are():
    assert brief(cut(seen(0, 5, 900), seen(5, 605, 3000))) == [(0, 5, 3900)]
    assert brief(cut(seen(0, 5, 900), *(seen(minute, minute + 1, 5) for minute in range(5, 605)))) == [(0, 5, 3900)]

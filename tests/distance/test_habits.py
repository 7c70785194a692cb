from datetime import date

from mileage.distance.habits import dates_from, missed


def june(day):
    """The 1st is a Monday."""
    return date(2026, 6, day)


def known(*km):
    return {june(day): 1000 * each for day, each in enumerate(km, 1)}


def test_a_vehicle_that_stands_at_weekends_misses_only_its_working_days():
    week = known(100, 100, 100, 100, 100, 0, 2)
    assert missed(week, dates_from(june(13), june(14))) == (0, 0)
    assert missed(week, dates_from(june(12), june(15))) == (200_000, 200_000)


def test_the_most_lies_two_standard_deviations_above_the_usual():
    """Four days of 100 km, give or take 20, are 400 km, give or take 40."""
    assert missed(known(80, 120), dates_from(june(3), june(6))) == (400_000, 480_000)


def test_a_vehicle_that_has_never_moved_misses_nothing():
    assert missed(known(0, 0), [june(3)]) == (0, 0)
    assert missed({}, [june(3)]) == (0, 0)

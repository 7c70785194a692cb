"""How the stretch between two days is measured, before a silence is shared out.

Times are seconds from the midnight that ends the first day.
"""

import pytest

from mileage.distance.between_days import Link, all_shares
from mileage.distance.estimate import Estimate
from mileage.distance.figure import figure, reasons
from tests.distance.measure import RULES, km
from tests.distance.timelines import CALENDAR
from tests.drives import at, drive, point, sound

MIDNIGHT = at("2026-06-03T00:00")
HOUR, DAY = 3600, 86_400
CARRIED = "includes distance driven during a silence that began on an earlier day"


def report(seconds, place=None, odometer=None, speed=None):
    return point(seconds, place, speed, odometer, start=MIDNIGHT)


class Measured:
    def __init__(self, measured):
        self.parts = {name: getattr(measured, f"{name}_m") / 1000 for name in ("odometer", "gps", "guessed", "carried")}
        self.carried_km = measured.carried_m / 1000
        self.distance_km = measured.distance_m / 1000
        self.reasons = tuple(map(str, reasons(measured.flags)))


def days(points):
    links = []
    for day, of_day in CALENDAR.split(points).items():
        estimate = Estimate()
        estimate.add(of_day, RULES)
        links.append(Link(day, estimate.summarise(RULES), RULES))
    chain = [link for link in links if link.summary.has_edges]
    shares = dict(zip((link.date for link in chain), all_shares(chain, CALENDAR), strict=True))
    return [Measured(figure(link.summary, *shares.get(link.date, (None, None)))) for link in links]


def parts_by_day(points):
    return [day.parts for day in days(points)]


def test_a_step_across_midnight_is_split_by_time():
    assert parts_by_day([report(-60, 0), report(120, 3)]) == [km(gps=1), km(gps=2)]


def test_a_move_at_speed_zero_across_midnight_is_not_lost():
    assert parts_by_day([report(-60, 0, speed=0), report(120, 0.3, speed=0)]) == [km(gps=0.1), km(gps=0.2)]


def test_a_silence_of_over_five_minutes_is_measured_with_the_day_of_return():
    assert parts_by_day([report(-100, None, 1000), report(200, None, 1003)]) == [km(odometer=1), km(odometer=2)]
    assert parts_by_day([report(-100, None, 1000), report(201, None, 1003)]) == [km(), km(carried=3)]
    assert parts_by_day([report(-100, 0), report(200, 3)]) == [km(gps=1), km(gps=2)]
    assert parts_by_day([report(-100, 0), report(201, 3)]) == [km(), km(carried=3 * 1.3)]


def test_the_split_runs_between_the_nearest_points_of_either_kind():
    track = [report(-HOUR, 0), report(-60, None, 1000), report(120, None, 1003), report(HOUR, 3)]
    assert parts_by_day(track) == [km(odometer=1), km(odometer=2)]


def test_a_guess_is_carried_whole_even_when_unusable_readings_lie_close_to_midnight():
    track = [report(-HOUR, 0), report(-60, None, 1000), report(120, None, 5), report(HOUR, 10)]
    assert parts_by_day(track) == [km(), km(carried=10 * 1.3)]


def test_a_day_with_nothing_usable_is_passed_over():
    track = [report(-HOUR, None, 1000), report(HOUR), report(DAY + HOUR, None, 1050)]
    assert parts_by_day(track) == [km(), km(), km(carried=50)]


def test_a_carry_counts_as_guessed_unless_the_odometer_measured_it():
    def reasons(before, after):
        return days([report(-HOUR, 0, before), report(HOUR, 10, after), report(HOUR + 10, 10, after)])[1].reasons

    assert reasons(1000, 1012) == (CARRIED,)
    assert reasons(None, None) == ("over 25% is guessed across gaps", CARRIED)


@pytest.mark.parametrize(("rise_km", "carried_km"), [(-2.001, 1.3), (-2, 0), (266.8, 266.8), (266.9, 1.3)])
def test_gps_replaces_a_fall_of_over_two_kilometres_or_an_impossible_rise(rise_km, carried_km):
    # In two hours: 5 min at 200 km/h, 115 min at 130 km/h and one step are 266.83 km.
    assert parts_by_day([report(-HOUR, 0, 1000), report(HOUR, 1, 1000 + rise_km)]) == [km(), km(carried=carried_km)]


@pytest.mark.parametrize(
    ("seconds", "carried_km"), [((-70, -60, HOUR, HOUR + 10), 13), ((-70, -60, HOUR), 0), ((-60, HOUR, HOUR + 10), 0)]
)
def test_a_move_overrules_a_standing_counter_only_if_both_its_ends_are_confirmed(seconds, carried_km):
    assert parts_by_day([report(s, 10 * (s > 0), 1000) for s in seconds]) == [km(), km(carried=carried_km)]


def overnight(first_unit, second_unit, second_km=12):
    """Two days' drives, between which the vehicle does not move and its counter rises by 10."""
    first = drive(12, odometer=lambda at: 1000 + (at - 12) / first_unit, every_s=60)
    second = drive(second_km, MIDNIGHT + 43_200_000, 12, lambda at: 1010 + (at - 12) / second_unit, every_s=60)
    return days(first + second)[1].carried_km


def test_the_rise_is_measured_in_the_unit_that_both_days_proved():
    assert [overnight(1, 1), overnight(10, 10)] == [10, 100]


def test_a_rise_between_different_units_is_not_believed():
    assert [overnight(1, 10), overnight(10, 1)] == [0, 0]


def test_a_day_too_short_to_prove_a_unit_takes_its_neighbours():
    assert [overnight(10, 1, second_km=1), overnight(10, 1, second_km=4)] == [100, 0]
    lone_reading = [report(-HOUR, 0, 990)]
    tenths = drive(12, MIDNIGHT + 43_200_000, odometer=lambda at: 1000 + at / 10, every_s=60)
    assert days(lone_reading + tenths)[1].carried_km == 100


def test_a_counter_frozen_all_day_is_not_measured_from():
    track = drive(10, odometer=lambda at: 1000) + drive(5, MIDNIGHT + 43_200_000, 10, sound)
    assert parts_by_day(track) == [km(gps=10), km(odometer=5)]


@pytest.mark.parametrize(
    ("rise_km", "expected"),
    [(10, [km(gps=1), km(gps=3, carried=10 - 4)]), (2, [km(gps=1 / 2), km(gps=3 / 2)]), (1.4, [km(gps=1), km(gps=3)])],
)
def test_gps_distance_beyond_the_readings_is_made_up_or_cut_to_the_rise_unless_the_counter_stalled(rise_km, expected):
    # Under 4 * 0.75 - 1.5 km, the counter has stalled.
    track = [report(-HOUR, 0, 1000), report(-HOUR + 60, 1), report(HOUR, 1), report(HOUR + 60, 4, 1000 + rise_km)]
    assert parts_by_day(track) == expected


@pytest.mark.parametrize(("rise_km", "expected"), [(12, km(gps=1, guessed=11)), (0.4, km(gps=0.4))])
def test_guesses_are_cut_before_measurements(rise_km, expected):
    evening = [report(-2 * HOUR, 0, 1000), report(-2 * HOUR + 60, 1), report(-HOUR, 11)]  # 1 km seen, 13 guessed
    assert parts_by_day([*evening, report(HOUR, 11, 1000 + rise_km)]) == [expected, km()]


def without_readings(between, return_day, rise_km):
    """A kilometre each day and a kilometre each night. Only the first and the last point have a reading."""
    places = [(day * DAY - HOUR, 2 * index) for index, day in enumerate([0, *between, return_day])]
    places = [(seconds + 60 * step, place + step) for seconds, place in places for step in (0, 1)]
    return [report(*places[0], 1000), *(report(*each) for each in places[1:-1]), report(*places[-1], 1000 + rise_km)]


@pytest.mark.parametrize("between", [[1], [1, 2], [1, 2, 3]])
@pytest.mark.parametrize("earlier", [[], [report(-2 * DAY, 0, 1000)], [report(-3 * DAY, 0), report(-2 * DAY, 0)]])
def test_when_readings_return_the_days_add_up_to_the_rise(earlier, between):
    result = days(earlier + without_readings(between, 5, 50))
    assert sum(day.distance_km for day in result) == pytest.approx(50, abs=0.003)
    assert result[-1].reasons[0] == CARRIED


@pytest.mark.parametrize(
    ("return_day", "rise_km", "carried_km"), [(31, 50, 50 - 3 - 1.3), (32, 50, 1.3), (2, 4, 1.3), (2, -500, 1.3)]
)
def test_returning_readings_only_add_and_reach_back_31_days(return_day, rise_km, carried_km):
    assert parts_by_day(without_readings([1], return_day, rise_km))[-1] == km(gps=1, carried=carried_km)


def test_what_gps_missed_is_carried_even_across_a_short_midnight_step():
    track = [report(-DAY - HOUR, 0, 1000), report(-60, 0), report(120, 3, 1050)]
    assert parts_by_day(track) == [km(), km(), km(carried=50)]


def test_nothing_lies_between_a_day_with_only_positions_and_one_with_only_readings():
    assert parts_by_day([report(-HOUR, 0), report(HOUR, None, 1000), report(DAY + HOUR, 10)]) == [km()] * 3


def test_a_day_never_reaches_back_past_a_day_with_readings():
    track = [report(-HOUR, None, 1000), report(HOUR, None, 90_000), report(DAY + HOUR, None, 1050)]
    assert parts_by_day(track) == [km()] * 3


def test_later_days_do_not_change_what_returning_readings_carry():
    track = [*without_readings([1], 2, 50), report(3 * DAY, 15)]
    assert parts_by_day(track)[2] == km(gps=1, carried=50 - 3 - 1.3)


@pytest.mark.parametrize(
    ("reading", "moved_km", "reason"), [(1010, 50, "stood still"), (5, 0, "reset"), (9000, 0, "reset")]
)
def test_a_counter_that_fails_overnight_is_named_on_the_later_day(reading, moved_km, reason):
    evening = drive(10, MIDNIGHT - HOUR * 1000, odometer=sound, every_s=60)
    morning = drive(5, MIDNIGHT + HOUR * 1000, 10 + moved_km, lambda at_km: reading + at_km - 10 - moved_km, 60)
    first, second = days(evening + morning)
    assert not any("odometer" in each for each in first.reasons)
    assert reason in second.reasons[0]


@pytest.mark.parametrize(("driven_km", "billed_km"), [(5, 4), (0.5, 0)])
def test_after_a_flicker_overnight_the_same_kilometre_is_not_billed_again(driven_km, billed_km):
    values = [(-HOUR - 600, 1000), (-HOUR, 1010), (HOUR, 1009), (HOUR + 600, 1009 + driven_km)]
    points = [point(seconds, None, odometer=value, start=MIDNIGHT) for seconds, value in values]
    assert parts_by_day(points) == [km(odometer=10), km(odometer=billed_km)]

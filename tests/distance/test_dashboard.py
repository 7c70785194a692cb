"""Dashboard readings against a timeline. Times are minutes since noon, so midnights are minutes 720, 2160 and 3600."""

from itertools import permutations

import pytest

from mileage.distance import dashboard, released_readings
from mileage.distance.dashboard import Amount, Check, Dashboard, in_order, is_possible
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.figure import Figure
from tests.distance.timelines import CALENDAR, TODAY, TOMORROW, at, minute_of, seen, silence, timeline

KM = 1000
HOUR_MS = 3_600_000
TWO_DAYS = seen(0, 100, 100 * KM), silence(100, 1440, by_odometer=True), seen(1440, 1740, 300 * KM)
"""100 km today and 300 tomorrow, with a night between in which the odometer stood."""


def checked(pieces, minutes, rise_km, adjustments=(), stood=()):
    period = at(minutes[0]), at(minutes[1])
    standstills = [(at(start), at(end)) for start, end in stood]
    return dashboard.check(timeline(*pieces)(*period), period, round(rise_km * KM), adjustments, CALENDAR, standstills)


def settled(pieces, minutes, rise_km, stood=()):
    """Each amount's km, after the minutes that share it, or else after the minute that it lies just before."""
    amounts = dashboard.settlement(checked(pieces, minutes, rise_km, stood=stood), timeline(*pieces), CALENDAR)
    found = []
    for from_ms, until_ms, metres in amounts:
        when = minute_of(until_ms) if until_ms == from_ms + 1 else (minute_of(from_ms), minute_of(until_ms))
        found.append((when, metres / KM))
    return found


def timed(minute, km, **fields):
    return Dashboard(at(minute), at(minute), km * KM, **fields)


def dated(km, **fields):
    return Dashboard(at(-720), at(720), km * KM, **fields)


def test_a_check_counts_each_days_part_and_the_adjustments_from_its_first_instant_up_to_its_last():
    adjustments = [Amount.at(at(minute), km * KM) for minute, km in ((39, 1), (40, 2), (720, 4), (1500, 8))]
    check = checked(TWO_DAYS, (40, 1500), 130, adjustments)
    assert (check.counted, check.missing_m) == ({TODAY: 62 * KM, TOMORROW: 64 * KM}, 4 * KM)


def test_a_check_has_each_days_doubt_unless_one_has_no_range():
    doubted = seen(0, 100, KM, doubt=Doubt(10, 20))
    assert checked([doubted], (-5, 50), 1).doubts == {TODAY: Doubt(5, 10)}
    assert checked([doubted, seen(100, 110)], (0, 110), 1).doubts is None


@pytest.mark.parametrize(
    ("rise_m", "counted_m", "agrees"),
    [(10_000, 9000, True), (10_000, 11_001, False), (100_000, 102_000, True), (100_000, 97_999, False)],
)
def test_a_reading_agrees_within_a_kilometre_or_two_percent(rise_m, counted_m, agrees):
    assert Check(0, 1, rise_m, {TODAY: counted_m}, None).agrees is agrees


@pytest.mark.parametrize(
    ("counted_km", "doubt", "unseen_hours", "least_km", "most_km"),
    [
        (500, NO_DOUBT, 0, 400, 600),
        (3000, NO_DOUBT, 0, 2700, 3300),
        (500, Doubt(20_000_000, 50_000_000), 0, 380, 650),
        (500, NO_DOUBT, 10, 400, 1200),
    ],
)
def test_it_is_contradicted_a_tenth_and_100_km_beyond_what_may_have_been_driven(
    counted_km, doubt, unseen_hours, least_km, most_km
):
    rises_m = least_km * KM - 1, least_km * KM, most_km * KM, most_km * KM + 1
    unseen = [(HOUR_MS, (1 + unseen_hours) * HOUR_MS)]
    checks = [Check(0, 1, rise_m, {TODAY: counted_km * KM}, {TODAY: doubt}, unseen) for rise_m in rises_m]
    assert [check.is_contradicted for check in checks] == [True, False, False, True]
    assert [check.is_borne_out for check in checks] == [False, True, not unseen_hours, False]


@pytest.mark.parametrize(
    ("between", "unseen_minutes"),
    [(silence(0, 2160), 2190), (silence(0, 2159), 31), (silence(0, 2160, by_odometer=True), 30), (seen(0, 2160), 30)],
)
def test_nobody_looks_outside_the_reports_or_in_36_silent_hours_with_no_odometer(between, unseen_minutes):
    assert checked([between], (-10, 2180), 0).unseen_ms == unseen_minutes * 60_000


@pytest.mark.parametrize(
    ("rise_km", "expected"),
    [(400, []), (440, [(720, 10), (1800, 30)]), (200, [(720, -50), (1800, -150)]), (400.001, [(1800, 0.001)])],
)
def test_an_error_of_measuring_is_shared_by_the_days_km_and_lies_at_their_ends(rise_km, expected):
    assert settled(TWO_DAYS, (0, 1800), rise_km) == expected


def test_less_than_a_dashboard_shows_is_never_unseen_driving():
    assert settled([seen(0, 10, 2 * KM)], (0, 3000), 3) == [(720, 1)]
    assert settled([seen(0, 10)], (0, 3000), 1) == [(3000, 1)]


def test_what_a_dead_terminal_missed_is_shared_over_the_time_since_its_last_report():
    pieces = [seen(0, 60, 10 * KM), silence(60, 120), seen(120, 360, 90 * KM)]
    assert settled(pieces, (0, 2520), 700) == [((360, 720), 100), ((720, 2160), 400), ((2160, 2520), 100)]
    assert settled(pieces, (0, 2520), 106) == [((360, 720), 1), ((720, 2160), 4), ((2160, 2520), 1)]
    assert settled(pieces, (0, 2519), 106) == [(720, 6)]


def test_unseen_driving_goes_to_the_likeliest_silences_that_have_time_for_it():
    """At 200 km/h, ten minutes hold 33 km and a dashboard's rounding one more."""
    pieces = [
        silence(0, 10, by_odometer=True, doubt=Doubt(0, 5_000_000)),
        silence(10, 20, doubt=NO_DOUBT),
        silence(20, 30, by_odometer=True, doubt=NO_DOUBT),
        seen(30, 100),
    ]
    assert settled(pieces, (0, 100), 34) == [((0, 10), 34)]
    assert settled(pieces, (0, 100), 36) == [((0, 10), 18), ((10, 20), 18)]
    assert settled(pieces, (0, 100), 90) == [((0, 10), 30), ((10, 20), 30), ((20, 30), 30)]
    assert settled(pieces, (0, 100), 102) == [(100, 102)]


def test_a_long_silence_hides_it_before_a_short_one_though_the_odometer_stood():
    pieces = [silence(0, 720), silence(720, 3600, by_odometer=True)]
    assert settled(pieces, (0, 3600), 80) == [((720, 2160), 40), ((2160, 3600), 40)]


def test_nothing_is_settled_into_a_standstill_while_there_is_other_time():
    assert settled(TWO_DAYS, (0, 1800), 440, stood=[(600, 900)]) == [(600, 10), (1800, 30)]
    assert settled([seen(0, 10)], (10, 700), 50, stood=[(110, 600)]) == [((10, 110), 25), ((600, 700), 25)]
    assert settled([seen(0, 10)], (10, 900), 1, stood=[(600, 1000)]) == [(600, 1)]
    assert settled([seen(0, 10)], (10, 700), 50, stood=[(0, 700)]) == [(700, 50)]


def test_a_dashboard_cannot_rise_faster_than_200_kmh():
    assert [is_possible(metres, HOUR_MS) for metres in (-1, 0, 201_000, 201_001)] == [False, True, True, False]


def test_a_new_odometer_or_an_impossible_rise_is_compared_with_nothing():
    readings = [timed(0, 10), timed(60, 20, restarts=True), timed(120, 19), timed(180, 220), timed(240, 422)]
    assert list(dashboard.pairs(readings)) == [(readings[2], readings[3])]


def test_two_readings_of_one_date_may_be_the_whole_day_apart():
    assert [dashboard.follows(dated(0), dated(km)) for km in (4801, 4802)] == [True, False]


def test_a_date_lies_among_the_days_other_readings_as_its_value_says_in_whatever_order_they_came():
    readings = [dated(10), timed(0, 20), dated(20), dated(30), timed(60, 40), dated(50)]
    expected = [
        Dashboard(at(-720), at(0), 10 * KM),
        timed(0, 20),
        Dashboard(at(0) + 1, at(60), 20 * KM),
        Dashboard(at(0) + 1, at(60), 30 * KM),
        timed(60, 40),
        Dashboard(at(60) + 1, at(720), 50 * KM),
    ]
    assert all(in_order(entered) == expected for entered in permutations(readings))


def test_the_readings_of_other_dates_leave_a_date_as_it_is():
    readings = [timed(-721, 20), dated(10), timed(720, 5)]
    assert in_order(reversed(readings)) == readings


def test_on_the_date_of_a_new_odometer_the_old_ones_last_reading_comes_first():
    readings = [dated(90_000), dated(7, restarts=True), dated(7), dated(150)]
    assert all(in_order(entered) == readings for entered in permutations(readings))


def test_an_adjustment_takes_off_no_more_than_the_day_has():
    figure = Figure(1, 2, 3, 4, flags=1)
    assert [figure.adjusted(metres, 2).distance_m for metres in (5, -4, -11)] == [15, 6, 0]
    assert figure.adjusted(-11, 2)[4:6] == (3, -10)
    assert figure.adjusted(-11).adjusted(3).distance_m == 3


@pytest.mark.parametrize(("rise_km", "by_day_km"), [(110, {TODAY: 2, TOMORROW: 8}), (111, {TOMORROW: 11})])
def test_a_released_reading_gives_a_silences_share_and_all_unseen_km_to_the_later_day(rise_km, by_day_km):
    pieces = [seen(0, 20, 20 * KM), silence(20, 1400, 60 * KM), seen(1400, 1420, 20 * KM)]
    period = at(0), at(1430)
    found = dashboard.check(pieces, period, rise_km * KM, [], CALENDAR)
    amounts = released_readings.settlement(found, pieces, CALENDAR)
    assert {CALENDAR.date_of(amount.from_ms): amount.metres / KM for amount in amounts} == by_day_km

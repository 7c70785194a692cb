"""Periods in which nothing was driven. Times are minutes since noon, and the top pace is 2 km a minute."""

import pytest

from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.pieces import Piece
from mileage.distance.standstills import joined, outside, without
from tests.distance.timelines import at, brief, seen, silence


def stood(pieces, *minutes):
    return without(pieces, [(at(start), at(end)) for start, end in minutes], top_kmh=120)


def test_periods_that_touch_or_overlap_become_one():
    assert joined([(8, 9), (1, 5), (2, 3), (5, 6)]) == [(1, 6), (8, 9)]


@pytest.mark.parametrize(
    ("period", "left"),
    [
        ((0, 10), [(0, 2), (4, 6), (8, 10)]),
        ((2, 8), [(4, 6)]),
        ((3, 5), [(4, 5)]),
        ((0, 1), [(0, 1)]),
        ((9, 10), [(9, 10)]),
        ((6, 8), []),
        ((5, 5), []),
    ],
)
def test_the_time_outside_them_is_what_they_do_not_cover(period, left):
    assert list(outside(*period, [(2, 4), (6, 8)])) == left


def test_a_drive_loses_the_metres_inside_each_period():
    pieces = stood([seen(0, 10, 10_000), seen(10, 20, 10_000), seen(20, 30, 10_000)], (2, 4), (8, 20))
    assert brief(pieces) == [(0, 2, 2000), (2, 4, 0), (4, 8, 4000), (8, 10, 0), (10, 20, 0), (20, 30, 10_000)]


def test_a_silence_that_the_odometer_counted_loses_its_share_by_time():
    pieces = stood([silence(0, 100, 50_000, by_odometer=True)], (0, 60))
    assert brief(pieces) == [(0, 60, 0), (60, 100, 20_000)]


def test_a_guess_that_the_periods_have_time_for_goes_whole_and_stays_in_the_range():
    guess = silence(0, 100, 40_000, guessed_m=40_000, doubt=Doubt(9_000_000, 9_000_000), pins=((at(1), 1000),))
    pieces = stood([guess], (10, 20), (50, 60))
    assert brief(pieces) == [(0, 10, 0), (10, 20, 0), (20, 50, 0), (50, 60, 0), (60, 100, 0)]
    assert [piece.doubt for piece in pieces] == [Doubt(0, km * 1_000_000) for km in (5, 0, 15, 0, 20)]
    assert not any(piece.pins or piece.guessed_m for piece in pieces)


def test_no_more_of_a_guess_stays_in_the_range_than_the_rest_of_the_silence_has_time_for():
    guess = silence(0, 100, 40_000, guessed_m=40_000, doubt=NO_DOUBT)
    assert [piece.doubt for piece in stood([guess], (0, 95))] == [NO_DOUBT, Doubt(0, 10_000_000)]
    assert [piece.doubt for piece in stood([guess], (0, 100))] == [NO_DOUBT]


def test_a_guess_that_they_have_no_time_for_loses_only_its_share():
    pieces = stood([silence(0, 100, 40_000, guessed_m=40_000)], (0, 19))
    assert [(piece.metres, piece.guessed_m) for piece in pieces] == [(0, 0), (32_400, 32_400)]


def test_a_day_with_no_range_gets_none():
    assert [piece.doubt for piece in stood([silence(0, 100, 40_000, guessed_m=40_000)], (0, 50))] == [None, None]


def test_a_doubt_alone_is_taken_out_too():
    pieces = stood([silence(0, 100, doubt=Doubt(0, 1000))], (0, 30))
    assert [piece.doubt for piece in pieces] == [NO_DOUBT, Doubt(0, 700)]


def test_a_stop_and_the_time_after_the_last_report_stay_whole():
    pieces = [seen(0, 10, doubt=NO_DOUBT), seen(10, 20), Piece(at(20), at(90))]
    assert stood(pieces, (5, 15), (17, 30)) == pieces

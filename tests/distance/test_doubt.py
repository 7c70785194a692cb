import pytest

from mileage.distance.doubt import Doubt, Margin, Slack, by_chance, towards


def test_doubts_add_and_subtract_field_by_field():
    assert Doubt(1, 2, 3, 4) + Doubt(10, 20, 30, 40) == Doubt(11, 22, 33, 44)
    assert Doubt(11, 22, 33, 44) - Doubt(1, 2, 3, 4) == Doubt(10, 20, 30, 40)


def test_four_doubts_of_three_kilometres_make_twelve_if_they_last_and_six_by_chance():
    lasting = sum([towards(3_000_000)] * 4, Doubt())
    chance = sum([by_chance(3000, 0)] * 4, Doubt())
    assert (lasting.below_m, lasting.above_m) == (0, 12_000)
    assert (chance.below_m, chance.above_m) == (6000, 0)


def test_a_lasting_three_and_a_chance_four_make_five():
    doubt = towards(-3_000_000) + by_chance(4000, 1000)
    assert (doubt.below_m, doubt.above_m, doubt.reach_m) == (5000, 1000, 5000)


@pytest.mark.parametrize(("length_mm", "length_m"), [(1499, 1), (1500, 2), (-5000, 0)])
def test_a_doubt_is_rounded_to_metres_and_is_never_negative(length_mm, length_m):
    assert Doubt(above_mm=length_mm, above_m2=-9).above_m == length_m


@pytest.mark.parametrize(("part", "whole", "share"), [(1, 4, Doubt(2, 5, 7, 10)), (0, 0, Doubt(10, 20, 30, 40))])
def test_a_share_is_rounded_down_and_with_no_whole_is_all(part, whole, share):
    assert Doubt(10, 20, 30, 40).share(part, whole) == share


def test_a_margin_keeps_the_two_kinds_of_doubt_apart():
    doubt = Doubt(300_000, 500_000, 400**2, 1200**2)
    margin = Margin.of(doubt, 10_000)
    assert margin == Margin(500, 1300, 300, 500)
    assert margin.doubt == doubt


def test_a_silence_at_either_end_widens_the_range():
    margin = Margin.of(by_chance(100, 200), 10_000, Slack(400, 1000), Slack(600, 2000))
    assert (margin.low_m(10_000), margin.high_m(10_000)) == (8900, 13_200)


def test_a_range_never_reaches_below_zero():
    assert Margin.of(towards(-5_000_000), 2000) == Margin(below_m=2000, lasting_below_m=2000)
    assert Margin.of(towards(-500_000), 2000, Slack(9000)).low_m(2000) == 0


@pytest.mark.parametrize(
    ("distance_m", "reach_m", "within", "beyond"),
    [
        (1000, 500, "GOOD", "FAIR"),
        (100_000, 2000, "GOOD", "FAIR"),
        (5000, 2000, "FAIR", "POOR"),
        (100_000, 10_000, "FAIR", "POOR"),
    ],
)
def test_the_grade_is_by_the_furthest_that_the_range_reaches(distance_m, reach_m, within, beyond):
    assert Margin(below_m=reach_m, above_m=reach_m).grade(distance_m) == within
    assert Margin(below_m=reach_m - 100, start_less_m=101).grade(distance_m) == beyond
    assert Margin(above_m=reach_m - 100, end_more_m=101).grade(distance_m) == beyond

import pytest

from mileage.distance.between_days import Share
from mileage.distance.doubt import Doubt, Margin
from mileage.distance.estimate import Estimate
from mileage.distance.figure import Figure, figure, grade, reasons
from mileage.distance.parts import Flag, Parts, rounded
from mileage.distance.summary import Edge, Summary
from tests.distance.measure import RULES, estimate, moves
from tests.drives import point

KM = 1_000_000


def day(parts, opening=None, closing=None):
    return figure(Summary(parts, 0, Edge(None), Edge(None)), opening, closing)


@pytest.mark.parametrize(
    ("total_km", "guessed_mm", "flags"),
    [
        (100, 5 * KM, 0),
        (100, 5 * KM + 1, Flag.PARTLY_GUESSED),
        (100, 25 * KM, Flag.PARTLY_GUESSED),
        (100, 25 * KM + 1, Flag.MUCH_GUESSED),
        (2, KM, 0),
        (2, KM + 1, Flag.MUCH_GUESSED),
    ],
)
def test_a_guess_of_over_a_kilometre_is_flagged_past_5_and_25_percent(total_km, guessed_mm, flags):
    assert day(Parts(gps_mm=total_km * KM - guessed_mm, guessed_mm=guessed_mm)).flags == flags


@pytest.mark.parametrize(
    ("carried_mm", "by_odometer", "flags"),
    [
        (KM, True, 0),
        (KM + 1, True, Flag.CARRIED),
        (30 * KM, True, Flag.CARRIED),
        (30 * KM, False, Flag.CARRIED | Flag.PARTLY_GUESSED),  # 30 of 130 km is 23%
    ],
)
def test_a_carry_of_over_a_kilometre_is_flagged(carried_mm, by_odometer, flags):
    assert day(Parts(100 * KM), Share(Parts(carried_mm=carried_mm), by_odometer)).flags == flags


def test_a_day_is_its_own_parts_and_both_its_shares():
    result = day(Parts(1000, 2000, 3000, 4000), Share(Parts(10_000, 20_000, 30_000, 40_000)), Share(Parts(100_000)))
    assert (result[:4], result.distance_m) == ((111, 22, 33, 44), 210)


def test_rounded_parts_add_up_to_the_rounded_total():
    assert [rounded([1499]), rounded([1500]), rounded([400, 400, 400, 400])] == [[1], [2], [0, 1, 0, 1]]


@pytest.mark.parametrize(
    ("flag", "stored", "quality", "words"),
    [
        (Flag.ODOMETER_JUMPED, 1, "FAIR", "jumped"),
        (Flag.ODOMETER_STALLED, 2, "FAIR", "stood still"),
        (Flag.ODOMETER_DISAGREES, 4, "POOR", "disagrees"),
        (Flag.ODOMETER_RESCALED, 8, "FAIR", "wrong unit"),
        (Flag.PARTLY_GUESSED, 16, "FAIR", "over 5%"),
        (Flag.MUCH_GUESSED, 32, "POOR", "over 25%"),
        (Flag.CARRIED, 64, "FAIR", "earlier day"),
        (Flag.POSITIONS_JUMPED, 128, "FAIR", "impossible"),
        (Flag.TOO_FEW_POINTS, 256, "POOR", "fewer than two"),
        (Flag.LONG_SILENCE, 512, "POOR", "no reports"),
        (Flag.ODOMETER_UNCONFIRMED, 1024, "FAIR", "nothing bears that out"),
        (Flag.TRANSPORTED, 2048, "FAIR", "ferry"),
        (Flag.SPEEDLESS, 4096, "FAIR", "speed read zero"),
        (Flag.SPARSE, 8192, "FAIR", "too far apart"),
        (Flag.UNSEEN, 16384, "FAIR", "position was unknown"),
        (Flag.CELL_TOWERS, 32768, "FAIR", "cell towers"),
        (Flag.SECOND_DEVICE, 65536, "FAIR", "second device"),
        (Flag.LOST_SIGN, 131072, "FAIR", "minus sign"),
        (Flag.ODOMETER_SHORT, 262144, "FAIR", "rose less"),
        (Flag.BILLED_TO_SEALED, 524288, "FAIR", "sealed day"),
        (Flag.READING_DISAGREES, 1048576, "POOR", "dashboard"),
        (Flag.SPREAD, 2097152, "FAIR", "by time"),
        (Flag.COARSE, 4194304, "FAIR", "whole kilometres"),
        (Flag.GAP, 8388608, "FAIR", "a gap"),
        (Flag.UNTIMED_READING, 16777216, "FAIR", "only a date"),
        (Flag.CRAWLED, 33554432, "FAIR", "to and fro"),
        (Flag.UNSEEN_SETTLED, 134217728, "FAIR", "only a dashboard reading"),
        (Flag.MIDNIGHT, 67108864, "FAIR", "way across midnight"),
    ],
)
def test_each_flag_keeps_its_stored_value_its_reason_and_the_grade_of_a_day_with_no_range(flag, stored, quality, words):
    (reason,) = reasons(stored)
    assert (flag, grade(100_000, None, stored)) == (stored, quality)
    assert words in reason


def test_every_flag_has_a_reason():
    assert all(reasons(flag) for flag in Flag)


@pytest.mark.parametrize(
    ("share", "flags"),
    [(None, Flag.ODOMETER_UNCONFIRMED), (Share(), Flag.ODOMETER_UNCONFIRMED), (Share(settles=True), 0)],
)
def test_a_doubtful_edge_is_flagged_until_the_neighbour_settles_it(share, flags):
    assert figure(Summary(Parts(), 0, Edge(None), Edge(None, in_doubt=True)), None, share).flags == flags


def test_with_no_range_the_worst_flag_gives_the_grade():
    assert [grade(100_000, None, 0), grade(100_000, None, Flag.CARRIED | Flag.MUCH_GUESSED)] == ["GOOD", "POOR"]


def test_with_a_range_only_too_few_points_overrule_it():
    assert grade(100_000, Margin(), Flag.MUCH_GUESSED | Flag.ODOMETER_DISAGREES) == "GOOD"
    assert grade(0, Margin(), Flag.TOO_FEW_POINTS) == "POOR"


@pytest.mark.parametrize(
    ("second", "flags"),
    [
        (point(10, None), Flag.TOO_FEW_POINTS),
        (point(10, 0, status=0), Flag.TOO_FEW_POINTS),
        (point(10, 0), 0),
        (point(10, None, odometer=1000), 0),
    ],
)
def test_a_day_needs_two_points_with_a_fix_or_a_reading(second, flags):
    assert estimate([point(0, 0), second]).flags == flags


@pytest.mark.parametrize(
    ("jumps", "points", "flags"),
    [(2, 10, 0), (3, 10, Flag.POSITIONS_JUMPED), (4, 80, Flag.POSITIONS_JUMPED), (4, 81, 0)],
)
def test_jumps_are_a_cause_of_doubt_from_three_and_a_twentieth_of_the_fixes(jumps, points, flags):
    fold = Estimate()
    fold.add(moves(*[(10, 50)] * jumps, *[(10, 0.1)] * (points - jumps - 1), speed=36), RULES)
    assert fold.summarise(RULES).causes & Flag.POSITIONS_JUMPED == flags


def test_jumps_are_not_flagged_when_the_odometer_measured_the_day():
    assert estimate([point(10 * step, 50 * step, 36, 1000 + step / 10) for step in range(10)]).flags == 0


def causes_named(own_m=0, opening=None, closing=None):
    """For a day of 10 km, whose own doubt is due to sparse fixes."""
    edge = Edge(None)
    summary = Summary(Parts(10_000_000), 0, edge, edge, Doubt(below_mm=1000 * own_m), Flag.SPARSE.value)
    return figure(summary, opening, closing).flags


@pytest.mark.parametrize(("own_m", "flags"), [(500, 0), (501, Flag.SPARSE)])
def test_causes_are_named_only_if_the_day_is_not_good(own_m, flags):
    assert causes_named(own_m) == flags


@pytest.mark.parametrize(
    ("parts", "share_m", "flag"),
    [(Parts(), 999, 0), (Parts(), 1000, Flag.MIDNIGHT), (Parts(carried_mm=1000), 1000, Flag.CARRIED)],
)
def test_a_shares_doubt_is_named_if_it_is_a_quarter_of_the_reach(parts, share_m, flag):
    assert causes_named(3000, opening=Share(parts, doubt=Doubt(below_mm=1000 * share_m))) == Flag.SPARSE | flag


def test_an_adjustment_takes_off_no_more_than_the_day_has_and_keeps_the_range_above_zero():
    day = Figure(1000, 2000, 3000, 4000, 0, 0, Margin(below_m=2000, above_m=500))
    assert day.parts == Parts(1_000_000, 2_000_000, 3_000_000, 4_000_000)
    less = day.adjusted(-4000).adjusted(-5000)
    assert (less.low_m, less.distance_m, less.high_m) == (0, 1000, 1500)
    assert day.adjusted(-20_000).distance_m == 0

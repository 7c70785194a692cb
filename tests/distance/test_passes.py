import pytest

from mileage.core.point import make_point
from mileage.core.rules import EstimateRules
from mileage.distance.passes import Pass, Tally, is_far_faster, passes
from tests.distance.measure import fixes
from tests.drives import NOON, point


def found(points):
    """Seconds since noon, seconds long, and km/h. A cell's edges lie at 0.10, 0.25 and 0.41 km."""
    return [
        ((one.time_ms - NOON) / 1000, one.duration_ms / 1000, one.speed / 10) for one in passes(points, EstimateRules())
    ]


def test_a_cell_is_a_geohash_of_seven_characters():
    # 57.64911, 10.40744 is the usual worked example of a geohash: u4pruydqqvj.
    track = [make_point(NOON, 57.64911, 10.40744, 16), make_point(NOON + 1000, 57.64915, 10.40744, 16)]
    assert [one.cell for one in passes(track, EstimateRules())] == ["u4pruyd"]


def test_half_of_each_step_goes_to_the_cell_at_either_end():
    track = fixes((0, 0), (10, 0.2), (30, 0.4))
    assert found(track) == [(0, 5, 72), (10, 5 + 10, 200 / 15 * 3.6), (30, 10, 36)]


def test_steps_within_a_cell_are_one_pass_unless_a_gap_parts_them():
    assert found(fixes((0, 0), (1, 0.01), (2, 0.02), speed=36)) == [(0, 2, 36)]
    track = [point(0, 0, 36), point(1, 0.01, 36), point(1000, 0.02, 36), point(1001, 0.03, 36)]
    assert found(track) == [(0, 1, 36), (1000, 1, 36)]


def test_a_pass_is_no_faster_than_its_chord_or_than_the_distance_billed():
    assert found(fixes((0, 0), (1, 0.01), speed=50)) == [(0, 1, 36)]
    assert found(fixes((0, 0), (1, 0.01), (2, 0.02), speed=17)) == [(0, 2, (36 + 17 + 1) / 2)]


def test_under_2_kmh_makes_no_pass():
    assert found(fixes((0, 0), (54, 0.0315), speed=2)) == [(0, 54, 2.1)]
    assert found(fixes((0, 0), (54, 0.0285), speed=2)) == []
    assert found(fixes((0, 0), (10, 0.02), speed=0)) == []


def test_a_spike_and_the_way_back_from_it_make_no_pass():
    assert found(fixes((0, 0), (10, 50), (20, 0.2))) == []


def history(*speeds_kmh):
    tally = Tally()
    for speed_kmh in speeds_kmh:
        tally.add(speed_kmh * 10)
    return tally


def test_a_pass_can_be_taken_back_exactly():
    tally = history(30, 50, 90)
    tally.add(900, -1)
    assert (tally, tally.mean_kmh) == (history(30, 50), 40)


@pytest.mark.parametrize(("usual", "limit_kmh"), [((60, 60), 60 * 1.5), ((20, 20), 20 + 20), ((30, 50), 40 + 3 * 10)])
def test_far_faster_is_past_half_as_much_again_20_kmh_more_and_three_deviations(usual, limit_kmh):
    others = history(*usual * 10)
    assert not is_far_faster(Pass("", NOON, 3000, round(limit_kmh * 10)), others)
    assert is_far_faster(Pass("", NOON, 3000, round(limit_kmh * 10) + 1), others)


@pytest.mark.parametrize(("others", "duration_ms", "judged"), [(20, 3000, True), (19, 3000, False), (20, 2999, False)])
def test_a_pass_is_judged_from_three_seconds_and_twenty_others(others, duration_ms, judged):
    assert is_far_faster(Pass("", NOON, duration_ms, 1500), history(*[30] * others)) == judged

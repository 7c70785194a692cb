"""The doubt about when. The top pace here is 120 km/h, which is 2 km a minute."""

import pytest

from mileage.distance.doubt import Doubt, Slack
from mileage.distance.timing import after, before, of_period, of_share, of_share_alone, spanning, split_at
from tests.distance.timelines import at, brief, seen, silence

TOP_KMH = 120


def slack(piece, from_minute, until_minute):
    from_ms, until_ms = at(from_minute), at(until_minute)
    return of_period(split_at(piece, from_ms), split_at(piece, until_ms), from_ms, until_ms, TOP_KMH)


@pytest.mark.parametrize(
    ("from_minute", "until_minute", "expected"),
    [
        (-9, 10, (10_000, 10_000)),  # it is given 10 km, and has time for 20
        (-9, 60, (40_000, 40_000)),  # the other 40 minutes have time for 80 km, and all 100 fit in these 60
        (90, 200, (10_000, 10_000)),
        (40, 60, (20_000, 20_000)),  # both ends in one silence count once
        (0, 100, (0, 0)),
        (-9, 200, (0, 0)),
    ],
)
def test_a_share_may_be_as_small_and_as_large_as_the_top_pace_allows(from_minute, until_minute, expected):
    assert slack(silence(0, 100, 100_000), from_minute, until_minute) == expected


def test_a_slow_silence_may_lie_wholly_on_either_side():
    assert slack(silence(0, 100, 10_000), 30, 200) == (7000, 3000)


def test_what_the_rest_of_a_silence_may_be_longer_by_may_lie_in_the_period_too():
    assert slack(silence(0, 100, 10_000, doubt=Doubt(above_mm=5_000_000)), 40, 200) == (6000, 4000 + 2000)


def test_a_silence_above_the_top_pace_leaves_no_slack():
    assert slack(silence(0, 10, 30_000), 5, 20) == (0, 0)


def test_only_the_stretch_between_two_pins_is_in_doubt():
    pinned = silence(0, 100, 50_000, pins=((at(20), 30_000), (at(60), 34_000)))
    assert brief(split_at(pinned, at(30))) == [(20, 60, 4000)]
    assert slack(pinned, 30, 200) == (3000, 1000)
    assert slack(pinned, 20, 60) == (0, 0)
    assert slack(pinned, 30, 80) == (3000 + 8000, 1000 + 8000)


def test_a_step_that_was_seen_is_only_a_little_uneven():
    assert slack(seen(0, 4, 4000), 1, 9) == slack(seen(0, 4, 4000), -9, 1) == (150, 150)


def test_holes_that_share_a_silence_are_one_doubt():
    holes = [silence(0, 10, 2000), silence(30, 60, 6000)]
    assert of_share(holes, at(-5), at(20), TOP_KMH) == (2000, 6000)


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        (silence(0, 100, 2000), (2000, 38_000)),  # twenty times its share
        (silence(0, 10, 2000), (2000, 18_000)),  # the top pace
        (silence(0, 10, 0), (0, 0)),
        (seen(0, 2, 2000), (300, 300)),
    ],
)
def test_a_share_alone_is_judged_by_its_own_metres_and_time(part, expected):
    assert of_share_alone(part, TOP_KMH) == expected


def test_slack_becomes_a_lasting_doubt():
    assert Slack(2, 3).as_doubt == Doubt(below_mm=2000, above_mm=3000)


def test_each_side_of_an_instant_may_have_what_the_other_was_given():
    sharing = [silence(0, 100, 10_000)]
    assert (before(sharing, at(30), TOP_KMH), after(sharing, at(30), TOP_KMH)) == ((3000, 7000), (7000, 3000))


def test_at_most_a_days_driving_is_taken_to_lie_on_the_other_side():
    assert after([silence(0, 100_000, 10_000_000)], at(50_000), TOP_KMH) == (5_000_000, 24 * 120_000)


@pytest.mark.parametrize(("minute", "count"), [(0, 0), (1, 2), (20, 2), (60, 0)])
def test_holes_span_the_instants_between_their_outer_ends(minute, count):
    assert len(spanning([silence(0, 10, 2000), silence(30, 60, 6000)], at(minute))) == count

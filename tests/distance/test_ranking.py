"""Which source has measured a day best, and how its odometer overrules the others."""

from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.ranking import Overruling, Witnessed, best_first
from tests.distance.timelines import CALENDAR, at, brief, seen, silence, timeline


def within(metres):
    return Doubt(1000 * metres, 1000 * metres)


def counted(from_minute, until_minute, metres, doubt=NO_DOUBT):
    return silence(from_minute, until_minute, metres, by_odometer=True, source="box", doubt=doubt)


def overruled(own, *worse):
    source = Overruling(timeline(own), [timeline(*worse)], (at(-720), at(720)), CALENDAR)
    return list(source.pieces(own.start_ms, own.end_ms))


def test_the_narrowest_range_for_each_km_comes_first_and_ties_go_by_name():
    sources = {
        "short": Witnessed(10_000, within(200)),
        "long": Witnessed(100_000, within(1000)),
        "half": Witnessed(50_000, within(500)),
    }
    assert best_first(sources) == ["half", "long", "short"]


def test_a_counter_that_is_stuck_comes_last_but_one_that_stood_beside_mere_drift_comes_first():
    stuck = Witnessed(0, NO_DOUBT)
    assert best_first({"box": stuck, "gps": Witnessed(50_000, within(2000))}) == ["gps", "box"]
    assert best_first({"app": Witnessed(1200, within(900)), "box": stuck}) == ["box", "app"]


def test_a_silence_counts_only_if_an_odometer_measured_it():
    guess = silence(10, 60, 9000, guessed_m=9000, doubt=within(5000))
    pieces = [seen(0, 10, 1000, doubt=within(10)), guess, counted(60, 70, 2000, within(20))]
    assert Witnessed.of(pieces) == Witnessed(3000, within(30))


def test_a_day_with_no_range_is_not_ranked():
    assert Witnessed.of([seen(0, 10, 1000)]) is None


def test_what_fills_a_measured_silence_is_scaled_to_it_and_shares_its_doubt():
    pieces = overruled(counted(0, 10, 9000, within(90)), seen(0, 5, 2000), seen(5, 10, 8000))
    assert brief(pieces) == [(0, 5, 1800), (5, 10, 7200)]
    assert [(piece.source, piece.doubt) for piece in pieces] == [("box", within(18)), ("box", within(72))]


def test_a_guess_among_what_fills_it_gives_way_before_what_was_seen():
    filling = seen(0, 10, 2000), silence(10, 40, 9000, guessed_m=9000), seen(40, 200, 3000)
    assert brief(overruled(counted(0, 200, 9000), *filling)) == [(0, 10, 2000), (10, 40, 4000), (40, 200, 3000)]


def test_a_drive_that_the_other_source_missed_is_shared_by_time():
    assert brief(overruled(counted(0, 10, 9000), seen(0, 1, 5), seen(1, 10))) == [(0, 1, 900), (1, 10, 8100)]


def test_a_silence_across_midnight_overrules_nothing():
    own = counted(710, 730, 9000)
    assert overruled(own, seen(710, 720, 5000), seen(720, 730, 5000)) == [own]

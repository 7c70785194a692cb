from mileage.distance.pieces import BEGINNING_MS, END_MS
from mileage.distance.spans import Span, overlaid, shares, within
from tests.distance.measure import RULES
from tests.distance.timelines import at, seen, silence

NOBODY = [Span(BEGINNING_MS, END_MS, "nobody")]


def driver(from_minute, until_minute, name):
    return Span(at(from_minute), at(until_minute), name)


def test_a_layer_fills_only_what_the_earlier_ones_leave():
    found = overlaid([Span(2, 4, "a"), Span(6, 9, "a")], [Span(1, 9, "b")])
    assert found == [(1, 2, "b"), (2, 4, "a"), (4, 6, "b"), (6, 9, "a")]


def test_in_one_layer_the_span_that_starts_first_keeps_an_overlap():
    found = overlaid([Span(3, 9, "b"), Span(1, 5, "a"), Span(2, 3, "c"), Span(1, 2, None)])
    assert found == [(1, 2, None), (2, 5, "a"), (5, 9, "b")]


def test_spans_are_cut_to_a_period():
    spans = [Span(0, 2, "a"), Span(2, 5, "b"), Span(6, 9, "c")]
    assert list(within(spans, 3, 7)) == [(3, 5, "b"), (6, 7, "c")]
    assert list(within(spans, 2, 6)) == [(2, 5, "b")]
    assert list(within(spans, 3, 3)) == []


def test_what_was_seen_is_shared_by_time_and_so_is_its_guess():
    metres, estimated = shares([seen(0, 4, 4000, guessed_m=400)], [driver(1, 2, "Ann")], NOBODY, RULES)
    assert metres == {"Ann": 1000, "nobody": 3000}
    assert estimated == {"Ann": 100, "nobody": 300}


def test_a_silence_was_driven_while_somebody_drove():
    metres, estimated = shares([silence(0, 600, 40_000, guessed_m=7)], [driver(60, 120, "Ann")], NOBODY, RULES)
    assert metres == {"Ann": 40_000}
    assert estimated == {"Ann": 7}


def test_two_drivers_share_a_silence_by_time_which_is_an_estimate():
    drivers = [driver(0, 10, "Ann"), driver(60, 90, "Bob")]
    metres, estimated = shares([silence(0, 600, 40_000)], drivers, NOBODY, RULES)
    assert metres == estimated == {"Ann": 10_000, "Bob": 30_000}


def test_a_driver_gets_no_more_than_130_km_an_hour_and_one_step_of_the_odometer():
    metres, _ = shares([silence(0, 600, 100_000)], [driver(60, 90, "Ann")], NOBODY, RULES)
    assert metres == {"Ann": 66_000, "nobody": 34_000}


def test_a_silence_in_which_nobody_drove_goes_to_the_other_labels():
    assert shares([silence(0, 60, 5000)], [driver(60, 90, "Ann")], NOBODY, RULES)[0] == {"nobody": 5000}

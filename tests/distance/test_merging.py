import pytest

from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.merging import Merge
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece
from tests.distance.timelines import CALENDAR, TODAY, TOMORROW, at, brief, seen, silence, timeline


def merged(sources, calendar, from_ms, until_ms):
    return Merge(lambda _: sources, calendar).pieces(from_ms, until_ms)


def merge(*sources, period=(0, 2000)):
    """Without the time after the last report."""
    pieces = merged([timeline(*source) for source in sources], CALENDAR, *map(at, period))
    return [piece for piece in pieces if piece.end_ms != END_MS]


def test_with_no_source_nothing_is_known():
    assert list(merged([], CALENDAR, at(0), at(1))) == [Piece(BEGINNING_MS, END_MS)]


def test_the_first_source_stands_wherever_it_saw_the_vehicle():
    assert brief(merge([seen(0, 5, 100)], [seen(0, 5, 900)])) == [(0, 5, 100)]


def test_a_silence_that_nothing_fills_stays_as_it_is():
    quiet = silence(0, 60, 9000, guessed_m=9000, pins=((at(10), 5000),))
    assert merge([quiet]) == [quiet]


def test_the_next_source_is_cut_to_the_silence_that_it_fills():
    first = [seen(0, 10, 1), silence(10, 20, 7), seen(20, 30, 2)]
    assert brief(merge(first, [seen(0, 30, 3000)])) == [(0, 10, 1), (10, 20, 1000), (20, 30, 2)]


def test_what_is_left_of_a_silence_is_shared_by_time_and_is_a_guess():
    first = [silence(0, 60, 10_000, by_odometer=True, pins=((at(5), 1),))]  # a day with no range keeps no pins
    pieces = merge(first, [seen(10, 30, 2000)])
    assert brief(pieces) == [(0, 10, 2000), (10, 30, 2000), (30, 60, 6000)]
    assert [(piece.guessed_m, piece.pins) for piece in pieces] == [(2000, ()), (0, ()), (6000, ())]


@pytest.mark.parametrize(
    ("fields", "guessed_m"), [({"by_odometer": True}, 0), ({}, 8000), ({"by_odometer": True, "guessed_m": 1}, 8000)]
)
def test_the_only_hole_in_a_silence_is_measured_if_an_odometer_measured_all_of_that(fields, guessed_m):
    hole = merge([silence(0, 60, 10_000, **fields)], [seen(-20, 20, 4000)])[-1]
    assert (hole.metres, hole.guessed_m) == (8000, guessed_m)


def test_a_hole_gets_only_what_the_other_source_drove_inside_the_silence_taken_off():
    quiet = [seen(0, 5, 1), silence(5, 60, 10_000)]
    assert brief(merge([seen(50, 70, 4000)], quiet)) == [(0, 5, 1), (5, 50, 8000), (50, 70, 4000)]
    assert brief(merge([seen(-10, 10, 4000)], quiet)) == [(-10, 10, 4000), (10, 60, 9000)]


def test_a_hole_never_has_less_than_nothing():
    assert brief(merge([silence(0, 60, 1000)], [seen(0, 20, 5000)])) == [(0, 20, 5000), (20, 60, 0)]


def test_a_shorter_silence_has_its_metres_and_the_longer_one_the_rest():
    pieces = merge([silence(0, 300, 50_000)], [seen(0, 10, 1000), silence(10, 100, 20_000), seen(100, 110, 2000)])
    assert brief(pieces) == [(0, 10, 1000), (10, 100, 20_000), (100, 110, 2000), (110, 300, 27_000)]


@pytest.mark.parametrize(("longer_minutes", "source"), [(160, "odometer"), (161, "gps")])
def test_of_silences_within_an_hour_of_each_other_the_odometers_is_believed(longer_minutes, source):
    by_gps = [silence(0, 100, 5000, source="gps")]
    by_odometer = [silence(0, longer_minutes, 8000, source="odometer", by_odometer=True)]
    assert merge(by_gps, by_odometer)[0].source == source


def test_a_hole_runs_between_the_places_where_the_vehicle_was_seen():
    first = [silence(0, 60, 6000, start=(0, 0), end=(600, 0))]
    pieces = merge(first, [seen(10, 30, 2000, start=(7, 7), end=(8, 8))])
    assert [(piece.start, piece.end) for piece in pieces] == [((0, 0), (7, 7)), ((7, 7), (8, 8)), ((8, 8), (600, 0))]


def test_a_hole_is_booked_to_the_day_on_which_it_ends():
    pieces = merge([silence(0, 800, 6000)], [seen(10, 30, 2000)])
    assert [piece.day for piece in pieces] == [TODAY, TODAY, TOMORROW]


def test_a_piece_is_the_same_whatever_period_is_asked_for():
    sources = [silence(0, 60, 10_000)], [seen(10, 30, 2000)]
    assert merge(*sources, period=(40, 41)) == merge(*sources)[-1:]


def test_the_holes_of_a_silence_add_up_to_the_metre():
    """Three equal holes share 10 m. The running totals, rounded down, are 3, 6 and 10."""
    pieces = merge([silence(0, 50, 10)], [seen(10, 20), silence(20, 30, day=None), seen(30, 40)])
    assert [piece.metres for piece in pieces] == [3, 0, 3, 0, 4]


def test_holes_share_the_doubt_of_their_silence_as_far_as_they_have_room_for_it():
    """Holes of one minute and two share 1 km. At 200 km/h they have room for 9 km more."""
    first = timeline(silence(0, 60, 10_000, doubt=Doubt(below_mm=4_000_000, above_m2=18_000**2)))
    second = timeline(seen(1, 58, 9000, doubt=Doubt(7, 7)))
    assert [piece.doubt for piece in merged([first, second], CALENDAR, at(0), at(60))] == [
        Doubt(below_mm=333_333, above_m2=27_000_000),
        Doubt(7, 7),
        Doubt(below_mm=666_666, above_m2=54_000_000),
    ]


def test_a_pin_stays_in_its_hole_less_what_was_seen_before_it():
    """A reading says 9 of the 10 km by 12:40. Another source saw 2 of them, so 7 lie in 10 + 10 minutes of holes."""
    first = [silence(0, 60, 10_000, pins=((at(40), 9000),), doubt=NO_DOUBT)]
    pieces = merge(first, [seen(10, 30, 2000)])
    assert brief(pieces) == [(0, 10, 3500), (10, 30, 2000), (30, 60, 4500)]
    assert pieces[-1].pins == ((at(40), 3500),)


def test_a_cut_is_in_doubt_only_by_the_holes_between_the_pins_around_it():
    first = timeline(silence(0, 60, 10_000, pins=((at(40), 9000),), doubt=NO_DOUBT))
    across = Merge(lambda _: [first, timeline(seen(10, 30, 2000))], CALENDAR).shared_across
    assert brief(across(at(20))) == [(0, 10, 3500), (30, 40, 3500)]
    assert brief(across(at(40))) == []
    assert brief(across(at(50))) == [(40, 60, 1000)]


def test_a_pin_that_another_source_shows_to_be_wrong_is_dropped():
    first = [silence(0, 60, 10_000, pins=((at(50), 0),), doubt=NO_DOUBT)]
    assert brief(merge(first, [seen(10, 30, 2000)])) == [(0, 10, 2000), (10, 30, 2000), (30, 60, 6000)]


def test_pins_that_leave_too_little_time_are_dropped():
    """The last 10 km would have one minute."""
    first = [silence(0, 60, 10_000, pins=((at(49), 0),), doubt=NO_DOUBT)]
    hole, _ = merge(first, [seen(50, 60)])
    assert (hole.metres, hole.pins) == (10_000, ())


def test_each_day_has_its_own_order_and_a_hole_that_of_the_day_on_which_it_begins():
    one = timeline(seen(0, 10, 1), silence(10, 800, 100), seen(800, 810, 1))
    two = timeline(seen(0, 10, 2), silence(10, 800, 200), seen(800, 810, 2))
    pieces = Merge(lambda day: [one, two] if day == TODAY else [two, one], CALENDAR).pieces
    assert brief(pieces(at(0), at(810))) == [(0, 10, 1), (10, 800, 100), (800, 810, 2)]
    assert brief(pieces(at(790), at(791))) == [(10, 800, 100)]

import pytest

from mileage.distance.doubt import NO_DOUBT, Doubt, Margin
from mileage.distance.figure import Figure
from mileage.distance.handover import Side, carved, handed, sides
from mileage.distance.parts import Flag
from mileage.distance.pieces import Piece
from mileage.distance.shifts import Shift, shifted
from tests.distance.measure import RULES
from tests.distance.timelines import CALENDAR, TODAY, TOMORROW, at, brief, drive, place, seen, silence, timeline
from tests.drives import point


def cut(points, *minutes):
    tracks = {day: (of_day, RULES) for day, of_day in CALENDAR.split(points).items()}
    return sides(tracks, [at(minute) for minute in minutes], "gps", CALENDAR)


def leaving(piece, **fields):
    return Side(piece.end_ms, False, piece, **fields)


def arriving(piece, **fields):
    return Side(piece.start_ms, True, piece, **fields)


def mark(minute):
    return Piece(at(minute), at(minute))


def test_the_step_across_a_handover_is_shared_by_time():
    (left,), (came,) = cut(drive(0, 1, 5, 6), 2)
    assert brief([left.piece, came.piece]) == [(1, 2, 1000), (2, 5, 3000)]
    assert left == leaving(left.piece, own_day=TODAY)
    assert came == arriving(came.piece, own_day=TODAY)
    assert (left.piece.start, came.piece.end) == (place(1), place(5))
    assert (left.piece.silent, left.piece.placed, left.piece.guessed_m) == (False, True, 0)


def test_whose_the_metres_of_a_silence_are_is_a_guess():
    (left,), (came,) = cut(drive(0, 1, 21, 22), 6)
    assert [(side.piece.metres, side.piece.guessed_m) for side in (left, came)] == [(5000, 5000), (15_000, 15_000)]


def test_a_report_at_the_instant_belongs_to_the_new_vehicle():
    (left,), (came,) = cut(drive(0, 1, 2, 3), 2)
    assert brief([left.piece, came.piece]) == [(1, 2, 1000), (2, 2, 0)]


def test_a_vehicle_that_had_the_device_between_two_reports_gets_one_side():
    _, (side,), _ = cut(drive(0, 1, 5, 6), 2, 4)
    assert side == leaving(side.piece)
    assert brief([side.piece]) == [(2, 4, 2000)]


def test_a_vehicle_that_had_it_for_a_while_gets_both_sides():
    _, both, _ = cut(drive(0, 2, 4, 6, 8), 1, 5.5)
    assert brief(side.piece for side in both) == [(1, 2, 1000), (4, 5.5, 1500)]
    assert [(side.arrives, side.own_m) for side in both] == [(True, 0), (False, 0)]


def test_handovers_beyond_the_track_only_mark_its_ends():
    marks = [Side(at(-5), True, mark(0), is_measured=False), Side(at(9), False, mark(2), is_measured=False)]
    assert cut(drive(0, 1, 2), -5, 9) == [[], marks, []]
    assert cut([], 5) == [[], []]


def test_a_handover_at_midnight_leaves_the_old_vehicle_nothing_on_the_new_day():
    (left,), (came,) = cut(drive(709, 710, 730, 731), 720)
    assert (left.piece.day, came.piece.day) == (TODAY, TOMORROW)


def test_the_sides_and_the_vehicles_own_points_add_up_to_the_devices_track():
    """The odometer shows 4.12 km, and GPS 4. The 2 km of fixes before the handover have one reading, so alone are 2."""
    points = [point(minute * 60, minute, 60, {0: 1000, 4: 1004.12}.get(minute)) for minute in range(5)]
    (left,), (came,) = cut(points, 2.5)
    assert [(side.piece.metres, side.own_m) for side in (left, came)] == [(515, 60), (515, 30)]


def test_a_side_is_probed_at_the_end_that_touches_the_handover():
    assert leaving(seen(1, 2)).probe_ms == at(1)
    assert arriving(seen(1, 2)).probe_ms == at(2) - 1


def test_a_replaced_device_leaves_the_vehicle_only_the_two_sides():
    both = [arriving(seen(50, 60, 700)), leaving(seen(0, 10, 300))]
    assert brief(carved(silence(0, 60, 99_000), both, CALENDAR)) == [(0, 10, 300), (10, 50, 0), (50, 60, 700)]


@pytest.mark.parametrize(
    ("both", "expected"),
    [
        ([leaving(mark(0), is_measured=False), arriving(seen(50, 60, 700))], [(0, 50, 4300), (50, 60, 700)]),
        ([leaving(seen(0, 10, 300)), arriving(mark(60), is_measured=False)], [(0, 10, 300), (10, 60, 4700)]),
        ([leaving(seen(0, 10, 9000))], [(0, 10, 9000), (10, 60, 0)]),
        ([arriving(seen(50, 60, 700))], [(0, 50, 4300), (50, 60, 700)]),
    ],
)
def test_with_one_measured_side_the_rest_of_the_silence_stays(both, expected):
    assert brief(carved(silence(0, 60, 5000), both, CALENDAR)) == expected


def test_the_longest_rest_has_what_is_left_as_a_guess():
    quiet = silence(700, 800, 5000, source="gps", start=(1, 1), end=(4, 4))
    side = seen(710, 730, 300, start=(2, 2), end=(3, 3))
    assert carved(quiet, [leaving(side)], CALENDAR) == [
        silence(700, 710, source="gps", start=(1, 1), end=(2, 2)),
        side,
        silence(730, 800, 4700, source="gps", start=(3, 3), end=(4, 4), guessed_m=4700),
    ]


@pytest.mark.parametrize(
    "side", [leaving(seen(-1, 5, 9)), arriving(seen(55, 61, 9)), arriving(mark(0)), leaving(mark(60))]
)
def test_a_side_that_is_not_inside_a_silence_leaves_it_alone(side):
    assert carved(silence(0, 60, 5000), [side], CALENDAR) == [silence(0, 60, 5000)]


def test_a_side_that_overlaps_the_one_before_is_left_out():
    both = [leaving(seen(0, 10, 300)), leaving(seen(5, 20, 900))]
    assert brief(carved(silence(0, 60, 5000), both, CALENDAR)) == [(0, 10, 300), (10, 60, 4700)]


def test_the_days_lose_the_silence_and_gain_the_sides():
    own = timeline(silence(700, 800, 5000, guessed_m=5000))
    left = leaving(seen(700, 710, 300, by_odometer=True), own_m=20, own_day=TODAY)
    came = arriving(seen(790, 800, 700), own_m=-9, own_day=TOMORROW)
    assert list(handed(own, [left, came], CALENDAR)) == [
        (TOMORROW, Shift(at(700), at(800), (0, 0, 0, -5000), -5000)),
        (TODAY, Shift(at(700), at(710), (300, 0, 0, 0))),
        (TOMORROW, Shift(at(790), at(800), (0, 700, 0, 0))),
        (TODAY, Shift(at(700), at(700), (20, 0, 0, 0), is_own=True)),
        (TOMORROW, Shift(at(800) - 1, at(800) - 1, (0, -9, 0, 0), is_own=True)),
    ]


def test_a_side_where_the_vehicle_has_other_reports_changes_nothing():
    assert list(handed(timeline(seen(0, 5, 900)), [leaving(seen(1, 2, 300))], CALENDAR)) == []


def test_only_a_share_of_the_days_own_pieces_has_own_metres():
    assert Shift(0, 0, (1, 2, 0, 0), is_own=True).own_m == 3
    assert Shift(0, 0, (1, 2, 0, 0)).own_m == 0


def test_a_part_that_would_go_below_zero_takes_from_the_largest():
    shares = [Shift(0, 0, (1, 2, 3, -50))]
    assert shifted(Figure(100, 900, 10, 20, 0), 0, shares) == Figure(101, 872, 13, 0, 0)
    assert shifted(Figure(0, 0, 0, 0, 0), 0, [Shift(0, 0, (0, -5, 0, 0))]) == Figure(0, -5, 0, 0, 0)


def test_the_flags_about_guesses_are_set_afresh():
    measured = Figure(10_000, 0, 0, 0, Flag.MUCH_GUESSED | Flag.SPARSE)
    shares = [Shift(0, 0, (0, 0, 1500, 0), 1500)]
    assert shifted(measured, 0, shares).flags == Flag.PARTLY_GUESSED | Flag.SPARSE


def test_a_side_between_two_reports_that_ends_at_midnight_is_booked_to_the_day_that_ends():
    _, (side,), _ = cut(drive(709, 710, 730, 731), 715, 720)
    assert side.piece.day == TODAY


def test_a_side_that_needs_no_correction_adds_none_to_its_day():
    left = leaving(seen(0, 10, 300), own_day=TODAY)
    shares = [share for _, share in handed(timeline(silence(0, 60)), [left], CALENDAR)]
    assert shares == [Shift(at(0), at(10), (0, 300, 0, 0))]


def test_a_side_of_a_silence_may_have_as_little_or_as_much_as_the_top_pace_allows():
    """30 km in 30 minutes. In 6 minutes at 130 km/h it drives 13 km, and in the other 24 all 30."""
    (left,), (came,) = cut(drive(0, 1, 31, 32), 7)
    reaches_m = [(side.piece.doubt.below_mm // 1000, side.piece.doubt.above_mm // 1000) for side in (left, came)]
    assert reaches_m == [(6000, 7000), (13_000 - 6000, pytest.approx(6000, abs=100))]


def test_all_of_what_is_left_of_a_silence_is_in_doubt():
    quiet = silence(0, 60, 5000, doubt=Doubt(1, 2, 3, 4))
    _, rest = carved(quiet, [leaving(seen(0, 10, 300))], CALENDAR)
    assert rest.doubt == Doubt(4_700_000, 2, 0, 4)


def test_a_days_margin_loses_that_of_a_silence_and_gains_those_of_its_sides():
    own = timeline(silence(700, 800, 50_000, doubt=Doubt(above_mm=9_000_000)))
    left = leaving(seen(700, 702, 300, doubt=Doubt(below_mm=30_000)))
    came = arriving(silence(714, 800, 20_000, doubt=Doubt(above_mm=2_000_000)))
    shares = list(handed(own, [left, came], CALENDAR))
    today = Figure(10_000, 0, 0, 0, 0, 0, Margin(100, 100, 100, 100))
    tomorrow = Figure(10_000, 0, 0, 50_000, 0, 0, Margin(100, 9100, 100, 9100))
    margins = [
        shifted(figure, 0, [share for when, share in shares if when == day]).margin
        for day, figure in ((TODAY, today), (TOMORROW, tomorrow))
    ]
    assert margins == [Margin(130, 100, 130, 100), Margin(100, 2100, 100, 2100)]


def test_a_day_has_no_range_if_it_or_a_share_was_measured_without_one():
    measured = Figure(1000, 0, 0, 0, 0, 0, Margin(100, 100))
    share = Shift(0, 0, (5, 0, 0, 0), doubt=NO_DOUBT)
    assert shifted(measured, 0, [share]).margin == Margin(100, 100)
    assert shifted(measured.with_margin(None), 0, [share]).margin is None
    assert shifted(measured, 0, [Shift(0, 0, (5, 0, 0, 0))]).margin is None

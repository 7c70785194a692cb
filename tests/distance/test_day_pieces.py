from itertools import pairwise

import pytest
from msgspec import structs

from mileage.distance.day_pieces import between, inside
from mileage.distance.doubt import NO_DOUBT, Margin
from mileage.distance.figure import figure
from mileage.distance.pieces import total_doubt
from tests.distance.timelines import CALENDAR, TODAY, TOMORROW, at, brief, drive, outlines, place, seen, silence
from tests.drives import point


def pieces_of(points):
    (day,) = outlines(points)
    return inside(day, points)


def without_doubts(pieces):
    return [structs.replace(piece, doubt=None) for piece in pieces]


def test_each_step_between_reports_is_a_piece():
    known = {"source": "gps", "by_odometer": True, "speed_m_per_h": 60_000}
    assert without_doubts(pieces_of(drive(0, 5, 11))) == [
        seen(0, 5, 5000, start=place(0), end=place(5), **known),
        silence(5, 11, 6000, start=place(5), end=place(11), **known),
    ]


def test_without_an_odometer_the_metres_of_a_gap_are_a_guess():
    pieces = pieces_of(drive(0, 1, 2, 12, 13, 14, odometer=False))
    assert [piece.metres for piece in pieces] == [1000, 1000, 10_000, 1000, 1000]
    assert [piece.guessed_m for piece in pieces] == [0, 0, 10_000, 0, 0]
    assert not any(piece.by_odometer for piece in pieces)


def test_standing_is_one_piece_until_a_silence_or_a_speed():
    parked = [point(minute * 60, 0, 0, 1000) for minute in (0, 1, 2, 3, 20, 21, 22)]
    pieces = pieces_of([*parked, point(23 * 60, 0, 2, 1000)])
    assert brief(pieces) == [(0, 3, 0), (3, 20, 0), (20, 22, 0), (22, 23, 0)]


@pytest.mark.parametrize(("speed_kmh", "kept"), [(200, 200_000), (201, None)])
def test_an_impossible_speed_is_left_out(speed_kmh, kept):
    assert pieces_of([*drive(0), point(60, 1, speed_kmh, 1001)])[0].speed_m_per_h == kept


def test_a_report_that_measured_nothing_ends_no_piece():
    assert brief(pieces_of([*drive(0), point(30, None, 60), *drive(1)])) == [(0, 1, 1000)]


def test_two_reports_of_one_instant_end_one_piece():
    points = [*drive(0), point(60, 1, 60), point(60, None, odometer=1001), *drive(2)]
    assert brief(pieces_of(points)) == [(0, 1, 1000), (1, 2, 1000)]


@pytest.mark.parametrize(("minutes", "placed"), [(5, True), (6, False)])
def test_readings_without_a_position_lie_on_the_line_and_are_placed_if_it_is_no_gap(minutes, placed):
    lost = [point(minute * 60, None, 60, 1000 + minute) for minute in range(2, minutes + 1)]
    pieces = pieces_of([*drive(0, 1), *lost, *drive(minutes + 1, minutes + 2)])
    assert [piece.end[0] for piece in pieces] == pytest.approx([place(km)[0] for km in range(1, minutes + 3)], abs=2)
    assert [piece.placed for piece in pieces] == [True, *[placed] * minutes, True]


def test_a_day_of_readings_alone_has_no_places():
    pieces = pieces_of([point(minute * 60, None, odometer=1000 + minute) for minute in range(3)])
    assert [(piece.metres, piece.end, piece.placed) for piece in pieces] == [(1000, None, False)] * 2


def test_a_sealed_day_is_one_silence():
    (day,) = outlines(drive(*range(11)))
    known = {"source": "gps", "by_odometer": True, "doubt": day.summary.doubt}
    assert inside(day, []) == [silence(0, 10, 10_000, start=place(0), end=place(10), **known)]
    assert day.summary.doubt != NO_DOUBT


def test_a_sealed_day_keeps_its_guess():
    (day,) = outlines(drive(0, 1, 2, 12, 13, 14, odometer=False))
    assert [(piece.metres, piece.guessed_m) for piece in inside(day, [])] == [(14_000, 10_000)]


def test_a_single_report_lasts_a_millisecond_and_leaves_two_before_midnight():
    assert [(piece.start_ms, piece.end_ms) for piece in pieces_of(drive(0))] == [(at(0), at(0) + 1)]
    last_moment = structs.replace(drive(0)[0], time_ms=at(720) - 1)
    assert [(piece.start_ms, piece.end_ms) for piece in pieces_of([last_moment])] == [(at(720) - 3, at(720) - 2)]


def test_a_drive_across_midnight_is_split_there():
    points = drive(718, 719, 723, 724, 725)
    earlier, later = outlines(points)
    before, after = between(earlier, later)
    assert brief([before, after]) == [(719, 720, 1000), (720, 723, 3000)]
    assert [(piece.day, piece.silent, piece.placed, piece.guessed_m) for piece in (before, after)] == [
        (TODAY, False, True, 0),
        (TOMORROW, False, True, 0),
    ]
    assert before.end == after.start == pytest.approx(place(720), abs=1)
    assert brief(inside(earlier, points[:2])) == [(718, 719, 1000)]
    assert brief(inside(later, points[2:])) == [(723, 724, 1000), (724, 725, 1000)]


def test_a_report_at_midnight_leaves_its_day_a_millisecond_before_it():
    pieces = between(*outlines(drive(718, 719, 720, 721)))
    assert [(piece.end_ms, piece.metres) for piece in pieces] == [(at(720) - 1, 1000), (at(720), 0)]


@pytest.mark.parametrize(("odometer", "guessed_m"), [(True, 0), (False, 20_000)])
def test_a_silence_across_midnight_is_measured_as_part_of_the_later_day(odometer, guessed_m):
    pieces = between(*outlines(drive(708, 709, 710, 730, 731, 732, odometer=odometer)))
    ends = {"start": place(710), "end": place(730)}
    expected = silence(710, 730, 20_000, source="gps", by_odometer=odometer, guessed_m=guessed_m, **ends)
    assert without_doubts(pieces) == [expected]


def test_a_day_keeps_its_share_of_the_way_to_a_neighbour_that_is_gone():
    earlier, later = outlines(drive(718, 719, 723, 724))
    assert brief(between(earlier, None)) == [(719, 720, 1000), (720, None, 0)]
    assert brief(between(None, later)) == [(None, 719, 0), (719, 723, 3000)]
    assert brief(between(None, None)) == [(None, None, 0)]


def test_a_days_share_of_the_drive_across_midnight_is_not_spread_over_its_own_steps():
    points = drive(715, 716, 717, 721, 722)
    earlier, _ = outlines(points)
    assert brief(inside(earlier, points[:3])) == [(715, 716, 1000), (716, 717, 1000)]


def test_a_frozen_position_is_moved_along_the_line_by_the_odometer():
    frozen = point(120, 1, None, 1002)
    pieces = pieces_of([point(minute * 60, minute, None, 1000 + minute) for minute in (0, 1)] + [frozen, *drive(3, 4)])
    assert pieces[1].metres == 1000
    assert pieces[1].end == pytest.approx(place(2), abs=2)


def test_steps_after_the_last_fix_stay_at_it():
    pieces = pieces_of([*drive(0, 1), point(120, None, 60, 1002), point(180, None, 60, 1003)])
    assert [(piece.end, piece.placed) for piece in pieces] == [(place(1), True)] * 3


def test_only_the_steps_between_readings_are_measured_by_the_odometer():
    pieces = pieces_of([*drive(0, odometer=False), *drive(1, 2, 3), *drive(4, odometer=False)])
    assert [piece.by_odometer for piece in pieces] == [False, True, True, False]


def test_a_night_in_which_nothing_was_driven_is_still_a_silence():
    (night,) = between(*outlines([point(minute * 60, 0, 0, 1000) for minute in (700, 701, 740, 741)]))
    assert night.silent


@pytest.mark.parametrize(
    "points",
    [
        drive(700, 701, 702, 712, 713, 718, 722, 723, 2200, 2201, odometer=False),
        drive(700, 701, 702, 712, 713, 718, 722, 723, 2200, 2201),
        [*drive(0, 1, 2, 3), *(point(60 * minute, 3, 0, 1003) for minute in range(4, 9))],
        [*drive(*range(30)), point(60 * 200, 29, 0, 1200)],  # a leap that nothing bears out
        [point(-60 * 200, 0, 0, 800), *drive(*range(30))],
    ],
)
def test_the_pieces_of_a_day_add_up_to_its_doubt(points):
    days = outlines(points)
    pieces = [piece for day in days for piece in inside(day, CALENDAR.split(points)[day.date])]
    pieces += [piece for earlier, later in pairwise(days) for piece in between(earlier, later)]
    for day in days:
        margin = figure(day.summary, day.first.share, day.last.share).margin
        doubt = total_doubt(piece for piece in pieces if piece.day == day.date)
        assert Margin.of(doubt, day.distance_m) == margin != Margin()


def test_the_doubt_of_a_gap_lies_in_the_gap():
    pieces = pieces_of(drive(0, 1, 2, 62, 63, 64, odometer=False))
    assert [max(piece.doubt.below_m, piece.doubt.above_m) > 1000 for piece in pieces] == [0, 0, 1, 0, 0]


def test_the_pieces_of_a_day_without_a_range_have_no_doubt():
    points = drive(717, 718, 719, 721)
    earlier, later = outlines(points)
    earlier = earlier._replace(has_range=False)
    pieces = inside(earlier, points[:3]) + between(earlier, later)
    assert [piece.doubt is None for piece in pieces] == [True, True, True, False]
    assert total_doubt(pieces) is None

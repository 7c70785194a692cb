import pytest

from mileage.distance.doubt import Doubt
from mileage.distance.pieces import Piece, part_way, total_m


@pytest.mark.parametrize(("time_ms", "metres"), [(0, 0), (1000, 0), (2000, 100), (4999, 399), (5000, 400), (9000, 400)])
def test_a_piece_is_driven_evenly_and_rounded_down(time_ms, metres):
    assert Piece(1000, 5000, 400).metres_by(time_ms) == metres


@pytest.mark.parametrize(("time_ms", "metres"), [(1500, 150), (2000, 300), (3500, 350)])
def test_a_pin_says_how_far_a_silence_had_got(time_ms, metres):
    assert Piece(1000, 5000, 400, pins=((2000, 300),)).metres_by(time_ms) == metres


def test_a_pin_is_the_known_instant_on_either_side_of_it():
    piece = Piece(1000, 5000, 400, pins=((2000, 300),))
    assert piece.known_around(1999) == ((1000, 0), (2000, 300))
    assert piece.known_around(2000) == ((2000, 300), (5000, 400))


def test_a_part_has_its_share_of_the_metres_the_line_the_guess_and_the_pins():
    pins = (2000, 200), (3000, 240), (4000, 300)
    piece = Piece(1000, 5000, 400, start=(0, 0), end=(800, 4000), guessed_m=100, pins=pins)
    part = Piece(2000, 4000, 100, start=(400, 2000), end=(600, 3000), guessed_m=25, pins=((3000, 40),))
    assert piece.clipped(2000, 4000) == part
    assert part.duration_ms == 2000


def test_a_period_cuts_only_the_ends_that_lie_in_the_piece():
    piece = Piece(1000, 5000, 400)
    assert piece.clipped(1000, 5000) is piece
    assert piece.clipped(0, 2000) == Piece(1000, 2000, 100)
    assert piece.clipped(2000, 9000) == Piece(2000, 5000, 300)


def test_a_part_of_no_metres_stays_at_the_start():
    assert Piece(0, 10, start=(1, 1), end=(9, 9)).clipped(2, 8) == Piece(2, 8, start=(1, 1), end=(1, 1))


@pytest.mark.parametrize(
    ("piece", "parts"),
    [
        (Piece(99, 200, 50, guessed_m=20), (0, 0, 0, 50)),
        (Piece(100, 200, 50, guessed_m=20), (0, 30, 20, 0)),
        (Piece(99, 200, 50, silent=False, by_odometer=True, guessed_m=20), (30, 0, 20, 0)),
    ],
)
def test_only_a_silence_from_before_midnight_is_carried(piece, parts):
    assert piece.as_parts(100) == parts


def test_a_line_takes_the_short_way_across_the_180th_meridian():
    west, east = (10, 1_790_000_000), (50, -1_790_000_000)
    assert part_way(west, east, 0.25) == (20, 1_795_000_000)
    assert part_way(west, east, 0.75) == (40, -1_795_000_000)


def test_a_line_with_one_end_is_that_place():
    assert part_way(None, (1, 2), 0.5) == part_way((1, 2), None, 0.5) == (1, 2)
    assert part_way(None, None, 0.5) is None


def test_a_period_has_what_each_piece_drove_in_it():
    assert total_m([Piece(0, 10, 100), Piece(10, 20, 7), Piece(20, 30, 1000)], 6, 22) == 40 + 7 + 200


def test_clipping_shares_a_doubt_by_metres_or_else_by_time():
    doubt = Doubt(100, 200, 300, 401)
    pinned = Piece(0, 100, 1000, pins=((50, 250),), doubt=doubt)
    assert [pinned.clipped(*part).doubt for part in ((0, 50), (50, 100))] == [
        Doubt(25, 50, 75, 100),
        Doubt(75, 150, 225, 301),
    ]
    assert Piece(0, 100, 0, doubt=doubt).clipped(25, 75).doubt == Doubt(50, 100, 150, 200)
    assert Piece(0, 100, 1000).clipped(25, 75).doubt is None

from msgspec import structs

from mileage.distance.day_pieces import inside
from mileage.distance.piece_sequence import Page, PieceSequence
from mileage.distance.pieces import BEGINNING_MS, END_MS
from tests.distance.timelines import CALENDAR, TODAY, TOMORROW, at, brief, drive, outlines

POINTS = drive(0, 1, 2, 800, 801)
DAYS = outlines(POINTS)


def pieces_in(day):
    return inside(day, CALENDAR.split(POINTS)[day.date])


def test_the_pieces_cover_all_time_without_a_break():
    assert brief(PieceSequence(lambda _: Page(DAYS), pieces_in).pieces(BEGINNING_MS, END_MS)) == [
        (None, 0, 0),
        (0, 1, 1000),
        (1, 2, 1000),
        (2, 800, 798_000),
        (800, 801, 1000),
        (801, None, 0),
    ]


def test_a_period_gets_whole_the_pieces_that_overlap_it():
    sequence = PieceSequence(lambda _: Page(DAYS), pieces_in)
    assert brief(sequence.pieces(at(0), at(1))) == [(0, 1, 1000)]
    assert brief(sequence.pieces(at(1.5), at(3))) == [(1, 2, 1000), (2, 800, 798_000)]
    assert brief(sequence.pieces(at(1), at(1))) == []


def test_a_track_is_read_once_and_only_for_a_piece_inside_its_day():
    read = []
    sequence = PieceSequence(lambda _: Page(DAYS), lambda day: read.append(day.date) or pieces_in(day))
    for from_minute, until_minute in (2, 800), (800, 801), (800, 801):
        list(sequence.pieces(at(from_minute), at(until_minute)))
    assert read == [TOMORROW]


def test_each_run_is_refined():
    def doubled(run):
        return [structs.replace(piece, metres=2 * piece.metres) for piece in run]

    sequence = PieceSequence(lambda _: Page(DAYS), pieces_in, doubled)
    assert brief(sequence.pieces(at(1), at(11))) == [(1, 2, 2000), (2, 800, 1_596_000)]


def test_a_page_is_fetched_only_for_an_instant_outside_the_last_one():
    asked = []
    sequence = PieceSequence(lambda time_ms: asked.append(time_ms) or Page(DAYS, at(-1), at(800)), pieces_in)
    found = [[day and day.date for day in sequence.around(at(minute))] for minute in (0, -1, 799, 800)]
    assert found == [[TODAY, TOMORROW], [None, TODAY], [TODAY, TOMORROW], [TOMORROW, None]]
    assert asked == [at(0), at(800)]

import pytest

from mileage.distance.doubt import NO_DOUBT
from mileage.distance.drives import DRIVE, STOP, Segmenting, for_classing, segments, stands
from tests.distance.timelines import MINUTE_MS, brief, seen, silence

SEGMENTING = Segmenting(lambda piece: STOP if stands(piece) else DRIVE, 5 * MINUTE_MS, {(DRIVE, DRIVE)})


def test_a_halt_joins_the_drives_around_it_and_a_stop_does_not():
    pieces = [seen(0, 10, 900), seen(10, 12), seen(12, 22, 900), seen(22, 24), seen(24, 52)]
    found = [(kind, list(segment)) for kind, segment in segments(pieces, SEGMENTING)]
    assert found == [(DRIVE, pieces[:3]), (STOP, pieces[3:])]


def test_it_reads_only_until_a_stop_is_too_long_for_a_halt():
    pieces = iter([seen(0, 10, 900), seen(10, 13), seen(13, 15), seen(15, 16)])
    _, drive = next(segments(pieces, SEGMENTING))
    assert brief(drive) == [(0, 10, 900)]
    assert brief(pieces) == [(15, 16, 0)]


@pytest.mark.parametrize(
    ("minutes", "are_silent"),
    [
        ((10, 10, 600), [False, False, True]),
        ((600, 8, 16), [True, False, False]),
        ((600, 10, 600), [True, True, True]),
        ((6, 13, 17), [True, True, True]),
    ],
)
def test_a_silence_of_up_to_16_minutes_beside_a_like_one_is_the_trackers_usual_wait(minutes, are_silent):
    ends = [sum(minutes[:count]) for count in range(4)]
    pieces = [silence(ends[index], ends[index + 1], 5000, doubt=NO_DOUBT) for index in range(3)]
    assert [piece.silent for piece in for_classing(pieces)] == are_silent

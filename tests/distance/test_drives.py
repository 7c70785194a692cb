from mileage.distance.drives import DRIVE, STOP, Segmenting, segments, stands
from tests.distance.timelines import MINUTE_MS, brief, seen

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

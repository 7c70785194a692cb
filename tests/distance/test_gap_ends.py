import pytest

from tests.distance.measure import fixes, followed, metres


def test_correcting_the_end_of_a_gap_corrects_all_that_was_noted_of_it():
    gps = followed(fixes((0, 0), (720, 1), (730, 3), (740, 3.1)))
    assert (gps.guessed_mm, gps.line_mm, gps.unseen_mm) == (metres(4030), metres(3100), metres(5000 - 4030))
    assert (gps.gaps, gps.blind_steps) == (1, 2)


@pytest.mark.parametrize(("line_km", "guessed_m"), [(20, 26_000), (50, 0)])
def test_a_gap_too_short_for_its_move_began_when_the_position_froze(line_km, guessed_m):
    assert followed(fixes((0, 0), (600, 0), (960, line_km))).guessed_mm == metres(guessed_m)

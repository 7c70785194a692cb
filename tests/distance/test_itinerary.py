import pytest
from hypothesis import given
from hypothesis import strategies as st

from mileage.core.rules import EstimateRules
from mileage.distance.itinerary import spells
from mileage.distance.pieces import Piece
from mileage.distance.placing import along_mm
from mileage.distance.replay import fold_stepwise
from tests.drives import point

STOP_MS = 300_000


def pieces(*steps):
    """Each is its minutes, its metres, and whether it is silent."""
    found, start_ms = [], 0
    for minutes, metres, silent in steps:
        found.append(Piece(start_ms, start_ms := start_ms + minutes * 60_000, metres, silent=silent))
    return found


def test_a_halt_belongs_to_its_drive_and_shunting_to_its_stop():
    drive, halt, stop, shunt = (5, 5000, False), (2, 0, False), (30, 0, False), (1, 80, False)
    found = spells(pieces(drive, halt, drive, stop, shunt, (60, 0, True), drive, (90, 40_000, True)), STOP_MS)
    assert [(each.kind, each.metres, each.duration_ms // 60_000) for each in found] == [
        ("drive", 10_000, 12),
        ("stop", 80, 91),
        ("drive", 5000, 5),
        ("gap", 40_000, 90),
    ]


@given(st.lists(st.tuples(st.integers(1, 20), st.sampled_from([0, 50, 3000]), st.booleans())))
def test_every_piece_is_in_exactly_one(steps):
    assert [piece for each in spells(pieces(*steps), STOP_MS) for piece in each.pieces] == pieces(*steps)


def test_what_the_odometer_shows_beyond_gps_was_driven_in_the_gap():
    seen = [point(15 * step, step / 4, 60, 1000 + step // 4) for step in range(23)]  # to 5.5 km, in whole km
    after = [point(20_000 + 15 * step, 40 + step / 4, 60, 1105 + step // 4) for step in range(21)]
    lengths_mm = along_mm(fold_stepwise(seen + after, EstimateRules()), EstimateRules())
    assert [round(lengths_mm[index] / 1e5) for index in (20, 22, 23)] == [50, 55, 1050]


@pytest.mark.parametrize(
    ("steps", "kinds"),
    [
        ([(5, 5000, False), (5, 0, False), (5, 5000, False)], ["drive", "stop", "drive"]),
        ([(2, 0, False), (5, 5000, False), (2, 0, False)], ["stop", "drive", "stop"]),
        ([(9, 200, True), (2, 0, False), (9, 200, True)], ["gap", "stop", "gap"]),
        ([(9, 200, True), (2, 0, False), (1, 200, False)], ["gap", "drive"]),
        ([(1, 200, False), (2, 0, False), (9, 200, True)], ["drive", "gap"]),
        ([(1, 199, False), (9, 199, True)], ["stop"]),
        ([(1, 199, False)], ["drive"]),
    ],
)
def test_a_halt_is_under_five_minutes_beside_a_drive_and_shunting_is_under_200_metres(steps, kinds):
    assert [each.kind for each in spells(pieces(*steps), STOP_MS)] == kinds

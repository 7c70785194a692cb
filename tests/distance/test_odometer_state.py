from mileage.distance.odometer_state import LegKind, Sight


def test_sights_and_kinds_of_leg_keep_their_stored_values():
    assert dict(Sight.__members__) == {"NO_POSITION": 0, "UNSURE": 1, "THAWED": 2, "WATCHING": 3}
    assert dict(LegKind.__members__) == {
        "WATCHED": 0,
        "DISPUTED": 1,
        "STALLED": 2,
        "CATCHING_UP": 3,
        "BLIND": 4,
        "BRIDGED": 5,
    }

"""A key that is bound from a date keeps its earlier days."""

from datetime import date

from tests.drives import NOON, VIN, bind, drive, put, sound, unbind


def test_a_key_is_not_silent_while_its_points_count_toward_a_vehicle(store, office):
    def silent():
        return [row["vehicle"] for row in office.billing.findings(kind="silent")]

    put(store, drive(4, NOON, 0, sound), "jt808:139")
    assert silent() == ["jt808:139"]
    bind(store, "139", date(2026, 6, 10), VIN)
    assert silent() == []
    unbind(store, "139")
    assert silent() == ["jt808:139"]

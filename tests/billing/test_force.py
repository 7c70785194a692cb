"""`close --force` passes the findings of the month that it names, and nothing else."""

import pytest

from mileage.core.errors import MileageError
from tests.billing.driving import drives, lines


@pytest.fixture
def billing(store, office):
    drives(store, "van", ("2026-09-10T08:00", 0, 30), ("2026-10-10T08:00", 30, 70), ("2026-11-10T08:00", 70, 120))
    return office.billing


def closes(office):
    return [line["what"] for line in office.log() if line["action"] == "close"]


@pytest.mark.parametrize("month", ["2026-09", "2026-10"])
def test_force_closes_nothing_on_an_empty_register(office, billing, month):
    with pytest.raises(MileageError, match="nothing to bill"):
        billing.close(month, force=True, reason="month end")

    billing.assign("van", "Acme", "2026-09-01")
    assert billing.close("2026-09")["statements"] == 1
    assert lines(billing.statement("2026-09", "Acme"), "kind", "km") == [("distance", 30)]


@pytest.mark.parametrize("force", [True, False])
def test_an_earlier_months_findings_hold_up_a_close_until_they_are_accepted(office, billing, force):
    billing.assign("van", "Acme", "2026-10-01")
    with pytest.raises(MileageError, match="2026-09 has 1 finding open"):
        billing.close("2026-10", force=force)
    assert closes(office) == []

    billing.accept("van", "2026-09", reason="our own use")
    assert billing.close("2026-10", force=force)["statements"] == 1


def test_km_that_nobody_is_billed_for_are_given_up_only_by_naming_their_month_and_a_reason(office, billing):
    billing.assign("van", "Acme", "2026-09-01", "2026-10-01")
    billing.assign("van", "Acme", "2026-11-01")
    billing.close("2026-09")
    with pytest.raises(MileageError, match="2026-10 has 1 finding open"):
        billing.close("2026-11", force=True)
    with pytest.raises(MileageError, match="nothing to bill"):
        billing.close("2026-10", force=True)

    assert billing.close("2026-10", force=True, reason="our own use")["unassigned_km"] == 40
    billing.close("2026-11", force=True)
    assert closes(office) == [
        "2026-09: 1 statement",
        "2026-10: 0 statements, forced past 1 finding",
        "2026-11: 1 statement, forced past 1 finding",
    ]

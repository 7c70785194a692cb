"""A total adds whole metres and seconds, and is rounded last."""

import pytest

from tests.drives import NOON, drive, put, sound
from tests.timeline.cuts import EVER


@pytest.fixture
def ten_vans(office, store):
    """Each drives for 4 minutes, which shows as 0.07 hours. Together they drive for 40 minutes, or 0.67 hours."""
    for number in range(10):
        put(store, drive(4, NOON, 0, sound), f"van-{number}")
        office.set_vehicle(f"van-{number}", group="north")


@pytest.mark.usefixtures("ten_vans")
@pytest.mark.parametrize("form", [{"by": "day"}, {"by": "month"}, {"by": "week"}, {"merged": True}])
def test_a_total_does_not_add_rounded_hours(office, form):
    *rows, total = office.report(*EVER, total=True, **form)
    assert [row["driving_hours"] for row in rows] == [0.07] * 10
    assert (total["distance_km"], total["driving_hours"]) == (40, 0.67)


@pytest.mark.usefixtures("ten_vans")
def test_a_group_does_not_add_rounded_hours(office):
    group, total = office.report(*EVER, by="group", total=True)
    assert (group["driving_hours"], total["driving_hours"]) == (0.67, 0.67)

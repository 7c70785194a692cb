"""Reports by driver, organisation and country."""

from itertools import combinations_with_replacement

import pytest

from tests.drives import at, put
from tests.events.making import activity, package
from tests.timeline.cuts import metres
from tests.timeline.test_trips import parked_at_both_ends


@pytest.mark.parametrize("by", ["driver", "organisation", "country"])
@pytest.mark.parametrize("merged", [False, True])
def test_any_run_of_dates_adds_up_to_the_report(office, store, by, merged):
    """A drive across midnight, and a silence of three days with 300 km, in which somebody drives across midnight."""
    put(store, parked_at_both_ends(60, at("2026-06-01T23:30"), 0), "van")
    put(store, parked_at_both_ends(20, at("2026-06-05T00:31"), 360), "van")
    office.events.add_package(package(*activity("DRIVE", "03T23:00", "04T01:00", vin="van", plate=None)))
    office.adjust("van", "2026-06-05", 4, reason="a tow")
    office.add_reading("van", 5000, "2026-06-01T23:00")
    office.add_reading("van", 5500, "2026-06-06T12:00", settle=True)
    assert metres(office.report("2026-06-01", "2026-06-06", by=by, merged=merged)) == 500_000
    for first, last in combinations_with_replacement([f"2026-06-0{day}" for day in range(1, 7)], 2):
        assert metres(office.report(first, last, by=by, merged=merged)) == metres(office.report(first, last))

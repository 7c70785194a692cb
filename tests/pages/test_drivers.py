"""Km by driver, organisation and country, a driver's activities, and erasing one."""

from playwright.sync_api import expect

from tests.events.making import activity, package, readings
from tests.events.test_master_data import PEOPLE
from tests.pages.browsing import answer, as_rows, download, expect_rows, outcome, press, visit


def test_a_drivers_km_lead_to_the_activities_and_stay_when_the_driver_is_erased(clerk, site, office):
    office.events.load_master_data(PEOPLE)
    office.events.add_package(
        package(*readings({"02T08:00": 1000, "02T10:00": 1120}), *activity("DRIVE", "02T08:00", "02T10:00"))
    )
    visit(clerk, f"{site}#/drivers?month=2026-06&by=organisation")
    assert {row["organisation"]: row["subtree_km"] for row in as_rows(download(clerk)[1]) if row["date"]} == {
        "12": "120.000",
        "13": "60.000",
        "14": "60.000",
    }
    press(clerk, "Driver", "link")
    expect_rows(clerk, "Driver Four d-4 120.000 0.000 2.00", "total 120.000")
    press(clerk, "Driver Four", "link")
    expect_rows(clerk, "2026-06-02 08:00 2026-06-02 10:00 120")
    answer(clerk, "Erase", {})
    expect(outcome(clerk)).to_contain_text("Erased the driver from 4 events.")
    expect_rows(clerk, "not known 120.000", "total 120.000")

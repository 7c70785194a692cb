"""Calibrating an odometer from the register's page."""

from playwright.sync_api import expect

from tests.corrections.doing import km, load
from tests.drives import drive, sound
from tests.pages.browsing import answer, expect_rows, visit


def test_a_clerk_gives_a_vehicle_a_factor_and_sees_it_in_the_register(clerk, site, office, store):
    load(office, drive(50, odometer=sound))
    visit(clerk, f"{site}#/register")
    answer(clerk, "Calibrate", {"odometer_factor": "1.02", "from": "2026-06-01T08:00"})
    expect(clerk.locator("#outcome")).to_contain_text("went from 50.000 to 51.000 km")
    expect_rows(clerk, "1.02 from 2026-06-01 08:00")
    assert km(store) == {2: 51}


def test_a_days_page_calibrates_from_that_days_midnight(clerk, site, office, store):
    load(office, drive(50, odometer=sound))
    visit(clerk, f"{site}#/day?vehicle=van&date=2026-06-02")
    answer(clerk, "Calibrate", {"odometer_factor": "1.02"})
    expect(clerk.locator("#outcome")).to_contain_text("went from 50.000 to 51.000 km")

"""A dispatcher's job, from entering it to deleting it."""

from playwright.sync_api import expect

from tests.drives import drive, put, sound
from tests.jobs.making import stop
from tests.pages.browsing import answer, as_rows, download, expect_rows, press, section, visit


def test_a_job_is_entered_shown_on_the_fleet_with_its_stops_and_track_ended_and_deleted(clerk, site, store):
    put(store, drive(10, odometer=sound), "van")
    visit(clerk, f"{site}#/jobs")
    stops = f"<i>Gate 2 {stop(4)['lat']}, 120; Shop {stop(30)['lat']} 120"
    answer(clerk, "Add a job", {"id": "a&b", "vehicle": "van", "started_at": "2026-06-02T12:00", "stops": stops})
    expect_rows(
        section(clerk, "Stops"), "1 <i>Gate 2 2026-06-02 12:04 12:04", "2 Shop ETA 2026-06-02 12:49 12:36 – 13:12"
    )
    expect(clerk.locator(".map[data-stops='2'][data-ways='1']")).to_be_visible()
    expect(clerk.locator(".reasons")).to_contain_text("last position, of 2026-06-02 12:10")

    press(clerk, "Fleet", "link")
    expect_rows(clerk, "a&b old position 10.0 km done · 26.0 km left · ETA 06-02 12:49")
    assert [(row["job"], row["done_km"]) for row in as_rows(download(clerk)[1])] == [("a&b", "10.000")]
    press(clerk, "a&b", "link")
    answer(clerk, "End the job", {"ended_at": "2026-06-02T12:07"})
    expect(clerk.locator(".figures")).to_contain_text("7.000")
    answer(clerk, "Delete", {})
    press(clerk, "all", "link")
    expect(clerk.get_by_text("No jobs match.")).to_be_visible()

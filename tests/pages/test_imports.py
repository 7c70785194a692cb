from playwright.sync_api import expect

from tests.corrections.doing import km, load
from tests.drives import drive
from tests.pages.browsing import visit


def test_undoing_one_of_two_uploads_offers_to_undo_the_other(clerk, site, office, store):
    load(office, drive(10))
    load(office, drive(10))
    visit(clerk, f"{site}#/import")
    first_import = clerk.get_by_role("row").filter(has=clerk.get_by_role("cell", name="1", exact=True))
    first_import.get_by_role("button", name="Undo").click()
    clerk.get_by_role("dialog").get_by_role("button", name="Undo").click()
    outcome = clerk.locator("#outcome")
    expect(outcome).to_contain_text("Import 2 still holds 61 points")
    assert ("mileage" in outcome.inner_text(), km(store)) == (False, {2: 10})

    outcome.get_by_role("button", name="Undo import 2 too").click()
    clerk.get_by_role("dialog").get_by_role("button", name="Undo").click()
    expect(outcome).to_contain_text("Undone. 2026-06-02 went from 10")
    expect(outcome.get_by_role("button")).to_have_text(["Close"])
    assert km(store) == {}

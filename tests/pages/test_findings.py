"""The findings page, and a month's review. `enter_june` works out the figures."""

import re

import pytest
from playwright.sync_api import expect

from mileage.core.point import Arrival, Terminal
from mileage.days.record import record
from mileage.findings.finding import FindingKind
from tests.drives import drive, put, sound
from tests.pages.browsing import answer, as_rows, download, expect_rows, outcome, press, section, visit
from tests.web.doubtful import START, enter_june


@pytest.fixture
def ids(store, office):
    return enter_june(store, office)


def test_a_reader_sees_the_most_money_first_filters_by_kind_and_follows_a_link(page, new_page, site, ids):
    visit(page, site)
    press(page, "Findings", "link")
    van = (
        "50.00 EUR 100.000 km van 2026-06-02 <b>Acme</b> reading disagrees "
        "the dashboard rose 130.0 km, and 30.0 km were counted Check both readings."
    )
    expect_rows(page, van, "20.00 EUR", "10.00 EUR", "unassigned km", "silent vehicle")
    expect(page.locator("main")).to_contain_text("At stake: 80.00 EUR")
    expect(page.get_by_role("checkbox")).to_have_count(0)
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)

    page.get_by_label("Kind").select_option(label="reading disagrees (2)")
    expect_rows(page, "van", "bus")
    name, content = download(page)
    assert (name, [row["amount"] for row in as_rows(content)]) == ("findings-reading.csv", ["50.00", "20.00"])
    visit(other := new_page(), page.url)
    expect_rows(other, "van", "bus")
    other.get_by_role("link", name="bus").click()
    expect(other.locator("h1")).to_contain_text("bus")


def test_a_clerk_accepts_one_the_ticked_ones_those_below_an_amount_and_a_kind(clerk, site, ids):
    visit(page := clerk, f"{site}#/findings")
    answer(page, "Accept", {"reason": "a slip"}, page.locator("tr", has_text="bus"))
    expect_rows(page, "van", "cab", "unassigned", "silent")
    expect(page.locator("main")).to_contain_text("At stake: 60.00 EUR")
    press(outcome(page), "Undo")
    expect_rows(page, "van", "bus", "cab", "unassigned", "silent")

    expect(page.get_by_role("button", name="Accept the ticked ones")).to_be_disabled()
    for finding in [("car", "silent"), ("van", "reading"), ("car", "unassigned"), ("van", "reading")]:
        page.get_by_label(f"Finding {ids[finding]}", exact=True).click()
    answer(page, "Accept the ticked ones", {"reason": "our own"})
    expect_rows(page, "van", "bus", "cab")

    page.get_by_label("Kind").select_option("reading")
    answer(page, "Accept all below an amount", {"below": "25", "reason": "small"})
    expect_rows(page, "van")
    answer(page, "Accept all of this kind", {"reason": "checked"})
    expect(page.locator("main")).to_contain_text("None is of this kind.")
    page.get_by_label("Kind").select_option("")
    expect_rows(page, "cab")


def test_a_review_accepts_only_its_own_month(clerk, site, store, office, ids):
    put(store, drive(7, START + 40 * 86_400_000, 0, sound, 60), "lorry", "file")
    visit(page := clerk, f"{site}#/month?month=2026-06&kind=unassigned")
    review = section(page, "Review")
    expect_rows(review, "car")
    answer(page, "Accept all of this kind", {"reason": "our own"})
    review.get_by_text("Accepted: 1").click()
    expect_rows(review, re.compile("car.*our own", re.S))
    assert [row["vehicle"] for row in office.billing.findings(kind="unassigned")] == ["lorry"]


def test_a_held_terminal_is_admitted_from_the_findings(clerk, site, store):
    put(store, drive(5), "van")
    record(store, [Arrival("mqtt", "van", "", drive(1), Terminal("mqtt", "van", "mqtt"))])
    visit(page := clerk, f"{site}#/findings?kind=new_terminal")
    expect(page.locator("main")).to_contain_text("is held, with 7 points not counted")
    answer(page, "Admit", {})
    expect(page.locator("main")).to_contain_text("None is of this kind.")


def test_every_kind_has_words_on_the_pages(page, site):
    visit(page, site)
    kinds = list(map(str, FindingKind))
    words = page.evaluate("async (kinds) => kinds.map((await import('./findings.js')).kindName)", kinds)
    assert set(words) & set(kinds) == set()

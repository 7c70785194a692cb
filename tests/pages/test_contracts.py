"""Plans, contracts and billing days on the office's pages, under a mouse."""

import pytest
from playwright.sync_api import expect

from mileage.accounts import tokens
from mileage.accounts.roles import Role
from mileage.core import clock
from tests.billing.driving import ms
from tests.pages.browsing import expect_rows, outcome, section, visit
from tests.pages.test_clicks import add
from tests.web.serving import serving


def sign_in(page, site, store, role):
    token = tokens.create(store, "desk", role)
    page.request.post(f"{site}session", data={"token": token}, headers={"Mileage-Page": "1"})


def test_a_changed_plan_asks_why_and_keeps_its_other_terms(clerk, site, office):
    def stored():
        names = ("from", "per_km", "fee", "minimum", "allowance")
        return [tuple(row[name] for name in names) for row in office.billing.plans()]

    visit(clerk, f"{site}#/customers")
    plans = section(clerk, "Plans")
    add(clerk, "Add a plan", name="Lease", per_km="5", currency="EUR", fee="300", minimum="400", allowance="term")
    expect_rows(plans, "count over the whole term 5 EUR 300 EUR at least 400 EUR a month")

    dialog = add(clerk, "Change", per_km="0.6")
    expect(dialog.locator("[name=why]")).to_be_focused()
    expect(dialog.locator("[name=from]")).to_be_disabled()
    dialog.locator("[name=why]").select_option("new_price")
    dialog.locator("[name=from]").fill("2026-08-01")
    dialog.locator("button.main").click()
    expect_rows(plans, "5 EUR", "from 2026-08-01")

    for row, price in ((0, "0.5"), (1, "0.7")):
        plans.get_by_role("button", name="Change").nth(row).click()
        dialog.locator("[name=per_km]").fill(price)
        dialog.locator("[name=why]").select_option("mistake")
        dialog.locator("button.main").click()
        expect(plans).to_contain_text(f"{price} EUR")
    assert stored() == [("", "0.5", "300", "400", "term"), ("2026-08-01", "0.7", "300", "400", "term")]


def test_a_customer_gets_a_billing_day_and_a_second_vehicle_joins_its_contract(clerk, new_page, site, store, office):
    for name in ("Basic", "Lease"):
        office.billing.set_plan(name, per_km=1, currency="EUR")
    visit(clerk, f"{site}#/customers")
    add(clerk, "Add a customer", customer="Acme", billing_day="26", email="ap@acme.example")
    expect_rows(section(clerk, "Customers"), "Acme ap@acme.example 26")
    hire = {"customer": "Acme", "from": "2026-06-01T00:00", "contract": "L-1"}
    add(clerk, "Assign a vehicle", vehicle="bus", **hire, plan="Lease")
    expect_rows(section(clerk, "Assignments"), "bus Acme Lease · L-1")
    add(clerk, "Assign a vehicle", **hire, vehicle="van")
    expect_rows(section(clerk, "Assignments"), "bus Acme Lease · L-1", "van Acme Lease · L-1")

    sign_in(page := new_page(), site, store, Role.CLERK)
    visit(page, f"{site}#/customers")
    add(page, "Edit", email="new@acme.example")
    expect_rows(section(page, "Customers"), "Acme new@acme.example 26")


def test_a_month_is_closed_for_those_whose_billing_day_has_come(page, store, office):
    office.billing.set_plan("Lease", per_km=1, currency="EUR", fee=300)
    office.billing.set_customer("Acme", billing_day=26)
    office.billing.assign("van", "Acme", "2026-05-26", plan="Lease")
    office.billing.assign("bus", "Bolt", "2026-06-01", plan="Lease")
    office.billing.assign("car", "Cole", "2026-06-01", "2026-06-11", plan="Lease", contract="L-3")
    with clock.using(lambda: ms(store, "2026-06-27T12:00") / 1000), serving(store) as port:
        office.billing.close_contract("L-3", force=True)
        site = f"http://127.0.0.1:{port}/"
        sign_in(page, site, store, Role.WRITE)
        visit(page, f"{site}#/month?month=2026-06")
        page.get_by_role("button", name="Close the month").click()
        page.get_by_role("dialog").locator("[name=force]").click()
        page.get_by_role("dialog").locator("button.main").click()
        expect(outcome(page)).to_contain_text("Those whose billing day has come are closed. Statements issued: 1.")
        expect(page.locator("main")).to_contain_text("closed for some customers")
        expect_rows(section(page, "Statements and drafts"), "Acme issued", "Bolt draft")
        expect_rows(section(page, "Other documents"), "1 Cole final statement · L-3 100.00 EUR")
        with page.expect_download() as started:
            section(page, "Other documents").get_by_role("link", name="Download PDF").click()
        assert started.value.path().read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("language", "actions"), [("en", ["reissue", "credit", "waive"]), ("zh", ["重开", "减免/加收", "免计费"])]
)
def test_the_log_words_new_actions_and_offers_no_undo_of_a_reissue(new_page, site, store, office, language, actions):
    office.billing.set_plan("Lease", per_km=1, currency="EUR", fee=300)
    office.billing.assign("van", "Acme", "2026-06-01", plan="Lease")
    office.billing.close("2026-06", force=True)
    office.billing.waive("van", "2026-06-02", "2026-06-03", reason="a")
    office.billing.credit("Acme", 5, reason="b")
    office.billing.reissue("2026-06", "Acme", reason="c", force=True)
    sign_in(page := new_page(locale=language), site, store, Role.WRITE)
    visit(page, f"{site}#/log")
    rows = page.locator("tbody tr")
    assert rows.locator("b").all_inner_texts()[:3] == actions
    assert [rows.nth(index).get_by_role("button").count() for index in range(3)] == [0, 1, 1]
    rows.nth(1).get_by_role("button").click()
    page.get_by_role("dialog").locator("button.main").click()
    expect(rows).to_have_count(7)
    assert office.billing.credits() == []

"""Every kind of document and line on its page, and a customer's answers."""

import pytest
from playwright.sync_api import expect

from mileage.accounts import tokens
from tests.billing.driving import close, drives
from tests.pages.browsing import expect_rows, outcome, section, settled, visit
from tests.sending.post_office import PostOffice

WORDS = "<img src=x onerror=alert(1)> It stood in your workshop."


@pytest.fixture
def post():
    with PostOffice() as started:
        yield started


@pytest.fixture
def site(store, database_url, serve, post):
    return f"http://127.0.0.1:{serve(database_url, MILEAGE_SMTP_URL=post.url).web}/"


@pytest.fixture
def billing(store, office):
    """Acme has statement 1 for May, final statement 2, and statement 3 for June."""
    billing = office.billing
    drives(store, "van", ("2026-05-02T08:00", 0, 160), ("2026-05-20T08:00", 160, 170), ("2026-06-02T08:00", 170, 210))
    drives(store, "bus", ("2026-05-02T08:00", 0, 10), ("2026-06-03T08:00", 10, 20))
    office.adjust("bus", "2026-05-02", 5, reason="yard")
    billing.set_issuer("Harbour Leasing", email="bills@harbour.example")
    billing.set_plan("Lease", included_km=100, per_km=2, currency="EUR", fee=300, allowance="term")
    billing.set_plan("Hire", per_km=1, currency="EUR", minimum=50)
    billing.set_customer("Acme", email="ap@acme.example")
    billing.assign("van", "Acme", "2026-05-01", "2026-06-16", plan="Lease", contract="L-7")
    billing.assign("bus", "Acme", "2026-05-01", plan="Hire", contract="L-8")
    billing.waive("van", "2026-05-20", "2026-05-21", reason="our workshop")
    billing.credit("Acme", 20, reason="goodwill")
    close(billing, "2026-05")
    billing.close_contract("L-7", force=True)
    office.adjust("bus", "2026-05-02", 3, reason="late")
    close(billing, "2026-06")
    return billing


def click(within, name, role="button"):
    within.get_by_role(role, name=name, exact=True).first.click()


def portal_of(store, page, site):
    token = tokens.create(store, "acme", tokens.Role.READ, "ACME")
    page.request.post(f"{site}session", data={"token": token}, headers={"Mileage-Page": "1"})
    visit(page, site)
    return page


def test_a_customer_reaches_each_of_its_documents_and_reads_each_kind_of_line(billing, store, page, site):
    billing.reissue("2026-05", "Acme", reason="the yard km", force=True)
    portal = portal_of(store, page, site)
    expect_rows(
        section(portal, "Statements"),
        "2026-05 Corrected statement 5",
        "2026-05 Credit note 4",
        "2026-06 Statement 3",
        "2026-06 Final statement 2 Contract L-7",
        "330.00 EUR cancelled",
    )

    click(portal, "Final statement 2", "link")
    # Half of June's fee, and the 200 km that were not waived against a month and a half's 150.
    expect_rows(
        portal, "at the term's end 0.00 EUR", "0.500 × 300 months 150.00 EUR", "200.000 150.000 50.000 × 2 100.00"
    )
    portal.go_back()
    click(portal, "Statement 1", "link")
    expect_rows(
        portal,
        "15.000 × 1 15.00 EUR",
        "1.000 × 50.00 months, less what they cost 35.00 EUR",
        "Waived 10.000",
        "Waived time van · Contract L-7 · Lease our workshop",
        "Monthly fee",
        "Credit granted goodwill -20.00 EUR",
    )
    steps = ["10.000", "the odometer's rise", "+5.000", "adjusted by hand", "= 15.000", "km billed"]
    expect(portal.locator("tbody tr").first.locator(".sum span")).to_have_text(steps)
    expect(portal.locator("main")).to_contain_text("From Harbour Leasing · bills@harbour.example")
    expect(portal.locator("main").get_by_role("button", name="Dispute")).to_have_count(0)
    click(portal, "Credit note 4 has cancelled it.", "link")
    expect(portal.locator("main")).to_contain_text("It cancels statement 1. Reason: the yard km")
    expect(portal.locator("tbody tr").last).to_contain_text("Credit granted goodwill 20.00 EUR", use_inner_text=True)
    click(portal, "Corrected statement 5", "link")
    expect(portal.locator("main")).to_contain_text("Billed on document 3")


def test_the_office_mails_a_statement_and_the_customer_disputes_and_then_confirms_it(
    billing, clerk, new_page, store, site, post
):
    visit(clerk, f"{site}#/statement?number=1")
    click(clerk, "Mail it")
    click(clerk.get_by_role("dialog"), "Mail it")
    expect_rows(section(clerk, "Mail"), "ap@acme.example mailed")
    assert len(post.taken) == 1

    portal = portal_of(store, new_page(), site)
    click(portal, "Statement 1", "link")
    click(portal, "Dispute line 5")
    portal.get_by_label("What is wrong?").fill(WORDS)
    click(portal.get_by_role("dialog"), "Dispute")
    expect(portal.locator("tr", has_text="Monthly fee")).to_contain_text(WORDS)
    expect(outcome(portal).get_by_role("button")).to_have_text(["Close"])
    expect(portal.get_by_role("button", name="Confirm this statement")).to_have_count(0)

    visit(clerk, f"{site}#/findings?kind=dispute")
    expect_rows(clerk.locator("table").first, f"disputed line line 5 of statement 1 is disputed: “{WORDS}”")
    click(clerk, "Accept")
    clerk.get_by_label("Reason").fill("the fee runs in the workshop too")
    click(clerk.get_by_role("dialog"), "Accept")
    expect(outcome(clerk)).to_contain_text("Saved.")

    portal.reload()
    settled(portal)
    expect(portal.locator("tr", has_text="Monthly fee")).to_contain_text("dispute closed")
    click(portal, "Confirm this statement")
    click(portal.get_by_role("dialog"), "Confirm")
    expect(portal.locator("main")).to_contain_text("Confirmed on")
    assert billing.documents()[0]["status"] == "confirmed"

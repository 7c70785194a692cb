"""The pages under a mouse and a finger, and what each role is offered."""

import re

import pytest
from playwright.sync_api import expect

from mileage.accounts import tokens
from mileage.accounts.roles import Role
from mileage.core.point import Arrival, Terminal
from mileage.days.record import record
from tests.drives import NOON, drive, records
from tests.jobs.making import job
from tests.pages.browsing import outcome, section, visit


def add(page, opener, **fields):
    page.get_by_role("button", name=opener, exact=True).click()
    dialog = page.get_by_role("dialog")
    for name, value in fields.items():
        control = dialog.locator(f"[name={name}]")
        if control.evaluate("node => node.tagName") == "SELECT":
            control.select_option(value)
        else:
            control.fill(value)
    dialog.locator("button.main").click()
    return dialog


@pytest.mark.parametrize("gesture", ["click", "tap"])
def test_the_filter_bars_take_a_click_and_a_tap(new_page, site, office, gesture):
    office.add_points(records(drive(3), "van"))
    page = new_page(has_touch=gesture == "tap")

    def touch(control):
        getattr(control, gesture)()

    for address in ("register", "log", "jobs", "customers", "trips", "drivers"):
        visit(page, f"{site}#/{address}")
        box = page.locator("form.row [name=vehicle]")
        touch(box)
        expect(box).to_be_focused()
        page.keyboard.type("van")
        touch(page.get_by_role("button", name="Show", exact=True))
        expect(page).to_have_url(re.compile("vehicle=van"))
    visit(page, f"{site}#/month?month=2026-06")
    touch(page.get_by_role("button", name="Previous month"))
    expect(page).to_have_url(re.compile("month=2026-05"))


def test_trips_are_paged_by_cursor_forward_and_back(page, site, office):
    points = []
    for hour in range(205):
        points += drive(2, NOON + hour * 3_600_000, 2 * hour)
    office.add_points(records(points, "van"))
    offsets = []
    page.on("request", lambda request: offsets.extend(re.findall("v1/trips.*offset=(.*)", request.url)))
    visit(page, f"{site}#/trips?month=2026-06")
    for button, shown, first_start in [
        ("Next", "101–200", "2026-06-06 16:00"),  # 100 hours after noon on 2 June
        ("Next", "201–205", "2026-06-10 20:00"),
        ("Previous", "101–200", "2026-06-06 16:00"),
        ("Previous", "1–100", "2026-06-02 12:00"),
    ]:
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator("main")).to_contain_text(f"Previous{shown}Next")
        expect(page.locator("tbody tr").first).to_contain_text(first_start)
    assert [offset.isdigit() for offset in offsets] == [False] * 3


def test_adding_never_overwrites_what_has_that_name(clerk, site, office):
    office.billing.set_customer("Acme", address="1 High Street")
    office.billing.set_plan("Basic", per_km="0.50", currency="EUR")
    office.set_vehicle("van", name="Blue")
    office.jobs.put("j1", job(5))

    def stored():
        return office.billing.customers(), office.billing.plans(), office.vehicles(), office.jobs.find()

    before = stored()
    another_job = {"id": "j1", "vehicle": "car", "started_at": "2026-06-03T08:00", "stops": "Depot 30.1, 120.1"}
    for address, opener, fields in [
        ("customers", "Add a customer", {"customer": " ACME", "address": "2 Low Road"}),
        ("customers", "Add a plan", {"name": "basic", "per_km": "9", "currency": "EUR"}),
        ("register", "Add a vehicle", {"vehicle": "VAN", "name": "Red"}),
        ("jobs", "Add a job", another_job),
    ]:
        visit(clerk, f"{site}#/{address}")
        expect(add(clerk, opener, **fields).get_by_role("alert")).to_contain_text("already")
    assert stored() == before

    visit(clerk, f"{site}#/customers")
    add(clerk, "Edit", address="2 Low Road")
    expect(section(clerk, "Customers")).to_contain_text("2 Low Road")
    add(clerk, "Change", per_km="9", why="new_price")
    expect(section(clerk, "Plans")).to_contain_text("9 EUR")


def test_a_clerk_corrects_and_undoes_but_is_not_offered_to_price_close_or_erase(page, site, store, office):
    office.add_points(records(drive(3), "van"))
    office.billing.set_plan("Basic", per_km="0.50", currency="EUR")
    office.events.load_master_data({"drivers": [{"id": "d1"}]})
    token = tokens.create(store, "clerk", Role.CLERK)
    page.request.post(f"{site}session", data={"token": token}, headers={"Mileage-Page": "1"})

    def offers(address):
        visit(page, f"{site}#/{address}")
        return set(page.locator("main").get_by_role("button").all_inner_texts())

    assert offers("month?month=2026-06") & {"Accept", "Close the month"} == {"Accept"}
    assert "Erase" not in offers("driver?driver=d1")
    assert offers("customers") & {"Assign a vehicle", "Add a plan", "Change"} == {"Assign a vehicle"}
    add(page, "Assign a vehicle", vehicle="van", customer="Acme", **{"from": "2026-06-01T00:00"})
    expect(section(page, "Assignments")).to_contain_text("Acme")
    visit(page, f"{site}#/log")
    expect(page.locator("tr", has_text="0.50").get_by_role("button", name="Undo")).to_have_count(0)
    page.locator("tr", has_text="Acme").get_by_role("button", name="Undo").click()
    page.get_by_role("dialog").locator("button.main").click()
    expect(outcome(page)).to_contain_text("Undone.")
    assert office.billing.assignments() == []


def test_a_clerk_admits_a_held_terminal_from_the_review(clerk, site, store, office):
    office.billing.assign("van", "North", "2026-06-01")
    record(store, [Arrival("gb32960", "van", "", drive(3), Terminal("gb32960", "van", "iccid:8986"))])
    visit(clerk, f"{site}#/month?month=2026-06")
    expect(section(clerk, "Held terminals")).to_contain_text("iccid:8986")
    add(clerk, "Admit", reason="fitted today")
    expect(clerk.get_by_text("Held terminals")).to_have_count(0)
    assert [row["status"] for row in office.terminals()] == ["admitted"]

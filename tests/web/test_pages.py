import re
import time
from datetime import date

import pytest
from playwright.sync_api import expect, sync_playwright

from mileage.distance.figure import REASONS
from mileage.ingest.record import record
from mileage.point import Arrival
from mileage.wording import Language
from scripts import toolchain
from scripts.stack import fetch, wait_for
from tests.drives import NOON, VIN, bind, drive, point, put

PLATE, NAME = "<img src=x onerror=alert(1)>", "<b>a&b/#?</b>"
expect.set_options(timeout=20_000)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=toolchain.chromium(), args=["--disable-background-networking"]
        )
        tab, faults = browser.new_page(locale="en"), []
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda dialog: faults.append(dialog))
        tab.on("request", lambda request: request.url.startswith("http://127.0.0.1") or faults.append(request.url))
        yield tab
        assert faults == []


def test_a_manager_goes_from_the_fleet_to_a_disputed_day(page, opened, serve, tmp_path):
    store, track = opened(url := f"sqlite:///{tmp_path}/a.db"), drive(10) + drive(10, NOON + 1_200_000, 20)
    track[20] = point(200, 90, 60)
    put(store, track)
    put(store, drive(2), NAME)
    record(store, [Arrival("file", f"jt808:{number}", "", [point(0, None)]) for number in range(150)])
    bind(store, "x", date(2026, 1, 1), VIN, PLATE)
    port = serve(url).web
    page.clock.install()
    page.goto(f"http://127.0.0.1:{port}/")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(100)
    page.get_by_role("button", name="Next").click()
    expect(rows).to_have_count(52)
    page.get_by_role("button", name="That day, km").click()
    expect(rows.first).to_contain_text(PLATE)
    page.get_by_role("button", name="much guessed").click()
    expect(rows).to_have_count(1)
    page.get_by_role("button", name="much guessed").click()
    page.get_by_role("searchbox").fill("newcomer")
    expect(page.get_by_text("No vehicle matches.")).to_be_visible()
    put(store, drive(1, int(time.time() - 100) * 1000), "newcomer")
    page.clock.fast_forward(16_000)
    expect(rows).to_have_count(1)

    page.get_by_role("searchbox").fill("<")
    page.get_by_role("link", name=NAME).click()
    expect(page.locator("h1")).to_contain_text(NAME)
    page.go_back()
    page.get_by_role("link", name=PLATE).click()
    expect(page.locator("rect.guessed")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert PLATE in download.value.path().read_text()
    page.get_by_role("link", name="2026-06-02", exact=True).click()
    expect(page.locator(".map canvas")).to_be_visible()
    expect(rows).to_have_count(3)
    expect(page.locator("li")).to_have_text(["1 long gaps were left out", "2 jumps were left out"])
    page.get_by_role("button", name="12:10–12:20").click()
    page.get_by_role("button", name="中文").click()
    expect(page.locator(".reasons")).to_have_text("超过 25% 为中断期间的估算")

    wait_for("the speed map", lambda: '"cell"' in fetch(port, "/api/v1/speed-map?from=2026-06-02&to=2026-06-02")[1])
    page.goto(f"http://127.0.0.1:{port}/#/speed?from=2026-06-02&to=2026-06-02")
    expect(page.locator(".map")).to_have_attribute("data-cells", re.compile("^[1-9]"))
    page.get_by_role("combobox").select_option("3")
    expect(page.locator(".map")).to_have_attribute("data-cells", "0")
    assert page.locator("main img").count() == 0


def test_every_page_says_when_it_is_empty_or_cannot_load(page, serve, tmp_path):
    server = serve(f"sqlite:///{tmp_path}/a.db")
    for address, text in {
        "": "No vehicles yet",
        "#/vehicle?vehicle=x&month=2026-02": "No days in this month.",
        "#/day?vehicle=x&date=2026-02-01": "no points are stored for a vehicle 'x'",
        "#/speed": "No passes here in this period",
        "#/speed?from=2020-01-01": "92 days at most",
        "#/constructor": "There is no such page.",
        "docs": "GET /api/v1/fleet",
    }.items():
        page.goto(f"http://127.0.0.1:{server.web}/{address}")
        expect(page.locator("main")).to_contain_text(text)
    server.kill()
    page.get_by_role("link", name="Fleet").click()
    expect(page.get_by_role("alert")).to_have_text("The server does not answer.")


def test_every_reason_has_a_translation():
    assert [reason for reason in REASONS.values() if Language.CHINESE.t(reason) == reason] == []

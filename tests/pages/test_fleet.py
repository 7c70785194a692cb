"""The fleet page and the vehicle page."""

import re
import signal
import time
from datetime import date

from playwright.sync_api import expect

from mileage.core.point import Arrival
from mileage.days.record import record
from tests.drives import NOON, VIN, at, bind, drive, point, put, sound
from tests.pages.browsing import as_rows, download, expect_rows, press, settled, visit

DAY_MS, JUNE = 86_400_000, "from=2026-06-01&to=2026-06-30"
PLATE, NAME = "<img src=x onerror=alert(1)>", "<b>a&b/#?</b>"


def test_a_past_period_has_totals_attention_a_download_and_a_link(page, new_page, site, store, mileage):
    put(store, drive(10) + drive(10, NOON + 1_200_000, 20), "gappy")
    put(store, [point(seconds, 30, 0, start=at("2026-06-03T00:01")) for seconds in (0, 30)], "gappy")
    put(store, drive(20, odometer=lambda km: 1000 + km if km < 10 else km), "reset")
    put(
        store,
        drive(7, NOON - 5 * DAY_MS, 0, sound) + drive(5, NOON, 7, sound) + drive(3, NOON + 40 * DAY_MS, 12, sound),
        "van",
    )
    visit(page, site)
    expect(page).to_have_title("Fleet · 2026-07 · mileage")
    press(page, "Previous month")
    expect(page.locator("h1")).to_contain_text("2026-06")
    expect(page.get_by_role("button", name="Previous month")).to_be_focused()
    expect_rows(page, re.compile("gappy.*poor day", re.S), re.compile("reset.*silent vehicle", re.S), "van 5.000")
    (*_, total) = as_rows(
        mileage("report", *f"--{JUNE}".replace("&", " --").split(), "--total", "--format", "csv").stdout.encode()
    )
    expect(page.locator(".figures")).to_contain_text(f"{total['distance_km']}km in the period")

    page.get_by_role("button", name="poor day").press("Enter")
    expect_rows(page, "gappy")
    name, content = download(page)
    assert (name, [(row["vehicle"], row["poor_days"]) for row in as_rows(content)]) == (
        "fleet-poor-2026-06-01-2026-06-30.csv",
        [("gappy", "1")],
    )
    visit(other := new_page(), page.url)
    expect_rows(other, "gappy")

    page.get_by_role("button", name="poor day").press("Enter")
    page.get_by_label("From").press("Tab")
    page.get_by_label("From").fill("2026-05-28")
    page.get_by_label("To", exact=True).fill("2026-07-20")
    press(page, "Show")
    expect_rows(page, "gappy", "reset", "van 15.000")


def test_search_finds_any_spelling_and_names_sort_naturally(page, site, store, office):
    record(store, [Arrival("file", f"Van-{number}", "", [point(0, None)]) for number in range(1, 151)])
    put(store, drive(2), NAME)
    put(store, drive(10), VIN)
    put(store, drive(1), "jt808:013800000002")
    bind(store, "13900000001", date(2026, 1, 1), VIN, "浙A10148")
    office.set_vehicle(VIN, plate=PLATE, start="2026-09-01")
    visit(page, site)
    expect(page.locator("tbody tr")).to_have_count(100)
    expect(page.locator("tbody tr a").filter(has_text="Van").nth(9)).to_have_text("Van-10")
    press(page, "Next")
    expect(page.locator("tbody tr")).to_have_count(53)
    press(page, "Period, km")
    expect(page.locator("tbody tr").first).to_contain_text(VIN)
    for typed, found in [
        *(
            (text, VIN)
            for text in ("浙A·10148", "浙a 10148", "浙Ａ１０１４８", "139 0000 0001", "013900000001", "onerror")
        ),
        ("13800000002", "jt808:013800000002"),
        ("<b>a&b", NAME),
    ]:
        with page.expect_response(re.compile("fleet.*search")) as reply:
            page.get_by_role("searchbox").fill(typed)
        assert [row["vehicle"] for row in reply.value.json()["vehicles"]] == [found], typed
    press(page, NAME, "link")
    expect(page.locator("h1")).to_contain_text(NAME)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("<b>a&b")
    visit(page, f"{site}#/register")
    expect(page.locator("tbody tr").nth(2)).to_contain_text(PLATE)
    assert page.locator("main img, main td b").count() == 0


def test_a_hung_server_is_told_and_tried_again_and_a_refresh_keeps_the_focus(page, store, database_url, serve):
    put(store, drive(1, now_ms := int(time.time() - 100) * 1000), "van")
    server = serve(database_url)
    page.clock.install()
    visit(page, f"http://127.0.0.1:{server.web}/")
    page.get_by_role("link", name="van", exact=True).focus()
    put(store, drive(1, now_ms), "newcomer")
    page.clock.fast_forward(16_000)
    expect_rows(page, "newcomer", "van")
    expect(page.get_by_role("link", name="van", exact=True)).to_be_focused()

    server.send(signal.SIGSTOP)
    with page.expect_request(re.compile("fleet")):
        page.clock.fast_forward(16_000)
    page.clock.fast_forward(21_000)
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer. These figures are from")
    expect(page.locator(".stale")).to_have_count(2)
    server.send(signal.SIGCONT)
    press(page, "Try again")
    expect(page.locator(".stale, .problem")).to_have_count(0)

    press(page, "van", "link")
    expect(page.locator(".chart")).to_be_visible()
    server.kill()
    press(page, "Download CSV", "link")
    expect(page.get_by_role("alert")).to_have_text("The server does not answer.")
    press(page, "Fleet", "link")
    expect(page.get_by_role("button", name="Try again")).to_be_visible()


def test_a_download_is_what_is_on_screen_and_what_the_command_gives(page, site, store, mileage):
    put(store, drive(10, odometer=sound), "van", "a")
    put(store, drive(12, odometer=sound), "van", "b")
    names = set()
    visit(page, f"{site}#/vehicle?vehicle=van&month=2026-06")
    for tab, km, options in (
        ("merged", "12.000", ["--merged"]),
        ("a", "10.000", ["--source", "a"]),
        ("b", "12.000", ["--source", "b"]),
    ):
        press(page, tab, "link")
        expect(page.locator("h1 small")).to_contain_text(f"{tab} ·")
        expect(page.locator(".figures")).to_contain_text(f"{km}km in the period")
        name, content = download(page)
        report = mileage("report", "--from", "2026-06-01", "--to", "2026-06-30", "--total", "--format", "csv", *options)
        assert content.decode("utf-8-sig") == report.stdout
        names.add(name)
    assert len(names) == 3
    page.get_by_label("Until").fill("2026-06-02T12:05")
    press(page, "Measure")
    expect(page.get_by_text("5.000 km, of which 0.000 are estimated.")).to_be_visible()

    press(page, "中文")
    name, content = download(page, "下载 CSV")
    assert (name, as_rows(content)[0]["质量"]) == ("里程-van-b-2026-06-01-2026-06-30.csv", "良好")
    assert [title for title in as_rows(content)[0] if title.isascii()] == []


def test_a_bound_unknown_or_missing_vehicle_is_said_to_be(page, site, store):
    put(store, drive(4, NOON - 10 * DAY_MS, 0, sound) + drive(6, NOON, 4, sound), "jt808:139")
    bind(store, "139", date(2026, 6, 1), VIN)
    visit(page, f"{site}#/?{JUNE}")
    expect_rows(page, VIN)
    press(page, "Previous month")
    expect_rows(page, f"now bound to {VIN} 4.000", VIN)
    expect(page.locator("tbody tr").first).not_to_contain_text(re.compile("silent|no VIN"))
    for address, text in {
        f"vehicle?vehicle=jt808:139&{JUNE}": f"stands for '{VIN}'",
        f"vehicle?vehicle={VIN[:-1]}X&{JUNE}": f"No points are stored for a vehicle '{VIN[:-1]}X': the nearest key is",
        f"vehicle?vehicle={VIN}&month=2026-02": "its days are from 2026-06-02 to 2026-06-02",
        f"vehicle?{JUNE}": "The address names no vehicle",
        f"vehicle?vehicle={VIN}&month=2026-13": "The address has no month",
        "day?vehicle=x&date=2026-02-01": "No points are stored for a vehicle 'x'",
        "speed?from=2020-01-01": "92 days at most",
        "constructor": "There is no such page.",
    }.items():
        page.goto(f"{site}#/{address}")
        expect(page.locator("main")).to_contain_text(text)
        settled(page)

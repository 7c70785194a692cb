"""The day page, on which a dispute is settled; trips; and the speed map."""

import json
import re
import time
from datetime import timedelta

from playwright.sync_api import expect

from mileage.core.point import Arrival
from mileage.days import upkeep
from mileage.days.record import record
from tests.drives import NOON, drive, point, put, sound
from tests.pages.browsing import answer, as_rows, download, expect_rows, outcome, press, section, visit
from tests.timeline.cuts import band, geojson

DAY_MS, HOUR_MS = 86_400_000, 3_600_000


def test_a_day_shows_its_drives_stops_and_gaps_with_the_odometer(page, site, store, mileage):
    parked = [point(600 + 60 * minute, 10, 0, 1010) for minute in range(1, 30)]
    put(store, [*drive(10, NOON, 0, sound), *parked, *drive(5, NOON + 2_400_000, 10, sound)], "van")
    put(store, drive(5, NOON + 6 * HOUR_MS, 151, sound) + drive(4, NOON + 2 * DAY_MS, 200, sound), "van")
    visit(page, f"{site}#/day?vehicle=van&date=2026-06-02")
    spells = section(page, "Drives, stops and gaps")
    expect_rows(
        spells,
        "12:00–12:10 drive odometer 10.000 1,000.0 → 1,010.0",
        "12:10–12:40 stop 0.000 1,010.0 → 1,010.0",
        "12:40–12:45 drive odometer 5.000 1,010.0 → 1,015.0",
        "12:45–18:00 gap odometer 136.000 1,015.0 → 1,151.0",
        "18:00–18:05 drive odometer 5.000 1,151.0 → 1,156.0",
        "18:05–18:39 gap carried 34.000 1,156.0 → 1,190.0",  # it died at 60 km/h, and woke 10 km into a drive
        "stop 0.000",
    )
    expect(page.locator("main")).to_contain_text("170.000 of these km were driven while nothing was reported.")
    told = json.loads(mileage("explain", "van", "2026-06-02", "--format", "geojson").stdout)
    assert [each["properties"]["km"] for each in told["itinerary"]] == [10, 0, 5, 136, 5, 34, 0]
    assert len(told["features"][0]["geometry"]["coordinates"]) == 2  # no solid line crosses the gap
    press(spells, "12:45–18:00")
    expect(page.locator(".map")).to_have_attribute("data-highlighted", "12:45–18:00")

    press(page, "Next day", "link")
    expect(page.locator("main")).to_contain_text("'van' has no days from 2026-06-03")
    press(page, "Next day", "link")
    expect(page).to_have_title("van · 2026-06-04 · jt808 · mileage")
    expect_rows(spells, "stop 0.000", "11:50–12:00 gap carried 10.000 1,190.0 → 1,200.0", "12:00–12:04 drive")


def test_no_sentence_contradicts_the_data(page, site, store):
    put(store, [point(10 * step, 0, 0, 1000 + step // 50) for step in range(230)], "still")
    put(store, [point(60 * step, None, None, 1000 + step) for step in range(30)], "blind")
    put(store, drive(30, odometer=lambda km: 1000 + km if km < 15 else km), "reset")
    spiked = drive(30, odometer=sound)
    put(store, [*spiked[:50], point(500, 900, 60, sound(500 / 60)), *spiked[51:]], "spike")
    put(store, drive(30, odometer=sound), "sound")
    for vehicle, said, unsaid in (
        ("still", "Drives, stops and gaps", "no positions"),
        ("blind", "This day has no positions.", "did not move"),
        ("reset", "the odometer jumped or was reset", "nothing contradicts"),
        ("spike", "the odometer's rise", "nothing contradicts"),
        ("sound", "nothing contradicts the odometer", "no positions"),
    ):
        visit(page, f"{site}#/day?vehicle={vehicle}&date=2026-06-02")
        expect(page.locator("main")).to_contain_text(said)
        expect(page.locator("main")).not_to_contain_text(unsaid)


def test_a_real_trucks_ten_hour_gap_is_named(shared, page, site, mileage):
    mileage("import", shared / "data/odometer/truck_AB00006.csv.gz", "--from", "2018-08-06", "--until", "2018-08-07")
    visit(page, f"{site}#/day?vehicle=AB00006&date=2018-08-06")
    expect(page.locator("main")).to_contain_text("Meanwhile the odometer rose by 136.0 km.")
    expect(page.locator("tr", has_text="06:53–16:40")).to_contain_text(re.compile(r"gap.*135\.\d+5,451\.0→ 5,587\.0"))


def test_corrections_are_entered_from_their_day_and_undone_from_the_log(clerk, site, store, office):
    put(store, drive(10, odometer=sound), "van")
    visit(page := clerk, f"{site}#/day?vehicle=van&date=2026-06-02")
    figure = page.locator(".figures b").first
    answer(page, "Adjust the km", {"km": "0", "reason": "yard"})
    expect(page.get_by_role("dialog")).to_contain_text("an adjustment of 0 km would change nothing")
    page.keyboard.press("Escape")
    answer(page, "Adjust the km", {"km": "-2.5", "reason": "<i>yard</i>"})
    expect(outcome(page)).to_contain_text("2026-06-02 went from 10.000 to 7.500 km.")
    expect(figure).to_have_text("7.500")
    expect(page.get_by_role("button", name="Adjust the km")).to_be_focused()
    press(outcome(page), "Undo")
    expect(figure).to_have_text("10.000")
    answer(page, "Exclude a period", {"from": "2026-06-02T12:08", "reason": "towed"})
    expect(figure).to_have_text("8.000")
    answer(page, "Enter a reading", {"km": "500", "at": "2026-06-02T06:00"})
    expect(section(page, "Corrections")).to_contain_text("500.000 km at")
    answer(page, "Enter a reading", {"km": "509", "at": "2026-06-02T20:00", "settle": True})
    expect(figure).to_have_text("9.000")

    press(page, "Log", "link")
    expect_rows(page, "settle", "reading", "towed 10.000 8.000", "undo", re.compile("<i>yard</i>.*undone", re.S))
    press(page, "Show days")
    expect_rows(page.get_by_role("dialog"), "2026-06-02 van jt808 8.000 9.000")
    page.keyboard.press("Escape")
    answer(page, "Undo", {}, page.locator("tbody tr").first)
    expect(outcome(page)).to_contain_text("Undone. 2026-06-02 went from 9.000 to 8.000 km.")
    assert {line["who"] for line in office.log()} == {"clerk"}


def test_the_days_forms_take_bad_points_a_time_of_day_and_a_date_alone(clerk, site, store):
    put(store, drive(10, odometer=sound), "van")
    visit(page := clerk, f"{site}#/day?vehicle=van&date=2026-06-02")
    for opener, fields, logged in (
        ("Exclude a period", {"from": "2026-06-02T12:08", "bad_points": True, "reason": "x"}, "the points from"),
        ("Adjust the km", {"km": "2", "at": "09:30", "reason": "x"}, "+2.000 km at 2026-06-02T09:30"),
        ("Enter a reading", {"km": "500", "at": "", "force": True}, "500.000 km on 2026-06-02"),
    ):
        answer(page, opener, fields)
        expect(section(page, "Corrections")).to_contain_text(logged)


def test_trips_and_zones_are_on_the_map(clerk, site, store, mileage, tmp_path):
    put(store, drive(10, odometer=sound) + drive(20, NOON + 2 * HOUR_MS, 10, sound), "van")
    (tmp_path / "zones.geojson").write_bytes(geojson(depot=[band(-1, 4)], port=[band(25, 40)]))
    visit(page := clerk, f"{site}#/zones")
    answer(page, "Upload zones", {"file": tmp_path / "zones.geojson"})
    expect_rows(page, "depot", "port")
    answer(page, "Remove", {}, page.locator("tr", has_text="port"))
    expect_rows(page, "depot")

    visit(page, f"{site}#/trips?vehicle=van")
    expect(page.locator(".map")).to_have_attribute("data-trips", "2")
    expect(page.locator(".map")).to_have_attribute("data-zones", "1")
    expect_rows(section(page, "Km by zone"), "outside all zones 26.000", "depot 4.000")
    press(page, "2026-06-02 14:00")
    expect(page.locator(".map")).to_have_attribute("data-highlighted", "2026-06-02 14:00")
    answer(page, "Mark", {"purpose": "private", "note": "home"}, page.locator("tr", has_text="14:00"))
    expect(page.locator("tr", has_text="14:00")).to_contain_text("privatehome")
    page.get_by_label("Purpose").select_option("private")
    expect(page.locator(".map")).to_have_attribute("data-trips", "1")
    listed = mileage("trips", "--from", "2026-06-01", "--to", "2026-06-30", "--purpose", "private", "--format", "csv")
    assert as_rows(download(page)[1]) == as_rows(listed.stdout.encode())


def test_the_speed_map_takes_hours_keeps_its_view_and_lists_every_fast_pass(page, site, store):
    racing = [point(5 * step, step / 6, 120, start=NOON + 2 * HOUR_MS) for step in range(151)]
    slow = [point(20 * step, step / 6, 30) for step in range(151)]
    record(store, [Arrival("file", f"bus{number}", "", slow) for number in range(21)])
    put(store, racing, "racer")
    while upkeep.run_round(store, int(time.time()) + 1000, upkeep.UpkeepProgress(), timedelta(0)):
        pass
    visit(page, f"{site}#/speed")
    total = page.request.get(f"{site}api/v1/fast-passes?from=2026-06-02&to=2026-06-02&limit=1000").json()["items"]
    fast, box = section(page, "Far faster than usual"), page.locator(".map")
    assert len(total) > 100
    expect(fast).to_contain_text(f"1–100 / {len(total)}")
    expect(box).to_have_attribute("data-passes", "100")
    expect(page.locator("main")).to_contain_text("Times are in Asia/Shanghai.")
    before = page.url
    press(page, "Zoom in")
    expect(page).not_to_have_url(before)
    zoom = page.url.rpartition("%2C")[2]
    press(fast, "Next")
    expect(box).to_have_attribute("data-passes", str(len(total) - 100))
    page.get_by_label("Until hour").select_option("14")
    expect(fast).to_contain_text("No pass stands out.")
    expect(box).to_have_attribute("data-cells", re.compile("^[1-9]"))
    page.get_by_label("From hour").select_option("13")
    expect(box).to_have_attribute("data-cells", "0")
    assert re.search(r"view=[^&]*%2C([\d.]+)", page.url)[1] == zoom


def test_a_day_and_its_vehicle_show_the_range_and_what_makes_it_wide(page, site, store):
    for start, from_km in ((NOON, 1000.1), (NOON + DAY_MS, 1140.1)):
        put(store, [point(60 * km, None, odometer=from_km + km, start=start) for km in range(101)], "van")
    visit(page, f"{site}#/day?vehicle=van&date=2026-06-02")
    expect(page.locator(".figures")).to_contain_text("99.900 – 140.100")
    made = section(page, "How the figure was made")
    expect_rows(made, "100.000 −0.100 +0.100", "18.507 carried", "0.000 −18.507 +21.493 carried")
    visit(page, f"{site}#/vehicle?vehicle=van&from=2026-06-01&to=2026-06-30")
    expect(page.locator(".figures")).to_contain_text("239.859 – 240.141")
    expect(page.locator("table").first).to_contain_text("99.900 – 140.100")

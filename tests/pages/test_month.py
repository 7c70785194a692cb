"""A month, from a file to a customer's portal."""

import io
import json

from playwright.sync_api import expect
from pypdf import PdfReader

from mileage.accounts import tokens
from scripts.stack import wait_for
from tests.drives import NOON, VIN, as_csv, drive, km_by_day, records, sound
from tests.pages.browsing import answer, download, expect_rows, outcome, press, section, visit

END = NOON + 28 * 86_400_000


def test_a_file_is_previewed_confirmed_replaced_and_undone(clerk, site, store, tmp_path):
    visit(page := clerk, site)
    with page.expect_download() as example:
        press(page, "Download this example")
    example.value.save_as(tmp_path / "example.csv")
    press(page, "Upload a file", "link")

    def preview(name):
        page.get_by_label("File", exact=True).set_input_files(tmp_path / name)
        press(page, "Preview")

    (tmp_path / "表.csv").write_text("车辆;时刻;纬度;经度\nvan;2026-06-02 08:00;30;120\n", "gb18030")
    preview("表.csv")
    expect(page.get_by_role("alert")).to_contain_text("表.csv is not text in utf-8")
    preview("example.csv")
    points = section(page, "Points")
    expect(points).to_contain_text("example.csv: text separated by commas; vehicle = 'vehicle'; time = 'time' in Asia")
    expect_rows(points, "2026-06-02 truck-1 file 0.000 2.000")
    assert km_by_day(store) == {}
    press(page, "Confirm the import")
    expect(outcome(page)).to_contain_text("Import 1 stored 3 new points.")
    expect_rows(section(page, "The latest imports"), "1 example.csv")

    (tmp_path / "b.csv").write_text(as_csv(records(drive(10, odometer=lambda km: 1000 + km / 1.609344))))
    page.get_by_label("In place of import").select_option("1")
    page.get_by_text("How to read it").press("Enter")
    page.get_by_label("Column names").fill("odometer=odometer_km")
    page.get_by_label("Odometer unit").select_option("miles")
    preview("b.csv")
    expect_rows(points, "2026-06-02 truck-1 file 2.000 10.00")
    press(page, "Confirm the import")
    expect_rows(section(page, "The latest imports"), "replaced", "done")
    press(outcome(page), "Undo")
    expect_rows(section(page, "The latest imports"), "done", "undone")
    assert km_by_day(store) == {("truck-1", "2026-06-02"): 2}


def test_an_office_does_its_month_and_a_customer_checks_it(clerk, new_page, site, store, office, mileage, tmp_path):
    office.add_points(
        records(drive(30, END, 0, sound), "van") + records(drive(10, END) + drive(10, END + 1_200_000, 20), "car")
    )
    (tmp_path / "who.csv").write_text("vehicle,customer,from,plan\ncar,Other,2026-06-01,Basic\n")
    visit(page := clerk, f"{site}#/register")
    answer(page, "Edit", {"name": "Blue", "plate": "浙A1", "alias": "jt808:139"}, page.locator("tr", has_text="van"))
    expect_rows(page, "car", "van Blue 浙A1 jt808:139")
    answer(page, "Unbind", {})
    expect(page.locator("main")).not_to_contain_text("jt808:139")
    press(page, "Customers", "link")
    answer(
        page,
        "Add a plan",
        {"name": "Basic", "included_km": "10", "per_km": "0.50", "currency": "EUR", "tiers": "15=0.10"},
    )
    expect_rows(section(page, "Plans"), "Basic 10.000 0.50 EUR 15=0.10")
    answer(page, "Upload assignments", {"file": tmp_path / "who.csv"})
    expect_rows(section(page, "Assignments"), "car Other Basic 2026-06-01")
    answer(page, "Add a customer", {"customer": "Acme", "reference": "D-1"})
    expect_rows(section(page, "Customers"), "Acme D-1", "Other")

    press(page, "Month end", "link")
    review = section(page, "Review")
    expect_rows(review, "poor day", "unassigned km")
    answer(page, "Accept", {"reason": "checked"})
    expect(review).to_contain_text("Accepted: 1")
    press(review, "Assign", "link")
    answer(page, "Assign a vehicle", {"customer": "Acme", "from": "2026-06-01T00:00"})
    expect_rows(section(page, "Assignments"), "van Acme Basic")
    answer(page, "End", {"from": "2026-07-01T00:00"})
    expect_rows(section(page, "Assignments"), "→ 2026-07-01")
    press(page, "Month end", "link")
    expect(review).to_contain_text("Nothing needs a person.")
    answer(page, "Close the month", {})
    expect(outcome(page)).to_contain_text("2026-06 is closed. Statements issued: 2.")
    expect_rows(section(page, "Statements"), "Acme 1 30.000 10.000 8.00 EUR", "Other")  # 15 at 0.50, 5 at 0.10
    assert download(page)[1].decode("utf-8-sig") == mileage("statement", "2026-06", "--format", "csv").stdout

    visit(portal := new_page(), site)
    portal.get_by_label("Token").fill(tokens.create(store, "acme", tokens.Role.READ, "ACME"))
    portal.keyboard.press("Enter")
    expect(portal.locator("nav a")).to_have_text(["Overview", "Jobs", "Trips"])
    press(portal, "2026-06", "link")
    expect_rows(portal, "1,000.0 → 1,030.0 30.000 29.900 – 30.100 10.000 15.000 × 0.50 5.000 × 0.10 8.00 EUR")
    name, content = download(portal, "Download PDF")
    assert (name, "8.00 EUR" in PdfReader(io.BytesIO(content)).pages[0].extract_text()) == ("2026-06 Acme.pdf", True)
    press(portal, "浙A1", "link")
    press(portal, "2026-06-30", "link")
    expect_rows(section(portal, "Drives, stops and gaps"), "drive odometer 30.000")
    expect(portal.get_by_role("button", name="Adjust the km")).to_have_count(0)
    visit(portal, f"{site}#/?month=2026-06")
    expect_rows(section(portal, "Your vehicles"), "浙A1 van 30.000")
    visit(portal, f"{site}#/log")
    expect(portal.locator("main")).to_contain_text("There is no such page.")


def test_live_and_late_points_from_kafka_reach_the_pages_and_the_next_statement(page, stack, serve, opened):
    def send(points):
        stack.publish(("jt808", VIN, "", each) for each in points)
        stack.drain()

    stack.publish([])
    for process in [stack.start("bridge"), stack.start("worker", "--concurrency", "1")]:
        process.ready()
    store = opened(stack.variables["MILEAGE_DATABASE_URL"])
    token, site = (
        tokens.create(store, "clerk", tokens.Role.WRITE),
        f"127.0.0.1:{serve(stack.variables['MILEAGE_DATABASE_URL']).web}/",
    )
    send(drive(10, END, 20, sound))
    page.clock.install()
    page.goto(f"http://clerk:{token}@{site}")
    expect_rows(page, f"{VIN} 10.000")
    send(drive(5, END + 600_000, 30, sound))
    page.clock.fast_forward(16_000)
    expect_rows(page, f"{VIN} 15.000")

    for command in ("plan Basic --per-km 1 --currency EUR", f"assign {VIN} Acme --from 2026-06-01 --plan Basic"):
        assert stack.run(*command.split()).returncode == 0
    press(page, "Month end", "link")
    answer(page, "Close the month", {})
    expect_rows(section(page, "Statements"), "Acme 1 15.000")
    send(drive(20, END - 1_200_000, 0, sound))
    wait_for("the late points", lambda: km_by_day(store) == {(VIN, "2026-06-30"): 35})
    press(page, "Acme", "link")
    expect_rows(page, "15.00 EUR")
    press(page, "Next month")
    expect_rows(section(page, "Adjustments to earlier months"), "2026-06 · late points")
    expect(page.locator(".figures")).to_contain_text("20.00 EUR")
    assert (
        json.loads(stack.run("statement", "2026-07", "--customer", "Acme", "--format", "json").stdout)["total_amount"]
        == "20.00"
    )

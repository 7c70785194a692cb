"""The pages' own words, and the server's refusals as a page shows them."""

import re
from collections import Counter

import pytest
from babel.messages.extract import extract_from_file
from playwright.sync_api import expect

from mileage.accounts import tokens
from tests.drives import drive, records
from tests.pages.browsing import visit
from workers.web.access import STATIC

COMMENT = re.compile(r"^\s*//.*", re.MULTILINE)
IMPORT_OR_DEFINITION = re.compile(r"^import [^;]*;|function t\(", re.MULTILINE)
USE_OF_T = re.compile(r"(?<![\w'\\.-])t\b")
CALL_WITH_ID = re.compile(r"""t\(\s*((?:"[^"\n]*"\s*\+\s*)*"[^"\n]*")\s*[,)]""")
FLAG_OR_COMMAND = re.compile(r"--[a-z]|mileage [a-z]")


def test_every_call_of_t_has_its_id_written_out_where_the_catalogue_finds_it():
    calls = 0
    for path in [*STATIC.glob("*.js"), *STATIC.glob("pages/*.js")]:
        code = IMPORT_OR_DEFINITION.sub("", COMMENT.sub("", path.read_text()))
        written = Counter()
        for use in USE_OF_T.finditer(code):
            call = CALL_WITH_ID.match(code, use.start())
            assert call, f"{path.name}: {code[use.start() : use.start() + 60]}"
            written["".join(re.findall('"([^"]*)"', call[1]))] += 1
        found = Counter(each[1] for each in extract_from_file("javascript", path, {"t": None}))
        assert found == written, path.name
        calls += written.total()
    assert calls > 400


@pytest.mark.parametrize(("locale", "fetches"), [("en", 0), ("zh", 1)])
def test_the_catalogue_is_fetched_only_for_chinese(new_page, site, locale, fetches):
    page = new_page(locale=locale)
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    visit(page, site)
    assert addresses.count(f"{site}chinese.json") == fetches


@pytest.fixture(params=["en", "zh"])
def language(request):
    return request.param


@pytest.fixture
def page(new_page, site, store, language):
    """Signed in, and in each language."""
    signed_in = new_page(locale=language)
    token = tokens.create(store, "clerk", tokens.Role.WRITE)
    signed_in.request.post(f"{site}session", data={"token": token}, headers={"Mileage-Page": "1"})
    return signed_in


def check_words(shown, language, english):
    """The tests give no name with two Latin letters in a row, so any such word on a Chinese page is ours."""
    expect(shown).to_be_visible()
    text = shown.inner_text()
    assert not FLAG_OR_COMMAND.search(text), text
    if language == "en":
        assert english in text
    else:
        assert re.findall("[a-zA-Z]{2,}", re.sub(r"\.csv|Asia/Shanghai|dmy|mdy|ymd", "", text)) == [], text


def open_dialog(page, language, english, chinese):
    page.get_by_role("button", name=english if language == "en" else chinese, exact=True).click()
    return page.get_by_role("dialog")


def test_a_bad_upload_is_explained_for_a_page(page, site, language, tmp_path):
    def preview(name, rows):
        (tmp_path / name).write_text("\n".join(["车辆,时间,纬度,经度", *rows]))
        page.locator("[name=file]").set_input_files(tmp_path / name)
        page.locator("main button.main").first.click()

    visit(page, f"{site}#/import")
    preview("甲.csv", ["v1,1/2/26 08:00,30,120", "v1,1/2/26 08:01,30.01,120"])
    check_words(page.get_by_role("alert"), language, "can be read in more than one way")

    good_rows = [f"v1,2026-06-02 08:0{minute},30.0{minute},120" for minute in range(6)]
    preview("乙.csv", [*good_rows, "v1,2026-06-02 08:07,北,120", "v1,2026-06-02 08:08,30.08,120,1,2"])
    check_words(page.locator("main [role=status] ul"), language, "text separated by commas")
    expect(page.locator("li.troubled", has_text="北")).to_have_count(1)
    expect(page.locator("main [role=status] li").first).not_to_have_class("troubled")
    page.locator("form summary").click()
    assert not FLAG_OR_COMMAND.search(page.locator("main").inner_text())


def test_an_overlapping_assignment_is_explained_for_a_page(page, site, language, office):
    office.billing.assign("v1", "甲", "2026-06-01")
    visit(page, f"{site}#/customers")
    dialog = open_dialog(page, language, "Assign a vehicle", "分配车辆")
    for name, value in {"vehicle": "v1", "customer": "乙", "from": "2026-06-10T00:00"}.items():
        dialog.locator(f"[name={name}]").fill(value)
    dialog.locator("button.main").click()
    check_words(dialog.get_by_role("alert"), language, "v1 would be with both")


def test_a_refused_close_is_explained_for_a_page(page, site, language, office):
    office.add_points(records(drive(3), "v1"))
    visit(page, f"{site}#/month?month=2026-06")
    dialog = open_dialog(page, language, "Close the month", "结账")
    dialog.locator("[name=force]").click()
    dialog.locator("button.main").click()
    check_words(dialog.get_by_role("alert"), language, "nobody is assigned a vehicle in 2026-06")


def test_a_close_that_would_pass_over_a_month_with_findings_is_explained_for_a_page(page, site, language, office):
    office.add_points(records(drive(3), "v1"))
    office.billing.assign("v2", "甲", "2026-07-01")
    visit(page, f"{site}#/month?month=2026-07")
    dialog = open_dialog(page, language, "Close the month", "结账")
    for box in dialog.locator("[name=force]").all():
        box.click()
    dialog.locator("button.main").click()
    check_words(dialog.get_by_role("alert"), language, "2026-06")

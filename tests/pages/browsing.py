"""What a person does on a page. Every control is worked by the keyboard."""

import csv
import io

from playwright.sync_api import expect


def settled(page):
    expect(page.locator("main:not([aria-busy]) h1")).to_be_visible()


def visit(page, address):
    page.goto("about:blank")
    page.goto(address)
    settled(page)


def press(within, name, role="button"):
    within.get_by_role(role, name=name, exact=True).first.press("Enter")


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def expect_rows(within, *rows):
    """Each row as a pattern or a text that it holds. Its cells are parted by white space."""
    expect(within.locator("tbody tr")).to_have_count(len(rows))
    expect(within.locator("tbody tr")).to_contain_text(list(rows), use_inner_text=True)


def answer(page, opener, fields, within=None):
    """Opens a dialog, and sends it. A field's value is text, True to tick it, or a path."""
    press(within or page, opener)
    dialog = page.get_by_role("dialog")
    for name, value in fields.items():
        control = dialog.locator(f"[name={name}]")
        if value is True:
            control.press("Space")
        elif not isinstance(value, str):
            control.set_input_files(value)
        elif control.evaluate("node => node.tagName") == "SELECT":
            control.select_option(value)
        else:
            control.fill(value)
    dialog.locator("button.main").press("Enter")


def outcome(page):
    return page.locator("#outcome")


def download(page, label="Download CSV"):
    with page.expect_download() as started:
        press(page, label, "link")
    return started.value.suggested_filename, started.value.path().read_bytes()


def as_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))

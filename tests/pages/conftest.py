import pytest
from playwright.sync_api import expect, sync_playwright

from mileage.accounts import tokens
from mileage.api.database import using
from scripts import toolchain

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=toolchain.chromium(), args=["--disable-background-networking"])


@pytest.fixture
def new_page(browser):
    """No page may throw, run a user's text, or load anything from elsewhere."""
    contexts, faults = [], []

    def open_one(**options):
        contexts.append(browser.new_context(**{"locale": "en"} | options))
        tab = contexts[-1].new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("dialog", lambda dialog: faults.append(dialog))
        tab.on("request", lambda request: "127.0.0.1" in request.url or faults.append(request.url))
        return tab

    yield open_one
    for each in contexts:
        each.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def database_url(tmp_path):
    """The file that the `mileage` fixture's commands use."""
    return f"sqlite:///{tmp_path}/cli.db"


@pytest.fixture
def site(store, database_url, serve):
    return f"http://127.0.0.1:{serve(database_url).web}/"


@pytest.fixture
def clerk(page, site, store):
    """A page that is signed in with a token that may write."""
    token = tokens.create(store, "clerk", tokens.Role.WRITE)
    page.request.post(f"{site}session", data={"token": token}, headers={"Mileage-Page": "1"})
    return page


@pytest.fixture
def office(store):
    return using(store, "office")

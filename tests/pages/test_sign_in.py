"""Sessions, and the other ways in."""

import http.client
import http.server
import ssl
import subprocess
import threading

import httpx
import pytest
from playwright.sync_api import expect

from mileage.accounts import account_schema, sessions, tokens
from tests.drives import drive, put, sound
from tests.pages.browsing import answer, download, expect_rows, press, visit


@pytest.fixture
def token(store):
    put(store, drive(10, odometer=sound), "van")
    return tokens.create(store, "clerk", tokens.Role.WRITE)


@pytest.fixture
def proxy(site, tmp_path):
    """Ends TLS, and serves the site under /fleet/km/ and nothing else."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    class Forwarding(http.server.BaseHTTPRequestHandler):
        def forward(self):
            assert self.path.startswith("/fleet/km/"), self.path
            upstream, body = (
                http.client.HTTPConnection(site[7:-1]),
                self.rfile.read(int(self.headers["content-length"] or 0)),
            )
            headers = {**self.headers, "X-Forwarded-For": "192.0.2.1", "X-Forwarded-Proto": "https"}
            upstream.request(self.command, self.path.removeprefix("/fleet/km"), body, headers)
            reply = upstream.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())

        do_GET = do_POST = do_DELETE = forward

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    http.server.ThreadingHTTPServer.request_queue_size = 64
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Forwarding) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}/fleet/km/"
        server.shutdown()


def test_behind_a_tls_proxy_under_a_prefix_a_clerk_signs_in_works_and_signs_out(new_page, proxy, token):
    visit(page := new_page(ignore_https_errors=True, locale="zh"), f"{proxy}#/day?vehicle=van&date=2026-06-02")
    page.get_by_label("令牌").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("这不是本服务器的令牌，或已被吊销")
    press(page, "English")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    answer(page, "Adjust the km", {"km": "2", "reason": "yard"})
    expect(page.locator(".figures b").first).to_have_text("12.000")
    (cookie,) = page.context.cookies()
    assert [cookie[name] for name in ("path", "secure", "httpOnly", "sameSite")] == ["/fleet/km", True, True, "Strict"]
    assert token not in page.evaluate("JSON.stringify([localStorage, sessionStorage, location])") + cookie["value"]
    press(page, "van", "link")
    assert b"12.000" in download(page)[1]
    visit(page, f"{proxy}docs")
    expect(page.locator("main")).to_contain_text("GET /api/v1/fleet")

    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    page.context.add_cookies([cookie])
    assert page.request.get(f"{proxy}api/v1/fleet").status == 401


def test_a_token_in_the_address_basic_and_bearer_all_open_the_pages(new_page, site, token):
    page = new_page()
    page.goto(site.replace("//", f"//any:{token}@") + "#/vehicle?vehicle=van")
    expect_rows(page, "2026-06-02 10.000")
    assert token not in page.url + page.evaluate("document.baseURI")
    for options in (
        {"http_credentials": {"username": "any", "password": token}},
        {"extra_http_headers": {"Authorization": f"Bearer {token}"}},
    ):
        visit(page := new_page(**options), site)
        expect_rows(page, "van 10.000")


def test_a_session_writes_only_from_our_pages_and_ends_with_its_token_or_its_time(
    site, token, store, opened, database_url
):
    ours, adjustment = {"Mileage-Page": "1"}, {"vehicle": "van", "date": "2026-06-02", "km": 1, "reason": "x"}
    with httpx.Client(base_url=site, trust_env=False) as client:
        assert [client.post("session", json={"token": token}, headers=each).status_code for each in ({}, ours)] == [
            403,
            204,
        ]
        statuses = [client.post("api/v1/adjustments", json=adjustment, headers=each).status_code for each in ({}, ours)]
        assert (statuses, client.delete("session").status_code) == ([403, 200], 403)
        asked = client.options(
            "api/v1/adjustments", headers={"Origin": "http://a.test", "Access-Control-Request-Method": "POST"}
        )
        assert "access-control-allow-origin" not in asked.headers
        tokens.revoke(store, "clerk")
        assert client.get("api/v1/fleet").status_code == 401

    before, after = (
        opened(database_url, MILEAGE_WEB_TOKEN=text) for text in ("a long shared token", "another shared token")
    )
    secret = sessions.begin(before, b"a long shared token")
    assert (sessions.holder(before, secret), sessions.holder(after, secret)) == (tokens.SHARED, None)
    with store.engine.begin() as connection:
        connection.execute(
            account_schema.sessions.update().values(expires_ms=account_schema.sessions.c.expires_ms - 12 * 3_600_000)
        )
    assert sessions.holder(before, secret) is None

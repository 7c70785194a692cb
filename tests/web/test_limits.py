"""No client can take the server from the others, or hold on to it."""

import itertools
import socket
import threading
from contextlib import ExitStack, suppress

import pytest
import sqlalchemy as sa

from mileage.accounts import tokens
from mileage.accounts.roles import Role
from scripts.stack import wait_for
from tests.drives import drive, put
from tests.web.serving import caller, serving
from workers.web import bodies, connections

TRIPS = "/api/v1/trips?from=2026-06-01&to=2026-06-30"
JSON = ("Content-Type: application/json", "Mileage-Page: 1")


@pytest.fixture
def send():
    """Opens a connection to a port, and sends the head of a request, with whatever of its body is given."""
    with ExitStack() as sockets:

        def open_one(port, request, token=None, *headers, body=b""):
            lines = [f"{request} HTTP/1.1", "Host: 127.0.0.1", *headers]
            if token:
                lines.append(f"Authorization: Bearer {token}")
            connection = sockets.enter_context(socket.create_connection(("127.0.0.1", port), timeout=20))
            connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
            return connection

        yield open_one


def status(connection):
    return int(connection.recv(4096).split()[1])


def is_closed(connection):
    """Waits for that."""
    with suppress(ConnectionResetError):
        while connection.recv(4096):
            pass
    return True


class SlowDatabase:
    """Holds up each query for a vehicle's track until it is let go, and notes the queries."""

    def __init__(self, store):
        self.go_on = threading.Event()
        self.tracks_read = []
        sa.event.listen(store.engine, "after_cursor_execute", self._hold)

    def _hold(self, connection, cursor, statement, *_):
        if "mileage_track" in str(statement):  # an insert into MySQL is bytes
            self.tracks_read.append(statement)
            self.go_on.wait(60)


def counted(port, token, status):
    """How many requests for trips the metrics have with that status."""
    start = f'mileage_web_seconds_count{{route="/api/v1/trips",status="{status}"}} '
    lines = caller(port, token).get("/metrics").text.splitlines()
    return sum(float(line.removeprefix(start)) for line in lines if line.startswith(start))


def test_a_token_gets_four_requests_served_at_once_twelve_more_kept_waiting_and_then_429(store, send):
    put(store, drive(1), "van")
    greedy, other = (tokens.create(store, name, Role.READ) for name in ("greedy", "other"))
    database = SlowDatabase(store)
    with serving(store) as port:
        try:
            asked = [send(port, f"GET {TRIPS}", greedy) for _ in range(45)]
            wait_for("the refusals", lambda: counted(port, other, 429) == 45 - 16)
            wait_for("the work to begin", lambda: len(database.tracks_read) == 4)
            assert caller(port, greedy).get("/api/v1/about").headers["Retry-After"] == "1"
            assert caller(port, other).get("/api/v1/fleet").status_code == 200
        finally:
            database.go_on.set()
        assert sorted(map(status, asked)) == [200] * 16 + [429] * 29
        assert caller(port, greedy).get(TRIPS).status_code == 200


def test_health_checks_answer_while_reports_hold_every_thread_and_every_connection(store, send):
    put(store, drive(1), "van")
    many = [tokens.create(store, f"reader {number}", Role.READ) for number in range(11)]
    database = SlowDatabase(store)
    with serving(store) as port:
        try:
            asked = [send(port, f"GET {TRIPS}", token) for token in many for _ in range(4)]
            wait_for("the pool to be empty", lambda: len(database.tracks_read) == 15)
            assert [status(send(port, f"GET {path}")) for path in ("/healthz", "/readyz", TRIPS)] == [200, 200, 401]
        finally:
            database.go_on.set()
            for each in asked:
                each.close()


def test_a_report_stops_when_its_client_leaves_and_one_that_was_waiting_never_begins(store, send):
    for number in range(5):
        put(store, drive(1), f"van-{number}")
    impatient, watcher = (tokens.create(store, name, Role.READ) for name in ("impatient", "watcher"))
    database = SlowDatabase(store)
    with serving(store) as port:
        try:
            working = [send(port, f"GET {TRIPS}", impatient) for _ in range(4)]
            wait_for("the work to begin", lambda: len(database.tracks_read) == 4)
            waiting = send(port, f"GET {TRIPS}", impatient)
            for each in (*working, waiting):
                each.close()
            wait_for("the waiting one to be dropped", lambda: counted(port, watcher, 499) == 1)
        finally:
            database.go_on.set()
        wait_for("the others to stop", lambda: counted(port, watcher, 499) == 5)
        assert len(database.tracks_read) == 4  # of 5 vehicles for each of 5 requests
        assert len(caller(port, impatient).get(TRIPS).json()["items"]) == 5


def test_a_body_is_refused_unread_if_it_is_too_large_or_its_token_may_not_send_it(sqlite_store, port, send):
    reader, writer = (tokens.create(sqlite_store, role.value, role) for role in (Role.READ, Role.WRITE))
    for request, token, expected in [
        ("POST /session", None, 413),
        ("DELETE /session", None, 413),
        ("GET /healthz", None, 413),
        ("POST /api/v1/points", None, 401),
        ("POST /api/v1/points", reader, 403),
        ("POST /api/v1/plans", writer, 413),
        ("POST /api/v1/points", writer, 100),
    ]:
        asking = send(port, request, token, *JSON, "Content-Length: 16000000", "Expect: 100-continue")
        assert status(asking) == expected, request
        asking.close()
    of_unknown_length = send(port, "POST /session", None, *JSON, "Transfer-Encoding: chunked", body=b"f42400\r\n")
    of_unknown_length.sendall(b" " * 9000)
    assert status(of_unknown_length) == 413


def test_a_request_that_is_half_sent_or_only_drips_is_not_held(sqlite_store, port, send, monkeypatch):
    monkeypatch.setattr(bodies, "LONGEST_PAUSE_S", 0.3)
    monkeypatch.setattr(connections, "IDLE_S", 0.3)
    writer = tokens.create(sqlite_store, "writer", Role.WRITE)
    for request, token in (("POST /session", None), ("POST /api/v1/points", writer)):
        half_sent = send(port, request, token, *JSON, "Content-Length: 100", body=b"[")
        assert (status(half_sent), is_closed(half_sent)) == (408, True)

    dripping = send(port, "POST /session", None, *JSON, "Content-Length: 8000")
    dripping.settimeout(0.05)
    with pytest.raises(ConnectionError):  # noqa: PT012
        for _ in range(400):
            dripping.sendall(b" ")
            with suppress(TimeoutError):
                dripping.recv(4096)

    refused = send(port, "POST /api/v1/points", None, *JSON, "Content-Length: 100")
    assert status(refused) == 401
    refused.sendall(b"[")
    assert is_closed(refused)
    for head in (b"", b"GET /healthz HT", b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /hea"):
        with socket.create_connection(("127.0.0.1", port), timeout=20) as connection:
            connection.sendall(head)
            assert is_closed(connection)


def test_downloads_that_nobody_reads_give_up_their_turns(sqlite_store, port, send, monkeypatch):
    monkeypatch.setattr(connections, "STALLED_S", 0.3)
    monkeypatch.setattr(
        "workers.web.routes.replies._blocks", lambda file: file.close() or itertools.repeat(b"x" * 65536)
    )
    reader = tokens.create(sqlite_store, "reader", Role.READ)
    stalled = [send(port, f"GET {TRIPS}&format=csv", reader) for _ in range(4)]
    assert [status(each) for each in stalled] == [200] * 4
    assert status(send(port, f"GET {TRIPS}", reader)) == 200

"""What no server here can be made to answer: TDengine's side, as its source has it, and a search server under load."""

import http.server
import json
import threading
from types import SimpleNamespace

import pytest

from mileage.errors import MileageError
from mileage.sources import envelope
from scripts.stack import settings_from
from tests.drives import NOON, point
from workers.sinks.history import HistoryWriter
from workers.sinks.search import Indexer


@pytest.fixture
def mock():
    """`answer` takes a request's path and body, and gives a status and a JSON body."""
    seen = SimpleNamespace(answer=None, logins=set())

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle_one(self):
            seen.logins.add(self.headers["authorization"])
            status, body = seen.answer(self.path, self.rfile.read(int(self.headers["content-length"] or 0)).decode())
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode() * (status != 204 and self.command != "HEAD"))

        do_GET = do_POST = do_PUT = do_HEAD = handle_one

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        seen.url = f"http://root:p%40ss@127.0.0.1:{server.server_port}"
        yield seen
        server.shutdown()


def record(topic, value):
    return SimpleNamespace(topic=lambda: topic, value=lambda: value, timestamp=lambda: (1, NOON))


def test_tdengine_gets_nanosecond_lines_and_only_a_line_that_it_will_never_take_is_set_aside(mock):
    def answer(path, body):
        if path == "/rest/sql":
            return 200, {"code": 0, "data": [[state.precision]]}
        assert path == "/influxdb/v1/write?db=mileage"
        if fault := state.fault or ("vin=old " in body and "[0x60b] Timestamp data out of range"):
            return 500, {"code": "internal error", "message": fault}
        stored.extend(body.splitlines())
        return 204, None

    state, stored, refused, mock.answer = SimpleNamespace(precision="ms", fault=None), [], [], answer
    settings = settings_from({"HISTORY_URL": mock.url})
    with pytest.raises(MileageError, match="PRECISION 'ns'"):
        HistoryWriter(settings)
    state.precision, state.fault = "ns", "Unable to establish connection"
    events = [("jt808", name, "", point(0, km, 60, 1000)) for name, km in (("van 1", 0), ("old", 0), ("van 1", 1))]
    records = [
        record(settings.kafka_topic_jt808_event, envelope.encode(each, NOON, envelope.Extras(270))) for each in events
    ]
    with pytest.raises(MileageError, match="Unable to establish") as error:
        HistoryWriter(settings).write(records, lambda *found: refused.append(found))
    assert (refused, "ss@" in str(error.value), mock.logins) == ([], False, {"Basic cm9vdDpwQHNz"})
    state.fault = None
    HistoryWriter(settings).write(records, lambda *found: refused.append(found[:2]))
    assert refused == [(records[1], "refused")]
    assert stored[0][:-6] == (
        "vehicle_locations,protocol=jt808,vin=van\\ 1 "
        f"fixed=t,longitude=120.0000000,latitude=30.0000000,speed_kmh=60.0,direction=270i,mileage_km=1000.0 {NOON}"
    )
    assert (len(stored), stored[0][-19:] == stored[1][-19:]) == (2, False)


def test_after_a_429_only_what_was_not_taken_is_sent_again(mock):
    def answer(path, body):
        if not path.startswith("/_bulk"):
            return 200, {}
        sent.append([json.loads(line)["vehicle"] for line in body.splitlines()[1::2]])
        if len(sent) == 1:
            return 429, {"error": {"type": "circuit_breaking_exception"}}
        busy = {"status": 429, "error": {"type": "rejected_execution_exception"}}
        return 200, {
            "items": [{"create": busy if (name, len(sent)) == ("b", 2) else {"status": 201}} for name in sent[-1]]
        }

    sent, mock.answer = [], answer
    position = {"source": "s", "time": "2026-06-02T08:00:00Z", "location": {"coordinates": [120, 30]}}
    indexer, records = (
        Indexer(settings_from({"SEARCH_URL": mock.url})),
        [record("t", json.dumps(position | {"vehicle": name}).encode()) for name in "abcd"],
    )
    for cause in ("429", "rejected_execution"):
        with pytest.raises(MileageError, match=cause):
            indexer.write(records, pytest.fail)
    indexer.write(records, pytest.fail)
    assert sent == [[*"abcd"], [*"ab"], [*"bcd"]]

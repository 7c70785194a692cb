"""What no server here can be made to answer: TDengine's side, as its source has it, and a search server under load."""

import http.server
import json
import re
import threading
from types import SimpleNamespace

import pytest

from mileage.core.errors import MileageError
from mileage.inputs.messages import envelope
from scripts.stack import settings_from
from tests.drives import NOON, point
from workers.sinks import search_faults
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
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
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


def position_record(time="2026-06-02T08:00:00Z"):
    location = {"type": "Point", "coordinates": [120.5, 30.25]}
    return record("t", json.dumps({"vehicle": "van", "source": "s", "time": time, "location": location}).encode())


def search_server(mock, about=(200, {}), template_status=200, outcome=None):
    """Gives an indexer on the mock, and the lists of the paths and the documents that it sends."""
    paths, documents = [], []

    def answer(path, body):
        paths.append(path.partition("?")[0])
        if path.startswith("/_bulk"):
            documents.extend(sent := [json.loads(line) for line in body.splitlines()[1::2]])
            return 200, {"items": [{"create": outcome or {"status": 201}} for _ in sent]}
        return about if path == "/" else (template_status, {})

    mock.answer = answer
    return Indexer(settings_from({"SEARCH_URL": mock.url})), paths, documents


@pytest.mark.parametrize(
    ("about", "takes_geojson"),
    [
        ((200, {"version": {"number": "7.17.9"}}), False),
        ((200, {"version": {"number": "8.1.3"}}), False),
        ((200, {"version": {"number": "8.2.0"}}), True),
        ((200, {"version": {"number": "8.10.0-SNAPSHOT"}}), True),
        ((200, {"version": {"number": "2.3.0", "distribution": "opensearch"}}), False),
        ((200, {"version": {"number": "7.10.2", "distribution": "opensearch"}}), False),  # posing as Elasticsearch
        ((200, {"version": {"number": "2.4.0", "distribution": "opensearch"}}), True),
        ((403, {}), False),
    ],
)
def test_a_server_that_may_not_take_a_geojson_point_gets_its_coordinates(mock, about, takes_geojson):
    indexer, _, documents = search_server(mock, about)
    indexer.write([position_record()], pytest.fail)
    location = {"type": "Point", "coordinates": [120.5, 30.25]} if takes_geojson else [120.5, 30.25]
    assert documents == [{"vehicle": "van", "source": "s", "time": "2026-06-02T08:00:00Z", "location": location}]


def test_a_user_who_may_not_see_the_template_is_warned_once_and_indexes_without_putting_one(mock, caplog):
    indexer, paths, documents = search_server(mock, template_status=403)
    indexer.write([position_record()], pytest.fail)
    assert (len(documents), paths.count("/_index_template/vehicle-positions")) == (1, 1)
    assert caplog.text.count("may not read the template") == 1


@pytest.mark.parametrize("status", [401, 503])
def test_no_template_is_put_when_the_check_fails(mock, status):
    def answer(path, body):
        bodies.append(body)
        return (200, {}) if path == "/" or body else (status, {})

    bodies, mock.answer = [], answer
    with pytest.raises(MileageError, match=str(status)):
        Indexer(settings_from({"SEARCH_URL": mock.url}))
    assert not any(bodies)


@pytest.mark.parametrize(
    ("status", "kind", "reason", "advice"),
    [
        (403, "cluster_block_exception", "blocked by: [FORBIDDEN/12/index read-only / allow delete (api)];", "disk"),
        (403, "security_exception", "action [indices:data/write/bulk[s]] is unauthorized", "SEARCH_URL"),
        (404, "index_not_found_exception", "no such index", "create"),
    ],
)
def test_a_fault_of_the_whole_server_is_named_and_sets_nothing_aside(mock, monkeypatch, status, kind, reason, advice):
    monkeypatch.setattr(search_faults, "BLOCKED_WAIT_S", 0)
    indexer, _, _ = search_server(mock, outcome={"status": status, "error": {"type": kind, "reason": reason}})
    records = [position_record()]
    with pytest.raises(MileageError, match=f"vehicle-positions-2026.06.*{kind}.*: .*{advice}"):
        indexer.write(records, pytest.fail)
    assert len(records) == 1


def write_to_tdengine(mock, fault, latitude_type="DOUBLE"):
    """TDengine answers `fault` to any batch with the vehicle `bad`. Gives the vehicles stored, and those set aside."""

    def answer(path, body):
        if body.startswith("DESCRIBE mileage.vehicle_locations"):
            return 200, {"code": 0, "data": [["_ts", "TIMESTAMP", 8, ""], ["latitude", latitude_type, 8, ""]]}
        if path == "/rest/sql":
            return 200, {"code": 0, "data": [["ns"]]}
        if "vin=bad " in body:
            return 500, {"code": "internal error", "message": fault}
        stored.extend(re.findall(r"vin=(\w+)", body))
        return 204, None

    stored, refused, mock.answer = [], [], answer
    settings = settings_from({"HISTORY_URL": mock.url})
    values = {envelope.encode(("jt808", name, "", point(0, 0)), NOON): name for name in ("good", "bad")}
    records = [record(settings.kafka_topic_jt808_event, value) for value in values]
    HistoryWriter(settings).write(records, lambda found, *_: refused.append(values[found.value()]))
    return stored, refused


@pytest.mark.parametrize(
    "fault",
    [
        "[0x203] Invalid value in client",
        "[0x263d] Tags length exceeds max length",
        "[0x263e] Row length exceeds max length",
        "[0x2642] Invalid binary/nchar column/tag length",
        "[0x2653] Value too long for column/tag: payload",
        "[0x3002] unbalanced quotes",
        "[0x3004] Not the same type like before",
    ],
)
def test_each_of_tdengines_words_for_a_bad_line_sets_only_that_line_aside(mock, fault):
    assert write_to_tdengine(mock, fault) == (["good"], ["bad"])


@pytest.mark.parametrize("fault", ["[0x2644] Permission denied", "[0x3005] Internal error"])
def test_tdengines_own_faults_set_nothing_aside(mock, fault):
    with pytest.raises(MileageError, match=re.escape(fault)):
        write_to_tdengine(mock, fault)


def test_a_tdengine_column_of_another_type_is_named_though_it_is_answered_like_a_bad_line(mock):
    with pytest.raises(MileageError, match=r"vehicle_locations\.latitude is FLOAT, and must be DOUBLE"):
        write_to_tdengine(mock, "[0x3002] Invalid data format", latitude_type="FLOAT")

"""One drive by every route. Its odometer is left out of half, so that speeds and positions count too."""

import json
import subprocess
import sys
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from google.protobuf import descriptor_pb2, message_factory
from google.transit.gtfs_realtime_pb2 import FeedMessage

from mileage.core.errors import MileageError
from scripts.stack import wait_for
from tests import reference
from tests.drives import as_csv, drive, records, reported
from workers.feeds.polling import Feed
from workers.kafka import topics
from workers.kafka.publisher import Publisher

ROWS = records(drive(20, odometer=lambda km: 1000 + km if km <= 10 else None, every_s=60))
THEIR_PROTO = """syntax = "proto3"; package acme;
enum Source { NONE = 0; JT808 = 4; }
message Field { string key = 1; oneof value { double double_value = 2; string string_value = 3; } }
message VehicleEnvelope {
  int64 at = 1; string kind = 2; repeated Field snapshot = 3; string vin = 9; Source source = 7;
}
"""
TOPICS = """
[kafka."{0}.traccar"]
preset = "traccar"

[kafka."{0}.json"]
source = "acme"
vehicle = "$key"
speed = "gps.v"
speed_unit = "m/s"

[kafka."{0}.theirs"]
descriptor_set = "acme.desc"
message = "acme.VehicleEnvelope"
source_field = "source"
only = {{ kind = "location" }}
time = "at"
"""
TRACCAR_QUERY = """SELECT p.id, d.uniqueid, p.fixtime, p.valid, p.latitude, p.longitude, p.speed,
  JSON_EXTRACT(p.attributes, '$.odometer') AS odometer FROM tc_positions p JOIN tc_devices d ON d.id = p.deviceid"""


def epoch_s(row):
    return int(datetime.fromisoformat(row["time"]).timestamp())


def metres(row):
    return {"odometer": row["odometer_km"] * 1000} if row["odometer_km"] else {}


def snapshot(rows):
    feed = FeedMessage(header={"gtfs_realtime_version": "2.0"})
    for row in rows:
        position = {"latitude": row["lat"], "longitude": row["lon"], "speed": 60 / 3.6, **metres(row)}
        feed.entity.add(id="1", vehicle={"vehicle": {"id": "truck-1"}, "timestamp": epoch_s(row), "position": position})
    return feed.SerializeToString()


@pytest.fixture
def feed():
    """Fails once, and then serves the drive in two overlapping snapshots to whoever logs in."""
    answers = [None, snapshot(ROWS[:12]), snapshot(ROWS[8:])]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path.startswith("/moved/"):
                self.send_response(302)
                self.send_header("Location", f"http://{self.path[7:]}:{self.server.server_port}/feed")
                return self.end_headers()
            if self.headers["Authorization"] != "Basic bWU6cHc=" and self.headers["X-Key"] != "k":
                return self.send_error(401)
            if (answer := answers.pop(0) if len(answers) > 1 else answers[0]) is None:
                return self.send_error(503)
            self.send_response(200)
            self.end_headers()
            return self.wfile.write(answer)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/feed?key=hush"
        server.shutdown()


def add_to_traccar(stack, rows):
    stack.sql("CREATE TABLE IF NOT EXISTS tc_devices AS SELECT 7 AS id, 'truck-1' AS uniqueid")
    stack.sql(
        "CREATE TABLE IF NOT EXISTS tc_positions (id INT AUTO_INCREMENT PRIMARY KEY, deviceid INT, fixtime DATETIME,"
        " valid BIT(1), latitude DOUBLE, longitude DOUBLE, speed FLOAT, attributes VARCHAR(4000))"
    )
    for row in rows:
        values = f"'{row['time'][:19]}', 1, {row['lat']}, 120, {60 / 1.852}, '{json.dumps(metres(row))}'"
        stack.sql(f"INSERT INTO tc_positions VALUES (NULL, 7, {values})")


def import_traccar(stack, *flags):
    units = ["--tz", "UTC", "--speed-unit", "knots", "--odometer-unit", "m"]
    return stack.run("import-sql", stack.variables["MILEAGE_DATABASE_URL"], "--query", TRACCAR_QUERY, *units, *flags)


def test_one_drive_by_each_route_gives_the_same_distance(stack, feed):
    prefix, folder = stack.settings.kafka_topic_prefix, stack.folder
    (folder / "acme.proto").write_text(THEIR_PROTO)
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--descriptor_set_out=acme.desc", "acme.proto"]
    subprocess.run(protoc, cwd=folder, check=True)
    files = descriptor_pb2.FileDescriptorSet.FromString((folder / "acme.desc").read_bytes()).file
    theirs = message_factory.GetMessages(list(files))["acme.VehicleEnvelope"]
    (folder / "topics.toml").write_text(TOPICS.format(prefix))
    stack.variables["MILEAGE_TOPICS_FILE"] = str(folder / "topics.toml")
    topics.ensure(stack.settings, [f"{prefix}.{name}" for name in ("traccar", "json", "theirs")])
    bridge = stack.start("bridge")
    stack.start("worker", "-c", "1")
    poller = stack.start("poll", feed, "--every", "0.2", "--user", "me:pw")

    publisher = Publisher(stack.settings)
    for row in ROWS:
        position = {
            "fixTime": row["time"],
            "valid": True,
            "latitude": row["lat"],
            "longitude": 120,
            "speed": 60 / 1.852,
        }
        forwarded = {
            "position": position | {"attributes": metres(row)},
            "device": {"uniqueId": "truck-1", "phone": None},
        }
        own = {
            "ts": epoch_s(row),
            "gps": {"lat": row["lat"], "lng": 120, "v": 60 / 3.6},
            "odometer": row["odometer_km"],
        }
        fields = [{"key": name, "double_value": row[name]} for name in list(row)[2:] if row[name]]
        envelope = theirs(at=epoch_s(row) * 1000, kind="LOCATION", snapshot=fields, vin="truck-1", source="JT808")
        publisher.send(f"{prefix}.traccar", b"7", json.dumps(forwarded).encode())
        publisher.send(f"{prefix}.json", b"truck-1", json.dumps(own).encode())
        publisher.send(f"{prefix}.theirs", b"k", envelope.SerializeToString())
    publisher.send(f"{prefix}.theirs", b"k", theirs(kind="HEARTBEAT").SerializeToString())
    publisher.send(f"{prefix}.json", b"truck-1", b'{"ts": 1780372800}')
    publisher.flush()
    (folder / "drive.csv").write_text(as_csv(ROWS))
    stack.run("import", "drive.csv")
    stack.run("publish", "drive.csv", "--source", "published")
    add_to_traccar(stack, ROWS)
    import_traccar(stack, "--watermark", "id")

    wait_for("every route", lambda: stack.sql("SELECT SUM(points) FROM mileage_day") == [(7 * 21,)])
    sources = ["acme", "file", "gtfs", "jt808", "published", "sql", "traccar"]
    assert [(day["source"], day["distance_km"]) for day in reported(stack.run)] == [
        (source, pytest.approx(20, abs=0.002 if source == "gtfs" else 0))
        for source in sources  # GTFS has float32
    ]
    assert reference.actual_table(stack.engine) == reference.expected_table(ROWS)
    assert (
        bridge.metric("mileage_dead_letters_total")
        == bridge.metric("mileage_dead_letters_total", reason="unmapped")
        == 1
    )
    assert poller.stop() == 0
    assert "503" in poller.log.read_text()
    assert "hush" not in poller.log.read_text()


def test_later_sql_runs_read_only_from_the_overlap_on(stack):
    add_to_traccar(stack, ROWS[:11])
    import_traccar(stack, "--overlap", "PT2M")
    add_to_traccar(stack, ROWS[11:])
    assert (
        import_traccar(stack, "--overlap", "PT2M").stdout == "Imported 10 new points as source sql; 3 already stored.\n"
    )
    stack.sql("ALTER TABLE tc_positions AUTO_INCREMENT = 5000")
    add_to_traccar(stack, ROWS[-1:])
    assert "22 already stored" in import_traccar(stack, "--watermark", "id").stdout
    assert "; 1 already stored" in import_traccar(stack, "--watermark", "id").stdout
    assert stack.services.mysql.password not in stack.run("imports").stdout


def test_a_feed_can_go_straight_into_the_database(mileage, feed):
    with pytest.raises(MileageError, match=r"401 .*check --user or --header"):
        Feed(feed, None, [], 5).fetch()
    assert [mileage("poll", feed, "--once", "--header", "X-Key: k").returncode for _ in range(3)] == [1, 0, 0]
    assert [(day["source"], day["points"]) for day in reported(mileage)] == [("gtfs", 21)]


def test_a_feeds_secrets_follow_a_redirect_only_to_the_same_server(feed):
    for login, headers in (("me:pw", []), (None, ["X-Key: k"])):
        with pytest.raises(MileageError, match="401"):
            Feed(feed.replace("feed?key=hush", "moved/localhost"), login, headers, 5).fetch()
    with pytest.raises(MileageError, match="503"):  # which is its first answer to whoever logs in
        Feed(feed.replace("feed?key=hush", "moved/127.0.0.1"), None, ["X-Key: k"], 5).fetch()

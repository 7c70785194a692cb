import json
import re
from contextlib import closing

from mileage.inputs.messages.envelope_pb2 import VehicleEnvelope
from scripts.stack import ROOT, fetch, wait_for
from tests.drives import NOON, drive, reported, sound
from workers.bridge.fetched import by_partition
from workers.bridge.pipeline import Pipeline
from workers.kafka import clients, dead_letters, partitions, topics
from workers.kafka.publisher import Publisher
from workers.monitoring.metrics import DEAD_LETTER_REASONS

PICKY = """CREATE TRIGGER picky BEFORE INSERT ON vehicle_daily_mileage_jt808 FOR EACH ROW
  IF NEW.vehicle_key = 'cursed' THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'not this one'; END IF"""


def events(*vehicles, km=1):
    return [("jt808", vehicle, "", each) for each in drive(km, odometer=sound) for vehicle in vehicles]


def distances(stack):
    return {day["vehicle"]: day["distance_km"] for day in reported(stack.run)}


def test_bad_records_and_a_bad_vehicle_are_set_aside_and_a_fault_for_all_halts(stack):
    bridge, _ = stack.start("bridge", MILEAGE_SHARDS="1"), stack.start("worker", "-c", "1").ready()
    bridge.ready()
    at_zero = re.findall(r'mileage_dead_letters_total{reason="(\w+)"} 0', fetch(bridge.port, "/metrics")[1])
    assert set(at_zero) == set(DEAD_LETTER_REASONS)
    stack.sql(PICKY)
    publisher = Publisher(stack.settings)
    heartbeat = VehicleEnvelope(source="JT808", event_type="HEARTBEAT", phone="1", event_time_ms=NOON)
    for value in (b"\xff\xff", bytes(100_000), heartbeat.SerializeToString(), None):
        publisher.send(stack.topic, b"k", value)
    publisher.flush()
    stack.publish(events("a", "cursed", "b"))
    stack.drain()
    assert distances(stack) == {"a": 1, "b": 1}
    letters = json.loads(stack.run("dead-letters", "list", "--format", "json").stdout)
    assert sorted(letter["reason"] for letter in letters) == ["bad_vehicle"] * 7 + ["corrupt", "oversized"]
    corrupt = next(letter for letter in letters if letter["reason"] == "corrupt")
    assert corrupt["origin"].startswith(f"{stack.topic}:")
    assert "In hex: ffff" in stack.run("dead-letters", "show", corrupt["id"]).stdout

    stack.sql("DROP TRIGGER picky")
    stack.sql("ALTER TABLE vehicle_daily_mileage_jt808 RENAME COLUMN phone TO gone")
    assert stack.run("dead-letters", "replay", "--reason", "bad_vehicle").stdout == "Replayed 7 letters.\n"
    stack.publish(events("a", km=2))
    wait_for("the bridge to say why", lambda: "Unknown column" in fetch(bridge.port, "/readyz")[1])
    assert bridge.metric("vehicle_stat_writes_total", status="error") > 0
    assert (bridge.metric("mileage_dead_letters_total"), stack.lag()) == (9, 7 + 13)
    stack.sql("ALTER TABLE vehicle_daily_mileage_jt808 RENAME COLUMN gone TO phone")
    stack.drain()
    assert distances(stack) == {"a": 2, "b": 1, "cursed": 1}


def test_a_decoder_that_fails_unexpectedly_makes_a_dead_letter(stack, monkeypatch):
    def decode(record):
        raise OverflowError("\ud800" * 2_000_000)

    monkeypatch.setattr(dead_letters, "STUCK_S", 0)
    stack.publish(events("a")[:1])
    pipeline = Pipeline(stack.settings, {stack.topic: decode})
    with closing(clients.observer(stack.settings)) as client:
        for records in partitions.read(client, partitions.spans(client, [stack.topic])):
            pipeline.take_in(by_partition(records))
    assert (pipeline.advance(), "dead letters cannot be written" in pipeline.trouble()) == ({}, True)
    topics.ensure(stack.settings, [stack.settings.kafka_topic_dead_letter])
    assert list(wait_for("the offset to be free", pipeline.advance, 30).values()) == [1]
    (stored,) = dead_letters.read(stack.settings)
    assert (stored.letter.reason, "OverflowError" in stored.letter.message) == ("undecodable", True)


def test_every_reason_in_the_source_has_a_series_from_the_start():
    source = "".join(path.read_text() for top in ("mileage", "workers") for path in (ROOT / top).rglob("*.py"))
    named = re.findall(r'(?:BadPoint\(|Refusal\(|Letter\.of\(record, |refuse\(key, [^,]+, )\s*"(\w+)"', source)
    assert set(named) == set(DEAD_LETTER_REASONS)

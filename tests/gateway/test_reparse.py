import asyncio
import json
import time
from datetime import date

import pytest
from paho.mqtt import publish

from mileage.api.database import using
from mileage.core import clock
from mileage.days import day_table, tracks
from mileage.days.day import DayKey
from mileage.days.store import open_store
from mileage.inputs.messages import envelope
from mileage.inputs.protocols import gb32960, jt808, jt808_bodies
from mileage.simulation import frames
from mileage.simulation.terminals import Jt808Terminal
from scripts.stack import settings_from, wait_for
from tests.corrections.doing import km
from tests.drives import NOON, VIN, bind, days, drive, put, records, sound
from tests.gateway.running import HOST, joined, start_gateway, values_on
from workers.gateway import mqtt
from workers.gateway.directory import Directory
from workers.gateway.records import events as events_of
from workers.gateway.records import raw_record
from workers.gateway.reparse import reparse
from workers.kafka import topics
from workers.kafka.publisher import Publisher

OTHER, THIRD, PHONE = "LSVAB4BR0FN000002", "LSVAB4BR0FN000003", "13912345678"
HEADER, EVER = jt808.header_for(PHONE, "2013"), date(2000, 1, 1)


def fix_of(point):
    frame = jt808.unwrap(jt808.wrap(HEADER, jt808.LOCATION, 0, frames.jt808_location(point)))
    return jt808_bodies.parse(frame).fixes[0]


TRACK = [fix_of(each).point(2) for each in drive(20, odometer=sound)[:120]]


@pytest.fixture
def store(stack):
    variables = {"MQTT_TOPIC": "fleet/#", "KAFKA_TOPIC_PARTITIONS": "1", "JT808_MILEAGE_STATE_STORE": "memory"}
    made = open_store(settings_from(stack.variables | variables))
    yield made
    made.engine.dispose()


def reparsed(stack, store, protocol):
    topic = stack.settings.event_topic(protocol)
    count = reparse(store, protocol, None, False, lambda *_: None)[1]
    return [envelope.decode(value)[1::2] for value in values_on(stack, topic)[-count:]]


def keep_without_keys(store, protocol, payloads):
    """Raw records as they were written before they held keys, a second apart."""
    topic, publisher = store.settings.raw_topic(protocol), Publisher(store.settings)
    topics.ensure(store.settings, [topic, store.settings.event_topic(protocol)])
    for number, data in enumerate(payloads):
        raw = {"protocol": protocol, "terminal": PHONE if protocol == "jt808" else f"jt808:{PHONE}", "hex": data.hex()}
        raw |= {"message_id": None, "version": "", "event_time_ms": None, "received_at_ms": NOON + 1000 * number}
        raw |= {"parse_status": "ok", "fields": {"topic": "fleet/a"}, "points": []}
        publisher.send(topic, b"key", json.dumps(raw).encode())
    publisher.flush()


def message(point):
    return json.dumps(records([point], f"jt808:{PHONE}")[0]).encode()


def test_a_point_keeps_its_vehicle_when_the_phone_is_bound_to_another(stack, store, mosquitto):
    bind(store, PHONE, EVER, VIN)
    stack.run("vehicle", VIN, "--terminal", PHONE[-7:], "--terminal", "mqtt")
    gateway, port, _ = start_gateway(stack, MQTT_TOPIC="fleet/#", KAFKA_TOPIC_PARTITIONS="1", **mosquitto.settings())

    async def talk():
        terminal = await joined(Jt808Terminal(PHONE), port)
        await terminal.report(TRACK[:20])
        await terminal.report(TRACK[20:], late=True)

    asyncio.run(talk())
    publish.multiple([("fleet/a", message(each), 1) for each in TRACK], HOST, mosquitto.port)
    topic = stack.settings.event_topic("mqtt")
    wait_for("every message", lambda: gateway.metric("vehicle_gateway_publish_total", topic=topic) == len(TRACK))
    bind(store, PHONE, EVER, OTHER)
    for protocol in ("jt808", "mqtt"):
        assert [vehicle for vehicle, _ in reparsed(stack, store, protocol)] == [VIN] * len(TRACK)
        raw = map(json.loads, values_on(stack, stack.settings.raw_topic(protocol)))
        assert [vehicle for record in raw for vehicle in record["vehicles"]] == [VIN] * len(TRACK)


@pytest.mark.parametrize("protocol", ["jt808", "mqtt"])
def test_a_record_without_keys_goes_where_its_point_is_stored_or_on_its_way(stack, store, protocol):
    wrapped = [jt808.wrap(HEADER, jt808.LOCATION, 0, frames.jt808_location(each)) for each in TRACK[:40]]
    keep_without_keys(store, protocol, wrapped if protocol == "jt808" else map(message, TRACK[:40]))
    put(store, TRACK[:4] + TRACK[6:10], f"jt808:{PHONE}", protocol, PHONE)  # two of them were not understood then
    put(store, TRACK[10:30:2], VIN, protocol, PHONE)
    put(store, TRACK[11:30:2], OTHER, protocol, PHONE)
    publisher = Publisher(store.settings)
    for number in range(30, 40):
        event = protocol, VIN, PHONE, TRACK[number]
        publisher.send_events(store.settings.event_topic(protocol), [event], NOON + 1000 * number)
    publisher.flush()
    bind(store, PHONE, EVER, THIRD)
    first_keys = [f"jt808:{PHONE}"] * 10 + [VIN, OTHER] * 10 + [VIN] * 10
    assert [vehicle for vehicle, _ in reparsed(stack, store, protocol)] == first_keys


def test_a_resent_packet_is_not_joined_into_the_next_batch(stack, store):
    bodies = [frames.jt808_batch(TRACK[:60]), frames.jt808_batch(TRACK[60:])]
    packets = [
        jt808.wrap(HEADER, jt808.BATCH, 3 * index + n, body[1000 * n : 1000 * n + 1000], (3, n + 1))
        for index, body in enumerate(bodies)
        for n in range(3)
    ]
    keep_without_keys(store, "jt808", [*packets[:3], packets[2], *packets[3:]])
    bind(store, PHONE, EVER, VIN)
    assert reparsed(stack, store, "jt808") == [(VIN, each) for each in TRACK]


def keep_as_the_gateway_does(store, protocol, frames_and_events, received_ms=NOON + 3_600_000):
    topic, publisher = store.settings.raw_topic(protocol), Publisher(store.settings)
    topics.ensure(store.settings, [topic])
    for frame, events in frames_and_events:
        publisher.send(topic, b"key", raw_record(frame, events, received_ms))
        for source, vehicle, phone, point in events:
            put(store, [point], vehicle, source, phone)
    publisher.flush()


def located(point, decoded_as=None):
    """A frame with this point, which the gateway decoded rightly, or else as the other."""
    frame = jt808.unwrap(jt808.wrap(HEADER, jt808.LOCATION, 0, frames.jt808_location(point)))
    jt808_bodies.parse(frame).fixes = [fix_of(decoded_as or point)]
    return frame, [("jt808", VIN, PHONE, frame.fixes[0].point(2))]


def test_a_wrong_clock_offset_is_put_right_however_often_it_is_changed(stack, store):
    stack.run("vehicle", VIN, "--terminal", PHONE[-7:])
    bind(store, PHONE, EVER, VIN)
    gateway, port, _ = start_gateway(stack, GATEWAY_CLOCK_OFFSET="11")
    for process in (stack.start("worker", "-c", "1"), stack.start("bridge")):
        process.ready()

    async def talk():
        terminal = await joined(Jt808Terminal(PHONE), port)
        await terminal.report(TRACK[:20])
        await terminal.report(TRACK[20:61], late=True)

    def the_drive():
        """Its first hour, its points and its km."""
        stack.drain()
        (day,) = days(store)
        with store.engine.connect() as connection:
            key = DayKey(date(2026, 6, 2), "jt808", VIN)
            track = tracks.read(connection, key, day_table.read(connection, [key])[key])
        return 12 + (min(each.time_ms for each in track) - NOON) / 3_600_000, day["points"], day["distance_km"]

    def run(*options, offset="8"):
        result = stack.run("reparse", "--protocol", "jt808", *options, GATEWAY_CLOCK_OFFSET=offset)
        assert result.returncode == 0, result.stderr
        return result.stdout

    asyncio.run(talk())
    gateway.kill()
    assert ("Would take out 61 wrongly" in run("--dry-run"), the_drive()) == (True, (9, 61, 10))
    assert ("Took out 61 wrongly" in run(offset="7"), the_drive()) == (True, (13, 61, 10))
    assert ("Took out 61 wrongly" in run("--reason", "the clocks"), the_drive()) == (True, (12, 61, 10))
    assert ("Took out" in run(), the_drive()) == (False, (12, 61, 10))
    line = using(store).log()[-1]
    assert (line["action"], line["reason"]) == ("reparse", "the clocks")
    stack.run("undo", "--correction", line["id"])
    assert the_drive() == (13, 61, 10)
    assert ("Took out 61 wrongly" in run(offset="11"), the_drive()) == (True, (9, 61, 10))


def test_a_point_that_no_frame_gives_any_more_goes_and_one_that_another_frame_gives_stays(stack, store):
    keep_as_the_gateway_does(store, "jt808", [located(TRACK[0])])
    time.sleep(0.01)
    from_ms = clock.now_ms()
    heartbeat, events = located(TRACK[60])
    heartbeat.data = jt808.wrap(HEADER, jt808.HEARTBEAT, 0, b"")
    later = [located(TRACK[1], decoded_as=TRACK[0]), located(TRACK[2], decoded_as=TRACK[6]), located(TRACK[6])]
    keep_as_the_gateway_does(store, "jt808", [*later, (heartbeat, events)])
    assert km(store) == {2: 10}
    (day,) = reparse(store, "jt808", from_ms, False, lambda *_: None).corrected.days
    assert (day.taken_out, day.put_in, km(store)) == (1, 2, {2: 1})


def test_a_gb32960_frame_is_corrected_too(stack, store):
    header = gb32960.header_for(VIN, "2016")
    as_first_decoded = []
    for each in TRACK[:61]:
        data = gb32960.wrap(header, gb32960.REAL_TIME, 0xFE, frames.gb32960_report(each, "2016"))
        frame = gb32960.parse(gb32960.unwrap(data), 9)
        as_first_decoded.append((frame, events_of(frame, Directory(store))))
    keep_as_the_gateway_does(store, "gb32960", as_first_decoded)
    assert km(store) == {2: 10}
    (day,) = reparse(store, "gb32960", None, False, lambda *_: None).corrected.days
    assert (day.taken_out, day.put_in, km(store)) == (61, 61, {})


def test_a_packet_whose_message_began_before_the_run_keeps_its_points(stack, store):
    frame, _ = located(TRACK[0])
    frame.data = jt808.wrap(HEADER, jt808.BATCH, 2, frames.jt808_batch(TRACK[:61])[2000:], (3, 3))
    frame.fixes = list(map(fix_of, TRACK[:61]))
    keep_as_the_gateway_does(store, "jt808", [(frame, [("jt808", VIN, PHONE, each) for each in TRACK[:61]])])
    result = reparse(store, "jt808", None, False, lambda *_: None)
    assert (result.frames, result.corrected.days, km(store)) == ({("ok", "fragment"): 1}, [], {2: 10})


def test_a_corrected_mapping_takes_out_what_it_read_wrongly_and_a_missing_one_takes_out_nothing(
    stack, store, opened, tmp_path
):
    readers, directory = mqtt.readers(store.settings), Directory(store)
    decoded = [mqtt.decode(readers, directory, "fleet/van", message(each))[:2] for each in TRACK[:61]]
    keep_as_the_gateway_does(store, "mqtt", decoded)
    url = stack.variables["MILEAGE_DATABASE_URL"]
    without_mapping = opened(url, **stack.variables)
    assert (reparse(without_mapping, "mqtt", None, False, lambda *_: None).corrected.days, km(store)) == ([], {2: 10})

    (tmp_path / "topics.toml").write_text('[mqtt."fleet/+"]\nvehicle = "$2"\n')
    corrected = opened(url, **stack.variables, MILEAGE_TOPICS_FILE=str(tmp_path / "topics.toml"))
    changed = reparse(corrected, "mqtt", None, False, lambda *_: None).corrected.days
    assert {day.vehicle: (day.taken_out, day.put_in) for day in changed} == {f"jt808:{PHONE}": (61, 0), "van": (0, 61)}
    assert km(store) == {}

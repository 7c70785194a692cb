import asyncio
import json
from datetime import date

import pytest
from paho.mqtt import publish

from mileage.days.store import open_store
from mileage.inputs.messages import envelope
from mileage.inputs.protocols import jt808, jt808_bodies
from mileage.simulation import frames
from mileage.simulation.terminals import Jt808Terminal
from scripts.stack import settings_from, wait_for
from tests.drives import NOON, VIN, bind, drive, put, records, sound
from tests.gateway.running import HOST, joined, start_gateway, values_on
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
    return [envelope.decode(value, 0)[1::2] for value in values_on(stack, topic)[-count:]]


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

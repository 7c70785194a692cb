"""Strangers and replaced terminals at a real gateway, and terminals that connect while MySQL is away."""

import asyncio
import json

import pytest
from paho.mqtt import publish

from mileage.core.errors import MileageError
from mileage.inputs.messages import envelope
from mileage.inputs.protocols import jt808
from mileage.simulation import frames
from mileage.simulation.terminals import Gb32960Terminal, Jt808Terminal
from scripts.stack import fetch, wait_for
from tests import reference
from tests.drives import VIN, drive, point, records, reported, sound
from tests.gateway.running import HOST, joined, start_gateway, values_on
from tests.gateway.test_reparse import fix_of
from tests.released.test_stored_formats import restore

PHONE, OTHER = "13912345678", "LSVAB4BR0FN000002"
TRACK = drive(20, odometer=sound)
PARKED = [point(seconds + 5, 0, 0, 1000) for seconds in range(0, 1200, 10)]


def report(terminal, port, points):
    async def talk():
        await (await joined(terminal, port)).report(points)

    asyncio.run(talk())


def statuses(stack):
    listed = json.loads(stack.run("terminals", "--format", "json").stdout)
    return {(row["sender"], row["identity"]): row["status"] for row in listed}


def km(stack):
    stack.drain()
    return {(day["vehicle"], day["source"]): day["distance_km"] for day in reported(stack.run)}


def test_a_stranger_is_acknowledged_and_moves_nothing_until_it_is_admitted(stack, mosquitto):
    stack.start("bridge"), stack.start("worker", "-c", "1")
    stack.run("bind", PHONE, OTHER)
    stack.run("assign", OTHER, "North", "--from", "2026-06-01")
    gateway, jt808_port, gb32960_port = start_gateway(
        stack, "--accept", "registered", MQTT_TOPIC="fleet/#", **mosquitto.settings()
    )
    report(Gb32960Terminal(VIN, iccid="8986001"), gb32960_port, TRACK[:100])
    report(Gb32960Terminal(VIN, iccid="8986666"), gb32960_port, PARKED)
    publish.single("fleet/a", json.dumps(records(PARKED[-1:], VIN)[0]), 1, hostname=HOST, port=mosquitto.port)
    report(Jt808Terminal(PHONE, device_id="FIRST"), jt808_port, PARKED[:1])
    report(Jt808Terminal(PHONE, device_id="OURS"), jt808_port, TRACK)
    wait_for("the message", lambda: values_on(stack, stack.settings.event_topic("mqtt")))
    stack.run("reparse")

    assert km(stack) == {(VIN, "gb32960"): 16.5}
    assert statuses(stack) == {
        (VIN, "iccid:8986001"): "admitted",
        (VIN, "iccid:8986666"): "held",
        (VIN, "mqtt"): "held",
        (PHONE, "device:FIRST"): "held",
        (PHONE, "device:OURS"): "held",
    }
    assert json.loads(stack.redis.get(f"vehicle:latest:{VIN}"))["event_time_ms"] == TRACK[99].time_ms
    as_sent = [fix_of(each).point(2) for each in PARKED[:1] + TRACK]
    table = reference.actual_table(stack.engine)
    assert table["2026-06-02", OTHER] | {"phone": ""} == reference.expected_table(records(as_sent, OTHER))[
        "2026-06-02", OTHER
    ] | {"phone": ""}

    ((ours,),) = stack.sql("SELECT id FROM mileage_terminal WHERE identity = 'device:OURS'")
    stack.run("admit", ours)
    assert km(stack) == {(VIN, "gb32960"): 16.5, (OTHER, "jt808"): 20}
    assert reference.actual_table(stack.engine) == table
    assert stack.sql("SELECT device_id FROM jt808_registration") == [("OURS",)]
    assert gateway.stop() == 0


def test_a_held_terminal_cannot_add_to_the_split_message_of_an_admitted_one(stack):
    _, port, _ = start_gateway(stack)
    own, forged = frames.jt808_batch(TRACK[:2]), frames.jt808_batch([TRACK[0], point(10, 50, 60, 1050)])

    async def talk():
        ours = await joined(Jt808Terminal(PHONE, device_id="OURS"), port)
        stranger = await joined(Jt808Terminal(PHONE, device_id="OTHER"), port)
        half = len(own) // 2
        for terminal, number, part in ((stranger, 1, forged[:half]), (ours, 2, own[half:]), (ours, 1, own[:half])):
            terminal._serial = 10 + number
            terminal.send(jt808.BATCH, part, (2, number))
            await terminal.answer()

    asyncio.run(talk())
    raw = [json.loads(value) for value in values_on(stack, stack.settings.raw_topic("jt808"))]
    assert [each["parse_status"] for each in raw if each["message_id"] == jt808.BATCH] == ["fragment", "fragment", "ok"]


def test_a_vehicle_gets_at_most_twenty_held_terminals_a_day(stack):
    _, _, port = start_gateway(stack)
    for number in range(21):
        report(Gb32960Terminal(VIN, iccid=str(number)), port, [])
    with pytest.raises(MileageError, match="flag 2"):
        report(Gb32960Terminal(VIN, iccid="21"), port, [])
    report(Gb32960Terminal(VIN, iccid="0"), port, TRACK[:1])
    assert len(statuses(stack)) == 21


def test_the_terminals_of_a_release_go_on_counting_and_then_keep_their_identity(stack):
    restore("d554ad7", stack.variables["MILEAGE_DATABASE_URL"])
    ((phone, code),) = stack.sql("SELECT phone, auth_code FROM jt808_registration")
    ((vin,),) = stack.sql("SELECT vin FROM vehicle_realtime_snapshot WHERE protocol = 'GB32960'")
    stack.run("assign", vin, "North", "--from", "2026-07-01")
    _, jt808_port, gb32960_port = start_gateway(stack)

    async def with_its_old_code():
        terminal = await joined(Jt808Terminal(phone), jt808_port, log_in=False)
        terminal.auth_code = code.encode()
        await terminal.authenticate()
        await terminal.report(TRACK[:1])

    asyncio.run(with_its_old_code())
    report(Gb32960Terminal(vin, iccid="8986001"), gb32960_port, TRACK[:1])
    report(Gb32960Terminal(vin, iccid="8986666"), gb32960_port, TRACK[1:2])
    values = values_on(stack, stack.topic) + values_on(stack, stack.settings.event_topic("gb32960"))
    assert [type(envelope.decode(value)).__name__ for value in values] == ["tuple", "tuple", "HeldEvent"]


def test_known_terminals_get_in_while_mysql_is_away(stack):
    known = Jt808Terminal(PHONE)
    elsewhere, port, _ = start_gateway(stack)
    report(known, port, TRACK[:10])
    elsewhere.stop()
    gateway, jt808_port, gb32960_port = start_gateway(stack)

    async def with_its_code():
        await joined(known, jt808_port, log_in=False)
        await known.authenticate()
        await known.report(TRACK[10:60])

    stack.services.mysql.stop()
    try:
        asyncio.run(with_its_code())
        report(Jt808Terminal(PHONE), jt808_port, TRACK[60:])
        report(Gb32960Terminal(VIN), gb32960_port, TRACK)
        with pytest.raises(ConnectionError):
            report(Jt808Terminal("139"), jt808_port, TRACK)
        status, why = fetch(gateway.port, "/readyz")
        assert (status, "the database" in why) == (503, True)
    finally:
        stack.services.mysql.start()
    gateway.ready()
    stack.start("bridge"), stack.start("worker", "-c", "1")
    assert km(stack) == {(f"jt808:{PHONE}", "jt808"): 20, (VIN, "gb32960"): 20}

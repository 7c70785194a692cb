import asyncio
import csv
import gzip
import json
import signal
from contextlib import suppress
from datetime import datetime

import pytest
from paho.mqtt import publish

from mileage.core.point import make_point
from mileage.inputs.messages import envelope
from mileage.inputs.protocols import gb32960, jt808
from mileage.simulation import frames
from mileage.simulation.terminals import Gb32960Terminal, Jt808Terminal
from scripts.stack import fetch, wait_for
from tests.drives import VIN, as_csv, drive, reported, sound
from tests.gateway.running import HOST, joined, start_gateway, values_on

TRACK = drive(1, odometer=sound)


@pytest.mark.slow
def test_a_real_truck_day_over_each_protocol_gives_the_distance_of_its_file(shared, stack, mosquitto):
    rows = list(
        csv.DictReader(
            gzip.decompress((shared / "data/odometer/truck_AA00002.csv.gz").read_bytes()).decode().splitlines()
        )
    )
    rows = [row | {"vehicle": VIN} for row in rows if row["time"][:10] == rows[0]["time"][:10]]
    times = [int(datetime.fromisoformat(row["time"]).timestamp() * 1000) for row in rows]
    points = [make_point(ms, *map(float, list(row.values())[2:])) for ms, row in zip(times, rows, strict=True)]
    blind_ms = range(times[len(times) // 2], times[len(times) // 2] + 1_200_000)
    live, late = ([each for each in points if (each.time_ms in blind_ms) == wanted] for wanted in (False, True))
    (stack.folder / "day.csv").write_text(as_csv(rows))
    stack.start("bridge"), stack.start("worker", "-c", "1")
    stack.run("import", "day.csv")
    stack.run("bind", "13912345678", VIN, "--plate", "浙A12345", "--device-id", "2345678")
    stack.run("vehicle", VIN, "--terminal", "0" * 20, "--terminal", "mqtt")
    gateway, jt808_port, gb32960_port = start_gateway(stack, MQTT_TOPIC="fleet/#", **mosquitto.settings())

    async def play():
        for terminal, port in ((Jt808Terminal("13912345678"), jt808_port), (Gb32960Terminal(VIN), gb32960_port)):
            await joined(terminal, port)
            await terminal.report(live)
            await terminal.report(late, late=True)

    asyncio.run(play())
    topic = stack.settings.event_topic("mqtt")
    for first in range(0, len(rows), 1000):  # no more at once than the broker queues
        some = rows[::-1][first : first + 1000]
        publish.multiple([("fleet/a", json.dumps(row), 1) for row in some], HOST, mosquitto.port)
        sent = first + len(some)
        wait_for("the messages", lambda sent=sent: gateway.metric("vehicle_gateway_publish_total", topic=topic) == sent)
    stack.drain()
    days = reported(stack.run)
    assert [(day["vehicle"], day["source"]) for day in days] == [
        (VIN, name) for name in ("file", "gb32960", "jt808", "mqtt")
    ]
    assert len({(day["distance_km"], day["points"]) for day in days}) == 1
    assert min(days[0]["distance_km"], len(late)) > 20

    assert gateway.stop() == 0
    newest, latest = max(points, key=lambda each: each.time_ms), json.loads(stack.redis.get(f"vehicle:latest:{VIN}"))
    assert (latest["event_time_ms"], latest["latitude"], latest["soc_percent"]) == (
        newest.time_ms,
        newest.lat_e7 / 1e7,
        80,
    )
    assert json.loads(stack.redis.get(f"vehicle:realtime-raw:jt808:{VIN}"))["event_time_ms"] == newest.time_ms
    assert stack.sql("SELECT plate, total_mileage_km, soc_percent FROM vehicle_realtime_location") == [
        ("浙A12345", newest.odometer_m / 1000, 80)
    ]
    assert stack.sql("SELECT COUNT(*), COUNT(DISTINCT event_time) FROM vehicle_realtime_snapshot") == [(3, 1)]
    assert stack.sql("SELECT phone, plate, vin_matched FROM jt808_registration") == [("13912345678", "浙A00000", 1)]
    result = stack.run("reparse", "--protocol", "jt808")
    assert f"Published {len(points):,} points" in result.stdout
    stack.drain()
    assert reported(stack.run) == days


def test_a_connection_must_log_in_and_speaks_for_its_own_terminal_alone(stack):
    _, jt808_port, gb32960_port = start_gateway(stack, GATEWAY_PLATFORM_PASSWORDS='{"hq": "hush"}')
    place, report = frames.jt808_location(TRACK[0]), frames.gb32960_report(TRACK[0], "2016")

    async def result(terminal, *message):
        terminal.send(*message)
        fields = (await terminal.answer()).fields
        return fields.get("result", fields.get("flag"))

    async def talk():
        ours = await joined(Jt808Terminal("139", "2013"), jt808_port, log_in=False)
        assert [await result(ours, jt808.LOCATION, place), await result(ours, jt808.AUTHENTICATE, b"guess")] == [1, 1]
        await ours.log_in()
        assert [await result(ours, *each) for each in ((2,), (0x0900,), (0x0200, b"short"), (0x0200, place))] == [
            0,
            3,
            2,
            0,
        ]
        ours.writer.write(jt808.wrap(jt808.header_for("140", "2013"), jt808.LOCATION, 0, place))
        assert (await ours.answer()).fields["result"] == 1
        thief = await joined(Jt808Terminal("139"), jt808_port, log_in=False)
        thief.send(jt808.REGISTER, bytes(45) + b"another")
        assert (await thief.answer()).secret not in (b"", ours.auth_code)
        assert [await result(ours, jt808.DEREGISTER), await result(ours, jt808.LOCATION, place)] == [0, 1]

        car = await joined(Gb32960Terminal(VIN), gb32960_port, log_in=False)
        assert await result(car, gb32960.REAL_TIME, report) == 2
        await car.log_in()
        for password, flags in ((b"wrong", [2, 2]), (b"hush", [1, 1])):
            logged_in = await result(car, gb32960.PLATFORM_LOGIN, bytes(8) + b"hq".ljust(12) + password.ljust(21))
            car.writer.write(gb32960.wrap(gb32960.header_for("OTHER", "2016"), gb32960.REAL_TIME, 0xFE, report))
            assert [logged_in, (await car.answer()).fields["flag"]] == flags

        thief.writer.write(b"\x7enoise\x7e" * 200)
        with pytest.raises(ConnectionError):
            await thief.answer()

    asyncio.run(talk())
    events = values_on(stack, stack.topic) + values_on(stack, stack.settings.event_topic("gb32960"))
    assert [envelope.decode(value)[1] for value in events] == ["jt808:139", "OTHER"]
    raw = [json.loads(value) for value in values_on(stack, stack.settings.raw_topic("jt808"))]
    assert {record["parse_status"] for record in raw} == {"ok", "refused", "unsupported", "malformed"}
    assert "Found 2 points" in stack.run("reparse", "--dry-run").stdout


def test_only_known_vehicles_are_bound_and_idle_connections_are_closed(stack):
    stack.run("bind", "139", VIN)
    _, jt808_port, gb32960_port = start_gateway(stack, "--accept", "bound", GATEWAY_IDLE_TIMEOUT="PT1S")
    assert "result 4" in stack.run("simulate", "--port", jt808_port, "--minutes", 0).stderr

    async def talk():
        await joined(Gb32960Terminal(VIN, "2025"), gb32960_port)
        with pytest.raises(ConnectionError):
            await (await joined(Jt808Terminal("139"), jt808_port)).answer()

    asyncio.run(talk())


def test_gateways_are_not_ready_without_kafka_and_no_kill_loses_an_acknowledged_frame(stack):
    (gateway, port, _), track, terminal = start_gateway(stack), drive(3000), Jt808Terminal("139")
    idle = start_gateway(stack)[0]

    def both_say(status):
        wait_for(f"a {status}", lambda: {fetch(each.port, "/readyz")[0] for each in (gateway, idle)} == {status}, 40)

    async def stream():
        with suppress(ConnectionError):
            for start in range(0, len(track), 10):
                await terminal.report(track[start : start + 10])

    async def until(count):
        while terminal.acknowledged < count:
            await asyncio.sleep(0.001)

    async def strike():
        await joined(terminal, port)
        streaming = asyncio.create_task(stream())
        await until(200)
        await asyncio.to_thread(stack.services.kafka.stop, signal.SIGKILL)
        await asyncio.sleep(0.2)
        before = terminal.acknowledged
        try:
            await asyncio.to_thread(both_say, 503)
            stalled = terminal.acknowledged == before
        finally:
            await asyncio.to_thread(stack.services.kafka.start)
        await asyncio.wait_for(until(before + 200), 90)
        gateway.kill()
        await streaming
        idle.ready()
        assert stalled

    asyncio.run(strike())
    stored = {envelope.decode(value)[3].time_ms for value in values_on(stack, stack.topic)}
    assert 400 <= terminal.acknowledged < len(track)
    assert stored >= {each.time_ms for each in track[: terminal.acknowledged]}
    assert len(values_on(stack, stack.settings.raw_topic("jt808"))) >= terminal.acknowledged + 2

"""NATS in front of Kafka, UDP, and the latest values."""

import asyncio
import csv
import gzip
import json
import signal
import socket
from datetime import date, datetime

import pytest

from mileage.core.point import make_point
from mileage.days.store import open_store
from mileage.inputs.messages import envelope
from mileage.inputs.protocols import jt808, jt808_bodies
from mileage.simulation import frames
from mileage.simulation.terminals import Jt808Terminal
from scripts.servers import free_port
from scripts.stack import fetch, wait_for
from tests.drives import NOON, VIN, bind, drive, point, reported, sound
from tests.gateway.running import HOST, joined, start_gateway, values_on
from workers.gateway import unrelayed
from workers.jetstream import stream
from workers.kafka import dead_letters
from workers.kafka.publisher import Publisher


def send(port, phone, live, late=()):
    async def play():
        terminal = await joined(Jt808Terminal(phone), port)
        await terminal.report(live)
        await terminal.report(list(late), late=True)
        terminal.writer.close()

    asyncio.run(play())


@pytest.mark.slow
def test_a_real_truck_day_is_the_same_through_nats_even_with_kafka_down_from_the_start(shared, with_nats):
    stack = with_nats
    with gzip.open(shared / "data/odometer/truck_AA00002.csv.gz", "rt") as file:
        rows = list(csv.reader(file))[1:]
    rows = [row for row in rows if row[1][:10] == rows[0][1][:10]]
    points = [make_point(int(datetime.fromisoformat(row[1]).timestamp() * 1000), *map(float, row[2:])) for row in rows]
    live, late = points[:2000] + points[2600:], points[2000:2600]
    stack.services.kafka.stop(signal.SIGKILL)
    try:
        relay = stack.start("relay")
        send(start_gateway(stack)[1], "1391", live, late)
        wait_for("the relay to say why", lambda: "Kafka" in fetch(relay.port, "/readyz")[1])
    finally:
        stack.services.kafka.start()
    stack.start("bridge"), stack.start("worker", "-c", "1")
    send(start_gateway(stack, NATS_URL="")[1], "1392", live, late)
    wait_for(
        "the relay",
        lambda: relay.metric("vehicle_bridge_kafka_writes_total", topic=stack.topic, status="ok") == len(points),
    )
    stack.drain()
    one, other = ({**day, "vehicle": ""} for day in reported(stack.run))
    assert (one, one["distance_km"] > 20) == (other, True)
    one, other = (row[5:-1] for row in stack.sql("SELECT * FROM vehicle_daily_mileage_jt808"))
    assert (one, one[-3]) == (other, 600)
    assert "holds 0 bytes for the relay" in stack.run("doctor").stdout


def test_a_full_stream_stops_the_reading_and_a_foreign_message_is_set_aside(with_nats):
    stack, track = with_nats, drive(40, every_s=1)
    gateway, port, _ = start_gateway(stack, NATS_MAX_BYTES=str(1 << 20))

    async def play():
        client = await stream.connect(stack.settings)
        await client.jetstream().publish(stream.subject(stack.settings), b"{stray}")
        await client.close()
        terminal = await joined(Jt808Terminal("139"), port)
        sending = asyncio.create_task(terminal.report(track))
        await asyncio.to_thread(wait_for, "a full stream", lambda: "is full" in fetch(gateway.port, "/readyz")[1])
        assert (terminal.acknowledged < len(track), values_on(stack, stack.topic)) == (True, [])
        stack.start("relay")
        await sending
        terminal.writer.close()

    asyncio.run(play())
    wait_for("every point", lambda: len(values_on(stack, stack.topic)) == len(track))
    assert [envelope.decode(value)[3].time_ms for value in values_on(stack, stack.topic)] == [
        each.time_ms for each in track
    ]
    assert [(each.letter.reason, each.letter.value) for each in dead_letters.read(stack.settings)] == [
        ("relay_refused", b"{stray}")
    ]


def test_copies_of_unrelayed_messages_come_back_in_order_from_several_files(monkeypatch):
    monkeypatch.setattr(unrelayed, "FILE_BYTES", 10)
    copies, found = unrelayed.Unrelayed(), []
    for sequence in range(1, 9):
        copies.add(sequence, b"%d" % sequence * 4)
        assert copies.oldest() == b"1111"
    copies.drop_before(4)
    while copies:
        found.append(copies.oldest())
        copies.drop_oldest()
    assert found == [b"4444", b"5555", b"6666", b"7777", b"8888"]


def test_jt808_over_udp_is_answered_a_frame_to_a_datagram_and_only_after_authenticating(stack):
    start_gateway(stack, "--jt808-udp-port", str(port := free_port()))
    header, track = jt808.header_for("139", "2013"), drive(1, odometer=sound)

    def ask(sender, *messages):
        sender.sendto(b"".join(jt808.wrap(header, kind, 1, body) for kind, body in messages), (HOST, port))
        return [jt808_bodies.parse(jt808.unwrap(sender.recv(2000))) for _ in messages]

    with socket.socket(type=socket.SOCK_DGRAM) as terminal, socket.socket(type=socket.SOCK_DGRAM) as moved:
        terminal.settimeout(30), moved.settimeout(30)
        terminal.sendto(b"\x7e\x00half a frame", (HOST, port))
        (registered,) = ask(terminal, (jt808.REGISTER, bytes(29) + b"1234567\x02A1"))
        reports = [(jt808.LOCATION, frames.jt808_location(each)) for each in track]
        login = jt808.AUTHENTICATE, registered.secret
        assert [each.fields["result"] for each in ask(terminal, login, *reports[:3])] == [0] * 4
        assert [each.fields["result"] for each in ask(moved, reports[3], login, *reports[3:])] == [1] + [0] * 5
    assert [envelope.decode(value)[3].odometer_m // 100 for value in values_on(stack, stack.topic)] == [
        10_000,
        10_002,
        10_003,
        10_005,
        10_007,
        10_008,
        10_010,
    ]


def test_the_latest_values_cover_any_producer_and_are_rebuilt_by_replay(stack):
    def latest():
        value = json.loads(stack.redis.get(f"vehicle:latest:{VIN}") or "{}")
        rows = stack.sql("SELECT plate, latitude, total_mileage_km, soc_percent FROM vehicle_realtime_location")
        return [value.get(name) for name in ("event_time_ms", "total_mileage_km", "soc_percent")], rows

    bind(open_store(stack.settings), "139", date(2026, 1, 1), VIN, "浙A1")
    send(start_gateway(stack, GATEWAY_WRITES_LATEST="false")[1], "139", [point(0, 0, 60, 1000)])
    publisher = Publisher(stack.settings)
    publisher.send(stack.topic, b"x", b"not an envelope")
    others = [("acme", "jt808:139", "139", point(60, None, None, 1001)), ("acme", VIN, "", point(-60, 9, 60, 990))]
    publisher.send_events(stack.topic, others[:1], extras=lambda _: envelope.Extras(soc_percent=55))
    publisher.send_events(stack.topic, others[:1])
    publisher.flush()
    assert latest() == ([None] * 3, [])
    wanted = [NOON + 60_000, 1001, 55], [("浙A1", pytest.approx(30), 1001, 55)]
    projector = stack.start("latest")
    wait_for("the latest values", lambda: latest()[0] == wanted[0] and latest()[1])
    stack.publish(others[1:])
    wait_for("the late point", lambda: projector.metric("vehicle_latest_writes_total", topic=stack.topic) == 5)
    assert (latest()[0], latest()[1][0][2:]) == (wanted[0], (1001, 55))
    assert "1 running, 0 records behind" in stack.run("doctor").stdout

    assert projector.stop() == 0
    stack.redis.flushdb(), stack.sql("DELETE FROM mileage_location")
    stack.start("latest", "--from", "2000-01-01")
    wait_for("them to be rebuilt", lambda: latest()[0] == wanted[0] and latest()[1])
    assert (
        json.loads(wait_for("the frame", lambda: stack.redis.get(f"vehicle:realtime-raw:jt808:{VIN}")))["event_time_ms"]
        == NOON
    )

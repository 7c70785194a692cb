import asyncio
import json
import time

import pytest

from mileage.core.point import STATUS_OFFSET_DATUM, Point
from mileage.inputs.messages import envelope
from mileage.inputs.protocols import gb32960
from mileage.inputs.protocols.frame import time_ms, xor_of
from mileage.simulation import frames
from mileage.simulation.terminals import Gb32960Terminal
from tests.drives import VIN, days, drive, put
from tests.gateway.running import joined, start_gateway, values_on

BY_CHANCE = bytes.fromhex(
    "232302fe4c544553543030303030303030303030330100291a0c1b080000050007270e0001ca"
    "23230601010fda01020ed80101420102400700000000000000000068"
)
HEADER = gb32960.header_for("LTEST000000000003", "2016")
REPORT = frames.gb32960_report(drive(1)[0], "2016")
GOOD = gb32960.wrap(HEADER, gb32960.REAL_TIME, gb32960.REQUEST, REPORT)
NESTED = gb32960.wrap(HEADER, gb32960.REAL_TIME, gb32960.REQUEST, REPORT + b"\x80" + len(GOOD).to_bytes(2) + GOOD)
TOO_LONG = GOOD[:22] + b"\xf0" + GOOD[23:]


def pieces(*reads):
    feed = gb32960.Splitter().feed
    return [piece for data in reads for piece in feed(data)]


@pytest.mark.parametrize("frame", [BY_CHANCE, NESTED], ids=["by chance", "in a maker's unit"])
def test_a_sound_frame_whose_body_reads_as_a_frame_is_kept_however_it_is_cut(frame):
    for stream in ([frame], [GOOD, frame, frame, GOOD]):
        data = b"".join(stream)
        assert all(pieces(data[:at], data[at:]) == stream for at in range(len(data)))
        assert pieces(*(bytes([byte]) for byte in data)) == stream


def test_a_damaged_length_that_passes_the_checksum_swallows_no_frame():
    data = bytearray(GOOD[:22] + (len(REPORT) + 40).to_bytes(2) + GOOD[24:] + GOOD * 2)
    in_the_body = 30
    data[in_the_body] ^= xor_of(data[2 : len(GOOD) + 40])
    assert pieces(bytes(data))[1:] == pieces(*(bytes([byte]) for byte in data))[1:] == [GOOD, GOOD]


def test_the_key_of_a_key_exchange_is_zeroed_in_the_frame_that_is_kept():
    data = gb32960.wrap(gb32960.header_for(VIN, "2025"), 0x0B, gb32960.REQUEST, b"\3\0\4hush" + bytes(12))
    assert b"hush" not in gb32960.unwrap(data).data


@pytest.fixture
def car(stack):
    _, _, port = start_gateway(stack)
    return lambda *who: joined(Gb32960Terminal(*who), port)


def test_every_sound_frame_gets_a_reply_that_holds_a_time(stack, car):
    async def reply(terminal, data):
        terminal.writer.write(data)
        answer = await asyncio.wait_for(terminal.answer(), 30)
        return answer.message_id, answer.fields["flag"], answer.body

    async def talk():
        old = await car("LTEST000000000003")
        new = await car(VIN, "2025")
        assert await reply(old, BY_CHANCE) == (2, 1, BY_CHANCE[24:30])
        assert await reply(old, TOO_LONG + GOOD) == (2, 1, REPORT[:6])

        exchange = gb32960.wrap(
            gb32960.header_for(VIN, "2025"), 0x0B, 0xFE, b"\3\0\x10" + b"\xaa" * 16 + REPORT[:6] * 2
        )
        checked = b"\2\xfe" + VIN.encode() + b"\3\0\x10" + b"\xaa" * 16
        for command, data in ((0x0B, exchange), (2, b"$$" + checked + bytes([xor_of(checked)]))):
            *refusal, clock = await reply(new, data)
            assert (refusal, time_ms(clock, 8) / 1000) == ([command, 2], pytest.approx(time.time(), abs=120))

    asyncio.run(talk())
    assert len(values_on(stack, stack.settings.event_topic("gb32960"))) == 2


def test_a_change_of_coordinate_system_is_not_a_drive_live_or_reparsed(stack, car, opened):
    start_ms = drive(1)[0].time_ms
    datums = [1] * 5 + [2] * 5 + [1] * 5 + [3] * 5
    parked = [
        Point(start_ms + 30_000 * n, 300_050_000 if datum > 1 else 300_000_000, 1_200_000_000, 0)
        for n, datum in enumerate(datums)
    ]

    async def talk():
        terminal = await car(VIN, "2025")
        for each, datum in zip(parked, datums, strict=True):
            body = frames.gb32960_report(each, "2025")
            terminal.send(gb32960.REAL_TIME, body[:-9] + bytes([datum]) + body[-8:])
            await terminal.answer()

    asyncio.run(talk())
    stack.run("reparse", "--protocol", "gb32960")
    events = [envelope.decode(value) for value in values_on(stack, stack.settings.event_topic("gb32960"))]
    points = [point for *_, point in events]
    store = opened(f"sqlite:///{stack.folder}/own.db")
    put(store, points, source="gb32960")
    assert [(day["distance_km"], day["points"]) for day in days(store)] == [(0, 20)]
    assert points[:20] == points[20:]
    assert [bool(each.status & STATUS_OFFSET_DATUM) for each in points[:20]] == [datum > 1 for datum in datums]
    assert len({each.status for each in points}) == 3
    raw = [json.loads(value) for value in values_on(stack, stack.settings.raw_topic("gb32960"))]
    assert [fix["datum"] for record in raw for fix in record["points"]] == datums

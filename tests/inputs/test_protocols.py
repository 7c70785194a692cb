import json
from datetime import datetime
from functools import reduce
from operator import xor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mileage.inputs.protocols import gb32960, jt808, jt808_bodies
from mileage.inputs.protocols.frame import Fix, Status
from mileage.inputs.protocols.jt808_packets import Joiner
from mileage.simulation import frames
from tests.drives import NOON, VIN, drive, sound

PHONE = jt808.header_for("13912345678", "2013")
PLACE = "00000000" "0000000e" "01c9c380" "07270e00" "0000" "025d" "0000" "260602120000"  # fmt: skip
DECODERS = {
    "jt808": (jt808.Splitter, lambda data: jt808_bodies.parse(jt808.unwrap(data))),
    "gb32960": (gb32960.Splitter, lambda data: gb32960.parse(gb32960.unwrap(data))),
}
TRACK = drive(2, odometer=sound)
GOOD = {
    "jt808": [jt808.wrap(PHONE, 0x0200, 0x7D7E, frames.jt808_location(each)) for each in TRACK],
    "gb32960": [
        gb32960.wrap(gb32960.header_for(VIN, "2016"), 2, 0xFE, frames.gb32960_report(p, "2016")) for p in TRACK
    ],
}


def location(body, message_id=0x0200):
    return jt808_bodies.parse(jt808.unwrap(jt808.wrap(PHONE, message_id, 1, bytes.fromhex(body))))


@pytest.mark.parametrize("protocol", DECODERS)
def test_every_public_frame_decodes_to_what_its_source_asserts(shared, protocol):
    splitter, decode = DECODERS[protocol]
    for case in map(json.loads, (shared / f"data/frames/{protocol}_frames.jsonl").read_text().splitlines()):
        (piece,) = splitter().feed(bytes.fromhex(case["hex"]))
        frame = decode(piece)
        expect = case["expect"]
        assert (frame.message_id, frame.version) == (case["message_id"], case["version"]), case["source"]
        assert frame.status in (Status.OK, Status.PARTIAL, Status.FRAGMENT), case["source"]
        assert frame.terminal == expect.get("phone", expect.get("vin", frame.terminal))
        if "points" not in expect:
            continue
        for fix, wanted in zip(frame.fixes, expect["points"], strict=True):
            assert fix.time_ms == datetime.fromisoformat(wanted.pop("time")).timestamp() * 1000
            assert {name: getattr(fix, name) for name in wanted} == wanted


def test_a_location_south_and_west_with_a_broken_tail_keeps_what_came_before():
    frame = location(PLACE + "300110" + "0104000003e8" + "e1ff00")
    assert (frame.terminal, frame.status) == ("13912345678", Status.PARTIAL)
    assert frame.fixes == [Fix(NOON, -30, -120, 60.5, 100, 14, direction_deg=0)]
    assert location(PLACE.replace("01c9c380", "fe363c80")).fixes[0].lat == -30


def test_a_latitude_past_the_pole_loses_the_position_and_keeps_the_odometer():
    point = location(PLACE.replace("01c9c380", "07270e00") + "0104000003e8").fixes[0].point(None)
    assert (point.lat_e7, point.odometer_m) == (None, 100_000)


def test_a_batch_keeps_the_items_around_one_with_no_such_time():
    items = [PLACE, PLACE.replace("260602", "261399"), PLACE]
    frame = location("000301" + "".join("001c" + item for item in items), 0x0704)
    assert (frame.status, len(frame.fixes)) == (Status.PARTIAL, 2)


def test_packets_join_in_any_order_and_expire():
    body = frames.jt808_batch(TRACK)
    joiner = Joiner()

    def add(number, now_ms):
        data = jt808.wrap(PHONE, 0x0704, 9, body[(number - 1) * 200 : number * 200], (3, number))
        return len(jt808_bodies.parse(joiner.add(jt808.unwrap(data), now_ms)).fixes)

    assert [add(3, 0), add(1, 0), add(1, 0), add(2, 0)] == [0, 0, 0, 13]
    assert [add(1, 0), add(2, 0), add(3, 400_000)] == [0, 0, 0]


def test_secrets_are_zeroed_in_the_frame_that_is_kept():
    login = gb32960.wrap(gb32960.header_for(VIN, "2025"), 5, 0xFE, bytes(8) + b"user".ljust(12) + b"hush".ljust(21))
    for frame in (gb32960.parse(gb32960.unwrap(login)), location(b"hush".hex(), 0x0102)):
        assert (frame.secret, b"hush" in frame.data, "hush" in str(frame.fields)) == (b"hush", False, False)


@pytest.mark.parametrize("protocol", DECODERS)
@settings(max_examples=300)
@given(data=st.data())
def test_good_frames_survive_a_damaged_one_however_the_stream_is_cut(protocol, data):
    (splitter, decode), frames = DECODERS[protocol], GOOD[protocol]
    index = data.draw(st.integers(0, len(frames) - 3))
    start = data.draw(st.integers(0, len(frames[index])))
    damaged = (
        frames[index][:start]
        + data.draw(st.binary(max_size=30))
        + frames[index][start + data.draw(st.integers(0, 70)) :]
    )
    stream = b"".join([*frames[:index], damaged, *frames[index + 1 :]])
    size = data.draw(st.integers(1, 200))
    feed = splitter().feed
    found = [decode(piece) for at in range(0, len(stream), size) for piece in feed(stream[at : at + size])]
    assert {frame.data for frame in found if frame.status is Status.OK} >= set(frames) - {frames[index]}


@pytest.mark.parametrize("lost", [1, 2, 13, 23])
def test_a_good_frame_survives_though_its_first_bytes_give_a_shortened_one_a_right_checksum(lost):
    splitter, decode = DECODERS["gb32960"]
    first, second = GOOD["gb32960"][:2]
    shortened = bytearray(first[:-lost])
    shortened[30] ^= reduce(xor, shortened[2:] + second[:lost])
    feed = splitter().feed
    pieces = [piece for byte in shortened + second for piece in feed(bytes([byte]))]
    assert pieces[-1] == second
    assert decode(pieces[-1]).status is Status.OK


@settings(max_examples=300)
@given(st.sampled_from([1, 2, 3, 5, 0x100, 0x102, 0x200, 0x201, 0x704, 0x8100]), st.binary(max_size=120), st.booleans())
def test_any_body_under_a_good_checksum_decodes_without_a_crash(message_id, body, new):
    frames = [
        jt808_bodies.parse(
            jt808.unwrap(jt808.wrap(jt808.header_for("1", "2019" if new else "2013"), message_id, 0, body))
        ),
        gb32960.parse(
            gb32960.unwrap(
                gb32960.wrap(gb32960.header_for(VIN, "2025" if new else "2016"), 2, 0xFE, b"\x1a\1\1\0\0\0" + body)
            )
        ),
    ]
    assert [frame.terminal for frame in frames] == ["1", VIN]
    assert all(fix.point(None).time_ms for frame in frames for fix in frame.fixes)

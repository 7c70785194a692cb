import random

import pytest

from mileage.inputs.protocols import jt808, jt808_bodies
from mileage.inputs.protocols.jt808_packets import Joiner
from mileage.simulation import frames
from tests.drives import point, sound

PHONE = jt808.header_for("139", "2013")
TRACK = [point(10 * n, n / 6, 60, sound(n / 6)) for n in range(300)]
BATCHES = {"A": TRACK[:100], "B": TRACK[100:200], "C": TRACK[200:]}


def received(script, batches=BATCHES, size=1000):
    """`A2:7` is the second packet of batch A, with serial 7. Without one, it has the next serial."""
    joiner = Joiner()
    serial = 65_533
    fixes = []
    for word in script.split():
        body = frames.jt808_batch(batches[word[0]])
        number = int(word[1])
        serial = int(word[3:]) if word[3:] else serial + 1
        packet = (-(-len(body) // size), number)
        data = jt808.wrap(PHONE, jt808.BATCH, serial, body[(number - 1) * size : number * size], packet)
        fixes += jt808_bodies.parse(joiner.add(jt808.unwrap(data), 0)).fixes
    return fixes


def unsplit(points):
    wrapped = (jt808.wrap(PHONE, jt808.LOCATION, 0, frames.jt808_location(each)) for each in points)
    return [jt808_bodies.parse(jt808.unwrap(data)).fixes[0] for data in wrapped]


@pytest.mark.parametrize("number", [1, 2, 3, 4])
@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("new_serial", [False, True])
def test_a_packet_resent_after_its_message_is_not_joined_into_the_next(number, place, new_serial):
    later = [f"B{n}" if new_serial else f"B{n}:{4 + n}" for n in (1, 2, 3, 4)]
    later.insert(place, f"A{number}" if new_serial else f"A{number}:{number}")
    assert received("A1:1 A2 A3 A4 " + " ".join(later)) == unsplit(TRACK[:200])


@pytest.mark.parametrize(
    ("script", "whole"),
    [
        ("A2:2 A3 A4 B1 B2 B3 B4", "B"),
        ("B2:2 B3 B4 A1 A2 A3 A4", "A"),
        ("A1:1 A3:3 A4 B1 B2 B3 B4", "B"),
        ("A1:1 A2 A3 B1:5 B2 B3 B4", "B"),
        ("A4 B1 B2 B3 B4", "B"),
        ("A2:0 A3:0 A4:0 B1:0 B2:0 B3:0 B4:0", "B"),
        ("A1 A2 A3 A4 B1 B2 B3 B4 A4 C1 C2 C3 C4", "ABC"),
    ],
)
def test_what_is_left_of_one_message_does_not_spoil_the_next(script, whole):
    assert received(script) == unsplit([each for name in whole for each in BATCHES[name]])


@pytest.mark.parametrize(
    "script", ["A2:2 A3 A4 A1", "A1:1 A3:3 A4 A2", "A1 A2 A1 A3 A2 A4", "A1:900 A2 A3:0 A4", "A1:1 A2:40 A3:80 A4:120"]
)
def test_a_message_is_whole_though_its_packets_are_resent_or_renumbered(script):
    assert received(script) == unsplit(BATCHES["A"])


def test_the_start_of_one_message_and_the_end_of_the_next_invent_no_point():
    assert received("A1:1 A2 B3:7 B4") == unsplit(TRACK[:55] + TRACK[156:200])


def test_two_messages_may_end_in_the_same_bytes():
    parked = {name: [point(start + n, 0, 0, 1000) for n in range(28)] for name, start in (("A", 0), ("B", 100))}
    assert received("A1 A2 B1 B2", parked, 1008) == unsplit(parked["A"] + parked["B"])


def test_no_mix_of_losses_and_resends_invents_a_point():
    true = unsplit(TRACK)
    chance = random.Random(1)
    for _ in range(100):
        script, sent = [], []
        for word in (name + number for name in "ABC" for number in "1234"):
            sent.append(f"{word}:{10 + len(sent)}")
            if chance.random() > 0.15:  # else it is lost
                script.append(sent[-1])
            earlier = chance.choice(sent)
            if chance.random() < 0.2:
                script.append(earlier)
        assert all(fix == true[(fix.time_ms - true[0].time_ms) // 10_000] for fix in received(" ".join(script))), script

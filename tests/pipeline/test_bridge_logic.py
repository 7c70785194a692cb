import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack

from mileage.core.point import Arrival, Point
from workers.bridge.buffer import Buffer
from workers.bridge.in_flight import InFlight
from workers.tasks.routing import shard_of

PARTITION = ("topic", 0)


class Bench:
    def __init__(self, shards=1, capacity=1000):
        self.now, self.read = 0.0, 0
        self.buffer = Buffer(shards, capacity, lambda: self.now)
        self.in_flight = InFlight(self.buffer, shards, 20, lambda: self.now)

    def add(self, *vehicles):
        """Each point's time is its offset. None is a record that carries no point."""
        events = [("jt808", name, "", Point(self.read + n)) for n, name in enumerate(vehicles) if name]
        self.read += len(vehicles)
        self.buffer.add("topic", events, {PARTITION: self.read})

    def send(self, after_s=1):
        self.now += after_s
        due = self.in_flight.due()
        for delivery in due:
            self.in_flight.sent(delivery, f"task {delivery.sends}")
        return due


def contents(delivery):
    arrivals = msgpack.decode(delivery.batch.encode(), type=list[Arrival])
    return [(arrival.vehicle, [point.time_ms for point in arrival.points]) for arrival in arrivals]


def test_the_hash_is_the_same_in_every_release():
    assert shard_of("123456789", 1000) == 0xCBF43926 % 1000  # CRC-32's check value


def test_points_wait_for_company_and_then_for_the_task_before_them():
    bench = Bench()
    bench.add("a", "b", "A")
    assert bench.send(0.1) == []
    (first,) = bench.send()
    bench.add("a")
    assert (contents(first), bench.send(), bench.buffer.committable()) == ([("a", [0, 2]), ("b", [1])], [], {})
    bench.in_flight.succeeded(first)
    assert (bench.buffer.committable(), contents(bench.send()[0])) == ({PARTITION: 3}, [("a", [3])])


def test_two_paddings_of_a_phone_keep_their_order_and_their_spelling():
    bench = Bench(shards=8)
    bench.add("jt808:139", "jt808:0139", "jt808:0139", "jt808:139")
    (only,) = bench.send()
    assert contents(only) == [("jt808:139", [0]), ("jt808:0139", [1, 2]), ("jt808:139", [3])]


def test_a_batch_is_sent_again_after_a_failure_or_its_deadline_but_not_while_it_is_queued():
    bench = Bench()
    bench.add("a")
    (delivery,) = bench.send()
    assert (bench.send(19), bench.send(1)) == ([], [delivery])
    assert (bench.in_flight.is_lost(delivery, queued=1), bench.in_flight.is_lost(delivery, queued=0)) == (False, True)
    bench.in_flight.failed(delivery, "task 1", "no such column")
    assert (bench.send(), bench.buffer.committable()) == ([delivery], {})


def test_a_revoked_partition_is_not_committed_and_a_full_buffer_says_so():
    bench = Bench(capacity=10)
    bench.add(*"a" * 10)
    assert bench.buffer.is_full
    bench.buffer.forget([PARTITION])
    bench.in_flight.succeeded(bench.send()[0])
    assert (bench.buffer.committable(), bench.buffer.is_full) == ({}, False)


@pytest.mark.parametrize(("vehicles", "waited_s", "is_full"), [(5000, 4, True), (5000, 3, False), (10_000, 4, False)])
def test_reading_waits_early_only_when_each_vehicle_has_many_points_that_have_waited(vehicles, waited_s, is_full):
    bench = Bench(capacity=1_500_000)
    bench.add(*(str(n % vehicles) for n in range(200_000)))
    bench.now += waited_s
    assert bench.buffer.is_full is is_full


def test_in_a_backlog_idle_workers_get_one_shard_while_the_others_gather_more():
    bench = Bench(shards=8, capacity=1_500_000)
    bench.add(*(str(n % 1000) for n in range(200_000)))
    (first,) = bench.send(0.1)
    assert bench.send(0.1) == []
    assert first not in (others := bench.send())
    assert len(others) == 7


@given(st.lists(st.lists(st.sampled_from([*"abcdef", None]), min_size=1, max_size=5) | st.integers(0, 2), max_size=60))
def test_no_offset_is_ever_committable_before_its_points_are_stored_in_order(script):
    bench, unstored, committed = Bench(shards=3), {}, 0
    for step in script + [0, 1, 2] * 3:
        if isinstance(step, list):
            unstored |= {bench.read + n: name for n, name in enumerate(step) if name}
            bench.add(*step)
        elif delivery := bench.in_flight.by_shard.get(step):
            for vehicle, offsets in contents(delivery):
                assert offsets == [offset for offset, name in unstored.items() if name == vehicle][: len(offsets)]
                unstored = {offset: name for offset, name in unstored.items() if offset not in offsets}
            bench.in_flight.succeeded(delivery)
        bench.send()
        committed = bench.buffer.committable().get(PARTITION, committed)
        assert committed <= min(unstored, default=bench.read)
    assert (committed, unstored) == (bench.read, {})

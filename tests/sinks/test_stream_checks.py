"""A NATS stream that somebody else made or changed, and that could drop a frame which it has acknowledged."""

import asyncio

import nats
import pytest

from mileage.core.errors import MileageError
from scripts.stack import fetch, wait_for
from tests.drives import drive
from tests.gateway.running import start_gateway, values_on
from tests.sinks.test_ingress import send
from workers.jetstream import stream
from workers.kafka import topics

SAFE = {"retention": "workqueue", "discard": "new"}


def with_jetstream(stack, work):
    async def run():
        client = await nats.connect(stack.variables["NATS_URL"])
        try:
            return await work(client.jetstream())
        finally:
            await client.close()

    return asyncio.run(run())


def configuration(stack, **given):
    """What is not given is NATS's default."""
    return {"name": stream.name(stack.settings), "subjects": [stream.subject(stack.settings)]} | given


def make_stream(stack, **given):
    with_jetstream(stack, lambda jetstream: jetstream.add_stream(**configuration(stack, **given)))


def messages_in_stream(stack):
    return with_jetstream(stack, lambda jetstream: jetstream.stream_info(stream.name(stack.settings))).state.messages


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({}, "retention is limits.*discard is old"),
        (SAFE | {"retention": "interest"}, "retention is interest"),
        (SAFE | {"discard": "old", "max_bytes": 1 << 20}, "discard is old"),
        (SAFE | {"max_age": 3600}, "max_age"),
        (SAFE | {"max_msgs_per_subject": 10}, "max_msgs_per_subject"),
        (SAFE | {"storage": "memory"}, "storage is memory"),
        (SAFE | {"no_ack": True}, "no_ack"),
        (SAFE | {"subjects": ["elsewhere.>"]}, "subjects"),
    ],
)
def test_the_check_names_what_could_drop_a_frame(with_nats, given, named):
    make_stream(with_nats, **given)
    with pytest.raises(MileageError, match=named):
        stream.check(with_nats.settings)


def test_limits_that_only_refuse_new_frames_and_a_wider_subject_pass_the_check(with_nats):
    limits = {"max_msgs": 10, "max_msgs_per_subject": 10, "discard_new_per_subject": True}
    make_stream(with_nats, **SAFE, **limits, subjects=[f"{with_nats.settings.kafka_topic_prefix}.*.>"])
    assert "holds 0 bytes" in stream.check(with_nats.settings)


def test_the_gateway_passes_by_a_stream_with_natss_defaults_and_all_100_frames_reach_kafka(with_nats):
    stack, track = with_nats, drive(20)[:100]
    make_stream(stack, max_msgs=1)
    gateway, port, _ = start_gateway(stack)
    send(port, "139", track)
    assert (len(values_on(stack, stack.topic)), messages_in_stream(stack)) == (100, 0)
    assert "discard is old" in gateway.log.read_text()


def test_frames_that_a_changed_stream_drops_reach_kafka_from_the_gateways_copies(with_nats):
    stack, track = with_nats, drive(5)[:20]
    topics.ensure(stack.settings, [stack.topic])
    _, port, _ = start_gateway(stack)
    send(port, "139", track)
    changed = configuration(stack, **SAFE | {"discard": "old", "max_msgs": 1})
    with_jetstream(stack, lambda jetstream: jetstream.update_stream(**changed))
    wait_for("every point", lambda: len(values_on(stack, stack.topic)) == 20, 15)


@pytest.mark.parametrize("retention", ["limits", "interest"])
def test_the_relay_moves_on_what_such_a_stream_holds_says_so_and_replaces_it_once_it_is_deleted(with_nats, retention):
    stack, name = with_nats, stream.name(with_nats.settings)
    (message,) = stream.packed([(stack.topic, b"key", b"waiting")])
    topics.ensure(stack.settings, [stack.topic])
    make_stream(stack, retention=retention)
    with_jetstream(stack, lambda jetstream: jetstream.add_consumer(name, durable_name="earlier-relay"))
    with_jetstream(stack, lambda jetstream: jetstream.publish(stream.subject(stack.settings), message))

    relay = stack.start("relay")
    wait_for("the relay to say why", lambda: f"retention is {retention}" in fetch(relay.port, "/readyz")[1], 20)
    assert values_on(stack, stack.topic) == [b"waiting"]

    with_jetstream(stack, lambda jetstream: jetstream.delete_stream(name))
    relay.ready()
    assert "holds 0 bytes" in stream.check(stack.settings)

"""Faults that change the topic under the bridge."""

import time

from scripts.chaos import topic_changes
from scripts.chaos.arena import Arena
from scripts.stack import fetch, wait_for
from workers.bridge.consumer import PAUSE_AFTER_S

MAX_PARTITIONS = 16


def topic_recreated(arena: Arena) -> None:
    """The old topic takes only repeats with it, so no row may differ."""
    stack, feed = arena.stack, arena.feed
    with arena.workers_frozen():
        with feed.restarting():
            wait_for("the bridge to read it all", lambda: arena.points_read() >= len(feed.sent))
            feed.repeat(stack.settings.mileage_buffer_points)
            _until_paused(arena)
            feed.repeat(100)
            topic_changes.delete(stack)
            if arena.random.random() < 0.5:
                wait_for("the bridge to miss its topic", lambda: "is gone" in fetch(arena.bridge.port, "/readyz")[1])
            topic_changes.create(stack)
        feed.send(1000)


def partitions_added(arena: Arena) -> None:
    """During a backlog, so that vehicles have unread points in two partitions."""
    stack, feed = arena.stack, arena.feed
    if (partitions := topic_changes.partition_count(stack)) >= MAX_PARTITIONS:
        return topic_recreated(arena)
    with arena.workers_frozen():
        feed.send(stack.settings.mileage_buffer_points)
        _until_paused(arena)
        feed.send(400)
        with feed.restarting():
            topic_changes.grow(stack, partitions * 2)
        feed.send(400)
    return None


def _until_paused(arena: Arena) -> None:
    capacity = arena.stack.settings.mileage_buffer_points
    wait_for("a full buffer", lambda: arena.bridge.metric("mileage_bridge_buffered_points") >= capacity)
    time.sleep(PAUSE_AFTER_S + 0.1)
    arena.wait_for_points_in_flight()

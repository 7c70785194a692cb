"""The bridge's main loop: fetch, confirm the topics, store, commit."""

import logging
import threading
import time
from collections.abc import Mapping

from confluent_kafka import KafkaException

from mileage.core.settings import Settings
from workers.bridge.added_partitions import AddedPartitions
from workers.bridge.decoders import Decoder
from workers.bridge.lag import LagWatch
from workers.bridge.member import Member
from workers.bridge.pipeline import Pipeline
from workers.bridge.positions import Positions
from workers.bridge.topic_check import TopicCheck
from workers.kafka.shapes import Shapes

POLL_S = 0.02
PAUSE_AFTER_S = 2
"""Pausing throws away what was prefetched, so a buffer that is full for a moment is only waited for."""
DRAIN_S = 20
STUCK_S = 120

log = logging.getLogger(__name__)


class Bridge:
    def __init__(self, settings: Settings, decoders: Mapping[str, Decoder], fixed: Shapes | None = None) -> None:
        """`fixed` is for the demo's embedded cluster, which cannot describe its topics and never changes them."""
        self.pipeline = Pipeline(settings, decoders)
        self.stopping = threading.Event()
        metrics = self.pipeline.metrics
        self._settings = settings
        self._topics = sorted(decoders)
        self._check = TopicCheck(settings, self._topics, fixed)
        self._lag = LagWatch(settings, self._topics, metrics)
        self._added = AddedPartitions(metrics)
        self._positions = Positions(metrics)
        self._first_shapes: Shapes | None = None
        self._member = self._join({})
        self._turned_at = time.monotonic()
        self._had_room_at = self._turned_at
        metrics.buffered.set_function(lambda: self.pipeline.buffer.points)
        metrics.ready.set_function(lambda: not self.unready())

    def run(self) -> None:
        """Run until `stopping` is set. Then store what is buffered, commit, and leave the group."""
        try:
            while not self.stopping.is_set():
                self._poll()
                self._member.keep(self.pipeline.advance())
                self._confirm()
                self._rewind_if_restored()
                self._follow_progress()
                self.pipeline.metrics.oldest.set(self.pipeline.buffer.oldest_s())
                self._turned_at = time.monotonic()
            self._drain()
        finally:
            self._member.close()

    def watch_lag(self) -> None:
        """Measure the group's lag until `stopping` is set. Run it in a thread of its own."""
        self._lag.run(self.stopping, lambda: self._added.are_waiting)

    def unready(self) -> str | None:
        """Say why the bridge is not ready, or return None if it is."""
        member = self._member
        if self._first_shapes is not None:
            for topic in self._topics:
                if topic not in member.shapes:
                    return f"the topic {topic} is gone, or this Kafka user may no longer see it: create it again"
        if trouble := self.pipeline.trouble() or self._check.trouble or self._lag.trouble:
            return trouble
        if not member.has_joined:
            return "not in the group yet"
        return None

    def unhealthy(self) -> str | None:
        return "the main loop is stuck" if time.monotonic() - self._turned_at > STUCK_S else None

    def _poll(self) -> None:
        is_full = self.pipeline.is_full or self._check.is_full
        if not is_full:
            self._had_room_at = time.monotonic()
        elif time.monotonic() - self._had_room_at < PAUSE_AFTER_S:
            time.sleep(POLL_S / 4)
            return
        self._check.hold(self._member.poll(is_full, POLL_S))

    def _confirm(self) -> None:
        """Once Kafka has described the topics, pass on what was fetched before. If they have changed, join afresh."""
        answer = self._check.step()
        if answer is None:
            return
        if answer.shapes == self._member.shapes and not self._member.has_lost_its_place:
            self._positions.read(answer.fetched)
            self.pipeline.take_in(answer.fetched)
            self._member.commit()
        else:
            self._rejoin(answer.shapes)

    def _rejoin(self, shapes: Shapes) -> None:
        known = self._member.shapes
        self._check.discard()
        self._member.close()
        for topic, shape in known.items():
            if topic not in shapes or shapes[topic].id != shape.id:
                self.pipeline.forget({(topic, number) for number in range(shape.partitions)})
                self._positions.count_deleted(topic)
                self._added.forget(topic)
        if self._first_shapes is None:
            self._first_shapes = shapes
        self._member = self._join(shapes)

    def _rewind_if_restored(self) -> None:
        """All that is buffered comes after what the database has lost, so it is dropped and read again in its turn."""
        stored = self.pipeline.offsets.behind
        if stored is None:
            return
        log.error("The database lacks points that it had stored, as after a restore. They are read again from Kafka")
        self.pipeline.metrics.rewinds.inc()
        try:
            self._member.go_back_to(stored)
        except KafkaException as error:  # the next batch is refused too, and brings us here again
            log.warning("The group could not be moved back yet: %s", error)
        self._check.discard()
        self._member.close()
        self.pipeline.start_afresh()
        self._positions = Positions(self.pipeline.metrics)
        for topic in self._topics:
            self._added.forget(topic)
        self._member = self._join(self._member.shapes)

    def _join(self, shapes: Shapes) -> Member:
        self._lag.shapes = shapes
        first = self._first_shapes or {}
        pipeline = self.pipeline
        return Member(self._settings, shapes, first, self._added, self._positions, pipeline.offsets, pipeline.forget)

    def _follow_progress(self) -> None:
        latest = self._lag.latest
        self._lag.latest = None
        if latest is None or latest.shapes is not self._member.shapes:
            return
        self._positions.see(latest.progress)
        self._added.advance(latest.progress)
        for where in self._member.paused:
            self._positions.count_expired(where, latest.progress)

    def _drain(self) -> None:
        """Store what is buffered, for at most DRAIN_S, and commit it if the topics are still the same."""
        give_up = time.monotonic() + DRAIN_S
        while time.monotonic() < give_up and self.pipeline.offsets.behind is None:
            self._member.keep(self.pipeline.advance(hurry=True))
            if self.pipeline.is_empty and self.pipeline.offsets.is_settled:
                break
            time.sleep(POLL_S)
        if self._check.ask_now() == self._member.shapes:
            self._member.commit(hurry=True)
        log.info("Stopped, with %d points left in Kafka to be read again", self.pipeline.buffer.points)

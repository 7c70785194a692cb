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
        self.pipeline, self.stopping = Pipeline(settings, decoders), threading.Event()
        metrics = self.pipeline.metrics
        self._settings, self._topics = settings, sorted(decoders)
        self._check, self._lag = TopicCheck(settings, self._topics, fixed), LagWatch(settings, self._topics, metrics)
        self._added, self._positions = AddedPartitions(metrics), Positions(metrics)
        self._first_shapes: Shapes | None = None
        self._member = self._join({})
        self._turned_at = self._had_room_at = time.monotonic()
        metrics.buffered.set_function(lambda: self.pipeline.buffer.points)
        metrics.ready.set_function(lambda: not self.unready())

    def run(self) -> None:
        """Until `stopping` is set; then store what is buffered, commit, and leave the group."""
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
        """For a thread of its own."""
        self._lag.run(self.stopping, lambda: self._added.are_waiting)

    def unready(self) -> str | None:
        member = self._member
        if self._first_shapes is not None and (gone := [name for name in self._topics if name not in member.shapes]):
            return f"the topic {gone[0]} is gone, or this Kafka user may no longer see it: create it again"
        trouble = self.pipeline.trouble() or self._check.trouble or self._lag.trouble
        return trouble or (None if member.has_joined else "not in the group yet")

    def unhealthy(self) -> str | None:
        return "the main loop is stuck" if time.monotonic() - self._turned_at > STUCK_S else None

    def _poll(self) -> None:
        is_full = self.pipeline.is_full or self._check.is_full
        if not is_full:
            self._had_room_at = time.monotonic()
        elif time.monotonic() - self._had_room_at < PAUSE_AFTER_S:
            return time.sleep(POLL_S / 4)
        return self._check.hold(self._member.poll(is_full, POLL_S))

    def _confirm(self) -> None:
        if not (answer := self._check.step()):
            return
        (shapes, fetched), known = answer, self._member.shapes
        if shapes == known and not self._member.has_lost_its_place:
            self._positions.read(fetched)
            self.pipeline.take_in(fetched)
            self._member.commit()
            return
        self._check.discard()
        self._member.close()
        for topic, shape in known.items():
            if topic not in shapes or shapes[topic].id != shape.id:
                self.pipeline.forget({(topic, number) for number in range(shape.partitions)})
                self._positions.count_deleted(topic)
                self._added.forget(topic)
        self._first_shapes = shapes if self._first_shapes is None else self._first_shapes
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
        first, pipeline = self._first_shapes or {}, self.pipeline
        return Member(self._settings, shapes, first, self._added, self._positions, pipeline.offsets, pipeline.forget)

    def _follow_progress(self) -> None:
        latest, self._lag.latest = self._lag.latest, None
        if latest and latest[0] is self._member.shapes:
            self._positions.see(latest[1])
            self._added.advance(latest[1])
            for where in self._member.paused:
                self._positions.count_expired(where, latest[1])

    def _drain(self) -> None:
        give_up = time.monotonic() + DRAIN_S
        while time.monotonic() < give_up and self.pipeline.offsets.behind is None:
            self._member.keep(self.pipeline.advance(hurry=True))
            if self.pipeline.is_empty and self.pipeline.offsets.is_settled:
                break
            time.sleep(POLL_S)
        if self._check.ask_now() == self._member.shapes:
            self._member.commit(hurry=True)
        log.info("Stopped, with %d points left in Kafka to be read again", self.pipeline.buffer.points)

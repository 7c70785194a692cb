"""Holding what was fetched until Kafka confirms that it came from the topics that the bridge set out to read.

librdkafka follows a name: it carries its position over to a new topic of that name, and skips that topic's start.
"""

import time
from collections.abc import Iterable
from typing import NamedTuple

from confluent_kafka import KafkaException

from mileage.core.settings import Settings
from workers.bridge.fetched import Fetched
from workers.kafka import clients
from workers.kafka.shapes import Question, Shapes

BUSY_EVERY_S = 0.1
IDLE_EVERY_S = 0.5
MAX_HELD_RECORDS = 3 * clients.POLL_RECORDS


class Answer(NamedTuple):
    shapes: Shapes
    """The topics as they are."""
    fetched: list[Fetched]
    """What had been fetched before Kafka was asked."""


class TopicCheck:
    def __init__(self, settings: Settings, names: Iterable[str], fixed: Shapes | None) -> None:
        self._fixed = fixed
        self.trouble: str | None = None
        self._admin = clients.admin(settings)
        self._names = sorted(names)
        self._question: Question | None = None
        self._asked_at = 0.0
        self._before_question: list[Fetched] = []
        self._since_question: list[Fetched] = []
        self._records = 0

    @property
    def is_full(self) -> bool:
        return self._records >= MAX_HELD_RECORDS

    def hold(self, fetched: list[Fetched]) -> None:
        self._since_question += fetched
        self._records += sum(len(each.records) for each in fetched)

    def discard(self) -> None:
        """Drop the held records. Their offsets were never committed, so whatever Kafka still has is read again."""
        self._before_question = []
        self._since_question = []
        self._records = 0

    def step(self) -> Answer | None:
        """Return Kafka's answer if one has come, and ask again when that is due. It never waits."""
        if self._fixed:
            fetched = self._since_question
            self.discard()
            return Answer(self._fixed, fetched)
        answered = None
        if self._question and self._question.is_answered:
            answered = self._collect(self._question)
        if not self._question and self._is_time_to_ask():
            self._before_question += self._since_question
            self._since_question = []
            self._question = Question(self._admin, self._names)
            self._asked_at = time.monotonic()
        return answered

    def ask_now(self) -> Shapes | None:
        """Wait for Kafka to describe the topics. Returns None if it does not answer."""
        try:
            return self._fixed or Question(self._admin, self._names).answer()
        except KafkaException:
            return None

    def _is_time_to_ask(self) -> bool:
        waited_s = time.monotonic() - self._asked_at
        if self.trouble or not self._records:
            return waited_s >= IDLE_EVERY_S
        is_behind = self._records >= clients.POLL_RECORDS
        return is_behind or waited_s >= BUSY_EVERY_S

    def _collect(self, question: Question) -> Answer | None:
        self._question = None
        self._admin.poll(0)
        try:
            shapes = question.answer()
        except KafkaException as error:
            self.trouble = f"Kafka does not answer: {error.args[0].str()}"
            return None
        fetched = self._before_question
        self._before_question = []
        self.trouble = None
        self._records -= sum(len(each.records) for each in fetched)
        return Answer(shapes, fetched)

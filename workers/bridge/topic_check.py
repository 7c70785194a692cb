"""Holding what was fetched until Kafka confirms that it came from the topics that the bridge set out to read.

librdkafka follows a name: it carries its position over to a new topic of that name, and skips that topic's start.
"""

import time
from collections.abc import Iterable

from confluent_kafka import KafkaException

from mileage.core.settings import Settings
from workers.bridge.fetched import Fetched
from workers.kafka import clients
from workers.kafka.shapes import Question, Shapes

BUSY_EVERY_S, IDLE_EVERY_S = 0.05, 0.5
MAX_HELD_RECORDS = 3 * clients.POLL_RECORDS


class TopicCheck:
    def __init__(self, settings: Settings, names: Iterable[str], fixed: Shapes | None) -> None:
        self._fixed = fixed
        self.trouble: str | None = None
        self._admin, self._names = clients.admin(settings), sorted(names)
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
        """Their offsets were never committed, so whatever Kafka still has of them is read again."""
        self._before_question, self._since_question, self._records = [], [], 0

    def step(self) -> tuple[Shapes, list[Fetched]] | None:
        """Never waits. Now and then gives the topics as they are, with what had been fetched before Kafka said so."""
        if self._fixed:
            fetched = self._since_question
            self.discard()
            return self._fixed, fetched
        answered = self._collect(self._question) if self._question and self._question.is_answered else None
        every_s = BUSY_EVERY_S if self._records and not self.trouble else IDLE_EVERY_S
        is_behind = self._records >= clients.POLL_RECORDS and not self.trouble
        if not self._question and (is_behind or time.monotonic() - self._asked_at >= every_s):
            self._before_question += self._since_question
            self._since_question = []
            self._question, self._asked_at = Question(self._admin, self._names), time.monotonic()
        return answered

    def ask_now(self) -> Shapes | None:
        try:
            return self._fixed or Question(self._admin, self._names).answer()
        except KafkaException:
            return None

    def _collect(self, question: Question) -> tuple[Shapes, list[Fetched]] | None:
        self._question = None
        self._admin.poll(0)
        try:
            shapes = question.answer()
        except KafkaException as error:
            self.trouble = f"Kafka does not answer: {error.args[0].str()}"
            return None
        fetched, self._before_question, self.trouble = self._before_question, [], None
        self._records -= sum(len(each.records) for each in fetched)
        return shapes, fetched

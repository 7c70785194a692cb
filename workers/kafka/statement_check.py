"""Comparing the statements on the topic of changes with those in the database.

The database keeps how far the topic has been compared, so a restored one compares again all that came after its backup.
"""

import math
import time
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache

import sqlalchemy as sa
from confluent_kafka import KafkaException
from confluent_kafka import Message as KafkaRecord
from msgspec import DecodeError, Struct, json

from mileage.billing import lost_statements
from mileage.changes import log
from mileage.core.errors import Busy, MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.days import offsets
from mileage.days.offsets import Position
from mileage.db.database import snapshot, transaction
from workers.kafka import clients, partitions
from workers.kafka.shapes import Question, Shape


class _Statement(Struct):
    kind: str
    month: str
    digest: str


_decode = json.Decoder(_Statement).decode


@dataclass
class Comparison:
    lost_months: set[str] = field(default_factory=set)
    agreed: dict[int, Position] = field(default_factory=dict)
    """By partition, up to its first statement that the database lacks."""
    read: dict[int, Position] = field(default_factory=dict)
    """By partition, up to the last record that was read."""


def compare(engine: sa.Engine, settings: Settings, seconds: float = math.inf) -> Comparison:
    """Compare the statements that are new on the topic, for about so many seconds or to its end. Changes nothing."""
    if not settings.publishes_changes():
        return Comparison()
    try:
        return _compare(engine, settings, time.monotonic() + seconds)
    except KafkaException as error:
        message = Message(
            "the topic of changes cannot be read ({cause}), so it is not known whether statements were lost: "
            "try again when Kafka is back, or set MILEAGE_PUBLISH_CHANGES=false",
            cause=error.args[0].str(),
        )
        raise Busy(message) from None


def follow(engine: sa.Engine, settings: Settings, seconds: float = math.inf) -> None:
    """Compare, and note the result, which then stops a close from anywhere. A noted loss waits for a person."""
    with snapshot(engine) as connection:
        if lost_statements.noted(connection):
            return
    found = compare(engine, settings, seconds)
    if found.agreed or found.lost_months:
        with transaction(engine) as connection:
            offsets.advance(connection, found.agreed.values())
            if found.lost_months:
                lost_statements.note(connection, found.lost_months)


def lost_months(engine: sa.Engine, settings: Settings) -> set[str]:
    with snapshot(engine) as connection:
        noted = lost_statements.noted(connection)
    return {*noted, *compare(engine, settings).lost_months}


def accept_loss(engine: sa.Engine, settings: Settings, author: log.Author) -> tuple[int, list[str]]:
    """Let months close again. Returns the line of the log, and the months whose statements were lost."""
    found = compare(engine, settings)
    with transaction(engine) as connection:
        months = sorted({*lost_statements.noted(connection), *found.lost_months})
        if not months:
            raise MileageError(Message("no statement is known to be lost"))
        offsets.advance(connection, found.read.values())
        lost_statements.note(connection, ())
        entry = log.append(connection, author, lost_statements.ACTION, lost_statements.described(months))
    return entry, months


def _compare(engine: sa.Engine, settings: Settings, stop: float) -> Comparison:
    topic = settings.kafka_topic_changes
    found = Comparison()
    admin = clients.admin(settings)
    shape = Question(admin, [topic]).answer(hidden_is_missing=False).get(topic)
    if shape is None:
        return found

    @cache
    def issued(month: str) -> set[str]:
        with snapshot(engine) as connection:
            return lost_statements.digests(connection, month)

    first_lost: dict[int, int] = {}
    next_offsets: dict[int, int] = {}
    with closing(clients.observer(settings)) as client:
        held = partitions.spans_of(client, [(topic, number) for number in range(shape.partitions)])
        for records in partitions.read(client, _not_compared(engine, settings, shape, held)):
            for record in records:
                partition = record.partition() or 0
                offset = record.offset() or 0
                next_offsets[partition] = offset + 1
                statement = _statement_in(record)
                if statement and statement.digest not in issued(statement.month):
                    found.lost_months.add(statement.month)
                    first_lost.setdefault(partition, offset)
            if time.monotonic() > stop:
                break

    for partition, offset in next_offsets.items():
        found.read[partition] = Position(topic, shape.id, partition, offset, shape.partitions)
        agreed = first_lost.get(partition, offset)
        found.agreed[partition] = Position(topic, shape.id, partition, agreed, shape.partitions)
    return found


def _not_compared(engine: sa.Engine, settings: Settings, shape: Shape, held: partitions.Spans) -> partitions.Spans:
    with snapshot(engine) as connection:
        stored = offsets.read(connection, [settings.kafka_topic_changes])
    compared = {(each.topic, each.partition): each.next_offset for each in stored if each.topic_id == shape.id}
    return {where: range(max(span.start, compared.get(where, 0)), span.stop) for where, span in held.items()}


def _statement_in(record: KafkaRecord) -> _Statement | None:
    value = record.value() or b""
    if b'"statement"' not in value:  # nearly all are about days, and are not worth decoding
        return None
    try:
        message = _decode(value)
    except DecodeError:
        return None
    return message if message.kind == "statement" else None

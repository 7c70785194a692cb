"""What an operator does to a topic."""

from confluent_kafka.cimpl import NewPartitions

from scripts.stack import Stack, wait_for
from workers.kafka import clients, topics
from workers.kafka.shapes import Question


def partition_count(stack: Stack) -> int:
    admin = clients.admin(stack.settings)
    shape = Question(admin, [stack.topic]).answer().get(stack.topic)
    return shape.partitions if shape else 0


def delete(stack: Stack) -> None:
    admin = clients.admin(stack.settings)
    admin.delete_topics([stack.topic])[stack.topic].result()
    wait_for("the topic to be gone", lambda: not partition_count(stack))


def create(stack: Stack) -> None:
    assert not partition_count(stack), "something else has created the topic"
    topics.ensure(stack.settings, [stack.topic])


def grow(stack: Stack, partitions: int) -> None:
    admin = clients.admin(stack.settings)
    admin.create_partitions([NewPartitions(stack.topic, partitions)])[stack.topic].result()
    wait_for("the partitions to be added", lambda: partition_count(stack) == partitions)

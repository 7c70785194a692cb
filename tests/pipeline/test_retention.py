"""How long Kafka keeps the topics that hold something which is nowhere else."""

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from confluent_kafka.cimpl import NewTopic

from scripts.stack import settings_from, wait_for
from workers.bridge.decoders import on_existing_topics
from workers.kafka import clients, topics

DAY_MS = 86_400_000


@pytest.fixture
def admin(stack):
    return clients.admin(stack.settings)


def finish(futures):
    return [future.result() for future in futures.values()]


def create(admin, topic, days=None):
    """Without `days`, as earlier releases did."""
    config = {"retention.ms": str(days * DAY_MS)} if days else {}
    finish(admin.create_topics([NewTopic(topic, 1, config=config)]))
    wait_for("the topic", lambda: topic in admin.list_topics(timeout=5).topics)


def days_kept(admin, topic):
    (config,) = finish(admin.describe_configs([ConfigResource("topic", topic)]))
    return int(config["retention.ms"].value) / DAY_MS


def change_brokers_retention(admin, operation, value):
    entry = ConfigEntry("log.retention.ms", value, incremental_operation=operation)
    finish(admin.incremental_alter_configs([ConfigResource("broker", "1", incremental_configs=[entry])]))


def test_dead_letters_and_changes_are_created_with_100_days_and_other_topics_with_the_brokers_7(stack, admin):
    settings = stack.settings
    on_existing_topics(settings)
    topics.ensure(settings, [settings.kafka_topic_changes, settings.raw_topic("jt808")])
    assert days_kept(admin, settings.kafka_topic_dead_letter) == 100
    assert days_kept(admin, settings.kafka_topic_changes) == 100
    assert days_kept(admin, settings.raw_topic("jt808")) == 7
    assert days_kept(admin, stack.topic) == 7


def test_an_existing_topic_gets_100_days_unless_it_has_a_retention_of_its_own(stack, admin):
    letters, changes = stack.settings.kafka_topic_dead_letter, stack.settings.kafka_topic_changes
    create(admin, letters)
    create(admin, changes, days=7)
    topics.ensure(stack.settings, [letters, changes])
    wait_for("100 days", lambda: days_kept(admin, letters) == 100, 10)
    assert days_kept(admin, changes) == 7


@pytest.mark.parametrize("days", [3, 400])
def test_an_existing_topic_keeps_a_retention_that_was_chosen_for_the_broker(stack, admin, days):
    letters = stack.settings.kafka_topic_dead_letter
    create(admin, letters)
    change_brokers_retention(admin, AlterConfigOpType.SET, str(days * DAY_MS))
    try:
        wait_for("the broker's retention", lambda: days_kept(admin, letters) == days, 10)
        topics.ensure(stack.settings, [letters])
    finally:
        change_brokers_retention(admin, AlterConfigOpType.DELETE, None)
    wait_for("the topic to follow the broker", lambda: days_kept(admin, letters) == 7, 10)


def test_the_raw_topics_take_the_setting_each_time_that_it_changes(stack, admin):
    settings = settings_from(stack.variables | {"KAFKA_RAW_RETENTION": "P30D"})
    new, old, tuned = map(settings.raw_topic, ("jt808", "gb32960", "mqtt"))
    create(admin, old)
    create(admin, tuned, days=60)
    topics.ensure(settings, [new, old, tuned])
    wait_for("30 days", lambda: days_kept(admin, old) == 30, 10)
    wait_for("30 days in the place of 60", lambda: days_kept(admin, tuned) == 30, 10)
    assert days_kept(admin, new) == 30

    topics.ensure(settings_from(stack.variables | {"KAFKA_RAW_RETENTION": "P90D"}), [new, old])
    wait_for("90 days", lambda: days_kept(admin, new) == days_kept(admin, old) == 90, 10)

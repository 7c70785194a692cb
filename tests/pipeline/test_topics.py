import signal
import time
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition

from mileage.inputs.messages import envelope
from scripts.chaos import topic_changes
from scripts.chaos.arena import SMALL_FETCHES
from scripts.stack import fetch, wait_for
from tests.pipeline.conftest import frozen
from tests.pipeline.secure_kafka import SecureKafka
from workers.bridge.consumer import PAUSE_AFTER_S
from workers.kafka import clients, partitions

LOST = "mileage_bridge_lost_records_total"


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    kafka = SecureKafka(tmp_path_factory.mktemp("secure"))
    try:
        kafka.start()
        yield kafka
    finally:
        kafka.stop(signal.SIGKILL)


def fill_and_pause(line, bridge):
    line.stack.publish(line.events(1000))
    wait_for("a full buffer", lambda: bridge.metric("mileage_bridge_buffered_points") == 1000)
    time.sleep(PAUSE_AFTER_S + 0.5)


def spans(stack):
    with closing(clients.observer(stack.settings)) as client:
        return partitions.spans(client, [stack.topic])


@pytest.mark.slow
def test_a_topic_that_is_created_again_is_read_from_its_start_over_tls_and_scram(secure, new_line):
    line = new_line(**secure.settings())
    stack, bridge = line.stack, line.stack.start("bridge").ready()
    with frozen(line.worker):
        fill_and_pause(line, bridge)
        stack.publish(line.events(200))
        wait_for("the lag to show", lambda: bridge.metric("mileage_bridge_lag_records") == 1200)
        topic_changes.delete(stack)
        wait_for("the bridge to miss its topic", lambda: "is gone" in fetch(bridge.port, "/readyz")[1], 30)
        assert fetch(bridge.port, "/readyz")[0] == 503
        topic_changes.create(stack)
        stack.publish(line.events(2000))
    stack.drain()
    assert (line.accepted(), bridge.ready().metric(LOST, cause="deleted")) == (1000 + 2000, 200)

    with frozen(bridge):  # so that the new topic is longer than the old before the bridge can tell
        topic_changes.delete(stack)
        topic_changes.create(stack)
        stack.publish(line.events(3000))
    wait_for("every point", lambda: line.accepted() == 6000, 30)

    assert bridge.stop() == 0
    with closing(clients.observer(stack.settings)) as client:
        late = partitions.commits(client, spans(stack))
        topic_changes.delete(stack)
        topic_changes.create(stack)
        stack.publish(line.events(4000))
        client.commit(offsets=late, asynchronous=False)  # as if a bridge's last commit had been slow on its way
    stack.start("bridge")
    wait_for("every point", lambda: line.accepted() == 10_000, 30)
    assert secure.password not in bridge.log.read_text()


def test_a_wrong_password_and_a_wrong_authority_are_each_named(secure, new_line):
    stack = new_line(**secure.settings()).stack
    wrong = {
        "KAFKA_SASL_PASSWORD": stack.start("bridge", KAFKA_SASL_PASSWORD="not-this-one"),
        "KAFKA_SSL_CA_LOCATION": stack.start("bridge", KAFKA_SSL_CA_LOCATION=secure.other_ca),
    }
    for setting, bridge in wrong.items():
        assert bridge.popen.wait(60) == 1
        (said,) = bridge.log.read_text().splitlines()
        assert (setting in said, "not-this-one" in said) == (True, False), said


@pytest.mark.parametrize("restarts", [False, True])
def test_partitions_that_are_doubled_during_a_backlog_keep_each_vehicles_order(new_line, restarts):
    line = new_line(KAFKA_CONFIG_SESSION_TIMEOUT_MS="6000", **SMALL_FETCHES)
    stack, bridge = line.stack, line.stack.start("bridge").ready()
    with frozen(line.worker):
        stack.publish(line.events(8000))
        wait_for("a full buffer", lambda: bridge.metric("mileage_bridge_buffered_points") >= 1000)
        if restarts:
            time.sleep(0.5)
            bridge.kill()
        topic_changes.grow(stack, 8)
        stack.publish(line.events(1000))
    bridge = stack.start("bridge") if restarts else bridge
    stack.drain(60)
    assert (line.accepted(), bridge.metric("mileage_bridge_repartitions_total", order="kept")) == (9000, 1)

    if restarts:
        with frozen(line.worker):
            stack.publish(line.events(100))
            topic_changes.grow(stack, 9)
            wait_for("the warning", lambda: bridge.metric("mileage_bridge_repartitions_total", order="at_risk"))


def test_records_that_expire_unread_are_counted_and_transaction_markers_are_not_lag(new_line):
    line = new_line()
    stack, bridge = line.stack, line.stack.start("bridge").ready()
    admin = clients.admin(stack.settings)

    def expire():
        for done in admin.delete_records(
            [TopicPartition(*at, span.stop) for at, span in spans(stack).items()]
        ).values():
            done.result()

    producer = clients.producer(stack.settings, transactional_id=line.name)
    producer.init_transactions()
    for end in (producer.commit_transaction, producer.abort_transaction):
        producer.begin_transaction()
        for event in line.events(100):
            producer.produce(stack.topic, envelope.encode(event, 0), event[1])
        producer.flush()
        end()
    wait_for("no lag", lambda: line.accepted() == 100 and stack.lag() == 0, 30)
    wait_for("no lag in the metric", lambda: not bridge.metric("mileage_bridge_lag_records"))

    with frozen(line.worker):
        fill_and_pause(line, bridge)
        stack.publish(line.events(300))
        expire()
        wait_for("the loss to be counted", lambda: bridge.metric(LOST, cause="expired"), 30)
    stack.publish(line.events(100))
    stack.drain()
    assert (line.accepted(), bridge.metric(LOST), bridge.stop()) == (1200, 300, 0)

    stack.publish(line.events(60))
    expire()
    assert stack.start("bridge").ready().metric(LOST, cause="expired") == 60


def test_the_new_group_protocol_and_large_messages_work_and_a_clash_is_named(new_line):
    line = new_line(KAFKA_CONFIG_GROUP_PROTOCOL="consumer", KAFKA_CONFIG_MESSAGE_MAX_BYTES="200000000")
    bridge, refused = line.stack.start("bridge"), line.stack.start("bridge", KAFKA_CONFIG_SESSION_TIMEOUT_MS="9000")
    line.stack.publish(line.events(200))
    bridge.ready()
    line.stack.drain()
    assert (line.accepted(), refused.popen.wait(60), bridge.stop()) == (200, 1, 0)
    (said,) = refused.log.read_text().splitlines()
    assert "session.timeout.ms" in said

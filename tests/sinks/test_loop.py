"""What a consumer's log says while something needs its operator."""

import threading

from mileage.core.errors import MileageError
from scripts.stack import wait_for
from workers.kafka import dead_letters, topics
from workers.kafka.publisher import Publisher
from workers.sinks import loop
from workers.sinks.kafka_source import KafkaSource


def test_a_lasting_fault_is_logged_again_and_so_are_records_that_are_set_aside(stack, monkeypatch, caplog):
    def write(records, set_aside):
        if caplog.text.count("Trying again, since the index is closed") < 2:
            raise MileageError("the index is closed")
        set_aside(records[0], "blocked", "open the index")

    monkeypatch.setattr(loop, "REMIND_EVERY_S", 0)
    monkeypatch.setattr(loop.endpoint, "serve", lambda *_: None)
    topics.ensure(stack.settings, [stack.topic, stack.settings.kafka_topic_dead_letter])
    publisher = Publisher(stack.settings)
    publisher.send(stack.topic, b"van", b"position")
    publisher.flush()
    running = loop.Loop(stack.settings, "index", KafkaSource(stack.settings, "index", [stack.topic]), write)
    thread = threading.Thread(target=running.run)
    thread.start()
    try:
        (stored,) = wait_for("the letter", lambda: list(dead_letters.read(stack.settings)), 20)
    finally:
        running.stopping.set()
        thread.join()
    assert (stored.letter.value, stored.letter.replay_to) == (b"position", stack.topic)
    assert "dead letters as index_blocked: open the index" in caplog.text

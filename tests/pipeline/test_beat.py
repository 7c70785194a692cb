"""The periodic tasks, whatever the clocks say and whether or not a worker runs."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from celery import Celery
from celery.utils.imports import symbol_by_name

from mileage.changes import sequencer
from scripts.stack import settings_from, wait_for
from tests.drives import as_csv, drive, put, records
from tests.gateway.running import values_on
from workers import app, runtime
from workers.kafka import topics
from workers.tasks.periodic import UPKEEP
from workers.tasks.routing import ALL_QUEUES, queue_of

ONE_OF_EACH = {"mileage.follow": 1, "mileage.upkeep": 1, "mileage.tachograph_due": 1}


@pytest.fixture
def scheduler(stack):
    """The one that beat would use, in this process."""
    runtime.use(settings_from(stack.variables | {"TACHOGRAPH_DATABASE_URL": "sqlite:///unused.db"}))
    with Celery(set_as_current=False) as celery:
        celery.add_defaults(app.configuration())
        yield symbol_by_name(celery.conf.beat_scheduler)(celery)


def send_each(scheduler):
    for entry in scheduler.schedule.values():
        scheduler.apply_entry(entry, scheduler.producer)


def waiting(stack):
    """The headers of the tasks in the broker."""
    return [json.loads(task)["headers"] for queue in ALL_QUEUES for task in stack.broker.lrange(queue, 0, -1)]


def test_with_no_worker_one_of_each_task_waits_and_again_after_redis_is_wiped(stack, scheduler):
    for _ in range(2):
        for _ in range(20):
            send_each(scheduler)
        assert Counter(task["task"] for task in waiting(stack)) == ONE_OF_EACH
        stack.broker.flushdb()


def test_no_periodic_task_carries_a_time(stack, scheduler):
    send_each(scheduler)
    assert [(task["expires"], task["eta"]) for task in waiting(stack)] == [(None, None)] * 3


def test_setting_beats_clock_back_does_not_put_off_the_tasks(scheduler, monkeypatch):
    monkeypatch.setattr(Celery, "now", lambda _: datetime.now(UTC) - timedelta(days=1))
    assert max(entry.is_due().next for entry in scheduler.schedule.values()) <= 60


def test_changes_are_published_though_beats_clock_is_behind_and_redis_is_wiped(stack):
    changes = stack.settings.kafka_topic_changes
    topics.ensure(stack.settings, [changes])
    stack.start("beat", module="tests.pipeline.beat_behind")
    wait_for("a task to wait", lambda: waiting(stack))
    stack.broker.flushdb()
    stack.start("worker", "-c", "1").ready()
    (stack.folder / "drive.csv").write_text(as_csv(records(drive(1), "van")))
    assert stack.run("import", "drive.csv").returncode == 0
    published = wait_for("the change", lambda: values_on(stack, changes), 20)
    assert json.loads(published[0])["vehicle"] == "van"


def test_the_speed_map_waits_while_a_batch_does(stack, scheduler):
    def tend_twice():
        """The worker takes the second task only when it has finished the first."""
        for _ in range(2):
            scheduler.apply_entry(scheduler.schedule[UPKEEP.task], scheduler.producer)
            wait_for("the task to be taken", lambda: not stack.broker.llen(UPKEEP.queue))
        return stack.sql("SELECT COUNT(*) FROM mileage_map_due")

    put(runtime.store(), drive(1))
    sequencer.catch_up(runtime.store())
    stack.broker.lpush(queue_of(0), "a batch that this worker does not take")
    stack.start("-A", "workers.app", "worker", "-c", "1", "-Q", UPKEEP.queue, module="celery")
    assert tend_twice() == [(1,)]
    stack.broker.delete(queue_of(0))
    assert tend_twice() == [(0,)]

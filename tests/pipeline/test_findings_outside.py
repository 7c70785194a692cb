"""Findings as other systems see them: on the topic of changes, and in a worker's metrics."""

import pytest

from mileage.api.database import using
from mileage.days.store import open_store
from scripts.stack import fetch
from tests.jobs.test_any_jobs import read_topic
from tests.pipeline.conftest import frozen
from tests.web.doubtful import enter_june
from tests.web.test_findings import NONE_OPEN, open_by_kind


@pytest.fixture
def store(stack):
    opened = open_store(stack.settings)
    yield opened
    opened.engine.dispose()


def test_a_findings_opening_acceptance_and_end_reach_the_topic(stack, store):
    def published(vehicle, kind):
        assert stack.run("publish-changes").returncode == 0
        return read_topic(stack.settings)["finding", vehicle, None, ids[vehicle, kind]]

    office = using(store, "clerk")
    ids = enter_june(store, office)
    opened = published("van", "reading")
    assert (opened["finding"], opened["status"], opened["km"], opened["amount"]) == ("reading", "open", 100, "50.00")
    assert opened["detail"] == "the dashboard rose 130.0 km, and 30.0 km were counted"

    office.billing.accept_findings([ids["van", "reading"]], reason="a slip")
    assert published("van", "reading") == opened | {"status": "accepted"}

    office.billing.assign("car", "Other", "2026-06-02", "2026-06-03")
    assert published("car", "unassigned")["status"] == "gone"


def test_a_worker_counts_the_open_findings_and_is_still_scraped_while_the_database_hangs(stack, store, services):
    enter_june(store, using(store, "clerk"))
    worker = stack.start("worker", "--concurrency", "1").ready()
    counts = NONE_OPEN | {"reading": 2, "sources": 1, "unassigned": 1, "silent": 1}
    assert open_by_kind(fetch(worker.port, "/metrics")[1]) == counts
    with frozen(services.mysql):
        status, text = fetch(worker.port, "/metrics")
    assert (status, open_by_kind(text)) == (200, {})

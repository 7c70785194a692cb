import copy
import secrets
import signal
from contextlib import contextmanager

import pytest

from scripts.stack import Stack, settings_from
from tests.drives import point
from workers.kafka import topics


class Line:
    """A topic and a group of one test's own, in front of a worker and a database that the module shares."""

    def __init__(self, shared, worker, **variables):
        self.name, self.worker = f"t{secrets.token_hex(4)}", worker
        self.stack = stack = copy.copy(shared)
        stack.processes, stack.topic = [], f"{self.name}.event.jt808.v1"
        names = {"KAFKA_GROUP_ID": self.name, "KAFKA_TOPIC_PREFIX": self.name, "KAFKA_TOPIC_JT808_EVENT": stack.topic}
        stack.variables = shared.variables | names | {"MILEAGE_BUFFER_POINTS": "1000"} | variables
        stack.settings = settings_from(stack.variables)
        topics.ensure(stack.settings, [stack.topic])
        self._seconds = 0

    def events(self, count):
        """Twenty vehicles drive on from where they were."""
        steps = range(self._seconds, self._seconds + count // 20)
        self._seconds = steps.stop
        return [("jt808", f"{self.name}-{n}", "", point(s, s / 60, 60)) for s in steps for n in range(20)]

    def accepted(self):
        """By the JT808 table, which leaves out a point that was overtaken."""
        table = f"vehicle_daily_mileage_jt808 WHERE vehicle_key LIKE '{self.name}%'"
        return self.stack.sql(f"SELECT COALESCE(SUM(accepted_points), 0) FROM {table}")[0][0]


@contextmanager
def frozen(process):
    process.send(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send(signal.SIGCONT)


@pytest.fixture(scope="module")
def working(services, tmp_path_factory):
    with Stack(services, tmp_path_factory.mktemp("lines")) as stack:
        yield stack, stack.start("worker", "-c", "1").ready()


@pytest.fixture
def new_line(working):
    lines = []

    def make(**variables):
        lines.append(Line(*working, **variables))
        return lines[-1]

    yield make
    for line in lines:
        line.stack.__exit__()

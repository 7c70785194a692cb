"""Corrections beside real workers that write the same vehicles."""

import json
import threading

import pytest

from mileage.api.database import using
from mileage.days.bulk import record_all
from scripts.stack import Stack, fetch, free_port, wait_for
from tests.corrections.doing import DAY_MS, Copy, as_copy
from tests.drives import NOON, as_csv, days, drive, records

VEHICLES, DAYS = 40, 60


@pytest.fixture(scope="module")
def running(services, tmp_path_factory):
    with Stack(services, tmp_path_factory.mktemp("traffic")) as stack:
        stack.run("migrate")
        stack.publish([])
        workers = [stack.start("worker", "-c", "2"), stack.start("worker", "-c", "1"), stack.start("bridge")]
        for process in workers:
            process.ready()
        yield stack


class Traffic(threading.Thread):
    """Each vehicle gets a point in turn on each of the days."""

    def __init__(self, stack, names):
        super().__init__()
        self.stack = stack
        self.names = names
        self.sent = []
        self.stopping = threading.Event()

    def run(self):
        for step in range(100_000):
            day, number = step * 7 % DAYS, step // DAYS
            point = drive(number + 1, NOON + day * DAY_MS + 3_600_000, 10, every_s=60)[number]
            self.sent += (events := [("jt808", name, "", point) for name in self.names])
            self.stack.publish(events)
            if self.stopping.wait(0.05):
                return

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.join()
        self.stack.drain()


def export(folder, names, km):
    events = [
        ("jt808", name, "", p)
        for name in names
        for day in range(DAYS)
        for p in drive(km, NOON + day * DAY_MS, every_s=60)
    ]
    (path := folder / f"{km}.csv").write_text(as_csv([records([point], name)[0] for _, name, _, point in events]))
    return path, events


@pytest.mark.parametrize("action", ["undo", "replace"])
@pytest.mark.slow
def test_killed_in_the_middle_it_loses_nothing_and_running_it_again_finishes_it(running, opened, tmp_path, action):
    names = [f"{action}-{number:02}" for number in range(VEHICLES)]
    store = opened(running.variables["MILEAGE_DATABASE_URL"])
    old, _ = export(tmp_path, names, 2)
    new, corrected = export(tmp_path, names, 3)
    number = using(store).import_files(old, source="jt808")["id"]
    command = ["undo", "--import"] if action == "undo" else ["import", str(new), "--source", "jt808", "--replace"]

    def chunks(origin):
        return running.sql(f"SELECT COUNT(*) FROM mileage_track WHERE origin = {origin}")[0][0]

    with Traffic(running, names) as traffic:
        process = running.start(*command, str(number))
        wait_for("some days to be done", lambda: chunks(-number), every_s=0.01)
        process.kill()
        assert chunks(number) > 0
        again = running.run(*command, number)
        assert (again.returncode, chunks(number)) == (0, 0), again.stderr

    def figures(one):
        return [row for row in days(one) if row["vehicle"] in names]

    undisturbed = opened(f"sqlite:///{tmp_path}/undisturbed.db")
    list(record_all(undisturbed, traffic.sent + (corrected if action == "replace" else [])))
    assert figures(store) == figures(undisturbed)
    statuses = [each["status"] for each in using(store).imports() if each["id"] >= number]
    assert statuses == (["undone"] if action == "undo" else ["replaced", "done"])


def test_a_reader_that_follows_the_feed_while_workers_commit_ends_with_the_report(running, opened):
    port = free_port()
    copies = [Copy(), Copy()]
    polls = 0
    running.start("serve", "--port", str(port)).ready(port)
    store = opened(running.variables["MILEAGE_DATABASE_URL"])
    readers = [
        lambda after: json.loads(fetch(port, f"/api/v1/changes?after={after}&limit=700")[1]),
        using(store).changes,
    ]
    with Traffic(running, [f"feed-{number}" for number in range(VEHICLES)]) as traffic:
        while len(traffic.sent) < VEHICLES * 40 or not copies[0]:
            threads = [
                threading.Thread(target=copy.follow_once, args=(read,))
                for copy, read in zip(copies, readers, strict=True)
            ]
            for step in (threading.Thread.start, threading.Thread.join):
                list(map(step, threads))
            polls += 1
    assert polls > 3
    assert [copy.follow(read) for copy, read in zip(copies, readers, strict=True)] == [as_copy(days(store))] * 2

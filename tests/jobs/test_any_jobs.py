"""Seeded mixes of job edits, bulk writes, rollbacks, corrections and late points, with a consumer of the topic."""

import json
import math
import os
import random
from collections import Counter
from contextlib import closing
from datetime import datetime

import pytest

from mileage.api.database import using
from mileage.changes import news, sequencer
from mileage.core.errors import MileageError
from mileage.db.database import snapshot, transaction
from mileage.jobs import job_schema, job_table, job_updates
from mileage.reports import rebuilding
from mileage.timeline.timeline import Timeline
from scripts.stack import wait_for
from tests.drives import at, days, point, put, records
from tests.jobs.making import settled, stop
from workers.kafka import clients, partitions
from workers.kafka.change_topic import ChangeTopic

SEEDS = range(int(os.environ.get("JOB_SEEDS", 1)))
START, HOURS, VEHICLES = at("2026-05-30T18:00"), 60, ("van", "bus", "jt808:7")
STEPS = 120
TABLE = job_schema.jobs


def road(rng):
    """Up and down between km 0 and km 30, with stops and silences."""
    km, odometer, seconds, points = 10.0, 5000.0, 0, []
    while seconds < HOURS * 3600:
        target, is_heard = rng.randrange(0, 31, 5), rng.random() < 0.85
        while km != target:
            km, odometer, seconds = km + math.copysign(0.5, target - km), odometer + 0.5, seconds + 40
            points += [point(seconds, km, 45, int(odometer), start=START)] * is_heard
        for _ in range(rng.randrange(6)):
            points.append(point(seconds := seconds + 120, km, 0, int(odometer), start=START))
        seconds += rng.choice([0, 600, 4 * 3600, 9 * 3600])
    return points


def read_topic(settings):
    """The state that a consumer ends with. Each vehicle's revisions must first appear in order."""
    topic, state, newest, known = settings.kafka_topic_changes, {}, {}, set()
    with closing(clients.observer(settings)) as client:
        left = sum(map(len, partitions.spans(client, [topic]).values()))
        client.assign([partitions.TopicPartition(*each, 0) for each in partitions.spans(client, [topic])])
        for _ in range(left):
            record = wait_for("a record", lambda: (each := client.poll(1)) and not each.error() and each, every_s=0)
            revision, kind, vehicle = map((message := json.loads(record.value())).pop, ("revision", "kind", "vehicle"))
            assert record.key() == vehicle.encode()
            assert revision > newest.get(vehicle, 0) or revision in known
            if revision > newest.get(vehicle, 0):
                name = message.get("id") or message.get("date") or message["month"]
                state[kind, vehicle, message.get({"day": "source", "statement": "customer"}.get(kind)), name] = message
                newest[vehicle] = revision
                known.add(revision)
    return {key: message for key, message in state.items() if not message.pop("deleted", False)}


class Mix:
    def __init__(self, store, seed):
        self.store, self.office, self.rng = store, using(store, "clerk"), random.Random(seed)
        self.roads = {vehicle: road(self.rng) for vehicle in VEHICLES}
        self.coming = {vehicle: list(points) for vehicle, points in self.roads.items()}
        self.late, self.undoable, self.topic = [], [], ChangeTopic(store)

    def time(self):
        return self.store.calendar.show(START + self.rng.randrange(HOURS * 3600) * 1000)

    def vehicle(self):
        return self.rng.choice(VEHICLES)

    def live(self):
        coming = self.coming[vehicle := self.vehicle()]
        for _ in range(self.rng.randrange(8)):
            some, coming[:] = coming[: (count := self.rng.choice([1, 1, 2, 40]))], coming[count:]
            if self.rng.random() < 0.2:
                self.late.append((some, vehicle))
            elif some:
                put(self.store, some, vehicle)
            if self.rng.random() < 0.8:
                sequencer.summarise(self.store)

    def late_points(self):
        if self.late and (found := self.late.pop(self.rng.randrange(len(self.late))))[0]:
            put(self.store, *found)

    def second_source(self):
        points = self.roads[vehicle := self.vehicle()]
        first = self.rng.randrange(len(points))
        self.undoable.append(("import", self.office.add_points(records(points[first : first + 90 : 2], vehicle))["id"]))

    def job(self):
        stops = [
            stop(self.rng.randrange(0, 31, 5) + self.rng.choice([0, 0, 2.2])) for _ in range(self.rng.randint(1, 3))
        ]
        given = {"vehicle": self.vehicle(), "started_at": self.time(), "stops": stops}
        self.office.jobs.put(f"j{self.rng.randrange(14)}", given)
        if self.rng.random() < 0.25:
            self.undoable.append(("correction", self.office.log()[-1]["id"]))

    def bulk(self):
        since, until = sorted([self.time(), self.time()])
        where = {"from": since, "until": until, "vehicle": self.vehicle()}
        change = self.rng.choice(
            [{"vehicle": self.vehicle()}, {"customer": "Acme"}, {"ended_at": self.time()}, {"ended_at": None}, None]
        )
        self.office.jobs.change(where, change) if change else self.office.jobs.delete_all(where)

    def statement(self):
        """Written straight to the table, and half of the time rolled back."""
        with transaction(self.store.engine) as connection:
            chosen = job_table.read(connection, TABLE.c.id.like(f"%{self.rng.randrange(4)}"))
            if self.rng.random() < 1 / 3:
                job_table.delete(connection, [job.id for job in chosen])
            else:
                shift_ms = self.rng.choice([-1, 1]) * 1_800_000
                for job in chosen:
                    job_table.change(connection, [job.id], {"started_ms": job.started_ms + shift_ms})
            if self.rng.random() < 0.5:
                connection.rollback()

    def correction(self):
        office, vehicle, (since, until) = self.office, self.vehicle(), sorted([self.time(), self.time()])
        near = min(self.roads[vehicle], key=lambda each: abs(each.time_ms - at(since[:19])))
        done = self.rng.choice(
            [
                lambda: office.exclude(vehicle, since, min(until, since[:11] + "23:59"), reason="towed"),
                lambda: office.adjust(vehicle, since[:10], 3, reason="yard", source="jt808"),
                lambda: office.add_reading(vehicle, near.odometer_m / 1000, since, settle=self.rng.random() < 0.5),
                lambda: office.set_priority(
                    *self.rng.sample(["http", "jt808"], 2), vehicle=self.rng.choice([vehicle, None])
                ),
                lambda: office.set_vehicle("truck", aliases=["jt808:7"], start=self.rng.choice([since, None])),
            ]
        )()
        self.undoable.append(("correction", done["id"]))

    def undo(self):
        if self.undoable:
            kind, number = self.undoable.pop(self.rng.randrange(len(self.undoable)))
            getattr(self.office, f"undo_{kind}")(number)

    def follow(self):
        job_updates.update_due(
            self.store, self.rng.choice([job_updates.ALL, job_updates.Effort(math.inf, math.inf, 0)])
        )
        sequencer.keep_up(self.store)
        self.topic.publish(math.inf)

    def crash_before_the_mark(self):
        with transaction(self.store.engine) as connection:
            news.set_published(connection, before := news.published(connection), max(0, before - self.rng.randrange(9)))

    def run(self):
        """Take steps at random. Some are rightly refused, but most must take effect, or the mix shows nothing."""
        steps = [self.live] * 8 + [self.job] * 4 + [self.follow, self.late_points, self.correction] * 2
        steps += [self.bulk, self.statement, self.undo, self.second_source, self.crash_before_the_mark]
        refusals = Counter()
        effective_steps = 0
        for number in range(1, STEPS + 1):
            step = self.rng.choice(steps)
            before = self.stored()
            try:
                step()
            except MileageError as error:
                if step not in (self.correction, self.undo):
                    raise
                refusals[str(error)] += 1
            if self.stored() != before:
                effective_steps += 1
            if number % 30 == 0:
                assert list(rebuilding.rebuild(self.store)) == []
        assert refusals.total() <= STEPS // 10, refusals
        assert effective_steps > STEPS // 2

    def stored(self):
        """Something that differs after any step that has had an effect."""
        queries = (
            "SELECT * FROM mileage_job ORDER BY id",
            "SELECT SUM(points), SUM(distance_m) FROM mileage_day",
            "SELECT MAX(id) FROM mileage_log",
            "SELECT value FROM mileage_meta WHERE name = 'published'",
        )
        with self.store.engine.connect() as connection:
            return [connection.exec_driver_sql(query).all() for query in queries]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow_on_mysql
def test_the_answers_come_to_equal_a_fresh_derivation_and_so_does_the_topic(database_url, opened, stack, seed):
    variables = {name: value for name, value in stack.variables.items() if name.startswith("KAFKA")}
    mix = Mix(store := opened(database_url, **variables), f"{seed} {database_url[:5]}")
    mix.run()
    mix.office.billing.assign("van", "Acme", "2026-05-01")
    mix.office.billing.close("2026-05", force=True)
    settled(store)
    sequencer.catch_up(store)
    mix.topic.publish(math.inf)

    answers, state = mix.office.jobs.find(), read_topic(store.settings)
    assert any(each["done_km"] for each in answers)
    for each in (each for each in answers if each["begun_at"]):
        period = [
            round(datetime.fromisoformat(time).timestamp() * 1000)
            for time in (each["begun_at"], each["finished_at"] or "2026-06-09T00:00Z")
        ]
        with snapshot(store.engine) as connection:
            km = (
                Timeline.read(store, connection, each["vehicle"]).distance(*period).metres / 1000
                if period[0] != period[1]
                else 0
            )
        assert (each["done_km"], each["provisional"]) == (km, False), each
    told = {(vehicle, name): message for (kind, vehicle, _, name), message in state.items() if kind == "job"}
    assert told == {(each.pop("vehicle"), each["id"]): each for each in answers if each.pop("old_position") is not None}
    assert {key[1:]: message["distance_km"] for key, message in state.items() if key[0] == "day"} == {
        (row["vehicle"], row["source"], row["date"]): row["distance_km"] for row in days(store)
    }
    (line,), statement = (
        state["statement", "van", "Acme", "2026-05"]["lines"],
        mix.office.billing.statement("2026-05", "Acme"),
    )
    assert line["km"] == statement["total_km"]

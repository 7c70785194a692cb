"""Deriving jobs where nobody asks: one bad vehicle or one failing periodic job stops no other."""

from mileage.db.blobs import Unreadable
from mileage.db.database import transaction
from mileage.jobs import job_table, job_updates
from mileage.jobs.rules.job import Job, Stop
from tests.drives import NOON, drive, put, sound
from tests.jobs.making import settled
from workers.tasks import periodic


def enter_without_deriving(store, *vehicles):
    for vehicle in vehicles:
        put(store, drive(10, odometer=sound), vehicle)
    with transaction(store.engine) as connection:
        job_table.write(connection, [Job(vehicle, vehicle, NOON, (Stop("", (1, 1)),)) for vehicle in vehicles])


def stored_metres(store):
    with store.engine.connect() as connection:
        return dict(connection.exec_driver_sql("SELECT job_id, done_m FROM mileage_job_progress").all())


def test_a_vehicle_that_cannot_be_read_waits_and_the_others_are_derived(store, monkeypatch, caplog):
    derive = job_updates.derive

    def derive_all_but_one(store, connection, changed_ms):
        if "bad" in changed_ms:
            raise Unreadable("its track", "damaged")
        return derive(store, connection, changed_ms)

    enter_without_deriving(store, "van", "bad", "bus")
    with monkeypatch.context() as patched:
        patched.setattr(job_updates, "derive", derive_all_but_one)
        settled(store)
    assert stored_metres(store) == {"van": 10_000, "bus": 10_000}
    assert "The jobs of bad wait" in caplog.text

    settled(store)
    assert stored_metres(store)["bad"] == 10_000


def test_a_server_without_workers_derives_jobs_although_another_periodic_job_fails(store, monkeypatch, caplog):
    def fail(store):
        raise OSError("the disk is full")

    enter_without_deriving(store, "van")
    monkeypatch.setattr(periodic, "JOBS", [periodic.PeriodicJob("mileage.failing", 60, fail), *periodic.JOBS])
    periodic.run_each_here(store)
    assert stored_metres(store) == {"van": 10_000}
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == [
        "Upkeep failed, and will be tried again: the disk is full"
    ]

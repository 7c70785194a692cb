"""No write to a job can pass the change queue by."""

import pytest
import sqlalchemy as sa

from mileage.changes import change_schema
from mileage.core.errors import Busy
from mileage.db.database import execute, insert, transaction
from mileage.jobs import job_schema, job_table
from mileage.jobs.rules.job import Job, Stop
from tests.drives import NOON, drive, put, sound
from tests.jobs.making import job

TABLE = job_schema.jobs


@pytest.fixture(autouse=True)
def _two_jobs(store, office):
    put(store, drive(10, odometer=sound), "van")
    put(store, drive(7, odometer=sound), "bus")
    office.jobs.put_all([job(50, id="a"), job(50, id="b", vehicle="bus")])


def done(office):
    return {each["id"]: each["done_km"] for each in office.jobs.find()}


def test_an_update_or_a_delete_by_any_condition_is_followed_and_a_rollback_leaves_nothing(store, office):
    with transaction(store.engine) as connection:
        connection.execute(TABLE.update().values(started_ms=TABLE.c.started_ms + 120_000))
    assert done(office) == {"a": 8, "b": 5}
    with transaction(store.engine) as connection:
        connection.execute(TABLE.delete().where(TABLE.c.vehicle_key.like("b%")))
        connection.execute(TABLE.update().filter_by(vehicle_key="van").values(vehicle_key="bus"))
    assert done(office) == {"a": 5}
    office.changes()
    with transaction(store.engine) as connection:
        connection.execute(TABLE.delete())
        assert connection.scalar(sa.select(sa.func.count()).select_from(change_schema.queue)) == 1
        connection.rollback()
    with store.engine.connect() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(change_schema.queue)) == 0
        assert connection.exec_driver_sql("SELECT vehicle_key FROM mileage_job_progress").all() == [("bus",)]


def test_sql_that_cannot_be_seen_into_is_refused(store, office):
    for write in (
        lambda connection: execute(connection, "DELETE FROM mileage_job"),
        lambda connection: connection.execute(sa.text("update mileage_job set started_ms = 0")),
        lambda connection: insert(connection, TABLE, ["id"], [("c",)]),
    ):
        with pytest.raises(TypeError, match="through its table"), transaction(store.engine) as connection:
            write(connection)
    assert done(office) == {"a": 10, "b": 7}


@pytest.mark.parametrize("database_url", ["mysql"], indirect=True)
def test_a_row_that_comes_to_match_between_the_look_and_the_write_is_not_missed(store, office):
    def come_between(connection, statement, *_):
        if isinstance(statement, sa.Update) and statement.table is TABLE:
            with transaction(store.engine) as other:
                job_table.write(other, [Job("c", "van", NOON, (Stop("", (1, 1)),))])

    sa.event.listen(store.engine, "before_execute", come_between)
    with pytest.raises(Busy), transaction(store.engine) as connection:
        connection.execute(TABLE.update().filter_by(vehicle_key="van").values(customer="x"))

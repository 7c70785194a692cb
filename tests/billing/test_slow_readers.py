"""On MySQL a reader may pause for long, and a writer may not. The tests shorten the limits to a second."""

import time

import pytest
from sqlalchemy.exc import DBAPIError

from mileage.api.database import using
from mileage.billing import month_reports
from mileage.billing.months import Month
from mileage.db import dialects
from mileage.db.database import snapshot, transaction
from mileage.vehicles import vehicle_keys
from tests.billing.driving import drives

pytestmark = pytest.mark.parametrize("database_url", ["mysql"], indirect=True)

PAUSE_S = 2.5


@pytest.fixture
def store(opened, database_url, monkeypatch):
    monkeypatch.setattr(dialects, "IDLE_TIMEOUT_S", 1)
    return opened(database_url)


def test_statements_can_be_taken_slowly(store):
    billing = using(store).billing
    for name in ("Acme", "Bolt"):
        drives(store, name, ("2026-06-30T08:00", 0, 10))
        billing.assign(name, name, "2026-06-30")
    billing.close("2026-06")

    found = month_reports.statements(store, Month(2026, 6), None)
    first = next(found)
    time.sleep(PAUSE_S)
    assert [each.customer for each in (first, *found)] == ["Acme", "Bolt"]


def test_rows_that_overfill_the_socket_wait_for_their_reader(store):
    wide = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)"
    wide += " SELECT REPEAT('x', 100000) FROM n"
    with store.engine.connect() as connection:  # the pool's one session, as on a server that is set so
        connection.exec_driver_sql("SET net_write_timeout = 1")
    with snapshot(store.engine) as connection:
        rows = connection.exec_driver_sql(wide, execution_options={"yield_per": 1})
        next(rows)
        time.sleep(PAUSE_S)
        assert sum(1 for _ in rows) == 499


def test_a_frozen_writer_loses_its_locks_also_on_a_session_that_has_been_a_reader(store):
    with snapshot(store.engine) as connection:
        session = connection.exec_driver_sql("SELECT CONNECTION_ID()").scalar()
    with transaction(store.engine) as frozen:
        assert frozen.exec_driver_sql("SELECT CONNECTION_ID()").scalar() == session
        vehicle_keys.lock(frozen, ["van"])
        with transaction(store.engine) as other:
            assert vehicle_keys.lock(other, ["van"]).names == {"VAN": "van"}
        with pytest.raises(DBAPIError):
            frozen.commit()
        frozen.rollback()

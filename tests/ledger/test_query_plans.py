"""MySQL plans from statistics, which lag while tables grow. A batch must touch its own vehicles' rows regardless."""

import pytest

from mileage.ledger.record import record
from mileage.point import Arrival, make_point
from mileage.store import vehicles
from mileage.store.database import transaction
from scripts.stack import new_database
from tests.drives import NOON

FLEET = [f"van-{number:04}" for number in range(1000)]
DAY_MS = 86_400_000


def report(store, names, time_ms):
    point = make_point(time_ms, 30, 120, 0, 1000)
    return record(store, [Arrival("jt808", name, "", [point]) for name in names])


def rows_read(store):
    with store.engine.connect() as connection:
        return sum(int(count) for _, count in connection.exec_driver_sql("SHOW STATUS LIKE 'Handler_read%%'"))


def cost_of_batches(store, fleet, counted_at):
    """Rows read for 250 vehicles: for a new point, a late one, and one on the next day."""
    report(store, fleet[:counted_at], NOON)
    with store.engine.connect() as connection:
        for table in ("mileage_vehicle", "mileage_day", "mileage_standing", "mileage_track"):
            connection.exec_driver_sql(f"ALTER TABLE {table} STATS_AUTO_RECALC = 0")
            connection.exec_driver_sql(f"ANALYZE TABLE {table}")
    report(store, fleet, NOON)
    before = rows_read(store)
    for time_ms in (NOON + 10_000, NOON - 10_000, NOON + DAY_MS):
        assert report(store, fleet[:250], time_ms).new == 250
    return rows_read(store) - before


@pytest.mark.parametrize("counted_at", [0, 300])
def test_a_batch_reads_no_more_rows_in_a_larger_fleet(services, opened, counted_at):
    small, large = (
        cost_of_batches(opened(new_database(services)), fleet, counted_at) for fleet in (FLEET[:300], FLEET)
    )
    assert 0 < large <= small * 1.02


def test_a_batch_does_not_wait_for_another_vehicles_lock(services, opened):
    store = opened(new_database(services))
    report(store, FLEET, NOON)
    with transaction(store.engine) as other:
        vehicles.lock(other, FLEET[500:501])
        assert report(store, FLEET[:500] + FLEET[501:], NOON + 10_000).new == 999

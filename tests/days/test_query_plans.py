"""MySQL plans from statistics, which lag while tables grow. A batch must touch its own vehicles' rows regardless."""

import pytest

from mileage.core.point import Arrival, make_point
from mileage.days.record import record
from mileage.db.database import transaction
from mileage.vehicles import vehicle_keys
from scripts.stack import new_database
from tests.drives import NOON

FLEET = [f"van-{number:04}" for number in range(1000)]
TABLES = ("mileage_vehicle", "mileage_day", "mileage_standing", "mileage_track")
DAY_MS = 86_400_000


def report(store, names, time_ms):
    point = make_point(time_ms, 30, 120, 0, 1000)
    return record(store, [Arrival("jt808", name, "", [point]) for name in names])


def rows_read(store):
    with store.engine.connect() as connection:
        return sum(int(count) for _, count in connection.exec_driver_sql("SHOW STATUS LIKE 'Handler_read%%'"))


def claim_distinct_values(store, count):
    with store.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        for table in TABLES:
            connection.exec_driver_sql(f"ALTER TABLE {table} STATS_AUTO_RECALC = 0")
            connection.exec_driver_sql(f"ANALYZE TABLE {table}")
        connection.exec_driver_sql(
            "UPDATE mysql.innodb_index_stats SET stat_value = %s"
            " WHERE database_name = DATABASE() AND stat_name LIKE 'n_diff%%'",
            (count,),
        )
        connection.exec_driver_sql(f"FLUSH TABLES {', '.join(TABLES)}")


@pytest.mark.parametrize("distinct", [0, 1, 1000])
def test_a_batch_never_scans_the_fleet_for_each_vehicle(services, opened, distinct):
    store = opened(new_database(services))
    report(store, FLEET, NOON)
    claim_distinct_values(store, distinct)
    for time_ms in (NOON + 10_000, NOON - 10_000, NOON + DAY_MS):  # a new point, a late one, and a new day
        before = rows_read(store)
        assert report(store, FLEET[:100], time_ms).new == 100
        assert 1 < (rows_read(store) - before) / 100 < 50


def test_a_batch_does_not_wait_for_another_vehicles_lock(services, opened):
    store = opened(new_database(services))
    report(store, FLEET, NOON)
    with transaction(store.engine) as other:
        vehicle_keys.lock(other, FLEET[500:501])
        assert report(store, FLEET[:500] + FLEET[501:], NOON + 10_000).new == 999

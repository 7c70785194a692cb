import importlib
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mileage.core.errors import MileageError
from mileage.core.point import Point
from mileage.days import chunk
from mileage.db import schema
from scripts.stack import ROOT, new_database
from tests import reference
from tests.drives import VIN, drive, km_by_day, put, sound

THEIR_TABLE = """CREATE TABLE vehicle_daily_mileage_jt808 (
  id BIGINT AUTO_INCREMENT PRIMARY KEY, stat_date DATE NOT NULL, vehicle_key VARCHAR(64) NOT NULL,
  vin VARCHAR(32) NOT NULL DEFAULT '', phone VARCHAR(32) NOT NULL DEFAULT '',
  first_event_time DATETIME(3), last_event_time DATETIME(3),
  gps_mileage_km DECIMAL(12,3) NOT NULL DEFAULT 0, speed_integral_km DECIMAL(12,3) NOT NULL DEFAULT 0,
  odometer_mileage_km DECIMAL(12,3), accepted_points INT NOT NULL DEFAULT 0, bad_jump_segments INT NOT NULL DEFAULT 0,
  long_gap_segments INT NOT NULL DEFAULT 0, out_of_order_points INT NOT NULL DEFAULT 0,
  odometer_anomalies INT NOT NULL DEFAULT 0, data_quality VARCHAR(16) NOT NULL DEFAULT 'PARTIAL',
  updated_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, their_note TEXT,
  UNIQUE KEY uk_jt808_daily_mileage (stat_date, vehicle_key))"""


def sql(url, *statements):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        results = [connection.exec_driver_sql(statement) for statement in statements]
        return results[-1].all() if results[-1].returns_rows else None


def test_the_migrations_make_the_schema_even_when_run_at_once(opened, database_url):
    variables = set(os.environ)
    with ThreadPoolExecutor() as pool:
        store, *_ = pool.map(lambda _: opened(database_url), range(4))
    assert set(os.environ) == variables
    for module in (ROOT / "mileage").glob("*/*_schema.py"):
        importlib.import_module(f"mileage.{module.parent.name}.{module.stem}")
    ours = {
        "include_name": lambda name, kind, _: kind != "table" or name in schema.metadata.tables,
        "compare_type": False,
    }
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=ours), schema.metadata) == []


def test_an_existing_table_is_adopted_unharmed_and_carried_on_from(services, opened):
    url = new_database(services)
    columns = "stat_date, vehicle_key, first_event_time, last_event_time, gps_mileage_km, accepted_points, their_note"
    sql(
        url,
        THEIR_TABLE,
        f"INSERT INTO vehicle_daily_mileage_jt808 ({columns}) VALUES ('2026-01-01', 'old', NULL, NULL, 7.5, 9, 'a'),"
        f" ('2026-06-02', '{VIN}', '2026-06-02 12:00:00', '2026-06-02 12:10:00', 10, 61, 'b')",
        "CREATE TABLE vehicle_daily_mileage (theirs INT)",
    )
    old, shape = (
        "SELECT * FROM vehicle_daily_mileage_jt808 WHERE id = 1",
        "SHOW COLUMNS FROM vehicle_daily_mileage_jt808",
    )
    before, store = (sql(url, old), sql(url, shape)), opened(url)
    put(store, drive(25, odometer=sound))
    assert (sql(url, old), sql(url, shape)) == before
    row = reference.actual_table(store.engine)["2026-06-02", VIN]
    assert (row["gps_mileage_km"], row["accepted_points"], row["their_note"]) == (25, 151, "b")
    assert sql(url, "SELECT theirs FROM vehicle_daily_mileage") == []
    assert km_by_day(store) == {(VIN, "2026-06-02"): 25}


def test_a_database_that_does_not_fit_is_refused_with_the_cause(opened, database_url):
    with pytest.raises(MileageError, match="run `mileage migrate`"):
        opened(database_url, JT808_MILEAGE_MYSQL_INITIALIZE_SCHEMA="false")
    put(opened(database_url), drive(1))
    with pytest.raises(MileageError, match="days are in Asia/Shanghai, but MILEAGE_TIMEZONE is UTC"):
        opened(database_url, MILEAGE_TIMEZONE="UTC")
    sql(database_url, "ALTER TABLE vehicle_daily_mileage_jt808 DROP COLUMN odometer_anomalies")
    with pytest.raises(MileageError, match="no column odometer_anomalies"):
        opened(database_url)
    sql(database_url, "UPDATE mileage_schema_version SET version_num = '9999'")
    with pytest.raises(MileageError, match="later release"):
        opened(database_url)


@pytest.mark.parametrize("pack", [chunk.pack, chunk.compress])
def test_a_chunk_keeps_order_and_tells_absent_from_zero(pack):
    points = [Point(9000, 0, 5, 0, None, 0), Point(1000), Point(5000, -900, -1_800_000_000, 60_000, 7, 2)]
    assert chunk.unpack(pack(points)) == points


@pytest.mark.parametrize("sql_mode", ["DEFAULT", "''"])
def test_after_the_jt808_table_is_emptied_no_vehicle_overwrites_the_one_that_got_its_id(services, opened, sql_mode):
    store = opened(new_database(services))
    sa.event.listen(store.engine, "checkout", lambda driver, *_: driver.query(f"SET sql_mode = {sql_mode}"))
    put(store, drive(1), "van")
    with store.engine.begin() as connection:
        connection.exec_driver_sql("TRUNCATE vehicle_daily_mileage_jt808")
    put(store, drive(5), "bus")
    put(store, drive(2), "van")
    with store.engine.connect() as connection:
        rows = connection.exec_driver_sql("SELECT id, vehicle_key, gps_mileage_km FROM vehicle_daily_mileage_jt808")
        assert [(row_id == 1, key, km) for row_id, key, km in sorted(rows)] == [(True, "bus", 5), (False, "van", 2)]

"""Values reach MySQL as they are, though the driver does not escape them."""

import pytest
import sqlalchemy as sa

from mileage.days import day_schema
from mileage.db.database import connect, fields_in, insert
from scripts.stack import new_database

BLOBS = [bytes(range(256)), b"", b"\\", b"\\'); --", b"''\\\\%s", b"\xbf'", b"\xbf\\"]
NAMES = ["plain", "o'neil", "back\\slash", "100%s", "a,b\nc", "车", "{keys}"]


@pytest.mark.parametrize("charset", ["utf8mb4", "gbk"])
@pytest.mark.parametrize("mode", ["TRADITIONAL", "NO_BACKSLASH_ESCAPES"])
def test_any_bytes_and_any_names_come_back_whole(services, opened, mode, charset):
    opened(url := new_database(services))
    engine, saves = connect(sa.make_url(url).update_query_dict({"charset": charset})), day_schema.saves
    with engine.connect() as connection:
        connection.exec_driver_sql(f"SET sql_mode = '{mode}'")
        rows = [("2026-06-02", "file", *pair) for pair in zip(NAMES, range(7), BLOBS, strict=True)]
        insert(connection, saves, saves.columns.keys(), rows)
        stored = connection.execute(sa.select(saves.c.vehicle_key, saves.c.state).order_by(saves.c.slot)).all()
        assert stored == list(zip(NAMES, BLOBS, strict=True))
        found = fields_in(
            connection, "SELECT vehicle_key, slot FROM mileage_save WHERE vehicle_key IN ({keys})", keys=NAMES
        )
        assert {name: int(slot) for name, slot in found} == dict(zip(NAMES, range(7), strict=True))
    engine.dispose()

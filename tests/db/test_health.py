"""`doctor` and a worker's `/readyz` fail where writes would."""

from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from scripts.stack import fetch, new_database
from tests.drives import drive, put

MYSQL_FAULTS = [
    ("super_read_only", 1, "read-only", "use the primary"),
    ("binlog_format", "STATEMENT", "binlog_format is STATEMENT", "'ROW'"),
    ("max_allowed_packet", 262_144, "max_allowed_packet is 262,144", "SET GLOBAL max_allowed_packet"),
]


@pytest.fixture(autouse=True)
def only_mysql(pytestconfig):
    if pytestconfig.option.mariadb:
        pytest.skip("MariaDB has no super_read_only, and keeps no binary log unless told to")


@contextmanager
def redis_with_room(client, free_bytes):
    try:
        client.config_set("maxmemory", client.info("memory")["used_memory"] + free_bytes)
        yield
    finally:
        client.config_set("maxmemory", 0)


def test_doctor_and_a_worker_name_what_stops_writes_and_its_fix(stack, mileage, mysql_with):
    worker = stack.start("worker", "-c", "1").ready()
    variables = stack.variables | {"KAFKA_BOOTSTRAP_SERVERS": ""}

    def told(*words):
        doctor, (status, body) = mileage("doctor", **variables), fetch(worker.port, "/readyz")
        return doctor.returncode, status, all(word in doctor.stdout and word in body for word in words)

    found = {}
    for name, value, *words in MYSQL_FAULTS:
        with mysql_with("read_only", 0), mysql_with(name, value):  # super_read_only turns read_only on too
            found[name] = told(*words)
    for free_bytes in (300_000, -300_000):
        with redis_with_room(stack.redis, free_bytes):
            found[free_bytes] = told("is full", "CONFIG SET maxmemory")
    assert found == dict.fromkeys(found, (1, 503, True))
    worker.ready()
    with mysql_with("max_allowed_packet", 1 << 20):
        assert told() == (0, 200, True)


def test_read_only_fails_doctor_for_an_ordinary_user_with_or_without_tables(stack, mileage, opened, mysql_with):
    url = sa.make_url(stack.variables["MILEAGE_DATABASE_URL"])
    stack.sql(f"CREATE USER {url.database}@localhost IDENTIFIED BY '{url.password}'")
    stack.sql(f"GRANT ALL ON {url.database}.* TO {url.database}@localhost")
    ordinary = url.set(username=url.database).render_as_string(False)
    for _ in range(2):
        with mysql_with("read_only", 1):
            result = mileage("doctor", MILEAGE_DATABASE_URL=ordinary)
        assert (result.returncode, "use the primary" in result.stdout) == (1, True)
        opened(ordinary)


def test_writes_resume_once_statement_logging_is_turned_off(services, opened, mysql_with):
    opened(url := new_database(services))
    with mysql_with("binlog_format", "STATEMENT"):
        store = opened(url)
        with pytest.raises(sa.exc.DBAPIError, match="BINLOG_FORMAT"):
            put(store, drive(1))
    assert put(store, drive(1)).new == 7

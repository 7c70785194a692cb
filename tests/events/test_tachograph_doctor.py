"""The line of `mileage doctor` about the tachograph database."""

import re
import socket
import sqlite3
from contextlib import closing

import pytest

from mileage.events.tachograph.source import DEFAULT_QUERIES


@pytest.fixture
def run(mileage, tmp_path):
    url = f"sqlite:///{tmp_path}/depot.db"
    mileage("tachograph", "sample", url)
    return lambda *arguments, **more: mileage(*arguments, **{"TACHOGRAPH_DATABASE_URL": url} | more)


def line_of(result):
    (line,) = re.findall(r"(?m)^\w+ +tachograph .*", result.stdout)
    assert result.returncode == line.startswith("FIX")
    return line


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def test_it_tells_of_the_queries_and_the_last_run_only_if_the_database_is_set(run, mileage, tmp_path):
    assert not re.search(r"(?m)^\S+ +tachograph", mileage("doctor").stdout)
    assert line_of(run("doctor")).endswith("depot.db: the queries fit 15 tables; no run yet")
    run("tachograph", "start", "--tenant", "alpine", "--family", "PLACE")
    assert re.fullmatch(r"ok .*: the queries fit 2 tables; run 1 was done at 20\S+", line_of(run("doctor")))

    execute(tmp_path / "cli.db", "UPDATE mileage_run SET status = 'running', touched_ms = 1780272000000")
    assert "run 1 has stood still since 2026-06-01T08:00" in line_of(run("doctor"))


def test_it_names_a_query_that_does_not_fit_and_a_run_that_failed(run, tmp_path):
    execute(tmp_path / "depot.db", "ALTER TABLE VUPlaces RENAME TO Moved")
    run("tachograph", "start", "--tenant", "alpine", "--family", "PLACE")
    assert re.fullmatch(r"FIX .* refuses the query VUPlaces \(no such table: VUPlaces\)", line_of(run("doctor")))
    execute(tmp_path / "depot.db", "ALTER TABLE Moved RENAME TO VUPlaces")
    assert re.match(r"FIX .* but run 1 failed at .*no such table: VUPlaces", line_of(run("doctor")))
    run("tachograph", "start", "--family", "PLACE")
    assert "run 1 was done" in line_of(run("doctor"))

    queries = tmp_path / "queries.sql"
    queries.write_text(f"{DEFAULT_QUERIES.read_text()}\n-- name: Cards\nSELECT 1")
    assert "two queries under `-- name: Cards`" in line_of(run("doctor", TACHOGRAPH_QUERIES_FILE=str(queries)))


def test_a_database_that_is_away_is_named_without_its_login(mileage):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        _, port = not_listening.getsockname()
        result = mileage("doctor", TACHOGRAPH_DATABASE_URL=f"mysql+pymysql://reader:hunter2@127.0.0.1:{port}/cards")
    assert re.match(rf"FIX .*//127.0.0.1:{port}/cards cannot be reached \(.*refused", line_of(result))
    assert "hunter2" not in result.stdout + result.stderr

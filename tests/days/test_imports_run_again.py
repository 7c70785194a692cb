"""An import that was cut short and run again is one import. A track goes at 60 km/h, with a point each 10 s."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from mileage.days.imports import importing, spool
from scripts.stack import clean_environment
from tests.corrections.doing import DAY_MS, km, load
from tests.drives import NOON, as_csv, drive, records, sound

KILLED_AFTER_TWO_BATCHES = """
import os, signal
from mileage.days.imports import importing, spool
from workers.cli.main import main

record, receipts = importing.record_isolating, []

def record_and_die(*arguments):
    receipts.append(record(*arguments))
    if len(receipts) == 2:  # committed, and not counted yet
        os.kill(os.getpid(), signal.SIGKILL)
    return receipts[-1]

spool.BATCH_DAYS = 1
importing.record_isolating = record_and_die
main()
"""


def three_days(each_km, odometer=None):
    return [point for day in range(3) for point in drive(each_km, NOON + day * DAY_MS, each_km * day, odometer)]


@contextmanager
def cut_short():
    """The import is interrupted once its first day is stored."""
    record = importing.record_isolating

    def record_and_stop(*arguments):
        record(*arguments)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "BATCH_DAYS", 1)
        patch.setattr(importing, "record_isolating", record_and_stop)
        with pytest.raises(KeyboardInterrupt):
            yield


def statuses(office):
    return [each["status"] for each in office.imports()]


def test_an_import_that_was_killed_and_run_again_is_one_import_with_the_counts_of_one_run(
    office, store, database_url, tmp_path
):
    load(office, drive(1))  # 7 of the file's points
    file = tmp_path / "june.csv"
    file.write_text(as_csv(records(three_days(10), "van")) + "van,never,30,120,60,\n")
    environment = clean_environment() | {"MILEAGE_DATABASE_URL": database_url, "PYTHONPATH": os.getcwd()}
    command = [sys.executable, "-c", KILLED_AFTER_TWO_BATCHES, "import", file]
    killed = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, check=False)
    assert (killed.returncode, km(store)) == (-signal.SIGKILL, {2: 10, 3: 10}), killed.stderr

    again = office.import_files(file)
    assert (again["id"], "This carries on import 2, which had not finished." in again["notes"]) == (2, True)
    _, whole = office.imports()
    assert [whole[name] for name in ("status", "new", "repeated", "rejected")] == ["partial", 3 * 61 - 7, 7, 1]
    assert [(line["before_km"], round(line["after_km"])) for line in office.log()] == [(0, 1), (1, 30)]
    office.undo_import(2)
    assert km(store) == {2: 1}


def test_another_input_of_the_same_name_is_another_import(office, store, tmp_path):
    file = tmp_path / "export.csv"
    file.write_text(as_csv(records(three_days(10), "van")))
    with cut_short():
        office.import_files(file)
    assert office.import_files(file, source="other")["id"] == 2
    file.write_text(as_csv(records(three_days(10), "bus")))
    assert office.import_files(file)["id"] == 3
    assert statuses(office) == ["unfinished", "done", "done"]


def test_an_import_that_has_finished_or_was_undone_is_not_carried_on(office):
    with cut_short():
        load(office, three_days(1))
    office.undo_import(1)
    assert [load(office, three_days(1))["id"] for _ in range(2)] == [2, 3]


def test_a_replacement_is_carried_on_and_undone_as_one(office, store):
    load(office, three_days(10))
    with cut_short():
        load(office, three_days(8), replace=1)
    assert load(office, three_days(8), replace=1)["id"] == 2
    assert (km(store), statuses(office)) == ({2: 8, 3: 8, 4: 8}, ["replaced", "done"])
    assert office.undo_import(2)["held_by"] == []
    assert km(store) == {2: 10, 3: 10, 4: 10}


def test_the_run_that_finishes_warns_of_what_the_first_run_contradicted(office):
    load(office, drive(10, odometer=lambda km: 2000 + km))
    with cut_short():
        load(office, three_days(10, sound))
    assert "at 61 instants, this import disagrees with import 1" in load(office, three_days(10, sound))["notes"][-1]


def test_a_query_is_carried_on_though_it_has_gained_rows(office, store, tmp_path):
    path = Path(tmp_path, "theirs.db")
    rows = [list(row.values()) for row in records(three_days(10))]
    with closing(sqlite3.connect(path, isolation_level=None)) as theirs:
        theirs.execute("CREATE TABLE p (vehicle, time, lat, lon, speed_kmh, odometer_km)")
        theirs.executemany("INSERT INTO p VALUES (?, ?, ?, ?, ?, ?)", rows[:122])
        with cut_short():
            office.import_sql(f"sqlite:///{path}", "SELECT * FROM p")
        theirs.executemany("INSERT INTO p VALUES (?, ?, ?, ?, ?, ?)", rows[122:])
    office.import_sql(f"sqlite:///{path}", "SELECT * FROM p")
    assert [(each["status"], each["new"], each["repeated"]) for each in office.imports()] == [("done", 183, 0)]
    office.undo_import(1)
    assert km(store) == {}

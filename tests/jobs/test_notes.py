"""A write that changes no day reaches the change queue as a note, and no other code makes such a write."""

import re
from pathlib import Path

import pytest

from mileage.changes import change_queue
from mileage.changes.change_queue import About, Note
from mileage.db.database import transaction
from mileage.jobs import job_table
from tests.drives import NOON, drive, put, sound
from tests.jobs.making import job

ROOT = Path(__file__).parents[2]


def writing(table, sql_name):
    """A pattern for a write to the table, by a method, a function or SQL, and for giving the table another name."""
    by_method = rf"(?<!database)\.{table}\.(insert|update|delete)\("  # `Database.jobs` is no table
    by_function = rf"\b(insert|insert_missing|upsert|merge|add_row|update|delete)\(\s*([\w.]+,\s*)?\w+\.{table}[,)]"
    by_sql = rf"(INTO|UPDATE|DELETE FROM) {sql_name}\b"
    under_another_name = rf"(?m:^\w+ = \w+\.{table}$)"
    return "|".join([by_method, by_function, by_sql, under_another_name])


@pytest.mark.parametrize(
    ("pattern", "writer"),
    [
        (writing("jobs", "mileage_job"), "mileage/jobs/job_table.py"),
        (writing("corrections", "mileage_correction"), "mileage/corrections/correction_table.py"),
        (writing("documents", "mileage_document"), "mileage/billing/issued.py"),
        (r"Label\(\s*(labels\.)?LabelKind\.PRIORITY", "mileage/timeline/timeline_changes.py"),
    ],
    ids=["jobs", "corrections", "documents", "priorities"],
)
def test_only_the_module_that_queues_the_note_writes_the_table(pattern, writer):
    """A move to another time zone updates rows of any table. It ends with one note for every vehicle."""
    sources = [*ROOT.glob("mileage/**/*.py"), *ROOT.glob("workers/**/*.py")]
    writers = [path for path in sources if "migrations" not in path.parts and re.search(pattern, path.read_text())]
    assert writers == [ROOT / writer]


@pytest.fixture
def _two_jobs(store, office):
    put(store, drive(10, odometer=sound), "van")
    put(store, drive(7, odometer=sound), "bus")
    office.jobs.put_all([job(50, id="a"), job(50, id="b", vehicle="bus")])
    office.changes()


def done_km(office):
    return {each["id"]: each["done_km"] for each in office.jobs.find()}


def take_notes(store, office):
    """The notes that wait. It empties the queue."""
    with store.engine.connect() as connection:
        notes = [
            note for batch in change_queue.read(connection, 2**40, change_queue.EVERY_LANE) for note in batch.notes
        ]
    office.changes()
    return [note for note in notes if note.about is not About.LOG]


@pytest.mark.usefixtures("_two_jobs")
def test_a_change_or_a_deletion_is_followed_and_a_rollback_leaves_nothing(store, office):
    with transaction(store.engine) as connection:
        job_table.change(connection, ["a", "b"], {"started_ms": NOON + 120_000})
    assert done_km(office) == {"a": 8, "b": 5}
    with transaction(store.engine) as connection:
        job_table.delete(connection, ["b"])
        job_table.change(connection, ["a"], {"vehicle": "bus"})
    assert done_km(office) == {"a": 5}

    office.changes()
    with transaction(store.engine) as connection:
        job_table.delete(connection, ["a"])
        connection.rollback()
    assert take_notes(store, office) == []
    with store.engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT vehicle_key FROM mileage_job_progress").all() == [("bus",)]


@pytest.mark.usefixtures("_two_jobs")
def test_a_priority_a_reading_and_their_undoing_each_queue_a_note_and_so_does_a_close(store, office):
    for make, note in [
        (lambda: office.set_priority("jt808", "file"), Note(About.TIMELINE, "", 0)),
        (lambda: office.set_priority("jt808", "file", vehicle="van"), Note(About.TIMELINE, "van", 0)),
        (
            lambda: office.add_reading("van", 1000, "2026-06-02T12:00"),
            Note(About.TIMELINE, "van", NOON - 35 * 86_400_000),
        ),
    ]:
        line = make()
        assert take_notes(store, office) == [note]
        office.undo_correction(line["id"])
        assert take_notes(store, office) == [note]

    office.billing.assign("van", "Acme", "2026-06-01")
    closed = office.billing.close("2026-06", force=True)
    assert take_notes(store, office) == [Note(About.STATEMENTS, f"2026-06 {closed['id']}", 0)]

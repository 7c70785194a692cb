"""Every edit of jobs is a line of the log, which can be undone."""

import random

import pytest
import sqlalchemy as sa

from mileage.changes import change_schema
from mileage.core.errors import MileageError
from mileage.core.wording import Language, Reader
from tests.drives import drive, put, sound
from tests.jobs.making import job, stop


def last_line(office):
    return office.log()[-1]


def undo_last(office):
    return office.undo_correction(last_line(office)["id"])


@pytest.fixture
def two_jobs(store, office):
    put(store, drive(10, odometer=sound), "van")
    put(store, drive(7, odometer=sound), "bus")
    office.jobs.put_all([job(4, id="a", customer="Acme"), job(30, id="b", start="12:01")])
    return office.jobs.find()


@pytest.mark.parametrize(
    ("edit", "what", "vehicle"),
    [
        (lambda jobs: jobs.put("c", job(5, vehicle="bus")), "entered 1 job: c", "bus"),
        (lambda jobs: jobs.put("a", job(2, 6)), "entered 1 job: a", "van"),
        (lambda jobs: jobs.put_all([job(6, id="b"), job(8, id="c")]), "entered 2 jobs: b, c", "van"),
        (lambda jobs: jobs.change({"ids": ["b"]}, {"vehicle": "bus"}), "changed 1 job: b", None),
        (lambda jobs: jobs.delete_all({"vehicle": "van"}), "deleted 2 jobs: a, b", "van"),
    ],
)
def test_an_undone_edit_leaves_the_jobs_and_their_progress_as_they_were(office, two_jobs, edit, what, vehicle):
    edit(office.jobs)
    line = last_line(office)
    assert (line["action"], line["what"], line["vehicle"]) == ("jobs", what, vehicle)
    assert office.jobs.find() != two_jobs

    undo_last(office)
    assert office.jobs.find() == two_jobs
    with pytest.raises(MileageError, match="already undone"):
        office.undo_correction(line["id"])


def test_a_call_that_changes_no_job_adds_no_line(office, two_jobs):
    lines = office.log()
    office.jobs.put_all(two_jobs)
    office.jobs.delete_all({"vehicle": "van"}, dry_run=True)
    office.jobs.delete_all({"vehicle": "bus"})
    assert office.log() == lines


def test_edits_of_one_job_are_undone_last_first(office, two_jobs):
    entering = last_line(office)
    office.jobs.change({"ids": ["a"]}, {"customer": None})
    with pytest.raises(MileageError, match="the job 'a' has changed since"):
        office.undo_correction(entering["id"])
    assert len(office.jobs.find()) == 2

    undo_last(office)
    office.undo_correction(entering["id"])
    assert office.jobs.find() == []


def test_a_job_that_comes_back_follows_the_bindings_as_they_are_now(office, two_jobs):
    office.jobs.delete("a")
    deleting = last_line(office)
    binding = office.set_vehicle("lorry", aliases=["van"])
    office.undo_correction(deleting["id"])
    assert office.jobs.get("a")["vehicle"] == "lorry"
    office.undo_correction(binding["id"])
    assert office.jobs.find() == two_jobs


def test_the_largest_load_and_its_deletion_fit_into_the_log_and_are_undone(store, office):
    rng = random.Random(1)
    office.jobs.put_all([job(rng.uniform(1, 900), id=f"{rng.getrandbits(64):x}") for _ in range(10_000)])
    loaded = office.jobs.delete_all({"vehicle": "van"})
    lines = office.log()
    loading, deleting = (line for line in lines if not line["what"].startswith("more of"))
    with store.engine.connect() as connection:
        assert connection.scalar(sa.select(sa.func.max(sa.func.length(change_schema.log.c.details)))) <= 65_535
    with pytest.raises(MileageError, match=f"only a part of line {deleting['id']}"):
        office.undo_correction(lines[-1]["id"])

    office.undo_correction(deleting["id"])
    assert office.jobs.find() == loaded
    office.undo_correction(loading["id"])
    assert office.jobs.find() == []


def test_an_edit_that_keeps_an_erased_name_is_forgotten_and_no_other(office):
    office.jobs.put_all([job(stop(5, name="Erika's home"), id="a"), job(5, id="b")])
    office.jobs.delete("a")
    office.jobs.delete("b")
    _, deleting_a, deleting_b = office.log()
    office.events.load_master_data({"drivers": [{"id": "d-4", "name": "Erika"}]})
    office.events.erase_driver("d-4")

    with pytest.raises(MileageError, match="what was erased is gone"):
        office.undo_correction(deleting_a["id"])
    office.undo_correction(deleting_b["id"])
    assert [each["id"] for each in office.jobs.find()] == ["b"]


def test_the_lines_and_refusals_have_chinese(office):
    in_chinese = Reader(Language.CHINESE, is_on_web=True).worded
    rng = random.Random(1)
    office.jobs.put_all([job(4, id="a"), job(5, id="b")])
    office.jobs.delete("a")
    undo_last(office)
    office.jobs.change({"ids": ["a"]}, {"customer": "Acme"})
    office.jobs.put_all([job(rng.uniform(1, 900), id=f"{rng.getrandbits(64):x}") for _ in range(4000)])
    entering, _, undoing, changing, loading, part, *_ = office.log()

    assert in_chinese(entering["what"]) == "录入 2 个任务：a、b"
    assert in_chinese(undoing["what"]) == "任务 2：删除 1 个任务：a"
    assert in_chinese(changing["what"]) == "修改 1 个任务：a"
    assert in_chinese(loading["what"]).startswith("录入 4,000 个任务：")
    assert in_chinese(part["what"]) == "第 5 条的续行"
    for line, refusal in (
        (part, "第 6 条只是第 5 条的一部分：请撤销后者"),
        (entering, "任务 'a' 此后已被更改：请先撤销后来的更改"),
    ):
        with pytest.raises(MileageError) as caught:
            office.undo_correction(line["id"])
        assert in_chinese(caught.value.message) == refusal

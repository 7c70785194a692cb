"""The commands that list findings and accept them. `enter_june` works out the figures."""

import json
from datetime import datetime

import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook
from rich.cells import cell_len

from tests.web.doubtful import enter_june


@pytest.fixture
def database_url(tmp_path, migrated_sqlite):
    """The file that the `mileage` fixture's commands use."""
    return migrated_sqlite.copy_to(tmp_path / "cli.db")


@pytest.fixture
def ids(store, office):
    return enter_june(store, office)


def listed(mileage, *command):
    rows = json.loads(mileage(*command, "--format", "json").stdout)
    return [(row["vehicle"], row["kind"], row["km"], row["amount"]) for row in rows]


def still_open(mileage):
    return [f"{vehicle} {kind}" for vehicle, kind, _, _ in listed(mileage, "findings")]


def test_findings_come_with_the_most_money_first_and_the_review_has_those_that_hold_up_the_close(mileage, ids):
    holding = [
        ("van", "reading", 100, "50.00"),
        ("bus", "reading", 40, "20.00"),
        ("cab", "sources", 20, "10.00"),
        ("car", "unassigned", 30, None),
    ]
    assert listed(mileage, "findings") == [*holding, ("car", "silent", 0, None)]
    assert listed(mileage, "review", "2026-06") == holding
    assert listed(mileage, "findings", "--vehicle", "bus") == [holding[1]]
    assert listed(mileage, "review", "2026-06", "--kind", "Sources") == [holding[2]]
    assert "At stake: 80.00 EUR.\n4 findings open." in mileage("review", "2026-06", "--format", "csv").stderr
    assert mileage("review", "2026-07").stderr == "Nothing is open.\n"


def test_a_table_fits_the_terminal_with_each_sentence_and_step_and_ends_with_the_total(
    mileage, ids, office, monkeypatch
):
    monkeypatch.setenv("COLUMNS", "60")
    office.set_vehicle("van", plate="浙A10148")
    lines = mileage("review", "2026-06").stdout.splitlines()
    assert lines[0].split() == ["id", "amount", "km", "kind", "vehicle", "date"]
    assert lines[1].split() == [str(ids["van", "reading"]), "50.00", "EUR", "100.000", "reading", "van", "2026-06-02"]
    assert (
        "浙A10148, <b>Acme</b>: the dashboard rose 130.0 km, and 30.0 km were counted Check both readings."
        in " ".join(line.strip() for line in lines)
    )
    assert lines[-1] == "At stake: 80.00 EUR."
    assert max(map(cell_len, lines)) <= 60


def test_files_have_numbers_dates_and_flags_of_their_own_types(mileage, ids):
    for name in ("june.parquet", "june.xlsx"):
        assert mileage("findings", "--output", name).returncode == 0
    first = pq.read_table("june.parquet").to_pylist()[0]
    assert (first["km"], first["amount"], first["holds_close"]) == (100, "50.00", True)
    heading, cells, *_ = load_workbook("june.xlsx").active.values
    first = dict(zip(heading, cells, strict=True))
    assert (first["amount"], first["last_date"]) == (50, datetime(2026, 6, 2))


@pytest.mark.parametrize(
    "choice",
    [
        "--finding {van} {bus} {cab}",
        "--finding {van} --finding {bus} --finding {cab}",
        "--finding={van} {bus} --finding {cab} {van}",
        "--below 50.01",
    ],
)
def test_several_are_accepted_as_one_line_of_the_log(mileage, ids, office, choice):
    lines_before = len(office.log())
    typed = choice.format(van=ids["van", "reading"], bus=ids["bus", "reading"], cab=ids["cab", "sources"])
    result = mileage("accept", *typed.split(), "--reason", "checked")
    (line,) = office.log()[lines_before:]
    assert result.stdout == f"Accepted, as line {line['id']} of the log.\n"
    assert "only the last" not in result.stderr
    assert still_open(mileage) == ["car unassigned", "car silent"]


@pytest.mark.parametrize(
    ("choice", "accepted"),
    [
        ("--kind reading", ["van reading", "bus reading"]),
        ("--below 20", ["cab sources"]),
        ("--kind reading --below 50 --month 2026-06", ["bus reading"]),
        ("van 2026-06-02", ["van reading"]),
        ("car 2026-06 --kind UNASSIGNED", ["car unassigned"]),
    ],
)
def test_each_option_narrows_what_is_accepted(mileage, ids, choice, accepted):
    before = still_open(mileage)
    assert mileage("accept", *choice.split(), "--reason", "checked").returncode == 0
    assert [each for each in before if each not in still_open(mileage)] == accepted


def test_an_accepted_finding_is_listed_only_on_request_with_its_reason_and_is_not_at_stake(mileage, ids):
    mileage("accept", "van", "2026-06", "--reason", "a slip")
    assert "van" not in mileage("findings").stdout
    for command in ("findings --all", "review 2026-06 --accepted"):
        table = mileage(*command.split()).stdout
        assert "    Accepted: a slip\n" in table
        assert table.endswith("At stake: 30.00 EUR.\n")


def test_a_choice_that_is_unclear_or_matches_nothing_accepts_nothing(mileage, ids):
    van = ids["van", "reading"]
    for choice, cause in [
        ("", "say which findings"),
        ("--month 2026-06", "say which findings"),
        ("van", "give either VEHICLE DATE"),
        ("van 2026-06 --below 5", "give either VEHICLE DATE"),
        (f"bus 2026-06 --finding {van}", "'bus' is no id"),
        (f"--finding {van} 999", "no open finding 999"),
        ("--kind loud", "'loud' is no kind of finding"),
        ("--below ten", "must be a number"),
        ("--kind reading --month 2026-07", "no open finding is like that"),
    ]:
        result = mileage("accept", *choice.split(), "--reason", "checked")
        assert (result.returncode, cause in result.stderr) == (1, True), (choice, result.stderr)
    assert len(still_open(mileage)) == 5

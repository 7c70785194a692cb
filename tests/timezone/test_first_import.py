"""With no zone set, a first import from another part of the world is refused."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mileage import uploads
from mileage.database import using
from mileage.errors import MileageError
from tests.acquisition import making
from tests.drives import as_csv, reported
from workers.kafka import publisher, topics

CHICAGO = "America/Chicago"
REFUSAL = "these times are at UTC-05:00.*set MILEAGE_TIMEZONE"


def evening(offset="-05:00", vehicle="van"):
    """In Chicago, it is already 2 June in Shanghai."""
    return [{"vehicle": vehicle, "time": f"2026-06-01T20:0{n}:00{offset}", "lat": 40, "lon": -90} for n in (0, 1)]


def saved(name, rows):
    Path(name).write_text(as_csv(rows))
    return name


def from_sql():
    with closing(sqlite3.connect("theirs.db")) as connection, connection:
        connection.execute("CREATE TABLE points (vehicle, time, lat, lon)")
        connection.executemany("INSERT INTO points VALUES (:vehicle, :time, :lat, :lon)", evening())
    return "import-sql", "sqlite:///theirs.db", "--query", "SELECT * FROM points"


def from_parquet():
    rows = [row | {"time": datetime.fromisoformat(row["time"]).astimezone(ZoneInfo(CHICAGO))} for row in evening()]
    pq.write_table(pa.Table.from_pylist(rows), "a.parquet")
    return "import", "a.parquet"


def evening_package():
    return making.package(making.event("01T20:00", odometerKm=5) | {"occurredAt": "2026-06-01T20:00:00-05:00"})


def from_package():
    Path("a.json").write_text(json.dumps(evening_package()))
    return "packages", "a.json"


COMMANDS = {
    "package": from_package,
    "offsets": lambda: ("import", saved("a.csv", evening())),
    "tz": lambda: ("import", saved("a.csv", evening("")), "--tz", CHICAGO),
    "a later file": lambda: ("import", saved("a.csv", evening("Z")), saved("b.csv", evening())),
    "a late row": lambda: ("import", saved("a.csv", evening("Z") * 3000 + evening())),
    "parquet": from_parquet,
    "sql": from_sql,
}


@pytest.mark.parametrize("way", COMMANDS)
def test_it_stores_nothing_and_works_once_the_zone_is_set(mileage, way):
    command = COMMANDS[way]()
    refused = mileage(*command)
    assert (refused.returncode, "UTC-05:00" in refused.stderr, "set MILEAGE_TIMEZONE" in refused.stderr) == (1, 1, 1)
    assert reported(mileage) == []
    assert [json.loads(mileage(listing, "--format", "json").stdout) for listing in ("imports", "log")] == [[], []]

    def in_chicago(*arguments):
        return mileage(*arguments, MILEAGE_TIMEZONE=CHICAGO)

    assert in_chicago(*command).returncode == 0
    assert [row["date"] for row in reported(in_chicago)] == ["2026-06-01"]
    assert "days are in America/Chicago" in mileage("imports").stderr


def test_posted_points_uploads_and_previews_are_refused_too(store, office, tmp_path):
    path = Path(saved(tmp_path / "a.csv", evening()))
    for load in (
        lambda: office.add_points(evening()),
        lambda: office.add_points(evening(""), tz=CHICAGO),
        lambda: office.add_points(evening(), dry_run=True),
        lambda: office.events.add_package(evening_package()),
        lambda: uploads.load(store, "clerk", path, uploads.Kind.POINTS, None, False, ""),
    ):
        with pytest.raises(MileageError, match=REFUSAL):
            load()
    assert (office.imports(), office.log(), office.vehicles()) == ([], [], [])


@pytest.mark.parametrize("first_offset", ["Z", "+08:00", ""])
def test_a_database_that_has_shanghais_days_takes_any_offset(mileage, first_offset):
    assert mileage("import", saved("a.csv", evening(first_offset, "bus"))).returncode == 0
    assert mileage("import", saved("b.csv", evening())).returncode == 0
    assert [row["date"] for row in reported(mileage) if row["vehicle"] == "van"] == ["2026-06-02"]
    assert "move-timezone America/Chicago" in mileage("imports", MILEAGE_TIMEZONE=CHICAGO).stderr


def test_shanghai_can_be_chosen_and_then_stays(mileage):
    mileage("migrate", MILEAGE_TIMEZONE="Asia/Shanghai")
    assert "days are in Asia/Shanghai" in mileage("imports", MILEAGE_TIMEZONE=CHICAGO).stderr
    assert mileage("import", saved("a.csv", evening()), MILEAGE_TIMEZONE="Asia/Shanghai").returncode == 0


def test_dates_that_were_entered_before_the_zone_was_set_stay_those_dates(store, office, opened, database_url):
    office.billing.assign("van", "Acme", "2026-06-01", "2026-07-01")
    in_chicago = using(opened(database_url, MILEAGE_TIMEZONE=CHICAGO))
    assert [(row["from"], row["until"]) for row in in_chicago.billing.assignments()] == [("2026-06-01", "2026-07-01")]
    with pytest.raises(MileageError, match="now in America/Chicago"):
        office.billing.assignments()


def test_publish_sends_nothing_unless_the_zone_is_set_or_the_database_has_days(mileage, monkeypatch):
    sent = []
    monkeypatch.setattr(topics, "ensure", lambda *_: None)
    monkeypatch.setattr(publisher.Publisher, "__init__", lambda *_: None)
    monkeypatch.setattr(publisher.Publisher, "flush", lambda _: None)
    monkeypatch.setattr(publisher.Publisher, "send", lambda _, topic, key, value: sent.append(key.decode()))
    files = saved("a.csv", evening("Z", "bus")), saved("b.csv", evening())

    assert "set MILEAGE_TIMEZONE" in mileage("publish", *files).stderr
    assert (sent, Path("cli.db").exists()) == ([], False)
    mileage("publish", *files, MILEAGE_TIMEZONE=CHICAGO)
    mileage("import", "a.csv")
    mileage("publish", *files)
    assert sent == ["BUS", "BUS", "VAN", "VAN"] * 2


def test_times_of_day_that_were_entered_before_the_zone_was_set_are_reported(
    store, office, opened, database_url, caplog
):
    office.billing.assign("van", "Acme", "2026-06-10T09:00", "2026-06-10T17:00")
    office.billing.assign("bus", "Acme", "2026-06-10")
    in_chicago = using(opened(database_url, MILEAGE_TIMEZONE=CHICAGO))
    assert "keep their instant: 1." in caplog.text
    lines = [line["what"] for line in in_chicago.log() if line["action"] == "timezone"]
    assert lines == ["from Asia/Shanghai to America/Chicago"]

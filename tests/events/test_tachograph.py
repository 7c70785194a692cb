"""Importing the sample tachograph database, whose every shift is 360 km and 5 hours of driving."""

import json
import time
from datetime import date, datetime

import pytest
import sqlalchemy as sa
from celery import Celery

from mileage.accounts import tokens
from mileage.api.database import using
from mileage.core.errors import MileageError
from mileage.events.tachograph import importing, plan, runs
from mileage.events.tachograph.source import DEFAULT_QUERIES
from mileage.simulation import tachograph as sample
from mileage.simulation.tachograph import TRUCKS, Shift
from scripts.stack import new_database, wait_for
from tests.events.making import CARD, cut, km, request, stored
from tests.web.test_writes import client
from workers.app import TACHOGRAPH_DUE
from workers.tasks.routing import UPKEEP_QUEUE

UPDATE, ROUTE = "INCREMENTAL_UPDATE", "/api/eventhub/acquisition/tachograph/imports/"
CARD_EVENTS = 8 + 2 + 6 + 2 + 1 + 2 + 2
"""Of a shift: activities, the card's use, positions, crossings, unloading, a condition and places."""
ALL_EVENTS = 7 * (2 * CARD_EVENTS + 2)
KM = dict(zip(TRUCKS, (720, 720, 1080), strict=True))
LATE = Shift(date(2026, 6, 5), "C0000004", TRUCKS[1], "X-8", 121_300 + 720)


@pytest.fixture
def depot(database_url, request, tmp_path):
    """On the same kind of server as ours."""
    url = (
        f"sqlite:///{tmp_path}/depot.db"
        if "sqlite" in database_url
        else new_database(request.getfixturevalue("services"))
    )
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    sample.create(engine)
    engine.variables = {"TACHOGRAPH_DATABASE_URL": url}
    return engine


@pytest.fixture
def store(database_url, opened, depot):
    return opened(database_url, MILEAGE_TIMEZONE="Asia/Shanghai", **depot.variables)


def run(store, *arguments, **more):
    number = runs.begin(store, plan.read_request(json.dumps(request(*arguments, **more)).encode()), "clerk")
    importing.finish(store, number)
    return runs.listed(store, number)[0]


def execute(engine, statement):
    with engine.begin() as connection:
        connection.exec_driver_sql(statement)


def test_a_backfill_and_then_one_update_pick_up_everything_and_neither_stores_anything_again(store, office, depot):
    first = run(store)
    assert (first["status"], first["stored"], first["notes"], km(office)) == ("done", ALL_EVENTS, [], KM)
    assert len(stored(store, once=True)) == 7 * (CARD_EVENTS + 2)
    assert cut(office, "driver", "driving_hours") == {"d-4": 20, "d-5": 15}
    assert cut(office, "organisation") == {"12": 0, "13": 720, "14": 720, "20": 1080}
    assert cut(office, "country") == {"AT": 7 * 20, "DE": 7 * 340}
    assert {row["quality"] for row in office.report("2026-06-01", "2026-06-30")} == {"GOOD"}

    sample.download(depot, 15, [LATE], is_card=True)
    by_time = run(store, UPDATE, acquisitionStrategy="OCCURRED_AT_WINDOW_WITH_OVERLAP")
    update = run(store, UPDATE)
    assert (by_time["received"], update["stored"], km(office)) == (0, CARD_EVENTS, KM | {TRUCKS[1]: 1080})
    lines = office.log()
    assert [run(store, mode)["stored"] for mode in (UPDATE, "INITIAL_BACKFILL")] == [0, 0]
    assert office.log() == lines

    office.undo_import(update["importId"])
    assert (km(office), len(stored(store))) == (KM, ALL_EVENTS)
    assert run(store, UPDATE)["stored"] == CARD_EVENTS


def in_the_regulations_codes(depot):
    """The units write nations as numbers, and the cards as signs. Driver 4 has a renewed card from 3 June."""
    words = {"BREAK_REST": 0, "WORK": 2, "DRIVE": 3, "DRIVER": 0, "UNLOAD": 2, "OUT_OF_SCOPE": 1}
    angles = {47.8: 47480, 13.05: 13030, 47.77: 47462, 12.94: 12564, 48.36: 48216, 11.2: 11120}
    unknown = {48.2: 8388607, 11.55: 8388607}
    tables = sa.MetaData()
    tables.reflect(depot)
    with depot.begin() as connection:
        for name, table in tables.tables.items():
            nations = {"AT": "A", "DE": "D"} if name.startswith("Card") else {"AT": 1, "DE": 13}
            for row in connection.execute(table.select()).mappings().all():
                codes = words | nations | angles | unknown
                new = {column: codes[value] for column, value in row.items() if value in codes}
                chosen = [table.c[column] == row[column] for column in ("ID", "VIN", "CardNumber") if row.get(column)]
                if "CardNumber" in row:
                    is_renewed = row["CardNumber"] == "C0000004" and row.get("StartTime", datetime.min) > sample.CHANGE
                    new["CardNumber"] = f"{row['CardNumber']}000000{is_renewed:02d}"
                if "Latitude" in row:
                    new |= {column: codes[round(float(row[column]), 2)] for column in ("Latitude", "Longitude")}
                if row.get("Operation"):
                    new["Odometer"] = 16777215
                if new:
                    connection.execute(table.update().where(*chosen).values(new))


def test_the_sample_in_the_regulations_own_codes_gives_the_same_km_and_hours(store, office, depot):
    in_the_regulations_codes(depot)
    done = run(store)
    assert (done["status"], done["stored"], done["notes"], km(office)) == ("done", ALL_EVENTS, [], KM)
    assert cut(office, "driver") == {"d-4": 4 * 360, "d-5": 3 * 360}
    assert cut(office, "driver", "driving_hours") == {"d-4": 20, "d-5": 15}
    assert cut(office, "organisation") == {"12": 0, "13": 720, "14": 720, "20": 1080}
    assert cut(office, "organisation", "driving_hours") == {"12": 0, "13": 10, "14": 10, "20": 15}
    assert cut(office, "country") == {"AT": 7 * 20, "DE": 7 * 340}
    assert cut(office, "country", "driving_hours") == {"AT": 7 * 0.5, "DE": 7 * 4.5}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
class TestOnSqlite:
    def test_an_update_reads_only_the_last_downloads_and_a_fault_leaves_the_watermark(self, store, depot, monkeypatch):
        places = {"kind": CARD, "eventFamilies": ["PLACE"]}
        for number in range(15, 35):
            sample.download(depot, number, [LATE._replace(day=date(2026, 7, number - 14))], is_card=True)
        assert [run(store, mode, **places)["received"] for mode in ("INITIAL_BACKFILL", UPDATE)] == [2 * 27, 2 * 10]

        for number in range(35, 55):
            sample.download(depot, number, [LATE._replace(day=date(2026, 8, number - 34))], is_card=True)
        monkeypatch.setattr(importing, "CHUNK_ROWS", 8)
        number = runs.begin(store, plan.read_request(json.dumps(request(UPDATE, **places)).encode()), "clerk")

        def lose_the_table():
            if runs.listed(store, number)[0]["stored"]:
                execute(depot, "ALTER TABLE CardPlaces RENAME TO away")

        with pytest.raises(MileageError, match="refuses the query CardPlaces"):
            importing.finish(store, number, lose_the_table)
        assert [runs.listed(store, number)[0][name] for name in ("status", "received", "stored")] == ["failed", 24, 4]
        execute(depot, "ALTER TABLE away RENAME TO CardPlaces")
        resumed = run(store, UPDATE, **places)
        assert [resumed[name] for name in ("runId", "status", "received", "stored", "notes")] == [
            number,
            "done",
            60,
            40,
            [],
        ]

    def test_a_scope_takes_an_organisations_subtree_when_asked_and_its_period(self, store, office):
        def scope(root, children, **period):
            group = {"type": "ORGANISATION", "sourceEntityId": root}
            wanted = {
                "type": "SOURCE_ORGANISATION_SUBTREE",
                "rootSourceOrganisation": group,
                "includeChildren": children,
            }
            return run(store, importScope=wanted | period, refreshMasterDataFirst=False)["stored"]

        assert scope("12", False) == 0
        assert (scope("13", False), km(office)) == (ALL_EVENTS * 2 // 7, {TRUCKS[0]: 720})
        scope("12", True, occurredFrom="2026-06-03T05:00:00Z", occurredTo="2026-06-03T12:00:00Z")
        assert km(office) == {TRUCKS[0]: 720, TRUCKS[1]: 350}
        with pytest.raises(MileageError, match="no organisation '99'"):
            scope("99", True)

    def test_bad_rows_are_named_and_a_query_that_would_be_misread_is_refused(
        self, store, depot, database_url, opened, tmp_path
    ):
        execute(depot, "UPDATE VUPlaces SET Latitude = 478 WHERE ID = 3")
        execute(depot, "UPDATE VUPlaces SET StartTime = '2026-06-01T07:00+02:00' WHERE ID = 1")
        result = run(store, eventFamilies=["PLACE"])
        assert (result["status"], result["stored"], result["rejected"]) == ("partial", 27, 1)
        assert result["notes"][0].startswith("VUPlaces, id 3: eventDetails.attributes: 478, 13.05 is no position")
        assert len(stored(store, once=True)) == 14
        for old, new, told in [
            ("StartTime AS", "1780000000 AS", "occurred_at must be a time"),
            ("ID AS id,", "", "VUPlaces gives no column id"),
            ("-- name: VUPlaces", "-- name: Other", "no query under `-- name: VUPlaces`"),
        ]:
            (tmp_path / "own.sql").write_text(DEFAULT_QUERIES.read_text().replace(old, new))
            with pytest.raises(MileageError, match=told):
                run(
                    opened(database_url, **depot.variables, TACHOGRAPH_QUERIES_FILE=f"{tmp_path}/own.sql"),
                    eventFamilies=["PLACE"],
                )

    def test_the_schedule_updates_open_ended_imports_and_resumes_a_stalled_one(self, store):
        now_ms = int(time.time() * 1000)
        run(store, eventFamilies=["PLACE"])
        run(store, eventFamilies=["SPEEDING"], importScope={"type": "TENANT_ALL", "occurredTo": "2026-07-01T00:00:00Z"})
        stalled = runs.begin(store, plan.read_request(json.dumps(request()).encode()), "clerk")
        assert [runs.due(store, now_ms + minutes * 60_000) for minutes in (4, 6)] == [[], [stalled]]
        importing.finish(store, stalled)
        assert [runs.listed(store, each)[0]["mode"] for each in runs.due(store, now_ms + 62 * 60_000)] == [UPDATE] * 2

    def test_a_worker_whose_clock_was_a_day_ahead_does_not_put_off_the_updates(self, store):
        run(store, eventFamilies=["PLACE"])
        (update,) = runs.due(store, int(time.time() * 1000) - 86_400_000)
        assert runs.listed(store, update)[0]["mode"] == UPDATE

    def test_the_routes_plan_with_no_connection_and_start_with_no_broker(
        self, store, office, database_url, depot, serve
    ):
        token = tokens.create(store, "hub", tokens.Role.WRITE)
        with client(serve(database_url).web, token) as api:
            planned = api.post(
                api.base_url.join(f"{ROUTE}plan"), json=request(eventFamilies=["SPEEDING", "DRIVER_CARD"])
            )
            assert [tuple(each.values()) for each in planned.json()["items"]] == [
                ("SPEEDING", "VEHICLE_UNIT", ["SpeedingEvents"]),
                ("DRIVER_CARD", "VEHICLE_UNIT", ["IWCycle"]),
                ("DRIVER_CARD", "DRIVER_CARD", ["CardVehiclesUsed"]),
            ]
            unset = api.post(api.base_url.join(f"{ROUTE}start"), json=request(url="sqlite:///other.db"))
            assert (unset.status_code, "TACHOGRAPH_DATABASE_URL is not set" in unset.text) == (400, True)
        with client(serve(database_url, **depot.variables).web, token) as api:
            assert api.post(api.base_url.join(f"{ROUTE}start"), json=request()).json()["stored"] == ALL_EVENTS
        assert km(office) == KM


def test_the_commands_take_the_sample_to_a_report_by_driver(mileage):
    def run_one(*arguments):
        result = mileage(*arguments, TACHOGRAPH_DATABASE_URL="sqlite:///sample.db")
        assert result.returncode == 0, result.stderr
        return result.stdout

    june = "--from", "2026-06-01", "--to", "2026-06-30"
    run_one("tachograph", "sample", "sqlite:///sample.db")
    assert "CardGnssAccumulatedDriving" in run_one("tachograph", "plan", "--kind", "driver_card")
    assert f"stored {ALL_EVENTS} of {ALL_EVENTS}" in run_one("tachograph", "start", "--tenant", "alpine")
    assert "stored 0 of" in run_one("tachograph", "start", "--update")
    assert "d-4,Driver 4,tachograph,1440.000" in run_one("report", *june, "--by", "driver", "--format", "csv")
    assert (
        len(json.loads(run_one("events", *june, "--driver", "C0000005", "--family", "place", "--format", "json"))) == 12
    )
    assert run_one("activities", "Driver 5", *june).count("DRIVE ") == 6
    assert all(
        "Driver 5" in run_one("drivers") and run_one(*each)
        for each in (["organisations"], ["packages"], ["tachograph", "runs"])
    )


def test_workers_retry_a_source_that_is_away_and_the_schedule_carries_on_after_them(stack, services, opened):
    url = new_database(services)
    name = sa.make_url(url).database
    depot = sa.create_engine(url, poolclass=sa.NullPool)
    sample.create(depot)
    stack.variables |= {"TACHOGRAPH_DATABASE_URL": url, "TACHOGRAPH_UPDATE_EVERY": "PT1S"}
    worker = stack.start("worker", "-c", "1").ready()
    store = opened(stack.variables["MILEAGE_DATABASE_URL"])
    with depot.connect() as holder:
        holder.exec_driver_sql("LOCK TABLES VUPlaces WRITE")
        command = stack.start("tachograph", "start", "--tenant", "alpine")
        waiting = (
            f"SELECT id FROM information_schema.processlist WHERE db = '{name}' AND state LIKE 'Waiting for table%'"
        )
        stack.sql(f"KILL {wait_for('the worker to wait', lambda: stack.sql(waiting))[0][0]}")
        wait_for("a retry", lambda: "Try 1 failed: the tachograph database" in worker.log.read_text())
    assert (command.popen.wait(60), km(using(store))) == (0, KM)

    sample.download(depot, 15, [LATE], is_card=True)
    time.sleep(1)
    with Celery(broker=stack.settings.redis_url(stack.settings.redis_database + 1), set_as_current=False) as beat:
        beat.send_task(TACHOGRAPH_DUE, queue=UPKEEP_QUEUE)
    wait_for("the update", lambda: [each["status"] for each in runs.listed(store)] == ["done"] * 2)
    assert km(using(store))[TRUCKS[1]] == 1080


def test_a_mistyped_file_is_named_and_not_made(mileage, tmp_path):
    result = mileage("tachograph", "start", "--tenant", "a", TACHOGRAPH_DATABASE_URL="sqlite:///smple.db")
    assert "there is no file" in result.stderr
    assert not (tmp_path / "smple.db").exists()


def test_a_first_import_from_another_zone_stores_nothing_until_the_zone_is_set(opened, database_url, depot):
    variables = depot.variables | {"TACHOGRAPH_TIMEZONE": "America/Chicago"}
    store = opened(database_url, **variables)
    with pytest.raises(MileageError, match=r"UTC-05:00.*set MILEAGE_TIMEZONE"):
        run(store)
    assert (stored(store), using(store).log()) == ([], [])
    assert run(opened(database_url, MILEAGE_TIMEZONE="America/Chicago", **variables))["stored"] == ALL_EVENTS

"""What erasing a driver leaves: no name anywhere, and every km where it was."""

import json
import subprocess
from pathlib import Path

import pytest
import sqlalchemy as sa

from mileage.core.errors import NotFound
from mileage.events.mentions import Mentions, terms_of
from mileage.events.tachograph import plan, runs
from mileage.inputs.documents.packages import as_json
from tests.corrections.doing import tend
from tests.drives import at, drive, put
from tests.events.making import CARD, A, activity, cut, event, package, readings, request, source, stored
from tests.jobs.making import job

NUMBER = "C0000004"
PEOPLE = {
    "organisations": [{"id": 12}, {"id": 13, "parent": 12}, {"id": 14, "parent": 12}, {"id": 15}, {"id": 20}],
    "vehicles": [{"vin": A, "organisation": 20}],
    "drivers": [
        {"id": "d-4", "name": "Erika Musterfrau", "organisation": 13},
        {"id": "d-4", "organisation": 14, "from": "2026-06-02T09:00"},
        {"id": "d-5", "name": "Max Bleibt", "organisation": 15},
    ],
    "cards": [{"driver": "d-4", "nation": "AT", "number": NUMBER}, {"driver": "d-5", "nation": "AT", "number": "C5"}],
}


def traces(store):
    """The driver's words that are in any cell of any table, or in any byte of SQLite's files."""
    metadata = sa.MetaData()
    metadata.reflect(store.engine)
    with store.engine.connect() as connection:
        rows = [repr(tuple(row)) for table in metadata.tables.values() for row in connection.execute(table.select())]
    found = "".join(rows).encode()
    if store.engine.dialect.name == "sqlite":
        path = Path(store.engine.url.database)
        # Closing a file in this process would drop SQLite's locks on it.
        found += subprocess.run(["cat", *path.parent.glob(f"{path.name}*")], capture_output=True, check=True).stdout
    return {word for word in ("erika", "musterfrau", NUMBER.lower(), "d-4") if word.encode() in found.lower()}


def headers(store):
    with store.engine.connect() as connection:
        texts = connection.exec_driver_sql("SELECT header FROM mileage_package ORDER BY id").scalars()
        return [json.loads(text) for text in texts]


def test_an_erased_drivers_name_leaves_every_header_and_does_not_come_back_with_a_package(store, office):
    group = {"type": "FLEET", "code": "d-4", "name": "Truck of Musterfrau, Erika"}
    own_source = source(CARD) | {"sourceInstanceKey": f"card {NUMBER}", "externalFleetKey": "ErikaMusterfrau2026"}
    drive = activity("DRIVE", "02T07:00", "02T08:00", card=NUMBER)
    rest = activity("REST", "03T07:00", "03T08:00", vin=None, plate=None, card=NUMBER)
    packages = [
        package(*drive, externalPackageId="C_20260602_E_Musterfrau.ddd", sourceGroup=group),
        package(*drive, externalPackageId="again, for Mrs Musterfrau"),
        package(*rest, externalPackageId="Erika's rest", eventSource=own_source),
        package(event("04T07:00", card=None), externalPackageId="asked for by erika.musterfrau"),
        package(event("05T07:00", card="C5"), externalPackageId="Max Bleibt:2026-06-04"),
    ]
    office.events.load_master_data(PEOPLE)
    for each in packages:
        office.events.add_package(each)
    undone = office.events.add_package(package(event("06T07:00", card=NUMBER), externalPackageId="Erika Musterfrau"))
    office.undo_import(undone["importId"])
    import_request = plan.read_request(as_json(request(sourceGroup={"type": "FLEET", "name": "Erika Musterfrau"})))
    run = runs.begin(store, import_request, "clerk")
    assert len(traces(store)) == 4

    office.events.erase_driver("d-4", reason="Erika Musterfrau asked")
    assert traces(store) == set()
    kept = [None, None, None, "asked for by …", "Max Bleibt:2026-06-04", "…"]
    assert [each["externalPackageId"] for each in headers(store)] == kept

    assert [office.events.add_package(each)["stored"] for each in packages] == [0] * 5
    office.events.add_package(package(*drive, eventSource=source() | {"sourceKey": "Erika Musterfrau"}))
    assert (runs.begin(store, import_request, "clerk"), traces(store)) == (run, set())


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("Jörg Müller", "MÜLLER_JÖRG_0602.ddd", "…_0602.ddd"),
        ("Jörg Müller", "cardOfJörgMüller2026", "cardOf…2026"),
        ("张三", "司机张三的卡", "司机…的卡"),
        ("d-4", "depot:d-4:d-41:9ad4f", "depot:…:d-41:9ad4f"),
        ("12", "depot:12:2026-12-01", "depot:12:2026-12-01"),
    ],
)
def test_a_name_is_found_however_it_is_joined_and_a_short_id_only_as_a_word(name, text, left):
    assert Mentions(terms_of(name).__contains__).removed(text) == left


@pytest.fixture
def week(office):
    """The truck is organisation 20's, and drives 60 km in each hour that somebody is known to have it."""
    hers, his = {"card": NUMBER}, {"card": "C5"}
    inserted = [
        event(time, domain=CARD, kind=step, lifecycle=step, **hers)
        for time, step in (("03T06:00", "START"), ("03T18:00", "END"))
    ]
    days = {"02T06:00": 1000, "02T18:00": 1240, "03T06:00": 1240, "03T18:00": 1420, "04T06:00": 1420, "04T07:00": 1480}
    on_the_unit = [
        *readings(days, card=None),
        *activity("DRIVE", "02T07:00", "02T10:00", **hers),  # she changes organisations at 9
        *activity("DRIVE", "02T12:00", "02T13:00", **his),
        *inserted,
        *activity("DRIVE", "03T12:00", "03T13:00", **his),
        event("04T06:00", **hers),  # on the 4th only positions name her
        event("04T07:00", **hers),
    ]
    on_her_card = activity("DRIVE", "03T07:00", "03T09:00", vin=None, plate=None, **hers)
    packages = [package(*on_the_unit), package(*on_her_card, kind=CARD)]
    office.events.load_master_data(PEOPLE)
    for each in packages:
        office.events.add_package(each)
    return packages


def test_no_read_shows_what_stands_in_for_an_erased_driver(store, office, week):
    count = len(stored(store))
    office.events.erase_driver("d-4")
    assert cut(office, "driver") == {"": 360, "d-5": 120}
    assert [row["driver"] for row in office.events.drivers()] == ["d-5"]
    assert (len(stored(store)), {each["driver"] for each in stored(store)}) == (count - 2, {None, "d-5"})
    with store.engine.connect() as connection:
        stand_in = connection.exec_driver_sql("SELECT MIN(driver_key) FROM mileage_event WHERE vehicle_key = ''")
        with pytest.raises(NotFound):
            office.events.activities(stand_in.scalar_one(), "2026-06-01", "2026-06-30")


def test_erasing_drivers_leaves_each_organisations_km_and_hours_as_they_were(office, week):
    def report():
        return office.report("2026-06-01", "2026-06-30", by="organisation", merged=True)

    before = report()
    assert cut(office, "organisation") == {"12": 0, "13": 120, "14": 60 + 120 + 60, "15": 120}
    for driver in ("d-4", "d-5"):
        office.events.erase_driver(driver)
        assert report() == before
    for each in week:
        office.events.add_package(each)
    office.events.load_master_data(PEOPLE)
    assert report() == before


def test_the_end_of_a_drive_at_the_instant_when_the_card_passes_on_is_erased_with_its_start(store, office):
    cards = [{"driver": "d-5", "nation": "AT", "number": NUMBER, "from": "2026-06-02T08:00"}]
    office.events.load_master_data(PEOPLE | {"cards": PEOPLE["cards"] + cards})
    hers = [each | {"payload": "Erika"} for each in activity("DRIVE", "02T07:00", "02T08:00", card=NUMBER)]
    both = package(*hers, *activity("DRIVE", "02T08:00", "02T09:00", card=NUMBER))
    office.events.add_package(both)
    office.events.erase_driver("d-4")
    assert office.events.add_package(both)["stored"] == 0
    assert traces(store) == {NUMBER.lower()}
    assert cut(office, "driver", "driving_hours") == {"": 1, "d-5": 1}


def test_an_erased_name_leaves_trips_notes_acceptances_and_the_stops_of_jobs(store, office):
    office.events.load_master_data(PEOPLE)
    put(store, drive(10, at("2026-06-02T08:00")), "van")
    (trip,) = office.trips("2026-06-01", "2026-06-30")
    marked = office.mark_trip(trip["id"], "private", note="Erika Musterfrau went home")
    office.undo_correction(marked["id"])
    office.billing.accept("van", "2026-06-02", reason="Erika Musterfrau, private drive")
    errand = job(5, 900) | {"started_at": "2026-06-02T08:00"}
    for stop in errand["stops"]:
        stop["name"] = "Home of Erika Musterfrau"
    office.jobs.put("errand", errand)
    tend(store)

    office.events.erase_driver("d-4")
    assert traces(store) == set()
    (found,) = office.jobs.find()
    assert [stop["name"] for stop in found["stops"]] == ["Home of …"] * 2


def test_an_erasure_leaves_what_the_log_says_of_others(store, office):
    drivers = [{"id": "w1", "name": "王伟"}, {"id": "w2", "name": "王伟强"}, {"id": "D7", "name": "Max"}]
    office.events.load_master_data({"drivers": drivers, "organisations": [{"id": 1, "name": "Max Depot"}]})
    office.billing.assign("lorry", "Max Haulage", "2026-06-01", reason="王伟强 said so, and 王伟 too")
    office.set_vehicle("lorry", plate="B-D 7", reason="Max Haulage and Max Depot asked Max")
    office.set_vehicle("van", plate="B-D7", name="Max", reason="D7 has B-D 7")
    before = [line["what"] for line in office.log()]

    for driver in ("w1", "D7"):
        office.events.erase_driver(driver)
    lines = [line for line in office.log() if line["action"] != "erase"]
    assert [line["what"] for line in lines] == before
    reasons = {line["reason"] for line in lines if line["reason"]}
    assert reasons == {"王伟强 said so, and … too", "Max Haulage and Max Depot asked …", "… has B-D 7"}


def test_a_line_of_the_log_that_loses_the_name_loses_its_message_too(store, office, tmp_path):
    office.events.load_master_data(PEOPLE)
    for name in ("Erika Musterfrau.csv", "depot.csv"):
        (tmp_path / name).write_text(f"vehicle,group\nvan,{len(name)}\n")
        office.load_vehicles(tmp_path / name)

    def files_with_a_message():
        query = "SELECT what FROM mileage_log WHERE what_message IS NOT NULL ORDER BY id"
        with store.engine.connect() as connection:
            return [Path(what).name for what in connection.exec_driver_sql(query).scalars() if what.endswith(".csv")]

    assert files_with_a_message() == ["Erika Musterfrau.csv", "depot.csv"]
    office.events.erase_driver("d-4")
    assert files_with_a_message() == ["depot.csv"]
    assert traces(store) == set()

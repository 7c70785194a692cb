"""Plates, cards and organisations over time, the cuts that follow from them, and erasing a driver."""

import pytest
import sqlalchemy as sa

from mileage import Database
from mileage.core.errors import MileageError
from tests.drives import NOON, drive, put
from tests.events.making import CARD, JUNE, A, B, activity, cut, event, km, package, readings, stored

PLATES = [
    {"vin": A, "plate": "X-8", "nation": "AT", "until": "2026-06-03"},
    {"vin": B, "plate": "x 8", "nation": "at", "from": "2026-06-03", "until": "2026-06-05"},
]
PEOPLE = {
    "organisations": [{"id": 12, "name": "Alpine"}, {"id": 13, "parent": 12}, {"id": 14, "parent": 12}, {"id": 20}],
    "vehicles": [{"vin": A, "organisation": 20}],
    "drivers": [
        {"id": "d-4", "name": "Driver Four", "organisation": 13},
        {"id": "d-4", "organisation": 14, "from": "2026-06-02T09:00"},
    ],
    "cards": [{"driver": "d-4", "nation": "AT", "number": "C4"}],
}
only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_a_plates_events_and_km_move_when_the_master_data_arrives_and_back_when_it_is_undone(store, office):
    """B's odometer is 50 km above A's, which nobody drove."""
    days = {"02T06:00": 1000, "02T18:00": 1100, "03T06:00": 1150, "03T18:00": 1350, "06T06:00": 9000, "06T18:00": 9070}
    office.events.add_package(package(*readings(days, vin=None), kind=CARD))
    before = km(office)
    assert (list(before), len(stored(store, "X-8"))) == (["plate:AT:X8"], 6)
    entered = office.events.load_master_data({"vehicles": [*PLATES, {"vin": "other", "plate": "X-8", "nation": "D"}]})
    assert km(office) == {A: 100, B: 200, "plate:AT:X8": 70}
    assert {each["vehicle"] for each in entered["changes"]} == {A, B, "plate:AT:X8"}
    assert [each["vehicle"] for each in stored(store)] == [A, A, B, B, "plate:AT:X8", "plate:AT:X8"]
    assert [(row["plate"], row["alias"], row["from"]) for row in office.vehicles(vehicle=A)] == [
        ("X-8", "", ""),
        ("", "", "2026-06-03"),
    ]
    assert office.events.load_master_data({"vehicles": PLATES})["id"] is None

    by_hand = office.set_vehicle("third", plate="X8", start="2026-06-06")
    assert (km(office), len(by_hand["changes"])) == ({A: 100, B: 200, "third": 70}, 2)
    office.set_vehicle("truck", aliases=[B])
    assert km(office) == {A: 100, "truck": 200, "third": 70}
    office.unbind(B)
    with pytest.raises(MileageError, match="follows the register"):
        office.unbind("plate:AT:X8")
    for done in (by_hand, entered):
        office.undo_correction(done["id"])
    assert km(office) == before


@only_sqlite
def test_master_data_that_cannot_be_right_is_refused_whole(office):
    for data, told in [
        ({"drivers": [{"id": 1, "organization": 2}]}, r"drivers\[0\]: object contains unknown field organization"),
        ({"drivers": [{"id": 1, "from": "2026-06-02", "until": "2026-06-01"}]}, r"drivers\[0\]: until is excluded"),
        ({"vehicles": [{"vin": A, "plate": "1"}, {"vin": A, "plate": "2"}]}, r"vehicles\[1\]: an earlier row"),
        ({"organisations": [{"id": 1, "parent": 2}, {"id": 2, "parent": 1, "from": "2026-06-02"}]}, "under itself"),
    ]:
        with pytest.raises(MileageError, match=told):
            office.events.load_master_data(data)
    assert office.log() == []


@only_sqlite
def test_a_loan_ends_where_it_began_and_a_period_can_be_closed_later(office):
    def organisations(*rows):
        office.events.load_master_data({"vehicles": [{"vin": A, **row} for row in rows]})
        return cut(office, "organisation")

    office.events.add_package(
        package(*readings({f"0{day}T{hour}:00": 100 * (day + (hour > 12)) for day in (1, 2, 3) for hour in (10, 18)}))
    )
    assert organisations({"organisation": "a"}) == {"a": 300}
    assert organisations({"organisation": "b", "from": "2026-06-02", "until": "2026-06-03"}) == {"a": 200, "b": 100}
    assert organisations({"organisation": "a", "from": "2026-06-03", "until": "2026-06-03T14:00"}) == {
        "": 50,
        "a": 150,
        "b": 100,
    }


@only_sqlite
def test_activities_are_intervals_by_priority_with_gaps_filled_and_unmatched_ends_open(office):
    def intervals():
        found = []
        for row in office.events.activities("c4", "2026-06-02", "2026-06-02"):
            start = (row["start"] or "")[8:16]
            end = (row["end"] or "")[8:16]
            _provider, kind, *_ = row["source"].split()
            found.append((row["activity"], start, end, kind[0]))
        return found

    unit = [
        *activity("DRIVE", "02T06:00", "02T08:00"),
        *activity("DRIVE", "02T08:00", "02T09:00"),
        *activity("WORK", "02T10:00", None),
    ]
    card = [
        *activity("REST", "01T18:00", "02T06:00"),
        *activity("DRIVE", "02T06:00", "02T09:30"),
        *activity("WORK", "02T09:30", "02T11:00"),
        *activity("REST", None, "02T14:00"),
        *activity("DRIVE", "02T15:00", None),
        *activity("REST", "03T15:00", "03T16:00"),
    ]
    office.events.add_package(package(*unit))
    office.events.add_package(package(*card, kind=CARD))
    rest, ends = (
        ("REST", "01T18:00", "02T06:00", "D"),
        [("WORK", "02T09:30", "02T11:00", "D"), ("REST", "", "02T14:00", "D"), ("DRIVE", "02T15:00", "", "D")],
    )
    drives = (
        ("DRIVE", "02T06:00", "02T08:00", "V"),
        ("DRIVE", "02T08:00", "02T09:00", "V"),
        ("DRIVE", "02T09:00", "02T09:30", "D"),
    )
    assert intervals() == [rest, *drives, *ends]
    assert office.set_priority("driver_card", "vehicle_unit")["notes"] == []
    assert intervals() == [rest, ("DRIVE", "02T06:00", "02T09:30", "D"), *ends]
    assert cut(office, "driver", "driving_hours") == {"AT:C4": 3.5}


@pytest.fixture
def shift(office):
    """400 km between two readings: C4 drives for 3 h and C5 for 1 h. Then 100 km that nobody recorded."""
    crossing = {"domain": "BORDER_CROSSING", "countryLeft": "AT", "countryEntered": "DE"}
    four = [*activity("DRIVE", "02T07:00", "02T10:00", cardSlot="DRIVER"), *activity("REST", "02T10:00", "02T18:00")]
    inserted = [
        event(f"02T{hour}:00", None, card="C5", domain=CARD, kind=step, lifecycle=step)
        for hour, step in ((11, "START"), (14, "END"))
    ]
    places = [event("02T06:00", domain="PLACE", odometerKm=1000, country="AT"), event("02T08:00", **crossing)]
    places += [event("02T18:00", card=None, domain="PLACE", odometerKm=1400, country="DE")]
    places += [event("02T20:00", card=None, domain="PLACE", odometerKm=1500, country="CZ")]
    office.events.add_package(
        package(*(each | {"payload": {"raw": {"name": "Driver Four"}}} for each in four), *places)
    )
    five = activity("DRIVE", "02T12:00", "02T13:00", vin=None, plate=None, card="C5")
    office.events.add_package(
        package(*inserted, *five, *activity("DRIVE", "02T07:00", "02T10:00", vin=None), kind=CARD)
    )
    office.events.load_master_data(PEOPLE)
    office.adjust(A, "2026-06-02", 5, reason="yard")


@pytest.mark.usefixtures("shift")
def test_km_by_driver_organisation_and_country_add_up_to_the_report(office):
    assert km(office) == {A: 505}
    assert cut(office, "driver", total=True) == {"": 105, "AT:C5": 100, "d-4": 300, "total": 505}
    assert cut(office, "driver", "estimated_km") == {"": 0, "AT:C5": 100, "d-4": 300}
    assert cut(office, "driver", "driving_hours") == {"": 0, "AT:C5": 1, "d-4": 3}
    assert cut(office, "organisation") == {"12": 0, "13": 200, "14": 100, "20": 205}
    assert cut(office, "organisation", "subtree_km") == {"12": 300, "13": 200, "14": 100, "20": 205}
    assert cut(office, "organisation", "driving_hours") == {"12": 0, "13": 2, "14": 1, "20": 1}
    assert cut(office, "country") == {"": 105, "AT": 100, "DE": 300}
    assert cut(office, "country", "driving_hours") == {"": 0, "AT": 1, "DE": 3}


@only_sqlite
def test_a_short_drive_takes_no_more_of_a_silence_than_it_could_cover_and_dense_points_go_by_time(store, office):
    office.events.add_package(
        package(*readings({"02T06:00": 1000, "02T18:00": 1500}), *activity("DRIVE", "02T06:00", "02T06:30"))
    )
    assert cut(office, "driver") == {"": 434, "AT:C4": 66}
    put(store, drive(60, NOON), B, "yellowfox")
    named = [event(time, B, None, card) for time, card in (("02T12:00", "C6"), ("02T12:20", "C6"), ("02T12:30", "C7"))]
    office.events.add_package(package(*named, kind="TELEMATICS_PLATFORM", provider="YELLOWFOX"))
    assert cut(office, "driver", vehicle=B) == pytest.approx({"": 40, "AT:C6": 20}, abs=0.005)


@pytest.mark.usefixtures("shift")
def test_an_erased_driver_is_in_no_table_and_does_not_come_back_and_the_km_stay(store, office):
    def traces():
        metadata = sa.MetaData()
        metadata.reflect(store.engine)
        with store.engine.connect() as connection:
            rows = [str(row) for table in metadata.tables.values() for row in connection.execute(table.select())]
        return {word for word in ("AT:C4", '"C4"', ":C4", "d-4", "Driver Four") if any(word in row for row in rows)}

    alone = package(
        *activity("REST", "03T00:00", "03T09:00", vin=None, plate=None),
        *activity("DRIVE", "02T07:00", "02T10:00", vin=None),
        kind=CARD,
    )
    repeating = office.events.add_package(alone)
    count = len(stored(store))
    assert len(traces()) == 5
    erased = office.events.erase_driver("driver  four")
    assert (office.events.add_package(alone)["stored"], office.events.load_master_data(PEOPLE)["id"]) == (0, None)
    assert (traces(), len(stored(store)), km(office)) == (set(), count - 2, {A: 505})
    assert cut(office, "driver") == {"": 405, "AT:C5": 100}
    assert [row["driver"] for row in office.events.drivers()] == ["AT:C5"]
    with pytest.raises(MileageError, match="cannot be brought back"):
        office.undo_correction(erased["id"])
    office.undo_import(repeating["importId"] - 1)
    assert len(stored(store)) == count - 2 - 4
    assert len(office.report(*JUNE)) == 1


def test_an_organisation_that_is_only_referred_to_draws_a_note(office):
    data = {"organisations": [{"id": 12, "name": "A"}], "drivers": [{"id": n, "organisation": n} for n in (12, 99)]}
    assert office.events.load_master_data(data)["notes"] == ["No organisation has these ids yet: 99."]


def test_a_command_leaves_all_in_the_one_file_and_nothing_of_an_erased_driver(process, tmp_path):
    (tmp_path / "people.json").write_text('{"drivers": [{"id": "d-4", "name": "Driver Four"}]}')
    url = f"sqlite:///{tmp_path}/own.db"
    assert process("master-data", tmp_path / "people.json", MILEAGE_DATABASE_URL=url).returncode == 0
    assert b"Driver Four" in (tmp_path / "own.db").read_bytes()
    with Database(url) as office:
        office.events.erase_driver("d-4")
        assert [path.name for path in tmp_path.glob("own.db*") if b"Driver Four" in path.read_bytes()] == []

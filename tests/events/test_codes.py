"""Events in the codes of Regulation (EU) 2016/799 say the same as in words. What is not understood is refused."""

import pytest

from mileage.accounts.scope import EVERYTHING
from mileage.core import clock
from mileage.core.errors import BadRows, MileageError
from mileage.core.nations import nation_code
from mileage.reports.fleet import fleet
from tests.events.making import CARD, JUNE, A, activity, card_use, cut, event, km, package, readings, stored

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
DAY = {"02T06:00": 1000, "02T10:00": 1300}
FIRST, RENEWED, REPLACED = "DF00001234567800", "DF00001234567801", "DF00001234567811"


def test_a_nation_is_the_same_as_a_sign_an_iso_code_a_number_or_a_name(database_url):
    spellings = {
        "AT": ["A", "a ", "AT", "AUT", 1, "1", "01", "Austria", "奥地利"],
        "DE": ["D", "DEU", 13],
        "FR": ["F", "FR", 0x11],
        "FO": ["FO", 0x14],
        "GB": ["UK", "GB", "GBR", 0x15],
        "PL": ["PL", 0x28],
        "SI": ["SLO", "SVN", 0x2E],
        "SK": ["SK", "SVK", 0x2D],
        "EE": ["EST", 0x10],
        "RS": ["SRB", 0x35],
        "CN": ["CHN", "China"],
        "WLD": ["WLD", 255],
        "": [None, "", " ", "UNK", 0],
    }
    for code, given in spellings.items():
        assert [nation_code(each) for each in given] == [code] * len(given)
    for unknown in ("XX", "Q", "040", 276, 99, -1, "1.5", "ZZ"):
        with pytest.raises(MileageError, match=f"'{unknown}' is no nation"):
            nation_code(unknown)


@pytest.mark.parametrize("nation", ["A", 1, "AUT"])
def test_a_card_and_a_unit_that_write_the_nation_differently_tell_of_one_truck_and_one_driver(store, office, nation):
    office.events.add_package(package(*readings(DAY, vin=None, nation=nation), kind=CARD))
    office.events.add_package(package(*readings(DAY)))
    assert (km(office), cut(office, "driver")) == ({A: 300}, {"AT:C4": 300})
    assert len({each["eventSignatureHash"] for each in stored(store)}) == 2
    office.events.load_master_data({"cards": [{"driver": "d-4", "nation": nation, "number": "C4"}]})
    assert cut(office, "driver") == {"d-4": 300}
    assert len(stored(store, driver="A:C4")) == 4


@pytest.mark.parametrize("drive", [3, "3", "DRIVING", "driving", "Drive"])
def test_driving_counts_under_each_of_its_names(office, drive):
    doing = [*activity(drive, "02T06:00", "02T09:00"), *activity(0, "02T09:00", "02T09:30")]
    office.events.add_package(package(*readings(DAY), *doing, *activity(2, "02T09:30", "02T10:00")))
    assert cut(office, "driver", "driving_hours") == {"AT:C4": 3}
    assert [row["activity"] for row in office.events.activities("C4", *JUNE)] == ["DRIVE", "BREAK_REST", "WORK"]


@pytest.mark.parametrize(("first", "second"), [(0, 1), ("0", "1"), ("driver", "co-driver"), ("SLOT_1", "SLOT_2")])
def test_a_crews_km_go_to_the_drivers_slot(office, first, second):
    beside = card_use("02T05:55", "02T10:00", card="C1", cardSlot=second)
    at_the_wheel = card_use("02T06:00", "02T10:00", card="C4", cardSlot=first)
    office.events.add_package(package(*readings(DAY, card=None), *beside, *at_the_wheel))
    assert cut(office, "driver") == {"AT:C4": 300}


def test_what_is_not_understood_is_refused_by_name(store, office):
    for bad, told in [
        (activity("LENKEN", "02T06:00", None)[0], "eventType: 'LENKEN' is no activity"),
        (activity(4, "02T06:00", None)[0], "eventType: '4' is no activity"),
        (activity(-3, "02T06:00", None)[0], "eventType: '-3' is no activity"),
        (event("02T06:00", kind="9"), "eventType: '9' is no type"),
        (event("02T06:00", domain="1st"), "eventDomain: it must be a word"),
        (card_use("02T06:00", "02T07:00", cardSlot=2)[0], "'2' is no slot"),
        (card_use("02T06:00", "02T07:00", cardSlot="left")[0], "'left' is no slot"),
        (card_use("02T06:00", "02T07:00", cardSlot="?")[0], r"'\?' is no slot"),
        (event("02T06:00", nation="???"), r"'\?\?\?' is no nation"),
        (event("02T06:00", vin=None, plate="???", odometerKm=5), r"vehicleRef: '\?\?\?' names no vehicle"),
        (event("02T06:00", domain="DRIVER_CARD", lifecycle="IN"), "lifecycle: 'IN' is none of"),
        (event("02T06:00", nation="XX"), "vehicleRef: 'XX' is no nation"),
        (event("02T06:00", nation="XX", plate=None), "driverRef: 'XX' is no nation"),
        (event("02T06:00", domain="PLACE", country=99), "'99' is no nation"),
        (event("02T06:00", latitude=47800, longitude=13030), "47800, 13030 is no position"),
        (event("02T06:00", latitude=4512, longitude=1303), "4512, 1303 is no position"),
    ]:
        with pytest.raises(BadRows, match=told):
            office.events.add_package(package(bad))
    with pytest.raises(MileageError, match=r"cards\[0\]: 'XX' is no nation"):
        office.events.load_master_data({"cards": [{"driver": "d-4", "nation": "XX", "number": "C4"}]})
    assert stored(store) == []


def test_positions_in_degrees_and_minutes_are_converted_and_unknown_values_cost_nothing_else(store, office):
    office.events.add_package(
        package(
            event("02T06:00", latitude=8388607, longitude=8388607, odometerKm=1000),
            event("02T08:00", latitude=38300, longitude=-9060, odometerKm=1150),
            event("02T09:00", latitude=38450, longitude=-9075, odometerKm=16777215),
        )
    )
    (truck,) = fleet(store, EVERYTHING, clock.now_ms()).vehicles
    assert (truck.lat, truck.lon) == (38.75, -9.125)
    office.events.add_package(package(event("02T10:00", odometerKm=1200)))
    (day,) = office.report(*JUNE)
    assert (day["distance_km"], day["quality"]) == (200, "GOOD")


def test_what_a_unit_fills_in_for_an_unknown_vin_or_no_card_names_nobody(office):
    unset = {"vin": "?" * 17, "card": "0" * 16}
    office.events.add_package(package(*readings(DAY, **unset), *readings(DAY, plate="Y-9", **unset)))
    office.events.add_package(package(event("02T11:00", latitude=8388607, odometerKm=1310, **unset)))
    assert (km(office), cut(office, "driver")) == ({"plate:AT:X8": 310, "plate:AT:Y9": 300}, {"": 610})


def test_the_positions_on_a_co_drivers_card_do_not_make_the_km_theirs(office):
    office.events.add_package(package(*readings(DAY), *activity(1, *DAY, cardSlot=1), kind=CARD))
    assert cut(office, "driver") == {"": 300}


def shift(day, card, from_km):
    ends = {f"{day}T06:00": from_km, f"{day}T10:00": from_km + 100}
    return package(*readings(ends, card=card), *activity("DRIVE", *ends, card=card))


def test_a_renewed_card_is_the_same_driver_even_after_the_old_one_has_run_out(store, office):
    for day, card, from_km in [("02", FIRST, 1000), ("03", RENEWED, 1100), ("04", REPLACED, 1200)]:
        office.events.add_package(shift(day, card, from_km))
    assert cut(office, "driver") == {f"AT:{FIRST}": 300}

    office.events.load_master_data(
        {
            "drivers": [{"id": "d-4", "name": "Driver Four"}],
            "cards": [{"driver": "d-4", "number": FIRST, "until": "2026-06-03"}],
        }
    )
    assert cut(office, "driver") == {"d-4": 300}
    assert [row["driver"] for row in office.events.drivers()] == ["d-4"]
    assert len(office.events.activities(RENEWED, *JUNE)) == 3

    office.events.load_master_data({"cards": [{"driver": "d-5", "nation": "A", "number": REPLACED}]})
    assert cut(office, "driver")["d-5"] >= 100


def test_erasing_a_driver_reaches_renewed_cards_also_those_that_come_later(store, office):
    office.events.load_master_data(
        {
            "organisations": [{"id": 12, "name": "Alpine"}],
            "drivers": [{"id": "d-4", "organisation": 12}],
            "cards": [{"driver": "d-4", "nation": "AT", "number": FIRST}],
        }
    )
    office.events.add_package(shift("02", FIRST, 1000))
    office.events.add_package(shift("03", RENEWED, 1100))
    office.events.erase_driver("d-4")
    assert cut(office, "organisation") == {"12": 200}
    office.events.add_package(shift("04", REPLACED, 1200))
    assert (cut(office, "driver"), office.events.drivers()) == ({"": 300}, [])
    assert FIRST[:14] not in str(stored(store))

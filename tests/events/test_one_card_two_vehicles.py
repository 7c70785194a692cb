"""A unit that sends only the VIN and a card that sends only the plate, for a shift of 300 km in 4 hours."""

from itertools import permutations

import pytest

from mileage.findings import updating
from tests.events.making import CARD, A, activity, card_use, cut, km, package

PLATE = "plate:AT:X8"
UNIT = {"plate": None}
ON_CARD = {"vin": None}


def use(who, start="02T06:00", end="02T10:00", from_km=1000):
    inserted, withdrawn = card_use(start, end, **who)
    inserted["eventDetails"]["attributes"] = {"odometerKm": from_km}
    withdrawn["eventDetails"]["attributes"] = {"odometerKm": from_km + 300}
    return [inserted, withdrawn]


def drive(who, start="02T06:00", end="02T10:00"):
    return activity("DRIVE", start, end, **who)


def in_two(office):
    return {each["vehicle"]: each["km"] for each in office.billing.findings() if each["kind"] == "two_vehicles"}


def test_they_are_one_vehicle_while_their_events_match(store, office):
    office.events.add_package(package(*use(ON_CARD), *drive(ON_CARD), kind=CARD))
    unit = office.events.add_package(package(*use(UNIT), *drive(UNIT)))
    assert (km(office), cut(office, "driver", "driving_hours"), in_two(office)) == ({A: 300}, {"AT:C4": 4}, {})
    office.undo_import(unit["importId"])
    assert km(office) == {PLATE: 300}


def test_times_that_differ_open_a_finding_until_the_register_ties_them(store, office):
    office.events.add_package(package(*use(UNIT)))
    office.events.add_package(package(*use(ON_CARD, "02T07:00", "02T11:00"), kind=CARD))
    assert (km(office), in_two(office)) == ({A: 300, PLATE: 300}, {A: 225, PLATE: 225})
    entered = office.events.load_master_data({"vehicles": [{"vin": A, "plate": "X-8"}]})
    assert (list(km(office)), in_two(office)) == ([A], {})
    office.undo_correction(entered["id"])
    assert in_two(office) == {A: 225, PLATE: 225}
    assert list(updating.rebuild(store)) == []


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
class TestOnSqlite:
    @pytest.mark.parametrize("order", list(permutations(range(4)))[::5])
    def test_odometers_that_differ_keep_them_apart_in_any_order(self, store, office, order):
        packages = [
            package(*drive(UNIT)),
            package(*drive(ON_CARD), kind=CARD),
            package(*use(UNIT)),
            package(*use(ON_CARD, from_km=50_000), kind=CARD),
        ]
        for index in order:
            office.events.add_package(packages[index])
            in_two(office)
        assert (km(office), in_two(office)) == ({A: 300, PLATE: 300}, {A: 300, PLATE: 300})

    def test_activities_alone_open_the_finding_and_their_undo_closes_it(self, store, office):
        office.events.add_package(package(*use(UNIT)))
        assert in_two(office) == {}
        other = office.events.add_package(package(*drive(ON_CARD, "02T07:00", "02T08:00"), kind=CARD))
        assert in_two(office) == {A: 75}
        office.undo_import(other["importId"])
        assert in_two(office) == {}

    def test_a_driver_who_changes_vehicles_ties_nothing_and_is_no_finding(self, store, office):
        office.events.add_package(package(*use(UNIT), *activity("REST", "02T15:00", "02T20:00", **UNIT)))
        later = [*use(ON_CARD, "02T09:58", "02T14:00"), *activity("REST", "02T15:00", "02T20:00", **ON_CARD)]
        office.events.add_package(package(*later, kind=CARD))
        assert (km(office), in_two(office)) == ({A: 300, PLATE: 300}, {})

    def test_a_plate_that_lacks_only_its_nation_is_tied_too(self, store, office):
        on_card = use(ON_CARD)
        for each in on_card:
            each["vehicleRef"]["vehicleRegistration"]["nation"] = None
        office.events.add_package(package(*use({})))
        office.events.add_package(package(*on_card, kind=CARD))
        assert km(office) == {A: 300}

    @pytest.mark.parametrize(("nation", "number"), [(None, "DF00001234567800"), ("A", "DF000012345678")])
    def test_a_card_that_two_sources_spell_differently_opens_the_finding(self, store, office, nation, number):
        office.events.add_package(package(*use(ON_CARD | {"card": "DF00001234567800"}), kind=CARD))
        assert in_two(office) == {}
        office.events.add_package(package(*use(UNIT | {"card": number, "nation": nation})))
        assert in_two(office) == {A: 300, PLATE: 300}

"""Packages on their way in: what is kept, what is refused, and that no order, repeat or kill changes the result."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from mileage.accounts import tokens
from mileage.api.database import using
from mileage.core.errors import BadRows, Conflict, MileageError
from scripts.stack import wait_for
from tests.drives import km_by_day
from tests.events.making import CARD, JUNE, A, B, event, km, package, readings, stored
from tests.web.test_writes import client

ROUTE = "/api/eventhub/acquisition/packages"


def test_the_route_keeps_each_sources_record_as_it_came_and_can_show_a_shared_one_once(store, database_url, serve):
    unit = event("02T08:00", latitude=47.8, longitude=13.0, odometerKm=120500, own={"x": 1})
    unit |= {"payload": {"raw": {"n": 10**30}}, "extra": "kept"}
    card = event("02T08:00", vin=None, odometerKm=120500) | {"occurredAt": "2026-06-02T00:00:00Z"}
    with client(serve(database_url).web, tokens.create(store, "hub", tokens.Role.WRITE)) as api:

        def post(body):
            return api.post(api.base_url.join(ROUTE), json=body)

        def items(**query):
            return api.get("events", params={"from": "2026-06-02", "to": "2026-06-02"} | query).json()["items"]

        replies = [post(each).json() for each in (package(card, kind=CARD), package(unit, unit), package(unit))]
        assert [
            [each[name] for name in ("packageId", "status", "received", "stored", "repeated")] for each in replies
        ] == [
            [1, "done", 1, 1, 0],
            [2, "done", 2, 1, 1],
            [3, "done", 1, 0, 1],
        ]
        first, second = sorted(items(vehicle=A), key=lambda each: each["packageId"])
        assert (first.items() >= card.items(), second.items() >= unit.items()) == (True, True)
        assert [each["eventSource"]["sourceKind"] for each in (first, second)] == [CARD, "VEHICLE_UNIT"]
        assert first["eventSignatureHash"] == second["eventSignatureHash"]
        assert first["sourceRecordKeyHash"] != second["sourceRecordKeyHash"]
        assert items(vehicle="x 8", once=True) == [second]
        api.post("priorities", json={"sources": ["driver_card"]})
        assert items(once=True) == [first]
        assert items(vehicle=B) == items(family="PLACE") == items(**{"from": "2026-06-03", "to": "2026-06-03"}) == []

        other = post(package(unit, tenantKey="lowland"))
        bad = post(package(unit, unit | {"occurredAt": "soon"}))
        assert (other.status_code, "'alpine'" in other.text, "'lowland'" in other.text) == (409, True, True)
        assert (bad.status_code, bad.json()["rows"][0]["index"], "occurredAt" in bad.text) == (422, 1, True)
        large = api.post(
            api.base_url.join(ROUTE), content=b" " * (33 << 20), headers={"Content-Type": "application/json"}
        )
        assert large.status_code == 413
        assert [each["stored"] for each in api.get("packages").json()["items"]] == [0, 1, 1]


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_bad_event_is_named_by_its_index_and_field_and_nothing_is_stored(store, office):
    good = event("02T08:00", odometerKm=5)
    for bad, told in [
        (good | {"occurredAt": "2026-06-02T08:00:00"}, "occurredAt: it must be a time such as"),
        (good | {"occurredAt": "1999-06-02T08:00:00Z"}, "occurredAt: the time"),
        (good | {"occurredAt": "2099-06-02T08:00:00Z"}, "occurredAt: the time is"),
        ({name: value for name, value in good.items() if name != "eventType"}, "eventType: it is missing"),
        (good | {"externalSourceEventId": " "}, "externalSourceEventId: it is empty"),
        (good | {"driverRef": None, "vehicleRef": {}}, "vehicleRef: an event needs"),
        (event("02T08:00", vin="a\0b"), "vehicleRef: the vehicle"),
        (event("02T08:00", latitude=91, longitude=0), "eventDetails.attributes: 91, 0 is no position"),
        (event("02T08:00", latitude=9), "eventDetails.attributes: a position needs both"),
        (event("02T08:00", odometerKm="far"), "eventDetails.attributes.odometerKm: expected"),
        (event("02T08:00", domain="SPEEDING", maxSpeedKmh=-1), "eventDetails.attributes.maxSpeedKmh: expected"),
        (event("02T08:00", domain="BORDER_CROSSING", countryLeft=[5]), "eventDetails.attributes.countryLeft: expected"),
        (event("02T08:00", domain="DRIVER_ACTIVITY", kind="WORK"), "lifecycle: an activity's must be START or END"),
        (good | {"payload": nested(32)}, "payload: an event may be nested 32 deep"),
        (good | {"payload": "x" * 70_000}, "payload: an event may be 64 KB"),
        (7, "expected object"),
    ]:
        with pytest.raises(BadRows, match=f"^event 1: {told}"):
            office.events.add_package(package(good, bad))
    for body, told in [
        (package(good, eventFamily="FUEL"), "package.eventFamily: invalid enum"),
        (package(good, importScope={"type": "SOURCE_ORGANISATION_SUBTREE"}), "package.importScope: rootSource"),
        (package(*[0] * 50_001), "50,000 is the most"),
        (b"[" * 100_000, "expected object"),
        (b'{"x":' + b"[" * 100_000, "nested too deeply"),
        (json.dumps(package(good | {"payload": "\ud800"})).encode(), "not JSON in UTF-8"),
        (json.dumps(package(good | {"payload": "é"}), ensure_ascii=False).encode("latin-1"), "not JSON in UTF-8"),
    ]:
        with pytest.raises(MileageError, match=told):
            office.events.add_package(body)
    assert (stored(store), office.imports()) == ([], [])
    assert office.events.add_package(package(good | {"payload": nested(31)}, tenantKey="other"))["stored"] == 1
    with pytest.raises(Conflict):
        office.events.add_package(package())


def test_a_few_readings_in_whole_km_bill_their_differences_and_a_short_day_is_only_fair(office):
    at = {"latitude": 47.8, "longitude": 13.0}
    office.events.add_package(package(*readings({"02T06:00": 1000, "02T16:00": 1480, "03T06:00": 1480}, **at)))
    office.events.add_package(
        package(*readings({"02T09:10": 1215, "02T16:00": 1480, "03T09:00": 1483}, vin=None), kind=CARD)
    )
    assert [(row["vehicle"], row["source"], row["odometer_km"], row["quality"]) for row in office.report(*JUNE)] == [
        (A, "tachograph", 480, "GOOD"),
        (A, "tachograph", 3, "FAIR"),
    ]
    assert "whole kilometres" in office.report(*JUNE)[1]["reasons"]
    assert office.distance(A, "2026-06-02T06:00", "2026-06-02T09:10")["distance_km"] == 215


def test_an_undone_package_leaves_what_another_repeated_and_can_be_sent_again(store, office):
    first, second, third = readings({"02T06:00": 1000, "02T09:00": 1200, "02T12:00": 1300})
    one = office.events.add_package(package(first, second, third))
    two = office.events.add_package(package(first, second))
    changed = office.events.add_package(
        package(third | {"eventDetails": {"type": "POSITION", "attributes": {"odometerKm": 1400}}})
    )
    assert (changed["repeated"], "in package 1" in changed["notice"], km(office)) == (1, True, {A: 300})
    with pytest.raises(MileageError, match="of packages"):
        office.add_points([{"vehicle": A, "time": "2026-06-02T08:00", "odometer_km": 1}], replace=one["importId"])
    assert office.undo_import(one["importId"])["held_by"] == [{"import": two["importId"], "points": 2}]
    assert ([each["packageId"] for each in stored(store)], km(office)) == ([2, 2], {A: 200})
    office.undo_import(two["importId"])
    assert (stored(store), km(office), office.vehicles(vehicle=A)[0]["plate"]) == ([], {}, "")
    assert (office.events.add_package(package(first, third))["stored"], km(office)) == (2, {A: 300})


def history():
    """A has the plate on the 1st to the 3rd, with 100 km a day; then B, with 150. Only the card saw evenings."""
    packages = []
    for day in range(1, 7):
        vin, start = (A, 1000 + 100 * day) if day < 4 else (B, 1000 + 150 * day)
        morning, evening = {f"0{day}T06:00": start}, {f"0{day}T18:00": start + (100 if day < 4 else 150)}
        packages += [package(*readings(morning, vin=vin)), package(*readings(morning | evening, vin=None), kind=CARD)]
    return packages


def outcome(store):
    events = [{name: value for name, value in each.items() if name != "packageId"} for each in stored(store)]
    return events, {key: value for key, value in km_by_day(store).items() if value}


PACKAGES_A_DAY = 2
WANTED = {(A if day < 4 else B, f"2026-06-0{day}"): 100 if day < 4 else 150 for day in range(1, 7)}


@pytest.mark.parametrize("seed", range(3))
def test_packages_in_any_order_repeated_or_undone_give_the_same_events_and_km(store, office, seed, opened, tmp_path):
    chance = random.Random(seed)
    packages = history()
    morning_of_the_3rd = packages[2 * PACKAGES_A_DAY]
    wrong = package(*readings({"02T05:00": 7000}, vin="wrong"), *morning_of_the_3rd["events"])
    mixed = [*packages, *chance.sample(packages, 4), wrong]
    undone = 0
    chance.shuffle(mixed)
    for each in mixed:
        number = office.events.add_package(each)["importId"]
        undone = number if each is wrong else undone
    office.undo_import(undone)
    plain = opened(f"sqlite:///{tmp_path}/plain.db")
    for each in packages:
        using(plain).events.add_package(each)
    assert outcome(store) == outcome(plain)
    assert (outcome(store)[1], len(stored(store, B))) == (WANTED, 9)


def test_packages_sent_at_once_and_cut_off_by_a_kill_are_each_stored_whole_and_once(store, database_url, serve):
    token = tokens.create(store, "hub", tokens.Role.WRITE)
    packages = history()
    for number, each in enumerate(packages):
        each["events"] += (event("09T08:00", None, None, f"{number}-{card}", "PLACE") for card in range(300))

    def send(body):
        with suppress(httpx.TransportError), client(server.web, token) as api:
            return api.post(api.base_url.join(ROUTE), json=body).raise_for_status().json()["stored"]

    with ThreadPoolExecutor(6) as pool:
        server = serve(database_url)
        cut_off = pool.map(send, packages)
        wait_for("a package", lambda: using(store).imports(), every_s=0.005)
        server.kill()
        assert None in list(cut_off)
        before = len(stored(store))
        assert before // 300 == len(using(store).imports()) < 12
        server = serve(database_url)
        assert sum(pool.map(send, packages * 2)) + before == len(stored(store)) == 12 * 300 + 18
    assert outcome(store)[1] == WANTED


@pytest.mark.parametrize("name", ["odometerKM", "OdometerKm", "odometer_km"])
def test_an_attribute_counts_in_any_letter_case(office, name):
    office.events.add_package(package(event("02T08:00", **{name: 1000}), event("02T10:00", **{name: 1120})))
    assert km(office) == {A: 120}

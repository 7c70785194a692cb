"""Who sees where a private trip went."""

import pytest

from mileage.accounts import tokens
from mileage.accounts.roles import Role
from tests.drives import drive, put, sound
from tests.timeline.cuts import EVER, band, geojson
from tests.web.test_writes import client

PERIOD = {"from": "2026-06-01", "to": "2026-06-30"}
PLACES = ("start_lat", "start_lon", "start_zone", "end_lat", "end_lon", "end_zone")


def test_a_private_trips_places_and_note_are_only_for_a_token_that_may_write(store, office, database_url, serve):
    put(store, drive(10, odometer=sound), "van")
    office.load_zones(geojson(clinic=[band(-1, 11)]))
    office.billing.assign("van", "Acme", "2026-05-01")
    office.mark_trip(office.trips(*EVER)[0]["id"], "private", note="the dentist")
    web = serve(database_url).web
    holders = [
        (Role.READ, None, False),
        (Role.WRITE, "ACME", False),
        (Role.CLERK, None, True),
        (Role.WRITE, None, True),
    ]
    for number, (role, customer, sees) in enumerate(holders):
        with client(web, tokens.create(store, f"token-{number}", role, customer)) as asking:
            (row,) = asking.get("trips", params=PERIOD).json()["items"]
            (drawn,) = asking.get("trips", params=PERIOD | {"format": "geojson"}).json()["features"]
            logbook = asking.get("trips", params=PERIOD | {"format": "csv"}).text
            log = asking.get("log").text
        assert [bool(row[name]) for name in (*PLACES, "note")] == [sees] * 7
        assert (drawn["properties"], bool(drawn["geometry"])) == (row, sees)
        assert ("dentist" in logbook, "clinic" in logbook, "dentist" in log) == (sees, sees, False)
        kept = [row[name] for name in ("purpose", "distance_km", "odometer_start_km", "odometer_end_km")]
        assert kept == ["private", 10, pytest.approx(1000), pytest.approx(1010)]

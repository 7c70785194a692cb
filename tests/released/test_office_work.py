"""What a release stored of a month of office work opens whole, and the work can go on. `office/work.txt` has the work.

`lorry` drives 120 km from 08:00 on 10 June. `bus` has sent 14 live points, a km apart, of which 6 are in the journal.
"""

import json
import shlex
import time

import pytest
import sqlalchemy as sa

from mileage.accounts import tokens
from mileage.api.database import using
from mileage.core.point import Terminal
from mileage.days import day_schema
from mileage.days.day import MARK
from mileage.db.database import transaction
from mileage.vehicles.terminals import new_terminals
from tests import reference
from tests.drives import at, drive, km_by_day, put
from tests.released.test_stored_formats import HERE, restore
from workers.jetstream import stream

RELEASES = pytest.mark.parametrize("release", sorted(path.parent.name for path in HERE.glob("*/mysql-answers.json")))


def as_far_as(now, then):
    """`now` without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_far_as(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [as_far_as(*pair) for pair in zip(now, then, strict=True)]
    return now


def as_logbook(rows):
    """The release gave out these ids after its database was kept. It also listed each adjustment at its day's end."""
    trips = [row | {"id": None} for row in rows if row["kind"] != "adjustment"]
    return {"trips": trips, "adjusted_km": sum(row["distance_km"] for row in rows if row["kind"] == "adjustment")}


@pytest.fixture
def restored(release, database_url, opened):
    restore(release, database_url)
    return opened(database_url)


@RELEASES
def test_every_listing_and_statement_is_as_the_release_gave_it(release, database_url, mileage):
    restore(release, database_url)
    database = sa.make_url(database_url).get_backend_name()
    for question, then in json.loads((HERE / release / f"{database}-answers.json").read_text()).items():
        done = mileage(*shlex.split(question), "--format", "json", MILEAGE_DATABASE_URL=database_url)
        assert then, question
        now = json.loads(done.stdout)
        if question.startswith("trips"):
            now, then = as_logbook(now), as_logbook(then)
        assert as_far_as(now, then) == then, question


@RELEASES
def test_a_live_day_goes_on_from_its_save_and_the_journal(restored):
    with restored.engine.connect() as connection:
        assert connection.scalar(sa.select(day_schema.days.c.state).filter_by(vehicle_key="bus"))[:1] == MARK
    track = drive(20, at("2026-06-20T08:00"), odometer=lambda km: 300 + km, every_s=60)
    assert put(restored, track, "bus").new == 7
    assert km_by_day(restored)["bus", "2026-06-20"] == 20
    assert reference.actual_table(restored.engine)["2026-06-20", "bus"]["accepted_points"] == 21
    changes = using(restored).changes()["items"]
    assert [each["distance_km"] for each in changes if each["vehicle"] == "bus"][-1] == 20


@RELEASES
def test_a_closed_month_is_adjusted_when_a_released_correction_is_undone(restored):
    """North had the first 60 km, and a reading settled more."""
    office = using(restored)
    june = office.billing.statement("2026-06", "North")
    assert office.billing.statement("2026-07", "North")["lines"] == []
    (settling,) = [line["id"] for line in office.log() if line["action"] == "settle"]
    office.undo_correction(settling)
    (adjustment,) = office.billing.statement("2026-07", "North")["lines"]
    assert june["total_km"] + adjustment["km"] == 60
    assert office.billing.statement("2026-06", "North") == june


@RELEASES
def test_a_released_token_still_says_who_holds_it(restored):
    holder = tokens.holder(restored, b"mileage_" + b"00" * 32)
    assert (holder.name, holder.role, holder.customer) == ("portal", "read", "NORTH")


@RELEASES
def test_the_terminals_that_reported_to_a_release_are_admitted(restored):
    listed = [(row["protocol"], row["status"]) for row in using(restored).terminals()]
    assert sorted(listed) == [("gb32960", "admitted"), ("jt808", "admitted"), ("jt808", "admitted")]


@RELEASES
def test_no_stranger_takes_the_place_of_a_released_terminal_that_has_no_identity(restored):
    """The phone's points came from a file. The other terminal does not connect for 31 days."""
    office = using(restored)
    (vin,) = [row["sender"] for row in office.terminals() if row["protocol"] == "gb32960"]
    later_ms = int(time.time() * 1000) + 31 * 86_400_000
    strangers = Terminal("jt808", "jt808:13900000009", "device:EVIL"), Terminal("gb32960", vin, "iccid:8986666")
    with transaction(restored.engine) as connection:
        assert [new_terminals.meet(connection, each, later_ms).is_held for each in strangers] == [True, True]


def test_a_released_message_in_nats_decodes():
    message = b"mileage\x01" + bytes.fromhex("9193a174c4016bc40176")
    assert stream.unpacked(message) == [("t", b"k", b"v")]

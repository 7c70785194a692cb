"""One vehicle under several spellings, one point by several routes, and keys that the JT808 table cannot hold."""

import json
import time
from datetime import date
from pathlib import Path

import pytest
from msgspec import structs

from mileage.accounts.scope import EVERYTHING
from mileage.days import upkeep
from mileage.reports.explain import explain
from scripts.stack import new_database
from tests import reference
from tests.db.test_schema import THEIR_TABLE, sql
from tests.drives import NOON, VIN, as_csv, bind, days, drive, km_by_day, put, records, reported, sound
from tests.released.test_stored_formats import restore

TRACK = drive(10, odometer=sound)
JUNE_2 = date(2026, 6, 2)
DAY_MS = 86_400_000
UUID = "123e4567-e89b-12d3-a456-426614174000"


def with_status(points, status):
    return [structs.replace(each, status=status) for each in points]


@pytest.mark.parametrize("spellings", [("0139", "139", "00139"), ("139", "0139", "139")])
def test_a_phone_is_one_vehicle_however_it_is_padded_and_keeps_its_first_spelling(store, spellings):
    for phone, points in zip(spellings, (TRACK[:30], TRACK[20:], drive(5, NOON + DAY_MS, 12, sound)), strict=True):
        put(store, points, f"jt808:{phone}")
    key = f"jt808:{spellings[0]}"
    assert km_by_day(store) == {(key, "2026-06-02"): 10, (key, "2026-06-03"): 7}
    assert explain(store, EVERYTHING, "jt808:000139", JUNE_2).key.vehicle == key


def test_rows_that_spell_a_phone_two_ways_keep_their_order(mileage):
    rows = [row | {"vehicle": "jt808:" + "0" * (number % 2) + "139"} for number, row in enumerate(records(TRACK))]
    Path("a.csv").write_text(as_csv(rows))
    mileage("import", "a.csv", "--source", "jt808")
    (row,) = json.loads(mileage("explain", "jt808:139", "2026-06-02", "--format", "json").stdout)["jt808"]
    assert (row["accepted_points"], row["out_of_order_points"]) == (61, 0)
    assert [day["distance_km"] for day in reported(mileage, "--vehicle", "jt808:0139")] == [10]


def test_spellings_that_a_release_stored_keep_answering(opened, database_url):
    restore("87beff2", database_url)
    names = ("0139", "0140", "140")
    sql(database_url, *(f"INSERT INTO mileage_vehicle VALUES ('JT808:{name}', 'jt808:{name}')" for name in names))
    store = opened(database_url)
    for phone in ("139", "0140", "140"):
        put(store, TRACK, f"jt808:{phone}")
    assert [row["vehicle"] for row in days(store) if row["vehicle"].startswith("jt808:")] == [
        f"jt808:{n}" for n in names
    ]


@pytest.mark.parametrize("order", [1, -1], ids=["gateway first", "file first"])
@pytest.mark.parametrize("batched", [False, True])
def test_a_file_repeats_what_the_gateway_delivered_whatever_the_status_word(store, order, batched):
    plain = drive(10)
    plain[30] = structs.replace(plain[30], lon_e7=1_200_010_000)  # 96 m off the road, and the terminal says so
    delivered = [*with_status(plain[:30], 0x40003), *with_status(plain[30:31], 1), *with_status(plain[31:], 0x40003)]
    first, second = [delivered, plain][::order]
    batches = [first + second] if batched else [first, second]
    for points in batches:
        put(store, points)
    assert [(row["points"], row["distance_km"]) for row in days(store)] == [(61, 10)]
    assert reference.actual_table(store.engine) == reference.expected_table(records(plain, VIN))


def test_a_point_counts_once_under_a_phone_and_its_vin(store):
    put(store, with_status(TRACK, 2))
    bind(store, "139", JUNE_2, VIN)
    put(store, TRACK, "jt808:139")
    assert [row["points"] for row in days(store)] == [61]


def test_a_long_id_is_a_vehicle_with_no_vin_in_the_jt808_table(store, database_url, mileage):
    put(store, TRACK[:30], UUID)
    bind(store, "139", JUNE_2, UUID)
    put(store, TRACK[30:], "jt808:139")
    assert km_by_day(store) == {(UUID, "2026-06-02"): 10}
    assert (UUID, "") in sql(database_url, "SELECT vehicle_key, vin FROM vehicle_daily_mileage_jt808")
    Path("a.csv").write_text(as_csv(records(TRACK, UUID) + records(TRACK[:1], "v" * 65)))
    assert "61 new points as source file; 1 rejected" in mileage("import", "a.csv").stdout


def test_a_key_that_an_adopted_table_takes_for_another_stays_out_of_it(services, opened, caplog):
    url = new_database(services)
    sql(url, THEIR_TABLE)
    store = opened(url)
    for points in (TRACK[:30], TRACK[30:]):
        put(store, points, "MU-1")
        put(store, points[:7], "MÜ-1")
    assert reference.actual_table(store.engine)["2026-06-02", "MU-1"]["accepted_points"] == 61
    assert km_by_day(store) == {("MU-1", "2026-06-02"): 10, ("MÜ-1", "2026-06-02"): 6}
    assert (caplog.text.count("MÜ-1"), explain(store, EVERYTHING, "MÜ-1", JUNE_2).jt808_rows) == (1, {})


SHARED_BY_TIME = "includes its share, by time, of a silence across midnight"


@pytest.fixture
def sealing(opened, database_url):
    store = opened(database_url, MILEAGE_TRACK_RETENTION="P30D")
    return store, lambda: upkeep.seal(store, int(time.time()) + 400 * 86_400)


def test_days_that_arrive_inside_a_sealed_days_silence_change_nothing_and_double_nothing(sealing):
    store, seal = sealing
    put(store, TRACK + drive(10, NOON + 3 * DAY_MS, 110, sound))
    assert seal() == 4
    before = days(store)
    for points in (
        drive(20, NOON + 2 * DAY_MS, 70, sound),
        drive(60, NOON + DAY_MS, 10, sound),
        drive(40, NOON + 2 * DAY_MS, 70, sound),
    ):
        assert not put(store, points).refusals
        assert [row["distance_km"] for row in days(store)] == [row["distance_km"] for row in before]
    told = explain(store, EVERYTHING, VIN, date(2026, 6, 3)).as_json()
    assert (told["points"], told["reasons"]) == (361, ["some of it is billed to a sealed day", SHARED_BY_TIME])
    assert sum(stretch["km"] for stretch in told["stretches"]) == pytest.approx(before[1]["distance_km"])


def test_what_a_sealed_day_guessed_comes_off_the_day_that_turns_out_to_have_driven_it(sealing):
    store, seal = sealing
    put(store, drive(10) + drive(10, NOON + 2 * DAY_MS, 20))
    seal()
    guessed_km = days(store)[1]["carried_km"]
    there_and_back = drive(30, NOON + DAY_MS, 10) + [
        structs.replace(each, time_ms=2 * (NOON + DAY_MS + 1_800_000) - each.time_ms)
        for each in drive(30, NOON + DAY_MS, 10)[60:-1]
    ]
    put(store, there_and_back)
    assert list(km_by_day(store).values()) == pytest.approx([10, 50 - guessed_km, 10 + guessed_km], abs=0.002)


def test_a_sealed_day_gets_its_share_of_a_step_across_midnight_that_comes_later(sealing):
    store, seal = sealing
    track = drive(8, NOON + 43_020_000, odometer=sound, every_s=120)  # from 23:57
    put(store, track[:2])
    seal()
    put(store, track[2:])
    assert list(km_by_day(store).values()) == [3, 5]


def test_a_bound_devices_late_points_count_on_a_day_that_was_sealed_with_only_a_share(sealing):
    store, seal = sealing
    bind(store, "139", date(2026, 1, 1), VIN)
    put(store, drive(10) + drive(10, NOON + 2 * DAY_MS, 110), "jt808:139")
    seal()
    for minute in (0, 5):
        assert not put(store, drive(4, NOON + DAY_MS + minute * 60_000, 50 + minute), "jt808:139").refusals
    assert [row["points"] for row in days(store)] == [61, 50, 61]

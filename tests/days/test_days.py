import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest
import sqlalchemy as sa

from mileage.accounts.scope import EVERYTHING
from mileage.core.errors import MileageError
from mileage.corrections import recompute
from mileage.days import chunk, upkeep
from mileage.db.retry import retrying
from mileage.reports import daily
from mileage.reports.explain import explain
from scripts.stack import new_database
from tests import reference
from tests.drives import NOON, VIN, at, bind, days, drive, km_by_day, put, sound, unbind

DAY_MS, JUNE_2, PHONE_KEY = 86_400_000, date(2026, 6, 2), "jt808:139"


def test_the_stretch_across_midnight_is_split_by_time(store):
    put(store, drive(8, at("2026-06-01T23:57"), odometer=sound, every_s=240))
    assert km_by_day(store) == {(VIN, "2026-06-01"): 3, (VIN, "2026-06-02"): 5}


def test_a_silence_is_shared_by_time_until_the_missing_day_arrives(store):
    put(store, drive(10, odometer=sound) + drive(10, NOON + 2 * DAY_MS, 110, sound))
    shares_km = [24.738, 50.174, 25.088]  # of 100 km in 2,870 minutes: 710, 1,440 and 720
    assert [row["carried_km"] for row in days(store)] == shares_km
    assert [(row["distance_km"], row["points"]) for row in days(store)] == [(34.738, 61), (50.174, 0), (35.088, 61)]
    put(store, drive(100, NOON + DAY_MS, 10, sound))
    assert [(row["distance_km"], row["carried_km"]) for row in days(store)] == [(10, 0), (100, 0), (10, 0)]


def test_a_late_point_reads_only_the_end_of_a_day_that_keeps_getting_them(store, monkeypatch):
    track, unpacked, unpack = drive(100, odometer=sound), [], chunk.unpack
    for start in range(0, 580, 10):
        put(store, track[start : start + 9])
    put(store, track[569:570])
    monkeypatch.setattr(chunk, "unpack", lambda data: unpacked.append(data) or unpack(data))
    put(store, [track[579], *track[580:]])
    assert len(unpacked) <= 6
    put(store, track)
    assert [(row["points"], row["distance_km"]) for row in days(store)] == [(601, 100)]


def test_text_that_looks_like_sql_stays_text(store):
    names = ["a'b", "a\\", "%s %(x)s", "?", "{keys}", "');--", "货车😀"]
    for name in names * 2:
        put(store, drive(1), name, phone=name)
    assert (
        {vehicle for _, vehicle in reference.actual_table(store.engine)}
        == {row["vehicle"] for row in days(store)}
        == set(names)
    )


def test_totals_never_add_two_sources(store):
    for source in ("jt808", "gb32960"):
        put(store, drive(10, NOON - 2 * DAY_MS, odometer=sound) + drive(5, NOON, 10, sound), source=source)
    assert [(row["date"], row["distance_km"]) for row in days(store, daily.By.MONTH)] == [
        *[("2026-05", 10)] * 2,
        *[("2026-06", 5)] * 2,
    ]
    assert [(row["source"], row["distance_km"]) for row in days(store, daily.By.PERIOD)] == [
        ("gb32960", 15),
        ("jt808", 15),
    ]
    assert [row["accepted_points"] for row in reference.actual_table(store.engine).values()] == [61, 31]


def test_keys_that_differ_in_case_are_one_vehicle_and_in_accents_two(store):
    track = drive(10, odometer=sound)
    for vehicle, points in (("abc", track[:30]), ("ABC", track[30:]), ("ábc", track[:7])):
        put(store, points, vehicle)
    assert km_by_day(store) == {("abc", "2026-06-02"): 10, ("ábc", "2026-06-02"): 1}


def test_a_binding_merges_overlapping_points_once_and_can_be_undone(store):
    track = drive(30, odometer=sound)
    put(store, track[:121])
    put(store, track[60:151], PHONE_KEY, phone="139")
    assert bind(store, "139", JUNE_2, VIN, "浙A12345") == 1
    put(store, track[151:], PHONE_KEY, phone="139")
    assert [(row["vehicle"], row["distance_km"], row["plate"]) for row in days(store)] == [(VIN, 30, "浙A12345")]
    assert {vehicle for _, vehicle in reference.actual_table(store.engine)} == {VIN, PHONE_KEY}
    unbind(store, "139", None)
    assert km_by_day(store) == {(VIN, "2026-06-02"): 20, (PHONE_KEY, "2026-06-02"): 20}
    with store.engine.connect() as connection:
        published = connection.execute(sa.text("SELECT vin, protocol, distance_km FROM vehicle_daily_mileage")).all()
    assert published == [(VIN, "JT808", 20)]


def test_a_binding_holds_however_the_phone_is_padded_with_zeros(store):
    track = drive(30, odometer=sound)
    put(store, track[:100], "jt808:0139")
    put(store, track[50:120], PHONE_KEY)
    assert bind(store, "00139", JUNE_2, VIN) == 1
    put(store, track[120:], "jt808:000139")
    assert km_by_day(store) == {(VIN, "2026-06-02"): 30}
    assert (unbind(store, "139", None), len(days(store))) == (1, 1)


def test_a_binding_leaves_the_days_before_its_date(store):
    put(store, drive(10, NOON - DAY_MS, odometer=sound) + drive(5, NOON, 10, sound), PHONE_KEY)
    bind(store, "139", JUNE_2, VIN)
    assert km_by_day(store) == {(PHONE_KEY, "2026-06-01"): 10, (VIN, "2026-06-02"): 5}


def test_new_thresholds_change_history_only_when_asked(opened, database_url):
    track = drive(10) + drive(10, NOON + 1_140_000, 20)
    put(opened(database_url), track[:5] + track[6:])
    store = opened(database_url, MILEAGE_ESTIMATE_MAX_GAP_S="1000")
    put(store, track[5:6])
    (before,), (job,) = days(store), recompute.plan(store, JUNE_2, JUNE_2)
    assert before["guessed_km"] == 10.5
    (change,) = recompute.recompute(store, job, dry_run=True).changes
    assert (days(store), change.after_m) == ([before], pytest.approx(30_000, abs=5))
    recompute.recompute(store, job, dry_run=False)
    (after,) = days(store)
    assert (after["distance_km"], after["guessed_km"]) == (change.after_m / 1000, 0)
    assert after["rules"] != before["rules"]


def test_a_sealed_day_keeps_its_figure_and_refuses_points_visibly(opened, database_url):
    store, track, now_s = (
        opened(database_url, MILEAGE_TRACK_RETENTION="P30D"),
        drive(10, odometer=sound),
        int(time.time()),
    )
    put(store, track[1:])
    assert upkeep.seal(store, now_s) == 0, "a backfill of old dates must survive"
    assert upkeep.seal(store, now_s + 400 * 86_400) == 1
    (refusal,) = put(store, track[:1]).refusals
    assert (refusal.reason, refusal.arrival.points) == ("sealed", track[:1])
    assert [stretch["km"] for stretch in explain(store, EVERYTHING, VIN, JUNE_2).as_json()["stretches"]] == [9.833]
    put(store, track, PHONE_KEY)
    with pytest.raises(MileageError, match="sealed"):
        bind(store, "139", JUNE_2, VIN)


def test_points_past_the_daily_limit_are_refused(opened, database_url):
    receipt = put(opened(database_url, MILEAGE_MAX_POINTS_PER_DAY="50"), drive(10))
    assert (receipt.new, [(each.reason, len(each.arrival.points)) for each in receipt.refusals]) == (
        50,
        [("flood", 11)],
    )


def test_row_locks_alone_keep_two_writers_of_one_vehicle_apart(services, opened):
    url, track = new_database(services), drive(30, odometer=sound)

    def write(store, points):
        for each in points:
            retrying(put, store, [each])

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, [opened(url), opened(url)], [track[::2], track[1::2]]))
    assert [(row["points"], row["distance_km"]) for row in days(opened(url))] == [(181, 30)]


def test_compacted_tracks_of_real_trucks_take_at_most_ten_bytes_a_point(shared, mileage, opened, tmp_path):
    mileage("import", *sorted(shared.glob("data/odometer/truck_A[AB]*")))
    store = opened(f"sqlite:///{tmp_path}/cli.db")
    while upkeep.compact(store, int(time.time()), timedelta(0)):
        pass
    with store.engine.connect() as connection:
        size = connection.scalar(sa.text("SELECT SUM(LENGTH(data)) FROM mileage_track"))
    assert 0 < size <= 10 * sum(row["points"] for row in days(store))

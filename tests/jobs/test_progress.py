"""Progress that can be worked out by hand. The van drives a kilometre a minute."""

import time
from datetime import timedelta

import pytest

from mileage.accounts.scope import EVERYTHING
from mileage.changes import catching_up, sequencer
from mileage.days import upkeep
from mileage.db.database import snapshot
from mileage.jobs import job_list, job_updates
from mileage.reports import rebuilding
from tests.drives import NOON, at, drive, point, put, records, sound
from tests.jobs.making import clocks, job, settled, stop

MINUTE = 60_000
only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def parked(km, from_minute, until_minute):
    return [point(60 * minute, km, 0, sound(km)) for minute in range(from_minute + 1, until_minute)]


def test_a_job_counts_from_its_start_to_its_last_stop_and_the_next_then_begins(store, office):
    office.jobs.put("first", job(10, 26, start="12:02"))
    office.jobs.put("second", job(26 + 13, start="12:05"))
    assert [office.jobs.get("first")[name] for name in ("status", "done_km", "left_km", "eta")] == [
        "active",
        0,
        None,
        None,
    ]

    put(store, drive(10, odometer=sound) + parked(10, 10, 30) + drive(6, NOON + 30 * MINUTE, 10, sound), "van")
    first, second = office.jobs.get("first"), office.jobs.get("second")
    assert (clocks(first, "arrived_at"), clocks(first, "departed_at")) == (["12:10:00", None], ["12:30:10", None])
    assert (first["done_km"], first["left_km"], first["position_at"][11:16]) == (14, 13, "12:36")
    assert [first[name][11:19] for name in ("eta_earliest", "eta", "eta_latest")] == [
        "12:49:00",
        "12:55:30",
        "13:07:12",
    ]
    assert (second["status"], second["done_km"], second["left_km"], second["eta"][11:19]) == (
        "queued",
        0,
        16.9,
        "13:20:51",
    )
    assert (first["old_position"], first["provisional"]) == (True, False)

    put(store, drive(14, NOON + 36 * MINUTE, 16, sound), "van")
    first, second = office.jobs.get("first"), office.jobs.get("second")
    assert (first["status"], first["finished_at"][11:16], first["done_km"], first["left_km"]) == (
        "finished",
        "12:46",
        24,
        0,
    )
    assert (second["status"], second["begun_at"], second["done_km"]) == ("active", first["finished_at"], 4)
    assert [each["id"] for each in office.jobs.find({"status": "active", "vehicle": "VAN"})] == ["second"]


def test_late_points_an_undo_and_a_binding_all_reach_a_finished_job(store, office):
    """The gap is guessed at 1.3 times its 8 km."""
    points = [point(seconds, seconds / 60) for seconds in range(0, 1201, 10)]
    put(store, points[:37] + points[84:], "jt808:1")
    assert office.jobs.put("a", job(19, vehicle="jt808:1"))["done_km"] == pytest.approx(11 + 10.4, abs=0.01)
    put(store, points[37:84], "jt808:1")
    assert office.jobs.get("a")["done_km"] == pytest.approx(19, abs=0.002)
    excluded = office.exclude("jt808:1", "2026-06-02T12:15:01", "2026-06-03", reason="wrong", bad_points=True)
    assert [office.jobs.get("a")[name] for name in ("status", "done_km")] == ["active", 15]
    office.undo_correction(excluded["id"])
    office.set_vehicle("truck", aliases=["jt808:1"])
    assert [office.jobs.get("a")[name] for name in ("vehicle", "status")] == ["truck", "finished"]
    office.unbind("jt808:1")
    assert [(each["vehicle"], round(each["done_km"], 2)) for each in office.jobs.find()] == [("jt808:1", 19)]


@only_sqlite
def test_a_phones_job_is_that_of_the_vehicle_that_has_the_phone_at_its_start(store, office):
    put(store, drive(10), "jt808:1")
    office.jobs.put("a", job(19, vehicle="jt808:1"))
    office.set_vehicle("truck", aliases=["jt808:1"], start="2026-06-02T12:04")
    assert office.jobs.get("a")["vehicle"] == "jt808:1"
    office.jobs.change({"ids": ["a"]}, {"started_at": "2026-06-02T12:05"})
    assert (office.jobs.get("a")["vehicle"], round(office.jobs.get("a")["done_km"], 1)) == ("truck", 5)


def test_a_new_order_of_sources_changes_no_day_but_does_change_a_job(store, office):
    put(store, drive(10, odometer=sound), "van", "a")
    put(store, drive(10, odometer=lambda km: 1000 + 1.05 * km), "van", "b")
    assert office.jobs.put("a", job(50))["done_km"] == 10
    done = office.set_priority("b", "a")
    assert office.jobs.get("a")["done_km"] == 10.5
    office.undo_correction(done["id"])
    assert office.jobs.get("a")["done_km"] == 10


@only_sqlite
def test_windows_and_stays_delay_the_eta_and_say_what_is_late(store, office):
    """With no history, 10 km in a straight line take 19.5 minutes."""
    put(store, drive(5), "van")
    windows = stop(3, until="2026-06-02T12:02"), stop(15, **{"from": "2026-06-02T13:00"}, stay_minutes=10)
    office.jobs.put("a", job(*windows, stop(25, until="2026-06-02T13:29"), stop(35, until="2026-06-02T14:00")))
    answer = job_list.one(store, EVERYTHING, "a", at("2026-06-02T12:06"))
    assert clocks(answer, "eta") == [None, "12:24:30", "13:29:30", "13:49:00"]
    assert ([each["late"] for each in answer["stops"]], answer["old_position"]) == ([True, False, True, False], False)
    assert job_list.one(store, EVERYTHING, "a", at("2026-06-02T14:01"))["stops"][3]["late"]


@only_sqlite
def test_stops_are_reached_in_order_and_not_by_a_spike_or_a_line_across_a_gap(store, office):
    spike = point(125, 40, 60)
    put(store, [*drive(5), spike, *drive(5, NOON + 30 * MINUTE, 20)], "van")
    for stops, arrivals in [
        ([40], [None]),
        ([12], [None]),
        ([22, 2], ["12:32:00", None]),
        ([20, 20], ["12:30:00"] * 2),
    ]:
        assert clocks(office.jobs.put("a", job(*stops)), "arrived_at") == arrivals
    beside = stop(3) | {"lon": 120 + 0.3 / 96.3}
    assert office.jobs.put("a", job(beside))["status"] == "active"
    assert clocks(office.jobs.put("a", job(beside | {"radius_m": 400})), "arrived_at") == ["12:03:00"]


@only_sqlite
def test_ending_a_job_keeps_its_km_and_frees_the_queue(store, office):
    put(store, drive(20, odometer=sound), "van")
    office.jobs.put_all([job(90, id="stuck"), job(80, id="dropped", start="12:01"), job(18, id="next", start="12:02")])
    office.jobs.change({"ids": ["dropped"]}, {"ended_at": "2026-06-02T12:03"})
    before = office.jobs.change({"ids": ["stuck"]}, {"ended_at": "2026-06-02T12:07"})
    found = [(each["status"], round(each["done_km"], 2)) for each in office.jobs.find()]
    assert found == [("ended", 7), ("ended", 0), ("finished", 11)]
    office.jobs.put_all(before)
    assert [each["status"] for each in office.jobs.find()] == ["active", "ended", "queued"]


def test_live_points_move_a_job_through_its_stops_and_past_midnight_with_no_replay(store, office, monkeypatch):
    start = at("2026-06-02T23:50")
    points = drive(24, start, odometer=lambda km: 1000 + int(km), every_s=20)
    put(store, points[:2], "van")
    office.jobs.put_all([job(6, 14, id="a", start="23:50"), job(40, id="b", start="23:51")])
    with monkeypatch.context() as patched:
        patched.setattr(job_updates, "derive", None)
        for count, each in enumerate(points[2:], 2):
            put(store, [each], "van")
            sequencer.summarise(store)
            with snapshot(store.engine) as connection:
                now = job_list.of_vehicles(store, connection, EVERYTHING, ["van"], each.time_ms)["van"]
            name, done_km, to_km = ("a", count / 3, 14) if count < 42 else ("b", count / 3 - 14, 40)
            assert (now["id"], now["done_km"], now["provisional"]) == (name, pytest.approx(done_km, abs=1), True)
            assert now["left_km"] == pytest.approx(1.3 * (to_km - count / 3), abs=0.01)
        patched.setattr(catching_up, "catch_up", lambda *_: None)
        assert clocks(office.jobs.get("a"), "arrived_at") == ["23:56:00", "00:04:00"]
    settled(store)
    assert [(round(each["done_km"], 1), each["provisional"]) for each in office.jobs.find()] == [
        (14, False),
        (10, False),
    ]


@only_sqlite
def test_the_pace_is_learned_from_earlier_days_as_soon_as_they_are_there(store, office):
    """Each earlier trip is straight, at 60 km/h."""
    put(store, drive(2), "van")
    assert office.jobs.put("a", job(12))["left_km"] == 13
    trips = [each for hour in range(5) for each in drive(20, at(f"2026-06-01T1{hour}:00"), 20 * hour, every_s=30)]
    office.add_points(records(trips, "other"))
    answer = office.jobs.get("a")
    assert (answer["left_km"], answer["eta"][11:19]) == (pytest.approx(10, abs=0.01), "12:12:00")


@only_sqlite
def test_a_job_stays_as_it_was_when_its_tracks_are_deleted(database_url, opened, store, office):
    put(store, drive(10, odometer=sound) + drive(5, at("2026-06-04T08:00"), 10, sound), "van")
    before = office.jobs.put("a", job(4, 10, start="12:01"))
    forgetting = opened(database_url, MILEAGE_TRACK_RETENTION="P30D")
    done = upkeep.UpkeepProgress()
    while upkeep.run_round(forgetting, int(time.time()) + 40 * 86_400, done, timedelta(0)):
        pass
    assert (done.sealed, list(rebuilding.rebuild(store)), before["done_km"]) == (2, [], 9)
    assert office.jobs.get("a") == before


def test_a_rebuild_mends_and_names_each_answer_that_differed(store, office, database_url, mileage):
    put(store, drive(10, odometer=sound) + drive(5, at("2026-06-04T08:00"), 10, sound), "van")
    office.jobs.put_all([job(4, id="a"), job(90, id="b")])
    with store.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE mileage_month SET distance_m = 1")
        connection.exec_driver_sql("DELETE FROM mileage_standing")
        connection.exec_driver_sql("DELETE FROM mileage_job_progress WHERE job_id = 'a'")
    result = mileage("rebuild", "--format", "csv", MILEAGE_DATABASE_URL=database_url)
    assert [line.split(",")[1] for line in result.stdout.splitlines()[1:]] == [
        "newest day in jt808",
        "2026-06 in jt808",
        "job a",
    ]
    assert "finished, 4.000 km, 1 of 1 stops" in result.stdout
    assert "No answer differed" in mileage("rebuild", MILEAGE_DATABASE_URL=database_url).stderr


@only_sqlite
def test_a_van_that_reports_no_speed_leaves_with_its_first_step(store, office):
    office.jobs.put("j", job(10, 16))
    kms = [*range(21), *[20] * 40, *range(21, 33)]
    put(store, [point(30 * index, half_km / 2) for index, half_km in enumerate(kms)], "van")
    assert clocks(office.jobs.get("j"), "departed_at") == ["12:30:00", None]
    _, second = office.trips("2026-06-02", "2026-06-02")
    assert (second["start"][11:19], round(second["top_speed_kmh"])) == ("12:30:00", 60)

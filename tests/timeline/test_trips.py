"""Trips, their ids and their purposes."""

import json
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from msgspec import structs

from mileage.api.database import using
from mileage.core.errors import MileageError
from tests.corrections.doing import DAY_MS, HOUR_MS
from tests.drives import KM_PER_DEGREE, NOON, as_csv, at, drive, point, put, records, sound
from tests.timeline.cuts import EVER, band, geojson

MINUTE_MS = 60_000


def standing(start_ms, minutes, km):
    return [point(seconds, km, 0, start=start_ms) for seconds in range(10, minutes * 60 + 1, 10)]


def stops(*minutes):
    """Drives of 10 km, with these stops between them."""
    points, start_ms = drive(10), NOON + 10 * MINUTE_MS
    for number, length in enumerate(minutes, 1):
        points += standing(start_ms, length, 10 * number) + drive(10, start_ms + length * MINUTE_MS, 10 * number)[1:]
        start_ms += (length + 10) * MINUTE_MS
    return points


def brief(rows):
    return [(row["start"][8:16], row["end"][8:16], round(row["distance_km"], 1)) for row in rows]


def test_a_stop_of_five_minutes_ends_a_trip_and_a_shorter_one_is_idle_time(office, store):
    put(store, stops(3, 30), "van")
    office.load_zones(geojson(depot=[band(-1, 1)]))
    first, second = office.trips(*EVER)
    assert brief([first, second]) == [("02T12:00", "02T12:23", 20), ("02T12:53", "02T13:03", 10)]
    assert (first["duration_minutes"], first["top_speed_kmh"], first["start_zone"], first["end_zone"]) == (
        23,
        60,
        "depot",
        "",
    )
    assert first["idle_minutes"] == pytest.approx(3, abs=0.4)
    assert (first["start_lat"], first["end_lat"], first["end_lon"]) == pytest.approx((30, 30 + 20 / KM_PER_DEGREE, 120))


def test_the_stop_is_a_setting(opened, database_url):
    put(store := opened(database_url, MILEAGE_TRIP_STOP="PT2M"), stops(3, 30), "van")
    assert len(using(store).trips(*EVER)) == 3


def test_with_no_speeds_the_top_speed_comes_from_the_positions(office, store):
    put(store, [structs.replace(each, speed_m_per_h=None) for each in drive(10)], "van")
    assert office.trips(*EVER)[0]["top_speed_kmh"] == pytest.approx(60, abs=0.5)


def test_a_trip_across_midnight_is_one_and_belongs_to_the_day_of_its_start(office, store):
    put(store, drive(60, at("2026-06-02T23:30")), "van")
    assert brief(office.trips("2026-06-02", "2026-06-02")) == [("02T23:30", "03T00:30", 60)]
    assert office.trips("2026-06-03", "2026-06-03") == []


def test_a_tunnel_is_part_of_its_trip_a_night_is_a_stop_and_a_long_silence_is_a_trip_of_its_own(office, store):
    tunnel = drive(10, odometer=sound) + drive(10, NOON + 30 * MINUTE_MS, 30, sound)
    put(store, tunnel + drive(10, NOON + DAY_MS, 40.5, sound) + drive(10, NOON + 3 * DAY_MS, 250.5, sound), "van")
    assert [(round(row["distance_km"], 1), round(row["estimated_km"], 1)) for row in office.trips(*EVER)] == [
        (40.5, 20.5),
        (10, 0),
        (200, 200),
        (10, 0),
    ]


def test_its_id_and_its_purpose_survive_late_points_at_both_ends_and_in_the_middle(office, store):
    track = drive(90, at("2026-06-02T23:30"))
    put(store, track[200:260] + track[330:400], "van")
    (before,) = office.trips(*EVER)
    office.mark_trip(before["id"], "private", note="home")
    put(store, drive(5, NOON - DAY_MS, -5) + track, "van")
    earlier, after = office.trips(*EVER)
    assert brief([after]) == [("02T23:30", "03T01:00", 90)]
    assert (after["id"], after["purpose"], after["note"], earlier["purpose"]) == (before["id"], "private", "home", None)
    assert earlier["id"] != after["id"]


def test_a_mark_is_logged_and_can_be_changed_and_undone(office, store):
    put(store, stops(30), "van")
    number = office.trips(*EVER)[1]["id"]
    office.mark_trip(number, "business", note="a client", reason="the diary")
    line = office.mark_trip(number, "private")["id"]
    assert [row["id"] for row in office.trips(*EVER, purpose="private")] == [number]
    office.undo_correction(line)
    assert [(row["purpose"], row["note"]) for row in office.trips(*EVER)] == [(None, ""), ("business", "a client")]
    assert [office.log(vehicle="van")[0][name] for name in ("action", "who", "reason")] == [
        "mark",
        "clerk",
        "the diary",
    ]
    office.exclude("van", *map(store.calendar.show, (NOON + 11 * MINUTE_MS, NOON + 2 * HOUR_MS)), reason="towed")
    for wrong, message in ((number, "is gone"), (99, "there is no trip 99")):
        with pytest.raises(MileageError, match=message):
            office.mark_trip(wrong, "private")


def test_the_logbook_has_real_times_and_keeps_a_note_as_text(mileage):
    Path("a.csv").write_text(as_csv(records(stops(30), "van")))
    mileage("import", "a.csv")
    period = "--from", "2026-06-02", "--to", "2026-06-02"
    number = json.loads(mileage("trips", *period, "--format", "json").stdout)[0]["id"]
    assert mileage("mark", number, "Business", "--note", "=1+1").returncode == 0
    assert mileage("trips", *period, "--purpose", "business", "-o", "book.xlsx").returncode == 0
    _, row = openpyxl.load_workbook("book.xlsx").active.rows
    assert [cell.value for cell in row[1:9]] == [
        "van",
        datetime(2026, 6, 2, 12),
        datetime(2026, 6, 2, 12, 10),
        10,
        pytest.approx(9.8, abs=0.199),
        pytest.approx(10.2, abs=0.199),
        "business",
        "=1+1",
    ]
    assert row[8].data_type == "s"
    assert mileage("trips", *period, "-o", "book.parquet").returncode == mileage("trips", *period).returncode == 0


def test_a_mark_follows_its_device_to_the_right_vehicle_and_to_no_other_trip(office, store):
    for key in ("device", "first", "other"):
        put(store, drive(10, NOON + DAY_MS * (key == "first")), key)
    office.set_vehicle("first", aliases=["device"])
    office.mark_trip(office.trips(*EVER, vehicle="first")[0]["id"], "private")
    office.unbind("device")
    office.set_vehicle("second", aliases=["device"])
    office.set_vehicle("other", aliases=["device"], start="2026-07-01")
    assert {trip["vehicle"]: trip["purpose"] for trip in office.trips(*EVER)} == {
        "first": None,
        "other": None,
        "second": "private",
    }

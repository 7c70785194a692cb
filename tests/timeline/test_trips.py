"""Trips, their ids and their purposes."""

import json
from datetime import date, datetime
from itertools import combinations_with_replacement
from pathlib import Path

import openpyxl
import pytest
import sqlalchemy as sa
from msgspec import structs

from mileage.accounts.scope import EVERYTHING, Scope
from mileage.api.database import using
from mileage.core.errors import MileageError
from mileage.reports import explain
from mileage.reports.daily import Selection
from mileage.timeline import timeline_schema, trips
from tests.corrections.doing import DAY_MS, HOUR_MS
from tests.distance.test_under_way import jam, track
from tests.drives import KM_PER_DEGREE, NOON, as_csv, at, drive, point, put, records, sound
from tests.timeline.cuts import EVER, band, geojson, metres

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


def parked_at_both_ends(km, start_ms, from_km):
    """A drive with a sound odometer, and a report at rest half a minute before it and after."""
    before = point(-30, from_km, 0, sound(from_km), start=start_ms)
    after = point(60 * km + 30, from_km + km, 0, sound(from_km + km), start=start_ms)
    return [before, *drive(km, start_ms, from_km, sound), after]


def odometers(rows):
    ends = [(row["odometer_start_km"], row["odometer_end_km"]) for row in rows]
    return [tuple(km and round(km, 1) for km in pair) for pair in ends]


def itinerary(office, day):
    explanation = explain.explain(office._store, EVERYTHING, "van", date.fromisoformat(day), None)
    return [(item["properties"]["kind"], round(item["properties"]["km"], 1)) for item in explanation.itinerary]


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


def test_a_jam_is_one_trip_and_drawing_it_changes_no_figure(office, store):
    """Twice 8.3 km at 50 km/h, and between them 22 times 33 m."""
    put(store, track(jam(120, 30, 4), 64), "van")
    (row,) = office.trips(*EVER)
    assert brief([row]) == [("02T12:00", "02T13:04", 17.4)]
    (drawn,) = trips.listed(store, EVERYTHING, Selection(date.min, date.max), trips.Showing(drawn=True))
    assert drawn["properties"] == row
    assert len(drawn["geometry"]["coordinates"]) > 100


def test_the_stop_is_a_setting(opened, database_url):
    put(store := opened(database_url, MILEAGE_TRIP_STOP="PT2M"), stops(3, 30), "van")
    assert len(using(store).trips(*EVER)) == 3


def test_with_no_speeds_the_top_speed_comes_from_the_positions(office, store):
    put(store, [structs.replace(each, speed_m_per_h=None) for each in drive(10)], "van")
    assert office.trips(*EVER)[0]["top_speed_kmh"] == pytest.approx(60, abs=0.5)


def test_a_trip_across_midnight_is_one_and_is_cut_only_at_the_periods_end_with_its_id_and_its_mark(office, store):
    put(store, drive(60, at("2026-06-02T23:30"), odometer=sound), "van")
    (whole,) = office.trips(*EVER)
    office.mark_trip(whole["id"], "business", note="a client")
    parts = office.trips("2026-06-02", "2026-06-02") + office.trips("2026-06-03", "2026-06-03")
    assert brief([whole]) == [("02T23:30", "03T00:30", 60)]
    assert brief(parts) == [("02T23:30", "03T00:00", 30), ("03T00:00", "03T00:30", 30)]
    assert [(row["id"], row["purpose"], row["note"]) for row in parts] == [(whole["id"], "business", "a client")] * 2
    assert odometers([whole, *parts]) == [(1000, 1060), (1000, 1030), (1030, 1060)]


def test_a_silence_is_cut_at_the_periods_ends_and_has_the_doubt_about_when(office, store):
    """960 km in the four days from 12:10 on the 2nd are 10 km an hour."""
    put(
        store,
        parked_at_both_ends(10, NOON, 0) + parked_at_both_ends(10, NOON + 4 * DAY_MS + 11 * MINUTE_MS, 970),
        "van",
    )
    (row,) = office.trips("2026-06-03", "2026-06-04")
    assert brief([row]) == [("03T00:00", "05T00:00", 480)]
    between = office.distance("van", "2026-06-03", "2026-06-05")
    assert [row[name] for name in ("low_km", "high_km")] == pytest.approx([0, between["high_km"]], abs=0.01)
    assert (row["estimated_km"], row["odometer_start_km"], row["odometer_end_km"]) == (480, None, None)
    assert row["id"] == office.trips(*EVER)[1]["id"]
    assert odometers(office.trips(*EVER)) == [(1000, 1010), (1010, 1970), (1970, 1980)]
    for first, last in combinations_with_replacement([f"2026-06-0{day}" for day in range(1, 8)], 2):
        assert metres(office.trips(first, last)) == metres(office.report(first, last))


def test_a_tracker_that_wakes_two_minutes_into_a_drive_gives_that_drive_its_km(office, store):
    put(store, parked_at_both_ends(10, NOON, 0) + drive(20, at("2026-06-03T08:02"), 12, sound), "van")
    rows = office.trips(*EVER)
    assert brief(rows) == [("02T12:00", "02T12:10", 10), ("03T08:00", "03T08:22", 22)]
    assert (rows[1]["estimated_km"], odometers(rows)) == (2, [(1000, 1010), (1010, 1032)])
    assert itinerary(office, "2026-06-03") == [("stop", 0), ("gap", 2), ("drive", 20)]


def test_a_tracker_that_dies_in_mid_drive_gives_that_drive_its_km(office, store):
    put(store, drive(10, odometer=sound) + parked_at_both_ends(20, at("2026-06-03T08:00"), 25), "van")
    assert brief(office.trips(*EVER)) == [("02T12:00", "02T12:25", 25), ("03T08:00", "03T08:20", 20)]


def test_a_vehicle_that_reports_every_ten_minutes_is_not_said_to_have_reported_nothing(office, store):
    put(store, drive(120, at("2026-06-02T22:55"), odometer=sound, every_s=600), "van")
    (row,) = office.trips(*EVER)
    assert (row["distance_km"], row["estimated_km"]) == (120, 0)
    assert itinerary(office, "2026-06-02") == [("drive", 65)]
    assert itinerary(office, "2026-06-03") == [("drive", 55)]


def test_settled_km_that_are_shared_by_time_are_one_row(office, store):
    """The terminal is dead for four days, in which the dashboard rises by 960 km."""
    put(store, parked_at_both_ends(10, NOON, 0), "van")
    office.add_reading("van", 5000, "2026-06-02T12:00")
    office.add_reading("van", 5970, "2026-06-06T12:10:30", settle=True)
    assert brief(office.trips(*EVER)) == [("02T12:00", "02T12:10", 10), ("02T12:10", "06T12:10", 960)]
    (part,) = office.trips("2026-06-03", "2026-06-04")
    assert (part["kind"], brief([part])) == ("adjustment", [("03T00:00", "05T00:00", 480)])
    with pytest.raises(MileageError, match="is an adjustment"):
        office.mark_trip(part["id"], "private")


def test_pages_have_the_rows_of_the_whole_listing(office, store):
    """The settled km have the same start and end as the trip in the silence."""
    put(store, drive(60, at("2026-06-01T23:30")) + standing(at("2026-06-02T00:30"), 10, 60), "van")
    put(store, standing(at("2026-06-05T12:00"), 10, 160) + drive(60, at("2026-06-05T23:30"), 160), "van")
    office.add_reading("van", 5000, "2026-06-01T23:30")
    office.add_reading("van", 5900, "2026-06-06T00:30", settle=True)
    for first, last in ((1, 6), (2, 5), (3, 4)):
        selection = Selection(date(2026, 6, first), date(2026, 6, last))
        paged = []
        offset = 0
        while offset is not None:
            page = trips.page(store, EVERYTHING, selection, trips.ALL, 1, offset)
            paged += page.rows
            offset = page.next
        assert paged == list(trips.listed(store, EVERYTHING, selection))
        assert metres(paged) == metres(office.report(selection.first, selection.last))
    assert [row["kind"] for row in paged] == ["trip", "adjustment"]


def test_listing_trips_writes_nothing_and_their_ids_fit_a_spreadsheet(office, store):
    put(store, stops(30), "van")
    office.adjust("van", "2026-06-02", 4, reason="a tow")
    statements = []
    sa.event.listen(store.engine, "before_cursor_execute", lambda *call: statements.append(call[2].split()[0]))
    numbers = {row["id"] for row in office.trips(*EVER)}
    assert not {"INSERT", "UPDATE", "DELETE"} & set(statements)
    assert len(numbers) == 3
    assert all(0 < number < 10**15 for number in numbers)


def test_an_id_that_was_listed_before_late_points_still_marks_its_trip(office, store):
    points = drive(90, at("2026-06-02T23:30"))
    put(store, points[200:260] + points[330:400], "van")
    (before,) = office.trips(*EVER)
    put(store, points[260:], "van")
    assert [row["id"] for row in office.trips(*EVER)] == [before["id"]]
    put(store, points, "van")
    office.mark_trip(before["id"], "private")
    assert [(row["id"], row["purpose"]) for row in office.trips(*EVER)] == [(before["id"], "private")]


def test_an_id_that_an_earlier_release_stored_stays(office, store):
    put(store, stops(30), "van")
    with store.engine.begin() as connection:
        stored = {"id": 7, "vehicle_key": "van", "at_ms": NOON + 45 * MINUTE_MS, "is_adjustment": False}
        connection.execute(timeline_schema.trips.insert(), stored)
    office.mark_trip(7, "private")
    assert [(row["id"] == 7, row["purpose"]) for row in office.trips(*EVER)] == [(False, None), (True, "private")]


def test_vehicles_that_set_off_together_have_their_own_ids(office, store):
    for vehicle in ("bus", "van"):
        put(store, drive(10, NOON + 59_000), vehicle)
    office.mark_trip(office.trips(*EVER)[1]["id"], "private")
    assert [row["purpose"] for row in office.trips(*EVER)] == [None, "private"]


def test_a_customer_sees_no_odometer_from_outside_its_rental(store):
    """The rental starts in a silence with 100 km, and ends in the middle of a drive."""
    put(store, parked_at_both_ends(10, NOON, 0) + parked_at_both_ends(30, NOON + 6 * HOUR_MS, 110), "van")
    scope = Scope("ann", {"van": ((NOON + 3 * HOUR_MS, NOON + 6 * HOUR_MS + 20 * MINUTE_MS),)})
    rows = list(trips.listed(store, scope, Selection(date(2026, 6, 2), date(2026, 6, 2))))
    assert odometers(rows) == [(None, 1110), (1110, 1130)]


def test_a_tunnel_is_part_of_its_trip_a_night_is_a_stop_and_a_long_silence_is_a_trip_of_its_own(office, store):
    tunnel = drive(10, odometer=sound) + drive(10, NOON + 30 * MINUTE_MS, 30, sound)
    put(store, tunnel + drive(10, NOON + DAY_MS, 40.5, sound) + drive(10, NOON + 3 * DAY_MS, 250.5, sound), "van")
    assert [(round(row["distance_km"], 1), round(row["estimated_km"], 1)) for row in office.trips(*EVER)] == [
        (40, 20),
        (10.5, 0.5),
        (200, 200),
        (10, 0),
    ]


def test_its_id_and_its_purpose_survive_late_points_at_both_ends_and_in_the_middle(office, store):
    points = drive(90, at("2026-06-02T23:30"))
    put(store, points[200:260] + points[330:400], "van")
    (before,) = office.trips(*EVER)
    office.mark_trip(before["id"], "private", note="home")
    put(store, drive(5, NOON - DAY_MS, -5) + points, "van")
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


def test_the_odometer_goes_on_counting_through_an_excluded_period(office, store):
    put(store, drive(60, odometer=sound), "van")
    office.exclude("van", "2026-06-02T12:10", "2026-06-02T12:50", reason="towed")
    assert odometers(office.trips(*EVER)) == [(1000, 1010), (1050, 1060)]

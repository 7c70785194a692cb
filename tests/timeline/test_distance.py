"""Distance between instants, on drives at a kilometre a minute."""

import json
from pathlib import Path

import pytest
from msgspec import structs

from mileage.api.database import using
from mileage.core.errors import MileageError
from mileage.days import upkeep
from mileage.db.database import snapshot
from mileage.timeline.timeline import Timeline
from tests.corrections.doing import DAY_MS, HOUR_MS, tend
from tests.drives import NOON, as_csv, at, drive, put, records, sound
from tests.timeline.cuts import EVER, band, geojson

SILENCE = drive(10, odometer=sound) + drive(10, NOON + 2 * DAY_MS + 600_000, 490, sound)
"""480 km in the 48 hours from 12:10 on 2 June."""


def km(office, start, until, **options):
    found = office.distance("van", f"2026-06-{start}", f"2026-06-{until}", **options)
    return pytest.approx((found["distance_km"], found["estimated_km"]), abs=0.003)


@pytest.mark.parametrize("odometer", [None, sound, lambda km: 1000 + km // 1])
def test_a_cut_in_mid_drive_is_measured_even_across_midnight(office, store, odometer):
    put(store, drive(60, at("2026-06-02T23:30"), odometer=odometer), "van")
    assert km(office, "02T23:40:30", "03T00:05:15") == (24.75, 0)
    assert km(office, "01", "03") == (30, 0)
    assert km(office, "03T00:30", "09") == (0, 0)


def test_a_silence_is_shared_by_time_and_is_an_estimate_only_where_it_is_cut(office, store):
    put(store, SILENCE, "van")
    assert km(office, "02T12:05", "02T18:10") == (65, 60)
    assert km(office, "03", "04") == (240, 240)
    assert km(office, "04T06:10", "05") == (70, 60)
    assert km(office, "01", "09") == (500, 0)


def test_a_day_has_the_same_share_of_a_silence_in_every_cut(store):
    """40 km in the four hours from 22:00, between two reports at a standstill."""
    monday = drive(50, at("2026-06-01T21:10"), odometer=sound)
    tuesday = drive(30, at("2026-06-02T02:00"), 90, sound)
    put(store, [structs.replace(each, speed_m_per_h=0, lat_e7=None, lon_e7=None) for each in monday + tuesday], "van")

    def km_by_day(first_day, end_day):
        with snapshot(store.engine) as connection:
            timeline = Timeline.read(store, connection, "van")
            days = timeline.cut(at(f"2026-06-0{first_day}T00:00"), at(f"2026-06-0{end_day}T00:00"))
        return {figure.date.day: figure.metres / 1000 for figure in days}

    assert km_by_day(1, 3) == {1: 70, 2: 50}
    assert km_by_day(1, 2) == {1: 70}
    assert km_by_day(2, 3) == {2: 50}


def test_a_guess_is_an_estimate_wherever_the_cuts_are(office, store):
    track = drive(10) + drive(10, NOON + 2 * DAY_MS, 110)
    put(store, [structs.replace(each, speed_m_per_h=None) for each in track], "van")
    assert km(office, "01", "09") == (150, 130)


@pytest.mark.parametrize("known", ["before", "after"])
def test_a_reading_pins_its_place_in_a_silence(office, store, known):
    put(store, SILENCE, "van")
    office.add_reading("van", 7110, "2026-06-03T12:10")
    assert km(office, "01", "03T12:10") == (250, 240)
    office.add_reading("van", *{"before": (7000, "2026-06-02T12:00"), "after": (7500, "2026-06-04T13:00")}[known])
    assert km(office, "01", "03T12:10") == (110, 0)
    assert km(office, "01", "04T00:10") == (300, 190)


def test_between_two_readings_that_settle_it_is_the_dashboards(office, store):
    put(store, drive(100) + drive(100, NOON + DAY_MS, 100), "van")
    office.add_reading("van", 1000, "2026-06-02T12:50")
    office.add_reading("van", 1104, "2026-06-03T12:50", settle=True)
    assert km(office, "02T12:50", "03T12:50") == (104, 0)
    assert km(office, "03T12:50", "09") == (50, 0)


def test_an_adjustment_is_at_its_days_last_instant_outside_all_zones_and_a_row_among_the_trips(office, store):
    put(store, drive(10), "van")
    office.adjust("van", "2026-06-02", 4, reason="the yard")
    office.load_zones(geojson(all=[band(-1, 20)]))
    assert (km(office, "02", "02T23:59:59"), km(office, "02T23:59:59", "03")) == ((10, 0), (4, 0))
    assert [(row["zone"], row["distance_km"]) for row in office.report(*EVER, by="zone")] == [("", 4), ("all", 10)]
    assert [(row["kind"], row["distance_km"]) for row in office.trips(*EVER)] == [("trip", 10), ("adjustment", 4)]


def test_the_day_on_which_summer_time_ends_has_25_hours(opened, database_url):
    store = opened(database_url, MILEAGE_TIMEZONE="Europe/Berlin")
    start_ms = at("2026-10-25T05:00")  # 23:00 the day before, in Berlin
    put(store, drive(1, start_ms - 60_000, 0, sound) + drive(1, start_ms + 27 * HOUR_MS, 271, sound), "van")
    assert using(store).distance("van", "2026-10-25", "2026-10-26")["distance_km"] == 250
    assert [row["distance_km"] for row in using(store).report(*EVER)] == [11, 250, 11]


def test_a_sealed_day_keeps_its_km_and_is_cut_as_it_was_driven(opened, database_url):
    store = opened(database_url, MILEAGE_TRACK_RETENTION="P30D")
    office = using(store)
    put(store, drive(60, odometer=sound), "van")
    tend(store)
    assert upkeep.seal(store, NOON // 1000 + 4000 * 86_400) == 1
    assert (km(office, "02", "03"), km(office, "02", "02T12:15")) == ((60, 0), (15, 0))
    assert [(row["distance_km"], row["estimated_km"]) for row in office.trips(*EVER)] == [(60, 0)]


def test_a_year_reads_no_more_tracks_than_its_two_ends(office, store, monkeypatch):
    from mileage.days import tracks

    put(store, [point for day in range(100) for point in drive(2, NOON + day * DAY_MS, 2 * day, every_s=60)], "van")
    read, original = [], tracks.read_whole
    monkeypatch.setattr(tracks, "read_whole", lambda *arguments: read.extend(arguments[1]) or original(*arguments))
    assert office.distance("van", "2026-06-02T12:01", "2026-09-09T12:01")["distance_km"] == pytest.approx(198, abs=0.06)
    assert sorted(str(key.date) for key in read) == ["2026-06-02", "2026-09-09"]


def test_what_cannot_be_answered_is_refused(office, store):
    put(store, drive(10), "van")
    for arguments, options, message in [
        (("van", "2026-06-03", "2026-06-02"), {}, "after its start"),
        (("vam", "2026-06-02", "2026-06-03"), {}, "nearest key is 'van'"),
        (("van", "2026-06-02", "2026-06-03"), {"source": "file"}, "only from jt808"),
    ]:
        with pytest.raises(MileageError, match=message):
            office.distance(*arguments, **options)
    assert office.distance("van", "1900-01-01", "9000-01-01")["distance_km"] == 10


def test_the_command_gives_one_object(mileage):
    Path("a.csv").write_text(as_csv(records(SILENCE, "van")))
    mileage("import", "a.csv")
    period = "--from", "2026-06-02T04:05Z", "--until", "2026-06-02 18:10"
    found = json.loads(mileage("distance", "van", *period, "--format", "json").stdout)
    assert (found["distance_km"], found["estimated_km"], found["sources"]) == (65, 60, {"file": 65})
    assert (found["low_km"], found["high_km"]) == pytest.approx((5, 485), abs=0.2)  # none of the silence, or all
    row = f"65.000,{found['low_km']:.3f},{found['high_km']:.3f},60.000,0.000,file 65.000"
    assert row in mileage("distance", "van", *period, "--format", "csv").stdout

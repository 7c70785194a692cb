"""The fleet call and the speed map, below HTTP."""

import itertools
import time
from datetime import date, timedelta
from statistics import quantiles

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mileage import Database
from mileage.accounts.scope import EVERYTHING
from mileage.days import upkeep
from mileage.db import migrate
from mileage.reports.daily import Selection
from mileage.reports.fleet import fleet
from mileage.speed_map import speeds
from tests.drives import NOON, VIN, bind, days, drive, point, put, records, sound, unbind

DAY_MS, WORLD = 86_400_000, (-180, -90, 180, 90)
ALWAYS = Selection(date(2000, 1, 1), date(2099, 1, 1))


def summaries(store, now_ms=NOON):
    return {row.vehicle: row for row in fleet(store, EVERYTHING, now_ms).vehicles}


def cells(store, hour=None, box=WORLD, quiet_for=timedelta(0)):
    now_s = int(time.time()) + 1000
    while upkeep.run_round(store, now_s, upkeep.UpkeepProgress(), quiet_for):
        pass
    with store.engine.connect() as connection:
        return speeds.speed_cells(connection, ALWAYS, None if hour is None else [hour], 7, box)["items"]


def fast(store):
    cells(store)
    with store.engine.connect() as connection:
        return speeds.fast_passes(connection, store.calendar, ALWAYS, 1000, 0)


def racing(start=NOON):
    return [point(5 * step, step / 6, 120, start=start) for step in range(7)]


def test_the_fleet_gives_today_this_month_and_the_last_known_position(store):
    put(store, drive(7, NOON - 2 * DAY_MS, 0, sound) + drive(10, NOON - DAY_MS, 7, sound))
    put(store, [point(0, None, odometer=1017), point(600, None, odometer=1022)])
    bind(store, "139", date(2026, 1, 1), VIN, "浙A1")
    row = summaries(store)[VIN]
    assert (row.plate, row.today_km, row.month_km) == ("浙A1", 5, 15)
    assert (row.lat, row.last_report.isoformat()) == (pytest.approx(30.15288, abs=1e-5), "2026-06-02T12:10:00+08:00")
    yesterday, next_month = summaries(store, NOON - DAY_MS)[VIN], summaries(store, NOON + 30 * DAY_MS)[VIN]
    assert (yesterday.today_km, yesterday.month_km, next_month.month_km) == (10, 10, 0)


def test_the_fleet_agrees_with_the_days_after_any_late_points_and_bindings(store):
    numbers = itertools.count()

    @settings(max_examples=15)
    @given(
        st.lists(
            st.tuples(st.sampled_from(["vin", "phone", "bind", "unbind"]), st.integers(0, 3), st.integers(0, 2)),
            max_size=8,
        )
    )
    def check(script):
        phone, bound = str(next(numbers)), False
        for action, back, part in script:
            track = drive(5, NOON - back * DAY_MS + part * 300_000, 15 * (3 - back) + 5 * part, sound, 60)
            if action == "bind":
                bound = bind(store, phone, date(2026, 6, 2) - timedelta(back), f"v{phone}") >= 0
            elif action == "unbind":
                bound = bound and unbind(store, phone, None) < 0
            else:
                put(store, track, f"v{phone}" if action == "vin" else f"jt808:{phone}")
        expected = {}
        for day in days(store):
            _, month_km = expected.get(day["vehicle"], (0, 0))
            expected[day["vehicle"]] = (
                day["date"],
                pytest.approx(getattr(month_km, "expected", 0) + day["distance_km"] * (day["date"] > "2026-06")),
            )
        assert {name: (str(row.last_date), row.month_km) for name, row in summaries(store).items()} == expected

    check()


def test_late_and_repeated_points_never_count_twice_in_the_speed_map(store, opened, tmp_path):
    track, calm = drive(3), opened(f"sqlite:///{tmp_path}/calm.db")
    put(store, track[::2])
    assert len(cells(store, quiet_for=timedelta(hours=1))) == 10
    put(store, track)
    put(calm, track)
    assert cells(store) == cells(calm)
    assert [(cell["passes"], cell["mean_kmh"]) for cell in cells(store, hour=12)] == [(1, 60)] * 19
    assert cells(store, hour=13) == []


def test_a_pass_is_listed_as_fast_only_where_its_cell_has_a_history(store):
    put(store, racing(), "early")
    assert fast(store) == []
    for number in range(30):
        put(store, drive(1), f"calm-{number}")
    put(store, racing(), "late")
    listed = {(row["vehicle"], row["speed_kmh"], row["usual_kmh"]) for row in fast(store)}
    assert listed == {("early", 120, 61.9), ("late", 120, 61.9)}


def test_the_fast_passes_follow_the_four_weeks_before_them_whenever_those_arrive(store):
    def put_calm(days_back, count):
        for number in range(count):
            put(store, drive(1, NOON - days_back * DAY_MS), f"calm-{number}")

    put(store, racing(), "jt808:139")
    put_calm(27, 19)
    put_calm(28, 1)
    assert fast(store) == []
    put_calm(1, 1)
    assert {(row["vehicle"], row["history"]) for row in fast(store)} == {("jt808:139", 20)}
    bind(store, "139", date(2026, 1, 1), VIN)
    assert {row["vehicle"] for row in fast(store)} == {VIN}
    for number in range(5):
        put(store, racing(NOON - 2 * DAY_MS), f"racer-{number}")
    assert VIN not in {row["vehicle"] for row in fast(store)}


def test_a_date_that_keeps_changing_is_judged_at_most_every_ten_minutes(store):
    def listed_at(now_s):
        while upkeep.run_round(store, now_s, upkeep.UpkeepProgress(), timedelta(hours=1)):
            pass
        with store.engine.connect() as connection:
            return bool(speeds.fast_passes(connection, store.calendar, ALWAYS, 1, 0))

    now_s = int(time.time()) + 301  # by when upkeep reads the change queue
    put(store, racing(), "racer")
    assert not listed_at(now_s)
    for number in range(20):
        put(store, drive(1), f"calm-{number}")
    assert [listed_at(now_s + 599), listed_at(now_s + 600)] == [False, True]


def test_a_drive_from_several_sources_counts_once_in_any_order(opened, tmp_path):
    whole = drive(12)
    parts = {"jt808": whole[:50], "gb32960": whole[30:], "file": whole[::3]}
    for number, order in enumerate(itertools.permutations(parts)):
        store, calm = opened(f"sqlite:///{tmp_path}/{number}.db"), opened(f"sqlite:///{tmp_path}/calm.db")
        put(calm, whole)
        for source in order:
            put(store, parts[source], source=source)
            cells(store)
        assert cells(store) == cells(calm)


@pytest.mark.parametrize("source", ["jt808", "gb32960"])
def test_a_phone_and_its_vin_count_once_while_they_are_bound(store, source):
    def counts():
        return [cell["passes"] for cell in cells(store)]

    put(store, drive(3), "jt808:139")
    put(store, drive(3), source=source)
    assert counts() == [2] * 19
    bind(store, "139", date(2026, 1, 1), VIN)
    assert counts() == [1] * 19
    bind(store, "139", date(2026, 6, 1), "another")
    assert counts() == [2] * 19
    unbind(store, "139", date(2026, 6, 1))
    assert counts() == [1] * 19
    unbind(store, "139", None)
    assert counts() == [2] * 19


def test_a_second_source_of_a_sealed_day_does_not_count_again(opened, database_url):
    store = opened(database_url, MILEAGE_TRACK_RETENTION="P1D")
    put(store, drive(3))
    before = cells(store)
    assert upkeep.seal(store, int(time.time()) + 400 * 86_400) == 1
    put(store, drive(3), source="file")
    assert cells(store) == before


def test_a_drive_that_an_earlier_schema_counted_twice_counts_once_after_migrating(opened, database_url):
    store = opened(database_url)
    put(store, drive(3))
    put(store, drive(3), "twin", "file")
    cells(store)
    with store.engine.begin() as connection:
        for table in ("mileage_day", "mileage_track", "mileage_passes"):
            connection.exec_driver_sql(f"UPDATE {table} SET vehicle_key = '{VIN}'")
        connection.exec_driver_sql("DELETE FROM mileage_map_date")
        connection.exec_driver_sql("UPDATE mileage_schema_version SET version_num = '0005'")
    assert [cell["passes"] for cell in cells(opened(database_url))] == [1] * 19


def test_austins_centre_is_slow_and_its_highways_are_fast(shared, mileage, opened, tmp_path):
    mileage(
        "import", shared / "data/files/capmetro_2017-03-21.csv", "--speed-unit", "m/s", MILEAGE_TIMEZONE="Asia/Shanghai"
    )
    store = opened(f"sqlite:///{tmp_path}/cli.db")
    downtown, mopac, us_183 = (
        (-97.75, 30.26, -97.735, 30.28),
        (-97.769, 30.29, -97.757, 30.315),
        (-97.797, 30.44, -97.783, 30.465),
    )
    # A corridor's box takes in the streets beside the highway too, so each area is judged by its faster cells.
    areas = ([cell["mean_kmh"] for cell in cells(store, box=box)] for box in (downtown, mopac, us_183))
    centre, *corridors = (quantiles(speeds_kmh)[-1] for speeds_kmh in areas)
    assert min(corridors) > 2 * centre


def assert_fleet_agrees(store, office):
    for first, last in (("05-01", "05-31"), ("06-01", "06-30"), ("04-20", "07-01"), ("05-31", "06-01")):
        period = date.fromisoformat(f"2026-{first}"), date.fromisoformat(f"2026-{last}")
        rows = [row for row in fleet(store, EVERYTHING, NOON, period).vehicles if row.days]
        reported = office.report(*period, by="period")
        assert [(row.vehicle, row.period_km, row.days) for row in rows] == [
            (row["vehicle"], row["distance_km"], row["days"]) for row in reported
        ]
        grades = [row["quality"] for row in office.report(*period) if row["points"]]
        assert sum(row.poor_days for row in rows) == grades.count("POOR")


def test_any_periods_sums_equal_the_report_after_late_points_and_corrections(store, office):
    for back in (2, 0, 40, 1, -29, 3):
        put(store, drive(3, NOON - back * DAY_MS, 50 * (40 - back), every_s=60), "van")
        assert_fleet_agrees(store, office)
    later = office.add_points(records(drive(4, NOON + 70 * DAY_MS, 4000), "van"), source="jt808")
    office.adjust("van", "2026-05-15", 2, reason="yard")
    assert_fleet_agrees(store, office)
    office.undo_import(later["id"])
    put(store, drive(2, NOON - 2 * DAY_MS), "jt808:1")
    assert_fleet_agrees(store, office)
    bind(store, "1", date(2026, 1, 1), "van")
    assert_fleet_agrees(store, office)


def test_the_migration_that_brings_the_months_sums_fills_them(store, office):
    for km, back in enumerate((40, 3, 2, 1, 0, -29)):
        put(store, drive(3, NOON - back * DAY_MS, 3 * km, every_s=60), "van")
    assert_fleet_agrees(store, office)
    with store.engine.begin() as connection:
        connection.exec_driver_sql("DROP TABLE mileage_month")
        connection.exec_driver_sql("UPDATE mileage_schema_version SET version_num = '0012'")
    migrate.migrate(store.engine, store.settings)
    assert_fleet_agrees(store, office)


def test_the_drives_stops_and_gaps_of_real_days_add_up_to_their_figures(shared, mileage, tmp_path):
    mileage("import", shared / "data/odometer/truck_AB00006.csv.gz", "--until", "2018-08-05")
    mileage("import", shared / "data/odometer/bus_2901.csv.gz")
    with Database(f"sqlite:///{tmp_path}/cli.db") as database:
        found = [database.explain(day["vehicle"], day["date"]) for day in database.report("2018-01-01", "2023-01-01")]
    assert sum(day["points"] > 0 for day in found) == 6
    for day in found:
        assert round(sum(each["km"] for each in day["itinerary"]), 3) == day["distance_km"]
        assert all(one["to"] == other["from"] for one, other in itertools.pairwise(day["itinerary"]))

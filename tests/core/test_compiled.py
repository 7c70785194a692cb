"""The compiled and the plain build are the same program."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

from mileage.core.settings import Settings
from mileage.simulation.fleet import Fleet
from scripts.stack import ROOT, clean_environment
from tests.drives import NOON, as_csv, records

ROWS = """SELECT stat_date, vehicle_key, distance_m, odometer_m, gps_m, guessed_m, carried_m, driving_s, points, flags
          FROM mileage_day UNION ALL SELECT stat_date, vehicle_key, gps_mileage_km, speed_integral_km,
          odometer_mileage_km, accepted_points, bad_jump_segments, long_gap_segments, odometer_anomalies, 0
          FROM vehicle_daily_mileage_jt808"""


def test_doctor_says_which_build_is_in_use(process):
    assert "ok   build    the hot path is compiled" in process("doctor", MILEAGE_COMPILED="true").stdout
    assert "slower, since MILEAGE_COMPILED is false" in process("doctor", MILEAGE_COMPILED="false").stdout


def test_an_edited_source_is_run_as_it_is_and_not_as_it_was_compiled(tmp_path):
    for package in ("mileage", "workers"):
        shutil.copytree(ROOT / package, tmp_path / package)
    with (tmp_path / "mileage/core/geo.py").open("a") as source:
        source.write("EARTH_RADIUS_M = 7\n")
    command = [
        sys.executable,
        "-c",
        "from mileage.core import compiled, geo; print(geo.EARTH_RADIUS_M, compiled.WHY_NOT)",
    ]
    said = subprocess.check_output(command, cwd=tmp_path, env=clean_environment(), text=True)
    assert said.startswith("7 the sources have changed")


def test_both_builds_store_the_same_rows_and_tracks(process, tmp_path):
    events = Fleet(60, Settings().calendar(), NOON + 11 * 3_600_000, 7200).events()
    (tmp_path / "a.csv").write_text(as_csv([row for _, name, _, point in events for row in records([point], name)]))
    stored = []
    for build in ("true", "false"):
        url = f"sqlite:///{tmp_path}/{build}.db"
        process("import", "a.csv", "--source", "jt808", MILEAGE_COMPILED=build, MILEAGE_DATABASE_URL=url)
        with closing(sqlite3.connect(tmp_path / f"{build}.db")) as database:
            stored.append({*database.execute(ROWS), *database.execute("SELECT * FROM mileage_track")})
    assert len(stored[0]) > 300
    assert stored[0] == stored[1]

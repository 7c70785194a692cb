"""What a release stored must open in every later one. Each dump here was written by the release in its name.

It holds the drive below without two of its points: the first day compacted, and the second loose, with a checkpoint.
"""

import sqlite3
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from mileage import upkeep
from mileage.point import Point
from mileage.sources import envelope
from tests import reference
from tests.drives import NOON, VIN, at, drive, km_by_day, put, sound

TRACK = drive(20, at("2026-06-01T23:52"), odometer=sound, every_s=60)
LEFT_OUT = [TRACK[3], TRACK[-1]]


@pytest.mark.parametrize("dump", sorted(Path(__file__).parent.glob("*.sql")), ids=lambda path: path.stem)
def test_a_released_database_opens_whole_and_takes_more_points(dump, opened, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript(dump.read_text())
    store = opened(f"sqlite:///{tmp_path}/old.db")
    assert km_by_day(store) == {(VIN, "2026-06-01"): 8, (VIN, "2026-06-02"): 11}
    assert (put(store, LEFT_OUT[1:]).new, put(store, TRACK).new) == (1, 1)
    assert km_by_day(store) == {(VIN, "2026-06-01"): 8, (VIN, "2026-06-02"): 12}
    assert reference.actual_table(store.engine)["2026-06-02", VIN]["gps_mileage_km"] == 12
    assert upkeep.compact(store, int(time.time()), timedelta(0)) == 2


def test_a_released_envelope_decodes():
    value = bytes.fromhex(
        "0a054a5438303812084c4f434154494f4e1a0376616e2203313339288084f4b3e833308084f4b3e8"
        "333a26090000000000005e40110000000000003e40190000000000004e40200229000000000000f83f"
    )
    assert envelope.decode(value, 0) == (
        "jt808",
        "van",
        "139",
        Point(NOON, 300_000_000, 1_200_000_000, 60_000, 1500, 2),
    )

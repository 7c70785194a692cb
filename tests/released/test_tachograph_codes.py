"""A release stored events with their codes as they came. `tachograph/work.txt` has the work.

On 2 June, truck A drives 300 km in three hours, the first in Austria. Its unit writes `AT` and `DRIVING`, the card `A`.
On 3 June, truck B drives 100 km with a crew in slots 0 and 1. Its unit sends only the VIN, and the card only the plate.
On 4 June, a truck with no VIN drives 70 km, as `DE` and as `D`. Its driver was erased.
On 5 June, there is an activity that is not understood, of a nation that is not either.
"""

import sqlite3
from contextlib import closing

import pytest

from mileage.api.database import using
from tests.events.making import CARD, A, B, cut, km, package, readings, stored
from tests.released.test_stored_formats import HERE


@pytest.fixture
def store(tmp_path, opened):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript((HERE / "d554ad7/tachograph.sql").read_text())
    return opened(f"sqlite:///{tmp_path}/old.db")


def test_keys_that_were_stored_apart_come_together(store):
    office = using(store)
    assert km(office) == {A: 300, B: 100, "plate:DE:Z1": 70}
    assert cut(office, "driver") == {"d-4": 300, "AT:C5": 100, "": 70}
    assert cut(office, "driver", "driving_hours")["d-4"] == 3
    assert cut(office, "country", vehicle=A) == {"AT": 100, "DE": 200}
    assert len(stored(store, "Z-1")) == 4
    assert [each["eventType"] for each in stored(store)[-2:]] == ["LENKEN", "LENKEN"]


def test_the_work_goes_on_with_either_spelling(store):
    office = using(store)
    later = {"04T12:00": 580}
    office.events.add_package(package(*readings(later, vin=None, plate="Z-1", card="C7654321", nation="D"), kind=CARD))
    assert "C7654321" not in str(stored(store))
    office.events.load_master_data({"vehicles": [{"vin": "third", "plate": "Z-1", "nation": 13}]})
    assert km(office) == {A: 300, B: 100, "third": 80}
    office.undo_import(1)
    assert km(office) == {"plate:AT:X8": 300, "plate:AT:Y9": 100, "third": 80}

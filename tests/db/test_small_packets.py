"""MySQL with `max_allowed_packet=1M`, the least that `doctor` passes."""

import random
import time
from datetime import date, timedelta

import pytest

from mileage.core.errors import MileageError
from mileage.core.point import Arrival, Point
from mileage.days import chunk, day_schema, tracks, upkeep
from mileage.days.day import DayKey
from mileage.days.record import record
from mileage.db.database import transaction
from mileage.distance.passes import Pass
from mileage.speed_map import cells
from scripts.stack import new_database
from tests.drives import NOON, VIN, days, drive, put

KEY, MEGABYTE = DayKey(date(2026, 6, 2), "jt808", VIN), 1 << 20


def noise(count):
    """Points that hardly compress."""
    bits = random.Random(1).getrandbits
    return [Point(NOON + 1000 * n + bits(9), bits(29), bits(30), bits(23), bits(43), bits(63)) for n in range(count)]


def tend(store):
    done = upkeep.UpkeepProgress()
    while upkeep.run_round(store, int(time.time()), done, timedelta(0)):
        pass
    return done


@pytest.fixture
def small(services, opened, mysql_with):
    with mysql_with("max_allowed_packet", MEGABYTE):
        yield opened(new_database(services))


def test_a_full_batch_of_vehicles_with_long_names_is_stored(small):
    batch = [Arrival("file", f"{number:04}" + "车" * 28, "", drive(3)) for number in range(2000)]
    assert (record(small, batch).new, record(small, batch).new, len(days(small))) == (2000 * 19, 0, 2000)


def test_a_track_that_hardly_compresses_is_stored_and_compacted(small):
    points = noise(21_000)
    assert (put(small, points).new, tend(small).compacted) == (21_000, 1)
    with small.engine.connect() as connection:
        assert tracks.read(connection, KEY, None) == points


def test_a_chunk_over_the_limit_from_before_it_was_lowered_is_read_and_compacted(services, opened, mysql_with):
    url, points = new_database(services), noise(40_000)
    store = opened(url)
    put(store, points[:1])
    with store.engine.begin() as connection:
        connection.execute(day_schema.chunks.update().values(data=(data := chunk.compress(points, 1))))
    with mysql_with("max_allowed_packet", MEGABYTE):
        store = opened(url, MILEAGE_SPEED_MAP="false")
        assert (len(data) > MEGABYTE, tend(store).compacted) == (True, 1)
        with store.engine.connect() as connection:
            assert tracks.read(connection, KEY, None) == points


def test_a_days_passes_are_kept_whatever_their_size(small):
    bits = random.Random(1).getrandbits
    many = [Pass(f"{bits(28):07x}", NOON + bits(25), bits(16), bits(11)) for _ in range(100_000)]
    for passes in (many, many[:50_000], many[:1]):
        with transaction(small.engine) as connection:
            cells.write_passes(connection, {KEY: (7, passes)}, 0)
            assert cells.read_passes(connection, [KEY]) == {KEY: passes}


def test_a_row_that_cannot_fit_names_the_limit_and_is_stored_once_that_is_raised(services, opened, mysql_with):
    with mysql_with("max_allowed_packet", 65_536):
        store = opened(new_database(services))
        with pytest.raises(MileageError, match="max_allowed_packet, 65,536 bytes"):
            put(store, noise(3000))
    assert put(store, noise(3000)).new == 3000

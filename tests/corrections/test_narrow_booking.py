"""A change books only the days near it. That must give what booking the whole history gives."""

import os
from datetime import date

import pytest

from mileage.corrections import booking
from mileage.days import day_table
from mileage.days.transaction import day_transaction
from mileage.vehicles import handovers
from tests.corrections.long_histories import BUS, PHONE, VAN, LongHistory

STEPS = 25


def edited_by_a_whole_booking(store):
    """The days that differ once every handover is measured again, and every day booked again. Nothing is stored."""
    vehicles = [VAN, BUS, PHONE]
    with day_transaction(store, vehicles, dry_run=True) as tx:
        keys = [key for vehicle in vehicles for key in day_table.keys_of(tx.connection, vehicle, date.min, date.max)]
        tx.load(keys)
        handovers.follow(tx, keys)
        booking.book(tx, vehicles)
        return sorted(tx.edited)


@pytest.mark.parametrize("seed", range(int(os.environ.get("BOOKING_SEEDS", 3))))
@pytest.mark.slow_on_mysql
def test_booking_the_whole_history_finds_nothing_to_change(store, seed):
    history = LongHistory(store, seed)
    history.begin()
    assert edited_by_a_whole_booking(store) == []
    for step in range(STEPS):
        change = history.step()
        assert edited_by_a_whole_booking(store) == [], f"step {step}, {change}"

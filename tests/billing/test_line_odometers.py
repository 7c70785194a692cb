"""The odometer values at the two ends of a line. Acme has the van for all of June."""

import pytest

from tests.billing.driving import lines
from tests.drives import at, drive, put, sound


def ahead(km):
    return 53_456 + km


def drives(store, source, odometer, *each):
    for start, from_km, to_km in each:
        put(store, drive(to_km - from_km, at(f"2026-{start}"), from_km, odometer, every_s=30), "van", source)


def line(office, since="2026-06-01", until="2026-07-01"):
    office.billing.assign("van", "Acme", since, until)
    statement = office.billing.statement("2026-06", "Acme")
    ((km, start_km, end_km),) = lines(statement, "km", "odometer_start_km", "odometer_end_km")
    return round(km), start_km, end_km


def test_a_terminal_that_was_first_heard_after_the_rental_gives_none(office, store):
    drives(store, "gps", None, ("06-02T00:00", 0, 1000), ("06-03T00:00", 1000, 2000), ("06-04T00:00", 2000, 3000))
    drives(store, "box", ahead, ("07-02T08:00", 0, 10))
    assert line(office) == (3000, None, None)


def test_a_terminal_that_measured_only_a_part_of_the_line_gives_none(office, store):
    drives(store, "gps", None, ("06-02T08:00", 0, 100))
    drives(store, "box", ahead, ("06-20T08:00", 100, 110))
    assert line(office) == (110, None, None)


@pytest.mark.parametrize(("first", "values_km"), [("a", (1000, 1100)), ("b", (53_456, 53_556))])
def test_they_are_those_of_the_source_that_was_billed(office, store, first, values_km):
    drives(store, "a", sound, ("06-02T08:00", 0, 100))
    drives(store, "b", ahead, ("06-02T08:00", 0, 100))
    office.set_priority(first)
    assert line(office) == (100, *values_km)


def test_a_counter_that_was_replaced_gives_none(office, store):
    drives(store, "box", ahead, ("06-02T08:00", 0, 50))
    drives(store, "box", sound, ("06-03T08:00", 50, 100))
    assert line(office)[1:] == (None, None)


@pytest.mark.parametrize(("end_km", "values_km"), [(7102, (7000, 7102)), (7150, (1000, 1100))])
def test_the_dashboard_comes_first_if_it_fits(office, store, end_km, values_km):
    drives(store, "box", sound, ("06-02T08:00", 0, 100))
    office.add_reading("van", 7000, "2026-06-01T00:00")
    office.add_reading("van", end_km, "2026-07-01T00:00")
    assert line(office) == (100, *values_km)


def test_readings_of_the_first_date_and_the_last_are_the_dashboards_ends(office, store):
    drives(store, "gps", None, ("06-02T08:00", 0, 100))
    office.add_reading("van", 7000, "2026-06-01")
    office.add_reading("van", 7101, "2026-06-30")
    assert line(office) == (100, 7000, 7101)


def test_an_adjustment_by_hand_leaves_them_as_they_were(office, store):
    drives(store, "box", sound, ("06-02T08:00", 0, 100))
    office.adjust("van", "2026-06-02", -40, reason="our own errand")
    assert line(office) == (60, 1000, 1100)


def test_a_month_in_which_the_vehicle_stood_has_one_value_at_both_ends(office, store):
    drives(store, "box", sound, ("05-30T08:00", 0, 10), ("07-02T08:00", 10, 20))
    assert line(office, "2026-05-01", "2026-08-01") == (0, 1010, 1010)

"""Ranges of cuts, trips, merges and statements. A counter in whole km leaves each day 0.8 km in doubt."""

from datetime import date

import pytest

from mileage.accounts.scope import of_customer
from mileage.billing.month_reports import customer_key
from mileage.db.database import snapshot
from mileage.reports import distance, grouped
from mileage.reports.daily import Selection
from mileage.timeline import trips
from tests.drives import at, bind, drive, point, put, sound

JUNE = Selection(date(2026, 6, 1), date(2026, 6, 30))


def counts(start, from_km, to_km):
    """Readings alone, at a km a minute."""
    began_ms = at(f"2026-06-{start}")
    return [point(60 * km, None, odometer=1000 + from_km + km, start=began_ms) for km in range(to_km - from_km + 1)]


def figures(row, name="distance_km"):
    return row["low_km"], row[name], row["high_km"]


def about(*values_km):
    return pytest.approx(values_km, abs=0.004)


def between(office, start, until, vehicle="van", **options):
    return figures(office.distance(vehicle, f"2026-06-{start}", f"2026-06-{until}", **options))


def reported(office, first="01", last="30", **options):
    return [figures(row) for row in office.report(f"2026-06-{first}", f"2026-06-{last}", **options)]


def line_of(office, customer="Acme"):
    (line,) = office.billing.statement("2026-06", customer)["lines"]
    return figures(line, "km")


def test_four_days_that_are_each_off_by_chance_are_off_by_twice_as_much(office, store):
    for day in range(4):
        put(store, counts(f"0{day + 1}T08:00", 50 * day, 50 * day + 50), "van")
    office.billing.assign("van", "Acme", "2026-06-01")
    assert between(office, "01", "30") == line_of(office) == (198.4, 200, 201.6)
    assert reported(office, by="period") == [(198.4, 200, 201.6)]
    assert [figures(trip) for trip in office.trips("2026-06-01", "2026-06-02")] == [(49.2, 50, 50.8)] * 2


@pytest.mark.parametrize("odometer", [None, sound, lambda km: 1000 + km * 1.055])
def test_whole_days_have_one_range_in_a_distance_a_report_and_a_statement(office, store, odometer):
    """The month begins and ends in mid-drive, and has a gap, a silence of days and an adjustment inside."""
    for start, from_km in [("05-31T23:40", 0), ("06-01T02:00", 60), ("06-09T08:00", 400), ("06-30T23:40", 440)]:
        put(store, drive(40, at(f"2026-{start}:05"), from_km, odometer, every_s=30), "van")
    office.adjust("van", "2026-06-09", -3, reason="a tow")
    office.billing.assign("van", "Acme", "2026-06-01", "2026-07-01")
    low_km, km, high_km = figures(office.distance("van", "2026-06-01", "2026-07-01"))
    assert low_km < km < high_km
    assert reported(office, by="period") == reported(office, by="period", merged=True) == [(low_km, km, high_km)]
    assert line_of(office) == (low_km, km, high_km)


@pytest.fixture
def silent_van(store):
    """100 km in the 20 hours from 14:00 on 2 June, between two drives of 10 km."""
    put(store, counts("02T13:50", 0, 10) + counts("03T10:00", 110, 120), "van")


def test_only_a_cut_through_a_silence_adds_a_doubt_about_when(office, silent_van):
    assert between(office, "02", "04") == about(120 - 1.131, 120, 120 + 1.131)
    assert between(office, "02", "03") == about(9.2, 60, 110.8)
    assert between(office, "03", "04") == about(9.2, 60, 110.8)
    assert between(office, "02T20:00", "02T20:12") == (0, 1, 26)  # at 130 km/h


def test_a_reading_in_a_silence_takes_the_doubt_about_when_from_its_instant(office, silent_van):
    office.add_reading("van", 5000, "2026-06-02T13:00")
    office.add_reading("van", 5040, "2026-06-02T20:00")
    assert between(office, "02", "02T20:00") == (39.2, 40, 40.8)


def test_days_that_share_a_silence_have_the_ranges_of_their_cuts(office, silent_van):
    assert reported(office) == [about(9.2, 60, 110.8)] * 2
    assert reported(office, "02", "02", by="period") == [about(9.2, 60, 110.8)]


def test_a_silence_inside_a_period_adds_no_doubt_to_it(office, store, silent_van):
    put(store, counts("01T08:00", -5, 0) + counts("04T08:00", 120, 125), "van")
    assert reported(office, by="period") == [(128.4, 130, 131.6)]


def test_a_merged_day_has_the_doubt_about_when_that_its_row_has(office, store, silent_van):
    rows = reported(office)
    put(store, counts("02T13:50", 0, 10), "van", "other")
    assert rows == [(9.2, 60, 110.8)] * 2
    assert reported(office, merged=True) == rows


def test_a_gap_that_another_source_saw_is_no_doubt_of_the_merge(office, store):
    whole = drive(60, at("2026-06-02T08:00"), every_s=30)
    put(store, whole[:21] + whole[100:], "van", "a")
    put(store, whole, "van", "b")
    low_km, _, high_km = between(office, "02", "03", source="a")
    assert high_km - low_km > 5
    assert between(office, "02", "03") == pytest.approx((60, 60, 60), abs=1.2)
    assert reported(office, merged=True) == [between(office, "02", "03")]


def test_a_cut_between_two_holes_of_one_silence_is_in_doubt_by_both(office, store):
    """Of 10 km from 12:00 to 13:00, another source saw 2 km from 12:10 to 12:30. The rest are shared as 2 and 6."""
    put(store, counts("02T11:50", 0, 10) + counts("02T13:00", 20, 30), "van", "a")
    put(store, [point(60 * step, None, odometer=1 + (step - 10) / 10) for step in range(10, 31)], "van", "b")
    low_km, km, high_km = between(office, "02T12:00", "02T12:20")
    assert (low_km, km, high_km) == pytest.approx((1, 3, 9), abs=0.6)
    assert between(office, "02T12:00", "02T13:00") == pytest.approx((10, 10, 10), abs=0.7)


def test_each_side_of_a_silence_across_a_handover_may_have_all_of_it_or_none(office, store):
    put(store, counts("02T13:50", 0, 10) + counts("03T10:00", 110, 120), "jt808:139")
    bind(store, "139", at("2000-01-01T00:00"), "one")
    bind(store, "139", at("2026-06-02T19:00"), "two")
    found = between(office, "01", "30", "one"), between(office, "01", "30", "two")
    assert found == (pytest.approx((10, 35, 110), abs=0.8), pytest.approx((10, 85, 110), abs=0.8))
    assert reported(office, by="period") == list(found)


def test_a_replaced_device_leaves_no_doubt_of_the_way_between_two_odometers(office, store):
    put(store, counts("02T08:00", 0, 10) + counts("05T08:00", 10, 20), "jt808:139")
    put(store, counts("01T08:00", 300, 310) + counts("04T08:00", 310, 320), "jt808:140")
    for phone, first, second in (("139", "van", "other"), ("140", "spare", "van")):
        bind(store, phone, at("2000-01-01T00:00"), first)
        bind(store, phone, at("2026-06-03T12:00"), second)
    assert reported(office, vehicle="van") == [pytest.approx((9.2, 10, 10.8), abs=0.01)] * 2


def as_customer(store, vehicle, *inside):
    """All the ranges that Acme's token gets for a vehicle."""
    with snapshot(store.engine) as connection:
        scope = of_customer(connection, customer_key(store, "Acme"))
        selection = Selection(JUNE.first, JUNE.last, (vehicle,))
        rows = list(grouped.report(store, connection, scope, selection, grouped.Form(total=True)))
    rows += trips.listed(store, scope, selection)
    for start, until in (("01T00:00", "30T00:00"), inside):
        rows.append(distance.between(store, scope, vehicle, at(f"2026-06-{start}"), at(f"2026-06-{until}")))
    return [figures(row) for row in rows]


def statement_ranges(office):
    return [figures(line, "km") for line in office.billing.statement("2026-06", "Acme")["lines"]]


def test_a_customers_ranges_tell_nothing_of_a_silence_beyond_its_rental(office, store):
    """Both silences have 5 km an hour, so each rental gets 30 km of its own."""
    put(store, counts("02T13:50", 0, 10) + counts("03T10:00", 110, 120), "near")
    put(store, counts("02T13:50", 0, 10) + counts("06T18:00", 510, 520), "far")
    for vehicle in ("near", "far"):
        office.billing.assign(vehicle, "Acme", "2026-06-01", "2026-06-02T20:00")
    assert as_customer(store, "near", "02T15:00", "02T18:00") == as_customer(store, "far", "02T15:00", "02T18:00")
    assert statement_ranges(office) == [pytest.approx((10, 40, 610), abs=0.1)] * 2  # up to twenty times its share


def test_a_customers_ranges_tell_nothing_of_the_rest_of_a_day(office, store):
    put(store, counts("02T08:20", 20, 60), "little")
    put(store, counts("02T08:00", 0, 400), "much")
    for vehicle in ("little", "much"):
        office.billing.assign(vehicle, "Acme", "2026-06-02T08:30", "2026-06-02T08:50:00.001")
    assert as_customer(store, "little", "02T08:35", "02T08:45") == as_customer(store, "much", "02T08:35", "02T08:45")
    assert statement_ranges(office) == [(19.2, 20, 20.8)] * 2

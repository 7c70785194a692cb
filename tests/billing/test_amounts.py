"""Every amount is worked out in the comment beside it."""

import pytest

from mileage.api.database import using
from mileage.core import clock
from tests.billing.driving import drives, lines, ms
from tests.timeline.cuts import band, geojson


@pytest.fixture
def store(opened, tmp_path):
    return opened(f"sqlite:///{tmp_path}/a.db")


@pytest.fixture
def billing(office):
    return office.billing


def test_a_handover_in_mid_drive_splits_the_km_and_the_allowance(store, billing):
    drives(store, "van", ("2026-06-02T12:00", 0, 60))
    billing.set_plan("basic", included_km=30, per_km="0.50", currency="eur")
    billing.assign("van", "Acme", "2026-06-01", "2026-06-02T12:20", plan="basic")
    billing.assign("VAN", "Bolt", "2026-06-02T12:20", plan="Basic")
    billing.close("2026-06", force=True)
    acme, bolt = billing.statements("2026-06")
    shown = "km", "included_km", "beyond_km", "amount", "odometer_start_km", "odometer_end_km"
    # 2,180 of 43,200 minutes: 1.514 km included; 18.486 x 0.50 = 9.243
    assert lines(acme, *shown) == [(20, 1.514, 18.486, "9.24", 1000, 1020)]
    # The other 28.486 km; 11.514 x 0.50 = 5.757
    assert lines(bolt, *shown) == [(40, 28.486, 11.514, "5.76", 1020, 1060)]
    assert (bolt["closed"], bolt["total_km"], bolt["total_amount"], bolt["currency"]) == (True, 40, "5.76", "EUR")
    assert lines(bolt, "from", "until", "days") == [
        (
            "2026-06-02T12:20:00+08:00",
            "2026-07-01T00:00:00+08:00",
            [{"date": "2026-06-02", "km": 40, "estimated_km": 0}],
        )
    ]


def test_a_leap_february_has_29_days(store, billing):
    drives(store, "van", ("2024-02-29T20:00", 0, 150))
    billing.set_plan("basic", included_km=290, per_km="0.2", currency="USD")
    billing.assign("van", "Acme", "2024-02-20", plan="basic")
    assert lines(billing.statement("2024-02", "acme"), "included_km", "amount") == [(100, "10.00")]  # 10 days; 50 x 0.2


@pytest.mark.parametrize(("month", "day", "hours", "held"), [("2026-03", 29, 743, 71), ("2025-10", 26, 745, 145)])
def test_a_month_in_which_the_clocks_change_is_prorated_by_its_real_hours(opened, tmp_path, month, day, hours, held):
    store = opened(f"sqlite:///{tmp_path}/b.db", MILEAGE_TIMEZONE="Europe/Berlin")
    billing = using(store).billing
    drives(store, "van", (f"{month}-{day}T01:00", 0, 200))
    billing.set_plan("hourly", included_km=hours, per_km=1, currency="EUR")
    billing.assign("van", "Acme", f"{month}-{day}", plan="hourly")
    assert lines(billing.statement(month, "Acme"), "km", "included_km", "amount") == [(200, held, f"{200 - held}.00")]


@pytest.mark.parametrize(
    ("currency", "price", "amount"),
    [("JPY", "12.5", "313"), ("KWD", "0.0333", "0.833"), ("CNY", "0.101", "2.53"), ("CNY", 0, "0.00")],
)
def test_an_amount_is_rounded_half_up_to_its_currencys_decimals(store, billing, currency, price, amount):
    drives(store, "van", ("2026-06-02T12:00", 0, 25))  # 312.5; 0.8325; 2.525
    billing.set_plan("p", per_km=price, currency=currency)
    billing.assign("van", "Acme", "2026-06-01", plan="p")
    assert billing.statement("2026-06", "Acme")["total_amount"] == amount


def test_tiers_start_beyond_the_allowance_and_are_prorated_like_it(store, billing):
    drives(store, "van", ("2026-06-20T08:00", 0, 200))
    billing.set_plan("p", included_km=100, per_km=1, currency="EUR", tiers={200: "0.1", 80: "0.5"})
    billing.assign("van", "Acme", "2026-06-16", plan="p")
    ((charges, amount),) = lines(billing.statement("2026-06", "Acme"), "charges", "amount")
    # Half a month: 50 included, then 40 x 1, 60 x 0.5 and 50 x 0.1
    assert ([(each["km"], each["per_km"]) for each in charges], amount) == (
        [(40, "1"), (60, "0.5"), (50, "0.1")],
        "75.00",
    )


def test_a_pool_shares_its_allowance_and_a_late_drive_is_one_line(store, billing):
    drives(store, "a", ("2026-06-02T08:00", 0, 180))
    drives(store, "b", ("2026-06-02T08:00", 0, 60))
    for name, pooled in (("own", False), ("pool", True)):
        billing.set_plan(name, included_km=100, per_km=1, currency="EUR", pooled=pooled)
        for vehicle in "ab":
            billing.assign(vehicle, "Acme", "2026-06-01", "2026-07-01", plan=name)
        amounts = [amount for (amount,) in lines(billing.statement("2026-06", "Acme"), "amount")]
        assert amounts == (["30.00", "10.00"] if pooled else ["80.00", "0.00"])  # 240 - 200, shared 3 to 1
    billing.close("2026-06", force=True)
    drives(store, "b", ("2026-06-03T08:00", 60, 75))
    assert lines(billing.statement("2026-07", "Acme")) == [("b", "adjustment", 15, "15.00")]


def test_a_change_of_price_has_a_date_and_the_month_keeps_one_allowance(store, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 150), ("2026-06-20T08:00", 150, 200))
    billing.set_plan("p", included_km=100, per_km=1, currency="EUR", start="2026-06-10")
    billing.set_plan("p", included_km=100, per_km=2, currency="EUR", start="2026-06-16")
    billing.set_plan("p", included_km=0, per_km=9, currency="EUR", start="2026-07-01")
    billing.assign("van", "Acme", "2026-06-01", plan="p")
    # 100 beyond, shared 3 to 1: 75 x 1 and 25 x 2
    assert lines(billing.statement("2026-06", "Acme"), "km", "amount") == [(150, "75.00"), (50, "50.00")]


def test_a_zone_has_its_own_price_and_private_trips_cost_nothing(store, office, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 100), ("2026-06-03T08:00", 100, 140))
    office.load_zones(geojson(city=[band(75, 120)]))
    office.mark_trip(office.trips("2026-06-03", "2026-06-03")[0]["id"], "private")
    billing.set_plan("p", included_km=20, per_km=1, currency="EUR", zones={"city": 3}, private_free=True)
    billing.assign("van", "Acme", "2026-06-01", plan="p")
    # 100 km count, a quarter of them in the city. Of the 80 beyond: 60 x 1 and 20 x 3
    assert lines(billing.statement("2026-06", "Acme"), "km", "private_km", "amount") == [(140, 40, "120.00")]
    billing.close("2026-06", force=True)
    office.mark_trip(office.trips("2026-06-03", "2026-06-03")[0]["id"], "business")
    # 45 of 140 km in the city. Of the 120 beyond: 81.428 x 1 and 38.572 x 3 = 197.144
    assert lines(billing.statement("2026-07", "Acme"), "km", "amount", "cause")[1] == (0, "77.14", "a trip's purpose")


def test_two_sources_are_merged_and_never_added(store, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 60), source="a")
    drives(store, "van", ("2026-06-02T08:30", 30, 100), source="b")
    billing.assign("van", "Acme", "2026-06-01")
    assert lines(billing.statement("2026-06", "Acme")) == [("van", "distance", 100, "0.00")]


def test_a_silence_across_the_months_end_is_shared_by_time_and_called_estimated(store, billing):
    drives(store, "van", ("2026-06-30T17:50", 0, 10), ("2026-07-01T18:00", 110, 120))  # 100 km in 6 + 18 hours
    billing.assign("van", "Acme", "2026-06-01")
    shown = "km", "measured_km", "estimated_km", "odometer_start_km", "odometer_end_km"
    assert lines(billing.statement("2026-06", "Acme"), *shown) == [(35, 10, 25, 1000, 1035)]
    assert lines(billing.statement("2026-07", "Acme"), *shown) == [(85, 10, 75, 1035, 1120)]


def test_a_draft_forecasts_the_month_at_its_pace_so_far(store, billing):
    drives(store, "van", ("2026-06-02T08:00", 0, 100))
    billing.set_plan("p", included_km=250, per_km=2, currency="EUR")
    billing.assign("van", "Acme", "2026-06-01", plan="p")
    with clock.using(lambda: ms(store, "2026-06-11") / 1000):
        draft = billing.statement("2026-06", "Acme")
    names = "closed", "total_km", "included_km", "total_amount", "forecast_km", "forecast_amount"
    assert [draft[name] for name in names] == [False, 100, 250, "0.00", 300, "100.00"]  # a third of it has passed


def test_a_month_whose_ends_lie_between_days_is_closed_without_a_track(store, billing, monkeypatch):
    drives(store, "new", ("2026-06-02T12:00", 0, 60), ("2026-06-20T12:00", 60, 70))
    drives(store, "old", ("2026-05-20T12:00", 0, 5), ("2026-06-10T12:00", 5, 25), ("2026-07-02T12:00", 25, 30))
    for vehicle in ("new", "old"):
        billing.assign(vehicle, "Acme", "2026-06-01")
    billing.accept("old", "2026-05", reason="our own use")
    monkeypatch.delattr("mileage.days.tracks.read_whole")
    billing.close("2026-06", force=True)
    shown = lines(billing.statement("2026-06", "Acme"), "km", "odometer_start_km", "odometer_end_km")
    assert shown == [(70, 1000, 1070), (20, 1005, 1025)]

"""What dashboard readings do to ranges. `van` drives 100 km by a fine odometer at noon on 2, 3 and 4 June."""

from datetime import date

from mileage.corrections import reading_doubts
from mileage.distance.dashboard import Check
from mileage.distance.doubt import Doubt, by_chance
from tests.drives import days, point, put
from tests.reports.test_ranges import JUNE_2, JUNE_3, every_total, ranges, read_only, stretches


def test_a_reading_that_disagrees_widens_each_day_and_their_total_to_hold_it(store, office):
    for day in range(3):
        read_only(store, day, 100 * day)
    office.add_reading("van", 5000, at="2026-06-02T08:00")
    office.add_reading("van", 5315, at="2026-06-04T20:00")
    assert ranges(days(store)) == [(99.9, 100, 105, "FAIR")] * 3
    assert all("dashboard reading disagrees" in row["reasons"] for row in days(store))
    assert every_total(store) == {(299.827, 300, 315, "FAIR")}
    assert stretches(store, JUNE_2)[-1] == (0, 0, 5, "adjusted")


def test_readings_that_settle_a_guessed_day_narrow_its_range(store, office):
    put(store, [point(0, 0), point(7200, 80)], "van")
    assert days(store)[0]["quality"] == "POOR"
    office.add_reading("van", 5000, at="2026-06-02T08:00")
    office.add_reading("van", 5110, at="2026-06-02T20:00", settle=True)
    assert ranges(days(store)) == [(109.2, 110, 110.8, "GOOD")]
    assert [(below_km, above_km) for _, below_km, above_km, _ in stretches(store, JUNE_2)] == [(0, 0), (0.8, 0.8)]


def test_a_settled_day_is_off_only_as_far_as_the_others_can_make_up_for():
    """30 km are missing, and each day is booked 15. Only the first can hide that much, so it is 14 to 16 km short."""
    doubts = {JUNE_2: by_chance(0, 50_000), JUNE_3: by_chance(1000, 1000)}
    booked_m = {JUNE_2: 15_000, JUNE_3: 15_000}
    left = reading_doubts.settled(Check(0, 1, 330_000, {JUNE_2: 300_000}, doubts), booked_m, doubts, [JUNE_2, JUNE_3])
    assert left == {JUNE_2: by_chance(0, 16_000), JUNE_3: by_chance(16_000, 800)}


def test_settling_mends_an_odometer_that_is_steadily_high():
    """Each of 30 days may be 5 km less, and the dashboard says that they all are."""
    june = [date(2026, 6, day) for day in range(1, 31)]
    doubts = dict.fromkeys(june, Doubt(below_mm=5_000_000))
    check = Check(0, 1, 2_850_000, dict.fromkeys(june, 100_000), doubts)
    left = reading_doubts.settled(check, dict.fromkeys(june, -5000), doubts, june)
    assert left == dict.fromkeys(june, by_chance(800, 0))

"""The range of a day and of a total. A fine odometer with no positions gives a day 0.1 km each way."""

from datetime import date
from itertools import product

import pytest
import sqlalchemy as sa

from mileage.accounts.scope import EVERYTHING
from mileage.api.database import using
from mileage.core import clock
from mileage.core.wording import Language, Reader
from mileage.days import day_schema, margin_columns
from mileage.distance.doubt import Margin
from mileage.distance.figure import grade
from mileage.distance.parts import Flag
from mileage.reports import fleet, grouped, stretch_doubts
from mileage.reports.daily import By, Selection
from mileage.reports.explain import explain
from mileage.timeline.day_figures import NO_RANGE
from tests.drives import NOON, days, drive, point, put

DAY_MS = 86_400_000
JUNE_2, JUNE_3 = date(2026, 6, 2), date(2026, 6, 3)


def read_only(store, day, from_km, km=100, vehicle="van"):
    """A reading each minute from noon, 1 km apart. Day 0 is Tuesday 2 June."""
    start = NOON + day * DAY_MS
    put(store, [point(60 * n, None, odometer=1000.1 + from_km + n, start=start) for n in range(km + 1)], vehicle)


def set_days(store, *conditions, **values):
    with store.engine.begin() as connection:
        connection.execute(day_schema.days.update().where(*conditions).values(**values))


def ranges(rows):
    return [(row["low_km"], row["distance_km"], row["high_km"], row["quality"]) for row in rows]


def report(store, **form):
    selection = Selection(date(2026, 6, 1), date(2026, 6, 30))
    with store.engine.connect() as connection:
        return ranges(grouped.report(store, connection, EVERYTHING, selection, grouped.Form(**form)))


def every_total(store):
    """The last row of each form of the report. Some are summed in SQL, and the others in Python."""
    forms = [By.DAY, By.WEEK, By.MONTH, By.PERIOD, By.GROUP]
    return {report(store, by=by, total=True)[-1] for by in forms}


@pytest.fixture
def four_days(store):
    for day in range(4):
        read_only(store, day, 100 * day)
    return store


def test_chance_doubts_partly_cancel_in_a_total(four_days):
    assert report(four_days) == [(99.9, 100, 100.1, "GOOD")] * 4
    assert every_total(four_days) == {(399.8, 400, 400.2, "GOOD")}


def test_lasting_doubts_add_up_and_a_total_is_graded_by_its_own_range(four_days):
    set_days(four_days, **Margin(below_m=3000, above_m=3000, lasting_above_m=3000)._asdict())
    assert report(four_days) == [(97, 100, 103, "FAIR")] * 4
    assert every_total(four_days) == {(394, 400, 412, "FAIR")}
    set_days(four_days, lasting_above_m=0)
    assert every_total(four_days) == {(394, 400, 406, "GOOD")}


def test_only_the_silences_at_the_ends_of_each_vehicles_period_widen_a_total(store):
    for day, vehicle in product(range(3), ("bus", "van")):
        read_only(store, day, 100 * day, vehicle=vehicle)
    for day, less_m, more_m in ((2, 9000, 40_000), (3, 40_000, 50_000), (4, 50_000, 7000)):
        margin = Margin(start_less_m=less_m, end_more_m=more_m)
        set_days(store, day_schema.days.c.stat_date == date(2026, 6, day), **margin._asdict())
    assert report(store, by=By.PERIOD) == [(291, 300, 307, "FAIR")] * 2
    assert every_total(store) == {(582, 600, 614, "FAIR")}


def test_a_day_with_one_point_is_poor_and_does_not_spoil_its_month(store):
    read_only(store, 0, 0, km=0)
    assert every_total(store) == {(0, 0, 0, "POOR")}
    read_only(store, 1, 0)
    assert every_total(store) == {(99.9, 100, 100.1, "GOOD")}


def test_a_total_has_no_range_if_any_of_its_days_has_none(four_days):
    set_days(four_days, day_schema.days.c.stat_date == JUNE_3, **dict.fromkeys(margin_columns.NAMES))
    assert [low_km for low_km, *_ in report(four_days)] == [99.9, None, 99.9, 99.9]
    assert every_total(four_days) == {(None, 400, None, "GOOD")}


def test_the_view_and_the_fleet_grade_as_the_rules_do(store):
    read_only(store, 0, 0)
    reaches_m = (500, 501, 2000, 2001, 10_000, 10_001)
    margins = [None, *(Margin(below_m=m - 1, start_less_m=1) for m in reaches_m)]
    margins += [Margin(above_m=1, end_more_m=m - 1) for m in reaches_m]
    some_flags = (0, Flag.CARRIED.value, Flag.READING_DISAGREES.value, Flag.TOO_FEW_POINTS.value)
    query = f"SELECT quality, (SELECT {margin_columns.grade()} FROM mileage_day) FROM vehicle_daily_mileage"
    for distance_m, margin, flags in product((15_000, 100_000), margins, some_flags):
        columns = dict(zip(margin_columns.NAMES, margin_columns.values_of(margin), strict=True))
        set_days(store, distance_m=distance_m, flags=flags, **columns)
        with store.engine.connect() as connection:
            assert set(connection.execute(sa.text(query)).one()) == {grade(distance_m, margin, flags)}


def test_a_silence_widens_both_of_its_days_wherever_they_are_shown(store):
    """It has 40 km in 1,340 minutes, of which 620 lie before midnight."""
    read_only(store, 0, 0)
    read_only(store, 1, 140)
    expected = [(99.9, 118.507, 140.1, "POOR"), (99.9, 121.493, 140.1, "POOR")]
    assert ranges(days(store)) == expected
    assert ranges({item["date"]: item for item in using(store).changes()["items"]}.values()) == expected
    with store.engine.connect() as connection:
        query = sa.text("SELECT low_km, high_km, quality FROM vehicle_daily_mileage ORDER BY stat_date")
        in_view = [(float(low), float(high), quality) for low, high, quality in connection.execute(query)]
    assert in_view == [(99.9, 140.1, "POOR")] * 2
    (van,) = fleet.fleet(store, EVERYTHING, clock.now_ms(), (date(2026, 6, 1), date(2026, 6, 30))).vehicles
    assert (van.last_day_low_km, van.last_day_high_km, van.quality, van.poor_days) == (99.9, 140.1, "POOR", 2)
    assert every_total(store) == {(239.859, 240, 240.141, "GOOD")}


def stretches(store, day):
    told = explain(store, EVERYTHING, "van", day).as_json()
    return [(each["km"], each["below_km"], each["above_km"], each["method"]) for each in told["stretches"]]


def test_an_explanation_shows_the_km_that_may_belong_to_another_day(store):
    read_only(store, 0, 0)
    read_only(store, 1, 140)
    own = (100, 0.1, 0.1, "odometer")
    assert stretches(store, JUNE_2) == [own, (18.507, 0, 0, "carried"), (0, 18.507, 21.493, "carried")]
    assert stretches(store, JUNE_3) == [(0, 21.493, 18.507, "carried"), (21.493, 0, 0, "carried"), own]


def test_an_explanation_shows_a_doubtful_last_reading(store):
    put(store, [*drive(20, odometer=lambda km: 1000.1 + km), point(4800, 20, 0, 1050.1)], "van")
    assert stretches(store, JUNE_2)[-1] == (0, 0, pytest.approx(30, abs=0.01), "odometer")
    assert days(store)[0]["high_km"] == pytest.approx(50, abs=0.1)


def test_what_is_said_of_ranges_has_chinese():
    reader = Reader(Language.CHINESE, is_on_web=True)
    for message in (NO_RANGE, stretch_doubts._DOUBTFUL_EDGE, stretch_doubts._EITHER_SIDE, stretch_doubts._SETTLED):
        assert not any(letter.isascii() and letter.isalpha() for letter in reader.worded(message))

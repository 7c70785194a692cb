"""A day that a release stored keeps its figure and its grade until it is recomputed, and says that it has no range."""

import json
from datetime import date

import pytest

from mileage.api.database import using
from mileage.core.rules import EstimateRules
from mileage.corrections import recompute
from mileage.days import earlier_states
from mileage.days.day import DayKey
from mileage.days.state import _from_json
from mileage.days.transaction import day_transaction
from mileage.distance.estimate import Estimate
from tests.drives import NOON, at, days, point, put
from tests.released.test_stored_formats import HERE, RELEASES, restore


@pytest.fixture
def restored(release, database_url, opened):
    restore(release, database_url)
    return opened(database_url)


@RELEASES
def test_every_stored_day_is_written_again_as_it_was(restored):
    """Among them are days with adjustments, settled readings and sides of handovers."""
    before = days(restored)
    assert {(row["low_km"], row["high_km"]) for row in before} == {(None, None)}
    keys = [DayKey(date.fromisoformat(row["date"]), row["source"], row["vehicle"]) for row in before]
    for _ in range(2):  # from the release's format, and then from today's
        with day_transaction(restored, sorted({key.vehicle for key in keys})) as tx:
            tx.load(keys)
            for key in keys:
                tx.edit(key)
        assert days(restored) == before
    assert {item["low_km"] for item in using(restored).changes()["items"] if not item["deleted"]} == {None}


@RELEASES
def test_recomputing_each_day_in_turn_leaves_the_others_as_they_were(restored):
    for day in sorted({row["date"] for row in days(restored)}):
        later = [row for row in days(restored) if row["date"] > day]
        for job in recompute.plan(restored, date.fromisoformat(day), date.fromisoformat(day)):
            recompute.recompute(restored, job, False)
        assert [row for row in days(restored) if row["date"] > day] == later
    assert all(row["low_km"] <= row["distance_km"] <= row["high_km"] for row in days(restored))


@RELEASES
def test_a_new_day_measures_from_a_stored_days_last_reading_and_only_adds_its_share_to_that_day(restored):
    """The odometer stood at 1,017 km at 00:09 on 2 June. The 400 km since are shared among 5,031 minutes."""
    put(restored, [point(0, 410, 0, 1417, start=at("2026-06-05T12:00"))], "van")
    van = [row for row in days(restored) if row["vehicle"] == "van"]
    assert [row["odometer_km"] for row in van] == [8, 9, 0, 0, 0]
    shares_km = [400 * minutes / 5031 for minutes in (0, 1431, 1440, 1440, 720)]
    assert [row["carried_km"] for row in van] == pytest.approx(shares_km, abs=0.002)
    assert [row["high_km"] for row in van] == [None, None, 400, 400, 400]


@RELEASES
def test_the_commands_say_that_there_is_no_range(release, mileage, tmp_path):
    restore(release, f"sqlite:///{tmp_path}/cli.db")
    report = ("report", "--from", "2026-06-01", "--to", "2026-06-01", "--vehicle", "van", "--format", "csv")
    done = mileage(*report)
    assert ("van,jt808,8.000,,," in done.stdout, "no range until" in done.stderr) == (True, True)
    assert "no range until" in mileage("explain", "van", "2026-06-01").stdout
    mileage("recompute", "--from", "2026-06-01", "--to", "2026-06-01")
    assert "no range" not in mileage(*report).stderr
    assert "19 times in 20" in mileage("explain", "van", "2026-06-01").stdout


@RELEASES
def test_a_releases_state_in_redis_is_a_miss(release):
    held = json.loads((HERE / release / "redis.json").read_text())["state"]
    assert {_from_json(text) for text in held.values()} == {None}


def test_a_last_rise_that_was_not_billed_is_still_offered_to_the_next_day():
    """The counter rose from 1,000 to 1,020 km, and then one reading said 1,050 while the vehicle stood."""
    first, before, last = ([km * 1000, NOON + s * 1000, []] for km, s in ((1000, 0), (1020, 1200), (1050, 4800)))
    fields = dict.fromkeys(earlier_states.EarlierOdometer.__struct_fields__)
    fields |= {"first": first, "step": before, "last": last, "before_rise": before, "doubtful_readings": 1}
    fields |= {"unit": 1.0, "flags": 0, "borne_out": True, "risen_ms": last[1]}
    estimate = Estimate(odometer=earlier_states.odometer_of(list(fields.values())))
    edge = estimate.summarise(EstimateRules()).closing
    assert (edge.reading.value_m, edge.other.value_m, edge.in_doubt) == (1_020_000, 1_050_000, True)
    assert edge.other_mm == 30_000_000

"""Two releases side by side: the earlier one stops, and the later one changes no figure unasked."""

from datetime import date

import pytest
import sqlalchemy as sa

from mileage.accounts.scope import EVERYTHING
from mileage.core.errors import LaterRelease
from mileage.core.point import Arrival
from mileage.corrections import recompute
from mileage.days import day_schema, margin_columns, rule_sets
from mileage.days.day import FORMAT
from mileage.days.isolation import record_isolating
from mileage.days.state import MemoryState
from mileage.distance import gaps
from mileage.reports.explain import explain
from scripts.stack import fetch
from tests.drives import NOON, VIN, days, drive, point, put

JUNE_2, DAY_MS = date(2026, 6, 2), 86_400_000


def change(store, statement):
    with store.engine.begin() as connection:
        connection.execute(statement)


def test_running_processes_stop_once_a_later_release_has_migrated(store, database_url, serve):
    put(store, drive(1))
    port = serve(database_url).web
    change(store, sa.text("UPDATE mileage_schema_version SET version_num = '9999'"))
    with pytest.raises(LaterRelease, match="schema 9999"):  # raised, so the points stay in Kafka
        record_isolating(store, [Arrival("jt808", VIN, "", drive(2))])
    assert [row["points"] for row in days(store)] == [7]
    assert [fetch(port, path)[0] for path in ("/readyz", "/api/v1/fleet")] == [503, 503]


def test_a_day_in_a_later_format_is_left_alone(store):
    put(store, drive(1))
    object.__setattr__(store, "state", MemoryState())
    change(store, day_schema.days.update().values(state=bytes([FORMAT + 1, 0x90])))
    with pytest.raises(LaterRelease, match=f"format {FORMAT + 1}"):
        record_isolating(store, [Arrival("jt808", VIN, "", drive(2))])


def test_a_day_of_a_later_method_is_left_alone(opened, database_url, monkeypatch):
    ours = opened(database_url)
    with monkeypatch.context() as later:
        later.setattr(rule_sets, "METHOD", rule_sets.METHOD + 1)
        put(opened(database_url), drive(1))
    with pytest.raises(LaterRelease, match="measured by method"):
        record_isolating(ours, [Arrival("jt808", VIN, "", drive(2))])


@pytest.fixture
def upgraded(opened, database_url, monkeypatch):
    """Two days that each guess 13 km across a 10 km gap, and then a release that would guess nothing."""
    earlier = opened(database_url, MILEAGE_ESTIMATE_PARKED_RADIUS_M="90")
    for start, km in ((NOON, 0), (NOON + DAY_MS, 10)):
        put(earlier, [point(0, km, start=start), point(3600, km + 10, start=start)])
    change(earlier, day_schema.days.update().values(dict.fromkeys(margin_columns.NAMES)))
    monkeypatch.setattr(rule_sets, "METHOD", rule_sets.METHOD + 1)
    monkeypatch.setattr(gaps, "chord_m", lambda *_: 0)
    return opened(database_url)


def test_a_day_of_an_earlier_method_keeps_its_figure_until_a_recompute(upgraded):
    before = days(upgraded)
    put(upgraded, [point(0, 20, start=NOON + 2 * DAY_MS)])
    assert (days(upgraded)[:2], [row["distance_km"] for row in before]) == (before, [13, 13])
    (stretch,) = explain(upgraded, EVERYTHING, VIN, JUNE_2).as_json()["stretches"]
    assert (stretch["km"], "earlier method" in stretch["reason"]) == (13, True)

    (job,) = recompute.plan(upgraded, JUNE_2, JUNE_2)
    assert [(each.before_m, each.after_m) for each in recompute.recompute(upgraded, job, True).changes] == [(13_000, 0)]
    assert days(upgraded)[:2] == before
    recompute.recompute(upgraded, job, False)
    assert [row["distance_km"] for row in days(upgraded)] == [0, 13, 0]


def test_a_new_point_refolds_its_day_by_the_new_method_with_the_days_own_thresholds(upgraded):
    old_rules = days(upgraded)[0]["rules"]
    put(upgraded, [point(3660, 10)])
    first, second = days(upgraded)
    assert (first["distance_km"], second["distance_km"], second["rules"]) == (0, 13, old_rules)
    assert first["rules"] == f"v{rule_sets.METHOD}-{old_rules.partition('-')[2]}"
    assert explain(upgraded, EVERYTHING, VIN, JUNE_2).figure.distance_m == 0

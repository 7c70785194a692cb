"""The simulated days are in benchmarks/grades, whose command runs more of them."""

import random
from itertools import chain, groupby

import pytest
from msgspec import json, structs

from benchmarks.grades import scoring
from benchmarks.grades.drives import simulate
from benchmarks.grades.faults import FAULTS
from benchmarks.grades.scoring import outcome
from mileage.core.point import in_time_order
from mileage.core.rules import EstimateRules
from mileage.distance.estimate import Estimate
from mileage.distance.stretches import replay


@pytest.mark.slow
def test_ranges_hold_and_good_days_are_right_as_often_as_the_docs_say():
    outcomes = [outcome(seed) for seed in range(10_000, 11_000)]
    close_fixes = [each for each in outcomes if each.interval_s <= 30]
    assert scoring.share_in_range(outcomes) >= 0.94
    assert scoring.share_right_of_good(outcomes) >= 0.975
    assert scoring.share_good_of_calm(close_fixes) >= 0.95
    assert {name for each in outcomes for name in each.faults} == {fault.__name__ for fault in FAULTS}


def test_a_faulty_day_is_explained_by_its_stretches_and_resumes_from_its_stored_state():
    rules = EstimateRules()
    for seed in range(150):
        rng = random.Random(seed)
        drive = simulate(rng)
        for fault in sorted(rng.sample(FAULTS, 3), key=FAULTS.index):
            fault(drive, rng)
        points, whole, resumed = in_time_order(drive.points()), Estimate(), Estimate()
        whole.add(points, rules)
        instants = [list(same) for _, same in groupby(points, lambda point: point.time_ms)]
        for start in range(0, len(instants), 7):
            resumed.add(list(chain.from_iterable(instants[start : start + 7])), rules)
            resumed.summarise(rules)
            resumed = json.decode(json.encode(resumed), type=Estimate)
        summary = whole.summarise(rules)
        assert resumed.summarise(rules) == summary, seed
        assert min(structs.astuple(summary.parts)) >= 0, seed
        assert sum(stretch.length_mm for stretch in replay(points, rules)[0]) == summary.parts.total_mm, seed

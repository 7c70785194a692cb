"""The simulated days are in benchmarks/grades, whose command runs more of them."""

import random

import pytest
from msgspec import json, structs

from benchmarks.grades.drives import simulate
from benchmarks.grades.faults import FAULTS
from benchmarks.grades.scoring import outcome
from mileage.core.point import in_time_order
from mileage.core.rules import EstimateRules
from mileage.distance.estimate import Estimate
from mileage.distance.stretches import replay


@pytest.mark.slow
def test_good_days_are_right_and_undisturbed_days_are_good():
    outcomes = [outcome(seed) for seed in range(400)]
    right, good = shares(outcomes)
    assert right >= 0.99
    assert good >= 0.95
    assert {name for each in outcomes for name in each.faults} == {fault.__name__ for fault in FAULTS}


def test_a_faulty_day_is_explained_by_its_stretches_and_resumes_from_its_stored_state():
    rules = EstimateRules()
    for seed in range(150):
        rng = random.Random(seed)
        drive = simulate(rng)
        for fault in sorted(rng.sample(FAULTS[:-3], 3), key=FAULTS.index):
            fault(drive, rng)
        points, whole, resumed = in_time_order(drive.points()), Estimate(), Estimate()
        whole.add(points, rules)
        for start in range(0, len(points), 7):
            resumed.add(points[start : start + 7], rules)
            resumed.summarise(rules)
            resumed = json.decode(json.encode(resumed), type=Estimate)
        summary = whole.summarise(rules)
        assert resumed.summarise(rules) == summary, seed
        assert min(structs.astuple(summary.parts)) >= 0, seed
        assert sum(stretch.length_mm for stretch in replay(points, rules)[0]) == summary.parts.total_mm, seed

"""The simulated days are in benchmarks/grades, whose command runs more of them."""

from benchmarks.grades.faults import FAULTS
from benchmarks.grades.scoring import outcome, shares


def test_good_days_are_right_and_undisturbed_days_are_good():
    outcomes = [outcome(seed) for seed in range(1200)]
    right, good = shares(outcomes)
    assert right >= 0.99
    assert good >= 0.95
    assert {name for each in outcomes for name in each.faults} == {fault.__name__ for fault in FAULTS}

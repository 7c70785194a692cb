"""The benchmark of findings, on a fleet that has each fault once."""

from benchmarks.findings import fleet, scoring
from benchmarks.findings.faults import FAULTS


def test_the_money_that_faults_bill_wrongly_lies_inside_findings_and_sound_trucks_have_none(tmp_path):
    month = fleet.simulate(tmp_path, 2 * len(FAULTS), seed=1, one_in=2)
    faulty = [truck for truck in month.trucks if truck.truth.fault and not truck.truth.leaves_no_trace]
    score = scoring.score(faulty)

    assert score.wrong > 1000
    assert score.covered_share >= 0.9  # in so small a fleet, one day that is missed is 5%
    large = [scoring.score([truck]) for truck in faulty if scoring.score([truck]).wrong > 200]
    assert {each.found_share for each in large} == {1}
    assert [truck.findings for truck in month.trucks if not truck.truth.fault] == [[]] * len(FAULTS)

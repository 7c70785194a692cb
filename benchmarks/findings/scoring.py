"""The money that is billed wrongly, and how much of it the review shows."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from benchmarks.findings.fleet import Billed


class Score(NamedTuple):
    wrong: float
    """Too much and too little both count."""
    found: float
    """All of a truck's wrong money, if it has a finding on the dates of its fault."""
    covered: float
    """The same, but no more than the amounts of those findings."""

    @property
    def found_share(self) -> float:
        return self.found / self.wrong if self.wrong else 1

    @property
    def covered_share(self) -> float:
        return self.covered / self.wrong if self.wrong else 1


def score(faulty: Iterable[Billed], *, forgives_bias: bool = True) -> Score:
    """A lease bills by a sound odometer, so its own few percent are not wrong, unless `forgives_bias` is off."""
    wrong = 0.0
    found = 0.0
    covered = 0.0
    for truck in faulty:
        off = abs(truck.amount - truck.truth.plan.price(_right_km(truck, forgives_bias)))
        wrong += off
        if findings := _on_its_fault(truck):
            found += off
            covered += min(off, at_stake(findings))
    return Score(wrong, found, covered)


def at_stake(findings: Iterable[dict[str, Any]]) -> float:
    return sum(float(finding["amount"] or 0) for finding in findings)


def findings_per_100(trucks: list[Billed]) -> float:
    return 100 * sum(len(truck.findings) for truck in trucks) / max(1, len(trucks))


def _right_km(truck: Billed, forgives_bias: bool) -> float:
    """What its odometer would have shown with no fault."""
    return truck.truth.true_km * (truck.truth.bias if forgives_bias else 1)


def _on_its_fault(truck: Billed) -> list[dict[str, Any]]:
    assert truck.truth.dates
    first, last = map(str, truck.truth.dates)
    return [finding for finding in truck.findings if finding["date"] <= last and first <= finding["last_date"]]

"""`python -m benchmarks.findings [--trucks N] [--seed N] [--one-in N] [--each]`"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.findings import fleet, scoring
from benchmarks.findings.fleet import Billed


def main() -> None:
    parser = argparse.ArgumentParser(description="Bill a simulated month, and score its review.")
    parser.add_argument("--trucks", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=30)
    parser.add_argument("--one-in", type=int, default=20, help="one truck in so many has a fault")
    parser.add_argument("--each", action="store_true", help="list each truck that has a fault or a finding")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        month = fleet.simulate(Path(folder), options.trucks, options.seed, options.one_in)

    faulty = [truck for truck in month.trucks if truck.truth.fault]
    sound = [truck for truck in month.trucks if not truck.truth.fault]
    if options.each:
        for truck in sorted(month.trucks, key=lambda truck: truck.truth.fault):
            _show_truck(truck)
    print(f"{'fault':28}trucks  findings  at stake     wrong   found  covered")
    for fault in sorted({truck.truth.fault for truck in faulty}):
        _show(fault, [truck for truck in faulty if truck.truth.fault == fault])
    _show("all", faulty)
    with_traces = [truck for truck in faulty if not truck.truth.leaves_no_trace]
    _show("those that leave a trace", with_traces)
    _show("  against the bare km", with_traces, forgives_bias=False)
    kinds = Counter(finding["kind"] for truck in sound for finding in truck.findings)
    print(f"{len(sound):,} sound trucks have {scoring.findings_per_100(sound):.2f} findings per 100: {dict(kinds)}")
    print(f"{month.points:,} points. Deriving took {1000 * month.review_s / options.trucks:.1f} ms a truck.")


def _show(title: str, trucks: list[Billed], forgives_bias: bool = True) -> None:
    score = scoring.score(trucks, forgives_bias=forgives_bias)
    findings = [finding for truck in trucks for finding in truck.findings]
    print(
        f"{title:28}{len(trucks):6}{len(findings):10}{scoring.at_stake(findings):10,.0f}"
        f"{score.wrong:10,.0f}{score.found_share:8.1%}{score.covered_share:9.1%}"
    )


def _show_truck(truck: Billed) -> None:
    truth = truck.truth
    if truth.dates:
        score = scoring.score([truck])
        print(
            f"{truth.name} {truth.fault} {truth.dates.first} to {truth.dates.last}: billed {truck.km:.0f} km "
            f"of {truth.true_km:.0f}, {score.wrong:.0f} wrong, {score.wrong - score.covered:.0f} not covered"
        )
    elif truck.findings:
        print(f"{truth.name} is sound: billed {truck.km:.0f} km of {truth.true_km:.0f}")
    for row in truck.findings:
        print(f"    {row['kind']} {row['date']} to {row['last_date']}, {row['amount']}: {row['detail']}")


if __name__ == "__main__":
    main()

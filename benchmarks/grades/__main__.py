"""`python -m benchmarks.grades [DAYS [FIRST_SEED]]`"""

import sys
from collections.abc import Callable
from functools import partial
from multiprocessing import Pool

from benchmarks.grades import scoring
from benchmarks.grades.faults import FAULTS, HELD_OUT
from benchmarks.grades.scoring import DENSE_S, Outcome, outcome

CLOSE_S = 30
HELD_OUT_SHARE = 5
"""One held-out day is simulated for this many others."""


def main(days: int = 5000, first_seed: int = 0) -> None:
    seeds = range(first_seed, first_seed + days)
    with Pool() as pool:
        outcomes = pool.map(outcome, seeds, 20)
        held_out = pool.map(partial(outcome, is_held_out=True), seeds[: days // HELD_OUT_SHARE], 20)
    _show("The faults that the rules were tuned on", outcomes, FAULTS)
    calm = scoring.share_good_of_calm(outcomes)
    print(f"Of the undisturbed days with fixes up to {DENSE_S} s apart, {calm:.1%} are GOOD.")
    close_fixes = [each for each in outcomes if each.interval_s <= CLOSE_S]
    print(f"With fixes up to {CLOSE_S} s apart, {scoring.share_good_of_calm(close_fixes):.1%} are.")
    print(f"Of those days' GOOD ones, faults or not, {scoring.share_right_of_good(close_fixes):.1%} are right.\n")
    _show("The faults that were held out", held_out, HELD_OUT)


def _show(title: str, outcomes: list[Outcome], faults: list[Callable[..., None]]) -> None:
    print(f"{title}\n{'only fault':30}  days  right  in range  GOOD  GOOD and wrong")
    for names in [(), *((fault.__name__,) for fault in faults)]:
        some = [each for each in outcomes if each.faults == names]
        good = [each for each in some if each.is_good]
        right = sum(each.is_right for each in some)
        in_range = sum(each.is_in_range for each in some)
        wrong = sum(not each.is_right for each in good)
        if some:
            print(f"{''.join(names) or 'none':30}{len(some):6}{right:7}{in_range:10}{len(good):6}{wrong:6}")
    print(f"Of {len(outcomes):,} days, {scoring.share_in_range(outcomes):.1%} have their true length in their range.")
    good_days = sum(each.is_good for each in outcomes)
    print(f"Of {good_days:,} GOOD days, {scoring.share_right_of_good(outcomes):.1%} are within 2% or 0.5 km.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

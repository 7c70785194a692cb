"""`python -m benchmarks.grades [DAYS [FIRST_SEED]]`"""

import sys
from multiprocessing import Pool

from benchmarks.grades.faults import FAULTS
from benchmarks.grades.scoring import DENSE_S, outcome, shares


def main(days: int = 5000, first_seed: int = 0) -> None:
    with Pool() as pool:
        outcomes = pool.map(outcome, range(first_seed, first_seed + days), 20)
    print(f"{'only fault':28}  days  right   GOOD  GOOD and wrong")
    for faults in [(), *((fault.__name__,) for fault in FAULTS)]:
        some = [each for each in outcomes if each.faults == faults]
        good = [each for each in some if each.day.quality == "GOOD"]
        counts = len(some), sum(each.is_right for each in some), len(good), sum(not each.is_right for each in good)
        print(f"{''.join(faults) or 'none':27}", *(f"{count:6}" for count in counts))
    right, calm = shares(outcomes)
    print(
        f"Of {sum(each.day.quality == 'GOOD' for each in outcomes):,} GOOD days, {right:.1%} are within 2% or 0.5 km."
    )
    print(f"Of the undisturbed days with fixes up to {DENSE_S} s apart, {calm:.1%} are GOOD.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

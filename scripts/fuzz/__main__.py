"""`make fuzz`: spoilt input for every decoder and reader in turn, until the time is up."""

import argparse
import logging
import sys
import time
import traceback
from collections import Counter
from itertools import count

from scripts.fuzz.cases import TARGETS, run_case


def main(seed: int, seconds: float, target: str | None, case: int | None) -> None:
    logging.disable(logging.WARNING)
    names = [target] if target else list(TARGETS)
    if case is not None:
        print(f"{sum(run_case(name, seed, case) for name in names)} events, and no find.")
        return
    end, events, finds = time.monotonic() + seconds, Counter[str](), Counter[str]()
    for number in count():
        for name in names:
            try:
                events[name] += run_case(name, seed, number)
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                finds[kind := f"{type(error).__name__} at {place.filename}:{place.lineno}"] += 1
                if finds[kind] == 1:
                    print(
                        f"{kind}: {ascii(str(error))[:200]}\n  --seed {seed} --target {name} --case {number}",
                        flush=True,
                    )
        if time.monotonic() > end:
            break
    print(f"Events: {', '.join(f'{events[name]:,} from {name}' for name in names)}")
    print(f"Seed {seed}: {(number + 1) * len(names):,} cases, and {len(finds)} kinds of find.")
    sys.exit(bool(finds))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--seconds", type=float, default=300)
parser.add_argument("--target", choices=TARGETS)
parser.add_argument("--case", type=int, help="run only this case, and show its traceback")
main(**vars(parser.parse_args()))

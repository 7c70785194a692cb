"""`make chaos`: a seeded random sequence of faults, on servers of its own."""

import argparse
import shutil
import signal
import tempfile
import time
from pathlib import Path

from scripts.chaos.arena import QUICK, Arena
from scripts.chaos.faults import QUICK_FAULTS, SLOW_FAULTS
from scripts.services import Services
from scripts.stack import Stack


def main(count: int, seed: int) -> None:
    folder = Path(tempfile.mkdtemp(prefix="mileage-chaos-"))
    print(f"Seed {seed}. After a failure the logs stay in {folder}", flush=True)
    services = Services(folder)
    try:
        services.start()
        with Stack(services, folder, **QUICK) as stack:
            arena = Arena(stack, seed)
            faults = [*QUICK_FAULTS, *SLOW_FAULTS, *arena.random.choices(QUICK_FAULTS, k=count)][:count]
            arena.random.shuffle(faults)
            for number, fault in enumerate(faults, 1):
                began = time.monotonic()
                print(f"{number:4} {fault.__name__:38}", end="", flush=True)
                with arena.streaming():
                    fault(arena)
                print(f"{arena.in_flight:6} points in flight {time.monotonic() - began:5.0f} s  same rows", flush=True)
            days, points = stack.sql("SELECT COUNT(*), SUM(points) FROM mileage_day")[0]
            print(f"Survived {count} faults: {days:,} days of {points:,} points, and no row differs.")
    finally:
        services.stop(signal.SIGKILL)
    shutil.rmtree(folder)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=100)
parser.add_argument("--seed", type=int, default=1)
main(*vars(parser.parse_args()).values())

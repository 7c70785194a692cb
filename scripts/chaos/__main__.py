"""`make chaos`: seeded random sequences of faults, side by side, each on servers of its own."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path

from scripts import toolchain
from scripts.chaos import plane
from scripts.chaos.arena import QUICK, Arena
from scripts.chaos.faults import plan
from scripts.other_servers import OpenSearch, QuestDB
from scripts.servers import QUICK_JAVA
from scripts.services import Services
from scripts.stack import Stack


def run(count: int, seed: int) -> None:
    folder = Path(tempfile.mkdtemp(prefix="mileage-chaos-"))
    print(f"Seed {seed}. After a failure the logs stay in {folder}", flush=True)
    services = Services(folder)
    try:
        services.start()
        with Stack(services, folder, **QUICK) as stack:
            arena = Arena(stack, seed)
            for number, fault in enumerate(plan(count, arena.random), 1):
                began, outcome = time.monotonic(), "FAILED"
                try:
                    with arena.streaming():
                        fault(arena)
                    outcome = "same rows"
                finally:
                    took = f"{arena.in_flight:6} points in flight {time.monotonic() - began:5.0f} s"
                    print(f"seed {seed} {number:4} {fault.__name__:38}{took}  {outcome}", flush=True)
            days, points = stack.sql("SELECT COUNT(*), SUM(points) FROM mileage_day")[0]
            print(f"Seed {seed} survived {count} faults: {days:,} days of {points:,} points, and no row differs.")
    finally:
        services.stop(signal.SIGKILL)
    shutil.rmtree(folder)


def run_plane(count: int, seed: int) -> None:
    """Every fault once, as far as the count allows, and then any at random."""
    folder = Path(tempfile.mkdtemp(prefix="mileage-chaos-"))
    print(f"Seed {seed}, through NATS and the sinks. After a failure the logs stay in {folder}", flush=True)
    services, questdb, opensearch = Services(folder), QuestDB(folder / "questdb"), OpenSearch(folder / "opensearch")
    try:
        for each in (services, questdb, opensearch):
            each.start()
        with Stack(services, folder, **plane.variables("chaos", services.nats, questdb, opensearch)) as stack:
            running = plane.Plane(stack, questdb, opensearch, seed)
            faults = [*plane.FAULTS, *running.random.choices(plane.FAULTS, k=count)][:count]
            for number, fault in enumerate(running.random.sample(faults, count), 1):
                began = time.monotonic()
                print(f"seed {seed} {number:4} {fault.__name__:38}", end="", flush=True)
                with running.streaming():
                    fault(running)
                print(f"{time.monotonic() - began:5.0f} s  each of {running.acknowledged:,} points once", flush=True)
            running.close()
    finally:
        services.stop(signal.SIGKILL)
        questdb.stop(signal.SIGKILL)
        opensearch.discard()
    shutil.rmtree(folder)


def main(run: Callable[[int, int], None], count: int, seeds: list[int]) -> None:
    for download in (toolchain.kafka_classpath, toolchain.nats_server, toolchain.questdb_modules, toolchain.opensearch):
        download()  # once, before the seeds race to
    os.environ.setdefault("JAVA_TOOL_OPTIONS", QUICK_JAVA)
    began, shares = time.monotonic(), {seed: len(range(n, count, len(seeds))) for n, seed in enumerate(seeds)}
    runs = {
        seed: get_context("fork").Process(target=run, args=(share, seed)) for seed, share in shares.items() if share
    }
    for process in runs.values():
        process.start()
    for process in runs.values():
        process.join()
    if failed := [str(seed) for seed, process in runs.items() if process.exitcode]:
        sys.exit(f"Failed with seed {', '.join(failed)}.")
    print(f"Survived {count} faults in {time.monotonic() - began:.0f} s, and no row differs.")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=100, help="in all, shared among the seeds")
parser.add_argument("--sink-faults", type=int, default=10, help="afterwards, of NATS, the relay and the sinks")
parser.add_argument("--seed", type=int, nargs="+", default=[1])
arguments = parser.parse_args()
for kind, faults in ((run, arguments.faults), (run_plane, arguments.sink_faults)):
    if faults:
        main(kind, faults, list(dict.fromkeys(arguments.seed)))

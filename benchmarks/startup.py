"""How long short commands take on a small SQLite database. Nearly all of that is their start."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.commands import Cost, cost_of, median_of
from benchmarks.harness import releases, save
from benchmarks.importing import lines

VEHICLES = 5
DAYS = "--from 2026-06-01 --to 2026-06-03"
COMMANDS = [f"report {DAYS}", "--help", "imports", "vehicles", f"trips {DAYS}", "plans", "jobs list"]


def measure(codes: dict[str, Path], folders: dict[str, str], command: str, runs: int) -> dict[str, Any]:
    """The releases take turns, each on its own database."""
    for name, code in codes.items():
        cost_of(code, folders[name], *command.split())
    costs: dict[str, list[Cost]] = {name: [] for name in codes}
    for _ in range(runs):
        for name, code in codes.items():
            costs[name].append(cost_of(code, folders[name], *command.split()))

    medians = {name: median_of(some) for name, some in costs.items()}
    return {
        "command": command,
        "seconds": {name: round(median.seconds, 3) for name, median in medians.items()},
        "cpu_seconds": {name: round(median.cpu_seconds, 3) for name, median in medians.items()},
    }


def main(against: str | None, runs: int) -> None:
    results = []
    with releases(against) as codes, ExitStack() as cleanup:
        folders = {name: cleanup.enter_context(tempfile.TemporaryDirectory()) for name in codes}
        for name, code in codes.items():
            Path(folders[name], "a.csv").write_text("".join(lines(VEHICLES, "by time")))
            cost_of(code, folders[name], "import", "a.csv")

        for command in COMMANDS:
            results.append(measure(codes, folders, command, runs))
            print(results[-1], flush=True)
    save("startup", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="COMMIT", help="measure that commit too")
    parser.add_argument("--runs", type=int, default=9)
    main(**vars(parser.parse_args()))

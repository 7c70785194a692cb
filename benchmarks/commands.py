"""Timing a `mileage` command with its bytecode cached, as it is from a user's second command on."""

import resource
import statistics
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import BUILD, run

# The cache is kept apart, so that it works for every release and library, whatever the environment says.
_CACHING = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(BUILD / "bytecode")}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost_of(code: Path, folder: str, *arguments: object) -> Cost:
    """Run a command of the release in `code`. Its first run fills the cache, so do not count that one."""
    cpu_before_s = _children_cpu_s()
    seconds, megabytes = run(code, folder, *arguments, **_CACHING)
    return Cost(seconds, _children_cpu_s() - cpu_before_s, megabytes)


def median_of(costs: list[Cost]) -> Cost:
    return Cost(
        seconds=statistics.median(cost.seconds for cost in costs),
        cpu_seconds=statistics.median(cost.cpu_seconds for cost in costs),
        megabytes=statistics.median(cost.megabytes for cost in costs),
    )


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

"""What the benchmarks share: servers of their own, a way to watch processes, and a place for results."""

import json
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from scripts.services import Services
from scripts.stack import ROOT, Process, Stack

BUILD = ROOT / "build"


@contextmanager
def servers() -> Iterator[Services]:
    with tempfile.TemporaryDirectory(prefix="mileage-bench-") as folder:
        services = Services(Path(folder))
        try:
            services.start()
            yield services
        finally:
            services.stop(signal.SIGKILL)


def new_stack(services: Services, **variables: str) -> Stack:
    folder = Path(tempfile.mkdtemp(dir=services.kafka.folder.parent))
    return Stack(services, folder, **{"KAFKA_TOPIC_PARTITIONS": "12"} | variables)


class Usage:
    """CPU seconds from now on, and peak memory, for groups of processes."""

    def __init__(self, services: Services, **ours: Process) -> None:
        theirs = {"mysql": services.mysql, "redis": services.redis, "kafka": services.kafka}
        self._groups = {name: [psutil.Process(server.pid())] for name, server in theirs.items()}
        self._groups |= {name: process.family() for name, process in ours.items()}
        self._began, self._cpu_s = time.monotonic(), self._cpu()
        self._peak_mb = dict.fromkeys(ours, 0)

    def sample(self) -> None:
        for name, peak in self._peak_mb.items():
            with suppress(psutil.Error):
                self._peak_mb[name] = max(peak, *(process.memory_info().rss >> 20 for process in self._groups[name]))

    def result(self) -> dict[str, Any]:
        seconds = time.monotonic() - self._began
        cores = {name: round((used - self._cpu_s[name]) / seconds, 2) for name, used in self._cpu().items()}
        return {"cores": cores, "largest_process_mb": self._peak_mb}

    def _cpu(self) -> dict[str, float]:
        return {name: sum(sum(process.cpu_times()[:2]) for process in group) for name, group in self._groups.items()}


def percentile(values: list[float], share: float) -> float:
    return round(sorted(values)[min(len(values) - 1, int(len(values) * share))], 3)


def save(name: str, result: object) -> None:
    BUILD.mkdir(exist_ok=True)
    (BUILD / f"{name}.json").write_text(json.dumps(result, indent=2) + "\n")
    print(f"Written to build/{name}.json")

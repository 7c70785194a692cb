"""What the benchmarks share: servers of their own, a way to watch processes, and a place for results."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import psutil

from scripts.services import Services
from scripts.stack import ROOT, Process, Stack, clean_environment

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


@contextmanager
def releases(commit: str | None) -> Iterator[dict[str, Path]]:
    """Where today's code is, and that commit's."""
    with tempfile.TemporaryDirectory() as folder:
        if commit:
            archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield {"today": ROOT} | ({commit: Path(folder)} if commit else {})


def run(code: Path, folder: str, *arguments: object, **variables: str) -> tuple[float, int]:
    """A command's seconds, start-up included, and its peak megabytes."""
    began, command = time.monotonic(), [sys.executable, "-m", "workers", *map(str, arguments)]
    environment = clean_environment() | variables | {"PYTHONPATH": str(code)}
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=DEVNULL, stderr=DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{arguments} failed"
    return time.monotonic() - began, usage.ru_maxrss >> 10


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

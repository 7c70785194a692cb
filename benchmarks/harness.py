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
    yield {"today": ROOT} | ({commit: code_of(commit)} if commit else {})


def code_of(commit: str) -> Path:
    """Return a folder with that commit's code. It is compiled as an install would, and kept under `build`."""
    full_id = subprocess.check_output(["git", "rev-parse", "--verify", f"{commit}^{{commit}}"], cwd=ROOT, text=True)
    folder = BUILD / "releases" / full_id.strip()
    is_complete = folder / ".complete"
    if not is_complete.exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        if (folder / "hatch_build.py").exists():
            subprocess.run([sys.executable, "hatch_build.py"], cwd=folder, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", "mileage", "workers"], cwd=folder, check=True)
        is_complete.touch()
    return folder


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
        cores = {name: round(used / seconds, 2) for name, used in self.cpu_s().items()}
        return {"cores": cores, "largest_process_mb": self._peak_mb}

    def cpu_s(self) -> dict[str, float]:
        """The CPU seconds that each group has used so far."""
        return {name: used - self._cpu_s[name] for name, used in self._cpu().items()}

    def _cpu(self) -> dict[str, float]:
        return {name: sum(map(_cpu_s, group)) for name, group in self._groups.items()}


def _cpu_s(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def percentile(values: list[float], share: float) -> float:
    return round(sorted(values)[min(len(values) - 1, int(len(values) * share))], 3)


def save(name: str, result: object) -> None:
    BUILD.mkdir(exist_ok=True)
    (BUILD / f"{name}.json").write_text(json.dumps(result, indent=2) + "\n")
    print(f"Written to build/{name}.json")

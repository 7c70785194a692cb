"""Two ways to start a process of the product: as users do, or as a fork of one that has done the importing.

Importing takes most of a short command's time, and the tests run hundreds. A fork is as real a process as any: it has
its own id, signals, environment and connections.
"""

import atexit
import multiprocessing
import multiprocessing.connection
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from workers.cli.commands import PANELS

ROOT = Path(__file__).parent.parent
MILEAGE = [sys.executable, "-m", "workers"]

_IMPORTED_BEFORE_FORKING = [
    "__main__",
    "scripts.launching",
    "workers.cli.main",
    *sorted({f"workers.cli.{entry.module}" for entries in PANELS.values() for entry in entries}),
    "workers.bridge.consumer",
    "workers.web.server",
    "alembic.command",
    "celery.apps.worker",
    "celery.bin.celery",
    "sqlalchemy.dialects.sqlite",
    "pymysql",
]
"""None of them may read a setting as it is imported."""


class Launch(NamedTuple):
    """A command, to be run as the leader of a new process group."""

    command: list[str]
    environment: dict[str, str]
    folder: Path
    stdout: Path
    stderr: Path
    """It may be the same file. Both are appended to."""
    stdin: Path = Path(os.devnull)


class Started(Protocol):
    """The part of `subprocess.Popen` that the tests use."""

    @property
    def pid(self) -> int: ...

    def poll(self) -> int | None: ...

    def wait(self, timeout: float | None = None) -> int: ...

    def terminate(self) -> None: ...

    def kill(self) -> None: ...


Launcher = Callable[[Launch], Started]


def spawn(launch: Launch) -> Started:
    """In a new interpreter."""
    with launch.stdin.open("rb") as stdin, launch.stdout.open("ab") as stdout, launch.stderr.open("ab") as stderr:
        return subprocess.Popen(
            launch.command,
            env=launch.environment,
            cwd=launch.folder,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )


def fork(launch: Launch) -> Started:
    """Whatever would import other code than ours, or another build of it, is spawned instead."""
    has_our_code = launch.environment.get("PYTHONPATH") == str(ROOT)
    has_our_build = "MILEAGE_COMPILED" not in launch.environment and "MILEAGE_COMPILED" not in os.environ
    if launch.command[: len(MILEAGE)] == MILEAGE and has_our_code and has_our_build:
        return _Forked(launch)
    return spawn(launch)


def run(
    launcher: Launcher, arguments: list[str], environment: dict[str, str], folder: Path, stdin: str = ""
) -> subprocess.CompletedProcess[str]:
    """Run a `mileage` command to its end, for five minutes at most."""
    with tempfile.TemporaryDirectory() as scratch:
        given, stdout, stderr = (Path(scratch, name) for name in ("in", "out", "err"))
        given.write_text(stdin)
        started = launcher(Launch([*MILEAGE, *arguments], environment, folder, stdout, stderr, given))
        try:
            code = started.wait(300)
        finally:
            started.kill()
        return subprocess.CompletedProcess(arguments, code, stdout.read_text(), stderr.read_text())


class _Forked:
    def __init__(self, launch: Launch) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_IMPORTED_BEFORE_FORKING)
        leads_its_group, announce = context.Pipe(duplex=False)
        self._process = context.Process(target=_become, args=(launch, announce))
        self._process.start()
        announce.close()
        with leads_its_group:
            self.pid: int = leads_its_group.recv()  # only now does a signal to the group reach it

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, timeout: float | None = None) -> int:
        self._process.join(timeout)
        if self._process.exitcode is None:
            raise subprocess.TimeoutExpired("mileage", timeout or 0)
        return self._process.exitcode

    def terminate(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()


def _become(launch: Launch, announce: multiprocessing.connection.Connection) -> None:
    """In the fork: take on the launch's surroundings, and run its command."""
    os.setsid()
    announce.send(os.getpid())
    announce.close()
    os.chdir(launch.folder)
    os.environ.clear()
    os.environ.update(launch.environment)
    tempfile.tempdir = None
    appending = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    os.dup2(os.open(launch.stdin, os.O_RDONLY), 0)
    os.dup2(os.open(launch.stdout, appending, 0o600), 1)
    os.dup2(os.open(launch.stderr, appending, 0o600), 2)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115 (it lasts as long as the process)
    sys.argv = ["mileage", *launch.command[len(MILEAGE) :]]
    try:
        runpy.run_module("workers", run_name="__main__")
    finally:
        atexit._run_exitfuncs()  # multiprocessing ends a process without them

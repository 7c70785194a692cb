"""Starting each contender on a stack: our pipeline, an earlier commit of it, or a peer from `peers`."""

import shutil
import subprocess
import sys
from collections.abc import Callable

from benchmarks.harness import BUILD, code_of
from benchmarks.peers.rules import UPSERT
from scripts import toolchain
from scripts.stack import ROOT, Process, Stack, clean_environment

Processes = dict[str, Process]
"""A contender's processes, by what they do."""

QUIX = ("quixstreams>=3.23,<4", "protobuf>=7.35,<8", "PyMySQL[rsa]")
PEERS_FLUSH_MS = 4000
"""How often Kafka Streams writes its changed rows, so that they are under 5 s stale."""


def variables_of(name: str) -> dict[str, str]:
    """Return what a contender's stack must be made with. A name that is no contender's is taken for a commit."""
    return {} if name in _STARTS else {"PYTHONPATH": str(code_of(name))}


def start(name: str, stack: Stack) -> Processes:
    """Create the tables, and start the contender's processes."""
    migrated = stack.run("migrate")
    assert migrated.returncode == 0, migrated.stderr
    return _STARTS.get(name, _mileage)(stack)


def check_running(stack: Stack) -> None:
    """Raise, with the end of its log, if any of the stack's processes has ended."""
    for process in stack.processes:
        if process.popen.poll() is not None:
            raise RuntimeError(process.log.read_text()[-3000:])


def _peer(stack: Stack, *command: str) -> Process:
    url = stack.settings.database_url()
    variables = {
        "PEER_USER": str(url.username),
        "PEER_PASSWORD": str(url.password),
        "PEER_PORT": str(url.port),
        "PEER_DATABASE": str(url.database),
        "PEER_UPSERT": UPSERT.replace("%s", "?"),
        "PEER_FLUSH_MS": str(PEERS_FLUSH_MS),
    }
    process = Process(list(command), variables | clean_environment() | stack.variables, stack.folder, "peer")
    stack.processes.append(process)
    return process


def _mileage(stack: Stack) -> Processes:
    """One of each, at the defaults. Beat has the worker do upkeep, findings and the topic of changes too."""
    worker = stack.start("worker").ready()
    beat = stack.start("beat")
    return {"worker": worker, "beat": beat, "bridge": stack.start("bridge")}


def _per_message(stack: Stack) -> Processes:
    return {f"peer {n}": _peer(stack, sys.executable, "-m", "benchmarks.peers.per_message") for n in (1, 2)}


def _quix(stack: Stack) -> Processes:
    """It gets an environment of its own, since it pins another confluent-kafka."""
    environment = BUILD / "quix"
    python = environment / "bin" / "python"
    if not (environment / ".complete").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *QUIX], check=True)
        (environment / ".complete").touch()
    shutil.copy(ROOT / "mileage/inputs/messages/envelope_pb2.py", stack.folder)
    return {f"peer {n}": _peer(stack, str(python), "-m", "benchmarks.peers.quix") for n in (1, 2)}


def _kafka_streams(stack: Stack) -> Processes:
    folder = shutil.copytree(ROOT / "benchmarks/peers/kafka_streams", BUILD / "kafka_streams", dirs_exist_ok=True)
    toolchain.maven(folder, "compile", toolchain.COPY_DEPENDENCIES)
    classes = f"{folder}/target/classes:{folder}/target/dependency/*"
    return {"peer": _peer(stack, str(toolchain.program("java")), "-XX:+UseParallelGC", "-cp", classes, "Peer")}


_STARTS: dict[str, Callable[[Stack], Processes]] = {
    "mileage": _mileage,
    "per_message": _per_message,
    "quix": _quix,
    "kafka_streams": _kafka_streams,
}
NAMES = list(_STARTS)

"""The product as real processes, on its own database, topics and Redis databases. For tests and benchmarks."""

import itertools
import os
import re
import secrets
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar
from unittest import mock

import psutil
import redis
import sqlalchemy as sa
from confluent_kafka import KafkaException
from prometheus_client.parser import text_string_to_metric_families

from mileage.core.point import Event
from mileage.core.settings import Settings
from scripts import launching
from scripts.launching import Launch, Launcher
from scripts.servers import free_port
from scripts.services import Services
from scripts.web import fetch as fetch
from workers.bridge.decoders import decoders
from workers.kafka import clients, partitions, topics
from workers.kafka.publisher import Publisher

T = TypeVar("T")

ROOT = Path(__file__).parent.parent
_OURS = re.compile(
    "MILEAGE_|JT808_|KAFKA_|SCHEMA_REGISTRY_|REDIS_|CELERY_|FLOWER_|MQTT_|GATEWAY_|NATS_|HISTORY_|SEARCH_|TACHOGRAPH_"
)
_redis_databases = itertools.cycle(range(2, 62, 2))
_environment_lock = threading.Lock()


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _OURS.match(name)} | {"PYTHONPATH": str(ROOT)}


def settings_from(variables: dict[str, str]) -> Settings:
    with (
        _environment_lock,  # else one thread saves and restores the environment that another has just cleared
        mock.patch.dict(os.environ, variables, clear=True),
        mock.patch("mileage.core.settings.ENV_FILE", os.devnull),
    ):
        return Settings(_env_file=None)


def new_database(services: Services) -> str:
    name, engine = f"t{secrets.token_hex(5)}", sa.create_engine(services.mysql.url("mileage"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    return services.mysql.url(name)


def wait_for(what: str, condition: Callable[[], T | None], timeout_s: float = 90, every_s: float = 0.1) -> T:
    give_up = time.monotonic() + timeout_s
    while not (found := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"waited {timeout_s:g} s for {what}")
        time.sleep(every_s)
    return found


class Process:
    launcher: ClassVar[Launcher] = launching.spawn
    """The tests fork instead. Benchmarks and the long fault runs spawn, as users do."""

    def __init__(self, command: list[str], environment: dict[str, str], folder: Path, name: str) -> None:
        self.port = free_port()
        self.log = folder / f"{name}-{self.port}.log"
        self.log.touch()
        variables = environment | {"MILEAGE_METRICS_PORT": str(self.port), "TMPDIR": str(folder)}
        self.popen = Process.launcher(Launch(command, variables, folder, self.log, self.log))

    def ready(self, port: int | None = None, path: str = "/readyz") -> Self:
        wait_for(f"{self.log.name} to be ready", lambda: self._answers(port or self.port, path))
        return self

    def metric(self, name: str, **labels: str) -> float:
        families = text_string_to_metric_families(fetch(self.port, "/metrics")[1])
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def family(self) -> list[psutil.Process]:
        parent = psutil.Process(self.popen.pid)
        return [parent, *parent.children()]

    def send(self, number: signal.Signals) -> None:
        """To the process and its children."""
        if self.popen.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, number)

    def stop(self) -> int:
        self.popen.terminate()
        return self.popen.wait(60)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        self.popen.wait()

    def _answers(self, port: int, path: str) -> bool:
        if self.popen.poll() is not None:
            raise RuntimeError(f"{self.log.name} has ended:\n{self.log.read_text()[-3000:]}")
        return fetch(port, path)[0] == 200


class Stack:
    def __init__(self, services: Services, folder: Path, **variables: str) -> None:
        name = f"t{secrets.token_hex(4)}"
        self.services, self.folder, self.processes = services, folder, list[Process]()
        self.variables = services.settings() | {
            "MILEAGE_DATABASE_URL": new_database(services),
            "REDIS_DATABASE": str(next(_redis_databases)),
            "KAFKA_GROUP_ID": name,
            "KAFKA_TOPIC_PREFIX": name,
            "KAFKA_TOPIC_JT808_EVENT": f"{name}.event.jt808.v1",
            "KAFKA_TOPIC_DEAD_LETTER": f"{name}.dead-letter.v1",
            "KAFKA_TOPIC_CHANGES": f"{name}.change.v1",
            "KAFKA_TOPIC_PARTITIONS": "4",
            **variables,
        }
        self.settings = settings_from(self.variables)
        self.topic = self.settings.kafka_topic_jt808_event
        self.engine = sa.create_engine(self.settings.database_url(), poolclass=sa.NullPool)
        self.redis, self.broker = (
            redis.Redis.from_url(self.settings.redis_url(self.settings.redis_database + offset)) for offset in (0, 1)
        )
        self.redis.flushdb()
        self.broker.flushdb()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()

    def start(self, *arguments: str, module: str = "workers", **variables: str) -> Process:
        environment = clean_environment() | self.variables | variables
        self.processes.append(
            Process([sys.executable, "-m", module, *arguments], environment, self.folder, arguments[0])
        )
        return self.processes[-1]

    def run(self, *arguments: object, **variables: str) -> subprocess.CompletedProcess[str]:
        environment = clean_environment() | self.variables | variables
        return launching.run(Process.launcher, list(map(str, arguments)), environment, self.folder)

    def publish(self, events: Iterable[Event]) -> int:
        topics.ensure(self.settings, [self.topic])
        publisher = Publisher(self.settings)
        sent = publisher.send_events(self.topic, events)
        publisher.flush()
        return sent

    def lag(self) -> int | None:
        with suppress(KafkaException), closing(clients.observer(self.settings)) as client:
            return sum(partitions.lag(client, decoders(self.settings)).values())
        return None

    def drain(self, timeout_s: float = 120) -> None:
        wait_for("the group's offsets to reach the end", lambda: self.lag() == 0, timeout_s, 0.3)

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        with self.engine.begin() as connection:
            result = connection.execute(sa.text(statement))
            return [tuple(row) for row in result] if result.returns_rows else []

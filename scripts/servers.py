"""Kafka, Redis and MySQL as local processes, each with its own folder and loopback port."""

import base64
import getpass
import os
import secrets
import signal
import socket
import subprocess
import time
import uuid
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from scripts import toolchain

QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
"""A broker that is restarted often never earns back what the optimising compiler costs."""


def free_port() -> int:
    """A free port below the range that outgoing connections draw from, so it is still free after a restart."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := 10_000 + secrets.randbelow(22_000)))
            return port


class Server(ABC):
    """Its port, password and data survive a restart."""

    user: str | None = None

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.port = int(self._kept("port", str(free_port())))
        self.password = self._kept("password", secrets.token_hex(16))

    @abstractmethod
    def prepare(self) -> list[str]:
        """Write the configuration, and return the command that runs the server."""

    @abstractmethod
    def settings(self) -> dict[str, str]:
        """The variables that point mileage at this server."""

    def start(self) -> None:
        if self.pid():
            return
        with open(self.folder / "log", "ab") as log:
            process = subprocess.Popen(
                self.prepare(),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                user=self.user,
            )
        (self.folder / "pid").write_text(f"{process.pid}\n{_started_at(process.pid)}")
        deadline = time.monotonic() + 120
        while not self.is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start: see {self.folder / 'log'}")
            time.sleep(0.1)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.send(how)
        while self.pid():
            time.sleep(0.1)

    def send(self, number: signal.Signals) -> None:
        if pid := self.pid():
            os.killpg(pid, number)

    def pid(self) -> int | None:
        """The running server's process id. Its start time tells it from a later process with the same id."""
        with suppress(FileNotFoundError):
            pid, started_at = (self.folder / "pid").read_text().split("\n")
            if started_at and _started_at(int(pid)) == started_at:
                return int(pid)
        return None

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _kept(self, name: str, fresh: str) -> str:
        if not (self.folder / name).exists():
            self._write(name, fresh)
        return (self.folder / name).read_text()

    def _write(self, name: str, *lines: str) -> str:
        (self.folder / name).write_text("\n".join(lines))
        return str(self.folder / name)

    def _run(self, *command: str) -> None:
        with open(self.folder / "log", "ab") as log:
            subprocess.run(command, cwd=self.folder, stdout=log, stderr=log, check=True)


class Redis(Server):
    def prepare(self) -> list[str]:
        config = ["bind 127.0.0.1", f"port {self.port}", f"requirepass {self.password}", "databases 64", 'save ""']
        return [str(toolchain.program("redis-server")), self._write("redis.conf", *config)]

    def settings(self) -> dict[str, str]:
        return {"REDIS_HOST": "127.0.0.1", "REDIS_PORT": str(self.port), "REDIS_PASSWORD": self.password}


class MySQL(Server):
    def prepare(self) -> list[str]:
        mysqld = [str(toolchain.program("mysqld")), "--no-defaults", *self._options()]
        if not (self.folder / "data").exists():
            self._run(*mysqld, "--initialize-insecure")
        return [*mysqld, "--mysqlx=OFF", *self._serving_options()]

    def settings(self) -> dict[str, str]:
        return {"MILEAGE_DATABASE_URL": self.url("mileage")}

    def url(self, database: str) -> str:
        return f"mysql+pymysql://root:{self.password}@127.0.0.1:{self.port}/{database}"

    def is_ready(self) -> bool:
        """The port opens before the init file has run; the server greets only afterwards."""
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=30) as probe:
            return bool(probe.recv(1))
        return False

    def _options(self) -> list[str]:
        return [f"--user={getpass.getuser()}", f"--datadir={self.folder / 'data'}"]

    def _serving_options(self) -> list[str]:
        init = self._write(
            "init.sql",
            f"ALTER USER root@localhost IDENTIFIED BY '{self.password}';",
            "CREATE DATABASE IF NOT EXISTS mileage;\n",
        )
        # The socket path is relative to the data folder, since a full one can pass the limit of about 100 bytes.
        listening = ["--bind-address=127.0.0.1", f"--port={self.port}", "--socket=mysql.sock"]
        return [*listening, f"--init-file={init}", "--innodb-buffer-pool-size=1G", "--binlog-expire-logs-seconds=86400"]


class MariaDB(MySQL):
    """The machine's own, since conda-forge has no MariaDB server."""

    def prepare(self) -> list[str]:
        if not (self.folder / "data").exists():
            self._run("mariadb-install-db", "--no-defaults", *self._options(), "--skip-test-db")
        return ["mariadbd", "--no-defaults", *self._options(), *self._serving_options()]


class RabbitMQ(Server):
    def prepare(self) -> list[str]:
        prefix, login = (
            toolchain.conda("rabbitmq-server"),
            ["default_user = mileage", f"default_pass = {self.password}"],
        )
        variables = {
            "PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "HOME": self.folder,
            "RABBITMQ_CONFIG_FILE": self._write(
                "rabbitmq.conf", f"listeners.tcp.1 = 127.0.0.1:{self.port}", *login, ""
            ),
            "RABBITMQ_MNESIA_BASE": self.folder / "data",
            "RABBITMQ_ENABLED_PLUGINS_FILE": self._write("plugins", "[]."),
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_NODENAME": f"r{self.port}@localhost",
            "RABBITMQ_DIST_PORT": free_port(),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
        }
        return ["env", *(f"{name}={value}" for name, value in variables.items()), f"{prefix}/bin/rabbitmq-server"]

    def settings(self) -> dict[str, str]:
        return {"CELERY_BROKER_URL": f"amqp://mileage:{self.password}@127.0.0.1:{self.port}//"}


class Kafka(Server):
    """A single KRaft node."""

    def prepare(self) -> list[str]:
        controller = f"127.0.0.1:{self._kept('controller-port', str(free_port()))}"
        config = self._write(
            "server.properties",
            "process.roles=broker,controller",
            "node.id=1",
            f"controller.quorum.voters=1@{controller}",
            "controller.listener.names=CONTROLLER",
            "log.dirs=data",
            "offsets.topic.replication.factor=1",
            "offsets.topic.num.partitions=4",
            "transaction.state.log.replication.factor=1",
            "transaction.state.log.min.isr=1",
            "group.initial.rebalance.delay.ms=0",
            *self._properties(controller),
        )
        java = [str(toolchain.program("java")), "-Xmx1g", "-cp", toolchain.kafka_classpath()]
        if not (self.folder / "data").exists():
            cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
            options = [f"--cluster-id={cluster}", "--config", config, *self._format_options()]
            self._run(*java, "kafka.tools.StorageTool", "format", *options)
        return [*java, "kafka.Kafka", config]

    def settings(self) -> dict[str, str]:
        return {"KAFKA_BOOTSTRAP_SERVERS": f"127.0.0.1:{self.port}"}

    def _properties(self, controller: str) -> list[str]:
        listeners = f"listeners=PLAINTEXT://127.0.0.1:{self.port},CONTROLLER://{controller}"
        return [listeners, "auto.create.topics.enable=false"]

    def _format_options(self) -> list[str]:
        return []


class Mosquitto(Server):
    def prepare(self) -> list[str]:
        config = [f"listener {self.port} 127.0.0.1", "allow_anonymous true"]
        program = toolchain.conda("mosquitto") / "sbin" / "mosquitto"
        return [str(program), "-c", self._write("mosquitto.conf", *config, f"user {getpass.getuser()}", "")]

    def settings(self) -> dict[str, str]:
        return {"MQTT_URL": f"mqtt://127.0.0.1:{self.port}"}


def _started_at(pid: int) -> str:
    """When the process began, or nothing if it has ended."""
    with suppress(OSError):
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return "" if state == "Z" and fields[16] == "1" else fields[18]  # a zombie's other threads may still run
    if Path("/proc/self").exists():
        return ""
    listed = subprocess.run(["ps", "-o", "stat=,lstart=", "-p", str(pid)], capture_output=True, text=True).stdout
    return "" if listed.startswith("Z") else " ".join(listed.split()[1:])

"""`make services`: start or stop Kafka, Redis, MySQL and NATS, and any others that are named, under `.services/`."""

import signal
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts import toolchain
from scripts.other_servers import Nats, OpenSearch, QuestDB
from scripts.servers import Kafka, MariaDB, MySQL, RabbitMQ, Redis, Server

ON_REQUEST: dict[str, type[Server]] = {"questdb": QuestDB, "opensearch": OpenSearch}


class Services:
    def __init__(self, folder: Path, mariadb: bool = False, rabbitmq: bool = False, others: Iterable[str] = ()) -> None:
        self.kafka, self.redis = Kafka(folder / "kafka"), Redis(folder / "redis")
        self.mysql = (MariaDB if mariadb else MySQL)(folder / "mysql")
        self.nats = Nats(folder / "nats")
        self._all = [self.kafka, self.redis, self.mysql, *([RabbitMQ(folder / "rabbitmq")] if rabbitmq else [])]
        self._all += [self.nats] * bool(toolchain.nats_server()) + [ON_REQUEST[name](folder / name) for name in others]

    def start(self) -> None:
        toolchain.kafka_classpath()
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda server: server.start(), self._all))

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        for server in self._all:
            server.stop(how)

    def settings(self) -> dict[str, str]:
        return {name: value for server in self._all for name, value in server.settings().items()}


def main(action: str, others: list[str]) -> None:
    folder = Path(".services")
    if unknown := set(others) - ON_REQUEST.keys():
        sys.exit(f"WITH may name {' and '.join(ON_REQUEST)}, and not {min(unknown)}.")
    if action == "install":  # QuestDB and OpenSearch are large, and are fetched when they are first started
        with ThreadPoolExecutor() as pool:
            downloads = (toolchain.chromium, toolchain.nats_server, toolchain.chinese_font)
            beside = [pool.submit(download) for download in downloads]
            toolchain.kafka_classpath()
            toolchain.conda("mosquitto")
            for each in beside:
                each.result()
    elif action == "stop":
        Services(folder, others=[name for name in ON_REQUEST if (folder / name).exists()]).stop()
    else:
        services = Services(folder, others=others)
        services.start()
        (folder / "env").touch(mode=0o600)
        (folder / "env").write_text("".join(f"{name}={value}\n" for name, value in services.settings().items()))
        print("The servers are up. To use them in this shell: set -a; . .services/env; set +a")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])

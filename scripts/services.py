"""`make services`: start or stop Kafka, Redis and MySQL under `.services/`."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts import toolchain
from scripts.servers import Kafka, MariaDB, MySQL, RabbitMQ, Redis


class Services:
    def __init__(self, folder: Path, mariadb: bool = False, rabbitmq: bool = False) -> None:
        self.kafka, self.redis = Kafka(folder / "kafka"), Redis(folder / "redis")
        self.mysql = (MariaDB if mariadb else MySQL)(folder / "mysql")
        self._all = [self.kafka, self.redis, self.mysql, *([RabbitMQ(folder / "rabbitmq")] if rabbitmq else [])]

    def start(self) -> None:
        toolchain.kafka_classpath()
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda server: server.start(), self._all))

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        for server in self._all:
            server.stop(how)

    def settings(self) -> dict[str, str]:
        return {name: value for server in self._all for name, value in server.settings().items()}


def main(action: str) -> None:
    folder = Path(".services")
    if action == "install":
        with ThreadPoolExecutor() as pool:
            browser = pool.submit(toolchain.chromium)
            toolchain.kafka_classpath()
            toolchain.conda("mosquitto")
            toolchain.chinese_font()
            browser.result()
    elif action == "stop":
        Services(folder).stop()
    else:
        services = Services(folder)
        services.start()
        (folder / "env").touch(mode=0o600)
        (folder / "env").write_text("".join(f"{name}={value}\n" for name, value in services.settings().items()))
        print("Kafka, Redis and MySQL are up. To use them in this shell: set -a; . .services/env; set +a")


if __name__ == "__main__":
    main(sys.argv[1])

"""NATS, QuestDB and OpenSearch as local processes."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

from scripts import toolchain
from scripts.servers import Server, free_port
from scripts.web import fetch


class Nats(Server):
    def prepare(self) -> list[str]:
        if (program := toolchain.nats_server()) is None:
            raise RuntimeError("NATS cannot be downloaded on this system: install nats-server")
        login = f'authorization {{ user: mileage, password: "{self.password}" }}'
        return [
            program,
            "-c",
            self._write("nats.conf", f"listen: 127.0.0.1:{self.port}", 'jetstream { store_dir: "data" }', login),
        ]

    def settings(self) -> dict[str, str]:
        """Not as NATS_URL, which would turn it on."""
        return {"MILEAGE_LOCAL_NATS_URL": f"nats://mileage:{self.password}@127.0.0.1:{self.port}"}


class QuestDB(Server):
    def prepare(self) -> list[str]:
        (self.folder / "data" / "conf").mkdir(parents=True, exist_ok=True)
        off = [f"{each}.enabled=false" for each in ("telemetry", "pg", "line.tcp", "http.min")]
        self._write("data/conf/server.conf", f"http.net.bind.to=127.0.0.1:{self.port}", *off)
        java = [str(toolchain.program("java")), "-Xmx1g", "-p", toolchain.questdb_modules()]
        return [*java, "-m", "io.questdb/io.questdb.ServerMain", "-d", "data"]

    def settings(self) -> dict[str, str]:
        return {"HISTORY_URL": f"http://127.0.0.1:{self.port}", "HISTORY_SERVER": "questdb"}

    def is_ready(self) -> bool:
        return fetch(self.port, "/exec?query=SELECT+1")[0] == 200


class OpenSearch(Server):
    """For root it runs as nobody, with its data in a temporary folder that lasts as long as ours."""

    def prepare(self) -> list[str]:
        prefix, self.user = toolchain.opensearch(), None if os.geteuid() else "nobody"
        home = next(prefix.glob("**/config/opensearch.yml")).parent.parent
        (home / "plugins").mkdir(exist_ok=True)  # the package leaves out empty folders
        if not (own := self._own_folder()).exists():
            shutil.copytree(home / "config", own / "config")
            for path in [own, *own.rglob("*")] if self.user else ():
                shutil.chown(path, "nobody")
        (own / "config" / "jvm.options").write_text("-Xms512m\n-Xmx512m\n" + self._java_options(home))
        options = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": self._kept("transport-port", str(free_port())),
            "path.data": own / "data",
            "path.logs": own / "logs",
        }
        variables = {
            "OPENSEARCH_JAVA_HOME": prefix / "lib" / "jvm",
            "OPENSEARCH_PATH_CONF": own / "config",
            "OPENSEARCH_TMPDIR": own,
            "OPENSEARCH_JAVA_OPTS": os.environ.get("JAVA_TOOL_OPTIONS", ""),
        }
        command = [
            "env",
            f"--chdir={own}",
            *(f"{name}={value}" for name, value in variables.items()),
            str(home / "bin" / "opensearch"),
        ]
        return [*command, *(f"-E{name}={value}" for name, value in options.items())]

    def settings(self) -> dict[str, str]:
        return {"SEARCH_URL": f"http://127.0.0.1:{self.port}"}

    def is_ready(self) -> bool:
        return fetch(self.port, "/_cluster/health?wait_for_status=yellow&timeout=5s")[0] == 200

    def discard(self) -> None:
        self.stop(signal.SIGKILL)
        shutil.rmtree(self._own_folder(), ignore_errors=True)

    def _own_folder(self) -> Path:
        return (self.folder if os.geteuid() else Path(tempfile.gettempdir())) / f"opensearch-{self.password[:12]}"

    def _java_options(self, home: Path) -> str:
        """Its own options, but for those that write beside the program, size the heap or choose the collector."""
        lines = (home / "config" / "jvm.options").read_text().splitlines()
        return "\n".join(
            line
            for line in lines
            if not any(each in line for each in ("logs/", "-Xms", "-Xmx", "HeapDump", "PreTouch", "UseG1GC"))
        )

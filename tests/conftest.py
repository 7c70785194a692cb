import logging
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from mileage.api.database import using
from mileage.core.errors import MileageError
from mileage.days.store import open_store
from scripts import launching
from scripts.servers import QUICK_JAVA, free_port
from scripts.services import Services
from scripts.stack import Process, Stack, clean_environment, new_database, settings_from
from tests import migrated
from workers import runtime

SHARED_DATA = os.environ.get("SHARED_DATA") and Path(os.environ["SHARED_DATA"]).resolve(strict=True)

LONGEST_FILES = ("test_servers.py", "test_faults.py", "test_scores.py", "test_end_to_end.py", "test_topics.py")
"""They start first, so that no core idles at the end."""

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--mariadb", action="store_true", help="use this machine's MariaDB instead of MySQL")
    parser.addoption("--rabbitmq", action="store_true", help="use RabbitMQ as Celery's broker")


def pytest_configure():
    """Servers spend much of a test waiting for the disk, or optimising code that will not run for long."""
    if os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 8 << 30:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/dev/shm")
    Process.launcher = launching.fork
    os.environ.setdefault("JAVA_TOOL_OPTIONS", QUICK_JAVA)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_on_mysql = hasattr(item, "callspec") and item.callspec.params.get("database_url") == "mysql"
        if is_on_mysql or "services" in item.fixturenames:
            item.add_marker("servers")
        if is_on_mysql and item.get_closest_marker("slow_on_mysql"):
            item.add_marker("slow")
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


@pytest.fixture(scope="session")
def services(tmp_path_factory, pytestconfig):
    """Servers of the tests' own, since some tests kill them. One that cannot start is a failure, never a skip."""
    servers = Services(tmp_path_factory.mktemp("services"), pytestconfig.option.mariadb, pytestconfig.option.rabbitmq)
    try:
        servers.start()
        yield servers
    finally:
        servers.stop(signal.SIGKILL)
        for data in servers.kafka.folder.parent.glob("*/data"):
            shutil.rmtree(data)


@pytest.fixture
def stack(services, tmp_path):
    with Stack(services, tmp_path) as made:
        yield made


@pytest.fixture(params=["sqlite", "mysql"])
def database_url(request, tmp_path):
    """Of a new database, which has no tables unless the test also takes `store`."""
    is_sqlite, get = request.param == "sqlite", request.getfixturevalue
    if "store" not in request.fixturenames or (request.config.option.mariadb and not is_sqlite):
        yield f"sqlite:///{tmp_path}/test.db" if is_sqlite else new_database(get("services"))
    elif is_sqlite:
        yield get("migrated_sqlite").copy_to(tmp_path / "test.db")
    else:
        with get("migrated_mysql").lent() as url:
            yield url


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    return migrated.Sqlite(tmp_path_factory.mktemp("migrated") / "empty.db")


@pytest.fixture(scope="session")
def migrated_mysql(services):
    return migrated.MySQL(services)


@pytest.fixture
def opened():
    """Opens stores, and closes them afterwards."""
    stores = []

    def open_one(url, **variables):
        stores.append(open_store(settings_from({"MILEAGE_DATABASE_URL": url, **variables})))
        return stores[-1]

    yield open_one
    for each in stores:
        each.engine.dispose()


@pytest.fixture
def store(database_url, opened):
    return opened(database_url)


@pytest.fixture
def office(store):
    return using(store, "clerk")


@pytest.fixture
def shared():
    """Public data that may not be copied into the project."""
    if not SHARED_DATA:
        pytest.skip("SHARED_DATA does not name a folder of the public data sets")
    return SHARED_DATA


@pytest.fixture
def mileage(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, on a SQLite file in a scratch folder."""
    from workers.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.root, "handlers", list(logging.root.handlers))  # a command may log to `capsys`

    def run(*arguments, **variables):
        try:
            runtime.use(settings_from({"MILEAGE_DATABASE_URL": f"sqlite:///{tmp_path}/cli.db", **variables}))
        except MileageError as error:
            return subprocess.CompletedProcess(arguments, 1, "", str(error))
        monkeypatch.setattr(sys, "argv", ["mileage", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        code = ended.value.code
        return subprocess.CompletedProcess(
            arguments, int(bool(code)), out, err + (code if isinstance(code, str) else "")
        )

    return run


@pytest.fixture
def process(tmp_path):
    """Runs a command as a process of its own."""

    def run(*arguments, stdin="", **variables):
        environment = clean_environment() | variables
        return launching.run(launching.fork, list(map(str, arguments)), environment, tmp_path, stdin)

    return run


@pytest.fixture
def serve(tmp_path):
    """Starts `mileage serve` on a database, and gives its process, whose `web` is its port."""
    started = []

    def start(url, **variables):
        port = free_port()
        environment = clean_environment() | {"MILEAGE_DATABASE_URL": url, **variables}
        started.append(Process([*launching.MILEAGE, "serve", "--port", str(port)], environment, tmp_path, "web"))
        started[-1].web = port
        return started[-1].ready(port)

    yield start
    for process in started:
        process.kill()

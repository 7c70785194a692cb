import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from scripts.chaos import plane
from scripts.other_servers import OpenSearch, QuestDB
from scripts.stack import Stack
from tests.gateway.conftest import mosquitto  # noqa: F401


@pytest.fixture(scope="module")
def heavy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heavy")
    questdb, opensearch = QuestDB(folder / "questdb"), OpenSearch(folder / "opensearch")
    try:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda server: server.start(), (questdb, opensearch)))
        yield questdb, opensearch
    finally:
        questdb.stop(signal.SIGKILL)
        opensearch.discard()


@pytest.fixture
def whole(services, heavy, tmp_path):
    """A stack whose settings name NATS, QuestDB and OpenSearch."""
    with Stack(services, tmp_path, **plane.variables(tmp_path.name[-12:].strip("_"), services.nats, *heavy)) as made:
        yield made


@pytest.fixture
def with_nats(services, tmp_path):
    with Stack(services, tmp_path, **plane.variables("unused", services.nats)) as made:
        yield made

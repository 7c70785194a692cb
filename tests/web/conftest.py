import sys

import pytest

from scripts.servers import free_port
from scripts.stack import Process, clean_environment


@pytest.fixture
def serve(tmp_path):
    """Starts `mileage serve` on a database, and gives its process, whose `web` is its port."""
    started = []

    def start(url, **variables):
        port, environment = free_port(), clean_environment() | {"MILEAGE_DATABASE_URL": url, **variables}
        started.append(
            Process([sys.executable, "-m", "workers", "serve", "--port", str(port)], environment, tmp_path, "web")
        )
        started[-1].web = port
        return started[-1].ready(port)

    yield start
    for process in started:
        process.kill()

import signal

import pytest

from scripts.servers import Mosquitto


@pytest.fixture
def mosquitto(tmp_path):
    server = Mosquitto(tmp_path / "mosquitto")
    server.start()
    yield server
    server.stop(signal.SIGKILL)

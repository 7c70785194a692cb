"""A login in a URL is percent-encoded, in every setting that takes one."""

import base64
import signal
import socket
import threading

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from mileage.core.errors import MileageError
from mileage.history.server import HistoryServer
from mileage.inputs.messages.framing import RegistryAway
from scripts.other_servers import Nats
from scripts.servers import free_port
from scripts.stack import settings_from
from tests.sinks.test_mocked_servers import mock  # noqa: F401
from workers.gateway import mqtt_connection
from workers.jetstream import stream
from workers.kafka.registry import Registry
from workers.sinks.search import SearchServer

PASSWORD = "p@s:s/w,o#r?d %41+"
ENCODED = "p%40s%3As%2Fw%2Co%23r%3Fd%20%2541+"


@pytest.fixture(scope="module")
def nats_address(tmp_path_factory):
    server = Nats(tmp_path_factory.mktemp("nats"))
    server.password = PASSWORD
    try:
        server.start()
        yield f"127.0.0.1:{server.port}"
    finally:
        server.stop(signal.SIGKILL)


@pytest.mark.parametrize(
    "url",
    [
        "nats://mileage:{password}@{address}",
        "m%69leage:{password}@{address}",
        "nats://mileage:{password}@127.0.0.1:{closed},nats://mileage:{password}@{address}",
        "nats://other:login@{address},nats://mileage:{password}@{address}",
    ],
)
def test_nats_takes_an_encoded_login(nats_address, url):
    settings = settings_from({"NATS_URL": url.format(password=ENCODED, address=nats_address, closed=free_port())})
    assert "will be made" in stream.check(settings)


def test_a_wrong_nats_password_is_named_and_not_shown(nats_address):
    with pytest.raises(MileageError, match=r"Authorization Violation|wrong login") as error:
        stream.check(settings_from({"NATS_URL": f"nats://mileage:not%40this@{nats_address}"}))
    assert "this" not in str(error.value)


def test_a_nats_that_hangs_up_on_the_login_before_saying_why_is_taken_to_refuse_it():
    def greet_and_reset():
        connection, _ = listener.accept()
        connection.sendall(b'INFO {"auth_required": true, "max_payload": 1048576}\r\n')
        connection.recv(1)
        connection.close()  # with the login unread, which resets the connection

    with socket.create_server(("127.0.0.1", 0)) as listener:
        _host, port = listener.getsockname()
        threading.Thread(target=greet_and_reset, daemon=True).start()
        with pytest.raises(MileageError, match="wrong login"):
            stream.check(settings_from({"NATS_URL": f"nats://mileage:wrong@127.0.0.1:{port}"}))


def test_history_search_and_the_registry_take_an_encoded_login(mock):  # noqa: F811
    mock.answer = lambda path, body: (503, {}) if path.startswith("/schemas") else (200, {})
    url = f"http://m%40e:{ENCODED}@{mock.url.rpartition('@')[2]}"
    settings = settings_from(dict.fromkeys(("HISTORY_URL", "SEARCH_URL", "SCHEMA_REGISTRY_URL"), url))
    HistoryServer(settings).check()
    SearchServer(settings).check()
    with pytest.raises(RegistryAway, match="HTTP 503"):
        Registry(settings).parse(b"\x00\x00\x00\x00\x01body")
    assert mock.logins == {"Basic " + base64.b64encode(f"m@e:{PASSWORD}".encode()).decode()}


def test_mqtt_takes_an_encoded_login():
    client = Client(CallbackAPIVersion.VERSION2)
    settings = settings_from({"MQTT_URL": f"mqtt://m%40e:{ENCODED}@127.0.0.1:{free_port()}"})
    mqtt_connection.connect(client, settings, wait=False)
    assert (client.username, client.password) == ("m@e", PASSWORD)

"""Pointing an MQTT client at the broker in the settings."""

from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}


def connect(client: Client, settings: Settings, wait: bool = True) -> None:
    """Connect the client to MQTT_URL. Without `wait`, the client's own thread connects, and keeps trying."""
    try:
        url = urlsplit(settings.mqtt_url.get_secret_value() if settings.mqtt_url else "")
        if url.username:
            client.username_pw_set(unquote(url.username), unquote(url.password or ""))
        if url.scheme == "mqtts":
            client.tls_set(settings.mqtt_tls_ca_file)
        host = url.hostname or ""
        port = url.port or DEFAULT_PORTS[url.scheme]
        if wait:
            client.connect(host, port)
        else:
            client.connect_async(host, port)
    except OSError as error:
        raise MileageError(
            Message("the MQTT broker cannot be reached ({error}): check MQTT_URL", error=error)
        ) from None
    except (ValueError, KeyError):
        raise MileageError(
            Message("MQTT_URL must be like mqtt://user:password@host:1883, or mqtts:// for TLS")
        ) from None

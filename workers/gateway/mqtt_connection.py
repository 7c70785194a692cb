"""Pointing an MQTT client at the broker in the settings."""

from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client

from mileage.core.errors import MileageError
from mileage.core.settings import Settings


def connect(client: Client, settings: Settings, wait: bool = True) -> None:
    """Without `wait`, the client's own thread connects, and keeps trying."""
    try:
        url = urlsplit(settings.mqtt_url.get_secret_value() if settings.mqtt_url else "")
        if url.username:
            client.username_pw_set(unquote(url.username), unquote(url.password or ""))
        if url.scheme == "mqtts":
            client.tls_set(settings.mqtt_tls_ca_file)
        address = url.hostname or "", url.port or {"mqtt": 1883, "mqtts": 8883}[url.scheme]
        (client.connect if wait else client.connect_async)(*address)
    except OSError as error:
        raise MileageError(f"the MQTT broker cannot be reached ({error}): check MQTT_URL") from None
    except (ValueError, KeyError):
        raise MileageError("MQTT_URL must be like mqtt://user:password@host:1883, or mqtts:// for TLS") from None

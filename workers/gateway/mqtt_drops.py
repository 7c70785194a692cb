"""Following the broker's own count of the messages that it dropped. MQTT tells a subscriber nothing of them."""

import logging
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from mileage.core.settings import Settings
from workers.gateway.mqtt_connection import connect
from workers.monitoring.metrics import GatewayMetrics

DROPPED = "$SYS/broker/publish/messages/dropped"
"""Mosquitto's count since it started, for all its clients together."""

log = logging.getLogger(__name__)


class DropWatch:
    """On a connection of its own, since a full queue would drop the count too, and a broker may hang up on `$SYS`."""

    def __init__(self, settings: Settings, metrics: GatewayMetrics) -> None:
        self._metrics = metrics
        self._dropped = 0
        client = Client(CallbackAPIVersion.VERSION2, f"{settings.mqtt_client_id}-drops")
        self._client = client
        client.on_connect = self._connected
        client.on_message = self._counted
        client.reconnect_delay_set(5, 60)
        connect(client, settings, wait=False)

    def start(self) -> None:
        self._client.loop_start()

    def _connected(self, client: Client, *_: Any) -> None:
        client.subscribe(DROPPED)

    def _counted(self, _: Client, __: Any, message: MQTTMessage) -> None:
        if not message.payload.isdigit() or len(message.payload) > 20:
            return
        before = self._dropped
        self._dropped = int(message.payload)
        if self._dropped and self._dropped != before:
            log.error(
                "The MQTT broker has dropped %d messages since it started, ours or another client's: "
                "raise its max_queued_messages",
                self._dropped,
            )
        self._metrics.mqtt_dropped.labels(f"{self._client.host}:{self._client.port}").set(self._dropped)

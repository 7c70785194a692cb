"""JSON from an MQTT broker. A message is acknowledged only once Kafka or NATS has it."""

import asyncio
import logging
import threading
import time
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion

from mileage.core import clock
from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import MQTT
from mileage.core.point import Event, Terminal
from mileage.core.settings import Settings
from mileage.core.terminal_identity import MQTT_CLIENT
from mileage.inputs.messages.envelope import MAX_RECORD_BYTES
from mileage.inputs.messages.mapped import MessageMapping, MessageReader, load_readers
from mileage.inputs.protocols.frame import Fix, Frame, Status
from workers.gateway.context import Context
from workers.gateway.directory import Directory
from workers.gateway.mqtt_connection import connect
from workers.gateway.mqtt_drops import DropWatch
from workers.kafka.clients import Record

MAX_UNACKNOWLEDGED = 1000

log = logging.getLogger(__name__)


def readers(settings: Settings) -> dict[str, MessageReader]:
    """By topic filter."""
    path, zone = settings.mileage_topics_file, settings.calendar().zone
    found = load_readers(path, "mqtt", zone, source=MQTT) if path else {}
    if settings.mqtt_topic:
        found.setdefault(settings.mqtt_topic, MessageReader(MessageMapping(source=MQTT), zone))
    return found


def decode(
    by_filter: dict[str, MessageReader], directory: Directory, topic: str, payload: bytes
) -> tuple[Frame, list[Event], list[Terminal]]:
    """The frame, its events, and the terminal behind each. The bridge judges the clock."""
    frame, reader = (
        Frame(MQTT, payload[:MAX_RECORD_BYTES], Status.UNSUPPORTED, fields={"topic": topic}),
        reader_for(by_filter, topic),
    )
    try:
        found, problems = reader.read_all(payload, levels(topic)) if reader else ([], [])
    except BadPoint as error:
        found, problems = [], [str(error)]
    if problems:
        frame.status, frame.fields["error"] = Status.PARTIAL if found else Status.MALFORMED, problems[0]
    elif found:
        frame.status = Status.OK
    events, senders = list[Event](), list[Terminal]()
    for (source, vehicle, phone, point), extras in found:
        frame.terminal = frame.terminal or vehicle
        lat, lon, speed_kmh, odometer_km = point.measurements().values()
        beside = {"soc_percent": extras.soc_percent, "direction_deg": extras.direction_deg}
        frame.fixes.append(Fix(point.time_ms, lat, lon, speed_kmh, odometer_km, point.status, **beside))
        frame.fields |= {"route_id": extras.route_id} if extras.route_id else {}
        events.append((source, directory.key_on(vehicle, point.time_ms), phone, point))
        senders.append(Terminal(MQTT, vehicle, MQTT_CLIENT))
    return frame, events, senders


def reader_for(by_filter: dict[str, MessageReader], topic: str) -> MessageReader | None:
    return next((reader for wanted, reader in by_filter.items() if topic_matches_sub(_unshared(wanted), topic)), None)


def levels(topic: str) -> dict[str, str]:
    """As the fields `$1`, `$2` and so on."""
    return {f"${number}": level for number, level in enumerate(topic.split("/"), 1)}


def _unshared(topic_filter: str) -> str:
    """Messages of a shared subscription come under their own topic."""
    return topic_filter.split("/", 2)[-1] if topic_filter.startswith("$share/") else topic_filter


class Subscriber:
    def __init__(self, context: Context) -> None:
        settings = context.settings
        self.trouble: str | None = "not subscribed to the MQTT broker yet"
        self._context, self._readers, self._logged_at = context, readers(settings), -60.0
        if not self._readers:
            raise MileageError('MQTT_URL is set, so give MQTT_TOPIC, or an [mqtt."topic"] in MILEAGE_TOPICS_FILE')
        self._room = threading.Semaphore(MAX_UNACKNOWLEDGED)
        # A session that outlives us makes the broker keep what arrives while we are away.
        client = self._client = Client(CallbackAPIVersion.VERSION2, settings.mqtt_client_id, False, manual_ack=True)
        client.on_connect, client.on_subscribe, client.on_disconnect = self._connected, self._subscribed, self._lost
        client.reconnect_delay_set(1, 10)
        connect(client, settings)
        self._drops, self._had_session = DropWatch(settings, context.metrics), False

    async def run(self) -> None:
        loop, inbox = asyncio.get_running_loop(), asyncio.Queue[MQTTMessage]()

        def on_message(_: Client, __: Any, message: MQTTMessage) -> None:
            self._room.acquire()  # blocks paho's thread, which stops the reading
            loop.call_soon_threadsafe(inbox.put_nowait, message)

        self._client.on_message = on_message
        self._client.loop_start()
        self._drops.start()
        while True:
            messages = [await inbox.get(), *(inbox.get_nowait() for _ in range(inbox.qsize()))]
            outgoing = [record for message in messages for record in await self._records(message)]
            while not await (await self._context.send(outgoing)):
                await asyncio.sleep(5)
            for message in messages:
                self._client.ack(message.mid, message.qos)
                self._room.release()

    async def _records(self, message: MQTTMessage) -> list[Record]:
        frame, events, senders = decode(self._readers, self._context.directory, message.topic, bytes(message.payload))
        if not all(map(self._context.lets_in, {vehicle for _, vehicle, _, _ in events})):
            frame.status, events, senders = Status.REFUSED, [], []
        for sender in dict.fromkeys(senders):
            await self._context.terminals.meet(sender)
        if "error" in frame.fields and time.monotonic() - self._logged_at > 10:
            self._logged_at = time.monotonic()
            log.warning("A message on %r has a point that cannot be used: %s", message.topic, frame.fields["error"])
        return self._context.records_of(frame, events, senders, clock.now_ms())

    def _connected(self, client: Client, _: Any, flags: ConnectFlags, reason: Any, __: Any) -> None:
        if reason.is_failure:
            return self._report(f"the MQTT broker refuses us ({reason}): check the login in MQTT_URL")
        if self._had_session and not flags.session_present:
            self._context.metrics.mqtt_sessions_lost.inc()
            log.error("The MQTT broker forgot our session, and any messages that it held: turn on its persistence")
        self._had_session = True
        client.subscribe([(topic, 1) for topic in self._readers])
        return None

    def _subscribed(self, _: Client, __: Any, ___: int, reasons: Any, ____: Any) -> None:
        self.trouble = None
        if any(reason.is_failure for reason in reasons):
            self._report("the MQTT broker refuses a subscription: check this user's rights")

    def _lost(self, *_: Any) -> None:
        self._report(self.trouble or "the MQTT broker is away")

    def _report(self, trouble: str) -> None:
        self.trouble = trouble
        log.error("%s", trouble)

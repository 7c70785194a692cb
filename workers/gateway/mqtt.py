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
from mileage.core.messages import Message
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
    """Return the reader of each topic filter that the settings name."""
    path = settings.mileage_topics_file
    zone = settings.calendar().zone
    found = load_readers(path, "mqtt", zone, source=MQTT) if path else {}
    if settings.mqtt_topic:
        found.setdefault(settings.mqtt_topic, MessageReader(MessageMapping(source=MQTT), zone))
    return found


def decode(
    by_filter: dict[str, MessageReader], directory: Directory, topic: str, payload: bytes
) -> tuple[Frame, list[Event], list[Terminal]]:
    """Return a message as a frame, with its events and the terminal behind each. The bridge judges the clock."""
    frame = Frame(MQTT, payload[:MAX_RECORD_BYTES], Status.UNSUPPORTED, fields={"topic": topic})
    reader = reader_for(by_filter, topic)
    try:
        if reader:
            found, problems = reader.read_all(payload, levels(topic))
        else:
            found = []
            problems = []
    except BadPoint as error:
        found = []
        problems = [error.message]
    if problems:
        frame.status = Status.PARTIAL if found else Status.MALFORMED
        frame.fields["error"] = str(problems[0])
    elif found:
        frame.status = Status.OK
    events = list[Event]()
    senders = list[Terminal]()
    for (source, vehicle, phone, point), extras in found:
        frame.terminal = frame.terminal or vehicle
        lat, lon, speed_kmh, odometer_km = point.measurements().values()
        beside = {"soc_percent": extras.soc_percent, "direction_deg": extras.direction_deg}
        frame.fixes.append(Fix(point.time_ms, lat, lon, speed_kmh, odometer_km, point.status, **beside))
        if extras.route_id:
            frame.fields["route_id"] = extras.route_id
        events.append((source, directory.key_on(vehicle, point.time_ms), phone, point))
        senders.append(Terminal(MQTT, vehicle, MQTT_CLIENT))
    return frame, events, senders


def reader_for(by_filter: dict[str, MessageReader], topic: str) -> MessageReader | None:
    """Return the reader of the first filter that matches the topic."""
    for topic_filter, reader in by_filter.items():
        if topic_matches_sub(_unshared(topic_filter), topic):
            return reader
    return None


def levels(topic: str) -> dict[str, str]:
    """Return a topic's levels as fields: `fleet/7` gives `$1` as `fleet`, and `$2` as `7`."""
    return {f"${number}": level for number, level in enumerate(topic.split("/"), 1)}


def _unshared(topic_filter: str) -> str:
    """Messages of a shared subscription come under their own topic."""
    return topic_filter.split("/", 2)[-1] if topic_filter.startswith("$share/") else topic_filter


class Subscriber:
    def __init__(self, context: Context) -> None:
        settings = context.settings
        self.trouble: str | None = "not subscribed to the MQTT broker yet"
        self._context = context
        self._readers = readers(settings)
        self._logged_at = -60.0
        if not self._readers:
            raise MileageError(
                Message('MQTT_URL is set, so give MQTT_TOPIC, or an [mqtt."topic"] in MILEAGE_TOPICS_FILE')
            )
        self._room = threading.Semaphore(MAX_UNACKNOWLEDGED)
        # A session that outlives us makes the broker keep what arrives while we are away.
        client = Client(CallbackAPIVersion.VERSION2, settings.mqtt_client_id, clean_session=False, manual_ack=True)
        self._client = client
        client.on_connect = self._connected
        client.on_subscribe = self._subscribed
        client.on_disconnect = self._lost
        client.reconnect_delay_set(1, 10)
        connect(client, settings)
        self._drops = DropWatch(settings, context.metrics)
        self._had_session = False

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        inbox = asyncio.Queue[MQTTMessage]()

        def on_message(_: Client, __: Any, message: MQTTMessage) -> None:
            self._room.acquire()  # blocks paho's thread, which stops the reading
            loop.call_soon_threadsafe(inbox.put_nowait, message)

        self._client.on_message = on_message
        self._client.loop_start()
        self._drops.start()
        while True:
            messages = [await inbox.get()]
            while not inbox.empty():
                messages.append(inbox.get_nowait())
            outgoing = []
            for message in messages:
                outgoing += await self._records(message)
            await self._publish(outgoing)
            for message in messages:
                self._client.ack(message.mid, message.qos)
                self._room.release()

    async def _publish(self, outgoing: list[Record]) -> None:
        """Return once Kafka or NATS has the records, however many tries that takes."""
        while True:
            stored = await self._context.send(outgoing)
            if await stored:
                return
            await asyncio.sleep(5)

    async def _records(self, message: MQTTMessage) -> list[Record]:
        frame, events, senders = decode(self._readers, self._context.directory, message.topic, bytes(message.payload))
        vehicles = {vehicle for _, vehicle, _, _ in events}
        if not all(self._context.lets_in(vehicle) for vehicle in vehicles):
            frame.status = Status.REFUSED
            events = []
            senders = []
        for sender in dict.fromkeys(senders):
            await self._context.terminals.meet(sender)
        if "error" in frame.fields and time.monotonic() - self._logged_at > 10:
            self._logged_at = time.monotonic()
            log.warning("A message on %r has a point that cannot be used: %s", message.topic, frame.fields["error"])
        return self._context.records_of(frame, events, senders, clock.now_ms())

    def _connected(self, client: Client, _: Any, flags: ConnectFlags, reason: Any, __: Any) -> None:
        if reason.is_failure:
            self._report(f"the MQTT broker refuses us ({reason}): check the login in MQTT_URL")
            return
        if self._had_session and not flags.session_present:
            self._context.metrics.mqtt_sessions_lost.inc()
            log.error("The MQTT broker forgot our session, and any messages that it held: turn on its persistence")
        self._had_session = True
        client.subscribe([(topic, 1) for topic in self._readers])

    def _subscribed(self, _client: Client, _userdata: Any, _message_id: int, reasons: Any, _properties: Any) -> None:
        self.trouble = None
        if any(reason.is_failure for reason in reasons):
            self._report("the MQTT broker refuses a subscription: check this user's rights")

    def _lost(self, *_: Any) -> None:
        self._report(self.trouble or "the MQTT broker is away")

    def _report(self, trouble: str) -> None:
        self.trouble = trouble
        log.error("%s", trouble)

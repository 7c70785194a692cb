"""`mileage history`: raw frames and locations into the time-series database."""

import zlib
from collections.abc import Callable

from confluent_kafka import Message
from msgspec import DecodeError, json

from mileage.core.identity import JT808, MQTT, PHONE_KEY_PREFIX
from mileage.core.point import check_time
from mileage.core.settings import Settings
from mileage.db.database import batched
from mileage.history import lines
from mileage.history.server import HistoryServer, Refused
from workers.gateway.records import Raw
from workers.sinks.reports import Reports

LINES_AT_ONCE = 5000

_decode = json.Decoder(Raw).decode
_Line = tuple[Message, str]


class HistoryWriter:
    def __init__(self, settings: Settings) -> None:
        self._server, self._reports, self._raw = HistoryServer(settings), Reports(settings), settings.raw_topics()
        self.topics = [*self._raw, *self._reports.topics]
        self._server.prepare()

    def write(self, records: list[Message], set_aside: Callable[[Message, str, str], None]) -> None:
        self._server.prepare()  # a table that was dropped would come back without its rule against repeats
        found, refusals = list[_Line](), list[tuple[Message, str, str]]()
        for record in records:
            try:
                found += ((record, line) for line in self._lines(record))
            except (DecodeError, ValueError) as error:
                refusals.append((record, "corrupt", f"it is not a raw record: {error}"))
        for some in batched(found, LINES_AT_ONCE):
            refusals += self._write([*some])
        for refusal in refusals:
            set_aside(*refusal)

    def _lines(self, record: Message) -> list[str]:
        if record.topic() in self._raw:
            return _frame_lines(value) if (value := record.value()) is not None else []
        report = self._reports.read(record)
        return [lines.location_line(report.event, report.extras.direction_deg)] if report else []

    def _write(self, some: list[_Line]) -> list[tuple[Message, str, str]]:
        """Halves find the lines that are refused, since TDengine does not say which."""
        try:
            self._server.write([line for _, line in some])
        except Refused as error:
            if len(some) == 1:
                return [(some[0][0], "refused", str(error))]
            return self._write(some[: len(some) // 2]) + self._write(some[len(some) // 2 :])
        return []


def _frame_lines(value: bytes) -> list[str]:
    """A message with the points of several vehicles is filed under each."""
    raw = _decode(value)
    check_time(raw.received_at_ms)
    times_ms = [fix.time_ms for fix in raw.points] or [raw.received_at_ms]
    sender = PHONE_KEY_PREFIX * (raw.protocol == JT808 and bool(raw.terminal)) + raw.terminal
    senders = sorted(set(raw.vehicles)) if raw.protocol == MQTT and len(set(raw.vehicles)) > 1 else [sender]
    sequence = zlib.crc32(value) if raw.sequence is None else raw.sequence
    parsed = {"message_id": raw.message_id, "version": raw.version, "fields": raw.fields, "points": raw.points}
    rest = min(times_ms), max(times_ms), raw.parse_status, bytes.fromhex(raw.hex), raw.protocol == MQTT, parsed
    return [
        lines.frame_line(lines.RawFrame(raw.protocol, each, raw.received_at_ms, sequence, *rest)) for each in senders
    ]

"""`mileage history`: raw frames and locations into the time-series database."""

import zlib
from typing import NamedTuple

from confluent_kafka import Message as KafkaRecord
from msgspec import DecodeError, json

from mileage.core.identity import JT808, MQTT, PHONE_KEY_PREFIX
from mileage.core.point import check_time
from mileage.core.settings import Settings
from mileage.db.database import batched
from mileage.history import lines
from mileage.history.server import HistoryServer, Refused
from workers.gateway.records import Raw
from workers.sinks.loop import Refusal, SetAside
from workers.sinks.reports import Reports

LINES_AT_ONCE = 5000

_decode = json.Decoder(Raw).decode


class _Line(NamedTuple):
    record: KafkaRecord
    text: str


class HistoryWriter:
    def __init__(self, settings: Settings) -> None:
        self._server = HistoryServer(settings)
        self._reports = Reports(settings)
        self._raw = settings.raw_topics()
        self.topics = [*self._raw, *self._reports.topics]
        self._server.prepare()

    def write(self, records: list[KafkaRecord], set_aside: SetAside[KafkaRecord]) -> None:
        self._server.prepare()  # a table that was dropped would come back without its rule against repeats
        found = list[_Line]()
        refusals = list[Refusal]()
        for record in records:
            try:
                for text in self._lines(record):
                    found.append(_Line(record, text))
            except (DecodeError, ValueError) as error:
                refusals.append(Refusal(record, "corrupt", f"it is not a raw record: {error}"))
        for some in batched(found, LINES_AT_ONCE):
            refusals += self._write(list(some))
        for refusal in refusals:
            set_aside(*refusal)

    def _lines(self, record: KafkaRecord) -> list[str]:
        if record.topic() in self._raw:
            value = record.value()
            return [] if value is None else _frame_lines(value)
        report = self._reports.read(record)
        return [lines.location_line(report.event, report.extras.direction_deg)] if report else []

    def _write(self, some: list[_Line]) -> list[Refusal]:
        """Write the lines, and return those that are refused. Halving finds them, since TDengine does not say which."""
        try:
            self._server.write([line.text for line in some])
        except Refused as error:
            if len(some) == 1:
                return [Refusal(some[0].record, "refused", str(error))]
            middle = len(some) // 2
            return self._write(some[:middle]) + self._write(some[middle:])
        return []


def _frame_lines(value: bytes) -> list[str]:
    """Return a raw record's line for each of its senders."""
    raw = _decode(value)
    check_time(raw.received_at_ms)
    times_ms = [fix.time_ms for fix in raw.points] or [raw.received_at_ms]
    sequence = zlib.crc32(value) if raw.sequence is None else raw.sequence
    parsed = {"message_id": raw.message_id, "version": raw.version, "fields": raw.fields, "points": raw.points}
    data = bytes.fromhex(raw.hex)
    found = []
    for sender in _senders(raw):
        frame = lines.RawFrame(
            protocol=raw.protocol,
            sender=sender,
            received_ms=raw.received_at_ms,
            sequence=sequence,
            first_ms=min(times_ms),
            last_ms=max(times_ms),
            parse_status=raw.parse_status,
            data=data,
            is_text=raw.protocol == MQTT,
            parsed=parsed,
        )
        found.append(lines.frame_line(frame))
    return found


def _senders(raw: Raw) -> list[str]:
    """Return the keys to file a frame under. A message with the points of several vehicles is filed under each."""
    if raw.protocol == MQTT and len(set(raw.vehicles)) > 1:
        return sorted(set(raw.vehicles))
    if raw.protocol == JT808 and raw.terminal:
        return [PHONE_KEY_PREFIX + raw.terminal]
    return [raw.terminal]

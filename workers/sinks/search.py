"""`mileage index`: the enriched topic into Elasticsearch or OpenSearch, with an index for each month."""

import hashlib
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any

from confluent_kafka import Message
from msgspec import DecodeError, Meta, Struct, json

from mileage.errors import MileageError
from mileage.http_server import Away, Server
from mileage.settings import Settings

DOCUMENTS_AT_ONCE = 2500
_TYPES = {
    **dict.fromkeys(("vehicle", "source", "geohash", "route_id"), "keyword"),
    **dict.fromkeys(("speed_kmh", "speed_mph"), "double"),
    "time": "date",
    "location": "geo_point",
}
_STORED = (200, 201, 409)
"""The last is a document that is there already."""


class _Location(Struct, gc=False):
    coordinates: tuple[float, float]


class _Identity(Struct, gc=False):
    vehicle: str
    source: str
    time: Annotated[datetime, Meta(tz=True)]
    location: _Location


_decode = json.Decoder(_Identity).decode


class SearchServer(Server):
    def __init__(self, settings: Settings) -> None:
        if settings.search_url is None:
            raise MileageError("SEARCH_URL is not set: give it the address of Elasticsearch or OpenSearch")
        super().__init__("SEARCH_URL", settings.search_url, settings.search_ca_file)

    def check(self) -> str:
        version = self.json(self.send("GET", "")).get("version", {})
        return f"{version.get('distribution', 'elasticsearch')} {version.get('number')} at {self.address}"


class Indexer:
    def __init__(self, settings: Settings) -> None:
        self._server, self._index, self.topics = (
            SearchServer(settings),
            settings.search_index,
            [settings.enriched_topic()],
        )
        self._at_once = DOCUMENTS_AT_ONCE
        self._put_template()

    def write(self, records: list[Message], set_aside: Callable[[Message, str, str], None]) -> None:
        """After a fault, `records` holds only those that are still to be stored."""
        self._put_template()
        while records:
            count, pairs = self._at_once, list[tuple[Message, bytes]]()
            refusals = list[tuple[Message, str, str]]()
            for record in (record for record in records[:count] if record.value() is not None):
                try:
                    pairs.append((record, self._action(record.value() or b"")))
                except (DecodeError, OverflowError) as error:
                    refusals.append((record, "corrupt", f"it is not an enriched position: {error}"))
            left = list[tuple[Message, str]]()
            for (record, _), outcome in zip(pairs, self._bulk([action for _, action in pairs]), strict=True):
                error_found = outcome.get("error", {})
                cause = f"{error_found.get('type')}: {error_found.get('reason')}"
                if str(error_found.get("type")).endswith("parsing_exception"):
                    refusals.append((record, "refused", cause))
                elif outcome["status"] not in _STORED:
                    left.append((record, cause))
            for refusal in refusals:
                set_aside(*refusal)
            records[:count] = [record for record, _ in left]
            if left:
                raise Away(f"{self._server.address} did not take every document ({left[0][1][:300]})")

    def _action(self, value: bytes) -> bytes:
        """Of a position's copies the first stays: a repeat that came late has no speed."""
        position = _decode(value)
        position.time = position.time.astimezone(UTC)
        digest = hashlib.blake2b(json.encode(position), digest_size=15).hexdigest()
        index = f"{self._index}-{position.time.year:04}.{position.time.month:02}"
        return b'{"create":{"_index":"%b","_id":"%b"}}\n%b\n' % (
            index.encode(),
            digest.encode(),
            json.format(value, indent=-1),
        )

    def _bulk(self, actions: list[bytes]) -> list[dict[str, Any]]:
        if not actions:
            return []
        options = {"filter_path": "items.*.status,items.*.error.type,items.*.error.reason"}
        headers = {"Content-Type": "application/x-ndjson"}
        reply = self._server.send("POST", "_bulk", params=options, content=b"".join(actions), headers=headers)
        if reply.status_code in (413, 429):  # a bulk may be too large ever to be let in
            self._at_once = max(1, len(actions) // 2)
        elif reply.is_success:
            self._at_once = min(DOCUMENTS_AT_ONCE, self._at_once + self._at_once // 8 + 1)
        return [item["create"] for item in self._server.json(reply)["items"]]

    def _put_template(self) -> None:
        """Unless there is one, which its operator may have tuned. Without it, a location would be no `geo_point`."""
        if self._server.send("HEAD", f"_index_template/{self._index}").status_code != 200:
            mappings = {"dynamic": False, "properties": {name: {"type": kind} for name, kind in _TYPES.items()}}
            template = {"index_patterns": [f"{self._index}-2*"], "template": {"mappings": mappings}}
            self._server.accepted(self._server.send("PUT", f"_index_template/{self._index}", json=template))

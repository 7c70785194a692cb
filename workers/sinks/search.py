"""`mileage index`: the enriched topic into Elasticsearch or OpenSearch, with an index for each month."""

import hashlib
import logging
import re
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

from confluent_kafka import Message as KafkaRecord
from msgspec import DecodeError, Meta, Raw, Struct, json

from mileage.core.errors import MileageError
from mileage.core.http_server import Away, Server
from mileage.core.messages import Message
from mileage.core.settings import Settings
from workers.sinks.loop import Refusal, SetAside
from workers.sinks.search_faults import BlockedIndexes, Fault

DOCUMENTS_AT_ONCE = 2500
_TYPES = {
    "vehicle": "keyword",
    "source": "keyword",
    "geohash": "keyword",
    "route_id": "keyword",
    "speed_kmh": "double",
    "speed_mph": "double",
    "time": "date",
    "location": "geo_point",
}
_STORED = (200, 201, 409)
"""The last is a document that is there already."""
_GEOJSON_SINCE = {"elastic": (8, 2), "opensearch": (2, 4)}
"""Earlier releases take a `geo_point` as [longitude, latitude], and not as a GeoJSON Point."""
_POSED_BY_OPENSEARCH = (7, 10)
"""What it reports in its compatibility mode, whichever release it is."""

log = logging.getLogger(__name__)


class _Location(Struct, gc=False):
    coordinates: tuple[float, float]


class _Identity(Struct, gc=False):
    vehicle: str
    source: str
    time: Annotated[datetime, Meta(tz=True)]
    location: _Location


_decode = json.Decoder(_Identity).decode
_decode_fields = json.Decoder(dict[str, Raw]).decode


class SearchServer(Server):
    def __init__(self, settings: Settings) -> None:
        if settings.search_url is None:
            raise MileageError(Message("SEARCH_URL is not set: give it the address of Elasticsearch or OpenSearch"))
        super().__init__("SEARCH_URL", settings.search_url, settings.search_ca_file)

    def check(self) -> str:
        version = self.json(self.send("GET", "")).get("version", {})
        return f"{version.get('distribution', 'elasticsearch')} {version.get('number')} at {self.address}"

    def takes_geojson_points(self) -> bool:
        """Whether the server's release takes a GeoJSON Point. False too if it does not tell this user its version."""
        reply = self.send("GET", "")
        if reply.is_client_error:
            return False
        version = self.json(reply).get("version", {})
        release = tuple(int(part) for part in re.findall(r"\d+", str(version.get("number")))[:2])
        if release == _POSED_BY_OPENSEARCH:
            return False
        product = "opensearch" if version.get("distribution") == "opensearch" else "elastic"
        return release >= _GEOJSON_SINCE[product]


class _Document(NamedTuple):
    record: KafkaRecord
    index_name: str
    action: bytes
    """Its two lines of a bulk."""


class Indexer:
    def __init__(self, settings: Settings) -> None:
        self.topics = [settings.enriched_topic()]
        self._server = SearchServer(settings)
        self._index = settings.search_index
        self._at_once = DOCUMENTS_AT_ONCE
        self._blocked = BlockedIndexes()
        self._may_read_template = True
        self._put_template()
        self._takes_geojson = self._server.takes_geojson_points()

    def write(self, records: list[KafkaRecord], set_aside: SetAside[KafkaRecord]) -> None:
        """Store the records' documents. After a fault, `records` holds only those that are still to be stored."""
        self._put_template()
        while records:
            count = self._at_once
            documents, refusals = self._read(records[:count])
            waiting = list[tuple[KafkaRecord, Fault]]()
            for record, fault in self._store(documents):
                if fault.is_documents_own:
                    refusals.append(Refusal(record, "refused", f"{fault.kind}: {fault.reason}"))
                elif fault.is_blocked_index and self._blocked.has_waited_enough(fault.index_name):
                    advice = "then run `mileage dead-letters replay --reason index_blocked`"
                    refusals.append(Refusal(record, "blocked", f"{fault.explained()}, and {advice}"))
                else:
                    waiting.append((record, fault))
            for refusal in refusals:
                set_aside(*refusal)
            records[:count] = [record for record, _ in waiting]
            if waiting:
                _, first_fault = waiting[0]
                message = Message(
                    "at {address}, {explained}", address=self._server.address, explained=first_fault.explained()
                )
                raise Away(message)

    def _read(self, records: list[KafkaRecord]) -> tuple[list[_Document], list[Refusal]]:
        documents = list[_Document]()
        refusals = list[Refusal]()
        for record in records:
            if (value := record.value()) is None:
                continue
            try:
                documents.append(self._document(record, value))
            except (DecodeError, OverflowError) as error:
                refusals.append(Refusal(record, "corrupt", f"it is not an enriched position: {error}"))
        return documents, refusals

    def _document(self, record: KafkaRecord, value: bytes) -> _Document:
        """Make a position's document. Its copies share an id, and the first stays, since a late repeat has no speed."""
        position = _decode(value)
        position.time = position.time.astimezone(UTC)
        digest = hashlib.blake2b(json.encode(position), digest_size=15).hexdigest()
        index = f"{self._index}-{position.time.year:04}.{position.time.month:02}"
        if not self._takes_geojson:
            value = json.encode(_decode_fields(value) | {"location": position.location.coordinates})
        command = b'{"create":{"_index":"%b","_id":"%b"}}' % (index.encode(), digest.encode())
        return _Document(record, index, b"%b\n%b\n" % (command, json.format(value, indent=-1)))

    def _store(self, documents: list[_Document]) -> list[tuple[KafkaRecord, Fault]]:
        """Returns the records that were not stored."""
        faults = []
        outcomes = self._bulk([document.action for document in documents])
        for document, outcome in zip(documents, outcomes, strict=True):
            if outcome["status"] in _STORED:
                self._blocked.forget(document.index_name)
                continue
            error = outcome.get("error", {})
            fault = Fault(document.index_name, outcome["status"], str(error.get("type")), str(error.get("reason")))
            faults.append((document.record, fault))
        return faults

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
        """Create the index template, without which a location would be no `geo_point`.

        One that exists is left alone, since its operator may have tuned it.
        """
        if not self._may_read_template:
            return
        path = f"_index_template/{self._index}"
        reply = self._server.send("HEAD", path)
        if reply.status_code == 403:
            self._may_read_template = False
            log.warning(
                "The user in SEARCH_URL may not read the template %s. Unless it exists and makes `location` a "
                "geo_point, run `mileage index` once as a user who may manage index templates",
                self._index,
            )
        elif reply.status_code == 404:
            mappings = {"dynamic": False, "properties": {name: {"type": kind} for name, kind in _TYPES.items()}}
            template = {"index_patterns": [f"{self._index}-2*"], "template": {"mappings": mappings}}
            self._server.accepted(self._server.send("PUT", path, json=template))
        else:
            self._server.accepted(reply)

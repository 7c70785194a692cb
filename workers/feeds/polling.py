"""Fetching a GTFS-Realtime feed again and again."""

import base64
import http.client
import logging
import random
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from urllib.parse import unquote, urlsplit
from zoneinfo import ZoneInfo

from mileage.errors import MileageError
from mileage.identity import GTFS
from mileage.ingest.bulk import record_all
from mileage.point import Event
from mileage.settings import Settings
from mileage.sources.files.gtfs import MAX_FEED_BYTES, open_feed
from mileage.sources.mapping import Mapping
from mileage.sources.reading import Reading
from mileage.store.store import Store
from workers.bridge.decoders import envelope_topic
from workers.kafka import topics
from workers.kafka.publisher import Publisher

MAX_BACKOFF_S = 600

log = logging.getLogger(__name__)


class Feed:
    def __init__(self, url: str, login: str | None, headers: list[str], timeout_s: float) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise MileageError("the feed's address must start with http:// or https://")
        host = parts.netloc.rpartition("@")[2]
        self.name = host
        """Safe to log: a path or a query may hold a key."""
        self._url, self._timeout_s, self._headers = parts._replace(netloc=host).geturl(), timeout_s, {}
        if login := login or (parts.username and unquote(f"{parts.username}:{parts.password or ''}")):
            self._headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
        for header in headers:
            name, colon, value = header.partition(":")
            if not colon or not (header.isascii() and header.isprintable()):
                raise MileageError("a header must be one line of ASCII in the form 'Name: value'")
            self._headers[name.strip()] = value.strip()

    def fetch(self) -> bytes:
        request, give_up, data = urllib.request.Request(self._url), time.monotonic() + self._timeout_s, bytearray()
        for name, value in self._headers.items():
            request.add_unredirected_header(name, value)  # a redirect may lead to someone else's server
        try:
            with urllib.request.urlopen(request, timeout=self._timeout_s) as response:
                while len(data) <= MAX_FEED_BYTES and (more := response.read1(1 << 20)):
                    data += more
                    if time.monotonic() > give_up:
                        raise TimeoutError("timed out")
                if response.length and len(data) <= MAX_FEED_BYTES:
                    raise ConnectionError("the answer was cut short")
        except urllib.error.HTTPError as error:
            advice = ": check --user or --header" if error.code in (401, 403) else ""
            raise MileageError(f"{self.name} answered {error.code} {error.reason}{advice}") from None
        except (http.client.InvalidURL, ValueError):
            raise MileageError("the feed's address or a header holds a character that HTTP does not allow") from None
        except (OSError, http.client.HTTPException) as error:
            raise MileageError(f"{self.name} cannot be fetched: {getattr(error, 'reason', error)}") from None
        return bytes(data)


class Poller:
    def __init__(self, feed: Feed, mapping: Mapping, zone: ZoneInfo, deliver: Callable[[list[Event]], None]) -> None:
        self._feed, self._mapping, self._zone, self._deliver = feed, mapping, zone, deliver
        self._previous: set[tuple[str, int]] = set()

    def once(self) -> None:
        """Deliver the positions that the last poll did not have."""
        reading, bad = Reading(open_feed(self._feed.fetch()), self._mapping, self._zone), list[str]()
        events = list(reading.events(lambda place, error: bad.append(f"{place}: {error}")))
        fresh = [event for event in events if (event[1], event[3].time_ms) not in self._previous]
        self._deliver(fresh)
        self._previous = {(event[1], event[3].time_ms) for event in events}
        log.info("%s: %d positions, %d of them new", self._feed.name, len(events), len(fresh))
        if bad:
            log.warning("%d positions were left out, such as %s", len(bad), bad[0])

    def run(self, every_s: float, stopping: threading.Event, explain: Callable[[Exception], str]) -> None:
        failures = 0
        while not stopping.is_set():
            began, wait_s = time.monotonic(), every_s
            try:
                self.once()
                failures = 0
            except Exception as error:  # whatever it was, the next poll may fare better
                wait_s = max(every_s, min(MAX_BACKOFF_S, every_s * 2**failures) * random.uniform(0.75, 1))
                failures = min(failures + 1, 20)
                log.error("%s; trying again in %.0f s", explain(error), wait_s)
            stopping.wait(wait_s - (time.monotonic() - began))


def to_kafka(settings: Settings) -> Callable[[list[Event]], None]:
    topic = envelope_topic(settings, GTFS)
    topics.ensure(settings, [topic])
    publisher = Publisher(settings)

    def deliver(events: list[Event]) -> None:
        publisher.send_events(topic, events)
        publisher.flush()

    return deliver


def to_database(store: Store) -> Callable[[list[Event]], None]:
    def deliver(events: list[Event]) -> None:
        for receipt, _, _ in record_all(store, events):
            for refusal in receipt.refusals:
                log.warning("Refused: %s", refusal.message)

    return deliver

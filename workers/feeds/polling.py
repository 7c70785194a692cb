"""Fetching a GTFS-Realtime feed again and again."""

import logging
import re
import ssl
import threading
import time
from collections.abc import Callable
from zoneinfo import ZoneInfo

import httpx
from tenacity import RetryCallState, Retrying, wait_random_exponential

from mileage.core.errors import MileageError
from mileage.core.identity import GTFS
from mileage.core.messages import Message
from mileage.core.point import Event
from mileage.core.settings import Settings
from mileage.days.bulk import record_all
from mileage.days.store import Store
from mileage.inputs.files.gtfs import MAX_FEED_BYTES, open_feed
from mileage.inputs.mapping import Mapping
from mileage.inputs.reading import Reading
from mileage.inputs.routes import Routes
from workers.bridge.decoders import envelope_topic
from workers.kafka import topics
from workers.kafka.publisher import Publisher

MAX_BACKOFF_S = 600

Deliver = Callable[[list[Event], Routes], None]

log = logging.getLogger(__name__)


class Feed:
    def __init__(self, url: str, login: str | None, headers: list[str], timeout_s: float) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise MileageError(Message("the feed's address must start with http:// or https://"))
        if not all(re.fullmatch(r"[\w-]+ *:[ -~]*", header.strip(), re.ASCII) for header in headers):
            raise MileageError(Message("a header must be one line of ASCII in the form 'Name: value'"))
        self.name = self._url.netloc.decode()
        """Safe to log: a path or a query may hold a key."""
        self._headers = {}
        for header in headers:
            name, _, value = header.partition(":")
            self._headers[name.strip()] = value.strip()
        auth = None
        if login:
            user, _, password = login.partition(":")
            auth = httpx.BasicAuth(user, password)
        self._timeout_s = timeout_s
        self._client = httpx.Client(
            auth=auth,
            headers=self._headers,
            timeout=timeout_s,
            follow_redirects=True,
            verify=ssl.create_default_context(),  # the machine's own authorities
            event_hooks={"request": [self._keep_secrets]},
        )

    def fetch(self) -> bytes:
        """Download the feed, stopping once it is past MAX_FEED_BYTES.

        Raises MileageError if it cannot be had in time.
        """
        give_up = time.monotonic() + self._timeout_s
        data = bytearray()
        try:
            with self._client.stream("GET", self._url) as response:
                if not response.is_success:
                    advice = ": check --user or --header" if response.status_code in (401, 403) else ""
                    message = Message(
                        "{name} answered {status_code} {reason_phrase}{advice}",
                        name=self.name,
                        status_code=response.status_code,
                        reason_phrase=response.reason_phrase,
                        advice=advice,
                    )
                    raise MileageError(message)
                for more in response.iter_bytes():
                    data += more
                    if len(data) > MAX_FEED_BYTES:
                        break
                    if time.monotonic() > give_up:
                        raise httpx.ReadTimeout("timed out")
        except httpx.HTTPError as error:
            raise MileageError(Message("{name} cannot be fetched: {error}", name=self.name, error=error)) from None
        return bytes(data)

    def _keep_secrets(self, request: httpx.Request) -> None:
        """Take our headers off a request to another server, where a redirect may lead."""
        if (request.url.scheme, request.url.netloc) != (self._url.scheme, self._url.netloc):
            for name in self._headers:
                request.headers.pop(name, None)


class Poller:
    def __init__(self, feed: Feed, mapping: Mapping, zone: ZoneInfo, deliver: Deliver) -> None:
        self._feed = feed
        self._mapping = mapping
        self._zone = zone
        self._deliver = deliver
        self._previous: set[tuple[str, int]] = set()

    def once(self) -> None:
        """Deliver the positions that the last poll did not have."""
        routes = Routes()
        bad = list[str]()
        reading = Reading(open_feed(self._feed.fetch()), self._mapping, self._zone, routes=routes)
        events = list(reading.events(lambda place, error: bad.append(f"{place}: {error}")))
        fresh = [event for event in events if _vehicle_and_time(event) not in self._previous]
        self._deliver(fresh, routes)
        self._previous = {_vehicle_and_time(event) for event in events}
        log.info("%s: %d positions, %d of them new", self._feed.name, len(events), len(fresh))
        if bad:
            log.warning("%d positions were left out, such as %s", len(bad), bad[0])

    def run(self, every_s: float, stopping: threading.Event, explain: Callable[[Exception], str]) -> None:
        """Poll every so often until `stopping` is set, and less often after faults. `explain` words a fault."""

        def log_fault(state: RetryCallState) -> None:
            error = state.outcome and state.outcome.exception()
            assert isinstance(error, Exception)
            log.error("%s; trying again in %.0f s", explain(error), state.upcoming_sleep)

        def poll_unless_stopping() -> None:
            if not stopping.is_set():
                self.once()

        poll = Retrying(  # whatever the fault was, the next poll may fare better
            wait=wait_random_exponential(every_s, min=every_s, max=max(every_s, MAX_BACKOFF_S)),
            sleep=stopping.wait,  # type: ignore[arg-type]
            before_sleep=log_fault,
        )
        while not stopping.is_set():
            began = time.monotonic()
            poll(poll_unless_stopping)
            stopping.wait(every_s - (time.monotonic() - began))


def _vehicle_and_time(event: Event) -> tuple[str, int]:
    _, vehicle, _, point = event
    return vehicle, point.time_ms


def to_kafka(settings: Settings) -> Deliver:
    topic = envelope_topic(settings, GTFS)
    topics.ensure(settings, [topic])
    publisher = Publisher(settings)

    def deliver(events: list[Event], routes: Routes) -> None:
        publisher.send_events(topic, events, extras=routes.take)
        publisher.flush()

    return deliver


def to_database(store: Store) -> Deliver:
    def deliver(events: list[Event], _: Routes) -> None:
        for receipt, *_rest in record_all(store, events):
            for refusal in receipt.refusals:
                log.warning("Refused: %s", refusal.message)

    return deliver

"""Writing the latest values, and when each terminal was seen, in the background and apart from any mileage."""

import asyncio
import logging
import time

from mileage.core import clock
from mileage.core.identity import PHONE_KEY_PREFIX
from mileage.core.point import MAX_CLOCK_LEAD_MS, Event
from mileage.days.state import connect_redis
from mileage.days.store import Store
from mileage.db import faults
from mileage.db.database import transaction
from mileage.vehicles import latest
from mileage.vehicles.latest import Latest
from mileage.vehicles.terminals import registrations
from workers.gateway.directory import Directory

WRITE_EVERY_S = 1
REFRESH_EVERY_S = 5
MAX_WAITING = 200_000

log = logging.getLogger(__name__)


class LatestWriter:
    def __init__(self, store: Store, directory: Directory) -> None:
        settings = store.settings
        self._store = store
        self._directory = directory
        self._redis = connect_redis(settings, settings.redis_database) if settings.redis_host else None
        self._waiting = latest.Waiting()
        self._seen: set[str] = set()

    def note(self, protocol: str, event: Event, soc_percent: int | None, received_ms: int, frame: bytes) -> None:
        _, vehicle, _, point = event
        if point.time_ms - received_ms > MAX_CLOCK_LEAD_MS:  # it would stand in the way of every real report
            return
        report = Latest.of(protocol, vehicle, self._directory.plate(vehicle), point, soc_percent, received_ms)
        report.frame = frame
        self._hold(report)

    def saw(self, phone: str) -> None:
        if len(self._seen) < MAX_WAITING:
            self._seen.add(phone)

    async def run(self) -> None:
        refreshed = time.monotonic()
        while True:
            await asyncio.sleep(WRITE_EVERY_S)
            refresh = time.monotonic() - refreshed > REFRESH_EVERY_S
            if refresh:
                refreshed = time.monotonic()
            if not await self.write(refresh):
                await asyncio.sleep(REFRESH_EVERY_S)

    async def write(self, refresh: bool = False) -> bool:
        """Write what has been noted, and return whether that worked. If it did not, the reports are kept.

        With `refresh`, the directory is read again too.
        """
        reports = list(self._waiting.values())
        seen = self._seen
        self._waiting = {}
        self._seen = set()
        results = await asyncio.gather(
            asyncio.to_thread(self._to_redis, reports),
            asyncio.to_thread(self._to_database, reports, seen, refresh),
            return_exceptions=True,
        )
        for error in filter(None, results):
            log.warning("The latest values are kept until they can be written: %s", faults.describe(error))
            for report in reports:
                self._hold(report)
        return not any(results)

    def _hold(self, report: Latest) -> None:
        if len(self._waiting) < MAX_WAITING or (report.protocol, report.vehicle) in self._waiting:
            latest.hold(self._waiting, report)

    def _to_redis(self, reports: list[Latest]) -> None:
        if self._redis:
            latest.write_frames(self._redis, reports)
            latest.write_values(self._redis, reports)

    def _to_database(self, reports: list[Latest], seen: set[str], refresh: bool) -> None:
        calendar = self._store.calendar
        if refresh:
            self._directory.refresh()
        if reports or seen:
            with transaction(self._store.engine) as connection:
                latest.write_to_database(connection, calendar, reports)
                matched = {phone: self._directory.knows(PHONE_KEY_PREFIX + phone) for phone in seen}
                registrations.mark_seen(connection, matched, clock.wall_time(calendar.zone))

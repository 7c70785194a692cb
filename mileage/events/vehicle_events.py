"""What a vehicle's events say of its time: who was driving, whose card was in it, and in which country it was."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import sqlalchemy as sa

from mileage.distance.pieces import BEGINNING_MS, END_MS
from mileage.distance.spans import Span, overlaid, within
from mileage.events import activities, event_table
from mileage.events.directory import Directory
from mileage.events.event_table import Brief
from mileage.inputs.documents.package_events import CO_DRIVER, DRIVE
from mileage.inputs.documents.packages import Family

SAME_SHIFT_MS = 6 * 3_600_000
"""Two positions that name the same driver, this close or closer, give that driver the time between them."""


class VehicleEvents:
    """For a period, and a little on each side of it."""

    def __init__(
        self, connection: sa.Connection, directory: Directory, vehicle: str, from_ms: int, until_ms: int
    ) -> None:
        self._connection, self._directory, self._vehicle = connection, directory, vehicle
        self._period, self._keys = (from_ms, until_ms), directory.keys_of_vehicle(vehicle)

    def drivers(self) -> tuple[list[Span], list[Span]]:
        """When it was driven, and else who had it. Each is labelled with a driver, a stand-in, or nothing."""
        inserted = overlaid(span for span in self._intervals(Family.DRIVER_CARD) if span.label.detail != CO_DRIVER)
        drives = (span for span in self._intervals(Family.DRIVER_ACTIVITY) if span.label.type == DRIVE)
        named = [*drives, *self._drives_on_cards(inserted)]
        driving = overlaid(*([span for span in named if bool(span.label.driver_key) is has] for has in (True, False)))
        return self._named(driving), self._named(overlaid(inserted, self._between_positions()))

    def countries(self) -> list[Span]:
        """Between two events that disagree, a crossing is missing, and the country is not known."""
        found = self._read(Family.BORDER_CROSSING, Family.PLACE)
        best = {}
        for event in sorted(found, key=lambda each: (each.domain, self._rank(each.source)), reverse=True):
            if event.detail.strip(">"):
                best[event.time_ms] = tuple(event.detail.split(">"))
        steps = [(BEGINNING_MS, ("", "")), *sorted(best.items()), (END_MS, ("", ""))]
        return [
            Span(start_ms, end_ms, "" if after and before and after != before else after or before)
            for (start_ms, (_, after)), (end_ms, (before, _)) in pairwise(steps)
        ]

    def _intervals(self, domain: Family) -> Iterator[Span]:
        """Activities with no card are told apart by their slot."""
        by_driver = defaultdict[tuple[str, str], list[Brief]](list)
        for event in self._read(domain):
            by_driver[event.driver_key, "" if event.driver_key else event.detail].append(event)
        for some in by_driver.values():
            yield from self._closed(some)

    def _drives_on_cards(self, inserted: list[Span]) -> Iterator[Span]:
        """A card's activities may name no vehicle. They are this one's while the card was in it."""
        for key in {span.label.driver_key for span in inserted} - {""}:
            own, domains = [span for span in inserted if span.label.driver_key == key], [Family.DRIVER_ACTIVITY]
            period = own[0].start_ms, own[-1].end_ms
            found = event_table.around(self._connection, *period, activities.EVENTS_BEYOND, domains, driver_key=[key])
            for drive in self._closed(found) if any(not each.vehicle_key for each in found) else ():
                if drive.label.type == DRIVE and not drive.label.vehicle_key:
                    yield from (span._replace(label=drive.label) for span in within(own, *drive[:2]))

    def _between_positions(self) -> Iterator[Span]:
        for earlier, later in pairwise(each for each in self._read(Family.POSITION) if each.driver_key):
            if earlier.driver_key == later.driver_key and later.time_ms - earlier.time_ms <= SAME_SHIFT_MS:
                yield Span(earlier.time_ms, later.time_ms, earlier)

    def _closed(self, found: list[Brief]) -> Iterator[Span]:
        return (Span(start, end, event) for start, end, event in activities.merged(found, self._rank) if start and end)

    def _named(self, spans: list[Span]) -> list[Span]:
        driver_at = self._directory.driver_or_stand_in
        return [span._replace(label=driver_at(span.label.driver_key, span.start_ms)) for span in spans]

    def _read(self, *domains: Family) -> list[Brief]:
        found = event_table.around(
            self._connection, *self._period, activities.EVENTS_BEYOND, domains, vehicle_key=self._keys
        )
        return [
            each
            for each in found
            if self._directory.vehicle(each.vehicle_key, each.time_ms - (each.lifecycle == "END")) == self._vehicle
        ]

    def _rank(self, source: str) -> tuple[int, str]:
        return self._directory.rank(source, self._vehicle)

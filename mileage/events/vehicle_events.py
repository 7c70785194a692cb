"""What a vehicle's events say of its time: who was driving, whose card was in it, and in which country it was."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import sqlalchemy as sa

from mileage.distance.pieces import BEGINNING_MS, END_MS
from mileage.distance.spans import Span, overlaid, within
from mileage.events import activities, event_table
from mileage.events.directory import Directory
from mileage.events.event_table import Brief
from mileage.inputs.documents.packages import Family
from mileage.inputs.documents.tachograph_codes import CO_DRIVER, DRIVE

SAME_SHIFT_MS = 6 * 3_600_000
"""Two positions that name the same driver, this close or closer, give that driver the time between them."""


class _Border(NamedTuple):
    """The countries in which an event says that the vehicle was, just before and just after it. Either may be empty."""

    before: str = ""
    after: str = ""


class VehicleEvents:
    """Reads one vehicle's events of a period, and a few on each side of it."""

    def __init__(
        self, connection: sa.Connection, directory: Directory, vehicle: str, from_ms: int, until_ms: int
    ) -> None:
        self._connection = connection
        self._directory = directory
        self._vehicle = vehicle
        self._from_ms = from_ms
        self._until_ms = until_ms
        self._keys = directory.keys_of_vehicle(vehicle)

    def drivers(self) -> tuple[list[Span], list[Span]]:
        """Give two lists of spans: when the vehicle was driven, and who had it, for the km outside those times.

        Each span is labelled with a driver, a stand-in, or nothing. A drive with a card goes before one with none,
        and the driver's slot before the co-driver's. Whoever's card is in the driver's slot has the vehicle, or else
        whoever the positions name.
        """
        card_uses = list(self._spans(Family.DRIVER_CARD))
        doings = list(self._spans(Family.DRIVER_ACTIVITY))
        as_co_driver = [span for span in card_uses + doings if span.label.detail == CO_DRIVER]
        inserted = overlaid(span for span in card_uses if span.label.detail != CO_DRIVER)
        drives = [span for span in doings if span.label.type == DRIVE]
        drives += self._drives_on_cards(inserted)
        with_card = [span for span in drives if span.label.driver_key]
        without_card = [span for span in drives if not span.label.driver_key]
        in_drivers_slot = [span for span in with_card if span.label.detail != CO_DRIVER]

        driving = overlaid(in_drivers_slot, with_card, without_card)
        having = overlaid(inserted, self._between_positions(as_co_driver))
        return self._labelled_with_drivers(driving), self._labelled_with_drivers(having)

    def countries(self) -> list[Span]:
        """Give spans that cover all time, each labelled with the vehicle's country, or with nothing if unknown."""
        events = self._read(Family.BORDER_CROSSING, Family.PLACE)
        # At one instant, a crossing beats a place, and then the most trusted source wins. The winner is sorted last.
        events.sort(key=lambda event: (event.domain, self._rank(event.source)), reverse=True)
        borders = dict[int, _Border]()
        for event in events:
            if event.detail.strip(">"):
                borders[event.time_ms] = _Border(*event.detail.split(">"))

        steps = [(BEGINNING_MS, _Border()), *sorted(borders.items()), (END_MS, _Border())]
        return [
            Span(start_ms, end_ms, _country_between(earlier, later))
            for (start_ms, earlier), (end_ms, later) in pairwise(steps)
        ]

    def _spans(self, domain: Family) -> Iterator[Span]:
        """The domain's closed intervals, paired driver by driver. Events with no card are told apart by their slot."""
        by_driver = defaultdict[tuple[str, str], list[Brief]](list)
        for event in self._read(domain):
            slot = "" if event.driver_key else event.detail
            by_driver[event.driver_key, slot].append(event)
        for events in by_driver.values():
            yield from self._closed(events)

    def _drives_on_cards(self, inserted: list[Span]) -> Iterator[Span]:
        """A card's activities may name no vehicle. They are this one's while the card was in it."""
        for card in {span.label.driver_key for span in inserted} - {""}:
            in_vehicle = [span for span in inserted if span.label.driver_key == card]
            events = event_table.around(
                self._connection,
                in_vehicle[0].start_ms,
                in_vehicle[-1].end_ms,
                activities.EVENTS_BEYOND,
                [Family.DRIVER_ACTIVITY],
                driver_key=[card],
            )
            if all(event.vehicle_key for event in events):
                continue
            for activity in self._closed(events):
                if activity.label.type == DRIVE and not activity.label.vehicle_key:
                    for part in within(in_vehicle, activity.start_ms, activity.end_ms):
                        yield part._replace(label=activity.label)

    def _between_positions(self, as_co_driver: list[Span]) -> Iterator[Span]:
        """A co-driver's card records the positions too. Those are passed over."""
        cards = {span.label.driver_key for span in as_co_driver}
        beside = {card: overlaid(span for span in as_co_driver if span.label.driver_key == card) for card in cards}
        with_driver = [
            event
            for event in self._read(Family.POSITION)
            if event.driver_key
            and not any(within(beside.get(event.driver_key, []), event.time_ms - 1, event.time_ms + 1))
        ]
        for earlier, later in pairwise(with_driver):
            if earlier.driver_key == later.driver_key and later.time_ms - earlier.time_ms <= SAME_SHIFT_MS:
                yield Span(earlier.time_ms, later.time_ms, earlier)

    def _closed(self, events: list[Brief]) -> list[Span]:
        return activities.closed_spans(activities.merged(events, self._rank))

    def _labelled_with_drivers(self, spans: list[Span]) -> list[Span]:
        """Take spans that are labelled with events."""
        driver_at = self._directory.driver_or_stand_in
        return [span._replace(label=driver_at(span.label.driver_key, span.start_ms)) for span in spans]

    def _read(self, *domains: Family) -> list[Brief]:
        """A plate's key may pass from one vehicle to another, so each event is checked for its own instant."""
        events = event_table.around(
            self._connection, self._from_ms, self._until_ms, activities.EVENTS_BEYOND, domains, vehicle_key=self._keys
        )
        return [each for each in events if self._directory.vehicle(each.vehicle_key, each.inside_ms) == self._vehicle]

    def _rank(self, source: str) -> tuple[int, str]:
        return self._directory.rank(source, self._vehicle)


def _country_between(earlier: _Border, later: _Border) -> str:
    """Between two events that disagree, a crossing is missing, and the country is not known."""
    if earlier.after and later.before and earlier.after != later.before:
        return ""
    return earlier.after or later.before

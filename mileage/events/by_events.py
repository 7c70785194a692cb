"""Distance and driving time by driver, by organisation and by country. Each adds up to the report of the same days."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from datetime import date
from itertools import pairwise
from typing import Any

import sqlalchemy as sa

from mileage.days.store import Store
from mileage.db.labels import LabelKind
from mileage.distance.pieces import BEGINNING_MS, END_MS
from mileage.distance.spans import Span, overlaid, shares, within
from mileage.events.directory import Directory
from mileage.events.vehicle_events import VehicleEvents
from mileage.reports.daily import By, Row
from mileage.timeline.timeline import Timeline

_FIGURES = ["source", "distance_km", "estimated_km", "driving_hours"]
COLUMNS = {
    By.DRIVER: ["date", "driver", "name", *_FIGURES],
    By.ORGANISATION: ["date", "organisation", "name", "parent", *_FIGURES, "subtree_km"],
    By.COUNTRY: ["date", "country", *_FIGURES],
}


class Sums:
    """Of any number of vehicles. A label is a tuple: an organisation's goes on with those above it."""

    def __init__(self, store: Store, connection: sa.Connection, by: By, first: date, last: date) -> None:
        self._store, self._connection, self._by, self._dates = store, connection, by, (first, last)
        self._period = store.calendar.midnight_ms(first), store.calendar.end_ms(last)
        self.directory = Directory(connection)
        self._metres, self._estimated, self._driving_ms, self._below = (Counter[tuple[str, str]]() for _ in range(4))
        self._moves = {
            ms
            for key in self.directory.histories(LabelKind.PARENT)
            for ms in self.directory.changes(LabelKind.PARENT, key)
        }

    def add(self, vehicle: str, source: str, timeline: Timeline | None) -> None:
        (first, last), (from_ms, until_ms) = self._dates, self._period
        silence = timeline and next(timeline.pieces(from_ms - 1, from_ms))
        since_ms = silence.start_ms if silence and silence.metres else from_ms
        driving, otherwise = self._spans(
            VehicleEvents(self._connection, self.directory, vehicle, since_ms, until_ms), vehicle
        )
        for start_ms, end_ms, label in within(driving, from_ms, until_ms):
            self._driving_ms[label[0], source] += end_ms - start_ms
        if timeline is None:
            return
        metres, estimated = shares(
            timeline.booked(first, last), driving, otherwise, self._store.settings.estimate_rules()
        )
        for each in (each for each in timeline.adjusted(first, last) if first <= each.date <= last):
            owner = self._organisations("", vehicle, each.time_ms) if self._by is By.ORGANISATION else ("",)
            metres[owner] += each.metres
        self._count(source, metres, estimated)

    def rows(self, label: str) -> Iterator[Row]:
        kind, end_ms = LabelKind.DRIVER if self._by is By.DRIVER else LabelKind.ORGANISATION, self._period[1] - 1
        for key in sorted({*self._metres, *self._driving_ms, *self._below}):
            values: dict[str, Any] = {
                "date": label,
                self._by.value: key[0],
                "name": self.directory.name(kind, key[0]),
                "parent": self.directory.at(LabelKind.PARENT, key[0], end_ms),
                "source": key[1],
                "distance_km": self._metres[key] / 1000,
                "estimated_km": self._estimated[key] / 1000,
                "driving_hours": round(self._driving_ms[key] / 3_600_000, 2),
                "subtree_km": self._below[key] / 1000,
            }
            yield {name: values[name] for name in COLUMNS[self._by]}

    def _count(self, source: str, metres: Counter[Any], estimated: Counter[Hashable]) -> None:
        for label, part_m in metres.items():
            self._metres[label[0], source] += part_m
            self._estimated[label[0], source] += estimated[label]
            self._below.update({(above, source): part_m for above in label})

    def _spans(self, events: VehicleEvents, vehicle: str) -> tuple[list[Span], list[Span]]:
        """When it was driven, and all time."""
        driving, others = events.drivers()
        if self._by is By.COUNTRY:
            countries = [span._replace(label=(span.label,)) for span in events.countries()]
            return [part for span in driving for part in within(countries, *span[:2])], countries
        layers = driving, overlaid(others, [Span(BEGINNING_MS, END_MS, "")])
        first, second = (list(self._labelled(spans, vehicle)) for spans in layers)
        return first, second

    def _labelled(self, spans: Iterable[Span], vehicle: str) -> Iterator[Span]:
        for start_ms, end_ms, driver in spans:
            if self._by is By.DRIVER:
                yield Span(start_ms, end_ms, (self.directory.shown(driver),))
                continue
            changes = (
                *self.directory.changes(LabelKind.EMPLOYER, driver),
                *self.directory.changes(LabelKind.OWNER, vehicle),
            )
            cuts = sorted({ms for ms in (*changes, *self._moves) if start_ms < ms < end_ms})
            for from_ms, until_ms in pairwise([start_ms, *cuts, end_ms]):
                yield Span(from_ms, until_ms, self._organisations(driver, vehicle, from_ms))

    def _organisations(self, driver: str, vehicle: str, time_ms: int) -> tuple[str, ...]:
        return tuple(self.directory.upward(self.directory.organisation(driver, vehicle, time_ms), time_ms)) or ("",)

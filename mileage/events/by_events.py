"""Distance and driving time by driver, by organisation and by country. Each adds up to the report of the same days."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from mileage.days.store import Store
from mileage.db.labels import LabelKind
from mileage.distance.pieces import BEGINNING_MS, END_MS
from mileage.distance.spans import Span, overlaid, shares, within
from mileage.reports.daily import By
from mileage.reports.lines import ShareLine

if TYPE_CHECKING:
    from mileage.timeline.timeline import Timeline

_FIGURES = ["source", "distance_km", "estimated_km", "driving_hours"]
COLUMNS = {
    By.DRIVER: ["date", "driver", "name", *_FIGURES],
    By.ORGANISATION: ["date", "organisation", "name", "parent", *_FIGURES, "subtree_km"],
    By.COUNTRY: ["date", "country", *_FIGURES],
}

Subjects = tuple[str, ...]
"""A span's label: its driver, its country, or its organisation followed by those above that."""
_NOBODY: Subjects = ("",)


class _Spans(NamedTuple):
    """One vehicle's time, labelled with `Subjects`."""

    driving: list[Span]
    all_time: list[Span]


class Sums:
    """Adds up any number of vehicles' days, by subject and source."""

    def __init__(self, store: Store, connection: sa.Connection, by: By, first: date, last: date) -> None:
        from mileage.events.directory import Directory

        self.directory = Directory(connection)
        self._store = store
        self._connection = connection
        self._by = by
        self._first = first
        self._last = last
        self._from_ms = store.calendar.midnight_ms(first)
        self._until_ms = store.calendar.end_ms(last)

        self._distance_m = Counter[tuple[str, str]]()
        self._estimated_m = Counter[tuple[str, str]]()
        self._subtree_m = Counter[tuple[str, str]]()
        self._driving_ms = Counter[tuple[str, str]]()

        self._parent_changes_ms: set[int] = set()
        for organisation in self.directory.histories(LabelKind.PARENT):
            self._parent_changes_ms.update(self.directory.changes(LabelKind.PARENT, organisation))

    def add(self, vehicle: str, source: str, timeline: Timeline | None) -> None:
        """Add one vehicle's driving time, and its metres if it has a timeline."""
        spans = self._spans(vehicle)
        for span in within(spans.driving, self._from_ms, self._until_ms):
            self._driving_ms[span.label[0], source] += span.end_ms - span.start_ms
        if timeline is not None:
            self._add_metres(vehicle, source, timeline, spans)

    def lines(self, period: str) -> Iterator[ShareLine]:
        """Give a line for each subject and source, in order. A parent is the one at the period's end."""
        name_kind = LabelKind.DRIVER if self._by is By.DRIVER else LabelKind.ORGANISATION
        for key in sorted({*self._distance_m, *self._driving_ms, *self._subtree_m}):
            subject, source = key
            yield ShareLine(
                period=period,
                subject=subject,
                source=source,
                distance_m=self._distance_m[key],
                estimated_m=self._estimated_m[key],
                driving_ms=self._driving_ms[key],
                name=self.directory.name(name_kind, subject),
                parent=self.directory.at(LabelKind.PARENT, subject, self._until_ms - 1),
                subtree_m=self._subtree_m[key],
            )

    def _add_metres(self, vehicle: str, source: str, timeline: Timeline, spans: _Spans) -> None:
        pieces = timeline.parts(self._from_ms, self._until_ms)
        rules = self._store.settings.estimate_rules()
        distances_m, estimates_m = shares(pieces, spans.driving, spans.all_time, rules)
        for adjusted in timeline.adjusted(self._from_ms, self._until_ms):
            distances_m[self._bearer_of_adjustment(vehicle, adjusted.time_ms)] += adjusted.metres

        for subjects, metres in distances_m.items():
            assert isinstance(subjects, tuple)
            self._distance_m[subjects[0], source] += metres
            self._estimated_m[subjects[0], source] += estimates_m[subjects]
            for subject in set(subjects):
                self._subtree_m[subject, source] += metres

    def _bearer_of_adjustment(self, vehicle: str, time_ms: int) -> Subjects:
        """An adjustment has no driver and no country, but it falls to the vehicle's organisation."""
        if self._by is By.ORGANISATION:
            return self._organisations("", vehicle, time_ms)
        return _NOBODY

    def _spans(self, vehicle: str) -> _Spans:
        from mileage.events.vehicle_events import VehicleEvents

        events = VehicleEvents(self._connection, self.directory, vehicle, self._from_ms, self._until_ms)
        driving, other_times = events.drivers()
        if self._by is By.COUNTRY:
            countries = [span._replace(label=(span.label,)) for span in events.countries()]
            driving_by_country: list[Span] = []
            for span in driving:
                driving_by_country += within(countries, span.start_ms, span.end_ms)
            return _Spans(driving_by_country, countries)

        all_time = overlaid(other_times, [Span(BEGINNING_MS, END_MS, "")])
        if self._by is By.DRIVER:
            return _Spans(self._by_driver(driving), self._by_driver(all_time))
        return _Spans(self._by_organisation(driving, vehicle), self._by_organisation(all_time, vehicle))

    def _by_driver(self, drivers: Iterable[Span]) -> list[Span]:
        return [span._replace(label=(self.directory.shown(span.label),)) for span in drivers]

    def _by_organisation(self, drivers: Iterable[Span], vehicle: str) -> list[Span]:
        """Cut each driver's span wherever the employer, the vehicle's owner or any organisation's parent changes."""
        spans = []
        for start_ms, end_ms, driver in drivers:
            changes_ms = {
                *self.directory.changes(LabelKind.EMPLOYER, driver),
                *self.directory.changes(LabelKind.OWNER, vehicle),
                *self._parent_changes_ms,
            }
            cuts_ms = sorted(time_ms for time_ms in changes_ms if start_ms < time_ms < end_ms)
            for from_ms, until_ms in pairwise([start_ms, *cuts_ms, end_ms]):
                spans.append(Span(from_ms, until_ms, self._organisations(driver, vehicle, from_ms)))
        return spans

    def _organisations(self, driver: str, vehicle: str, time_ms: int) -> Subjects:
        organisation = self.directory.organisation(driver, vehicle, time_ms)
        return tuple(self.directory.upward(organisation, time_ms)) or _NOBODY

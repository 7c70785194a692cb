"""Intervals from events that start and end them, with several sources merged by priority."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from mileage.distance.spans import Span, overlaid, within
from mileage.events.event_table import Brief
from mileage.inputs.documents.package_events import END, START
from mileage.inputs.documents.packages import Family

EVENTS_BEYOND = 50
"""Read on each side of a period, for the other ends of the intervals that cross its edges."""


class Interval(NamedTuple):
    """An open one lacks an end, or a start."""

    start_ms: int | None
    end_ms: int | None
    event: Brief

    def overlaps(self, from_ms: int, until_ms: int) -> bool:
        if self.start_ms is None or self.end_ms is None:
            return from_ms <= self.event.time_ms - (self.start_ms is None) < until_ms
        return self.start_ms < until_ms and from_ms < self.end_ms


def merged(events: Iterable[Brief], rank: Callable[[str], tuple[int, str]]) -> list[Interval]:
    """One driver's, of one domain. An open one is left out where another source has the whole of that time."""
    by_source = defaultdict[str, list[Brief]](list)
    for event in events:
        by_source[event.source].append(event)
    layers = [list(_paired(by_source[source])) for source in sorted(by_source, key=rank)]
    closed = overlaid(*([Span(start, end, event) for start, end, event in layer if start and end] for layer in layers))
    opened = dict[tuple[object, ...], Interval]()
    for each in (each for layer in layers for each in layer if not (each.start_ms and each.end_ms)):
        time_ms = each.event.time_ms - (each.start_ms is None)
        if all(span.label.source == each.event.source for span in within(closed, time_ms, time_ms + 1)):
            opened.setdefault((*each[:2], _kind(each.event)), each)
    return sorted([*map(Interval._make, closed), *opened.values()], key=lambda each: each.start_ms or each.end_ms or 0)


def _paired(events: list[Brief]) -> Iterator[Interval]:
    """A driver does one thing at a time, so whatever comes between a start and an end leaves both open."""
    begun: Brief | None = None
    for time_ms, group in groupby(events, lambda event: event.time_ms):
        at_once = list(group)
        starts = {_kind(event): event for event in at_once if event.lifecycle == START}
        ends = {_kind(event): event for event in at_once if event.lifecycle == END}
        if begun and (starts or ends):
            end = ends.pop(_kind(begun), None)
            yield Interval(begun.time_ms, end and end.time_ms, begun)
            begun = None
        for kind, event in ends.items():
            if len(starts) > 1 and kind in starts:
                del starts[kind]  # it lasted no time
            else:
                yield Interval(None, time_ms, event)
        for event in starts.values():
            if begun:
                yield Interval(time_ms, None, begun)
            begun = event
    if begun:
        yield Interval(begun.time_ms, None, begun)


def _kind(event: Brief) -> str:
    """A card's insertion and its withdrawal may have types of their own."""
    return event.type if event.domain == Family.DRIVER_ACTIVITY else ""

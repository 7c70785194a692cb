"""Intervals from events that start and end them, with several sources merged by priority."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from typing import NamedTuple

from mileage.distance.spans import Span, overlaid, within
from mileage.events.event_table import Brief
from mileage.inputs.documents.package_events import END, START
from mileage.inputs.documents.packages import Family

EVENTS_BEYOND = 50
"""Read on each side of a period, for the other ends of the intervals that cross its edges."""


class Interval(NamedTuple):
    """An open interval lacks its end or its start. `event` is the start, or else the end."""

    start_ms: int | None
    end_ms: int | None
    event: Brief

    def overlaps(self, from_ms: int, until_ms: int) -> bool:
        if self.start_ms is None or self.end_ms is None:
            return from_ms <= self.event.inside_ms < until_ms  # the only instant that is known to be in it
        return self.start_ms < until_ms and from_ms < self.end_ms


def merged(events: Iterable[Brief], rank: Callable[[str], tuple[int, str]]) -> list[Interval]:
    """Take one driver's events of one domain in order of time, and give their intervals in order.

    Each source's events are paired by themselves, and a source fills only the time that those of a lower `rank` leave.
    An open interval is left out where another source has a closed one, and is given once if several sources have it.
    """
    by_source = defaultdict[str, list[Brief]](list)
    for event in events:
        by_source[event.source].append(event)
    layers = [list(_paired(by_source[source])) for source in sorted(by_source, key=rank)]
    closed = overlaid(*(closed_spans(layer) for layer in layers))

    still_open = dict[tuple[object, ...], Interval]()
    for interval in chain.from_iterable(layers):
        is_open = not (interval.start_ms and interval.end_ms)
        if is_open and not _is_covered_by_another_source(interval.event, closed):
            still_open.setdefault((interval.start_ms, interval.end_ms, _kind(interval.event)), interval)

    intervals = [Interval(span.start_ms, span.end_ms, span.label) for span in closed]
    intervals += still_open.values()
    return sorted(intervals, key=lambda interval: interval.start_ms or interval.end_ms or 0)


def closed_spans(intervals: Iterable[Interval]) -> list[Span]:
    """Give the intervals that have both ends, as spans that are labelled with their events."""
    return [Span(start_ms, end_ms, event) for start_ms, end_ms, event in intervals if start_ms and end_ms]


def _is_covered_by_another_source(event: Brief, closed: list[Span]) -> bool:
    covering = within(closed, event.inside_ms, event.inside_ms + 1)
    return any(span.label.source != event.source for span in covering)


def _paired(events: list[Brief]) -> Iterator[Interval]:
    """Pair one source's starts and ends.

    A driver does one thing at a time, so whatever comes between a start and its end leaves both open. At one instant,
    the ends are taken before the starts.
    """
    begun: Brief | None = None
    for time_ms, group in groupby(events, lambda event: event.time_ms):
        at_once = list(group)
        starts = {_kind(event): event for event in at_once if event.lifecycle == START}
        ends = {_kind(event): event for event in at_once if event.lifecycle == END}

        if begun and (starts or ends):
            own_end = ends.pop(_kind(begun), None)
            yield Interval(begun.time_ms, time_ms if own_end else None, begun)
            begun = None
        for kind, end in ends.items():
            lasted_no_time = kind in starts and len(starts) > 1
            if lasted_no_time:
                del starts[kind]
            else:
                yield Interval(None, time_ms, end)
        for start in starts.values():
            if begun:
                yield Interval(time_ms, None, begun)
            begun = start
    if begun:
        yield Interval(begun.time_ms, None, begun)


def _kind(event: Brief) -> str:
    """Only activities are paired by type, since a card's insertion and its withdrawal may have types of their own."""
    return event.type if event.domain == Family.DRIVER_ACTIVITY else ""

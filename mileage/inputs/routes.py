"""The GTFS route that rows of points name beside their vehicle, on its way to Kafka."""

import sys
from collections import defaultdict

from mileage.core.point import Event
from mileage.inputs.columns import Layout
from mileage.inputs.messages.envelope import Extras
from mileage.inputs.names import bare


def route_index(layout: Layout) -> int | None:
    return next((index for index, name in enumerate(layout.header) if bare(name) == "routeid"), None)


class Routes:
    def __init__(self) -> None:
        self._by_time = defaultdict[str, dict[int, str]](dict)

    def add(self, event: Event, cell: object) -> None:
        if route := Extras.of(route=cell).route_id:
            self._by_time[event[1]][event[3].time_ms] = sys.intern(route)

    def take(self, event: Event) -> Extras:
        return Extras(route_id=self._by_time[event[1]].pop(event[3].time_ms, ""))

"""The GTFS route that rows of points name beside their vehicle, on its way to Kafka."""

import sys
from collections import defaultdict

from mileage.core.point import Event
from mileage.inputs.messages.envelope import Extras


class Routes:
    """Holds each point's route, by vehicle and time, from when its row is read until its event is sent."""

    def __init__(self) -> None:
        self._by_vehicle = defaultdict[str, dict[int, str]](dict)

    def add(self, event: Event, cell: object) -> None:
        """Keep the route in this cell, if it holds a usable one."""
        _, vehicle, _, point = event
        if route := Extras.of(route=cell).route_id:
            self._by_vehicle[vehicle][point.time_ms] = sys.intern(route)

    def take(self, event: Event) -> Extras:
        """Give the event's route, which may be empty, and forget it."""
        _, vehicle, _, point = event
        return Extras(route_id=self._by_vehicle[vehicle].pop(point.time_ms, ""))

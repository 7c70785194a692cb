"""A driver card that is in two vehicles at once, so that the same km may be counted twice."""

from collections.abc import Iterator

from mileage.core.messages import Message
from mileage.events import shared_cards
from mileage.events.directory import Directory
from mileage.findings.examined import Examined
from mileage.findings.finding import FindingKind, Noticed, Stake

_STEP = Message(
    "If they are one vehicle, enter its plate or its alias in the register. If not, ask who used the card.",
)


def in_two_vehicles(examined: Examined, directory: Directory) -> Iterator[Noticed]:
    """It does not name the card, which an erasure would not reach here."""
    connection = examined.timeline.vehicle.connection
    for span in shared_cards.with_others(connection, directory, examined.vehicle, examined.from_ms, examined.until_ms):
        other = span.label
        detail = Message("a driver card was in this vehicle and in {other} at the same time", other=other)
        for period in examined.within(span.start_ms, span.end_ms):
            metres = max(0, examined.timeline.distance(*period.instants_ms).metres)
            yield examined.noticed(FindingKind.TWO_VEHICLES, period, Stake(metres), detail, _STEP, metres, other)

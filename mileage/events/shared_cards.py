"""Times in which one driver card is in two vehicles. Often they are one vehicle under two names."""

from collections import defaultdict
from collections.abc import Iterator

import sqlalchemy as sa

from mileage.changes import change_queue
from mileage.changes.change_queue import About, Note
from mileage.db.database import KEYS_PER_QUERY, batched
from mileage.distance.spans import Span, overlaid, within
from mileage.events import activities, event_schema, event_table
from mileage.events.directory import Directory
from mileage.events.event_table import Brief
from mileage.inputs.documents.packages import Family
from mileage.inputs.documents.tachograph_codes import DRIVE

LEAST_MS = 5 * 60_000
"""Two vehicle units' clocks may differ by this much."""
REACH_MS = 2 * 86_400_000
"""How far from a period the other end of a drive, or of a card's use, is looked for."""

_DOMAINS = (Family.DRIVER_ACTIVITY.value, Family.DRIVER_CARD.value)
_EVENT = event_schema.events.c


def with_others(
    connection: sa.Connection, directory: Directory, vehicle: str, from_ms: int, until_ms: int
) -> list[Span]:
    """The times of a period in which one of the vehicle's cards was also in another, each labelled with that one."""
    near_ms = from_ms - REACH_MS, until_ms + REACH_MS
    its_keys = _EVENT.vehicle_key.in_(directory.keys_of_vehicle(vehicle))
    cards = connection.scalars(
        sa.select(_EVENT.driver_key)
        .where(its_keys, _EVENT.time_ms.between(*near_ms), _EVENT.domain.in_(_DOMAINS), _EVENT.driver_key != "")
        .distinct()
    )
    found = list[Span]()
    for spellings in {tuple(directory.cards.spellings(card)) for card in cards.all()}:
        events = event_table.between(connection, *near_ms, _DOMAINS, driver_key=spellings)
        found += _overlaps(directory, vehicle, list(events))
    return list(within(overlaid(sorted(found)), from_ms, until_ms))


def note_package(connection: sa.Connection, package: int) -> None:
    """Have the vehicles examined again that the package's cards were in at about its time, if they are several."""
    own = sa.select(_EVENT.driver_key, sa.func.min(_EVENT.time_ms), sa.func.max(_EVENT.time_ms))
    own = own.where(_EVENT.package == package, _EVENT.domain.in_(_DOMAINS), _EVENT.driver_key != "")
    directory = Directory(connection)
    since_ms = dict[str, int]()
    for some in batched(connection.execute(own.group_by(_EVENT.driver_key)).all(), KEYS_PER_QUERY):
        from_ms = min(first_ms for _, first_ms, _ in some) - 2 * REACH_MS
        until_ms = max(last_ms for _, _, last_ms in some) + 2 * REACH_MS
        spellings = [directory.cards.spellings(card) for card, _, _ in some]
        for key in _keys_that_share(connection, spellings, from_ms, until_ms):
            since_ms[key] = min(from_ms, since_ms.get(key, from_ms))
    change_queue.put_notes(connection, [Note(About.CARDS, *each) for each in sorted(since_ms.items())])


def _keys_that_share(connection: sa.Connection, spellings: list[list[str]], from_ms: int, until_ms: int) -> set[str]:
    """`spellings` has the keys of each card."""
    cards = {card for own in spellings for card in own}
    query = (
        sa.select(_EVENT.driver_key, _EVENT.vehicle_key)
        .where(_EVENT.driver_key.in_(cards), _EVENT.time_ms.between(from_ms, until_ms), _EVENT.vehicle_key != "")
        .with_hint(event_schema.events, "FORCE INDEX (mileage_event_driver)", "mysql")
    )
    keys_by_card = defaultdict[str, set[str]](set)
    for card, key in connection.execute(query.distinct()):
        keys_by_card[card].add(key)
    of_each_card = [{key for card in own for key in keys_by_card[card]} for own in spellings]
    return {key for keys in of_each_card if len(keys) > 1 for key in keys}


def _overlaps(directory: Directory, vehicle: str, events: list[Brief]) -> Iterator[Span]:
    """`events` are one card's, in order of time."""
    by_vehicle = defaultdict[str, list[Brief]](list)
    for event in events:
        if event.vehicle_key:
            by_vehicle[directory.vehicle(event.vehicle_key, event.inside_ms)].append(event)
    own_events = by_vehicle.pop(vehicle, [])
    for other, its_events in by_vehicle.items():
        in_other = _times_inside(directory, its_events)
        for span in _times_inside(directory, own_events):
            for shared in within(in_other, span.start_ms, span.end_ms):
                if shared.end_ms - shared.start_ms > LEAST_MS:
                    yield shared._replace(label=other)


def _times_inside(directory: Directory, events: list[Brief]) -> list[Span]:
    """When the card was inserted in one vehicle, or drove it."""

    def spans_of(domain: Family) -> list[Span]:
        of_domain = (event for event in events if event.domain == domain)
        return activities.closed_spans(activities.merged(of_domain, directory.rank))

    drives = [span for span in spans_of(Family.DRIVER_ACTIVITY) if span.label.type == DRIVE]
    return overlaid(spans_of(Family.DRIVER_CARD), drives)

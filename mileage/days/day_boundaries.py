"""Assigning each day its shares of the stretches to its neighbours.

A vehicle may drive between one day's last point and the next day's first. That stretch is measured once and split: the
earlier day gets its `closing` share, and the later day its `opening` share.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from mileage.corrections import booking
from mileage.corrections.booking import Neighbourhood
from mileage.days import neighbourhoods, sealed_neighbours
from mileage.days.day import Day, DayKey
from mileage.days.day_table import Span
from mileage.days.transaction import DayTransaction
from mileage.distance.between_days import Link, Share, shares
from mileage.distance.parts import NOTABLE_MM
from mileage.vehicles import handovers


class _NewShares(NamedTuple):
    """The shares that days are to have. A day that is left out keeps what it has."""

    opening: dict[DayKey, Share | None]
    closing: dict[DayKey, Share | None]


def assign_boundaries(
    tx: DayTransaction, changed: Iterable[DayKey], handed_over: Iterable[DayKey] | None = None
) -> None:
    """Measure again every stretch that the changed days take part in, then handovers, and then what follows from those.

    All of it is assigned and never added, so a second call changes nothing. Handovers are looked for around
    `handed_over`, or else around every day that the transaction has changed.
    """
    dates_by_vehicle: dict[tuple[str, str], set[date]] = defaultdict(set)
    with_standstills = [key for key in tx.changed_from_ms if booking.has_standstill(tx, key)] if tx.corrected else []
    for key in [*changed, *with_standstills]:
        dates_by_vehicle[key.source, key.vehicle].add(key.date)

    changed_spans: dict[tuple[str, str], Span] = {}
    for (source, vehicle), dates in dates_by_vehicle.items():
        changed_spans[source, vehicle] = Span(source, min(dates), max(dates))

    for key in _load_neighbourhoods(tx, changed_spans):
        dates_by_vehicle[key.source, key.vehicle].add(key.date)
    loaded = {}
    for (source, vehicle), span in changed_spans.items():
        keys = [DayKey(day, source, vehicle) for day in sorted(dates_by_vehicle[source, vehicle])]
        keys = [key for key in keys if key in tx.days]
        _assign_shares(tx, keys, span)
        loaded[source, vehicle] = Neighbourhood(span, keys)

    if handed_over is None:
        handed_over = list(tx.changed_from_ms)
    booking.follow(tx, loaded, handovers.follow(tx, handed_over))


def _load_neighbourhoods(tx: DayTransaction, spans: dict[tuple[str, str], Span]) -> list[DayKey]:
    """Load and return the stored days in and around each vehicle's span. Vehicles with one span share the queries."""
    vehicles_by_span: dict[Span, list[str]] = defaultdict(list)
    for (_, vehicle), span in spans.items():
        vehicles_by_span[span].append(vehicle)

    stored: list[DayKey] = []
    for span, vehicles in vehicles_by_span.items():
        stored += neighbourhoods.around(tx.connection, span, vehicles)
    tx.load(stored)
    return stored


def _assign_shares(tx: DayTransaction, keys: list[DayKey], changed: Span) -> None:
    """Give one vehicle's days their shares. A sealed day keeps its own.

    `keys` are in order, and reach past the changed dates on both sides, wherever the vehicle has days with edges there.
    """
    covered = sealed_neighbours.covered(tx, keys)
    linked = [key for key in keys if tx.summary(key).has_edges and key not in covered]
    new = _measure_stretches(tx, linked, changed)

    for key in keys:
        day = tx.days[key]
        if key in covered:
            opening = None
            closing: Share | None = covered[key]
        elif changed.first <= key.date <= changed.last:  # it may have lost its edges, and its shares with them
            opening = new.opening.get(key)
            closing = new.closing.get(key)
        else:
            opening = new.opening.get(key, day.opening)
            closing = new.closing.get(key, day.closing)

        if (opening, closing) != (day.opening, day.closing) and not day.is_sealed:
            tx.edit(key)
            day.opening = opening
            day.closing = closing


def _measure_stretches(tx: DayTransaction, linked: list[DayKey], changed: Span) -> _NewShares:
    """Measure the stretch that leads to each day, from the first changed date on. `linked` are the days with edges."""
    new = _NewShares({}, {})
    chain = [Link(key.date, tx.summary(key), tx.rules(tx.days[key])) for key in linked]
    for index, key in enumerate(linked):
        if key.date < changed.first:
            continue
        if index == 0:
            new.opening[key] = None
            continue

        earlier = linked[index - 1]
        if tx.days[key].kept and (earlier.date > changed.last or _were_kept_as_neighbours(tx, earlier, key)):
            new.closing[earlier] = tx.days[earlier].closing  # neither end has changed, so the shares stand
            new.opening[key] = tx.days[key].opening
            continue

        measured = shares(chain, index, tx.store.calendar)
        earlier_opening = new.opening.get(earlier, tx.days[earlier].opening)
        closing, opening = sealed_neighbours.around_seals(tx, earlier, key, measured, earlier_opening)
        new.closing[earlier] = closing
        new.opening[key] = _with_kept_guess(tx.days[key], opening)

    if linked and linked[-1].date <= changed.last:
        new.closing[linked[-1]] = None  # no day with edges follows it
    return new


def _were_kept_as_neighbours(tx: DayTransaction, earlier: DayKey, later: DayKey) -> bool:
    """Whether the earlier day is kept too, and the two still have the shares that they had of each other."""
    earlier_day = tx.days[earlier]
    closing = earlier_day.closing
    opening = tx.days[later].opening
    if not (earlier_day.kept and closing and opening):
        return False
    date_of = tx.store.calendar.date_of
    return date_of(closing.other_ms) == later.date and date_of(opening.other_ms) == earlier.date


def _with_kept_guess(day: Day, opening: Share) -> Share:
    """Return the opening share that the day is to have, given the one that was measured now.

    A kept day goes on carrying its own guess at a silence, if today's method only guesses the same one a little
    differently. So recomputing the day before leaves its figure alone.
    """
    before = day.opening
    if not (day.kept and before) or before.other_ms != opening.other_ms or before.by_odometer or opening.by_odometer:
        return opening
    carried_mm = before.parts.carried_mm
    is_near = abs(opening.parts.total_mm - carried_mm) <= max(NOTABLE_MM, carried_mm // 2)
    return before if carried_mm and is_near else opening

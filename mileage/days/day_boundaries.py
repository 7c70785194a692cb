"""Assigning each day its shares of the stretches to its neighbours."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date

from mileage.corrections.booking import follow_readings
from mileage.days import day_table, sealed_neighbours
from mileage.days.day import DayKey
from mileage.days.day_table import Span
from mileage.days.transaction import DayTransaction
from mileage.distance.between_days import Link, Share, shares
from mileage.vehicles import handovers


def assign_boundaries(
    tx: DayTransaction, changed: Iterable[DayKey], handed_over: Iterable[DayKey] | None = None
) -> None:
    """Measure again every stretch that these days take part in, and then what readings book. All is assigned.

    Handovers are looked for around `handed_over`, or else around every day that the transaction has changed.
    """
    dates: dict[tuple[str, str], list[date]] = defaultdict(list)
    for key in changed:
        dates[key.source, key.vehicle].append(key.date)
    spans = {(source, vehicle): Span(source, min(some), max(some)) for (source, vehicle), some in dates.items()}

    by_span: dict[Span, list[str]] = defaultdict(list)
    for (_, vehicle), span in spans.items():
        by_span[span].append(vehicle.upper())
    stored = [key for span, keys in by_span.items() for key in day_table.neighbourhoods(tx.connection, span, keys)]
    tx.load(stored)

    for key in stored:
        dates[key.source, key.vehicle].append(key.date)
    for (source, vehicle), span in spans.items():
        keys = [DayKey(day, source, vehicle) for day in sorted(set(dates[source, vehicle]))]
        _settle_vehicle(tx, [key for key in keys if key in tx.days], span)
    handovers.follow(tx, list(tx.changed_from_ms) if handed_over is None else handed_over)
    follow_readings(tx)


def _settle_vehicle(tx: DayTransaction, keys: list[DayKey], span: Span) -> None:
    """`keys` reach past the span on both sides, wherever the vehicle has days with edges there."""
    covered = sealed_neighbours.covered(tx, keys)
    linked = [key for key in keys if tx.summary(key).has_edges and key not in covered]
    chain = [Link(key.date, tx.summary(key), tx.rules(tx.days[key])) for key in linked]
    inside = [key for key in keys if span.first <= key.date <= span.last]
    opening: dict[DayKey, Share | None] = dict.fromkeys(inside)
    closing: dict[DayKey, Share | None] = dict.fromkeys(inside)
    for index, key in enumerate(linked):
        if key.date > span.last and index and linked[index - 1].date > span.last and tx.days[key].kept:
            continue  # neither end has changed, so an earlier method's shares stand
        if key.date >= span.first:
            opening[key] = None
            if index:
                earlier, pair = linked[index - 1], shares(chain, index, tx.store.calendar)
                before = opening.get(earlier, tx.days[earlier].opening)
                closing[earlier], opening[key] = sealed_neighbours.around_seals(tx, earlier, key, pair, before)
    if linked and linked[-1].date <= span.last:
        closing[linked[-1]] = None

    opening, closing = opening | dict.fromkeys(covered), closing | covered
    for key in keys:
        day = tx.days[key]
        new = opening.get(key, day.opening), closing.get(key, day.closing)
        if new != (day.opening, day.closing) and not day.is_sealed:
            tx.edit(key)
            day.opening, day.closing = new

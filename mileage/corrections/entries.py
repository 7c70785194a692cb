"""Exclusions, adjustments and services. Each is one transaction, with its line in the log."""

from datetime import date
from math import isfinite
from typing import NamedTuple

from mileage.changes import log
from mileage.changes.log import Author
from mileage.core import clock
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import source_name
from mileage.core.messages import AND, COMMA, Message, joined
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.corrections.rows import correcting, enter
from mileage.days import day_table
from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.reports.filters import stored_key
from mileage.vehicles.rebinding import billed_to

MAX_ADJUSTMENT_KM = 100_000
MAX_ODOMETER_KM = 10_000_000


class Done(NamedTuple):
    """What a change has done, for whoever made it."""

    id: int
    """Its line in the log."""
    changes: list[log.Change]
    notes: tuple[Message, ...] = ()
    moves_more: bool = False
    """Distances may differ that `changes` does not list."""

    def as_json(self) -> dict[str, object]:
        changes = [change.as_row() for change in self.changes]
        return {"id": self.id, "changes": changes, "notes": list(self.notes), "moves_more": self.moves_more}


def done(tx: DayTransaction, *notes: Message) -> Done:
    """What the transaction did. Call it only once that has ended, when its changes are known."""
    return Done(tx.entry, log.merged(tx.changes), notes)


def exclude(
    store: Store,
    author: Author,
    vehicle: str,
    from_ms: int,
    until_ms: int,
    source: str | None = None,
    bad_points: bool = False,
) -> Done:
    """Nothing was driven in that period, whatever has come or will come. With `bad_points`, only its points go."""
    key = stored_key(store, vehicle, from_ms, until_ms)
    source = source_name(source) if source else ""
    need_reason(author)
    if not (EARLIEST_MS <= from_ms <= LATEST_MS and until_ms <= LATEST_MS):
        raise MileageError(Message("the period must lie in the years 2000 to 2099"))
    if from_ms >= until_ms:
        raise MileageError(Message("the period's end is excluded, so it must be after its start"))
    show = store.calendar.show
    what = Message("the points from {start} until {end}", start=show(from_ms), end=show(until_ms))
    if source:
        what = Message("{points}, of source {source}", points=what, source=source)
    with correcting(store, key) as tx:
        known = _sources_with_days(tx, key)
        if source and source not in known:
            message = Message(
                "{vehicle} has no points from {source}, only from {sources}",
                vehicle=key,
                source=source,
                sources=joined(known, COMMA) or Message("none"),
            )
            raise NotFound(message)
        if bad_points:
            row = Correction(0, CorrectionKind.EXCLUSION, key, key, source, from_ms, until_ms)
        else:
            row = Correction(0, CorrectionKind.STANDSTILL, key, billed_to(tx, key, from_ms), source, from_ms, until_ms)
        enter(tx, author, "exclude", what, row)
    if not tx.changes:
        return done(tx, Message("{vehicle} has no points on those dates yet.", vehicle=key))
    return done(tx)


def adjust(
    store: Store,
    author: Author,
    vehicle: str,
    day: date,
    km: float,
    source: str | None = None,
    at_ms: int | None = None,
) -> Done:
    """Add km to the vehicle's day, or take them off. A day cannot go below zero."""
    metres = in_metres(km, -MAX_ADJUSTMENT_KM, MAX_ADJUSTMENT_KM)
    need_reason(author)
    if not metres:
        raise MileageError(Message("an adjustment of 0 km would change nothing"))
    if not date(2000, 1, 1) <= day <= clock.today(store.calendar.zone):
        raise MileageError(Message("{day} is in the future, or before the year 2000", day=day))
    from_ms = store.calendar.midnight_ms(day)
    until_ms = store.calendar.end_ms(day)
    if at_ms is not None:
        from_ms = until_ms = at_ms
    key = stored_key(store, vehicle, from_ms, until_ms)
    with correcting(store, key) as tx:
        owner = billed_to(tx, key, from_ms)
        target = DayKey(day, _source_to_adjust(tx, owner, day, source), owner)
        has_m, _ = day_table.read_distances(tx.connection, [target]).get(target, (0, ""))
        if has_m + metres < 0:
            message = Message(
                "{vehicle} has {has_km:.3f} km on {day}, so {less_km:.3f} cannot come off",
                vehicle=owner,
                has_km=has_m / 1000,
                day=day,
                less_km=-metres / 1000,
            )
            raise MileageError(message)
        row = Correction(0, CorrectionKind.ADJUSTMENT, key, owner, target.source, from_ms, until_ms, metres)
        what = Message("{km:+.3f} km on {day}, of source {source}", km=metres / 1000, day=day, source=target.source)
        enter(tx, author, "adjust", what, row)
    total_change_m = sum(change.after_m - change.before_m for change in tx.changes)
    if total_change_m != metres:
        return done(tx, Message("A reading settles this period, so its total stays the same: the km only move."))
    return done(tx)


def set_service(store: Store, author: Author, vehicle: str, km: float) -> Done:
    """Set the odometer value at which the next service is due. The latest that stands holds."""
    metres = in_metres(km, 0, MAX_ODOMETER_KM)
    now_ms = clock.now_ms()
    key = stored_key(store, vehicle, now_ms, now_ms)
    with correcting(store, key) as tx:
        row = Correction(0, CorrectionKind.SERVICE, key, billed_to(tx, key, now_ms), "", now_ms, now_ms, metres)
        enter(tx, author, "service", Message("the next service is due at {km:.3f} km", km=metres / 1000), row)
    return done(tx)


def in_metres(km: float, least_km: int, most_km: int) -> int:
    """Km that a person gave, as whole metres. A value outside the bounds is refused."""
    if not (isfinite(km) and least_km <= km <= most_km):
        raise MileageError(
            Message("{km} km is not between {least_km:,} and {most_km:,}", km=km, least_km=least_km, most_km=most_km)
        )
    return round(km * 1000)


def need_reason(author: Author) -> None:
    if not author.reason.strip():
        raise MileageError(Message("the reason is empty: say why, for whoever reads the log"))


def _source_to_adjust(tx: DayTransaction, vehicle: str, day: date, given: str | None) -> str:
    """The source that was given, or else the day's only one, or else the vehicle's only one."""
    known = day_table.sources_of(tx.connection, vehicle) or _sources_with_days(tx, vehicle)
    if given:
        source = source_name(given)
    else:
        candidates = day_table.sources_of(tx.connection, vehicle, day, day) or known
        if not candidates:
            raise NotFound(Message("{vehicle} has no points to adjust", vehicle=vehicle))
        if len(candidates) > 1:
            message = Message(
                "{vehicle} has points from {sources}: choose a source", vehicle=vehicle, sources=joined(candidates, AND)
            )
            raise NotFound(message)
        source = candidates[0]
    if source not in known:
        raise NotFound(Message("{vehicle} has no points from {source} to adjust", vehicle=vehicle, source=source))
    return source


def _sources_with_days(tx: DayTransaction, key: str) -> list[str]:
    """By name, and also those whose days all count toward another vehicle."""
    return sorted({each.source for each in day_table.keys_of(tx.connection, key, date.min, date.max)})

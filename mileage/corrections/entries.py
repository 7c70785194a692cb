"""Exclusions and services, and what every kind of entry shares. Each is one transaction, with its line in the log."""

from math import isfinite
from typing import NamedTuple

from mileage.changes import log
from mileage.changes.log import Author
from mileage.core import clock
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import source_name
from mileage.core.messages import COMMA, Message, joined
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.corrections.rows import correcting, enter
from mileage.days import day_sources
from mileage.days.imports.holders import Holder
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.reports.filters import stored_key
from mileage.vehicles import bindings
from mileage.vehicles.rebinding import billed_to

MAX_ODOMETER_KM = 10_000_000
ONLY_MOVED = Message("A reading settles this period, so its total stays the same: the km only move.")


class Done(NamedTuple):
    """What a change has done, for whoever made it."""

    id: int
    """Its line in the log."""
    changes: list[log.Change]
    notes: tuple[Message, ...] = ()
    moves_more: bool = False
    """Distances may differ that `changes` does not list."""
    held_by: list[Holder] | None = None
    """After the undo of an import: whoever also brought some of its points, so that those still count."""

    def as_json(self) -> dict[str, object]:
        changes = [change.as_row() for change in self.changes]
        reply = {"id": self.id, "changes": changes, "notes": list(self.notes), "moves_more": self.moves_more}
        if self.held_by is not None:
            reply["held_by"] = [holder.as_row() for holder in self.held_by]
        return reply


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
    with correcting(store, key) as tx:
        _refuse_unknown_source(tx, key, source)
        if bad_points:
            row = Correction(0, CorrectionKind.EXCLUSION, key, key, source, from_ms, until_ms)
        else:
            owner = _only_owner(tx, key, from_ms, until_ms)
            row = Correction(0, CorrectionKind.STANDSTILL, key, owner, source, from_ms, until_ms)
        enter(tx, author, "exclude", _exclusion_in_words(row, store.calendar), row)

    if bad_points:
        notes = [] if tx.changes else [Message("{vehicle} has no points on those dates yet.", vehicle=key)]
    elif not tx.changes:
        notes = [Message("{vehicle} has no km in that period yet.", vehicle=key)]
    else:
        notes = [ONLY_MOVED] if _has_only_moved_km(tx) else []
    return done(tx, *notes)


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


def sources_with_days(tx: DayTransaction, key: str) -> list[str]:
    """By name, and also those whose days all count toward another vehicle."""
    return day_sources.sources_with_rows(tx.connection, [key])


def _refuse_unknown_source(tx: DayTransaction, key: str, source: str) -> None:
    known = sources_with_days(tx, key)
    if source and source not in known:
        message = Message(
            "{vehicle} has no points from {source}, only from {sources}",
            vehicle=key,
            source=source,
            sources=joined(known, COMMA) or Message("none"),
        )
        raise NotFound(message)


def _only_owner(tx: DayTransaction, key: str, from_ms: int, until_ms: int) -> str:
    """The vehicle that the key counts toward in the period. It is refused if that changes on the way."""
    owner = billed_to(tx, key, from_ms)
    for binding in bindings.of_key(tx.connection, key):
        if from_ms < binding.from_ms < until_ms and binding.vin != owner:
            message = Message(
                "{key} counts toward {vehicle} from {time}: enter one exclusion up to then, and one from then",
                key=key,
                vehicle=binding.vin,
                time=tx.store.calendar.brief(binding.from_ms),
            )
            raise MileageError(message)
    return owner


def _exclusion_in_words(row: Correction, calendar: Calendar) -> Message:
    start = calendar.show(row.from_ms)
    end = calendar.show(row.until_ms)
    if row.kind == CorrectionKind.STANDSTILL:
        what = Message("the km from {start} until {end}", start=start, end=end)
    else:
        what = Message("the points from {start} until {end}", start=start, end=end)
    return Message("{points}, of source {source}", points=what, source=row.source) if row.source else what


def _has_only_moved_km(tx: DayTransaction) -> bool:
    """Whether a reading has settled again all that came off."""
    is_settled = any(day.booked and day.booked.settlements for day in tx.edited.values())
    return is_settled and not sum(change.after_m - change.before_m for change in tx.changes)

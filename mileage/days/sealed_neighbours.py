"""A sealed day keeps its shares. Its neighbours make up the difference, so that no kilometre is lost or doubled."""

from msgspec import structs

from mileage.days.day import DayKey
from mileage.days.transaction import DayTransaction
from mileage.distance.between_days import Share
from mileage.distance.parts import NOTABLE_MM, Flag, Parts


def covered(tx: DayTransaction, keys: list[DayKey]) -> dict[DayKey, Share]:
    """The days inside a silence for which the odometer was billed to a sealed day, each with what cancels it."""
    found = {}
    for sealed in (key for key in keys if tx.days[key].is_sealed):
        if (share := tx.days[sealed].opening) and share.by_odometer:
            since = tx.store.calendar.date_of(share.other_ms)
            for key in (key for key in keys if since < key.date < sealed.date and not tx.days[key].is_sealed):
                own = tx.summary(key).parts
                found[key] = _changed(Share(), -own.total_mm, own)
    return found


def around_seals(
    tx: DayTransaction, earlier: DayKey, later: DayKey, pair: tuple[Share, Share], earlier_opening: Share | None
) -> tuple[Share, Share]:
    closing, opening = pair
    if tx.days[later].is_sealed:
        has = tx.summary(earlier).parts + (earlier_opening or Share()).parts
        closing = _changed(closing, _more_mm(opening, tx.days[later].opening), has)
    elif tx.days[earlier].is_sealed:
        opening = _changed(opening, _more_mm(closing, tx.days[earlier].closing), tx.summary(later).parts)
    return closing, opening


def _more_mm(due: Share, kept: Share | None) -> int:
    return due.parts.total_mm - (kept or Share()).parts.total_mm


def _changed(share: Share, change_mm: int, rest_of_day: Parts) -> Share:
    """What is added is carried. What is taken comes off the least certain parts first, and none goes below zero."""
    if change_mm >= 0:
        return structs.replace(share, parts=share.parts + Parts(carried_mm=change_mm))
    taken_mm: list[int] = []
    for has_mm in reversed(structs.astuple(rest_of_day + share.parts)):
        taken_mm.append(max(-max(0, has_mm), change_mm - sum(taken_mm)))
    flags = Flag.BILLED_TO_SEALED.value if -change_mm > NOTABLE_MM else 0
    return structs.replace(share, parts=share.parts + Parts(*reversed(taken_mm)), flags=share.flags | flags)

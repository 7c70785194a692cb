"""A sealed day keeps its shares. Its neighbours make up the difference, so that no kilometre is lost or doubled."""

from msgspec import structs

from mileage.days.day import DayKey
from mileage.days.transaction import DayTransaction
from mileage.distance.between_days import Share
from mileage.distance.parts import NOTABLE_MM, Flag, Parts


def covered(tx: DayTransaction, keys: list[DayKey]) -> dict[DayKey, Share]:
    """Return the days inside a silence for which the odometer was billed to a sealed day, each with what cancels it.

    Say Friday was billed all that the odometer rose since Monday, and was then sealed. If Wednesday's points arrive
    now, their 40 km have been billed already. So Wednesday gets a share of -40 km. `keys` are one vehicle's days.
    """
    cancelling = {}
    for sealed_key in keys:
        sealed_day = tx.days[sealed_key]
        if not (sealed_day.is_sealed and sealed_day.opening and sealed_day.opening.by_odometer):
            continue
        silent_since = tx.store.calendar.date_of(sealed_day.opening.other_ms)
        for key in keys:
            if silent_since < key.date < sealed_key.date and not tx.days[key].is_sealed:
                own = tx.summary(key).parts
                cancelling[key] = _changed_by(Share(), -own.total_mm, own)
    return cancelling


def around_seals(
    tx: DayTransaction, earlier: DayKey, later: DayKey, measured: tuple[Share, Share], earlier_opening: Share | None
) -> tuple[Share, Share]:
    """Take and return the two shares of one stretch: the earlier day's closing one and the later day's opening one.

    If one day is sealed with 3 km where it is now due 5, the other gets 2 km more than was measured for it.
    """
    closing, opening = measured
    if tx.days[later].is_sealed:
        rest_of_earlier = tx.summary(earlier).parts + (earlier_opening or Share()).parts
        shortfall_mm = _shortfall_mm(opening, tx.days[later].opening)
        closing = _changed_by(closing, shortfall_mm, rest_of_earlier)
    elif tx.days[earlier].is_sealed:
        shortfall_mm = _shortfall_mm(closing, tx.days[earlier].closing)
        opening = _changed_by(opening, shortfall_mm, tx.summary(later).parts)
    return closing, opening


def _shortfall_mm(due: Share, sealed: Share | None) -> int:
    """How much less the sealed share has than is due. It is negative if it has too much."""
    sealed_mm = sealed.parts.total_mm if sealed else 0
    return due.parts.total_mm - sealed_mm


def _changed_by(share: Share, change_mm: int, rest_of_day: Parts) -> Share:
    """Return the share with a distance added or taken off.

    What is added is carried. What is taken comes off the day's least certain parts first, and none goes below zero.
    """
    if change_mm >= 0:
        return structs.replace(share, parts=share.parts + Parts(carried_mm=change_mm))

    whole_day = rest_of_day + share.parts
    left_to_take_mm = -change_mm
    changes_mm = {}
    for part in ("carried_mm", "guessed_mm", "gps_mm", "odometer_mm"):
        available_mm = max(0, getattr(whole_day, part))
        taken_mm = min(available_mm, left_to_take_mm)
        changes_mm[part] = -taken_mm
        left_to_take_mm -= taken_mm

    flags = share.flags
    if -change_mm > NOTABLE_MM:
        flags |= Flag.BILLED_TO_SEALED.value
    return structs.replace(share, parts=share.parts + Parts(**changes_mm), flags=flags)

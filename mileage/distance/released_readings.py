"""Where the km go that a reading settles, if it was entered before unseen km were shared by time.

They stay on the days on which that release put them. Some of those days may be billed, and an upgrade adjusts nothing.
"""

from collections import Counter
from collections.abc import Iterable
from datetime import date

from mileage.core.calendar import Calendar
from mileage.distance import dashboard
from mileage.distance.dashboard import MEASURING_SHARE, Amount, Check
from mileage.distance.pieces import Piece, by_date


def settlement(found: Check, pieces: Iterable[Piece], calendar: Calendar) -> list[Amount]:
    """Share what is missing among the days by their metres. If much is missing, it all lies at the reading.

    The pieces are those of the check's period. A silence's metres count toward the day on which it ends.
    """
    last = calendar.date_of(found.until_ms - 1)
    driven = Counter[date](found.counted)
    for day, part in by_date(pieces, found.from_ms, found.until_ms, calendar):
        if part.day and part.metres:
            driven[day] -= part.metres
            driven[min(part.day, last)] += part.metres
    if found.missing_m > found.counted_m * MEASURING_SHARE:
        driven.clear()
    return dashboard.by_driving(found, driven, calendar)

"""A day's `Margin` as the columns of its row, and what SQL can work out from them.

All six are NULL for a day that was measured before there were ranges.
"""

from collections.abc import Sequence
from typing import Any

from mileage.distance import doubt, figure
from mileage.distance.doubt import Margin

NAMES = Margin._fields
NO_RANGE = (None,) * len(NAMES)
MOST_M = 2**31 - 1
"""What a column holds, which is over two million km. Narrow columns keep a live write small."""


def values_of(margin: Margin | None) -> Sequence[int | None]:
    if margin is None:
        return NO_RANGE
    if max(margin) > MOST_M:
        return [min(metres, MOST_M) for metres in margin]
    return margin


def margin_of(values: Sequence[Any]) -> Margin | None:
    return None if values[0] is None else Margin._make(values)


def low_m(day: str) -> str:
    """Return SQL for the low end of the range. `day` is the name that the query gives to `mileage_day`."""
    return f"{day}.distance_m - {day}.below_m - {day}.earlier_m"


def high_m(day: str) -> str:
    return f"{day}.distance_m + {day}.above_m + {day}.later_m"


def grade(day: str = "mileage_day") -> str:
    """Return `figure.grade` as SQL. The view `vehicle_daily_mileage` has a copy, so a change needs a migration."""
    return f"""CASE
        WHEN ({day}.flags & {figure.WITHOUT_WITNESS}) <> 0 THEN 'POOR'
        WHEN {_is_within(day, doubt.GOOD_PERCENT, doubt.GOOD_M)} THEN 'GOOD'
        WHEN {_is_within(day, doubt.FAIR_PERCENT, doubt.FAIR_M)} THEN 'FAIR'
        WHEN {day}.below_m IS NOT NULL OR ({day}.flags & {figure.POOR}) <> 0 THEN 'POOR'
        WHEN {day}.flags <> 0 THEN 'FAIR'
        ELSE 'GOOD' END"""


def _is_within(day: str, percent: int, metres: int) -> str:
    """It is never true of a day with no range."""
    sides = f"{day}.below_m + {day}.earlier_m", f"{day}.above_m + {day}.later_m"
    return " AND ".join(f"({side} <= {metres} OR 100 * ({side}) <= {percent} * {day}.distance_m)" for side in sides)

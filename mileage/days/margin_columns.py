"""A day's `Margin` as the columns of its row, and what SQL can work out from them.

All are NULL for a day that was measured before there were ranges.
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
    return f"{day}.distance_m - {_less_m(day)}"


def high_m(day: str) -> str:
    return f"{day}.distance_m + {_more_m(day)}"


def _less_m(day: str) -> str:
    less_m = f"{day}.below_m + {day}.start_less_m + {day}.end_less_m"
    return f"(CASE WHEN {less_m} > {day}.distance_m THEN {day}.distance_m ELSE {less_m} END)"


def _more_m(day: str) -> str:
    return f"({day}.above_m + {day}.start_more_m + {day}.end_more_m)"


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
    sides = _less_m(day), _more_m(day)
    return " AND ".join(f"({side} <= {metres} OR 100 * {side} <= {percent} * {day}.distance_m)" for side in sides)

"""The range of one vehicle's days, added up in SQL. It comes to the same as `DayFigure.add_day` does."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.distance.doubt import Doubt, Slack
from mileage.distance.figure import WITHOUT_WITNESS
from mileage.timeline.day_figures import DayFigure

_DATE_LENGTH = len("2026-06-02")


class SummedRange(NamedTuple):
    """The values that `selected` gives for a group of days. MySQL's sums are decimals."""

    days_without_range: int
    has_witness: int
    lasting_below_m: Any
    lasting_above_m: Any
    below_m2: Any
    above_m2: Any
    start_less: str
    start_more: str
    end_less: str
    end_more: str
    """A date and then its metres, such as `2026-06-02150`, so that MIN and MAX find the first day's and the last's."""

    @staticmethod
    def selected(table: sa.FromClause) -> list[sa.ColumnElement[Any]]:
        day = table.c
        date_text = sa.cast(day.stat_date, sa.String)
        is_witnessed = (day.points > 0) & (day.flags.bitwise_and(WITHOUT_WITNESS) == 0)
        return [
            sa.func.count() - sa.func.count(day.below_m),
            sa.func.max(sa.case((is_witnessed, 1), else_=0)),
            sa.func.sum(day.lasting_below_m),
            sa.func.sum(day.lasting_above_m),
            _sum_of_chance_squares(day.below_m, day.lasting_below_m),
            _sum_of_chance_squares(day.above_m, day.lasting_above_m),
            *(sa.func.min(date_text.concat(sa.cast(each, sa.String))) for each in (day.start_less_m, day.start_more_m)),
            *(sa.func.max(date_text.concat(sa.cast(each, sa.String))) for each in (day.end_less_m, day.end_more_m)),
        ]

    def put_into(self, figure: DayFigure) -> None:
        if self.days_without_range:
            figure.margin = None
            return
        figure.has_witness = bool(self.has_witness)
        figure.doubt = Doubt(
            below_mm=1000 * int(self.lasting_below_m),
            above_mm=1000 * int(self.lasting_above_m),
            below_m2=int(self.below_m2),
            above_m2=int(self.above_m2),
        )
        figure.at_start = Slack(_metres(self.start_less), _metres(self.start_more))
        figure.at_end = Slack(_metres(self.end_less), _metres(self.end_more))


def _metres(dated: str) -> int:
    return int(dated[_DATE_LENGTH:])


def _sum_of_chance_squares(whole_m: sa.ColumnElement[int], lasting_m: sa.ColumnElement[int]) -> sa.ColumnElement[Any]:
    """It is summed as floats, which never overflow, and are exact up to a doubt of 90,000 km."""
    as_float = sa.literal_column("1e0", sa.Float)
    return sa.func.sum(as_float * (whole_m * whole_m - lasting_m * lasting_m))

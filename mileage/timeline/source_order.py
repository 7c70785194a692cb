"""The order of a vehicle's sources on each day: those that a priority names, and then the best measured first.

A day's order rests only on that day's own reports, so what comes for later days never changes it.
"""

from collections.abc import Collection, Mapping
from datetime import date
from functools import lru_cache

from mileage.core.calendar import Calendar
from mileage.distance import ranking
from mileage.distance.piece_sequence import REPLAYED_DAYS, Pieces
from mileage.distance.ranking import Overruling, Witnessed
from mileage.timeline.source_timeline import SourceTimeline


class SourceOrder:
    def __init__(self, sources: Mapping[str, SourceTimeline], prioritised: Collection[str], calendar: Calendar) -> None:
        """The sources come in the order of their priority, and then by name. That holds where no range decides."""
        self._sources = sources
        self._prioritised = [name for name in sources if name in prioritised]
        self._others = [name for name in sources if name not in prioritised]
        self._calendar = calendar
        self._ranked_by_day: dict[date, list[str]] = {}
        self.pieces_on = lru_cache(REPLAYED_DAYS)(self._pieces_on)
        """Gives every source's pieces in a day's order, as `Merge` takes them."""

    def names_on(self, day: date) -> list[str]:
        """Every source, in the day's order."""
        ranked = self._ranked_on(day)
        return [*self._prioritised, *ranked, *(name for name in self._others if name not in ranked)]

    def _pieces_on(self, day: date) -> list[Pieces]:
        day_ms = self._calendar.midnight_ms(day), self._calendar.end_ms(day)
        overruling = self._ranked_on(day)[:-1]
        in_order: list[Pieces] = []
        for name in reversed(self.names_on(day)):
            pieces: Pieces = self._sources[name].pieces
            if name in overruling:
                pieces = Overruling(pieces, in_order, day_ms, self._calendar).pieces
            in_order = [pieces, *in_order]
        return in_order

    def _ranked_on(self, day: date) -> list[str]:
        if day not in self._ranked_by_day:
            self._ranked_by_day[day] = self._rank(day)
        return self._ranked_by_day[day]

    def _rank(self, day: date) -> list[str]:
        """The sources with no priority that reported on the day, best first.

        There are none if there is no choice, or if an earlier release measured one, whose day stays as it was billed.
        """
        if len(self._others) < 2:
            return []
        reported = {name: period for name in self._others if (period := self._reports_on(name, day))}
        if len(reported) < 2:
            return []
        witnessed = {}
        for name, period in reported.items():
            of_source = Witnessed.of(self._sources[name].pieces(*period))
            if of_source is None:
                return []
            witnessed[name] = of_source
        return ranking.best_first(witnessed)

    def _reports_on(self, name: str, day: date) -> tuple[int, int] | None:
        """When a source has its first report of the day and its last, if it has any."""
        latest, _ = self._sources[name].around(self._calendar.end_ms(day) - 1)
        if latest is None or latest.date != day:
            return None
        return latest.first.time_ms, latest.last.time_ms

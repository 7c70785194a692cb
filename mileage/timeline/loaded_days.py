"""One vehicle's days in one source as a transaction has them, for a timeline of what is not stored yet."""

from collections.abc import Mapping
from datetime import date

from mileage.core.point import Point
from mileage.days.day import Day, DayKey, TrackState
from mileage.days.transaction import DayTransaction
from mileage.distance import day_pieces
from mileage.distance.day_pieces import Outline
from mileage.distance.piece_sequence import Page
from mileage.distance.pieces import Piece
from mileage.timeline import profile_table, profiles


class LoadedDays:
    """A `SourceDays` of these loaded days, which are in order and leave none out between them.

    `more_m` gives each day other metres than the remainders of its handovers.
    """

    def __init__(self, tx: DayTransaction, keys: list[DayKey], more_m: Mapping[date, int] | None = None) -> None:
        self._tx = tx
        self._keys = {key.date: key for key in keys}
        self._replayed = dict[date, list[Piece]]()
        self.outlines = list[Outline]()
        for key in keys:
            day = tx.days[key]
            its_more_m = None if more_m is None else more_m.get(key.date, 0)
            if outline := day.outline(key, tx.summary(key), tx.rules(day), tx.store.calendar, its_more_m):
                self.outlines.append(outline)

    def page_at(self, time_ms: int) -> Page:
        return Page(self.outlines)

    def inside(self, day: Outline) -> list[Piece]:
        if day.date not in self._replayed:
            self._replayed[day.date] = self._steps(day)
        return self._replayed[day.date]

    def points(self, day: Outline) -> list[Point]:
        return self._tx.points(self._keys[day.date])

    def between(self, first: date, last: date) -> dict[DayKey, Day]:
        return {key: self._tx.days[key] for when, key in self._keys.items() if first <= when <= last}

    def _steps(self, day: Outline) -> list[Piece]:
        """They come from its profile if it is sealed, or compacted and not changed by the transaction."""
        key = self._keys[day.date]
        state = self._tx.days[key]
        is_as_compacted = state.track_state is TrackState.COMPACT and key not in self._tx.changed_from_ms
        if state.is_sealed or is_as_compacted:
            data = profile_table.read(self._tx.connection, [key]).get(key)
            if stored := profiles.fresh(data, state, day):
                return stored.profile.steps(day)
        return day_pieces.inside(day, self.points(day))

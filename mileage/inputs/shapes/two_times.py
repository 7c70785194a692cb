"""Tables with several time columns. One may have the seconds that another lacks, or show the order of its date."""

from collections.abc import Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

from mileage.core.calendar import QUARTER_HOUR_MS, zone_named
from mileage.core.errors import MileageError
from mileage.inputs.columns import first_column_of, name_for_mapping, with_zone
from mileage.inputs.files.table import Cells, Table, as_names
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import Guess, guess
from mileage.inputs.numbers import is_missing
from mileage.inputs.shapes.widening import sampled
from mileage.inputs.times import TimeReader, is_date_alone

MAX_TIME_COLUMNS = 6
JUDGED_ROWS = 100
"""So many rows from the start are compared, and about as many from all over the sample."""
MIN_READABLE_SHARE = 0.9
MINUTE_MS = 60_000
MAX_ZONES_APART_MS = 27 * 3_600_000
MIN_SECONDS_SPREAD_MS = 20_000
"""Seconds that vary by less may be only the delay of a tracker that does report on the minute."""
_DATE_ORDERS = ("dmy", "mdy", "ymd")


class _Times(NamedTuple):
    """One column of the judged rows, read with one date order."""

    by_row_ms: list[int | None]
    is_zone_known: bool
    """Whether its cells or its name say which zone it is in."""


def with_best_time(table: Table, mapping: Mapping, default_zone: ZoneInfo) -> tuple[Table, Mapping]:
    """Complete the mapping by what the other time columns show about the one whose name fits best.

    If that one is cut to the minute, and another has the same times with their seconds, the other is taken. If only one
    order of day and month makes the two agree, that is the order. A mapping that names the time is left as it is.
    """
    if mapping.time is not None or mapping.date is not None or mapping.time_format:
        return table, mapping
    date_at = first_column_of(table.header, "date")
    guesses = _time_columns(table.header, date_at)
    if len(guesses) < 2:
        return table, mapping
    table, sample = sampled(table)
    width = max(*guesses, date_at or 0) + 1
    whole_rows = [cells for cells in sample if len(cells) >= width]
    rows = whole_rows[:JUDGED_ROWS] + whole_rows[JUDGED_ROWS :: len(whole_rows) // JUDGED_ROWS + 1]
    columns = _Columns(table.header, rows, date_at, mapping, default_zone)

    best, second, *_ = guesses
    if best == date_at and columns.has_only_dates(best):
        return table, mapping.merged(time=name_for_mapping(table.header, second))
    equally_named = [index for index in guesses if guesses[index].rank == guesses[best].rank]
    date_order = None
    for usual in equally_named:
        for other in [index for index in guesses if index != usual]:
            orders = columns.orders_that_agree(usual, other)
            only_order = orders[0] if len(orders) == 1 else None
            if any(_is_finer(columns.times(other, order), columns.times(usual, order)) for order in orders):
                needed_order = only_order if columns.needs_an_order(other) else None
                return table, mapping.merged(time=name_for_mapping(table.header, other), date_order=needed_order)
            date_order = date_order or only_order
    return table, mapping.merged(date_order=date_order if columns.needs_an_order(best) else None)


def _time_columns(header: Sequence[str], date_at: int | None) -> dict[int, Guess]:
    """Give the columns that may be the time by their indexes, the best name first.

    Where no time has a usual name, the date's column is among them, since it may hold whole times.
    """
    guesses = {index: found for index, name in enumerate(header) if (found := guess(name))}
    indexes = [index for index, found in guesses.items() if found.field == "time"]
    if date_at is not None and not any(guesses[index].is_usual for index in indexes):
        indexes.append(date_at)
    indexes.sort(key=lambda index: guesses[index].rank)
    return {index: guesses[index] for index in indexes[:MAX_TIME_COLUMNS]}


class _Columns:
    """Reads the time columns of some rows, each at most once for each date order."""

    def __init__(
        self, header: Sequence[str], rows: list[Cells], date_at: int | None, mapping: Mapping, default_zone: ZoneInfo
    ) -> None:
        self._header = header
        self._rows = rows
        self._date_at = date_at
        self._mapping = mapping
        self._default_zone = default_zone
        self._known: dict[tuple[int, str | None], _Times] = {}

    def has_only_dates(self, index: int) -> bool:
        texts = as_names([cells[index] for cells in self._rows])
        return all(is_date_alone(text) for text in texts if not is_missing(text))

    def needs_an_order(self, index: int) -> bool:
        """Say whether some row can be read only once the order of day and month is given."""
        unread = self.times(index, None).by_row_ms.count(None)
        if not unread:
            return False
        return any(self.times(index, order).by_row_ms.count(None) < unread for order in _DATE_ORDERS)

    def orders_that_agree(self, one: int, other: int) -> Sequence[str | None]:
        """Give the date orders by which two columns show the same days. None stands for the mapping's own."""
        is_open = not self._mapping.date_order and (self.needs_an_order(one) or self.needs_an_order(other))
        orders: Sequence[str | None] = _DATE_ORDERS if is_open else [None]
        agreeing = []
        for order in orders:
            differences_ms = _differences_ms(self.times(other, order), self.times(one, order))
            if differences_ms and max(map(abs, differences_ms)) <= MAX_ZONES_APART_MS:
                agreeing.append(order)
        return agreeing

    def times(self, index: int, date_order: str | None) -> _Times:
        if (index, date_order) not in self._known:
            self._known[index, date_order] = self._read(index, date_order or self._mapping.date_order)
        return self._known[index, date_order]

    def _read(self, index: int, date_order: str | None) -> _Times:
        try:
            tz = with_zone(self._header[index], self._mapping).tz
        except MileageError:
            return _Times([None] * len(self._rows), is_zone_known=False)
        reader = TimeReader(zone_named(tz) if tz else self._default_zone, date_order)
        by_row_ms: list[int | None] = []
        for cells in self._rows:
            day = None if self._date_at in (None, index) else cells[self._date_at or 0]
            try:
                by_row_ms.append(reader.read(cells[index], day))
            except MileageError:
                by_row_ms.append(None)
        is_named_with_zone = tz != self._mapping.tz
        return _Times(by_row_ms, is_zone_known=is_named_with_zone or not reader.met_local_time)


def _differences_ms(other: _Times, usual: _Times) -> list[int]:
    """Give by how much `other` is later in each row. It is empty unless `other` has nearly every time of `usual`."""
    pairs = [pair for pair in zip(other.by_row_ms, usual.by_row_ms, strict=True) if pair[1] is not None]
    differences_ms = [other_ms - usual_ms for other_ms, usual_ms in pairs if other_ms and usual_ms]
    return differences_ms if len(differences_ms) >= MIN_READABLE_SHARE * len(pairs) else []


def _is_finer(other: _Times, usual: _Times) -> bool:
    """Say whether `usual` is `other` cut or rounded to the minute."""
    if any(time_ms % MINUTE_MS for time_ms in usual.by_row_ms if time_ms):
        return False
    differences_ms = _differences_ms(other, usual)
    if other.is_zone_known and not usual.is_zone_known:
        # The usual column may have been read in another zone than its own. Zones are whole quarters of an hour apart.
        differences_ms = [(each + MINUTE_MS) % QUARTER_HOUR_MS - MINUTE_MS for each in differences_ms]
    spread_ms = max(differences_ms) - min(differences_ms)
    # A second may pass between the writing of the two, so they can be a whole minute apart.
    return max(map(abs, differences_ms)) <= MINUTE_MS and MIN_SECONDS_SPREAD_MS <= spread_ms <= MINUTE_MS

"""Adding columns that are worked out from a table's own."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from mileage.core.errors import BadPoint
from mileage.core.messages import Message
from mileage.inputs.files.table import Cells, Rows, Table, is_blank, is_filler, take_sample
from mileage.inputs.words import Numbering

Extra = Callable[[Cells], Cells | None]
"""Gives a row's new cells, or None if the row is no point. It is called once for each row, in order."""


def widened(table: Table, names: Sequence[str], extra: Extra) -> Table:
    """Give the table with more columns of these names, which `extra` fills as the rows are read."""
    return table._replace(header=[*table.header, *names], rows=_rows(table, extra))


def sampled(table: Table) -> tuple[Table, list[Cells]]:
    """Give the table, still unread, and its first rows."""
    top = take_sample(table.rows, table.allowance)
    sound_rows = [cells for _, cells in top if not isinstance(cells, BadPoint)]
    return table._replace(rows=chain(top, table.rows)), sound_rows


def _rows(table: Table, extra: Extra) -> Rows:
    """Each row is padded to the header's width, so a damaged one must be noticed here, while its length shows."""
    width = len(table.header)
    shortest = None
    for (number, cells), is_last in _marking_last(table.rows):
        if isinstance(cells, BadPoint):
            yield number, cells
            continue
        if is_filler(cells, table.header):
            continue
        padded = [*cells[:width], *[None] * (width - len(cells))]
        try:
            added = extra(padded)
            if added is None:
                continue
            was_cut_off = is_last and table.numbering is Numbering.LINE and len(cells) < min(shortest or 0, width)
            if was_cut_off or not is_blank(cells[width:]):
                message = Message(
                    "the row has {count} cells, and the header has {width}", count=len(cells), width=width
                )
                raise BadPoint("corrupt", message)
        except BadPoint as error:
            yield number, error
        else:
            shortest = min(shortest or width, len(cells))
            yield number, [*padded, *added]


def _marking_last(rows: Rows) -> Iterator[tuple[tuple[int, Cells | BadPoint], bool]]:
    """Give each row, and whether it is the last."""
    row = next(rows, None)
    while row:
        following = next(rows, None)
        yield row, following is None
        row = following

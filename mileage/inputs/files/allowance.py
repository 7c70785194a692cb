"""How much a file may hold beside its points. A small gzip or zip file can unpack to any size."""

from collections.abc import Iterable, Iterator, Sequence

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message

_Row = tuple[int, Sequence[object] | BadPoint]


class Limit:
    """A file may hold `spare` of something, and `per_point` more for each of its points."""

    def __init__(self, place: int, what: Message, spare: int, per_point: int) -> None:
        self.place = place
        """In `_LIMITS`."""
        self.what = what
        self.spare = spare
        self.per_point = per_point


ROWS = Limit(0, Message("rows"), 1_200_000, 100)
"""A spreadsheet may export all of its 1,048,576 rows, however few are filled."""
BAD_ROWS = Limit(1, Message("bad rows"), 200_000, 10)
CELLS = Limit(2, Message("cells"), 40_000_000, 2_000)
CHARACTERS = Limit(3, Message("characters"), 256_000_000, 50_000)
VALUES = Limit(4, Message("lines, JSON values or XML elements"), 6_000_000, 2_000)
_LIMITS = ROWS, BAD_ROWS, CELLS, CHARACTERS, VALUES


class Allowance:
    """Each point that is read raises every limit, so no file is refused for the number of its points."""

    def __init__(self) -> None:
        self.points = 0
        self._spent = [0 for _ in _LIMITS]

    def spent(self, limit: Limit) -> int:
        return self._spent[limit.place]

    def is_running_out(self) -> bool:
        """Say whether over four fifths of any limit are spent."""
        return any(self.spent(limit) > 0.8 * (limit.spare + limit.per_point * self.points) for limit in _LIMITS)

    def spend(self, limit: Limit, amount: int) -> None:
        """Count what has been read, and refuse the file if that is over the limit."""
        spent = self._spent[limit.place] + amount
        self._spent[limit.place] = spent
        if spent > limit.spare and spent > limit.spare + limit.per_point * self.points:
            message = Message(
                "it has over {most:,} {things} beside its points: mend it, or export less",
                most=limit.spare,
                things=limit.what,
            )
            raise MileageError(message)

    def refund(self, limit: Limit, amount: int) -> None:
        """Take back what was counted, since it will be read again."""
        self._spent[limit.place] -= amount

    def charging(self, rows: Iterable[_Row], width: int) -> Iterator[_Row]:
        """Give a table's rows, and count each. One that is short or bad costs as much as the header's `width`."""
        for row in rows:
            _, cells = row
            self._spend_on_row(cells, width)
            yield row

    def _spend_on_row(self, cells: Sequence[object] | BadPoint, width: int) -> None:
        self.spend(ROWS, 1)
        self.spend(CELLS, width if isinstance(cells, Exception) else max(width, len(cells)))

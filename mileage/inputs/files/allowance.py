"""How much a file may hold beside its points. A small gzip or zip file can unpack to any size."""

from mileage.core.errors import MileageError
from mileage.core.messages import Message


class Limit:
    """A file may hold `spare` of something, and `per_point` more for each of its points."""

    def __init__(self, what: Message, spare: int, per_point: int) -> None:
        self.what = what
        self.spare = spare
        self.per_point = per_point


ROWS = Limit(Message("rows"), 1_200_000, 100)
"""A spreadsheet may export all of its 1,048,576 rows, however few are filled."""
BAD_ROWS = Limit(Message("bad rows"), 200_000, 10)
CELLS = Limit(Message("cells"), 40_000_000, 2_000)
CHARACTERS = Limit(Message("characters"), 256_000_000, 50_000)
VALUES = Limit(Message("lines, JSON values or XML elements"), 6_000_000, 2_000)


class Allowance:
    """Each point that is read raises every limit, so no file is refused for the number of its points."""

    def __init__(self) -> None:
        self.points = 0
        self.spent = dict.fromkeys((ROWS, BAD_ROWS, CELLS, CHARACTERS, VALUES), 0)

    def is_running_out(self) -> bool:
        """Say whether over four fifths of any limit are spent."""
        return any(spent > 0.8 * (limit.spare + limit.per_point * self.points) for limit, spent in self.spent.items())

    def spend(self, limit: Limit, amount: int) -> None:
        """Count what has been read, and refuse the file if that is over the limit."""
        spent = self.spent[limit] + amount
        self.spent[limit] = spent
        if spent > limit.spare and spent > limit.spare + limit.per_point * self.points:
            message = Message(
                "it has over {most:,} {things} beside its points: mend it, or export less",
                most=limit.spare,
                things=limit.what,
            )
            raise MileageError(message)

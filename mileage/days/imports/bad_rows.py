"""Which of an input's bad rows are listed, and which are only counted."""

from collections import Counter

from mileage.core.errors import BadPoint
from mileage.core.messages import counted

LISTED_ROWS = 100


class BadRows:
    """The bad rows of one input. Unless it `lists_all`, each message is listed once, and only the first hundred."""

    def __init__(self, lists_all: bool) -> None:
        self._lists_all = lists_all
        self._rows_by_reason = Counter[str]()
        self._rows_by_listed_message = Counter[str]()

    def add(self, error: BadPoint) -> bool:
        """Count a bad row, and return whether to list it."""
        self._rows_by_reason[error.reason] += 1
        if self._lists_all:
            return True
        message = str(error)
        listed = self._rows_by_listed_message
        if message in listed or len(listed) < LISTED_ROWS:
            listed[message] += 1
        return listed[message] == 1

    def unlisted(self) -> list[str]:
        """Return the lines that sum up the rows that were not listed."""
        if self._lists_all:
            return []
        lines = []
        for message, rows in self._rows_by_listed_message.items():
            if rows > 1:
                lines.append(f"{counted(rows - 1, 'more row')} where {message}")
        total = self._rows_by_reason.total()
        if total > self._rows_by_listed_message.total():
            by_reason = ", ".join(f"{count:,} {reason}" for reason, count in self._rows_by_reason.most_common())
            lines.append(f"{counted(total, 'bad row')} in all ({by_reason}); --strict lists them all")
        return lines

"""Which of an input's bad rows are listed, and which are only counted."""

from collections import Counter

from mileage.core.errors import BadPoint
from mileage.core.wording import counted

LISTED_ROWS = 100


class BadRows:
    def __init__(self, lists_all: bool) -> None:
        self._lists_all, self._reasons, self._listed = lists_all, Counter[str](), Counter[str]()

    def add(self, error: BadPoint) -> bool:
        """Whether to list it: an error is told once, however many rows have it."""
        self._reasons[error.reason] += 1
        if self._lists_all:
            return True
        if (message := str(error)) in self._listed or len(self._listed) < LISTED_ROWS:
            self._listed[message] += 1
        return self._listed[message] == 1

    def unlisted(self) -> list[str]:
        if self._lists_all:
            return []
        lines = [f"{counted(rows - 1, 'more row')} where {error}" for error, rows in self._listed.items() if rows > 1]
        if (total := self._reasons.total()) > self._listed.total():
            by_reason = ", ".join(f"{count:,} {reason}" for reason, count in self._reasons.most_common())
            lines.append(f"{counted(total, 'bad row')} in all ({by_reason}); --strict lists them all")
        return lines

"""Which of an input's bad rows are listed, and which are only counted."""

from collections import Counter

from mileage.core.errors import BadPoint
from mileage.core.messages import COMMA, Message, counted, joined

LISTED_ROWS = 100

_REASONS = {
    "bad_identity": Message("bad_identity"),
    "bad_time": Message("bad_time"),
    "bad_value": Message("bad_value"),
    "clock_ahead": Message("clock_ahead"),
    "corrupt": Message("corrupt"),
    "no_identity": Message("no_identity"),
    "oversized": Message("oversized"),
}


class BadRows:
    """The bad rows of one input. Unless it `lists_all`, each message is listed once, and only the first hundred."""

    def __init__(self, lists_all: bool) -> None:
        self._lists_all = lists_all
        self._rows_by_reason = Counter[str]()
        self._rows_by_listed_message = Counter[Message]()

    def add(self, error: BadPoint) -> bool:
        """Count a bad row, and return whether to list it."""
        self._rows_by_reason[error.reason] += 1
        if self._lists_all:
            return True
        message = error.message
        listed = self._rows_by_listed_message
        if message in listed or len(listed) < LISTED_ROWS:
            listed[message] += 1
        return listed[message] == 1

    def unlisted(self) -> list[Message]:
        """Return the lines that sum up the rows that were not listed."""
        if self._lists_all:
            return []
        lines = []
        for message, rows in self._rows_by_listed_message.items():
            if rows > 1:
                lines.append(Message("{rows} where {fault}", rows=counted(rows - 1, "more row"), fault=message))
        total = self._rows_by_reason.total()
        if total > self._rows_by_listed_message.total():
            by_reason = [_rows_with(reason, count) for reason, count in self._rows_by_reason.most_common()]
            line = Message(
                "{rows} in all ({reasons}); --strict lists them all",
                on_web="{rows} in all ({reasons})",
                rows=counted(total, "bad row"),
                reasons=joined(by_reason, COMMA),
            )
            lines.append(line)
        return lines


def _rows_with(reason: str, count: int) -> Message:
    return Message("{count:,} {reason}", count=count, reason=_REASONS.get(reason, reason))

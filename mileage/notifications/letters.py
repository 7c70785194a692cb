"""What a notification says, as plain text in the office's language."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from mileage.core.messages import COMMA, Message, counted, joined
from mileage.core.settings import Settings
from mileage.core.wording import Language, Reader
from mileage.findings import finding_rows
from mileage.findings.finding_rows import Row
from mileage.notifications.pacing import FEW

ALL_FINDINGS = "#/findings"

_WITHOUT_MARKUP = str.maketrans("<>@", "＜＞＠")
"""Some chats read links and mentions even in plain text, as Feishu does `<at user_id="all">`."""


class Letter(NamedTuple):
    title: str
    """It holds no user's text, since services escape it less than the body."""
    body: str

    @property
    def size_bytes(self) -> int:
        """Some services put the title on a line above the body."""
        return len(f"{self.title}\r\n{self.body}".encode())


def about(rows: Sequence[Row], settings: Settings, most_bytes: int) -> Letter:
    """One letter for these findings, which come largest first. It gives in full as many as fit, and counts the rest."""
    writer = _Writer(settings)
    for in_full in range(min(FEW, len(rows)), 0, -1):
        letter = writer.letter(rows, in_full)
        if letter.size_bytes <= most_bytes:
            return letter
    return writer.letter(rows, 0)


def as_a_test(settings: Settings) -> Letter:
    writer = _Writer(settings)
    body = writer.line(Message("This is a test. New findings will be sent here, with a link such as this one:"))
    return Letter(writer.line(Message("mileage: a test")), f"{body}\n{writer.link(ALL_FINDINGS)}")


class _Writer:
    def __init__(self, settings: Settings) -> None:
        self._reader = Reader(Language(settings.mileage_language), is_on_web=True)
        self._pages_url = settings.mileage_web_url.rstrip("/")

    def letter(self, rows: Sequence[Row], in_full: int) -> Letter:
        paragraphs = [self._finding(row) for row in rows[:in_full]]
        if in_full < len(rows):
            heading = [self.line(Message("The largest:"))] if in_full else []
            paragraphs = [self._counts(rows), *heading, *paragraphs]
        return Letter(self.line(_title(rows)), "\n\n".join(paragraphs))

    def line(self, text: str) -> str:
        """A name in it cannot begin a line of its own."""
        return " ".join(self._reader.worded(text).split()).translate(_WITHOUT_MARKUP)

    def link(self, relative: str) -> str:
        return f"{self._pages_url}/{relative}"

    def _counts(self, rows: Sequence[Row]) -> str:
        lines = [
            self.line(Message("{kind}: {count:,}", kind=self._kind(kind), count=count))
            for kind, count in Counter(row["kind"] for row in rows).most_common()
        ]
        return "\n".join([*lines, self.link(ALL_FINDINGS)])

    def _finding(self, row: Row) -> str:
        names = dict.fromkeys(filter(None, (row["vehicle"], row["plate"], row["customer"])))
        days = row["date"]
        if row["last_date"] != row["date"]:
            days = Message("{first_day} to {last_day}", first_day=row["date"], last_day=row["last_date"])
        facts = joined([self._kind(row["kind"]), *names, days], COMMA)
        lines = [Message("Finding {number}: {facts}", number=row["id"], facts=facts), row["detail"]]

        stakes = []
        if row["amount"]:
            stakes.append(_money(row["amount"], row["currency"]))
        if row["km"]:
            stakes.append(Message("{km:,.1f} km", km=row["km"]))
        if stakes:
            lines.append(Message("At stake: {stakes}", stakes=joined(stakes, COMMA)))
        lines.append(row["step"])
        return "\n".join([*map(self.line, lines), self.link(row["link"])])

    def _kind(self, kind: str) -> str:
        return self._reader.language.word_for(kind).replace("_", " ")


def _title(rows: Sequence[Row]) -> Message:
    findings = counted(len(rows), "new finding")
    sums = [_money(amount, currency) for currency, amount in finding_rows.at_stake(rows).items()]
    if not sums:
        return Message("mileage: {findings}", findings=findings)
    return Message("mileage: {findings}, {money} at stake", findings=findings, money=joined(sums, COMMA))


def _money(amount: str, currency: str) -> str:
    return f"{Decimal(amount):,} {currency}"

"""What has become of issued documents: whether each was mailed, confirmed or disputed. It is no part of a document."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from mileage.billing import answers, mails
from mileage.billing.answers import Answer, AnswerStatus
from mileage.billing.issued import Head
from mileage.billing.mails import Mail, MailStatus
from mileage.core.calendar import Calendar

COLUMNS = ["status", "mailed", "confirmed"]
MAIL_TROUBLES = {
    MailStatus.IN_DOUBT: "mail_in_doubt",
    MailStatus.FAILED: "mail_failed",
    MailStatus.WAITING: "mail_waiting",
}
"""The statuses of documents whose mail has not simply gone, the most pressing first."""


def of(connection: sa.Connection, calendar: Calendar, heads: list[Head]) -> dict[int, dict[str, Any]]:
    """Give the `COLUMNS` of each document, by its number. A cancelled one must come with its credit note."""
    numbers = [head.number for head in heads]
    cancelled = {head.cancels for head in heads}
    mails_by_number = mails.of_documents(connection, numbers)
    found = answers.of_documents(connection, numbers)
    statuses = answers.statuses(connection, found)
    disputed = {each.number for each in found if statuses[each.id] is AnswerStatus.OPEN}
    answers_by_number = defaultdict[int, list[Answer]](list)
    for each in found:
        answers_by_number[each.number].append(each)

    def shown(time_ms: int | None) -> str | None:
        return None if time_ms is None else calendar.show(time_ms - time_ms % 1000)

    rows = {}
    for number in numbers:
        own_mails = mails_by_number[number]
        mailed_ms = min((mail.changed_ms for mail in own_mails if mail.status is MailStatus.MAILED), default=None)
        confirmed_ms = _confirmed_ms(answers_by_number[number])
        if number in cancelled:
            status = "cancelled"
        elif number in disputed:
            status = "disputed"
        else:
            status = "confirmed" if confirmed_ms else _by_its_mails(own_mails)
        rows[number] = {"status": status, "mailed": shown(mailed_ms), "confirmed": shown(confirmed_ms)}
    return rows


def for_its_customer(row: dict[str, Any]) -> dict[str, Any]:
    """Trouble with the mail is the office's business."""
    if row["status"] in MAIL_TROUBLES.values():
        return row | {"status": "mailed" if row["mailed"] else "issued"}
    return row


def _confirmed_ms(own: list[Answer]) -> int | None:
    """A later dispute takes a confirmation back."""
    return own[-1].at_ms if own and not own[-1].is_a_dispute else None


def _by_its_mails(own: list[Mail]) -> str:
    statuses = {mail.status for mail in mails.latest(own).values()}
    for trouble, status in MAIL_TROUBLES.items():
        if trouble in statuses:
            return status
    return "mailed" if statuses else "issued"

"""The record of mails: a row for each document and address. Every write needs `closes.lock`."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.billing import sending_schema
from mileage.core import clock
from mileage.core.messages import Message, as_stored, from_stored
from mileage.db.database import KEYS_PER_QUERY, batched

_TABLE = sending_schema.mails
_ROW = _TABLE.c


class MailStatus(StrEnum):
    WAITING = "waiting"
    IN_DOUBT = "in_doubt"
    """It is stored before the server gets the mail, and stays unless the server's answer is stored too."""
    MAILED = "mailed"
    FAILED = "failed"
    WITHDRAWN = "withdrawn"
    """It never went, and then its address was taken away or its statement was cancelled."""


class Mail(NamedTuple):
    id: int
    number: int
    """The document's."""
    address: str
    copy: int
    """It is part of the Message-ID, and rises only when a document that has arrived is mailed again on purpose."""
    status: MailStatus
    who: str
    for_workers: bool
    """Whether it was handed to the workers, who then finish it even if the command is stopped."""
    queued_ms: int
    changed_ms: int
    due_ms: int
    """When a waiting one is tried next."""
    failures: int
    message_id: str
    """Empty until it is offered to the server."""
    problem: Message | None

    @property
    def may_have_arrived(self) -> bool:
        return self.status in (MailStatus.MAILED, MailStatus.IN_DOUBT)

    @property
    def has_yet_to_go(self) -> bool:
        return self.status in (MailStatus.WAITING, MailStatus.FAILED)


def of_documents(connection: sa.Connection, numbers: Collection[int]) -> defaultdict[int, list[Mail]]:
    """Give each document's mails, oldest first."""
    found = defaultdict[int, list[Mail]](list)
    for some in batched(sorted(numbers), KEYS_PER_QUERY):
        for row in connection.execute(sa.select(_TABLE).where(_ROW.number.in_(some)).order_by(_ROW.id)):
            found[row.number].append(_mail_of(row))
    return found


def waiting(connection: sa.Connection, numbers: Collection[int] | None = None) -> list[Mail]:
    """Give the waiting mails of these documents, or of all, in the order in which they are due."""
    query = sa.select(_TABLE).filter_by(status=MailStatus.WAITING.value).order_by(_ROW.due_ms, _ROW.number, _ROW.id)
    wanted = None if numbers is None else set(numbers)
    return [_mail_of(row) for row in connection.execute(query) if wanted is None or row.number in wanted]


def last_change_ms(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(_ROW.changed_ms))) or 0


def latest(of_a_document: Iterable[Mail]) -> dict[str, Mail]:
    """Give the last mail to each address, by its lower case. Withdrawn ones do not count."""
    return {mail.address.lower(): mail for mail in of_a_document if mail.status is not MailStatus.WITHDRAWN}


def add(connection: sa.Connection, number: int, address: str, copy: int, who: str, for_workers: bool) -> None:
    """Add a mail that is due now."""
    values = _due_now(who, for_workers) | {"number": number, "address": address, "copy": copy, "message_id": ""}
    connection.execute(_TABLE.insert().values(values))


def start_over(connection: sa.Connection, mail: Mail, who: str, for_workers: bool) -> None:
    """Make a mail that has yet to go due now, with its failures forgotten."""
    connection.execute(_TABLE.update().filter_by(id=mail.id).values(_due_now(who, for_workers)))


def change(
    connection: sa.Connection, mail: Mail, status: MailStatus, problem: Message | None = None, **others: object
) -> bool:
    """Store another status, unless the row no longer has that of `mail`. Returns whether it was stored."""
    stored_problem = None if problem is None else json.dumps(as_stored(problem))
    update = _TABLE.update().filter_by(id=mail.id, status=mail.status.value)
    update = update.values(status=status.value, changed_ms=clock.now_ms(), problem=stored_problem, **others)
    return connection.execute(update).rowcount == 1


def _due_now(who: str, for_workers: bool) -> dict[str, object]:
    now_ms = clock.now_ms()
    return {
        "status": MailStatus.WAITING.value,
        "who": who,
        "for_workers": for_workers,
        "queued_ms": now_ms,
        "changed_ms": now_ms,
        "due_ms": now_ms,
        "failures": 0,
        "problem": None,
    }


def _mail_of(row: sa.Row[*tuple[Any, ...]]) -> Mail:
    problem = None if row.problem is None else from_stored(json.loads(row.problem))
    return Mail(**row._asdict())._replace(status=MailStatus(row.status), problem=problem)

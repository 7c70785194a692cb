"""Handing waiting mails to the server, from any number of processes at once.

SMTP cannot tell a sender afterwards whether a mail was taken. So a mail is stored as in doubt just before the server
gets it, and only the process that has stored this goes on. One that is killed earlier leaves the mail waiting.
"""

import time
from collections.abc import Collection, Iterable
from typing import NamedTuple

from mileage.billing import customers, issued, mail_content, mails, month_reports
from mileage.billing.mail_server import MailServer, NoAnswer, NotTaken, Offer
from mileage.billing.mails import Mail, MailStatus
from mileage.billing.terms import entering
from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.days.store import Store
from mileage.db import faults
from mileage.db.database import snapshot
from mileage.db.retry import retrying

FIRST_WAIT_MS = 1000
LONGEST_WAIT_MS = 900_000
GIVE_UP_MS = 24 * 3_600_000
FORSAKEN_MS = 300_000
"""If mails are overdue and none has changed for this long, their task was lost with its worker."""


class Round(NamedTuple):
    mailed: list[int]
    """The numbers of the documents that the server has taken."""
    given_up: list[int]
    """Those that were due, and have neither gone nor wait any more."""
    next_in_s: float | None
    """When the next of the mails is due. None if none waits."""
    problem: Message | None
    """Why that one has not gone yet, if it has been tried."""


def deliver_due(store: Store, numbers: Collection[int], seconds: float) -> Round:
    """Try the mails of these documents that are due, and begin no further one after so many seconds."""
    deadline = time.monotonic() + seconds
    with snapshot(store.engine) as connection:
        now_ms = clock.now_ms()
        due = [mail for mail in mails.waiting(connection, numbers) if mail.due_ms <= now_ms]

    mailed = []
    try:
        for number in dict.fromkeys(mail.number for mail in due):
            if _deliver(store, number):
                mailed.append(number)
            if time.monotonic() >= deadline:
                break
    except NotTaken as error:
        # Whatever is wrong with the server holds for all, and a wrong password must not be tried a thousand times.
        _note_failure(store, due, error)

    with snapshot(store.engine) as connection:
        left = mails.waiting(connection, numbers)
        tried = mails.of_documents(connection, {mail.number for mail in due} - {mail.number for mail in left})
    given_up = [number for number, own in tried.items() if own[-1].status is not MailStatus.MAILED]
    if not left:
        return Round(mailed, given_up, None, None)
    return Round(mailed, given_up, max(0, left[0].due_ms - clock.now_ms()) / 1000, left[0].problem)


def forsaken(store: Store) -> list[int]:
    """Give the documents whose mails were handed to the workers, and which no task seems to look after any more."""
    long_ago_ms = clock.now_ms() - FORSAKEN_MS
    with snapshot(store.engine) as connection:
        overdue = {mail.number for mail in mails.waiting(connection) if mail.for_workers and mail.due_ms < long_ago_ms}
        return sorted(overdue) if overdue and mails.last_change_ms(connection) < long_ago_ms else []


def _deliver(store: Store, number: int) -> bool:
    """Returns whether the server took the document. Raises `NotTaken` if no other mail would fare better."""
    # 1. Read which of its mails are still due and wanted.
    due = _due_and_wanted(store, number)
    if not due:
        return False

    # 2. Make its PDF.
    with snapshot(store.engine) as connection:
        try:
            server = MailServer.configured(store.settings)
            sender = mail_content.sender(connection, store.settings)
        except MileageError as error:
            raise NotTaken(error.message, is_temporary=False) from None
    try:
        document = month_reports.document(store, number, None)
        pdf = mail_content.pdf_of(store, document)
    except Exception as error:  # whatever is wrong with one document must hold up no other
        if faults.is_passing(error):
            raise
        problem = Message("its PDF cannot be made: {error}", error=faults.describe(error))
        _note_failure(store, due, NotTaken(problem, is_temporary=False))
        return False

    with server.offering(sender.addr_spec) as offer:
        # 3. Name the recipients.
        accepted = [mail for mail in due if _is_accepted(store, offer, mail)]
        if not accepted:
            return False
        copy = max(mail.copy for mail in accepted)
        to = [mail_content.in_ascii(mail.address) for mail in accepted]
        content = mail_content.compose(store, document, pdf, copy, sender, to)

        # 4. Store them as in doubt, unless another process has come first.
        claimed = retrying(_claim, store, accepted, mail_content.message_id(document, copy, sender))
        if not claimed:
            return False

        # 5. Hand the mail over, and store the answer.
        try:
            offer.hand_over(content)
        except NotTaken as error:
            _note_failure(store, claimed, error)
            return False
        except NoAnswer as error:
            retrying(_note, store, claimed, MailStatus.IN_DOUBT, error.message)
            return False
        retrying(_note, store, claimed, MailStatus.MAILED)
        return True


def _due_and_wanted(store: Store, number: int) -> list[Mail]:
    """While a mail waited, its address may have been taken away, or its statement cancelled. Those are withdrawn."""
    with snapshot(store.engine) as connection:
        own = mails.of_documents(connection, [number])[number]
        (head,) = issued.heads(connection, number=number)
        of_its_month = issued.heads(connection, month=head.month, customer=head.customer)
        customer = customers.read(connection, [head.customer], undone_too=True)[head.customer]
    addresses = (customer.email or "").lower().split(", ")
    if any(each.cancels == number for each in of_its_month) and not any(mail.may_have_arrived for mail in own):
        addresses = []
    now_ms = clock.now_ms()
    due = [mail for mail in own if mail.status is MailStatus.WAITING and mail.due_ms <= now_ms]
    if unwanted := [mail for mail in due if mail.address.lower() not in addresses]:
        retrying(_note, store, unwanted, MailStatus.WITHDRAWN)
    return [mail for mail in due if mail not in unwanted]


def _is_accepted(store: Store, offer: Offer, mail: Mail) -> bool:
    try:
        offer.address_to(mail_content.in_ascii(mail.address))
    except NotTaken as error:
        _note_failure(store, [mail], error)
    except MileageError as error:
        _note_failure(store, [mail], NotTaken(error.message, is_temporary=False))
    else:
        return True
    return False


def _claim(store: Store, accepted: list[Mail], message_id: str) -> list[Mail]:
    """All or none, since the server has been given all of these addresses."""
    number = accepted[0].number
    with entering(store) as connection:
        still_waiting = {mail.id for mail in mails.of_documents(connection, [number])[number] if _waits(mail)}
        if any(mail.id not in still_waiting for mail in accepted):
            return []
        for mail in accepted:
            mails.change(connection, mail, MailStatus.IN_DOUBT, message_id=message_id)
    return [mail._replace(status=MailStatus.IN_DOUBT) for mail in accepted]


def _waits(mail: Mail) -> bool:
    return mail.status is MailStatus.WAITING


def _note(store: Store, changed: Iterable[Mail], status: MailStatus, problem: Message | None = None) -> None:
    with entering(store) as connection:
        for mail in changed:
            mails.change(connection, mail, status, problem)


def _note_failure(store: Store, failed: list[Mail], error: NotTaken) -> None:
    """Each temporary failure doubles the wait. A mail whose status has changed meanwhile is left alone."""

    def note() -> None:
        now_ms = clock.now_ms()
        with entering(store) as connection:
            for mail in failed:
                is_tried_again = error.is_temporary and now_ms < mail.queued_ms + GIVE_UP_MS
                status = MailStatus.WAITING if is_tried_again else MailStatus.FAILED
                due_ms = now_ms + min(LONGEST_WAIT_MS, FIRST_WAIT_MS * 2**mail.failures)
                mails.change(connection, mail, status, error.message, failures=mail.failures + 1, due_ms=due_ms)

    retrying(note)

"""The mail that carries a document: a few lines in its customer's language, and its PDF."""

import io
import re
from datetime import datetime
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime, parseaddr

import sqlalchemy as sa

from mileage.billing import documents, issuers, links
from mileage.billing.statement import Statement
from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.core.wording import Reader
from mileage.days.store import Store

_POLICY = policy.SMTP.clone(cte_type="7bit")
_ENCODED_WORD = "=?"
"""The email package decodes what follows this in a header, and that may be a line break."""
_ATOM = r"[A-Za-z0-9+'=&%#!$*/?^_`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(\.{_ATOM})*@[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*")
_MAX_ADDRESS = 254


def sender(connection: sa.Connection, settings: Settings) -> Address:
    """Give MILEAGE_MAIL_FROM, or else the issuer's address. Either has the issuer's name, unless it has its own."""
    issuer = issuers.read(connection)
    name, address = "", issuer.email if issuer else ""
    if settings.mileage_mail_from:
        name, address = parseaddr(settings.mileage_mail_from)
    elif not address:
        message = Message(
            "mail needs a sender: run `mileage issuer --email ADDRESS`, or set MILEAGE_MAIL_FROM",
            on_web="mail needs a sender: give the issuer an email, or set MILEAGE_MAIL_FROM",
        )
        raise MileageError(message)
    try:
        user, _, domain = in_ascii(address).partition("@")
    except MileageError as error:
        raise MileageError(Message("MILEAGE_MAIL_FROM or the issuer's email: {error}", error=error)) from None
    return Address(_for_a_header(name or (issuer.name if issuer else "")), user, domain)


def in_ascii(address: str) -> str:
    """Give an address as SMTP takes it. Raises `MileageError` if it has no such form."""
    user, _, domain = address.rpartition("@")
    try:
        plain = f"{user}@{domain.encode('idna').decode()}"
    except UnicodeError:
        plain = ""
    if not _ADDRESS.fullmatch(plain) or _ENCODED_WORD in plain or len(plain) > _MAX_ADDRESS:
        raise MileageError(Message("{text!r} is not a mail address such as ap@example.com", text=address[:100]))
    return plain


def message_id(document: Statement, copy: int, sent_by: Address) -> str:
    """It is the same for each try, so that a mail program can drop a mail that it has already."""
    digest = (document.digest or "")[:24]
    return f"<mileage.{document.number}.{copy}.{digest}@{sent_by.domain}>"


def pdf_of(store: Store, document: Statement) -> bytes:
    pdf = io.BytesIO()
    documents.write(pdf, documents.Form.PDF, [document], None, store)
    return pdf.getvalue()


def compose(store: Store, document: Statement, pdf: bytes, copy: int, sent_by: Address, to: list[str]) -> bytes:
    """Give the mail as it goes over the wire. The addresses must be `in_ascii`."""
    reader = Reader(document.language, is_on_web=True)
    issuer_name = document.issuer.name if document.issuer else sent_by.display_name
    subject = _title(document)
    if issuer_name:
        subject = Message("{title} from {issuer}", title=subject, issuer=issuer_name)
    paragraphs = [*_paragraphs(document, store.settings), issuer_name]

    mail = EmailMessage(_POLICY)
    mail["From"] = sent_by
    mail["To"] = [Address(addr_spec=address) for address in to]
    mail["Subject"] = _for_a_header(reader.worded(subject))
    mail["Date"] = format_datetime(datetime.fromtimestamp(clock.now_s(), store.calendar.zone))
    mail["Message-ID"] = message_id(document, copy, sent_by)
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content("\n\n".join(reader.worded(each) for each in paragraphs if each))
    mail.add_attachment(pdf, "application", "pdf", filename=f"{documents.file_name(document)}.pdf")
    return mail.as_bytes()


def _title(document: Statement) -> Message:
    if document.kind == "final":
        return Message(
            "Final statement {number} for contract {contract}", number=document.number, contract=document.contract
        )
    if document.kind == "credit_note":
        return Message("Credit note {number} for {month}", number=document.number, month=document.month)
    if document.replaces:
        return Message("Corrected statement {number} for {month}", number=document.number, month=document.month)
    return Message("Statement {number} for {month}", number=document.number, month=document.month)


def _paragraphs(document: Statement, settings: Settings) -> list[Message]:
    amount = f"{document.total_amount:,} {document.currency}".strip()
    paragraphs = [
        Message("Dear {customer},", customer=document.name),
        Message("{title} is attached. It comes to {amount}, before tax.", title=_title(document), amount=amount),
    ]
    if document.cancels:
        paragraphs.append(Message("It cancels statement {number}.", number=document.cancels))
    if document.replaces:
        paragraphs.append(Message("It replaces statement {number}.", number=document.replaces))
    if document.reason:
        paragraphs.append(Message("Reason: {reason}", reason=document.reason))
    if links.reach_customers(settings) and document.kind != "credit_note":
        link = f"{settings.mileage_web_url.rstrip('/')}/#/statement?number={document.number}"
        paragraphs.append(Message("You can confirm it, or dispute a line, here: {link}", link=link))
    return paragraphs


def _for_a_header(text: str) -> str:
    return " ".join(text.split()).replace(_ENCODED_WORD, "= ?")

"""The mail server of MILEAGE_SMTP_URL. No error from here holds its password."""

import ipaddress
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings

TIMEOUT_S = 20
DATA_TIMEOUT_S = 120
"""A server may scan a mail before it answers, and to give up then leaves the mail in doubt."""
MAX_REPLY = 200

_PORTS = {"smtp": 587, "smtps": 465}


class NotTaken(MileageError):
    """The server has certainly not taken the mail."""

    def __init__(self, message: Message, is_temporary: bool) -> None:
        super().__init__(message)
        self.is_temporary = is_temporary


class NoAnswer(MileageError):
    """The connection broke while the mail was handed over, so the server may have taken it."""


@dataclass(frozen=True)
class MailServer:
    host: str
    port: int
    starts_encrypted: bool
    is_loopback: bool
    user: str
    password: str = field(repr=False)

    @classmethod
    def configured(cls, settings: Settings) -> Self:
        """Raises `MileageError` if the setting is missing or wrong."""
        advice = Message("set it to smtp://user:password@host:587 or smtps://user:password@host:465")
        if settings.mileage_smtp_url is None:
            raise MileageError(Message("MILEAGE_SMTP_URL is not set: {advice}", advice=advice))
        wrong = MileageError(
            Message("MILEAGE_SMTP_URL cannot be read: {advice}, with any / ? # written as %2F %3F %23", advice=advice)
        )
        try:
            url = urlsplit(settings.mileage_smtp_url.get_secret_value().strip())
            host = (url.hostname or "").encode("idna").decode()
            port = url.port or _PORTS[url.scheme]
        except (ValueError, KeyError):
            raise wrong from None
        if url.scheme not in _PORTS or not host or url.path not in ("", "/") or url.query or url.fragment:
            raise wrong
        user = unquote(url.username or "")
        password = unquote(url.password or "")
        if not (user + password).isascii():
            raise MileageError(Message("the user and the password in MILEAGE_SMTP_URL must be ASCII"))
        return cls(host, port, url.scheme == "smtps", _is_loopback(host), user, password)

    @contextmanager
    def offering(self, sender: str) -> Iterator["Offer"]:
        """Connect, log in, and begin a mail. Raises `NotTaken`, which then holds for any mail of this sender."""
        _mailbox, _, own_name = sender.rpartition("@")
        with self._explained():
            smtp = self._connect(own_name)
        with closing(smtp):
            with self._explained():
                self._log_in(smtp)
                code, reply = smtp.mail(sender)
            if code != 250:
                raise self.refusal(Message("the sender {address}", address=sender), code, reply)
            yield Offer(self, smtp)
            with suppress(OSError):
                smtp.quit()

    def refusal(self, what: Message, code: int, reply: bytes | str) -> NotTaken:
        text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
        message = Message("the mail server refused {what}: {reply}", what=what, reply=self.shown(f"{code} {text}"))
        return NotTaken(message, is_temporary=not 500 <= code < 600)

    def shown(self, said: object) -> str:
        """What the server or a library said, on one short line."""
        text = str(said).replace(self.password, "***") if self.password else str(said)
        return "".join(filter(str.isprintable, " ".join(text.split())))[:MAX_REPLY]

    def _connect(self, own_name: str) -> smtplib.SMTP:
        if self.starts_encrypted:
            verifying = ssl.create_default_context()
            return smtplib.SMTP_SSL(self.host, self.port, own_name, timeout=TIMEOUT_S, context=verifying)
        return smtplib.SMTP(self.host, self.port, own_name, timeout=TIMEOUT_S)

    def _log_in(self, smtp: smtplib.SMTP) -> None:
        smtp.ehlo_or_helo_if_needed()
        if self._needs_starttls(smtp):
            if not smtp.has_extn("starttls"):
                message = Message("the mail server offers no STARTTLS, and nothing is sent to it unencrypted")
                raise NotTaken(message, is_temporary=False)
            smtp.starttls(context=ssl.create_default_context())
            smtp.ehlo_or_helo_if_needed()
        if self.user:
            smtp.login(self.user, self.password)

    def _needs_starttls(self, smtp: smtplib.SMTP) -> bool:
        """A server on this machine seldom has a valid certificate, so it gets TLS only if its login waits for that."""
        if self.starts_encrypted:
            return False
        if self.is_loopback:
            return bool(self.user) and not smtp.has_extn("auth")
        return True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except smtplib.SMTPAuthenticationError as error:
            raise self.refusal(Message("the login"), error.smtp_code, error.smtp_error) from None
        except smtplib.SMTPResponseException as error:
            raise self.refusal(Message("the connection"), error.smtp_code, error.smtp_error) from None
        except OSError as error:  # smtplib's and ssl's errors are among these
            message = Message("the mail server cannot be used: {error}", error=self.shown(error))
            raise NotTaken(message, _may_pass(error)) from None


class Offer:
    """One mail, which the server does not have until `hand_over`."""

    def __init__(self, server: MailServer, smtp: smtplib.SMTP) -> None:
        self._server = server
        self._smtp = smtp

    def address_to(self, address: str) -> None:
        """Add a recipient, or raise `NotTaken`."""
        try:
            code, reply = self._smtp.rcpt(address)
        except OSError as error:
            message = Message("the mail server cannot be used: {error}", error=self._server.shown(error))
            raise NotTaken(message, is_temporary=True) from None
        if code not in (250, 251):
            raise self._server.refusal(Message("the address"), code, reply)

    def hand_over(self, content: bytes) -> None:
        """Returns once the server has taken the mail. Else it raises `NotTaken` or `NoAnswer`."""
        try:
            if self._smtp.sock:
                self._smtp.sock.settimeout(DATA_TIMEOUT_S)
            code, reply = self._smtp.data(content)
        except smtplib.SMTPDataError as error:  # it has refused before it saw any of the content
            raise self._server.refusal(Message("the mail"), error.smtp_code, error.smtp_error) from None
        except OSError as error:
            raise self._no_answer(error) from None
        if 400 <= code < 600:
            raise self._server.refusal(Message("the mail"), code, reply)
        if not 200 <= code < 300:
            raise self._no_answer(reply.decode(errors="replace"))

    def _no_answer(self, said: object) -> NoAnswer:
        return NoAnswer(
            Message("the mail server did not say whether it took it: {error}", error=self._server.shown(said))
        )


def _may_pass(error: OSError) -> bool:
    """Whether a later try may work with the same settings."""
    if isinstance(error, smtplib.SMTPServerDisconnected | ssl.SSLEOFError):
        return True
    return not isinstance(error, smtplib.SMTPException | ssl.SSLError)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

"""A mail server on the loopback, which can be made to refuse, to hang up or to pause."""

import asyncio
import email
import email.policy
import io
import threading
from typing import NamedTuple

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from pypdf import PdfReader

from scripts.servers import free_port

PASSWORD = "open/sesame"
LOGIN = "office:open%2Fsesame"
HANG_UP = "hang up"


class Taken(NamedTuple):
    to: list[str]
    mail: email.message.EmailMessage

    @property
    def text(self):
        return self.mail.get_body().get_content()

    @property
    def pdf_text(self):
        (attached,) = self.mail.iter_attachments()
        return "".join(page.extract_text() for page in PdfReader(io.BytesIO(attached.get_content())).pages)


class PostOffice:
    """`replies` has, for an address or for "DATA", the replies that come before the first that accepts."""

    def __init__(self, **options):
        self.taken = []
        self.replies = {}
        self.logins = 0
        self.pauses_at = None
        self.paused = 0
        self.may_go_on = threading.Event()
        self.port = free_port()
        options = {"auth_require_tls": False, "authenticator": self._log_in} | options
        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost", **options)
        self.url = f"smtp://{LOGIN}@127.0.0.1:{self.port}"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self.may_go_on.set()
        self._controller.stop()

    @property
    def subjects(self):
        return [(each.mail["Subject"].partition(" from ")[0], each.to) for each in self.taken]

    async def handle_RCPT(self, server, session, envelope, address, options):
        await self._pause("RCPT")
        if self.replies.get(address):
            return self.replies[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        reply = self.replies["DATA"].pop(0) if self.replies.get("DATA") else "250 OK"
        if reply in ("250 OK", HANG_UP):
            mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
            self.taken.append(Taken(envelope.rcpt_tos, mail))
        if reply == HANG_UP:
            server.transport.abort()
        await self._pause("DATA")
        return reply

    def _log_in(self, server, session, envelope, mechanism, given):
        self.logins += 1
        return AuthResult(success=given.password.decode() == PASSWORD, handled=False)

    async def _pause(self, step):
        if step == self.pauses_at:
            self.paused += 1
            while not self.may_go_on.is_set():
                await asyncio.sleep(0.005)

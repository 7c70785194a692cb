"""A webhook and a mail server on the loopback. Each refuses as many messages as its `refusals` says."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from scripts.servers import free_port

SECRET = "open-sesame"


class Webhook:
    def __init__(self):
        self.taken = []
        self.refusals = 0
        self.tries = 0
        self.may_answer = threading.Event()
        self.may_answer.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Hook)
        self._server.webhook = self
        self.url = f"json://office:{SECRET}@127.0.0.1:{self._server.server_port}/{SECRET}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.may_answer.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def titles(self):
        return [each["title"] for each in self.taken]


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        webhook = self.server.webhook
        posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        webhook.tries += 1
        webhook.may_answer.wait()
        if webhook.refusals:
            webhook.refusals -= 1
            self.send_response(503)
            self.flush_headers()
            self.wfile.write(b"a broken header, at which urllib3 logs the URL\r\n")
        else:
            webhook.taken.append(posted)
            self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class MailServer:
    def __init__(self):
        self.taken = []
        self.refusals = 0
        port = free_port()
        self._controller = Controller(self, hostname="127.0.0.1", port=port, server_hostname="localhost")
        self.url = f"mailto://127.0.0.1:{port}?from=mileage@example.org&to={SECRET}@example.org"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            self.refusals -= 1
            return "451 Try again later"
        self.taken.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

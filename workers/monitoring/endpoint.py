"""`/metrics`, `/healthz` and `/readyz` for a process that has no other HTTP server."""

import errno
import logging
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings

Trouble = Callable[[], str | None]
"""Says what is wrong, or None."""

DEFAULT_PORTS = {
    "bridge": 9464,
    "worker": 9465,
    "gateway": 9466,
    "relay": 9467,
    "history": 9468,
    "latest": 9469,
    "enrich": 9470,
    "index": 9471,
}
PORT_STEP = 10
USUAL_PORTS = 16

log = logging.getLogger(__name__)


def serve(
    settings: Settings, role: str, registry: CollectorRegistry, unready: Trouble, unhealthy: Trouble = lambda: None
) -> ThreadingHTTPServer:
    """Serve the three routes from a thread. A process that is unhealthy is not ready either."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, _, _ = self.path.partition("?")
            if path == "/metrics":
                self._reply(200, generate_latest(registry), CONTENT_TYPE_LATEST)
            elif path == "/healthz":
                self._reply_with_health(unhealthy())
            elif path == "/readyz":
                self._reply_with_health(unhealthy() or unready())
            else:
                self._reply(404, b"try /metrics, /healthz or /readyz\n")

        def _reply_with_health(self, trouble: str | None) -> None:
            if trouble:
                self._reply(503, f"{trouble}\n".encode())
            else:
                self._reply(200, b"ok\n")

        def _reply(self, status: int, body: bytes, content_type: str = "text/plain; charset=utf-8") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    address = settings.mileage_metrics_address
    ports = _ports_to_try(settings, role)
    for port in ports:
        try:
            server = ThreadingHTTPServer((address, port), Handler)
            break
        except OSError as error:
            if port == ports[-1] or error.errno != errno.EADDRINUSE:
                message = Message(
                    "metrics cannot be served on {address}:{port} ({cause}): check MILEAGE_METRICS_ADDRESS "
                    "and MILEAGE_METRICS_PORT",
                    address=address,
                    port=port,
                    cause=error.strerror,
                )
                raise MileageError(message) from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    log.info("Metrics and health are on http://%s:%d/metrics", address, server.server_port)
    return server


def _ports_to_try(settings: Settings, role: str) -> list[int]:
    """Each further process of a role on a host takes the port ten higher, and past the usual ones any free one."""
    if settings.mileage_metrics_port is not None:
        return [settings.mileage_metrics_port]
    first = DEFAULT_PORTS[role]
    usual = range(first, first + USUAL_PORTS * PORT_STEP, PORT_STEP)
    return [*usual, 0]

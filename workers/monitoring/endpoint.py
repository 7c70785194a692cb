"""`/metrics`, `/healthz` and `/readyz` for a process that has no other HTTP server."""

import errno
import logging
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from mileage.core.errors import MileageError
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
PORT_STEP, USUAL_PORTS = 10, 16

log = logging.getLogger(__name__)


def serve(
    settings: Settings, role: str, registry: CollectorRegistry, unready: Trouble, unhealthy: Trouble = lambda: None
) -> ThreadingHTTPServer:
    """Each further process of one role on a host takes the port ten higher; past the usual ones, any that is free."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, kind, body = 404, "text/plain; charset=utf-8", b"try /metrics, /healthz or /readyz\n"
            path = self.path.partition("?")[0]
            if path == "/metrics":
                status, kind, body = 200, CONTENT_TYPE_LATEST, generate_latest(registry)
            elif path in ("/healthz", "/readyz"):
                trouble = unhealthy() or (unready() if path == "/readyz" else None)
                status, body = 503 if trouble else 200, f"{trouble or 'ok'}\n".encode()
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    address, chosen = settings.mileage_metrics_address, settings.mileage_metrics_port
    usual = range(DEFAULT_PORTS[role], DEFAULT_PORTS[role] + USUAL_PORTS * PORT_STEP, PORT_STEP)
    ports = [*usual, 0] if chosen is None else [chosen]
    for port in ports:
        try:
            server = ThreadingHTTPServer((address, port), Handler)
            break
        except OSError as error:
            if port == ports[-1] or error.errno != errno.EADDRINUSE:
                raise MileageError(
                    f"metrics cannot be served on {address}:{port} ({error.strerror}): "
                    "check MILEAGE_METRICS_ADDRESS and MILEAGE_METRICS_PORT"
                ) from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    log.info("Metrics and health are on http://%s:%d/metrics", address, server.server_port)
    return server

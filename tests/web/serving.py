"""The real server on a thread of the test's own process, which starts at once and can be watched from inside."""

import socket
import threading
from contextlib import contextmanager

import httpx
import uvicorn

from workers.web import server


@contextmanager
def serving(store):
    """Gives its port."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    running = uvicorn.Server(uvicorn.Config(server.create_app(store), **server.UVICORN_OPTIONS))
    thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield listener.getsockname()[1]
    finally:
        running.should_exit = True
        thread.join(30)


def caller(port, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False, timeout=60, verify=False)


def every_route():
    """Each method and path, with those that the OpenAPI document leaves out."""
    routes = [route for module in server.ROUTES for route in module.router.routes]
    return sorted({(method, route.path) for route in routes for method in route.methods})

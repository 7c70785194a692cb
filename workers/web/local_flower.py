"""Flower for when it has no login, and so answers only requests that were made on this machine."""

from typing import Any

from flower import command  # type: ignore[import-untyped]
from tornado.httputil import HTTPServerRequest
from tornado.web import RequestHandler

from workers.web.locality import is_local


class _Refusal(RequestHandler):
    def prepare(self) -> None:
        self.set_status(403)
        self.finish({"error": "under any name but localhost, or behind a proxy, Flower needs FLOWER_BASIC_AUTH"})


class LocalFlower(command.Flower):  # type: ignore[misc]
    def find_handler(self, request: HTTPServerRequest, **options: Any) -> Any:
        if is_local(request.version.removeprefix("HTTP/"), request.headers.get_all()):
            return super().find_handler(request, **options)
        return self.get_handler_delegate(request, _Refusal)


def install() -> None:
    """Makes Celery's `flower` command run it. Flower has no setting for the hosts that it answers."""
    command.Flower = LocalFlower

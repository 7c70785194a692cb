"""Refusing a request's body once it is too large, whether or not it says how long it is."""

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mileage import uploads
from mileage.sources import packages

MAX_BODY_BYTES = 16 << 20
_LARGER = {"/api/v1/uploads": uploads.MAX_BYTES, "/api/eventhub/acquisition/packages": packages.MAX_BYTES}


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size, most = 0, _LARGER.get(scope.get("path", ""), MAX_BODY_BYTES)

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > most:
                raise HTTPException(413, f"the body may be {most >> 20} MB at most: send it in parts")
            return message

        await self._app(scope, counted, send)

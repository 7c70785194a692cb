"""What every request passes on its way to a route.

1. Find the route, who is asking, and in which language. The head tells all that, so a stranger's body is never read.
2. Limit the body's size, and the time that it may take.
3. Wait for the token's turn.
4. Serve it. A read stops when its client leaves; a write that has begun is finished.
"""

import asyncio
import threading
import time
from contextlib import suppress
from functools import partial

from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mileage.accounts.tokens import Holder
from mileage.core import abandonment
from mileage.days.store import Store
from workers.monitoring.metrics import WebMetrics
from workers.web import guard, readers
from workers.web.access import SMALL_BODY_BYTES, Directory, Target
from workers.web.bodies import LimitedBody
from workers.web.failures import explained
from workers.web.reserve import Reserve
from workers.web.turns import Turns

CLIENT_LEFT = 499
"""The status under which the metrics count a request that got no reply."""


class Gate:
    def __init__(self, app: ASGIApp, store: Store, directory: Directory, metrics: WebMetrics) -> None:
        self._app = app
        self._directory = directory
        self._metrics = metrics
        self._headers = guard.headers(store.settings)
        self._token_checks = Reserve(store)
        self._turns = Turns()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        readers.begin(request)
        target = self._directory.find(request.method, scope["path"])
        began = time.monotonic()
        status = None

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers.update(self._headers)
                headers.add_vary_header(readers.HEADER)
            await send(message)

        try:
            with suppress(abandonment.Abandoned, ClientDisconnect):
                await self._serve(request, target, send_with_headers)
        except (HTTPException, SQLAlchemyError) as error:
            await explained(request, error)(scope, receive, send_with_headers)
        self._metrics.seconds.labels(target.route, status or CLIENT_LEFT).observe(time.monotonic() - began)

    async def _serve(self, request: Request, target: Target, send: Send) -> None:
        if target.rule and target.rule.role is None:
            guard.check_is_from_page(request)
            await self._app(request.scope, LimitedBody(request, target.rule.body_bytes).receive, send)
            return
        caller = await self._token_checks.run(partial(guard.identify, request, target))
        rule = guard.authorise(request, target, caller.holder)
        request.state.holder = caller.holder
        request.state.signed_in = caller.has_session
        if request.method in guard.READING:
            await self._read(request, caller.holder, send)
            return
        body = LimitedBody(request, rule.body_bytes)
        # A client that leaves while it waits is noticed when the route asks for its body.
        async with self._turns.taken(caller.holder, client_left=asyncio.Event()):
            await self._app(request.scope, body.receive, send)

    async def _read(self, request: Request, holder: Holder, send: Send) -> None:
        body = LimitedBody(request, SMALL_BODY_BYTES)
        client_left = asyncio.Event()
        stop_work = threading.Event()

        async def watch_client() -> None:
            try:
                while (await body.receive())["type"] != "http.disconnect":
                    pass
            except HTTPException:
                return  # a read has no use for its body, so the rest of it stays unread
            client_left.set()
            stop_work.set()

        async def receive_disconnect() -> Message:
            await client_left.wait()
            return {"type": "http.disconnect"}

        watching = asyncio.create_task(watch_client())
        abandonment.watch(stop_work)
        try:
            async with self._turns.taken(holder, client_left) as is_wanted:
                if is_wanted:
                    await self._app(request.scope, receive_disconnect, send)
        finally:
            watching.cancel()

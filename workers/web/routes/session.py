"""Signing in to the pages, and out."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from mileage.accounts import sessions, tokens
from mileage.accounts.roles import Role
from mileage.core.messages import Message
from workers.web.access import needs_no_token, require
from workers.web.guard import COOKIE
from workers.web.refusals import Refusal

router = APIRouter(include_in_schema=False)


@router.post("/session")
@needs_no_token
def sign_in(request: Request, token: Annotated[str, Body(embed=True, max_length=1000)]) -> Response:
    store = request.app.state.store
    offered = token.strip().encode(errors="replace")
    if holder := tokens.holder(store, offered):
        require(holder, Role.READ)
    secret = sessions.begin(store, offered)
    if secret is None:
        raise Refusal(401, Message("that is no token of this server, or it was revoked"))
    return _with_cookie(request, secret, sessions.LIFETIME_S)


@router.delete("/session")
@needs_no_token
def sign_out(request: Request) -> Response:
    sessions.end(request.app.state.store, request.cookies.get(COOKIE, ""))
    return _with_cookie(request, "", 0)


def _with_cookie(request: Request, secret: str, lifetime_s: int) -> Response:
    """With no path, a cookie holds for this route's folder, whatever prefix a proxy puts before it."""
    is_secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response = Response(status_code=204)
    response.set_cookie(COOKIE, secret, lifetime_s, path=None, secure=is_secure, httponly=True, samesite="strict")
    return response

"""Signing in to the pages, and out."""

from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Request, Response

from mileage.accounts import sessions
from workers.web.guard import COOKIE, SESSION_PATH

router = APIRouter(include_in_schema=False)


@router.post(SESSION_PATH)
def sign_in(request: Request, token: Annotated[str, Body(embed=True, max_length=1000)]) -> Response:
    if (secret := sessions.begin(request.app.state.store, token.strip().encode(errors="replace"))) is None:
        raise HTTPException(401, "that is no token of this server, or it was revoked")
    return _with_cookie(request, secret, sessions.LIFETIME_S)


@router.delete(SESSION_PATH)
def sign_out(request: Request) -> Response:
    sessions.end(request.app.state.store, request.cookies.get(COOKIE, ""))
    return _with_cookie(request, "", 0)


def _with_cookie(request: Request, secret: str, lifetime_s: int) -> Response:
    """With no path, a cookie holds for this route's folder, whatever prefix a proxy puts before it."""
    response, is_secure = (
        Response(status_code=204),
        "https" in (request.url.scheme, request.headers.get("x-forwarded-proto")),
    )
    response.set_cookie(COOKIE, secret, lifetime_s, path=None, secure=is_secure, httponly=True, samesite="strict")
    return response

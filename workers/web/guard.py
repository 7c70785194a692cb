"""Who is asking, whether they may, and what a page may load."""

import base64
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from fastapi import Request

from mileage.accounts import sessions, tokens
from mileage.accounts.roles import Role
from mileage.accounts.tokens import Holder
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.days.store import Store
from workers.web import access
from workers.web.access import Rule, Target
from workers.web.locality import is_local
from workers.web.refusals import PHRASES, Refusal

COOKIE = "mileage_session"
FROM_PAGE = "mileage-page"
"""A header that our pages send. A stranger's page cannot without asking us first, and we never allow it."""
READING = ("GET", "HEAD", "OPTIONS")
BODY_TYPES = ("application/json", "application/octet-stream")
LOCAL_USER = Holder("", Role.READ)
"""Somebody on this machine, while there are no tokens."""


class Caller(NamedTuple):
    holder: Holder
    has_session: bool = False


def identify(request: Request, target: Target, store: Store) -> Caller:
    """From the request's head alone. Raises a 401 or a 403 for a stranger."""
    if holder := tokens.holder(store, _offered(request)):
        return Caller(holder)
    secret = request.cookies.get(COOKIE)
    if secret and (holder := sessions.holder(store, secret)):
        check_is_from_page(request)
        return Caller(holder, has_session=True)
    if request.method not in READING:
        role = (target.rule and target.rule.role) or Role.CLERK
        raise _challenge(request, Message("writing needs a token: {advice}", advice=access.how_to_get(role)))
    if store.settings.mileage_web_token or tokens.are_in_use(store):
        problem = Message("give a token, or MILEAGE_WEB_TOKEN, as a bearer token or as the password of any user")
        raise _challenge(request, problem)
    if not is_local(request.scope["http_version"], request.headers.items()):
        problem = Message(
            "under any name but localhost, or behind a proxy, the server needs a token or MILEAGE_WEB_TOKEN"
        )
        raise Refusal(403, problem)
    return Caller(LOCAL_USER)


def authorise(request: Request, target: Target, holder: Holder) -> Rule:
    """The rule under which the holder may go on. Raises the refusal if there is none."""
    if target.rule is None or target.rule.role is None:
        raise Refusal(target.status_if_closed, PHRASES[target.status_if_closed])
    is_admitted_as_a_customer = target.rule.admits_customers and holder.customer
    access.require(holder, Role.READ if is_admitted_as_a_customer else target.rule.role)
    # A browser sends a stranger's form with the password that it remembers, but neither of these without asking us.
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method not in (*READING, "DELETE") and kind not in BODY_TYPES:
        problem = Message("send the body with Content-Type: application/json, or a file as application/octet-stream")
        raise Refusal(415, problem)
    return target.rule


def check_is_from_page(request: Request) -> None:
    """Raises a 403 for a write that another site's page may have sent with our cookie."""
    if request.method not in READING and FROM_PAGE not in request.headers:
        raise Refusal(403, Message("a session is only for our own pages: send a token"))


def wants_the_page(request: Request) -> bool:
    return request.scope["path"] in ("/", "/index.html") and "text/html" in request.headers.get("accept", "")


def headers(settings: Settings) -> dict[str, str]:
    tiles = urlsplit((settings.mileage_tile_url or "").replace("{s}", "*"))
    images = f"{tiles.scheme}://{tiles.netloc}" if tiles.netloc else ""
    return {
        "Content-Security-Policy": f"default-src 'self'; img-src 'self' data: {images}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache",
    }


def _challenge(request: Request, problem: Message) -> Refusal:
    # A browser would cover the sign-in page with its own prompt for Basic.
    if wants_the_page(request) or FROM_PAGE in request.headers:
        scheme = 'Bearer realm="mileage"'
    else:
        scheme = 'Basic realm="mileage", charset="UTF-8"'
    return Refusal(401, problem, {"WWW-Authenticate": scheme})


def _offered(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() != "basic":
            return value.encode("latin-1")
        _user, _, password = base64.b64decode(value).partition(b":")
        return password
    return b""

"""Who may see positions or change days, and what a page may load."""

import base64
import ipaddress
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from mileage.accounts import tokens
from mileage.settings import Settings
from mileage.store.store import Store

OPEN_PATHS = ("/healthz", "/readyz")
READING = ("GET", "HEAD", "OPTIONS")
_TO_WRITE = "`mileage token create NAME --role write` makes one that can write"


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


def refusal(request: Request, store: Store) -> Response | None:
    """If there is none, `request.state.holder` is the token, if one was given."""
    if request.scope["path"] in OPEN_PATHS:
        return None
    offered, shared, writes = _offered(request), store.settings.mileage_web_token, request.method not in READING
    holder: tokens.Holder | None = tokens.Holder("MILEAGE_WEB_TOKEN", tokens.Role.READ)
    if not (shared and secrets.compare_digest(offered, shared.get_secret_value().encode())):
        holder = tokens.holder(store, offered) if offered else None
    if holder is None:
        return _without_token(request, store, writes)
    if writes and (holder.customer or holder.role is not tokens.Role.WRITE):
        return JSONResponse({"error": f"this token may only read: {_TO_WRITE}"}, 403)
    # A browser sends a stranger's form with the password that it remembers, but no JSON without asking us first.
    if writes and request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return JSONResponse({"error": "send the body with Content-Type: application/json"}, 415)
    request.state.holder = holder
    return None


def _without_token(request: Request, store: Store, writes: bool) -> Response | None:
    if writes or store.settings.mileage_web_token or tokens.are_in_use(store):
        problem = "give a token, or MILEAGE_WEB_TOKEN, as a bearer token or as the password of any user"
        challenge = {"WWW-Authenticate": 'Basic realm="mileage", charset="UTF-8"'}
        return JSONResponse({"error": f"writing needs a token: {_TO_WRITE}" if writes else problem}, 401, challenge)
    # A stranger's page can point its own name at 127.0.0.1, and a proxy can pass strangers on.
    if is_loopback(request.url.hostname or "") and "x-forwarded-for" not in request.headers:
        return None
    return JSONResponse({"error": "under any name but localhost, the server needs a token or MILEAGE_WEB_TOKEN"}, 403)


def headers(settings: Settings) -> dict[str, str]:
    tiles = urlsplit((settings.mileage_tile_url or "").replace("{s}", "*"))
    images = f"{tiles.scheme}://{tiles.netloc}" if tiles.netloc else ""
    return {
        "Content-Security-Policy": f"default-src 'self'; img-src 'self' data: {images}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache",
    }


def _offered(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode("latin-1")
    return b""

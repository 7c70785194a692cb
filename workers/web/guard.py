"""Who may see positions or change days, and what a page may load."""

import base64
import ipaddress
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from mileage.accounts import sessions, tokens
from mileage.settings import Settings
from mileage.store.store import Store

STATIC = Path(__file__).parent / "static"
SESSION_PATH, COOKIE = "/session", "mileage_session"
FROM_PAGE = "mileage-page"
"""A header that our pages send. A stranger's page cannot without asking us first, and we never allow it."""
_CODE = (f"/{file.relative_to(STATIC).as_posix()}" for file in STATIC.rglob("*") if file.suffix in (".js", ".css"))
OPEN_PATHS = frozenset(("/healthz", "/readyz", "/chinese.json", *_CODE))
"""With what the sign-in page loads."""
READING = ("GET", "HEAD", "OPTIONS")
BODY_TYPES = ("application/json", "application/octet-stream")
_TO_WRITE = "`mileage token create NAME --role write` makes one that can write"


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


def refusal(request: Request, store: Store) -> Response | None:
    """If there is none, `request.state.holder` is the token, if one was given."""
    path, writes = request.scope["path"], request.method not in READING
    if path in OPEN_PATHS:
        return None
    holder = tokens.holder(store, _offered(request))
    if holder is None and (secret := request.cookies.get(COOKIE)):
        holder = sessions.holder(store, secret)
        request.state.signed_in = holder is not None
    if (
        writes
        and FROM_PAGE not in request.headers
        and (path == SESSION_PATH or getattr(request.state, "signed_in", False))
    ):
        return JSONResponse({"error": "a session is only for our own pages: send a token"}, 403)
    if path == SESSION_PATH:
        return None
    if holder is None:
        return _without_token(request, store, writes)
    if writes and not holder.may_write:
        return JSONResponse({"error": f"this token may only read: {_TO_WRITE}"}, 403)
    # A browser sends a stranger's form with the password that it remembers, but neither of these without asking us.
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if writes and request.method != "DELETE" and kind not in BODY_TYPES:
        return JSONResponse(
            {"error": "send the body with Content-Type: application/json, or a file as application/octet-stream"}, 415
        )
    request.state.holder = holder
    return None


def _without_token(request: Request, store: Store, writes: bool) -> Response | None:
    if writes or store.settings.mileage_web_token or tokens.are_in_use(store):
        problem = "give a token, or MILEAGE_WEB_TOKEN, as a bearer token or as the password of any user"
        is_page = request.scope["path"] in ("/", "/index.html") and "text/html" in request.headers.get("accept", "")
        # A browser would cover the sign-in page with its own prompt for Basic.
        scheme = (
            'Bearer realm="mileage"'
            if is_page or FROM_PAGE in request.headers
            else 'Basic realm="mileage", charset="UTF-8"'
        )
        challenge = {"WWW-Authenticate": scheme}
        if is_page:
            return HTMLResponse((STATIC / "index.html").read_bytes(), 401, challenge)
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

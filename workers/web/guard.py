"""Who may see positions, and what a page may load."""

import base64
import ipaddress
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from mileage.settings import Settings

OPEN_PATHS = ("/healthz", "/readyz")


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


def refusal(request: Request, settings: Settings) -> Response | None:
    if request.scope["path"] in OPEN_PATHS:
        return None
    if settings.mileage_web_token is None:
        # A stranger's page can point its own name at 127.0.0.1, and a proxy can pass strangers on.
        if is_loopback(request.url.hostname or "") and "x-forwarded-for" not in request.headers:
            return None
        return JSONResponse({"error": "under any name but localhost, the server needs MILEAGE_WEB_TOKEN"}, 403)
    if secrets.compare_digest(_offered(request), settings.mileage_web_token.get_secret_value().encode()):
        return None
    problem = {"error": "give MILEAGE_WEB_TOKEN as a bearer token, or as the password of any user"}
    return JSONResponse(problem, 401, {"WWW-Authenticate": 'Basic realm="mileage", charset="UTF-8"'})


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

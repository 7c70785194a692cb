"""Telling whether a request was made on this machine, which is all that a server with no login answers."""

import ipaddress
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

_ADDED_BY_PROXIES = re.compile(
    r"""
      via | cdn-loop | front-end-https | x-(host|scheme|url-scheme|varnish|amzn-trace-id)
    | .*(forward|proxy|real-?ip|client-?ip|remote-).*       # Forwarded, X-Forwarded-Host, X-Real-IP, Remote-User
    | .*-(ip|ipv6|addr|address)                             # CF-Connecting-IP, X-Envoy-External-Address
    | (x-original|x-envoy|x-arr|x-azure|cf|cloudfront|tailscale|ngrok)-.*
    """,
    re.VERBOSE,
)


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"


def is_local(http_version: str, headers: Iterable[tuple[str, str]]) -> bool:
    """False if it names another host, comes from another host's page, or shows any sign of a proxy.

    A stranger's page can point its own name at 127.0.0.1, and a proxy can pass strangers on. Left to its defaults,
    nginx adds no header, but gives itself away by speaking HTTP/1.0.
    """
    if http_version == "1.0":
        return False
    for name, value in headers:
        name = name.lower().replace("_", "-")
        if _ADDED_BY_PROXIES.fullmatch(name):
            return False
        if name == "host" and not _names_loopback(f"//{value}"):
            return False
        if name == "origin" and not _names_loopback(value):
            return False
    return True


def _names_loopback(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False

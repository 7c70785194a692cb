"""The servers and logins in NATS_URL. The client would send a login as it is written, without percent-decoding it."""

from collections import defaultdict
from typing import NamedTuple
from urllib.parse import unquote


class Login(NamedTuple):
    user: str | None = None
    password: str | None = None
    token: str | None = None


def servers_by_login(nats_url: str) -> dict[Login, list[str]]:
    """Each server's URL comes without its login. A client takes one login for all of its servers."""
    servers = defaultdict[Login, list[str]](list)
    for url in nats_url.split(","):
        scheme, rest = url.split("://", 1) if "://" in url else ("nats", url)
        written_login, _, address = rest.rpartition("@")
        servers[_decoded(written_login)].append(f"{scheme.strip()}://{address.strip()}")
    return servers


def _decoded(written: str) -> Login:
    user, colon, password = written.partition(":")
    if colon:
        return Login(user=unquote(user), password=unquote(password))
    return Login(token=unquote(user) or None)

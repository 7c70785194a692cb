"""Another system's HTTP server, whose address in a setting may hold a login."""

import ssl
from typing import Any

import httpx
from msgspec import DecodeError, json
from pydantic import SecretStr

from mileage.core.errors import MileageError

TIMEOUT_S = 30


class Away(MileageError):
    """Nothing answers, or it is too busy."""


class Server:
    def __init__(self, setting: str, url: SecretStr, ca_file: str | None) -> None:
        try:
            parsed, trusted = httpx.URL(url.get_secret_value()), ssl.create_default_context(cafile=ca_file)
            if parsed.scheme not in ("http", "https") or not parsed.host:
                raise httpx.InvalidURL("")
        except httpx.InvalidURL:
            raise MileageError(f"{setting} must be such as https://user:password@host:port") from None
        except OSError as error:
            raise MileageError(f"the CA file for {setting} cannot be used ({error})") from None
        self.address, self._setting = parsed.netloc.decode(), setting
        login = (parsed.username, parsed.password) if parsed.username else None
        self._client = httpx.Client(
            base_url=parsed.copy_with(userinfo=b""), auth=login, verify=trusted, timeout=TIMEOUT_S, trust_env=False
        )

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            return self._client.request(method, path, **options)
        except httpx.HTTPError as error:
            raise Away(f"{self.address} cannot be reached ({error}): start it, or check {self._setting}") from None

    def accepted(self, reply: httpx.Response) -> httpx.Response:
        if not reply.is_success:
            kind = Away if reply.status_code in (429, 503) else MileageError
            raise kind(f"{self.address} answered {cause_in(reply)}: check it, and {self._setting}")
        return reply

    def json(self, reply: httpx.Response) -> dict[str, Any]:
        try:
            return json.decode(self.accepted(reply).content, type=dict[str, Any])
        except DecodeError:
            raise MileageError(f"{self.address} is not the kind of server expected: check {self._setting}") from None

    def close(self) -> None:
        self._client.close()


def cause_in(reply: httpx.Response) -> str:
    return f"{reply.status_code} {' '.join(reply.text[:300].split())}"

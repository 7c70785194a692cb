"""Another system's HTTP server, whose address in a setting may hold a login."""

import ssl
from typing import Any

import httpx
from msgspec import DecodeError, json
from pydantic import SecretStr

from mileage.core.errors import MileageError
from mileage.core.messages import Message

TIMEOUT_S = 30


class Away(MileageError):
    """Nothing answers, or it is too busy."""


class Server:
    """A client whose every error is a `MileageError` that names the setting to check, and never shows the login."""

    def __init__(self, setting: str, url: SecretStr, ca_file: str | None) -> None:
        try:
            parsed = httpx.URL(url.get_secret_value())
            trusted = ssl.create_default_context(cafile=ca_file)
            if parsed.scheme not in ("http", "https") or not parsed.host:
                raise httpx.InvalidURL("")
        except httpx.InvalidURL:
            raise MileageError(
                Message("{setting} must be such as https://user:password@host:port", setting=setting)
            ) from None
        except OSError as error:
            raise MileageError(
                Message("the CA file for {setting} cannot be used ({error})", setting=setting, error=error)
            ) from None

        self.address = parsed.netloc.decode()
        """The host and the port, which are safe to show."""
        self._setting = setting
        self._client = httpx.Client(
            base_url=parsed.copy_with(userinfo=b""),
            auth=(parsed.username, parsed.password) if parsed.username else None,
            verify=trusted,
            timeout=TIMEOUT_S,
            trust_env=False,
        )

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Return the reply, whatever its status. Raises `Away` if there is none."""
        try:
            return self._client.request(method, path, **options)
        except httpx.HTTPError as error:
            message = Message(
                "{address} cannot be reached ({error}): start it, or check {setting}",
                address=self.address,
                error=error,
                setting=self._setting,
            )
            raise Away(message) from None

    def accepted(self, reply: httpx.Response) -> httpx.Response:
        """Return the reply if it is a success. Otherwise raise, with `Away` if the server is only too busy."""
        if not reply.is_success:
            is_busy = reply.status_code in (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE)
            kind = Away if is_busy else MileageError
            message = Message(
                "{address} answered {cause}: check it, and {setting}",
                address=self.address,
                cause=cause_in(reply),
                setting=self._setting,
            )
            raise kind(message)
        return reply

    def json(self, reply: httpx.Response) -> dict[str, Any]:
        """Return the JSON object in a reply. It raises as `accepted` does, and if the reply holds none."""
        try:
            return json.decode(self.accepted(reply).content, type=dict[str, Any])
        except DecodeError:
            message = Message(
                "{address} is not the kind of server expected: check {setting}",
                address=self.address,
                setting=self._setting,
            )
            raise MileageError(message) from None

    def close(self) -> None:
        self._client.close()


def cause_in(reply: httpx.Response) -> str:
    """Return the status and the start of the reply's text, on one line."""
    one_line = " ".join(reply.text[:300].split())
    return f"{reply.status_code} {one_line}"

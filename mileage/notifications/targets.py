"""The targets, and sending to one through Apprise. A URL is a secret, so no text of Apprise's leaves this module."""

import hashlib
import logging
import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.notifications.letters import Letter

if TYPE_CHECKING:
    from apprise import AppriseResult, NotifyBase

SENDING_S = 15
"""The longest that one try holds up its caller."""
ANSWER_S = 10.0
"""Apprise's own 4 s would take a slow receiver for a failed one, and so tell it twice."""

_LOGGERS_THAT_SEE_URLS = ("apprise", "urllib3", "requests_oauthlib", "oauthlib")


class NotSent(MileageError):
    """Its message names the target, and holds nothing of the URL but its scheme."""


@dataclass(frozen=True)
class Target:
    position: int
    """In MILEAGE_NOTIFY_URLS, from 1."""
    url: str = field(repr=False)

    @property
    def name(self) -> Message:
        scheme = re.match(r"([A-Za-z0-9]{1,20})://", self.url)
        return Message("target {position} ({scheme})", position=self.position, scheme=scheme[1] if scheme else "?")

    @property
    def digest(self) -> str:
        """What the database knows it by. It stays the same when the URLs change places."""
        return _digest(self.url)

    def check(self) -> None:
        """Raise `NotSent` if Apprise cannot use the URL. Nothing is sent."""
        self._service()

    def most_bytes(self) -> int:
        """Apprise counts its limits in characters, but some services, such as WeCom, count theirs in bytes."""
        return int(self._service().body_maxlen)

    def send(self, letter: Letter) -> None:
        """Send it as plain text, which Apprise escapes for a service that takes markup. Raises `NotSent`."""
        import apprise

        result = apprise.Apprise(self._service()).notify(
            letter.body, letter.title, body_format=apprise.NotifyFormat.TEXT, timeout=SENDING_S
        )
        if not result:
            raise NotSent(Message("{target} was not told: {why}", target=self.name, why=_why(result)))

    def _service(self) -> "NotifyBase":
        _silence_libraries()
        import apprise  # slow to import

        asset = apprise.AppriseAsset()
        asset.app_id = asset.app_desc = "mileage"
        try:
            service = apprise.Apprise.instantiate(self.url, asset=asset)
        except Exception:  # each service reads its URL in its own way, and its error may quote it
            service = None
        if service is None:
            message = Message("{target} is no URL that Apprise can use: check MILEAGE_NOTIFY_URLS", target=self.name)
            raise NotSent(message)
        service.optional = False  # else a failure would count as sent
        service.socket_read_timeout = max(service.socket_read_timeout, ANSWER_S)
        return service


def configured(settings: Settings) -> list[Target]:
    """A URL that is given twice is one target."""
    urls = settings.mileage_notify_urls.get_secret_value().split() if settings.mileage_notify_urls else []
    return [Target(urls.index(url) + 1, url) for url in dict.fromkeys(urls)]


@cache
def _digest(url: str) -> str:
    """A slow hash, since the URL may hold a password that can be guessed."""
    return hashlib.pbkdf2_hmac("sha256", url.encode(errors="replace"), b"mileage target", 100_000, 16).hex()


@cache
def _silence_libraries() -> None:
    for name in _LOGGERS_THAT_SEE_URLS:
        logger = logging.getLogger(name)
        logger.propagate = False
        logger.addHandler(logging.NullHandler())


def _why(result: "AppriseResult") -> Message:
    """Apprise gives the cause only in its log, whose lines may quote the URL. So they are searched, and not shown."""
    from apprise import AppriseResultStatus

    if result.status is AppriseResultStatus.TIMEOUT:
        return Message("it did not finish within {seconds} s", seconds=SENDING_S)
    logged = " ".join(entry.message for entry in result.logs())
    if status := re.search(r"\berror=(\d{3})\b", logged):
        return Message("it answered with HTTP status {status}", status=status[1])
    if "connection error" in logged.lower():
        return Message("the connection or the login failed")
    return Message("it refused the message")

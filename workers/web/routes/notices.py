"""Telling a client that part of its query did not do what it seems to, without changing the status."""

import re
from string import punctuation
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request

from mileage.core.messages import SPACE, Message, joined
from workers.web import readers

HEADER = "Mileage-Notice"
MAX_HEADER_TEXT_BYTES = 1000
"""Escaping may triple it, and proxies allow about 4 KB for all headers."""
_DATES = ("from", "to", "date")
_MIDNIGHT_OR_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d.00:00.*|\d{9,}")
"""The times that pydantic takes for a date."""


class Notices(list[Message]):
    """The sentences for one reply. JSON has them in a field, and a download in a header."""

    def as_field(self) -> dict[str, Message]:
        return {"notice": joined(self, SPACE)} if self else {}

    def as_header(self) -> dict[str, str]:
        if not self:
            return {}
        words = readers.current().worded(joined(self, SPACE))
        first_bytes = words.encode(errors="replace")[:MAX_HEADER_TEXT_BYTES]
        text = first_bytes.decode(errors="ignore").strip()  # the cut may split a character
        return {HEADER: quote(text, safe=" " + punctuation.replace("%", ""))}


def notices_of(request: Request) -> Notices:
    """Give a request's notices. They are kept with the request, so that an error's reply has them too."""
    notices: Notices = request.scope.setdefault("mileage.notices", Notices())
    return notices


def noticed(*repeatable: str, dates: bool = True) -> object:
    """Make the dependency that gives a route its notices, starting with those about the form of its query.

    `repeatable` are the parameters that may be given several times. `dates` says that `from` and `to` are whole days.
    """

    def begin(request: Request) -> Notices:
        notices = notices_of(request)
        for name, value in request.query_params.items():
            times = len(request.query_params.getlist(name))
            if times > 1 and name not in repeatable:
                notice = Message(
                    "{name!r} was given {times} times, and only the last is used.", name=name[:40], times=times
                )
                notices.append(notice)
            if dates and name in _DATES and _MIDNIGHT_OR_TIMESTAMP.fullmatch(value):
                notice = Message(
                    "{name!r} takes whole days, so the time of day in {typed!r} is ignored.",
                    name=name,
                    typed=value[:40],
                )
                notices.append(notice)
        return notices

    return Depends(begin)


Noticed = Annotated[Notices, noticed()]

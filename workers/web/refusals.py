"""Refusing a request with an HTTP status of its own."""

from collections.abc import Mapping

from starlette.exceptions import HTTPException

from mileage.core.messages import Message, verbatim

PHRASES = {
    400: Message("There was an error parsing the body"),
    403: Message("Forbidden"),
    404: Message("Not Found"),
    405: Message("Method Not Allowed"),
}
"""For a refusal that has no more to say than its status, as those of FastAPI and Starlette do."""


class Refusal(HTTPException):
    def __init__(self, status: int, message: Message, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, message, headers)
        self.message = message


def message_of(error: HTTPException) -> Message:
    """Give the message of one of our refusals, or one for a library's."""
    if isinstance(error, Refusal):
        return error.message
    return PHRASES.get(error.status_code) or verbatim(error.detail)

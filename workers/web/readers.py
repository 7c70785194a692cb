"""Whom a reply is for, and writing JSON in that reader's words."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import msgspec
from starlette.requests import Request

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.wording import Language, Reader

HEADER = "Mileage-Language"
"""Not Accept-Language, which many programs send without meaning anything by it."""

_language: ContextVar[Language] = ContextVar("language", default=Language.ENGLISH)


def begin(request: Request) -> None:
    """Word for this request's reader, in this task and the threads that it hands work to.

    A reader who names no language, or one that we lack, gets English.
    """
    try:
        language = Language.read(request.headers.get(HEADER, Language.ENGLISH))
    except MileageError:
        language = Language.ENGLISH
    _language.set(language)


def current() -> Reader:
    """Give the reader of the request that is being served."""
    return Reader(_language.get(), is_on_web=True)


def encoded(content: object) -> bytes:
    """Write JSON, with each message in the current reader's words, however deep it lies."""
    return msgspec.json.encode(content, enc_hook=_wording_hook())


def as_builtins(content: object) -> Any:
    """Give what `encoded` would write, as dictionaries and lists."""
    return msgspec.to_builtins(content, enc_hook=_wording_hook())


def _wording_hook() -> Callable[[object], str]:
    """msgspec calls the hook for whatever it cannot write itself, and so for each message and for no plain text."""
    reader = current()
    # A listing's rows share a few messages. Two that read alike in English may differ, so each is known by identity.
    words_by_identity: dict[int, str] = {}

    def word(value: object) -> str:
        if not isinstance(value, Message):
            raise TypeError(f"a reply cannot hold a {type(value).__name__}")
        words = words_by_identity.get(id(value))
        if words is None:
            words = reader.worded(value)
            words_by_identity[id(value)] = words
        return words

    return word

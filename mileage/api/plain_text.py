"""Wording results for a Python program. It gets plain text, since many encoders refuse a subclass of `str`."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from mileage.core.messages import Message

Part = TypeVar("Part", bound="ForPython")

_ALREADY_PLAIN = frozenset([str, int, float, bool, type(None)])
"""Nearly every value of a row is one of these, and a long list of rows is spared a call for each."""


class ForPython:
    """A class whose public methods give plain text if a user's program made it. Our own routes word messages later."""

    _is_for_python = False

    def __init_subclass__(cls) -> None:
        for name, method in list(vars(cls).items()):
            if inspect.isfunction(method) and not name.startswith("_"):
                setattr(cls, name, _with_plain_result(method))

    def _likewise(self, part: Part) -> Part:
        """Give a part of this object the same reader."""
        part._is_for_python = self._is_for_python
        return part


def _with_plain_result(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: ForPython, /, *args: Any, **keywords: Any) -> Any:
        result = method(self, *args, **keywords)
        return _plain(result) if self._is_for_python else result

    return call


def _plain(value: Any) -> Any:
    if isinstance(value, Message):
        return str(value)
    if isinstance(value, dict):
        return {name: each if type(each) in _ALREADY_PLAIN else _plain(each) for name, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return value

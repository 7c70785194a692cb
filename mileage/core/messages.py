"""What the product says to people: ids with values, which `wording` puts into the reader's words last."""

from collections.abc import Iterable, Mapping
from typing import Any, Self


class Message(str):
    """An error, a notice or a reason. It is also a `str`, which reads as the command line shows it, in English.

    Its id is that English text, with a name in braces for each value: `Message("there is no job {job}", job="A-7")`.
    The id must be written out in the call, since `scripts/catalogue.py` looks for it there. A value may be another
    message, or an error. If the id gives advice that only fits a command line, `on_web` is the id to use instead.

    Adding text to a message gives a plain `str`, which cannot be translated. Make it a value of another message.
    """

    id: str
    id_on_web: str
    values: Mapping[str, object]

    def __new__(cls, id: str, /, *, on_web: str | None = None, **values: object) -> Self:
        kept_values = {name: _without_error(value) for name, value in values.items()}
        message = super().__new__(cls, id.format_map(kept_values))
        message.id = id
        message.id_on_web = on_web or id
        message.values = kept_values
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return from_stored, (as_stored(self),)


class Joined(Message):
    """Several messages, or names, with a separator between them. Make one with `joined`."""

    parts: tuple[str, ...]
    separator: Message

    def __new__(cls, parts: Iterable[str], separator: Message) -> Self:
        kept_parts = tuple(parts)
        message = str.__new__(cls, separator.join(kept_parts))
        message.id = message.id_on_web = ""
        message.values = {}
        message.parts = kept_parts
        message.separator = separator
        return message


SEMICOLON = Message("; ")
COMMA = Message(", ")
AND = Message(" and ")
OR = Message(" or ")
SPACE = Message(" ")
NEW_LINE = Message("\n")


def joined(parts: Iterable[str], separator: Message = SEMICOLON) -> Message:
    """Join messages or names into one message. With no parts it is empty, and so false."""
    return Joined(parts, separator)


def verbatim(text: str) -> Message:
    """Make a message of text that is the same in every language, such as a user's own or another program's."""
    return Joined([text], SPACE)


def counted(number: int, noun: str) -> Message:
    """Count something, as in "1 day" and "1,200 days". The noun must be written out in the call, like an id."""
    singular, plural = counting_ids(noun)
    return Message(singular if number == 1 else plural, count=number)


def counting_ids(noun: str) -> tuple[str, str]:
    """Give the ids for one, and for any other number, of a noun."""
    return f"{{count:,}} {noun}", f"{{count:,}} {noun}s"


def as_stored(message: Message) -> dict[str, Any]:
    """Give a message as values that JSON can hold. A value that is no message, number or text becomes its text."""
    if isinstance(message, Joined):
        return {"parts": [_stored_value(part) for part in message.parts], "separator": message.separator.id}
    stored: dict[str, Any] = {"id": message.id}
    if message.id_on_web != message.id:
        stored["on_web"] = message.id_on_web
    if message.values:
        stored["values"] = {name: _stored_value(value) for name, value in message.values.items()}
    return stored


def from_stored(stored: Mapping[str, Any]) -> Message:
    """Make the message again that `as_stored` was given."""
    if "parts" in stored:
        return Joined(map(_restored_value, stored["parts"]), Message(stored["separator"]))
    values = {name: _restored_value(value) for name, value in stored.get("values", {}).items()}
    return Message(stored["id"], on_web=stored.get("on_web"), **values)


def _without_error(value: object) -> object:
    """An error of ours stands for its message, and any other for its text."""
    if not isinstance(value, BaseException):
        return value
    message = getattr(value, "message", None)
    return message if isinstance(message, Message) else str(value)


def _stored_value(value: object) -> object:
    if isinstance(value, Message):
        return as_stored(value)
    if value is None or isinstance(value, int | float):
        return value
    return str(value)


def _restored_value(stored: Any) -> Any:
    return from_stored(stored) if isinstance(stored, dict) else stored

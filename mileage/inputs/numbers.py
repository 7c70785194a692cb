"""Reading numbers with either decimal mark, and refusing those that could mean two things."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.words import field_word, shortened

as_float = float
"""For text. In a module that is compiled, `fields.h` has a quicker way to the same number."""

_MISSING = {"", "-", "--", "---", "----", "-----", "—", "–", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n"}
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?"),
}
"""For each decimal mark, a number in groups of thousands, such as 48,200.5 or 48.200,5."""
_PLAIN_DECIMALS = re.compile(r"\d(?P<mark>[.,])(\d{1,2}|\d{4,})$")
"""Any number of digits but three after a mark shows that it does not divide thousands."""


class AmbiguousNumbers(MileageError):
    """Stops the whole input, since every row has the same doubt."""


def decimal_mark(values: Iterable[object]) -> str | None:
    """Give the mark in the first of these values that can only be read one way, or None."""
    for value in values:
        if isinstance(value, str) and (found := _PLAIN_DECIMALS.search(value.strip())):
            return found["mark"]
    return None


def is_missing(text: str) -> bool:
    """Say whether the text is empty, or one of the signs that programs write for no value."""
    return text.strip().lower() in _MISSING


def read_number(value: object, what: str, mark: str | None) -> float | None:
    """Give the number, or None if it is missing or NaN. `mark` is the input's decimal mark, if that is known.

    What is no number raises `BadPoint`, which names it as `what`. Without a mark, 48,200 raises `AmbiguousNumbers`.
    """
    if isinstance(value, str):
        if mark != ",":
            try:
                number = float(value)
            except ValueError:
                pass
            else:
                return number if number == number else None  # only NaN differs from itself
        return _from_text(value, what, mark)
    if value is None:
        return None
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        if value != value:
            return None
        if -1e300 < value < 1e300:
            return float(value)
    raise _not_a_number(str(value), what)


def _from_text(value: str, what: str, mark: str | None) -> float | None:
    if is_missing(value):
        return None
    text = unicodedata.normalize("NFKC", value).strip().replace("−", "-").removeprefix("'").removesuffix("°")
    if mark is None and "," in text and "." not in text:
        if _GROUPED["."].fullmatch(text):
            raise AmbiguousNumbers(two_ways(value, what))
        mark = ","
    mark = mark or "."
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^\d+\-{mark}]", "", text)
    try:
        return float(text.replace(mark, "."))
    except ValueError:
        raise _not_a_number(value, what) from None


def _not_a_number(text: str, what: str) -> BadPoint:
    message = Message("the {field} {text!r} is not a number", field=field_word(what), text=shortened(text, 40))
    return BadPoint("bad_value", message)


def two_ways(text: str, what: str) -> Message:
    """Say that a number such as 48,200 depends on the decimal mark. `what` is the name of its field."""
    return Message(
        "the {field} {text!r} can be read in two ways: give --decimal . or --decimal ,",
        on_web=(
            'the {field} {text!r} can be read in two ways: choose the "Decimal mark", or write no mark '
            "between thousands"
        ),
        field=field_word(what),
        text=text,
    )

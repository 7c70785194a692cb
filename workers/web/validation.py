"""Pydantic's complaints about a query or a body, as messages."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from mileage.core.messages import COMMA, OR, Message, joined, verbatim
from mileage.core.wording import Language

Fault = Mapping[str, Any]
"""One of pydantic's errors, with its `type`, `loc`, `msg` and perhaps `ctx`."""

_WITHOUT_VALUES = {
    "missing": Message("Field required"),
    "json_invalid": Message("JSON decode error"),
    "string_type": Message("Input should be a valid string"),
    "string_unicode": Message("Input should be a valid string, unable to parse raw data as a unicode string"),
    "int_type": Message("Input should be a valid integer"),
    "int_parsing": Message("Input should be a valid integer, unable to parse string as an integer"),
    "int_from_float": Message("Input should be a valid integer, got a number with a fractional part"),
    "float_type": Message("Input should be a valid number"),
    "float_parsing": Message("Input should be a valid number, unable to parse string as a number"),
    "bool_type": Message("Input should be a valid boolean"),
    "bool_parsing": Message("Input should be a valid boolean, unable to interpret input"),
    "list_type": Message("Input should be a valid list"),
    "dict_type": Message("Input should be a valid dictionary"),
    "model_attributes_type": Message("Input should be a valid dictionary or object to extract fields from"),
    "date_type": Message("Input should be a valid date"),
    "date_from_datetime_inexact": Message("Datetimes provided to dates should have zero time - e.g. be exact dates"),
}


def described(faults: Iterable[Fault], language: Language) -> Message:
    """Say what is wrong with each field. The fields are named in this language."""
    parts = []
    for fault in faults:
        path = fault["loc"][1:] or fault["loc"]  # it begins with "query" or "body"
        field = ".".join(language.word_for(str(name)) for name in path)
        parts.append(Message("{field}: {fault}", field=field, fault=_complaint(fault)))
    return joined(parts)


def _complaint(fault: Fault) -> Message:
    """A type of error that is not known here keeps pydantic's words."""
    context = fault.get("ctx", {})
    match fault["type"]:
        case known if known in _WITHOUT_VALUES:
            return _WITHOUT_VALUES[known]
        case "greater_than_equal":
            return Message("Input should be greater than or equal to {least}", least=context["ge"])
        case "less_than_equal":
            return Message("Input should be less than or equal to {most}", most=context["le"])
        case "less_than":
            return Message("Input should be less than {limit}", limit=context["lt"])
        case "string_too_short" if context["min_length"] == 1:
            return Message("String should have at least 1 character")
        case "string_too_long":
            return Message("String should have at most {most} characters", most=context["max_length"])
        case "string_pattern_mismatch":
            return Message("String should match pattern '{pattern}'", pattern=context["pattern"])
        case "too_short" if context["min_length"] == 1:
            return Message("List should have at least 1 item after validation, not 0")
        case "too_long":
            return Message(
                "List should have at most {most} items after validation, not {given}",
                most=context["max_length"],
                given=context["actual_length"],
            )
        case "enum" | "literal_error":
            return Message("Input should be {choices}", choices=_choices(context["expected"]))
        case "date_parsing" | "date_from_datetime_parsing":
            return Message("Input should be a valid date, such as 2026-06-02")
        case _:
            return verbatim(fault["msg"])


def _choices(expected: str) -> Message:
    """Pydantic gives them only as English: "'a', 'b' or 'c'"."""
    *others, last = re.findall("'[^']*'", expected) or [expected]
    if not others:
        return verbatim(last)
    return joined([joined(others, COMMA), last], OR)

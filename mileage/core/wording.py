"""Wording a message for its reader. The Chinese is in one Babel catalogue, which the pages use too."""

import re
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mileage.core.errors import MileageError
from mileage.core.messages import Joined, Message

CATALOGUE = Path(__file__).with_name("zh.po")
NAME_CONTEXT = "name"
"""Marks the catalogue's entries for the names that programs see: columns, kinds, grades and the like."""


class Chinese(NamedTuple):
    """The catalogue, as it is looked up."""

    messages: dict[str, str]
    names: dict[str, str]


class Language(StrEnum):
    ENGLISH = "en"
    CHINESE = "zh"

    @classmethod
    def read(cls, typed: str) -> "Language":
        for language, names in (
            (cls.ENGLISH, "en(-.*)?|english|英[文语]"),
            (cls.CHINESE, "zh(-.*)?|cn|chinese|中文|汉语"),
        ):
            if re.fullmatch(names, typed.strip().lower()):
                return language
        raise MileageError(Message("the language {typed!r} must be en or zh", typed=typed[:20]))

    def word_for(self, name: str) -> str:
        """Give the word for one of our own names, such as a column or a grade. In English that is the name."""
        if self is Language.ENGLISH:
            return name
        return chinese().names.get(name, name)


class Reader(NamedTuple):
    """Whom a message is for. Someone on the web is advised of a field, and anyone else of a command's flag."""

    language: Language = Language.ENGLISH
    is_on_web: bool = False

    def worded(self, text: str) -> str:
        """Put a message into this reader's words. Any other text stays as it is. The result is a plain `str`."""
        if isinstance(text, Joined):
            return self.worded(text.separator).join(map(self.worded, text.parts))
        if not isinstance(text, Message):
            return text
        template = text.id_on_web if self.is_on_web else text.id
        if self.language is Language.CHINESE:
            # A message that an earlier release stored may have an id that is no longer used.
            template = chinese().messages.get(template, template)
        values = dict(text.values)
        for name, value in values.items():
            if isinstance(value, Message):
                values[name] = self.worded(value)
        return template.format_map(values)


@cache
def chinese() -> Chinese:
    """Read the catalogue, once."""
    from babel.messages.pofile import read_po  # slow to import

    with CATALOGUE.open("rb") as file:
        catalogue = read_po(file)
    found = Chinese(messages={}, names={})
    for entry in catalogue:
        if not entry.id:  # the header
            continue
        table = found.names if entry.context == NAME_CONTEXT else found.messages
        if isinstance(entry.id, str):
            table[entry.id] = str(entry.string)
        elif entry.string:  # Chinese has one form for any number
            table.update(dict.fromkeys(entry.id, entry.string[0]))
    return found

"""Phrases that messages share, and their Chinese. English is the key, and the pages use the same table."""

import json
import re
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path

from mileage.errors import MileageError

CHINESE = Path(__file__).with_name("chinese.json")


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
        raise MileageError(f"the language {typed[:20]!r} must be en or zh")

    def t(self, text: str) -> str:
        """Only for our own text. What is joined by "; " or by new lines is translated part by part."""
        if self is Language.ENGLISH:
            return text
        return "\n".join("；".join(map(_in_chinese, line.split("; "))) for line in text.split("\n"))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


@lru_cache(4096)
def _in_chinese(text: str) -> str:
    """In a phrase, each {} stands for text that stays as it is."""
    words, phrases = _table()
    if text in words or len(text) > 1000:
        return words.get(text, text)
    return next(
        (chinese.format(*found.groups()) for english, chinese in phrases if (found := english.fullmatch(text))), text
    )


@cache
def _table() -> tuple[dict[str, str], list[tuple[re.Pattern[str], str]]]:
    words: dict[str, str] = json.loads(CHINESE.read_bytes())
    return words, [
        (re.compile("(.*?)".join(map(re.escape, key.split("{}")))), text) for key, text in words.items() if "{}" in key
    ]

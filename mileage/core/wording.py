"""Phrases that messages share, and their Chinese. English is the key, and the pages use the same table."""

import json
import re
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path

from mileage.core.errors import MileageError

CHINESE = Path(__file__).with_name("chinese.json")
_COUNT = re.compile(r"[\d,]+ [a-z ]+")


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
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


@lru_cache(4096)
def _in_chinese(text: str) -> str:
    """In a phrase, each {} stands for text that stays as it is, unless it counts something."""
    words, phrases = _table()
    if text in words or len(text) > 1000:
        return words.get(text, text)
    for english, chinese in phrases:
        if text.endswith(".") == english.pattern.endswith(".") and (found := english.fullmatch(text)):
            return chinese.format(*(_in_chinese(each) if _COUNT.fullmatch(each) else each for each in found.groups()))
    fact, colon, advice = text.partition(": ")
    if colon:
        return f"{_in_chinese(fact)}：{_in_chinese(advice)}"
    return f"{_in_chinese(text[:-1])}。" if text.endswith(".") else text


@cache
def _table() -> tuple[dict[str, str], list[tuple[re.Pattern[str], str]]]:
    """The phrases with the most words come first."""
    words: dict[str, str] = json.loads(CHINESE.read_bytes())
    phrases = sorted((key for key in words if "{}" in key), key=len, reverse=True)
    return words, [(_pattern(key), words[key]) for key in phrases]


def _pattern(phrase: str) -> re.Pattern[str]:
    """Only the {} after a phrase's last colon may hold a colon itself."""
    parts = list(map(re.escape, phrase.removesuffix(": {}").split("{}")))
    return re.compile("((?:(?!: ).)*?)".join(parts) + ": (.*)" * phrase.endswith(": {}"))

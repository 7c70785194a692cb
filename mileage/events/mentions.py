"""Finding a driver's name, id or card in free text, whatever its letter case and separators.

A term is such a text's letters and digits, in lower case: "Müller, Jörg" has the term `müllerjörg`.
"""

import re
import unicodedata
from collections.abc import Callable, Collection
from typing import Any

MARK = "…"
"""What a mention becomes. It makes no text longer."""
MAX_PARTS = 12
LONG_TERM = 6
"""A shorter term counts only as whole words, and a shorter number never: it would be found in dates and other ids."""

_HAN = "\u3400-\u9fff"
_WORD = re.compile(rf"[{_HAN}]|[^\W_{_HAN}]+")
"""Chinese has no spaces, so each of its characters is a word."""

_Place = tuple[int, int]


def squeezed(text: str) -> str:
    """Its letters and digits, in lower case."""
    return "".join(_WORD.findall(unicodedata.normalize("NFC", text))).casefold()


def terms_of(text: str) -> set[str]:
    """With its words in order, with the last word first, and with the first word last."""
    words = [squeezed(word) for word in text.split()]
    orders = [words, words[-1:] + words[:-1], words[1:] + words[:1]]
    terms = {"".join(order) for order in orders}
    return {term for term in terms if len(term) >= (LONG_TERM if term.isdecimal() else 2)}


class Mentions:
    def __init__(self, is_term: Callable[[str], bool]) -> None:
        self._is_term = is_term

    def removed(self, text: str) -> str:
        """The text with a mark in the place of each mention."""
        composed = unicodedata.normalize("NFC", text)
        words = [word.span() for word in _WORD.finditer(composed)]
        parts = [part for word in words for part in _parts_of(composed, word)]
        mentions = self._find(composed, words, shortest=1) + self._find(composed, parts, shortest=LONG_TERM)
        if not mentions:
            return text
        left, reached = "", 0
        for start, end in sorted(mentions):
            if start >= reached:
                left += composed[reached:start] + MARK
            reached = max(reached, end)
        return left + composed[reached:]

    def removed_from_fields(self, document: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
        """A copy of a JSON object, without the mentions in the fields of these names, at any depth."""
        copy = dict(document)
        for name, value in document.items():
            if isinstance(value, dict):
                copy[name] = self.removed_from_fields(value, names)
            elif isinstance(value, str) and name in names:
                copy[name] = self.removed(value)
        return copy

    def _find(self, text: str, pieces: list[_Place], shortest: int) -> list[_Place]:
        """The runs of pieces that spell a term."""
        found = []
        for first, (start, _) in enumerate(pieces):
            spelled = ""
            for piece_start, end in pieces[first : first + MAX_PARTS]:
                spelled += text[piece_start:end].casefold()
                if len(spelled) >= shortest and self._is_term(spelled):
                    found.append((start, end))
        return found


def _parts_of(text: str, word: _Place) -> list[_Place]:
    """A word divides before a capital that follows a small letter, and between letters and digits."""
    start, end = word
    parts = []
    for at in range(start + 1, end):
        before, after = text[at - 1], text[at]
        if before.isdigit() != after.isdigit() or (before.islower() and after.isupper()):
            parts.append((start, at))
            start = at
    return [*parts, (start, end)]

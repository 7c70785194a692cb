"""Finding a driver's name, id or card in free text, whatever its letter case and separators.

A term is such a text's letters and digits, in lower case: "Müller, Jörg" has the term `müllerjörg`. A short id is
too much like other text for that, so its term is its exact spelling after a "=": "D7" has the term `=D7`.
"""

import re
import unicodedata
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

MARK = "…"
"""What a mention becomes. It makes no text longer."""
MAX_PARTS = 12
MAX_PARTS_OF_OTHERS = 100
"""A company's name in Chinese has many."""
LONG_TERM = 6
"""A shorter term counts only as whole words, and a shorter number never: it would be found in dates and other ids."""

_EXACT = "="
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


def terms_of_id(text: str) -> set[str]:
    """For a driver's id or a card."""
    terms = terms_of(text)
    if not terms or len(squeezed(text)) >= LONG_TERM:
        return terms
    composed = unicodedata.normalize("NFC", text)
    words = list(_WORD.finditer(composed))
    return {_EXACT + composed[words[0].start() : words[-1].end()]}


class Mentions:
    def __init__(self, is_term: Callable[[str], bool], others_terms: Callable[[], set[str]] = set) -> None:
        """A term inside a longer one of `others_terms` is no mention. Those are asked for only once a term is found."""
        self._is_term = is_term
        self._others_terms = cache(others_terms)

    def removed(self, text: str) -> str:
        """The text with a mark in the place of each mention."""
        composed = unicodedata.normalize("NFC", text)
        words = [word.span() for word in _WORD.finditer(composed)]
        parts = [part for word in words for part in _parts_of(composed, word)]
        mentions = _find(composed, words, parts, self._is_term, MAX_PARTS)
        if mentions:
            others = _find(composed, words, parts, self._others_terms().__contains__, MAX_PARTS_OF_OTHERS)
            mentions = [each for each in mentions if not any(_lies_inside(each, other) for other in others)]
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


def _find(
    text: str, words: list[_Place], parts: list[_Place], is_term: Callable[[str], bool], most_pieces: int
) -> list[_Place]:
    """The runs of words that spell a term, and the runs of parts of words that spell a long one."""
    found = []
    for pieces, shortest in ((words, 1), (parts, LONG_TERM)):
        for first, (start, _) in enumerate(pieces):
            spelled = ""
            for piece_start, end in pieces[first : first + most_pieces]:
                spelled += text[piece_start:end].casefold()
                is_short_id = pieces is words and len(spelled) < LONG_TERM and is_term(_EXACT + text[start:end])
                if is_short_id or (len(spelled) >= shortest and is_term(spelled)):
                    found.append((start, end))
    return found


def _lies_inside(inner: _Place, outer: _Place) -> bool:
    """A namesake's name is not told from the driver's, so the same place does not count."""
    return inner != outer and outer[0] <= inner[0] and inner[1] <= outer[1]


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

"""The fonts, sizes and colours of a PDF, and setting text in them. Nothing that a user wrote is read as markup."""

from collections.abc import Callable
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple
from xml.sax.saxutils import escape, quoteattr

from reportlab.lib import colors
from reportlab.lib.enums import TA_LEFT, TA_RIGHT
from reportlab.lib.pagesizes import A4, landscape
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.platypus import CondPageBreak, Flowable, Paragraph

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.wording import Language, Reader

# Sizes are in points. ReportLab names a table's cell as (column, row), and counts from the end with negative numbers.
PAGE_WIDTH, PAGE_HEIGHT = landscape(A4)
MARGIN = 36
TEXT_WIDTH = PAGE_WIDTH - 2 * MARGIN
SMALL_PRINT = 7.5
ROOM_FOR_A_HEADING = 110
"""With less than this left of a page, a heading starts the next."""
FIRST_CELL = (0, 0)
LAST_CELL = (-1, -1)

INK = colors.HexColor("#1b232c")
FAINT = colors.HexColor("#5d6875")
RULE = colors.HexColor("#c3cbd4")
BAND = colors.HexColor("#eef1f5")


class Font(NamedTuple):
    name: str
    has: Callable[[str], bool]
    """Whether it has a character."""


class Faint(NamedTuple):
    """A line of text that matters less than those around it."""

    text: str


class Strong(NamedTuple):
    """A line of text in bold, as far as the fonts have that."""

    text: str


Text = str | Faint | Strong


class Typesetter:
    def __init__(self, language: Language, fonts: list[Font]) -> None:
        self._reader = Reader(language)
        self._fonts = fonts

    def text(self, *lines: Text, size: float = 8.5, right: bool = False, link: str = "", anchor: str = "") -> Paragraph:
        """Set these lines one below the other, leaving out the empty ones. A message is put into the language.

        `link` is a whole address, or `#` and the `anchor` of another paragraph.
        """
        markup = "<br/>".join(filter(None, map(self._line, lines)))
        if link:
            markup = f"<a href={quoteattr(link)}>{markup}</a>"
        elif anchor:
            markup = f'<a name="{anchor}"/>{markup}'
        style = ParagraphStyle(
            "", fontSize=size, leading=size * 1.35, textColor=INK, alignment=TA_RIGHT if right else TA_LEFT
        )
        return Paragraph(markup, style)

    def right(self, *lines: Text) -> Paragraph:
        return self.text(*lines, right=True)

    def heading(self, title: Message) -> list[Flowable]:
        heading = self.text(title, size=11)
        heading.style.spaceBefore = 10
        heading.style.spaceAfter = 3
        return [CondPageBreak(ROOM_FOR_A_HEADING), heading]

    def _line(self, line: Text) -> str:
        """A character that no font has is written as its number, so that no name loses one unnoticed."""
        text = line if isinstance(line, str) else line.text
        colour = f' color="{FAINT.hexval()}"' if isinstance(line, Faint) else ""
        markup = []
        for font, run in groupby(self._reader.worded(text), self._font_with):
            shown = "".join(run)
            if font is None:
                shown = "".join(map(_as_number, shown))
            name = font or "Helvetica"
            if name == "Helvetica" and isinstance(line, Strong):
                name = "Helvetica-Bold"
            markup.append(f'<font name="{name}"{colour}>{escape(shown)}</font>')
        return "".join(markup)

    def _font_with(self, character: str) -> str | None:
        return next((font.name for font in self._fonts if font.has(character)), None)


@cache
def fonts_of(path: str | None) -> list[Font]:
    """The fonts to try for each character, in order. With no file, Chinese is left to a font that readers bring."""
    latin = Font("Helvetica", lambda character: bool(character.encode("cp1252", "ignore")))
    if path is None:
        pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
        return [latin, Font("STSong-Light", lambda character: bool(character.encode("gbk", "ignore")))]
    name = f"Embedded{fonts_of.cache_info().currsize}"  # each file is registered under a name of its own
    try:
        font = TTFont(name, path)
        pdfmetrics.registerFont(font)
    except (TTFError, OSError) as error:
        raise MileageError(Message("MILEAGE_PDF_FONT must name a TrueType font: {error}", error=error)) from None
    face: Any = font.face
    return [latin, Font(font.fontName, lambda character: ord(character) in face.charToGlyph)]


def wall_time(time: str) -> str:
    """Shorten "2026-06-15T10:30:00+08:00" to "2026-06-15 10:30". Seconds stay unless they are zero."""
    to_the_second = time[: len("2026-06-15T10:30:00")]
    return to_the_second.replace("T", " ").removesuffix(":00")


def _as_number(character: str) -> str:
    return f"[U+{ord(character):04X}]"

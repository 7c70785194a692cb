"""Documents as a PDF. `pdf_parties`, `pdf_lines` and `pdf_days` set their parts, and this puts those on pages."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from reportlab.platypus import BaseDocTemplate, Flowable, Frame, KeepTogether, PageBreak, PageTemplate

from mileage.billing import links, pdf_days, pdf_lines, pdf_parties
from mileage.billing.pdf_text import (
    MARGIN,
    PAGE_HEIGHT,
    PAGE_WIDTH,
    SMALL_PRINT,
    TEXT_WIDTH,
    Faint,
    Typesetter,
    fonts_of,
)
from mileage.billing.statement import Statement
from mileage.core.messages import Message, joined
from mileage.core.settings import Settings
from mileage.core.wording import Language

DEBIAN_FONT = Path("/usr/share/fonts/truetype/wqy/wqy-microhei.ttc")

BOTTOM_MARGIN = 50
FOOT_TOP = 42
"""From the page's lower edge. Three rows of small print fit below it, which hold the longest name."""
PAGE_NUMBER_WIDTH = 110


def font_file(given: str | None) -> str | None:
    """Give the path of the font to embed: the given one, or else Debian's if that is installed."""
    if given:
        return given
    return str(DEBIAN_FONT) if DEBIAN_FONT.exists() else None


def write(
    out: IO[bytes],
    statements: list[Statement],
    language: Language | None,
    settings: Settings,
    logos: Mapping[str, bytes],
) -> None:
    """Write the documents as one file, each with pages of its own. The same input gives the same bytes.

    Their links must be whole, and `logos` must have their issuers' by digest.
    """
    fonts = fonts_of(font_file(settings.mileage_pdf_font))
    with_links = links.reach_customers(settings)
    feet = _Feet()
    story = list[Flowable]()
    for place, statement in enumerate(statements):
        setter = Typesetter(language or statement.language, fonts)
        logo = logos.get(statement.issuer.logo) if statement.issuer else None
        if place > 0:
            story.append(PageBreak())
        story += _story(setter, statement, place, logo, with_links)
        story.append(_LastOfDocument(feet, setter, statement))

    first = statements[0] if statements else None
    frame = Frame(MARGIN, BOTTOM_MARGIN, TEXT_WIDTH, PAGE_HEIGHT - MARGIN - BOTTOM_MARGIN, 0, 0, 0, 0)
    document = BaseDocTemplate(
        out,
        pagesize=(PAGE_WIDTH, PAGE_HEIGHT),
        pageTemplates=[PageTemplate(frames=[frame], onPageEnd=feet.leave_room)],
        title=f"{first.month} {first.customer}" if first else "",
        author=first.issuer.name if first and first.issuer else "",
        invariant=True,
    )
    document.build(story)


def _story(
    setter: Typesetter, statement: Statement, place: int, logo: bytes | None, with_links: bool
) -> Iterator[Flowable]:
    yield from pdf_parties.top(setter, statement, logo)
    yield from pdf_lines.tables(setter, statement, place)
    yield KeepTogether([pdf_lines.totals(setter, statement), pdf_parties.bottom(setter, statement)])
    yield from pdf_days.days_and_jobs(setter, statement.lines, place, with_links)


class _Feet:
    """The foot of each page. It counts the document's pages, so it is a PDF form that is filled in after the last."""

    def __init__(self) -> None:
        self._first_page = 1

    def leave_room(self, canvas: Any, _document: Any) -> None:
        canvas.doForm(f"foot{canvas.getPageNumber()}")

    def fill_in(self, canvas: Any, setter: Typesetter, statement: Statement) -> None:
        """Call it on the document's last page."""
        pages = range(self._first_page, canvas.getPageNumber() + 1)
        self._first_page = pages.stop
        whose = setter.text(Faint(joined([statement.name, pdf_parties.title(statement)])), size=SMALL_PRINT)
        _, whose_height = whose.wrap(TEXT_WIDTH - PAGE_NUMBER_WIDTH, FOOT_TOP)
        for number, page in enumerate(pages, 1):
            counting = Message("Page {number} of {count}", number=number, count=len(pages))
            which = setter.text(Faint(counting), size=SMALL_PRINT, right=True)
            _, which_height = which.wrap(PAGE_NUMBER_WIDTH, FOOT_TOP)
            canvas.beginForm(f"foot{page}")
            whose.drawOn(canvas, MARGIN, FOOT_TOP - whose_height)
            which.drawOn(canvas, PAGE_WIDTH - MARGIN - PAGE_NUMBER_WIDTH, FOOT_TOP - which_height)
            canvas.endForm()


class _LastOfDocument(Flowable):
    _ZEROSIZE = True  # so that it never starts a page

    def __init__(self, feet: _Feet, setter: Typesetter, statement: Statement) -> None:
        super().__init__()
        self._feet = feet
        self._setter = setter
        self._statement = statement

    def draw(self) -> None:
        self._feet.fill_in(self.canv, self._setter, self._statement)

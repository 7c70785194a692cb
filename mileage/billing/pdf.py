"""A statement as a PDF: its lines, and then each line's days."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import IO, Any
from xml.sax.saxutils import escape

from reportlab.lib import colors
from reportlab.lib.pagesizes import A4, landscape
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.platypus import Flowable, KeepTogether, PageBreak, Paragraph, SimpleDocTemplate, Spacer, Table

from mileage.billing.documents import charges, jobs
from mileage.billing.statement import Line, LineDay, Statement
from mileage.core.errors import MileageError
from mileage.core.wording import Language
from mileage.db.database import batched

DEBIAN_FONT = Path("/usr/share/fonts/truetype/wqy/wqy-microhei.ttc")
PAGE, MARGIN = landscape(A4), 36
WIDTHS = (128, 92, 78, 74, 66, 62, 66, 120, 72)
DAYS_IN_A_ROW, LINES_IN_A_TABLE = 16, 200
"""Splitting a table among pages takes time by the square of its length."""
JOBS_IN_A_PARAGRAPH = 100
INK, FAINT, RULE, BAND = map(colors.HexColor, ("#1b232c", "#5d6875", "#c3cbd4", "#eef1f5"))

Fonts = list[tuple[str, Callable[[str], bool]]]
"""Each with whether it has a character."""


def font_file(given: str | None) -> str | None:
    return given or (str(DEBIAN_FONT) if DEBIAN_FONT.exists() else None)


def write(out: IO[bytes], statements: list[Statement], language: Language | None, font: str | None) -> None:
    fonts, story = _fonts(font_file(font)), list[Flowable]()
    for number, each in enumerate(statements):
        story += [*[PageBreak()] * bool(number), *_Pages(each, language or each.language, fonts, number).story()]

    def footer(canvas: Any, document: Any) -> None:
        canvas.setFont("Helvetica", 8)
        canvas.drawString(MARGIN, MARGIN / 2, statements[0].month if statements else "")
        canvas.drawRightString(PAGE[0] - MARGIN, MARGIN / 2, str(document.page))

    title = " ".join(f"{each.month} {each.customer}" for each in statements[:1])
    margins: dict[str, Any] = {f"{side}Margin": MARGIN for side in ("left", "right", "top", "bottom")}
    document = SimpleDocTemplate(out, pagesize=PAGE, title=title, author="", invariant=True, **margins)
    document.build(story, onFirstPage=footer, onLaterPages=footer)


class _Pages:
    def __init__(self, statement: Statement, language: Language, fonts: Fonts, number: int) -> None:
        self._statement, self._t, self._fonts, self._number = statement, language.t, fonts, number

    def story(self) -> Iterator[Flowable]:
        whole, t, text = self._statement, self._t, self._text
        yield text(f"{t('Distance statement' if whole.closed else 'Draft distance statement')} {whole.month}", size=18)
        issued = (
            f"{t('Issued')} {_wall(whole.issued)}"
            if whole.issued
            else t("Not issued: these figures may change.") * (not whole.closed)
        )
        reference = f"{t('Reference')} {whole.reference}" * bool(whole.reference)
        left = [text(whole.name, size=12), text(whole.address, reference)]
        right = [
            text(f"{whole.total_amount:,} {whole.currency}", size=16, right=True),
            text(f"{whole.total_km:,.3f} {t('km')}", issued, right=True),
        ]
        yield Table(
            [[left, right]],
            (sum(WIDTHS) - 220, 220),
            style=[("VALIGN", (0, 0), (-1, -1), "TOP"), ("LEFTPADDING", (0, 0), (0, 0), 0)],
            spaceBefore=8,
            spaceAfter=8,
        )
        numbered = list(enumerate(whole.lines))
        for kind, some in groupby(numbered, lambda each: each[1].kind):
            yield self._heading(t("Distance" if kind == "distance" else "Adjustments to earlier months"))
            yield from map(self._lines, batched(list(some), LINES_IN_A_TABLE))
        total = [text(t("Total of all lines")), "", "", text(f"{whole.total_km:,.3f}", right=True), "", ""]
        total.append(text(f"{whole.included_km:,.3f}", right=True))
        total += [text(whole.currency, right=True), text(f"{whole.total_amount:,}", right=True)]
        yield Table([total], WIDTHS, style=[("BACKGROUND", (0, 0), (-1, -1), BAND)], spaceBefore=6, spaceAfter=8)
        if whole.forecast_km is not None:
            km, amount = f"{whole.forecast_km:,.0f} {t('km')}", f"{whole.forecast_amount:,} {whole.currency}"
            yield text(f"{t('Forecast for the month, without adjustments')}: {km}, {amount}")
        notes = [
            t(f"Times are in {whole.timezone}. A period includes its start, and not its end."),
            t("Estimated km were driven while nothing was reported, and no odometer measured them for this period."),
            t("Before a vehicle's first report and after its last, the odometer is that of the report."),
            t("Only km beyond those included are priced. On a pooled plan, the vehicles share what is included."),
            t("Amounts are before tax. This is not an invoice."),
        ]
        yield text(" ".join(notes), f"SHA-256 {whole.digest}" * bool(whole.digest), size=7.5, colour=FAINT)
        yield from (Spacer(0, 8), self._heading(t("Days")))
        if any(_is_estimated(day) for line in whole.lines for day in line.days):
            note = "* Partly estimated. A silence of several days is listed on its last day in the period."
            yield text(t(note), size=7.5, colour=FAINT)
        for number, line in numbered:
            yield from [self._days(number, line)] if line.days else ()
            for named in batched(jobs(line), JOBS_IN_A_PARAGRAPH):
                yield from (text(f"{t('Jobs, with their km')}: {'; '.join(named)}", size=7.5), Spacer(0, 6))

    def _lines(self, lines: Sequence[tuple[int, Line]]) -> Table:
        titles = (
            "Vehicle",
            "Period",
            "Odometer, km",
            "Distance, km",
            "Measured",
            "Estimated",
            "Included",
            "Plan, km × price",
            "Amount",
        )
        rows = [[self._text(self._t(title), colour=FAINT, right=index > 1) for index, title in enumerate(titles)]]
        rows += [self._row(number, line) for number, line in lines]
        style: list[Any] = [("VALIGN", (0, 0), (-1, -1), "TOP"), ("LINEBELOW", (0, 0), (-1, -1), 0.4, RULE)]
        return Table(rows, WIDTHS, style=style, repeatRows=1, splitInRow=1)

    def _row(self, number: int, line: Line) -> list[Paragraph]:
        t, right, sign = self._t, partial(self._text, right=True), "+" * (line.kind == "adjustment")
        cause = f"{line.month}: {t(line.cause)}" * bool(line.cause)
        name = self._text(line.plate, line.vehicle, cause, link=f"{self._number}-{number}" * bool(line.days))
        odometer = ("–" if km is None else f"{km:,.1f}" for km in (line.odometer_start_km, line.odometer_end_km))
        beside = [
            f"{t(word)} {km:{sign},.3f}"
            for word, km in (("adjusted", line.adjusted_km), ("private", line.private_km))
            if km and not (sign and km == line.km)
        ]
        km = [
            right(f"{each:{sign * bool(each)},.3f}") for each in (line.measured_km, line.estimated_km, line.included_km)
        ]
        return [
            *(name, self._text(_wall(line.start), _wall(line.until)), right(*odometer)),
            *(right(f"{line.km:{sign},.3f}", *beside), *km),
            *(right(line.plan, *charges(line, ",")), right(f"{line.amount:{sign * bool(line.amount)},}")),
        ]

    def _days(self, number: int, line: Line) -> Flowable:
        kind = f", {self._t('adjustment')}" * (line.kind == "adjustment")
        period = f"{_wall(line.start)} – {_wall(line.until)}"
        title = f"{line.plate} {line.vehicle}: {period}{kind}, {line.km:,.3f} {self._t('km')}"
        rows, style = (
            list[list[str]](),
            list[Any]([("FONTSIZE", (0, 0), (-1, -1), 7.5), ("ALIGN", (0, 0), (-1, -1), "RIGHT")]),
        )
        for some in batched(line.days, DAYS_IN_A_ROW):
            style += [("BACKGROUND", (0, len(rows)), (len(some) - 1, len(rows)), BAND)]
            blank = [""] * (DAYS_IN_A_ROW - len(some))
            rows += [
                [f"{day.date:%m-%d}" for day in some] + blank,
                [f"{'* ' * _is_estimated(day)}{day.km:,.3f}" for day in some] + blank,
            ]
        style += [(name, (0, 0), (-1, -1), 0) for name in ("TOPPADDING", "BOTTOMPADDING")]
        table = Table(rows, sum(WIDTHS) / DAYS_IN_A_ROW, 13, style=style, spaceBefore=2, spaceAfter=8)
        return KeepTogether([self._text(title.strip(), anchor=f"{self._number}-{number}"), table])

    def _heading(self, title: str) -> Paragraph:
        heading = self._text(title, size=11)
        heading.style.spaceBefore, heading.style.spaceAfter = 6, 3
        return heading

    def _text(
        self, *lines: str, size: float = 8.5, right: bool = False, colour: Any = INK, link: str = "", anchor: str = ""
    ) -> Paragraph:
        """Nothing in the lines is markup."""
        markup = "<br/>".join(map(self._markup, filter(None, lines)))
        markup = (
            f'<a href="#days-{link}">{markup}</a>' if link else f'<a name="days-{anchor}"/>' * bool(anchor) + markup
        )
        style = ParagraphStyle("", fontSize=size, leading=size * 1.35, textColor=colour, alignment=2 if right else 0)
        return Paragraph(markup, style)

    def _markup(self, text: str) -> str:
        """A character that no font has is written as its number, so that no name loses one unnoticed."""
        found = []
        for name, run in groupby(text, lambda char: next((name for name, has in self._fonts if has(char)), None)):
            shown = "".join(char if name else f"[U+{ord(char):04X}]" for char in run)
            found.append(f'<font name="{name or "Helvetica"}">{escape(shown)}</font>')
        return "".join(found)


@cache
def _fonts(path: str | None) -> Fonts:
    """With no font file, Chinese is left to the font that PDF readers bring."""
    fonts: Fonts = [("Helvetica", lambda char: bool(char.encode("cp1252", "ignore")))]
    if path is None:
        pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
        return [*fonts, ("STSong-Light", lambda char: bool(char.encode("gbk", "ignore")))]
    try:
        pdfmetrics.registerFont(font := TTFont(f"Embedded{_fonts.cache_info().currsize}", path))
    except (TTFError, OSError) as error:
        raise MileageError(f"MILEAGE_PDF_FONT must name a TrueType font: {error}") from None
    face: Any = font.face
    return [*fonts, (font.fontName, lambda char: ord(char) in face.charToGlyph)]


def _is_estimated(day: LineDay) -> bool:
    return abs(day.estimated_km) >= 1


def _wall(time: str) -> str:
    return time[:19].replace("T", " ").removesuffix(":00")

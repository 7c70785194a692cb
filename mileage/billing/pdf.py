"""A statement as a PDF: its lines, and then each line's days."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache
from itertools import groupby
from math import ceil, floor
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.sax.saxutils import escape

from reportlab.lib import colors
from reportlab.lib.enums import TA_LEFT, TA_RIGHT
from reportlab.lib.pagesizes import A4, landscape
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.platypus import Flowable, KeepTogether, PageBreak, Paragraph, SimpleDocTemplate, Spacer, Table

from mileage.billing.documents import charge_texts, job_texts
from mileage.billing.statement import NO_RANGE, Line, LineDay, Statement, cause_of
from mileage.core.errors import MileageError
from mileage.core.messages import SPACE, Message, joined
from mileage.core.settings import Settings
from mileage.core.wording import Language, Reader
from mileage.db.database import batched

DEBIAN_FONT = Path("/usr/share/fonts/truetype/wqy/wqy-microhei.ttc")

# Sizes are in points. ReportLab names a table's cell as (column, row), and counts from the end with negative numbers.
PAGE_WIDTH, PAGE_HEIGHT = landscape(A4)
MARGIN = 36
SMALL_PRINT = 7.5
TOTALS_WIDTH = 220
DAY_ROW_HEIGHT = 13
FIRST_CELL = (0, 0)
LAST_CELL = (-1, -1)

INK = colors.HexColor("#1b232c")
FAINT = colors.HexColor("#5d6875")
RULE = colors.HexColor("#c3cbd4")
BAND = colors.HexColor("#eef1f5")

DAYS_IN_A_ROW = 16
LINES_IN_A_TABLE = 200
"""Splitting a table among pages takes time by the square of its length."""
JOBS_IN_A_PARAGRAPH = 100


class _Column(NamedTuple):
    title: Message
    width: int
    is_right_aligned: bool = True


_COLUMNS = {
    "vehicle": _Column(Message("Vehicle"), 128, is_right_aligned=False),
    "period": _Column(Message("Period"), 92, is_right_aligned=False),
    "odometer": _Column(Message("Odometer, km"), 78),
    "distance": _Column(Message("Distance, km"), 74),
    "measured": _Column(Message("Measured"), 66),
    "estimated": _Column(Message("Estimated"), 62),
    "included": _Column(Message("Included"), 66),
    "charges": _Column(Message("Plan, km × price"), 120),
    "amount": _Column(Message("Amount"), 72),
}
WIDTHS = tuple(column.width for column in _COLUMNS.values())
TABLE_WIDTH = sum(WIDTHS)


class _Font(NamedTuple):
    name: str
    has: Callable[[str], bool]
    """Whether it has a character."""


def font_file(given: str | None) -> str | None:
    """Give the path of the font to embed: the given one, or else Debian's if that is installed."""
    if given:
        return given
    return str(DEBIAN_FONT) if DEBIAN_FONT.exists() else None


def write(
    out: IO[bytes], statements: list[Statement], language: Language | None, settings: Settings, logos: dict[str, bytes]
) -> None:
    """Write one month's statements as one document, each from a new page. The same input gives the same bytes."""
    fonts = _fonts(font_file(settings.mileage_pdf_font))
    story = list[Flowable]()
    for number, statement in enumerate(statements):
        if number > 0:
            story.append(PageBreak())
        story += _Pages(statement, language or statement.language, fonts, number).story()

    month = statements[0].month if statements else ""
    title = f"{month} {statements[0].customer}" if statements else ""

    def footer(canvas: Any, document: Any) -> None:
        canvas.setFont("Helvetica", 8)
        canvas.drawString(MARGIN, MARGIN / 2, month)
        canvas.drawRightString(PAGE_WIDTH - MARGIN, MARGIN / 2, str(document.page))

    document = SimpleDocTemplate(
        out,
        pagesize=(PAGE_WIDTH, PAGE_HEIGHT),
        title=title,
        author="",
        invariant=True,
        leftMargin=MARGIN,
        rightMargin=MARGIN,
        topMargin=MARGIN,
        bottomMargin=MARGIN,
    )
    document.build(story, onFirstPage=footer, onLaterPages=footer)


class _Pages:
    """Lays out one statement. `number` is its place in the document, which keeps its links apart from the others'."""

    def __init__(self, statement: Statement, language: Language, fonts: list[_Font], number: int) -> None:
        self._statement = statement
        self._reader = Reader(language)
        self._fonts = fonts
        self._number = number

    def story(self) -> Iterator[Flowable]:
        """Give its parts from top to bottom."""
        yield self._title()
        yield self._customer_and_totals()
        yield from self._tables_of_lines()
        yield self._total_row()
        if self._statement.forecast_km is not None:
            yield self._forecast()
        yield self._notes()
        yield Spacer(0, 8)
        yield from self._days_and_jobs()

    def _title(self) -> Paragraph:
        title = Message("Distance statement") if self._statement.closed else Message("Draft distance statement")
        return self._text(joined([title, self._statement.month], SPACE), size=18)

    def _customer_and_totals(self) -> Table:
        statement = self._statement
        status = ""
        if statement.issued:
            status = Message("Issued {time}", time=_wall_time(statement.issued))
        elif not statement.closed:
            status = Message("Not issued: these figures may change.")
        reference = Message("Reference {reference}", reference=statement.reference) if statement.reference else ""

        customer = [self._text(statement.name, size=12), self._text(statement.address, reference)]
        totals = [
            self._text(f"{statement.total_amount:,} {statement.currency}", size=16, right=True),
            self._right(Message("{km:,.3f} km", km=statement.total_km), status),
        ]
        style: list[Any] = [("VALIGN", FIRST_CELL, LAST_CELL, "TOP"), ("LEFTPADDING", FIRST_CELL, FIRST_CELL, 0)]
        widths = TABLE_WIDTH - TOTALS_WIDTH, TOTALS_WIDTH
        return Table([[customer, totals]], widths, style=style, spaceBefore=8, spaceAfter=8)

    def _tables_of_lines(self) -> Iterator[Flowable]:
        lines = self._statement.lines
        for kind, indexes in groupby(range(len(lines)), lambda index: lines[index].kind):
            yield self._heading(Message("Distance") if kind == "distance" else Message("Adjustments to earlier months"))
            for some in batched(list(indexes), LINES_IN_A_TABLE):
                yield self._table([self._row(index, lines[index]) for index in some])

    def _table(self, rows: list[list[Paragraph]]) -> Table:
        titles = [self._text(each.title, colour=FAINT, right=each.is_right_aligned) for each in _COLUMNS.values()]
        style: list[Any] = [("VALIGN", FIRST_CELL, LAST_CELL, "TOP"), ("LINEBELOW", FIRST_CELL, LAST_CELL, 0.4, RULE)]
        return Table([titles, *rows], WIDTHS, style=style, repeatRows=1, splitInRow=1)

    def _row(self, index: int, line: Line) -> list[Paragraph]:
        """One cell for each of the `_COLUMNS`. An adjustment's figures are changes, so they get a sign."""
        sign = "+" if line.kind == "adjustment" else ""
        cause = Message("{month}: {cause}", month=line.month, cause=cause_of(line)) if line.cause else ""
        link = self._anchor(index) if line.days else ""

        def figure(value: float | Decimal, decimals: str = ".3f") -> str:
            return format(value, f"{sign if value else ''},{decimals}")

        return [
            self._text(line.plate, line.vehicle, cause, link=link),
            self._text(_wall_time(line.start), _wall_time(line.until)),
            self._right(_odometer(line.odometer_start_km), _odometer(line.odometer_end_km)),
            self._right(f"{line.km:{sign},.3f}", _range(line), *self._parts_of_distance(line, sign)),
            self._right(figure(line.measured_km)),
            self._right(figure(line.estimated_km)),
            self._right(figure(line.included_km)),
            self._right(line.plan, *charge_texts(line, ",")),
            self._right(figure(line.amount, decimals="")),
        ]

    def _parts_of_distance(self, line: Line, sign: str) -> Iterator[Message]:
        """What of the line's km was adjusted by hand, and what was private."""
        for label, km in ((Message("adjusted"), line.adjusted_km), (Message("private"), line.private_km)):
            is_whole_adjustment = line.kind == "adjustment" and km == line.km
            if km and not is_whole_adjustment:
                yield joined([label, f"{km:{sign},.3f}"], SPACE)

    def _total_row(self) -> Table:
        statement = self._statement
        cells = {
            "vehicle": self._text(Message("Total of all lines")),
            "distance": self._right(f"{statement.total_km:,.3f}"),
            "included": self._right(f"{statement.included_km:,.3f}"),
            "charges": self._right(statement.currency),
            "amount": self._right(f"{statement.total_amount:,}"),
        }
        row = [cells.get(name, "") for name in _COLUMNS]
        return Table([row], WIDTHS, style=[("BACKGROUND", FIRST_CELL, LAST_CELL, BAND)], spaceBefore=6, spaceAfter=8)

    def _forecast(self) -> Paragraph:
        amount = f"{self._statement.forecast_amount:,} {self._statement.currency}"
        forecast = Message(
            "Forecast for the month, without adjustments: {km:,.0f} km, {amount}",
            km=self._statement.forecast_km,
            amount=amount,
        )
        return self._text(forecast)

    def _notes(self) -> Paragraph:
        notes = [
            Message(
                "Times are in {zone}. A period includes its start, and not its end.", zone=self._statement.timezone
            ),
            Message(
                "Estimated km were driven while nothing was reported, and no odometer measured them for this period."
            ),
            self._note_on_ranges(),
            Message("Before a vehicle's first report and after its last, the odometer is that of the report."),
            Message("Only km beyond those included are priced. On a pooled plan, the vehicles share what is included."),
            Message("Amounts are before tax. This is not an invoice."),
        ]
        digest = f"SHA-256 {self._statement.digest}" if self._statement.digest else ""
        return self._text(joined(filter(None, notes), SPACE), digest, size=SMALL_PRINT, colour=FAINT)

    def _note_on_ranges(self) -> Message:
        lines = [line for line in self._statement.lines if line.kind == "distance"]
        notes = []
        if any(line.low_km is not None for line in lines):
            notes.append(Message("The range below a distance holds the true km 19 times in 20."))
        if any(line.low_km is None for line in lines):
            notes.append(NO_RANGE)
        return joined(notes, SPACE)

    def _days_and_jobs(self) -> Iterator[Flowable]:
        lines = self._statement.lines
        yield self._heading(Message("Days"))
        if any(_is_estimated(day) for line in lines for day in line.days):
            note = Message("* Partly estimated, or a share of a time with no reports.")
            yield self._text(note, size=SMALL_PRINT, colour=FAINT)
        for index, line in enumerate(lines):
            if line.days:
                yield KeepTogether([self._title_of_days(index, line), _table_of_days(line.days)])
            for jobs in batched(job_texts(line), JOBS_IN_A_PARAGRAPH):
                yield self._text(Message("Jobs, with their km: {jobs}", jobs=joined(jobs)), size=SMALL_PRINT)
                yield Spacer(0, 6)

    def _title_of_days(self, index: int, line: Line) -> Paragraph:
        vehicle = f"{line.plate} {line.vehicle}".strip()
        period = f"{_wall_time(line.start)} – {_wall_time(line.until)}"
        if line.kind == "adjustment":
            title = Message("{vehicle}: {period}, adjustment, {km:,.3f} km", vehicle=vehicle, period=period, km=line.km)
        else:
            title = Message("{vehicle}: {period}, {km:,.3f} km", vehicle=vehicle, period=period, km=line.km)
        return self._text(title, anchor=self._anchor(index))

    def _anchor(self, index: int) -> str:
        """The name by which a line's row links to its days."""
        return f"days-{self._number}-{index}"

    def _heading(self, title: Message) -> Paragraph:
        heading = self._text(title, size=11)
        heading.style.spaceBefore = 6
        heading.style.spaceAfter = 3
        return heading

    def _right(self, *lines: str) -> Paragraph:
        return self._text(*lines, right=True)

    def _text(
        self, *lines: str, size: float = 8.5, right: bool = False, colour: Any = INK, link: str = "", anchor: str = ""
    ) -> Paragraph:
        """Set these lines one below the other, leaving out the empty ones.

        A message is put into the statement's language. Nothing is read as markup.
        """
        markup = "<br/>".join(self._markup(self._reader.worded(line)) for line in lines if line)
        if link:
            markup = f'<a href="#{link}">{markup}</a>'
        elif anchor:
            markup = f'<a name="{anchor}"/>{markup}'
        style = ParagraphStyle(
            "", fontSize=size, leading=size * 1.35, textColor=colour, alignment=TA_RIGHT if right else TA_LEFT
        )
        return Paragraph(markup, style)

    def _markup(self, text: str) -> str:
        """A character that no font has is written as its number, so that no name loses one unnoticed."""
        markup = []
        for font, run in groupby(text, self._font_with):
            shown = "".join(run)
            if font is None:
                shown = "".join(map(_as_number, shown))
            markup.append(f'<font name="{font or "Helvetica"}">{escape(shown)}</font>')
        return "".join(markup)

    def _font_with(self, character: str) -> str | None:
        return next((font.name for font in self._fonts if font.has(character)), None)


def _table_of_days(days: list[LineDay]) -> Table:
    """Rows of dates on a band, each with a row of km below it."""
    rows = list[list[str]]()
    style: list[Any] = [("FONTSIZE", FIRST_CELL, LAST_CELL, SMALL_PRINT), ("ALIGN", FIRST_CELL, LAST_CELL, "RIGHT")]
    for some in batched(days, DAYS_IN_A_ROW):
        row_of_dates = len(rows)
        style.append(("BACKGROUND", (0, row_of_dates), (len(some) - 1, row_of_dates), BAND))
        blanks = [""] * (DAYS_IN_A_ROW - len(some))
        rows.append([f"{day.date:%m-%d}" for day in some] + blanks)
        rows.append([_km_of_day(day) for day in some] + blanks)
    style.append(("TOPPADDING", FIRST_CELL, LAST_CELL, 0))
    style.append(("BOTTOMPADDING", FIRST_CELL, LAST_CELL, 0))
    return Table(rows, TABLE_WIDTH / DAYS_IN_A_ROW, DAY_ROW_HEIGHT, style=style, spaceBefore=2, spaceAfter=8)


@cache
def _fonts(path: str | None) -> list[_Font]:
    """The fonts to try for each character, in order. With no file, Chinese is left to a font that readers bring."""
    latin = _Font("Helvetica", lambda character: bool(character.encode("cp1252", "ignore")))
    if path is None:
        pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
        return [latin, _Font("STSong-Light", lambda character: bool(character.encode("gbk", "ignore")))]
    name = f"Embedded{_fonts.cache_info().currsize}"  # each file is registered under a name of its own
    try:
        font = TTFont(name, path)
        pdfmetrics.registerFont(font)
    except (TTFError, OSError) as error:
        raise MileageError(Message("MILEAGE_PDF_FONT must name a TrueType font: {error}", error=error)) from None
    face: Any = font.face
    return [latin, _Font(font.fontName, lambda character: ord(character) in face.charToGlyph)]


def _as_number(character: str) -> str:
    return f"[U+{ord(character):04X}]"


def _is_estimated(day: LineDay) -> bool:
    return abs(day.estimated_km) >= 1


def _km_of_day(day: LineDay) -> str:
    star = "* " if _is_estimated(day) else ""
    return f"{star}{day.km:,.3f}"


def _range(line: Line) -> str:
    """Its two ends, rounded outwards to a tenth. It is empty if the line has none."""
    if line.low_km is None or line.high_km is None:
        return ""
    low_km = floor(round(line.low_km * 1000) / 100) / 10
    high_km = ceil(round(line.high_km * 1000) / 100) / 10
    return f"{low_km:,.1f}–{high_km:,.1f}"


def _odometer(km: float | None) -> str:
    return "–" if km is None else f"{km:,.1f}"


def _wall_time(time: str) -> str:
    """Shorten "2026-06-15T10:30:00+08:00" to "2026-06-15 10:30". Seconds stay unless they are zero."""
    to_the_second = time[: len("2026-06-15T10:30:00")]
    return to_the_second.replace("T", " ").removesuffix(":00")

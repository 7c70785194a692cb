"""The last part of a PDF: each line's days and jobs, and the link to their page."""

from collections.abc import Iterator
from typing import Any

from reportlab.platypus import Flowable, KeepTogether, Paragraph, Spacer, Table

from mileage.billing.documents import job_texts
from mileage.billing.pdf_text import BAND, FIRST_CELL, LAST_CELL, SMALL_PRINT, TEXT_WIDTH, Faint, Typesetter, wall_time
from mileage.billing.statement import Line, LineDay
from mileage.core.messages import SPACE, Message, joined
from mileage.db.database import batched

DAYS_IN_A_ROW = 16
DAY_ROW_HEIGHT = 13
JOBS_IN_A_PARAGRAPH = 100


def anchor_of(place: int, line_number: int) -> str:
    """The name by which a line's row links to its days. `place` is that of its document in the file."""
    return f"days-{place}-{line_number}"


def days_and_jobs(setter: Typesetter, lines: list[Line], place: int, with_links: bool) -> Iterator[Flowable]:
    if not any(line.days or line.jobs for line in lines):
        return
    yield from setter.heading(Message("Days"))
    if any(_is_estimated(day) for line in lines for day in line.days):
        note = Message("* Partly estimated. A day with no reports has its share of what was driven until the next.")
        yield setter.text(Faint(note), size=SMALL_PRINT)
    for number, line in enumerate(lines, 1):
        if line.days:
            together: list[Flowable] = [_title(setter, line, number, place)]
            if with_links and line.link:
                together.append(setter.text(Faint(line.link), size=SMALL_PRINT, link=line.link))
            yield KeepTogether([*together, _table_of_days(line.days)])
        for jobs in batched(job_texts(line), JOBS_IN_A_PARAGRAPH):
            yield setter.text(Message("Jobs, with their km: {jobs}", jobs=joined(jobs)), size=SMALL_PRINT)
            yield Spacer(0, 6)


def _title(setter: Typesetter, line: Line, number: int, place: int) -> Paragraph:
    vehicle = f"{line.plate} {line.vehicle}".strip()
    period = f"{wall_time(line.start)} – {wall_time(line.until)}"
    if line.kind == "adjustment":
        title = Message("{vehicle}: {period}, adjustment, {km:,.3f} km", vehicle=vehicle, period=period, km=line.km)
    else:
        title = Message("{vehicle}: {period}, {km:,.3f} km", vehicle=vehicle, period=period, km=line.km)
    return setter.text(joined([f"{number}.", title], SPACE), anchor=anchor_of(place, number))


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
    return Table(rows, TEXT_WIDTH / DAYS_IN_A_ROW, DAY_ROW_HEIGHT, style=style, spaceBefore=2, spaceAfter=8)


def _is_estimated(day: LineDay) -> bool:
    return abs(day.estimated_km) >= 1


def _km_of_day(day: LineDay) -> str:
    star = "* " if _is_estimated(day) else ""
    return f"{star}{day.km:,.3f}"

"""Statements as files. CSV and xlsx have a row for each line, which is what an accounting system takes."""

import io
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import IO, Any

import msgspec

from mileage.billing.statement import Line, Statement, cause_of
from mileage.core.wording import Language, Reader
from mileage.reports import export

SUMMARY_COLUMNS = [
    "month",
    "customer",
    "closed",
    "vehicles",
    "total_km",
    "included_km",
    "adjustment_km",
    "total_amount",
    "currency",
    "forecast_km",
    "forecast_amount",
]
LINE_COLUMNS = [
    "statement",
    "customer",
    "reference",
    "closed",
    "kind",
    "month",
    "vehicle",
    "plate",
    "from",
    "until",
    "plan",
    "km",
    "low_km",
    "high_km",
    "measured_km",
    "estimated_km",
    "adjusted_km",
    "private_km",
    "included_km",
    "beyond_km",
    "charges",
    "amount",
    "currency",
    "odometer_start_km",
    "odometer_end_km",
    "cause",
    "log",
    "forecast_km",
    "link",
    "jobs",
]
DAY_COLUMNS = ["customer", "kind", "vehicle", "plate", "date", "km", "estimated_km"]


class Form(StrEnum):
    JSON = "json"
    CSV = "csv"
    XLSX = "xlsx"
    PDF = "pdf"


def write(out: IO[bytes], form: Form, statements: list[Statement], language: Language | None, font: str | None) -> None:
    """Write the statements as one file. JSON holds only the first of them.

    With no language, each statement of a PDF is in its customer's, and the other forms are in English.
    """
    if form is Form.JSON:
        out.write(msgspec.json.format(msgspec.json.encode(in_language(statements[0], language))) + b"\n")
    elif form is Form.PDF:
        from mileage.billing import pdf  # slow to import

        pdf.write(out, statements, language, font)
    elif form is Form.CSV:
        text = io.TextIOWrapper(out, "utf-8-sig", newline="")
        export.write_csv(text, LINE_COLUMNS, line_rows(statements), language or Language.ENGLISH)
        text.detach()  # so that `out` stays open
    else:
        sheets: list[export.Sheet] = [
            ("Lines", LINE_COLUMNS, line_rows(statements)),
            ("Totals", SUMMARY_COLUMNS, map(summary, statements)),
            ("Days", DAY_COLUMNS, _day_rows(statements)),
        ]
        export.write_sheets(out, sheets, language or Language.ENGLISH)


def in_language(statement: Statement, language: Language | None) -> Statement:
    """Give a copy for JSON with its causes translated. Names and kinds stay as programs expect them."""
    reader = Reader(language or Language.ENGLISH)
    lines = [msgspec.structs.replace(line, cause=reader.worded(cause_of(line))) for line in statement.lines]
    return msgspec.structs.replace(statement, lines=lines)


def file_name(statement: Statement) -> str:
    """Give the name of the statement's file, without its ending."""
    if statement.closed:
        return export.file_name(statement.month, statement.customer)
    return export.file_name(statement.month, statement.customer, "draft")


def summary(statement: Statement) -> dict[str, Any]:
    """Give the statement as one row of `SUMMARY_COLUMNS`."""
    adjustments = [line for line in statement.lines if line.kind == "adjustment"]
    return {
        "month": statement.month,
        "customer": statement.customer,
        "closed": statement.closed,
        "vehicles": len({line.vehicle for line in statement.lines}),
        "total_km": statement.total_km,
        "included_km": statement.included_km,
        "adjustment_km": round(sum((line.km for line in adjustments), 0.0), 3),
        "total_amount": statement.total_amount,
        "currency": statement.currency,
        "forecast_km": statement.forecast_km,
        "forecast_amount": statement.forecast_amount,
    }


def line_rows(statements: Iterable[Statement]) -> Iterator[dict[str, Any]]:
    """Give each line as a row that has at least the `LINE_COLUMNS`, with its lists joined into text."""
    for statement in statements:
        for line in statement.lines:
            yield msgspec.structs.asdict(line) | {
                "statement": statement.month,
                "customer": statement.customer,
                "reference": statement.reference,
                "closed": statement.closed,
                "currency": statement.currency,
                "from": line.start,
                "charges": "; ".join(charge_texts(line)),
                "cause": cause_of(line),
                "log": " ".join(map(str, line.log)),
                "jobs": "; ".join(job_texts(line)),
            }


def job_texts(line: Line) -> list[str]:
    """Word each of the line's jobs with its km, such as "A-17 (12.500)"."""
    return [f"{job.id} ({job.km:.3f})" for job in line.jobs]


def charge_texts(line: Line, thousands: str = "") -> list[str]:
    """Word each of the line's charges with its km, its price and its zone. `thousands` separates the km's digits."""
    texts = []
    for charge in line.charges:
        text = f"{charge.km:{thousands}.3f} × {charge.per_km}"
        texts.append(f"{text} ({charge.zone})" if charge.zone else text)
    return texts


def _day_rows(statements: Iterable[Statement]) -> Iterator[dict[str, Any]]:
    for statement in statements:
        for line in statement.lines:
            for day in line.days:
                yield {
                    "customer": statement.customer,
                    "kind": line.kind,
                    "vehicle": line.vehicle,
                    "plate": line.plate,
                    "date": str(day.date),
                    "km": day.km,
                    "estimated_km": day.estimated_km,
                }

"""Documents as files. CSV and xlsx have a row for each line."""

import io
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import IO, Any

import msgspec

from mileage.billing import links, logos, reasons
from mileage.billing.statement import Difference, Line, Statement, cause_of
from mileage.core.messages import SPACE, Message, joined
from mileage.core.wording import Language, Reader
from mileage.days.store import Store
from mileage.db.database import snapshot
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
    "number",
    "kind",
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
    "number",
    "contract",
    "reason",
    "adjusts",
    "billed_on",
    "differences",
    "odometer_start_estimated",
    "odometer_end_estimated",
    "shared_km",
    "waived_km",
    "carried_km",
    "term_km",
    "months",
    "per_month",
]
DAY_COLUMNS = ["customer", "kind", "vehicle", "plate", "date", "km", "estimated_km"]


class Form(StrEnum):
    JSON = "json"
    CSV = "csv"
    XLSX = "xlsx"
    PDF = "pdf"


def write(out: IO[bytes], form: Form, statements: list[Statement], language: Language | None, store: Store) -> None:
    """Write the statements as one file. JSON holds only the first of them.

    With no language, each statement of a PDF is in its customer's, and the other forms are in English.
    """
    if form is Form.JSON:
        out.write(msgspec.json.format(msgspec.json.encode(in_language(statements[0], language))) + b"\n")
        return
    statements = [links.made_whole(each, store.settings) for each in statements]
    if form is Form.PDF:
        from mileage.billing import pdf  # slow to import

        pdf.write(out, statements, language, store.settings, _logos_of(store, statements))
    elif form is Form.CSV:
        text = io.TextIOWrapper(out, "utf-8-sig", newline="")
        export.write_csv(text, _line_columns(language), line_rows(statements), language or Language.ENGLISH)
        text.detach()  # so that `out` stays open
    else:
        sheets: list[export.Sheet] = [
            ("Lines", _line_columns(language), line_rows(statements)),
            ("Totals", SUMMARY_COLUMNS, map(summary, statements)),
            ("Days", DAY_COLUMNS, _day_rows(statements)),
        ]
        export.write_sheets(out, sheets, language or Language.ENGLISH)


def in_language(statement: Statement, language: Language | None) -> Statement:
    """Give a copy for JSON with its causes and differences translated. Names and kinds stay as programs expect them."""
    reader = Reader(language or Language.ENGLISH)
    lines = []
    for line in statement.lines:
        differences = [Difference(reader.worded(reasons.from_text(each.reason)), each.km) for each in line.differences]
        lines.append(msgspec.structs.replace(line, cause=reader.worded(cause_of(line)), differences=differences))
    return msgspec.structs.replace(statement, lines=lines)


def file_name(statement: Statement) -> str:
    """Give the name of the document's file, without its ending.

    Any but a period's first statement has its number after a comma, which no customer's name can bring.
    """
    if not statement.closed:
        return export.file_name(statement.month, statement.customer, "draft")
    name = export.file_name(statement.month, statement.customer)
    if statement.kind == "final":
        return f"{name}, final {statement.number}"
    if statement.kind == "credit_note":
        return f"{name}, credit note {statement.number}"
    if statement.replaces is not None:
        return f"{name}, corrected {statement.number}"
    return name


def summary(statement: Statement) -> dict[str, Any]:
    """Give the statement as one row of `SUMMARY_COLUMNS`."""
    adjustments = [line for line in statement.lines if line.kind == "adjustment"]
    return {
        "month": statement.month,
        "customer": statement.customer,
        "closed": statement.closed,
        "vehicles": len({line.vehicle for line in statement.lines if line.vehicle}),
        "total_km": statement.total_km,
        "included_km": statement.included_km,
        "adjustment_km": round(sum((line.km for line in adjustments), 0.0), 3),
        "total_amount": statement.total_amount,
        "currency": statement.currency,
        "forecast_km": statement.forecast_km,
        "forecast_amount": statement.forecast_amount,
        "number": statement.number,
        "kind": statement.kind,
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
                "number": statement.number,
                "stated_reason": line.reason,
                "differences": _differences(line),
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


def _line_columns(language: Language | None) -> list[str]:
    """The Chinese for `reason` is also that for `cause`, so there it goes by a name that has its own."""
    if language is not Language.CHINESE:
        return LINE_COLUMNS
    return ["stated_reason" if name == "reason" else name for name in LINE_COLUMNS]


def _differences(line: Line) -> Message:
    """Such as "adjusted by hand -4.000; rounding +0.001"."""
    return joined(joined([reasons.from_text(each.reason), f"{each.km:+.3f}"], SPACE) for each in line.differences)


def _logos_of(store: Store, statements: list[Statement]) -> dict[str, bytes]:
    digests = {each.issuer.logo for each in statements if each.issuer and each.issuer.logo}
    if not digests:
        return {}
    with snapshot(store.engine) as connection:
        return logos.read(connection, digests)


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

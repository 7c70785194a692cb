"""Statements as files. CSV and xlsx have a row for each line, which is what an accounting system takes."""

import io
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import IO, Any

import msgspec

from mileage.billing.statement import Line, Statement
from mileage.core.wording import Language
from mileage.reports import export

SUMMARY_COLUMNS = [
    *("month", "customer", "closed", "vehicles", "total_km", "included_km", "adjustment_km", "total_amount"),
    *("currency", "forecast_km", "forecast_amount"),
]
LINE_COLUMNS = [
    *("statement", "customer", "reference", "closed", "kind", "month", "vehicle", "plate", "from", "until", "plan"),
    *("km", "measured_km", "estimated_km", "adjusted_km", "private_km", "included_km", "beyond_km", "charges"),
    *("amount", "currency", "odometer_start_km", "odometer_end_km", "cause", "log", "forecast_km", "link", "jobs"),
]
DAY_COLUMNS = ["customer", "kind", "vehicle", "plate", "date", "km", "estimated_km"]


class Form(StrEnum):
    JSON = "json"
    CSV = "csv"
    XLSX = "xlsx"
    PDF = "pdf"


def write(out: IO[bytes], form: Form, statements: list[Statement], language: Language | None, font: str | None) -> None:
    """With no language, a PDF is in its customer's, and the others in English. JSON is the first statement."""
    if form is Form.JSON:
        out.write(msgspec.json.format(msgspec.json.encode(in_language(statements[0], language))) + b"\n")
    elif form is Form.PDF:
        from mileage.billing import pdf  # slow to import

        pdf.write(out, statements, language, font)
    elif form is Form.CSV:
        text = io.TextIOWrapper(out, "utf-8-sig", newline="")
        export.write_csv(text, LINE_COLUMNS, line_rows(statements), language or Language.ENGLISH)
        text.detach()
    else:
        sheets: list[export.Sheet] = [
            ("Lines", LINE_COLUMNS, line_rows(statements)),
            ("Totals", SUMMARY_COLUMNS, map(summary, statements)),
            ("Days", DAY_COLUMNS, _day_rows(statements)),
        ]
        export.write_sheets(out, sheets, language or Language.ENGLISH)


def in_language(statement: Statement, language: Language | None) -> Statement:
    """For JSON, whose names and kinds stay as programs expect them."""
    lines = [
        msgspec.structs.replace(line, cause=(language or Language.ENGLISH).t(line.cause)) for line in statement.lines
    ]
    return msgspec.structs.replace(statement, lines=lines)


def file_name(statement: Statement) -> str:
    """Without its ending."""
    return export.file_name(statement.month, statement.customer, *["draft"] * (not statement.closed))


def summary(statement: Statement) -> dict[str, Any]:
    adjustment_km = round(sum((line.km for line in statement.lines if line.kind == "adjustment"), 0.0), 3)
    own = {"vehicles": len({line.vehicle for line in statement.lines}), "adjustment_km": adjustment_km}
    return {name: own[name] if name in own else getattr(statement, name) for name in SUMMARY_COLUMNS}


def line_rows(statements: Iterable[Statement]) -> Iterator[dict[str, Any]]:
    for each in statements:
        whole = {"statement": each.month} | {
            name: getattr(each, name) for name in ("customer", "reference", "closed", "currency")
        }
        for line in each.lines:
            told = {"from": line.start, "charges": "; ".join(charges(line)), "log": " ".join(map(str, line.log))}
            yield msgspec.structs.asdict(line) | whole | told | {"jobs": "; ".join(jobs(line))}


def jobs(line: Line) -> list[str]:
    return [f"{each.id} ({each.km:.3f})" for each in line.jobs]


def charges(line: Line, thousands: str = "") -> list[str]:
    return [f"{each.km:{thousands}.3f} × {each.per_km}" + f" ({each.zone})" * bool(each.zone) for each in line.charges]


def _day_rows(statements: Iterable[Statement]) -> Iterator[dict[str, Any]]:
    for each in statements:
        for line in each.lines:
            for day in line.days:
                values = each.customer, line.kind, line.vehicle, line.plate, str(day.date), day.km, day.estimated_km
                yield dict(zip(DAY_COLUMNS, values, strict=True))

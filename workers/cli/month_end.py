"""Commands for reviewing and closing a month, and for its statements."""

import io
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from mileage.billing import closing, documents
from mileage.billing import review as findings
from mileage.billing.months import Month
from mileage.billing.statement import Statement
from mileage.errors import MileageError
from mileage.wording import Language, counted
from workers import runtime
from workers.cli.billing import OneCustomer, billing, tell
from workers.cli.corrections import NeededReason, OneVehicle
from workers.cli.listings import AnyForm, Listing, Output
from workers.cli.options import Reason, Vehicle
from workers.cli.output import say, show

TypedMonth = Annotated[str, typer.Argument(metavar="YYYY-MM")]
LINE_COLUMNS = ["kind", "vehicle", "from", "until", "km", "estimated_km", "included_km", "charges", "amount", "cause"]


class StatementFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    XLSX = "xlsx"
    PDF = "pdf"


def review(
    month: TypedMonth,
    vehicle: OneVehicle = None,
    accepted: Annotated[bool, typer.Option("--accepted", help="Also those that were accepted.")] = False,
    form: AnyForm = None,
    output: Output = None,
) -> None:
    """List what needs a person before a month is closed, the largest km first."""
    listing, rows = Listing(findings.COLUMNS, form, output), billing().review(month, vehicle=vehicle, accepted=accepted)
    listing.write(rows, [*findings.COLUMNS[:6], *["accepted"] * accepted, "detail"])
    if left := sum(row["accepted"] is None for row in rows):
        sys.stdout.flush()
        say(f"{counted(left, 'finding')} open. Mend each, or run `mileage accept VEHICLE DATE --reason TEXT`.")
    else:
        say("Nothing is open.")


def accept(
    vehicle: Vehicle,
    day: Annotated[str, typer.Argument(metavar="DATE", help="A day of the finding, or YYYY-MM for all of a month's.")],
    reason: NeededReason,
    kind: Annotated[findings.Kind | None, typer.Option(case_sensitive=False, help="Only of this kind.")] = None,
) -> None:
    """Say that what `review` lists for a vehicle's day may be billed as it stands."""
    tell("Accepted", billing().accept(vehicle, day, reason=reason, kind=kind))


def close(
    month: TypedMonth,
    force: Annotated[
        bool, typer.Option("--force", help="Go on although `review` lists something in this month.")
    ] = False,
    reason: Reason = "",
) -> None:
    """Issue a month's statements. They never change afterwards."""
    if runtime.settings().kafka_bootstrap_servers:
        from workers.bridge import restored

        restored.check_before_a_close(runtime.store().engine, runtime.settings())
    done = billing().close(month, force=force, reason=reason)
    if done["id"] is None:
        return print(f"{done['month']} is closed already, and nothing was issued.")
    print(
        f"Closed {done['month']} with {counted(done['statements'], 'statement')}, as line {done['id']} of the log.",
        flush=True,
    )
    if done["unassigned_km"]:
        say(f"{done['unassigned_km']:.3f} km are assigned to nobody.")
    return say(f"`mileage statement {done['month']} --format pdf --output FOLDER` writes them.")


def statement(
    month: TypedMonth,
    customer: OneCustomer = None,
    form: Annotated[StatementFormat | None, typer.Option("--format", case_sensitive=False)] = None,
    language: Annotated[str | None, typer.Option(metavar="en|zh", help="Default: for a PDF, the customer's.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file, or a folder for a file for each customer.")
    ] = None,
) -> None:
    """A month's statements, or before it is closed their drafts with a forecast."""
    store, wanted = runtime.store(), None if language is None else Language.read(language)
    ending = output.suffix.lower().removeprefix(".") if output and not output.is_dir() else ""
    in_folder = output is not None and (output.is_dir() or not ending)
    if not form and ending and ending not in list(documents.Form):
        raise MileageError(f"{output} does not end in .json, .csv, .xlsx or .pdf: give --format")
    form = form or StatementFormat(ending or ("pdf" if output else "table"))
    if form is StatementFormat.TABLE and output:
        raise MileageError("a table cannot go to a file: choose json, csv, xlsx or pdf")
    if form in (StatementFormat.XLSX, StatementFormat.PDF) and not output and sys.stdout.isatty():
        raise MileageError(f"{form} needs a file: give --output FILE.{form}")
    found = closing.read(store, Month.read(month), None if customer is None else closing.customer_key(store, customer))
    if form is StatementFormat.TABLE:
        return _show(list(found), customer is None)
    if form is StatementFormat.PDF:
        found = _with_font_advice(found, wanted)
    if output and in_folder:
        return _to_folder(output, documents.Form(form), found, wanted)
    data = _content(documents.Form(form), list(found), wanted, customer is None)
    if output:
        _save(output, data)
        return say(f"Wrote {output}.")
    sys.stdout.buffer.write(data.removeprefix("\ufeff".encode()))
    return None


def _with_font_advice(found: Iterable[Statement], language: Language | None) -> Iterator[Statement]:
    from mileage.billing import pdf  # slow to import

    is_settled = bool(pdf.font_file(runtime.settings().mileage_pdf_font))
    for each in found:
        names = each.name + each.address + "".join(line.plate + line.vehicle + line.plan for line in each.lines)
        if not is_settled and ((language or each.language) is Language.CHINESE or max(names) > "\u2e7f"):
            say(
                "No Chinese font is embedded, and some readers will show none: set MILEAGE_PDF_FONT to a TrueType file."
            )
            is_settled = True
        yield each


def _show(found: list[Statement], are_all: bool) -> None:
    if not are_all:
        rows = list(documents.line_rows(found))
        show(LINE_COLUMNS, [row | {end: row[end][:16].replace("T", " ") for end in ("from", "until")} for row in rows])
        print()
    drafts = any(not each.closed for each in found)
    show(documents.SUMMARY_COLUMNS[: None if drafts else -2], map(documents.summary, found))
    if not found:
        say("Nobody was assigned a vehicle in that month: see `mileage assignments`.")


def _content(form: documents.Form, found: list[Statement], language: Language | None, are_all: bool) -> bytes:
    if form is documents.Form.JSON and are_all:
        return msgspec.json.encode([documents.in_language(each, language) for each in found]) + b"\n"
    documents.write(data := io.BytesIO(), form, found, language, runtime.settings().mileage_pdf_font)
    return data.getvalue()


def _to_folder(folder: Path, form: documents.Form, found: Iterable[Statement], language: Language | None) -> None:
    names, drafts = Counter[str](), 0
    for each in found:
        names[(name := documents.file_name(each)).casefold()] += 1
        repeat, drafts = names[name.casefold()], drafts + (not each.closed)
        _save(folder / f"{name}{f' ({repeat})' * (repeat > 1)}.{form}", _content(form, [each], language, False))
    say(f"Wrote {counted(names.total(), 'draft' if drafts else 'statement')} to {folder}.")


def _save(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise MileageError(f"{path} cannot be written: {error.strerror}") from None

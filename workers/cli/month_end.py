"""Commands for closing a month, and for its statements."""

import codecs
import io
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from mileage.billing import documents, month_reports
from mileage.billing.issuers import NO_ISSUER
from mileage.billing.months import Month
from mileage.billing.statement import NO_RANGE, Statement
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.core.wording import Language
from workers import runtime
from workers.cli.billing import OneCustomer, ShownReason, billing
from workers.cli.listings import AnyForm, Listing, Output
from workers.cli.options import Reason
from workers.cli.output import printable, say, show

TypedMonth = Annotated[str, typer.Argument(metavar="YYYY-MM")]
AnyMonth = Annotated[str | None, typer.Argument(metavar="YYYY-MM")]
Force = Annotated[bool, typer.Option("--force", help="Go on although `review` lists something that it would bill.")]
LINE_COLUMNS = [
    "kind",
    "contract",
    "vehicle",
    "from",
    "until",
    "km",
    "low_km",
    "high_km",
    "estimated_km",
    "included_km",
    "charges",
    "amount",
    "cause",
    "reason",
]
WHERE_GIVEN = {"contract", "cause", "reason"}
"""The columns that a table has only if one of its lines fills them."""
FIRST_CJK_CHARACTER = "\u2e80"


class StatementFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    XLSX = "xlsx"
    PDF = "pdf"


def close(
    month: AnyMonth = None,
    customer: OneCustomer = None,
    contract: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="In the place of a month: one that has ended.")
    ] = None,
    force: Force = False,
    reason: Reason = "",
) -> None:
    """Issue a month's statements, one customer's, or a contract's final one. They never change afterwards."""
    if contract is not None and month is None and customer is None:
        _check_none_are_lost()
        _close_contract(contract, force, reason)
    elif month is not None and contract is None:
        _check_none_are_lost()
        _close_month(month, customer, force, reason)
    else:
        raise MileageError(Message("give either a month such as 2026-06, or --contract NUMBER"))


def reissue(
    reason: ShownReason,
    month: AnyMonth = None,
    customer: OneCustomer = None,
    number: Annotated[int | None, typer.Option(metavar="N", help="In the place of a month and a customer.")] = None,
    force: Force = False,
) -> None:
    """Cancel a statement with a credit note, and issue a corrected one. Mend the cause first."""
    _check_none_are_lost()
    if month is not None and customer is not None and number is None:
        done = billing().reissue(month, customer, reason=reason, force=force)
    elif month is None and customer is None and number is not None:
        done = billing().reissue_document(number, reason=reason, force=force)
    else:
        raise MileageError(Message("give either a month and --customer NAME, or --number N"))
    print(
        f"Credit note {done['credit_note']} cancels statement {done['cancelled']}, and statement {done['statement']} "
        f"replaces it, as line {done['id']} of the log."
    )


def documents_(
    month: AnyMonth = None, customer: OneCustomer = None, form: AnyForm = None, output: Output = None
) -> None:
    """List the issued statements, final statements and credit notes, by number."""
    Listing(month_reports.DOCUMENT_COLUMNS, form, output).write(billing().documents(month, customer=customer))


def statement(
    month: AnyMonth = None,
    customer: OneCustomer = None,
    number: Annotated[
        int | None, typer.Option(metavar="N", help="In the place of a month: any issued document.")
    ] = None,
    form: Annotated[StatementFormat | None, typer.Option("--format", case_sensitive=False)] = None,
    language: Annotated[str | None, typer.Option(metavar="en|zh", help="Default: for a PDF, the customer's.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file, or a folder for a file for each customer.")
    ] = None,
) -> None:
    """A month's statements, or before it is closed their drafts with a forecast."""
    store = runtime.store()
    wanted = None if language is None else Language.read(language)
    form = _statement_format(form, output)
    customer_key = None if customer is None else month_reports.customer_key(store, customer)
    found: Iterable[Statement]
    if month is not None and number is None:
        found = month_reports.statements(store, Month.read(month), customer_key)
    elif month is None and number is not None:
        found = [month_reports.document(store, number, customer_key)]
    else:
        raise MileageError(Message("give either a month such as 2026-06, or --number N"))
    are_all = customer is None and number is None
    if form is StatementFormat.TABLE:
        _show(list(found), are_all)
        return
    if form is StatementFormat.PDF:
        found = list(found)
        advise_on_the_font(found, wanted)
    if output and not _file_ending(output):
        _to_folder(output, documents.Form(form), found, wanted)
        return
    data = _content(documents.Form(form), list(found), wanted, are_all)
    if output:
        _save(output, data)
        say(f"Wrote {output}.")
    else:
        sys.stdout.buffer.write(data.removeprefix(codecs.BOM_UTF8))


def _check_none_are_lost() -> None:
    if runtime.settings().kafka_bootstrap_servers:
        from workers.bridge import restored

        restored.check_before_a_close(runtime.store().engine, runtime.settings())


def _close_month(month: str, customer: str | None, force: bool, reason: str) -> None:
    done = billing().close(month, customer=customer, force=force, reason=reason)
    closed = done["month"]
    if customer is not None:
        closed += f" for {customer}"
    elif not done["is_for_all"]:
        closed += " for the customers whose billing day has come"
    if done["id"] is None:
        print(f"{closed} is closed already, and nothing was issued.")
        return
    statements = counted(done["statements"], "statement")
    print(f"Closed {closed} with {statements}, as line {done['id']} of the log.", flush=True)
    if done["unassigned_km"]:
        say(f"{done['unassigned_km']:.3f} km are assigned to nobody.")
    if done["numbers"]:
        say(f"`mileage statement {done['month']} --format pdf --output FOLDER` writes them.")
        _advise_an_issuer()


def _close_contract(contract: str, force: bool, reason: str) -> None:
    done = billing().close_contract(contract, force=force, reason=reason)
    if done["id"] is None:
        print(f"All of {contract} has been billed already, and nothing was issued.")
        return
    (number,) = done["numbers"]
    print(f"Issued the final statement of {contract} as number {number}, and line {done['id']} of the log.", flush=True)
    say(f"`mileage statement --number {number} --output FILE.pdf` writes it.")
    _advise_an_issuer()


def _advise_an_issuer() -> None:
    if billing().issuer() is None:
        say(NO_ISSUER)


def _file_ending(output: Path) -> str:
    """Return "pdf" for `a.PDF`. It is empty for a folder, and any path with no ending is taken for one."""
    return "" if output.is_dir() else output.suffix.lower().removeprefix(".")


def _statement_format(form: StatementFormat | None, output: Path | None) -> StatementFormat:
    """Return the format that was given, or else the one that suits `output`. Refuses one that cannot go there."""
    if form is None:
        form = _format_for(output)
    if form is StatementFormat.TABLE and output:
        raise MileageError(Message("a table cannot go to a file: choose json, csv, xlsx or pdf"))
    if form in (StatementFormat.XLSX, StatementFormat.PDF) and not output and sys.stdout.isatty():
        raise MileageError(Message("{form} needs a file: give --output FILE.{form}", form=form))
    return form


def _format_for(output: Path | None) -> StatementFormat:
    if output is None:
        return StatementFormat.TABLE
    ending = _file_ending(output)
    if not ending:
        return StatementFormat.PDF
    if ending not in list(documents.Form):
        raise MileageError(Message("{output} does not end in .json, .csv, .xlsx or .pdf: give --format", output=output))
    return StatementFormat(ending)


def advise_on_the_font(found: Iterable[Statement], language: Language | None) -> None:
    """Warn if one has Chinese text for which there is no font."""
    from mileage.billing import pdf  # slow to import

    if not pdf.font_file(runtime.settings().mileage_pdf_font) and any(_has_chinese(each, language) for each in found):
        say("No Chinese font is embedded, and some readers will show none: set MILEAGE_PDF_FONT to a TrueType file.")


def _has_chinese(issued: Statement, language: Language | None) -> bool:
    if (language or issued.language) is Language.CHINESE:
        return True
    return max(msgspec.json.encode(issued).decode()) >= FIRST_CJK_CHARACTER


def _show(found: list[Statement], are_all: bool) -> None:
    """Print a summary of each statement, and for one customer's its lines before that."""
    if not are_all:
        rows = []
        for row in documents.line_rows(found):
            rows.append(row | {"from": _to_the_minute(row["from"]), "until": _to_the_minute(row["until"])})
        show([name for name in LINE_COLUMNS if name not in WHERE_GIVEN or any(row[name] for row in rows)], rows)
        for each in found:
            for sentence in _remarks(each):
                print(printable(sentence))
        lacks_a_range = any(row["kind"] == "distance" and row["low_km"] is None for row in rows)
        if lacks_a_range and found[0].kind != "credit_note":
            say(NO_RANGE)
        print()
    has_drafts = any(not each.closed for each in found)
    columns = [name for name in documents.SUMMARY_COLUMNS if has_drafts or not name.startswith("forecast_")]
    show(columns, map(documents.summary, found))
    if not found:
        say("Nobody was assigned a vehicle in that month: see `mileage assignments`.")


def _remarks(document: Statement) -> Iterator[str]:
    """What a table of its lines has no room for."""
    for line in document.lines:
        if line.differences:
            steps = "; ".join(f"{each.reason} {each.km:+.3f}" for each in line.differences)
            ends = f"{line.odometer_start_km:.3f} to {line.odometer_end_km:.3f}"
            yield f"{line.vehicle}: odometer {ends}; {steps}; billed {line.km:.3f} km."
    if document.cancels is not None:
        yield f"It cancels statement {document.cancels}: {document.reason}"
    if document.replaces is not None:
        yield f"It replaces statement {document.replaces}: {document.reason}"


def _to_the_minute(time: str) -> str:
    """Shorten 2024-05-01T10:30:00+08:00 to 2024-05-01 10:30."""
    return time[:16].replace("T", " ")


def _content(form: documents.Form, found: list[Statement], language: Language | None, are_all: bool) -> bytes:
    if form is documents.Form.JSON and are_all:
        return msgspec.json.encode([documents.in_language(each, language) for each in found]) + b"\n"
    data = io.BytesIO()
    documents.write(data, form, found, language, runtime.store())
    return data.getvalue()


def _to_folder(folder: Path, form: documents.Form, found: Iterable[Statement], language: Language | None) -> None:
    """Write a file for each statement. Names that are alike but for case are numbered: `Acme.pdf`, `ACME (2).pdf`."""
    uses = Counter[str]()
    has_drafts = False
    for each in found:
        name = documents.file_name(each)
        uses[name.casefold()] += 1
        use = uses[name.casefold()]
        if use > 1:
            name = f"{name} ({use})"
        if not each.closed:
            has_drafts = True
        _save(folder / f"{name}.{form}", _content(form, [each], language, are_all=False))
    written = counted(uses.total(), "draft") if has_drafts else counted(uses.total(), "statement")
    say(f"Wrote {written} to {folder}.")


def _save(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise MileageError(
            Message("{path} cannot be written: {strerror}", path=path, strerror=error.strerror)
        ) from None

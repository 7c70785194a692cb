"""What a PDF says around its lines: what it is, whom it is from and to, its notes, and the room for a seal."""

import io
from collections.abc import Iterator
from typing import Any

from reportlab.platypus import Flowable, Image, Paragraph, Table

from mileage.billing.pdf_text import (
    FIRST_CELL,
    LAST_CELL,
    RULE,
    SMALL_PRINT,
    TEXT_WIDTH,
    Faint,
    Typesetter,
    wall_time,
)
from mileage.billing.statement import NO_RANGE, Issuer, Statement
from mileage.core.messages import COMMA, SPACE, Message, joined

LOGO_WIDTH, LOGO_HEIGHT = 162, 51
TOTALS_WIDTH = 150
SEAL_SIDE = 128
"""45 mm, which holds a Chinese company's seal."""
CONTRACTS_NAMED = 8
"""At the top. Each line also names its own."""


def title(statement: Statement) -> Message:
    """Its kind, its month and its number, such as "Credit note 2026-06, no. 13"."""
    if not statement.closed:
        kind = Message("Draft distance statement")
    elif statement.kind == "final":
        kind = Message("Final statement")
    elif statement.kind == "credit_note":
        kind = Message("Credit note")
    elif statement.replaces is not None:
        kind = Message("Corrected distance statement")
    else:
        kind = Message("Distance statement")
    if statement.number is None:
        return joined([kind, statement.month], SPACE)
    return Message("{kind} {month}, no. {number}", kind=kind, month=statement.month, number=statement.number)


def top(setter: Typesetter, statement: Statement, logo_png: bytes | None) -> Iterator[Flowable]:
    logo: Flowable | str = ""
    if logo_png:
        logo = Image(io.BytesIO(logo_png), LOGO_WIDTH, LOGO_HEIGHT, kind="proportional")
    heading = setter.text(title(statement), size=18)
    yield _side_by_side([heading, logo], [TEXT_WIDTH - LOGO_WIDTH, LOGO_WIDTH])

    reference = Message("Reference {reference}", reference=statement.reference) if statement.reference else ""
    blocks = [_party(setter, Message("Issued to"), statement.name, statement.address, reference)]
    if statement.issuer:
        blocks.append(_issuer(setter, statement.issuer))
    blocks.append([setter.text(*_particulars(statement))])
    totals = [
        setter.text(f"{statement.total_amount:,} {statement.currency}", size=16, right=True),
        setter.right(Message("{km:,.3f} km", km=statement.total_km)),
    ]
    widths = [(TEXT_WIDTH - TOTALS_WIDTH) / len(blocks)] * len(blocks)
    yield _side_by_side([*blocks, totals], [*widths, TOTALS_WIDTH])
    if statement.reason:
        yield setter.text(Message("Reason: {reason}", reason=statement.reason))


def bottom(setter: Typesetter, statement: Statement) -> Flowable:
    issuer = statement.issuer
    paragraphs = list[Paragraph]()
    if statement.forecast_km is not None:
        forecast = Message(
            "Forecast for the month, without adjustments: {km:,.0f} km, {amount}",
            km=statement.forecast_km,
            amount=f"{statement.forecast_amount:,} {statement.currency}",
        )
        paragraphs.append(setter.text(forecast))
    if issuer and issuer.footer:
        paragraphs.append(setter.text(issuer.footer))
    for paragraph in paragraphs:
        paragraph.style.spaceAfter = 6
    digest = f"SHA-256 {statement.digest}" if statement.digest else ""
    paragraphs.append(setter.text(Faint(joined(_notes(statement), SPACE)), Faint(digest), size=SMALL_PRINT))
    if not (issuer and issuer.seal and statement.closed):
        return _side_by_side([paragraphs], [TEXT_WIDTH])
    label = setter.text(Faint(Message("The issuer's seal")), size=SMALL_PRINT)
    style: list[Any] = [("BOX", FIRST_CELL, LAST_CELL, 0.4, RULE), ("VALIGN", FIRST_CELL, LAST_CELL, "TOP")]
    seal = Table([[label]], SEAL_SIDE, SEAL_SIDE, style=style)
    return _side_by_side([paragraphs, seal], [TEXT_WIDTH - SEAL_SIDE, SEAL_SIDE])


def _side_by_side(cells: list[Any], widths: list[float]) -> Table:
    style: list[Any] = [
        ("VALIGN", FIRST_CELL, LAST_CELL, "TOP"),
        ("LEFTPADDING", FIRST_CELL, LAST_CELL, 0),
        ("RIGHTPADDING", FIRST_CELL, LAST_CELL, 14),
        ("RIGHTPADDING", LAST_CELL, LAST_CELL, 0),
        ("ALIGN", LAST_CELL, LAST_CELL, "RIGHT"),
    ]
    return Table([cells], widths, style=style, spaceAfter=4)


def _party(setter: Typesetter, role: Message, name: str, *details: str) -> list[Paragraph]:
    return [setter.text(Faint(role)), setter.text(name, size=11), setter.text(*details)]


def _issuer(setter: Typesetter, issuer: Issuer) -> list[Paragraph]:
    tax_number = Message("Tax number {number}", number=issuer.tax_number) if issuer.tax_number else ""
    return _party(setter, Message("Issued by"), issuer.name, issuer.address, issuer.email, issuer.phone, tax_number)


def _particulars(statement: Statement) -> Iterator[Message]:
    if statement.issued:
        yield Message("Issued {time}", time=wall_time(statement.issued))
    elif not statement.closed:
        yield Message("Not issued: these figures may change.")
    if statement.start:
        yield Message("Period {start} – {until}", start=wall_time(statement.start), until=wall_time(statement.until))
    contracts = list(dict.fromkeys(line.contract for line in statement.lines if line.contract))
    if len(contracts) > CONTRACTS_NAMED:
        yield Message("{count:,} contracts, named on their lines", count=len(contracts))
    elif len(contracts) > 1:
        yield Message("Contracts {contracts}", contracts=joined(contracts, COMMA))
    elif contract := statement.contract or "".join(contracts):
        yield Message("Contract {contract}", contract=contract)
    if statement.cancels is not None:
        yield Message("Cancels statement no. {number}", number=statement.cancels)
    if statement.replaces is not None:
        yield Message("Replaces statement no. {number}", number=statement.replaces)


def _notes(statement: Statement) -> Iterator[Message]:
    """Only those that bear on its lines."""
    lines = statement.lines
    distances = [line for line in lines if line.kind == "distance" and statement.kind != "credit_note"]
    yield Message("Times are in {zone}. A period includes its start, and not its end.", zone=statement.timezone)
    if any(line.shared_km for line in lines):
        yield Message(
            "Km that are split by time were measured by the odometer, while nothing was reported across the start "
            "or the end of a period. Only their split between the periods is estimated."
        )
    if any(line.estimated_km != line.shared_km for line in lines):
        yield Message("Estimated km were driven while nothing was reported.")
    if any(line.low_km is not None for line in distances):
        yield Message("The range below a distance holds the true km 19 times in 20.")
    if any(line.low_km is None for line in distances):
        yield NO_RANGE
    if any(line.odometer_start_km is not None or line.odometer_end_km is not None for line in distances):
        yield Message("Before a vehicle's first report and after its last, the odometer is that of the report.")
    if any(line.kind in ("waiver", "true_up") for line in lines):
        yield Message("Km in brackets are part of a distance, and are not counted again.")
    if distances:
        yield Message("Only km beyond those included are priced. Waived km and free private trips do not count.")
    if len(distances) > 1 and any(line.charges for line in distances):
        yield Message(
            "The lines of one contract, or of one pooled plan, share their included km. What they drive beyond that "
            "together falls on each in proportion to its km, even on one that is inside its own share."
        )
    yield Message("Amounts are before tax. This is not an invoice.")

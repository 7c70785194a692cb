"""A document's lines in a PDF: a table for each kind, and then the totals."""

from collections.abc import Iterator
from decimal import Decimal
from math import ceil, floor
from typing import Any, NamedTuple

from reportlab.platypus import Flowable, Paragraph, Table

from mileage.billing import pdf_days, reasons
from mileage.billing.documents import charge_texts
from mileage.billing.pdf_text import (
    BAND,
    FIRST_CELL,
    LAST_CELL,
    RULE,
    TEXT_WIDTH,
    Faint,
    Strong,
    Text,
    Typesetter,
    wall_time,
)
from mileage.billing.statement import Line, LineKind, Statement, cause_of
from mileage.core.messages import Message
from mileage.db.database import batched

LINES_IN_A_TABLE = 200
"""Splitting a table among pages takes time by the square of its length."""
TALL_CHARGES = 20
"""A line with more prices than this may not fit one page, and so may be split."""


class _Column(NamedTuple):
    title: str
    width: float
    is_right_aligned: bool = True


_FIXED_COLUMNS = [
    _Column(Message("Line"), 28, is_right_aligned=False),
    _Column(Message("Vehicle and contract"), 116, is_right_aligned=False),
    _Column(Message("Period"), 84, is_right_aligned=False),
    _Column("", 206, is_right_aligned=False),
    _Column(Message("km"), 82),
    _Column(Message("Included"), 62),
    _Column(Message("Plan, km × price"), 118),
]
_COLUMNS = [*_FIXED_COLUMNS, _Column(Message("Amount"), TEXT_WIDTH - sum(each.width for each in _FIXED_COLUMNS))]
_WIDTHS = [column.width for column in _COLUMNS]
_NARROW_CELLS = [("LEFTPADDING", FIRST_CELL, LAST_CELL, 3), ("RIGHTPADDING", FIRST_CELL, LAST_CELL, 3)]


class _Section(NamedTuple):
    title: Message
    kinds: tuple[LineKind, ...]


_SECTIONS = [
    _Section(Message("Distance"), ("distance", "waiver")),
    _Section(Message("Fees and minimums"), ("fee", "minimum")),
    _Section(Message("True-ups at the end of a term"), ("true_up",)),
    _Section(Message("Adjustments to earlier months"), ("adjustment",)),
    _Section(Message("Credits and charges"), ("credit",)),
]


class _Item(NamedTuple):
    """Words, with their km in the next column. Those that have km must fit one row of text, and come first."""

    words: str
    km: str = ""
    look: type[Faint] | type[Strong] | None = None

    def styled(self, text: str) -> Text:
        return self.look(text) if self.look else text


def tables(setter: Typesetter, statement: Statement, place: int) -> Iterator[Flowable]:
    """Each line has the number of its place in the document, whichever table it is in."""
    for section in _SECTIONS:
        numbered = [(number, line) for number, line in enumerate(statement.lines, 1) if line.kind in section.kinds]
        if not numbered:
            continue
        yield from setter.heading(section.title)
        for some in batched(numbered, LINES_IN_A_TABLE):
            rows = [_row(setter, line, number, place) for number, line in some]
            yield _table(setter, rows, may_split_rows=any(len(line.charges) > TALL_CHARGES for _, line in some))


def totals(setter: Typesetter, statement: Statement) -> Table:
    """The sum of all lines, below that of each table if there are several."""
    rows = list[list[Any]]()
    for title, kinds in _SECTIONS:
        lines = [line for line in statement.lines if line.kind in kinds]
        if len(lines) in (0, len(statement.lines)):
            continue
        km = sum(line.km for line in lines)
        amount = sum((line.amount for line in lines), Decimal(0))
        shown_km = f"{km:z,.3f}" if any(line.km for line in lines) else ""
        rows.append([setter.text(title), setter.right(shown_km), "", "", setter.right(f"{amount:,}")])
    total = [
        setter.text(Strong(Message("Total of all lines"))),
        setter.right(Strong(f"{statement.total_km:,.3f}")),
        setter.right(f"{statement.included_km:,.3f}"),
        setter.right(statement.currency),
        setter.right(Strong(f"{statement.total_amount:,}")),
    ]
    titles = [Message("km"), Message("Included"), "", Message("Amount")]
    rows.insert(0, ["", *(setter.right(Faint(title)) for title in titles)])
    widths = [sum(_WIDTHS[:4]), *_WIDTHS[4:]]
    style: list[Any] = [("BACKGROUND", FIRST_CELL, LAST_CELL, BAND), ("NOSPLIT", FIRST_CELL, LAST_CELL)]
    return Table([*rows, total], widths, style=style + _NARROW_CELLS, spaceBefore=10, spaceAfter=8)


def _table(setter: Typesetter, rows: list[list[Paragraph]], may_split_rows: bool) -> Table:
    titles = [setter.text(Faint(each.title), right=each.is_right_aligned) for each in _COLUMNS]
    style: list[Any] = [("VALIGN", FIRST_CELL, LAST_CELL, "TOP"), ("LINEBELOW", FIRST_CELL, LAST_CELL, 0.4, RULE)]
    return Table([titles, *rows], _WIDTHS, style=style + _NARROW_CELLS, repeatRows=1, splitInRow=may_split_rows)


def _row(setter: Typesetter, line: Line, number: int, place: int) -> list[Paragraph]:
    """One cell for each of the `_COLUMNS`. An adjustment's figures are changes, so they get a sign."""
    sign = "+" if line.kind == "adjustment" else ""
    items = [*_items(line), *map(_Item, _causes(line))]
    contract = Faint(Message("Contract {contract}", contract=line.contract) if line.contract else "")
    to_days = "#" + pdf_days.anchor_of(place, number) if line.days else ""
    included = f"{line.included_km:{sign},.3f}" if line.included_km or line.kind == "distance" else ""
    sign_of_amount = sign if line.amount else ""
    amount = "" if line.kind == "waiver" else f"{line.amount:{sign_of_amount},}"
    return [
        setter.text(Faint(str(number))),
        setter.text(line.plate, line.vehicle, contract, link=to_days),
        setter.text(wall_time(line.start), wall_time(line.until)),
        setter.text(*(item.styled(item.words) for item in items)),
        setter.right(*(item.styled(item.km) for item in items)),
        setter.right(included),
        setter.right(line.plan, *charge_texts(line, ","), _price_by_time(line)),
        setter.right(amount),
    ]


def _items(line: Line) -> Iterator[_Item]:
    if line.kind == "distance":
        yield from _reconciliation(line)
        yield _Item(Message("Distance"), f"{line.km:,.3f}", Strong)
        yield from _parts_of_distance(line)
        yield from _allowance(line)
    elif line.kind == "waiver":
        yield _Item(Message("Waived, and so not charged"), f"({line.waived_km:,.3f})")
    elif line.kind == "fee":
        yield _Item(Message("Fee"))
    elif line.kind == "minimum":
        yield _Item(Message("The minimum, less the contract's fee and km"))
    elif line.kind == "true_up":
        if line.cause:
            yield _Item(Message("Change of the km that count in the term"), f"({line.term_km:+,.3f})")
        else:
            yield _Item(Message("The km that count in the whole term"), f"({line.term_km:,.3f})")
    elif line.kind == "credit" and line.cause:
        yield _Item(Message("An earlier credit or charge, taken back"))
    elif line.kind == "credit":
        yield _Item(Message("In your favour") if line.amount < 0 else Message("A further charge"))
    elif line.adjusts == "fee":
        yield _Item(Message("Change of the fee"))
    elif line.adjusts == "minimum":
        yield _Item(Message("Change of what the minimum adds"))
    else:
        if line.km:
            yield _Item(Message("Change of the distance"), f"{line.km:+,.3f}", Strong)
        else:
            yield _Item(Message("The same distance, priced again"), "0.000")
        yield from _changes_in_what_counts(line)


def _reconciliation(line: Line) -> Iterator[_Item]:
    """The odometer at both ends, and then what leads from its rise to the distance."""
    start_km = line.odometer_start_km
    end_km = line.odometer_end_km
    if start_km is not None:
        is_estimated = line.odometer_start_estimated
        words = Message("Odometer at the start, estimated") if is_estimated else Message("Odometer at the start")
        yield _Item(words, f"{start_km:,.3f}")
    if end_km is not None:
        is_estimated = line.odometer_end_estimated
        words = Message("Odometer at the end, estimated") if is_estimated else Message("Odometer at the end")
        yield _Item(words, f"{end_km:,.3f}")
    if line.differences and start_km is not None and end_km is not None:
        yield _Item(Message("The end less the start"), f"{end_km - start_km:z,.3f}")
    for difference in line.differences:
        yield _Item(reasons.from_text(difference.reason), f"{difference.km:+,.3f}")


def _parts_of_distance(line: Line) -> Iterator[_Item]:
    """What the km are made of, unless they are all plainly measured."""
    if line.low_km is not None and line.high_km:
        yield _Item(Message("range"), _range(line.low_km, line.high_km), Faint)
    parts = [
        (Message("of which measured, and split by time"), line.shared_km),
        (Message("of which estimated"), round(line.estimated_km - line.shared_km, 3)),
        (Message("of which adjusted"), line.adjusted_km),
        (Message("of which private, and free"), line.private_km),
        (Message("of which waived"), line.waived_km),
    ]
    for words, km in parts:
        if km:
            yield _Item(words, f"{km:,.3f}", Faint)


def _changes_in_what_counts(line: Line) -> Iterator[_Item]:
    """These may go the other way than the distance, and so are no parts of its change."""
    if line.private_km:
        yield _Item(Message("change of the private km"), f"{line.private_km:+,.3f}", Faint)
    if line.waived_km:
        yield _Item(Message("change of the waived km"), f"{line.waived_km:+,.3f}", Faint)


def _range(low_km: float, high_km: float) -> str:
    """Its two ends, rounded outwards to a tenth."""
    low_tenths = floor(round(low_km * 1000) / 100)
    high_tenths = ceil(round(high_km * 1000) / 100)
    return f"{low_tenths / 10:,.1f}–{high_tenths / 10:,.1f}"


def _allowance(line: Line) -> Iterator[_Item]:
    if line.carried_km > 0:
        yield _Item(Message("allowance left from earlier months"), f"{line.carried_km:,.3f}", Faint)
    elif line.carried_km < 0:
        yield _Item(Message("beyond the allowance in earlier months"), f"{-line.carried_km:,.3f}", Faint)
    if line.allowance == "term":
        yield _Item(Message("The km are priced when the contract ends."), look=Faint)


def _causes(line: Line) -> Iterator[str]:
    """The line's free text, which may take any number of rows."""
    if line.reason:
        yield line.reason
    if line.billed_on is not None:
        yield Message("{month}: offsets what document {number} has for it", month=line.month, number=line.billed_on)
    elif line.cause:
        yield Message("{month}: {cause}", month=line.month, cause=cause_of(line))


def _price_by_time(line: Line) -> str:
    if line.months is None or line.per_month is None:
        return ""
    months = f"{line.months:.6f}".rstrip("0").removesuffix(".")
    return Message("{months} × {price:,} a month", months=months, price=line.per_month)

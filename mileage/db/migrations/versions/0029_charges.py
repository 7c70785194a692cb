"""The issued documents' charges, for accounting systems. Those of earlier releases' statements are worked out here."""

import datetime as dt
import json
import zlib
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import sqlalchemy as sa
from alembic import op

from mileage.db.migrations.steps import create_table, create_view

revision = "0029"
down_revision = "0028"

Row = dict[str, Any]
DAMAGE = (ValueError, LookupError, TypeError, ArithmeticError, zlib.error)
ROWS_AT_ONCE = 100

QUERY = """
SELECT c.number, c.item, d.kind AS document, DATE(SUBSTR(d.issued, 1, 10)) AS date, d.month, d.cancels,
  c.customer, c.name, c.reference, c.contract, c.vehicle, c.kind, c.description,
  CAST(c.quantity AS DECIMAL(24, 6)) AS quantity, c.unit, CAST(c.unit_price AS DECIMAL(24, 6)) AS unit_price,
  CAST(c.amount AS DECIMAL(24, 4)) AS amount, d.currency
FROM mileage_document_charge c JOIN mileage_document d ON d.number = c.number
"""
WORDS = {
    "en": {
        "distance": "Distance",
        "zone": "{charge} in {zone}",
        "adjustment": "{charge}, adjusted",
        "dated": "{charge}, {first} to {last}",
    },
    "zh": {
        "distance": "里程",
        "zone": "{charge}（{zone}）",
        "adjustment": "{charge}调整",
        "dated": "{charge}，{first} 至 {last}",
    },
}


def upgrade() -> None:
    create_table(
        "mileage_document_charge",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("item", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("customer", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("reference", sa.String(100), nullable=False),
        sa.Column("contract", sa.String(128), nullable=False),
        sa.Column("vehicle", sa.String(64), nullable=False),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("quantity", sa.String(32), nullable=False),
        sa.Column("unit", sa.String(8), nullable=False),
        sa.Column("unit_price", sa.String(32), nullable=False),
        sa.Column("amount", sa.String(32), nullable=False),
    )
    for number in op.get_bind().scalars(sa.text("SELECT number FROM mileage_document ORDER BY number")).all():
        _fill_in(number)
    create_view("mileage_charges", QUERY)


def _fill_in(number: int) -> None:
    """Replace whatever a run that crashed has left of a statement's rows. A damaged statement gets none."""
    connection = op.get_bind()
    query = sa.text("SELECT data FROM mileage_document_part WHERE number = :number ORDER BY start")
    data = b"".join(connection.scalars(query, {"number": number}))
    try:
        statement = json.loads(zlib.decompress(data[1:]))
        if "kind" in statement:  # it is no earlier release's, and was issued with its rows
            return
        rows = [{"number": number, "item": item} | row for item, row in enumerate(_rows(statement), 1)]
    except DAMAGE:
        return
    connection.execute(sa.text("DELETE FROM mileage_document_charge WHERE number = :number"), {"number": number})
    for start in range(0, len(rows), ROWS_AT_ONCE):
        table = sa.table("mileage_document_charge", *map(sa.column, rows[0]))
        connection.execute(table.insert(), rows[start : start + ROWS_AT_ONCE])


def _rows(statement: Row) -> Iterator[Row]:
    """Earlier releases' lines are distances and their adjustments, and name no contract."""
    for line in statement["lines"]:
        for part in _parts(line):
            yield {
                "customer": statement["customer"],
                "name": statement["name"],
                "reference": statement["reference"],
                "contract": "",
                "vehicle": line["vehicle"],
                "kind": line["kind"],
                "description": _described(line, part["zone"], WORDS[statement["language"]]),
                "quantity": str(part["quantity"]),
                "unit": part["unit"],
                "unit_price": str(part["unit_price"]),
                "amount": str(part["amount"]),
            }


def _parts(line: Row) -> list[Row]:
    """Give one for each price. The largest takes what rounding each leaves over of the line's amount."""
    amount = Decimal(line["amount"])
    if not amount:
        return []
    parts = list[Row]()
    for charge in line["charges"]:
        km = Decimal(f"{charge['km']:.3f}")
        if per_km := Decimal(charge["per_km"]):
            cost = (km * per_km).quantize(amount, ROUND_HALF_UP)
            parts.append({"quantity": km, "unit": "km", "unit_price": per_km, "amount": cost, "zone": charge["zone"]})
    if not parts:
        sign = 1 if amount > 0 else -1
        return [{"quantity": sign, "unit": "each", "unit_price": abs(amount), "amount": amount, "zone": ""}]
    left_over = amount - sum(part["amount"] for part in parts)
    largest = max(parts, key=lambda part: abs(part["amount"]))
    largest["amount"] += left_over
    return [part for part in parts if part["amount"]]


def _described(line: Row, zone: str, words: dict[str, str]) -> str:
    what = words["distance"]
    if zone:
        what = words["zone"].format(charge=what, zone=zone)
    if line["kind"] == "adjustment":
        what = words["adjustment"].format(charge=what)
    first = dt.datetime.fromisoformat(line["from"])
    last = dt.datetime.fromisoformat(line["until"]) - dt.timedelta(milliseconds=1)
    return words["dated"].format(charge=what, first=first.date(), last=last.date())

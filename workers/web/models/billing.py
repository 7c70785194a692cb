"""Replies about customers, plans, contracts, closes and charges."""

from typing import Annotated, Literal

from pydantic import Field

from mileage.billing.statement import DocumentKind, LineKind
from workers.web.models.fields import (
    Count,
    Currency,
    Customer,
    Date,
    Id,
    Items,
    Key,
    Km,
    Model,
    Moment,
    Money,
    Month,
    Time,
)

PlanName = Annotated[str, Field(examples=["Standard"])]
ContractNumber = Annotated[str, Field(description="A contract's number, or empty.", examples=["L-2026-014"])]
DocumentNumber = Annotated[int, Field(description="A document's number.", examples=[17])]


class Plan(Model):
    plan: PlanName
    start: Moment = Field(alias="from")
    included_km: Km
    per_km: Money
    currency: Currency
    tiers: dict[str, Money] = Field(examples=[{"2000": "0.30"}])
    pooled: bool
    zones: dict[str, Money] = Field(examples=[{"City": "0.50"}])
    private_free: bool
    fee: Money
    minimum: Money
    allowance: Literal["monthly", "rollover", "term"]


class CustomerRow(Model):
    customer: Customer
    name: str = Field(examples=["North Haulage Ltd"])
    reference: str = Field(examples=["D-1042"])
    address: str = Field(examples=["1 Quay Road"])
    language: Literal["en", "zh", ""]
    billing_day: int = Field(examples=[26])
    email: str = Field(examples=["ap@example.com"])


class Assignment(Model):
    vehicle: Key
    customer: Customer
    start: Moment = Field(alias="from")
    until: Moment
    plan: PlanName
    contract: ContractNumber


class Contract(Model):
    contract: ContractNumber = Field(description="Its number. With none, its vehicle and its start.")
    customer: Customer
    start: Moment = Field(alias="from")
    until: Moment
    vehicles: list[Key]
    plans: list[PlanName]


class Waiver(Model):
    id: Id = Field(description="Its line in the log. It has a row for each customer that has the vehicle in it.")
    vehicle: Key
    customer: Customer = Field(description="Empty if nobody has the vehicle.")
    start: Moment = Field(alias="from")
    until: Moment
    reason: str = Field(examples=["workshop"])
    billed: bool = Field(description="Whether documents cover all of the customer's time in it.")
    billed_km: Km = Field(description="What documents have waived so far.")


class Credit(Model):
    id: Id = Field(description="Its line in the log.")
    customer: Customer
    amount: Money = Field(description="A negative one is a charge.")
    currency: Currency
    reason: str = Field(examples=["late delivery"])
    billed: bool = Field(description="Whether it is on a document.")


class Document(Model):
    number: DocumentNumber
    kind: DocumentKind
    month: Month
    customer: Customer
    contract: ContractNumber = Field(description="Of a final statement.")
    issued: Time
    total_amount: Money
    currency: Currency
    cancels: DocumentNumber | None = Field(description="Of a credit note, the statement that it cancels.")
    replaces: DocumentNumber | None = Field(description="Of a corrected statement, the one that was cancelled.")
    cancelled_by: DocumentNumber | None = Field(description="The credit note that has cancelled it.")
    status: Literal[
        "issued", "mail_waiting", "mail_in_doubt", "mail_failed", "mailed", "confirmed", "disputed", "cancelled"
    ]
    mailed: Time | None = Field(description="When the mail server first took it.")
    confirmed: Time | None


class Closed(Model):
    id: Id | None = Field(description="Its line in the log; null if the month was closed already.")
    month: Month
    statements: Count
    numbers: list[DocumentNumber]
    is_for_all: bool = Field(description="False if only some customers, or one contract, were billed.")
    forced: Count = Field(description="The findings that were still open.")
    unassigned_km: Km


class Reissued(Model):
    id: Id = Field(description="Its line in the log.")
    month: Month
    cancelled: DocumentNumber
    credit_note: DocumentNumber
    statement: DocumentNumber


class ChargeRow(Model):
    number: DocumentNumber
    item: int = Field(description="Its place among the document's charges, from 1.", examples=[1])
    document: DocumentKind
    date: Date = Field(description="The day on which the document was issued.")
    month: Month
    cancels: DocumentNumber | None = Field(description="Of a credit note, the statement that it cancels.")
    customer: Customer
    name: str = Field(examples=["North Haulage Ltd"])
    reference: str = Field(examples=["D-1042"])
    contract: ContractNumber
    vehicle: Key
    kind: LineKind
    description: str = Field(examples=["Distance, 2026-06-01 to 2026-06-30"])
    quantity: float = Field(description="Negative where money is given back.", examples=[128.406])
    unit: Literal["km", "month", "each"]
    unit_price: float = Field(examples=[0.35])
    amount: float = Field(examples=[44.94])
    currency: Currency


class Charges(Items[ChargeRow]):
    next_after: DocumentNumber = Field(description="The next page's `after`. The listing ends with an empty page.")

"""Replies about customers, plans, contracts and closes."""

from typing import Annotated, Literal

from pydantic import Field

from mileage.billing.statement import DocumentKind
from workers.web.models.fields import (
    Count,
    Currency,
    Customer,
    Id,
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


class CustomerRow(Model):
    customer: Customer
    name: str = Field(examples=["North Haulage Ltd"])
    reference: str = Field(examples=["D-1042"])
    address: str = Field(examples=["1 Quay Road"])
    language: Literal["en", "zh", ""]


class Assignment(Model):
    vehicle: Key
    customer: Customer
    start: Moment = Field(alias="from")
    until: Moment
    plan: PlanName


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
    forced: Count = Field(description="The findings that were still open.")
    unassigned_km: Km

"""Replies about statements and other documents."""

from typing import Literal

from pydantic import Field

from mileage.billing.statement import Adjusts, DocumentKind, LineKind
from workers.web.models.billing import PlanName
from workers.web.models.fields import (
    Count,
    Currency,
    Customer,
    Date,
    HighKm,
    Id,
    Key,
    Km,
    LowKm,
    Model,
    Money,
    Month,
    Plate,
    Reply,
    Time,
)


class Totals(Model):
    month: Month
    customer: Customer
    closed: bool
    total_km: Km
    included_km: Km
    total_amount: Money
    currency: Currency
    forecast_km: Km | None
    forecast_amount: Money | None
    number: Id | None = Field(description="A draft has none.")
    kind: DocumentKind


class Summary(Totals):
    vehicles: Count
    adjustment_km: Km


class LineDay(Model):
    date: Date
    km: Km
    estimated_km: Km


class Charge(Model):
    km: Km
    per_km: Money
    zone: str = Field(examples=["City"])


class LineJob(Model):
    id: str = Field(examples=["order-4711"])
    km: Km


class Difference(Model):
    reason: str = Field(examples=["the odometer stalled, and GPS was billed"])
    km: Km


class Issuer(Model):
    name: str = Field(examples=["Harbour Truck Leasing"])
    address: str = Field(examples=["1 Quay Road"])
    email: str = Field(examples=["billing@harbour.example"])
    phone: str = Field(examples=["+86 571 5550 0100"])
    tax_number: str = Field(examples=["91330100MA0000000X"])
    footer: str = Field(examples=["Please pay to account 6222 0000 1234."])
    logo: str = Field(description="The SHA-256 of its picture, or empty.", examples=[""])
    seal: bool = Field(description="Whether a PDF leaves room for a seal.")


class Line(Model):
    kind: LineKind
    month: Month
    vehicle: Key
    plate: Plate
    start: Time = Field(alias="from")
    until: Time
    plan: PlanName
    km: Km
    low_km: LowKm
    high_km: HighKm
    measured_km: Km
    estimated_km: Km
    adjusted_km: Km
    private_km: Km
    included_km: Km
    beyond_km: Km
    amount: Money
    odometer_start_km: Km | None
    odometer_end_km: Km | None
    charges: list[Charge]
    days: list[LineDay]
    link: str = Field(
        description="To the page of its days, under MILEAGE_WEB_URL. An earlier release's start at the `#`.",
        examples=["https://fleet.example.org/#/vehicle?vehicle=truck-1"],
    )
    cause: str = Field(description="Of an adjustment.", examples=["late points"])
    log: list[Id]
    jobs: list[LineJob] = Field(description="The customer's that ended in the period. They are not priced.")
    forecast_km: Km | None
    contract: str = Field(examples=["L-7"])
    adjusts: Adjusts = Field(description="Of an adjustment, the kind of line that it changes.")
    reason: str = Field(description="Of a waiver or a credit.", examples=["goodwill for the breakdown"])
    waived_km: Km
    allowance: Literal["", "monthly", "rollover", "term"]
    carried_km: Km
    term_km: Km
    months: float | None = Field(description="Of a fee or a minimum, the share of a month.", examples=[0.5])
    per_month: Money | None
    billed_on: Id | None = Field(description="The other document that has billed this already.")
    differences: list[Difference] = Field(description="With the odometer's rise, they add up to `km`.")
    odometer_start_estimated: bool
    odometer_end_estimated: bool
    shared_km: float = Field(
        description="Those of `estimated_km` that an odometer measured, and that are split between periods by time.",
        examples=[128.406],
    )


class Statement(Totals, Reply):
    name: Customer
    reference: str = Field(examples=["D-1042"])
    address: str = Field(examples=["1 Quay Road"])
    language: Literal["en", "zh"]
    timezone: str = Field(examples=["Asia/Shanghai"])
    issued: Time | None
    lines: list[Line]
    digest: str | None = Field(description="SHA-256 of an issued one's content.")
    start: str = Field(alias="from", description="Empty from an earlier release.", examples=["2026-06-01T00:00:00Z"])
    until: str = Field(description="Empty from an earlier release.", examples=["2026-07-01T00:00:00Z"])
    contract: str = Field(description="Of a final statement.", examples=["L-7"])
    cancels: Id | None = Field(description="Of a credit note, the statement's number.")
    replaces: Id | None = Field(description="Of a corrected statement, the cancelled one's number.")
    reason: str = Field(description="Why it was reissued.", examples=["the price was mistyped"])
    issuer: Issuer | None


class CurrentIssuer(Reply):
    issuer: Issuer | None

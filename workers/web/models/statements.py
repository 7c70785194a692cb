"""Replies about statements and other documents."""

from typing import Literal

from pydantic import Field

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


class Line(Model):
    kind: Literal["distance", "adjustment"]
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
    link: str = Field(description="To the page of its days.", examples=["#/vehicle?vehicle=truck-1"])
    cause: str = Field(description="Of an adjustment.", examples=["late points"])
    log: list[Id]
    jobs: list[LineJob] = Field(description="The customer's that ended in the period. They are not priced.")
    forecast_km: Km | None


class Statement(Totals, Reply):
    name: Customer
    reference: str = Field(examples=["D-1042"])
    address: str = Field(examples=["1 Quay Road"])
    language: Literal["en", "zh"]
    timezone: str = Field(examples=["Asia/Shanghai"])
    issued: Time | None
    lines: list[Line]
    digest: str | None = Field(description="SHA-256 of an issued one's content.")

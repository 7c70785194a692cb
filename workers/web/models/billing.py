"""Replies about customers, plans, contracts and closes."""

from typing import Annotated, Literal

from pydantic import Field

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
)

PlanName = Annotated[str, Field(examples=["Standard"])]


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


class Closed(Model):
    id: Id | None = Field(description="Its line in the log; null if the month was closed already.")
    month: Month
    statements: Count
    forced: Count = Field(description="The findings that were still open.")
    unassigned_km: Km

"""Replies about findings."""

from pydantic import Field

from mileage.findings.finding import FindingKind, Status
from workers.web.models.fields import Currency, Customer, Date, Id, Items, Key, Km, Model, Money, Plate, Time


class Finding(Model):
    id: Id = Field(description="It stays the same while the finding grows, and if it goes and comes back.")
    kind: FindingKind
    vehicle: Key = Field(description="Empty if it is about a customer or the feed.")
    plate: Plate
    customer: Customer = Field(description="Empty for nobody.")
    start: Time = Field(alias="from")
    until: Time | None = Field(description="Null if it has no end.")
    date: Date = Field(description="Its first day.")
    last_date: Date
    km: Km = Field(description="What is at stake.")
    amount: Money | None = Field(description="The money at stake. Null with no plan.")
    currency: Currency | None
    detail: str = Field(description="What happened.", examples=["no report since 2026-06-12"])
    step: str = Field(description="What would mend it.", examples=["Check the terminal."])
    status: Status
    accepted: str | None = Field(description="The reason.", examples=["in the workshop"])
    holds_close: bool = Field(description="Whether its month waits for it while it is open.")
    link: str = Field(description="To the page of its days.", examples=["#/vehicle?vehicle=truck-1"])


class Findings(Items[Finding]):
    at_stake: dict[str, Money] = Field(
        description="The sum of the open ones' amounts, by currency.", examples=[{"CNY": "350.25"}]
    )

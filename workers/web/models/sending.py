"""Replies about mails, confirmations and disputes."""

from typing import Literal

from pydantic import Field

from workers.web.models.fields import Customer, Id, Items, Key, Model, Month, Time


class Mail(Model):
    number: Id
    kind: Literal["statement", "final", "credit_note"]
    month: Month
    customer: Customer
    address: str | None = Field(examples=["ap@north.example"])
    status: Literal["waiting", "in_doubt", "mailed", "failed", "withdrawn", "no_address", "not_needed"]
    at: Time | None = Field(description="When it got that status.")
    problem: str | None = Field(examples=["the mail server refused the address: 550 No such user"])
    who: str | None = Field(description="Who asked for it.", examples=["anna"])
    message_id: str | None = Field(examples=["<mileage.12.1.9f86d081884c7d659a2feaa0@lessor.example>"])


class Outcome(Mail):
    is_new: bool = Field(description="Whether this request asked for it.")


class Sent(Items[Outcome]):
    is_done: bool = Field(description="Whether every document has gone that is needed.")


class Answered(Model):
    id: Id | None = Field(description="Its line in the log. Null if nothing changed, and always for a customer.")


class Answer(Model):
    number: Id
    month: Month
    customer: Customer
    answer: Literal["confirmation", "dispute"]
    line: int | None = Field(description="Of a dispute, counted from 1.", examples=[2])
    vehicle: Key
    status: Literal["confirmed", "open", "closed", "reissued"]
    at: Time
    by: Literal["customer", "office"]
    text: str = Field(examples=["The truck was in your workshop from the 10th."])

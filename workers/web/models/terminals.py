"""Replies about terminals."""

from typing import Literal

from pydantic import Field

from workers.web.models.fields import Count, Id, Key, Model, Source, Time


class Terminal(Model):
    id: Id
    status: Literal["held", "admitted"]
    vehicle: Key
    protocol: Source
    sender: str = Field(description="The phone or VIN that it speaks for.", examples=["13900000001"])
    identity: str = Field(description="Empty if it has given none.", examples=["device:A123456"])
    first_seen: Time
    held_points: Count

"""Replies about jobs."""

from typing import Annotated, Literal

from pydantic import Field

from workers.web.models.fields import Count, Customer, Key, Km, Lat, Lon, Model, Reply, Time

JobId = Annotated[str, Field(examples=["order-4711"])]
Late = Annotated[bool, Field(description="A window was missed, has passed, or ends before the ETA.")]


class BriefStop(Model):
    name: str = Field(examples=["North depot"])
    arrived_at: Time | None
    eta: Time | None
    late: Late


class Stop(BriefStop):
    lat: Lat
    lon: Lon
    radius_m: Count
    start: Time | None = Field(alias="from")
    until: Time | None
    stay_minutes: float = Field(examples=[15])
    departed_at: Time | None
    eta_earliest: Time | None
    eta_latest: Time | None


class Progress(Model):
    id: JobId
    done_km: Km
    left_km: Km | None = Field(description="An estimate. Null while no position is known.")
    eta: Time | None = Field(description="At its last stop.")
    eta_earliest: Time | None
    eta_latest: Time | None
    late: Late
    position_at: Time | None = Field(description="Of the position that the ETA is counted from.")
    old_position: bool = Field(description="That is over ten minutes ago.")
    provisional: bool = Field(description="It has changes that have not been derived from the timeline yet.")


class BriefJob(Progress):
    stops: list[BriefStop]


class Job(Progress, Reply):
    vehicle: Key
    customer: Customer | None
    status: Literal["active", "queued", "finished", "ended"]
    started_at: Time
    ended_at: Time | None
    begun_at: Time | None = Field(description="Its start, or else when the job before it was finished.")
    finished_at: Time | None
    stops: list[Stop]


class Stored(Reply):
    stored: Count


class Way(Model):
    id: JobId

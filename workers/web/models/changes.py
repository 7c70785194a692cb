"""Replies about imports, corrections and the log."""

from typing import Literal

from pydantic import Field

from workers.web.models.fields import Count, Date, HighKm, Id, Items, Key, Km, LowKm, Model, Quality, Source, Time


class DayChange(Model):
    date: Date
    vehicle: Key
    source: Source
    before_km: Km
    after_km: Km


class Done(Model):
    id: Id | None = Field(description="Its line in the log, by which it is undone.")
    changes: list[DayChange]
    notes: list[str] = Field(examples=[["Entered 1 customer."]])
    moves_more: bool = Field(description="Distances may differ that `changes` does not list.")


class Holder(Model):
    import_id: Id | None = Field(alias="import", description="Null for live traffic.")
    points: Count = Field(description="How many of the undone import's points it holds.")


class Undone(Done):
    held_by: list[Holder] | None = Field(
        None, description="For an import: whoever also brought some of its points, so that those still count."
    )


class Loaded(Done):
    new: Count | None = Field(None, description="Of readings.")
    repeated: Count | None = Field(None, description="Of readings.")
    stored: Count | None = Field(None, description="Of jobs.")


class Counts(Model):
    new: Count
    repeated: Count
    out_of_scope: Count
    rejected: Count


class Imported(Counts):
    id: Id | None = Field(description="The import's; null after a dry run.")
    status: Literal["done", "partial", "failed"]
    changes: list[DayChange] | None = Field(None, description="After a dry run.")
    notes: list[str] = Field(description="How it was read.", examples=[["june.csv: CSV; time = 'time'"]])
    warnings: list[str] | None = Field(None, description="Of a file's `notes`, those that are troubling.")


class Import(Counts):
    id: Id
    started: Time
    status: str = Field(examples=["done", "undone", "replaced"])
    source: Source
    start: Time | None = Field(alias="from")
    until: Time | None
    input: str = Field(examples=["june.csv"])


class LogLine(Model):
    id: Id
    time: Time
    who: str = Field(examples=["dispatch"])
    action: str = Field(examples=["adjust"])
    vehicle: Key | None
    before_km: Km
    after_km: Km
    what: str = Field(examples=["+2.000 km on 2026-06-02"])
    reason: str = Field(examples=["driven in the yard"])
    import_id: Id | None
    undoes: Id | None


class Log(Items[LogLine]):
    next_after: Id = Field(description="The next page's `after`.")


class Revision(Model):
    revision: Id
    vehicle: Key
    source: Source
    date: Date
    distance_km: Km
    low_km: LowKm
    high_km: HighKm
    quality: Quality | None
    deleted: bool


class Changes(Items[Revision]):
    next_after: Id = Field(description="The next page's `after`, and at the end the value to poll with.")


class Reading(Model):
    id: Id
    vehicle: Key
    time: Time | Date = Field(description="Only a date, if it was entered with only that.")
    reading_km: Km
    source: Source | None
    dashboard_km: Km | None = Field(description="Since the reading before.")
    counted_km: Km | None = Field(description="Since the reading before.")
    result: Literal["agrees", "disagrees", "settled", "not compared"]


class Odometer(Model):
    vehicle: Key
    odometer_km: Km | None
    basis: Literal["dashboard", "terminal"] | None
    read_at: Time | Date | None
    service_at_km: Km | None
    to_service_km: Km | None

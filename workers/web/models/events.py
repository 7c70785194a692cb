"""Replies of the event hub."""

from typing import Any, Literal

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from mileage.inputs.documents.packages import Family
from workers.web.models.fields import Count, Id, Key, Km, Model, Reply, Source, Time

Driver = Field(description="The driver's id, or the card of one whom the master data lacks.", examples=["d-4"])
EventSource = Field(
    description="The provider, the kind and the instance.", examples=["TACHOGRAPH DRIVER_CARD depot-db"]
)


class Camel(Model):
    model_config = ConfigDict(alias_generator=to_camel)


class Counts(Camel):
    received: Count
    stored: Count
    repeated: Count


class Received(Counts, Reply):
    package_id: Id
    status: Literal["done", "partial"] = Field(description="It is partial if a sealed or flooded day refused points.")
    import_id: Id = Field(description="By which it is undone.")


class Package(Counts):
    package_id: Id
    import_id: Id
    time: Time
    status: Literal["done", "partial", "undone"]
    source: str = EventSource
    tenant_key: str = Field(examples=["alpine"])
    event_source: dict[str, Any]
    source_group: dict[str, Any] | None
    import_scope: dict[str, Any]
    event_family: Family
    business_date: str | None = Field(examples=["2026-06-02"])
    external_package_id: str | None


class Event(Camel):
    """As it came, with any fields of its own, and then what we add."""

    external_source_event_id: str | int = Field(examples=["position:9001"])
    driver_ref: dict[str, Any] | None
    vehicle_ref: dict[str, Any] | None
    occurred_at: Time
    event_domain: str = Field(examples=["POSITION"])
    event_type: str | int = Field(examples=["POSITION"])
    lifecycle: str = Field(examples=["SNAPSHOT"])
    event_details: dict[str, Any]
    payload: Any
    tenant_key: str = Field(examples=["alpine"])
    event_source: dict[str, Any]
    package_id: Id
    source_record_key_hash: str = Field(description="SHA-256, in hex. No other event has it.")
    event_signature_hash: str = Field(description="SHA-256, in hex, of what happened, to whom and when.")
    time: Time
    vehicle: Key | None
    driver: str | None = Driver
    source: str = EventSource


class Activity(Model):
    driver: str = Driver
    activity: str = Field(examples=["DRIVE"])
    start: Time | None
    end: Time | None
    duration_minutes: float | None = Field(examples=[150.0])
    open: bool = Field(description="Its start or its end is missing.")
    vehicle: Key | None
    source: str = EventSource


class DriverRow(Model):
    driver: str = Driver
    name: str = Field(examples=["Driver 4"])
    organisation: str = Field(description="Today's.", examples=["13"])
    cards: str = Field(examples=["AT:C0000004"])


class Organisation(Model):
    organisation: str = Field(examples=["13"])
    name: str = Field(examples=["Alpine North"])
    parent: str = Field(description="Today's, or empty.", examples=["12"])


class Share(Model):
    """With `by` driver, organisation or country, which is empty where it is not known."""

    date: str | None = Field(description="Null in a total.", examples=["2026-06-01/2026-06-30"])
    driver: str | None = Field(None, examples=["d-4"])
    organisation: str | None = Field(None, examples=["13"])
    country: str | None = Field(None, examples=["AT"])
    name: str | None = None
    parent: str | None = None
    source: Source
    distance_km: Km
    estimated_km: Km
    driving_hours: float = Field(description="Of DRIVE activities.", examples=[4.5])
    subtree_km: Km | None = Field(None, description="With the organisations under it.")


class PlanItem(Camel):
    event_family: Family
    source_kind: Literal["VEHICLE_UNIT", "DRIVER_CARD"]
    source_tables: list[str] = Field(examples=[["VUActivity"]])


class Run(Counts):
    run_id: Id
    status: Literal["running", "done", "partial", "failed"]
    mode: Literal["INITIAL_BACKFILL", "INCREMENTAL_UPDATE"]
    source: str = Field(examples=["depot-db"])
    started: Time
    rejected: Count = Field(description="Rows that could not be read. The notes name the first of them.")
    import_id: Id | None = Field(description="By which it is undone; null until it has stored an event.")
    notes: list[str]

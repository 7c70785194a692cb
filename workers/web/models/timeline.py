"""Replies about distances, trips, zones, the register and the speed map."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from workers.web.models.fields import (
    Count,
    Features,
    HighKm,
    Id,
    Items,
    Key,
    Km,
    KmBySource,
    Kmh,
    Lat,
    Lon,
    LowKm,
    Model,
    Moment,
    NextOffsetOrCursor,
    Page,
    Plate,
    Reply,
    Source,
    Time,
)

Minutes = Annotated[float, Field(examples=[42.5])]
ZoneName = Annotated[str, Field(examples=["City"])]


class Distance(Reply):
    vehicle: Key
    start: Time = Field(alias="from")
    until: Time
    distance_km: Km
    low_km: LowKm
    high_km: HighKm
    estimated_km: Km = Field(description="The part that was guessed, or spread over a silence.")
    adjusted_km: Km
    sources: KmBySource


class Trip(Model):
    id: Id | None
    vehicle: Key
    plate: Plate
    kind: Literal["trip", "short", "adjustment"]
    start: Time
    end: Time
    distance_km: Km
    low_km: LowKm
    high_km: HighKm
    estimated_km: Km
    purpose: Literal["business", "private"] | None
    note: str = Field(examples=["delivery to the port"])
    duration_minutes: Minutes | None
    idle_minutes: Minutes | None
    top_speed_kmh: Kmh | None
    start_lat: Lat | None
    start_lon: Lon | None
    start_zone: ZoneName
    end_lat: Lat | None
    end_lon: Lon | None
    end_zone: ZoneName
    sources: KmBySource
    odometer_start_km: Km | None = Field(description="The terminal's odometer, if it has a sound one.")
    odometer_end_km: Km | None


class Page_Trip_(Items[Trip]):  # clients know it by the name that `Page[Trip]` would have
    model_config = ConfigDict(title="Page[Trip]")

    next_offset: NextOffsetOrCursor


class DrawnTrips(Features[Trip]):
    next_offset: NextOffsetOrCursor


class Priority(Model):
    vehicle: Key | None = Field(description="Null for the fleet's.")
    sources: list[Source]


class Zone(Model):
    name: ZoneName
    polygons: Count
    holes: Count
    vertices: Count


class RegisterRow(Model):
    vehicle: Key
    name: str = Field(examples=["Blue van"])
    group: str = Field(examples=["North depot"])
    plate: Plate
    alias: str = Field(examples=["jt808:13900000001"])
    start: Moment = Field(alias="from")
    terminal: str = Field(description="One that is admitted in advance.", examples=["89860000000000000001"])
    odometer_factor: str = Field(description="What multiplies its odometer's rises, as a decimal.", examples=["1.05"])


class InCell(Model):
    cell: str = Field(description="A geohash.", examples=["wtmknkz"])
    bounds: list[float] = Field(description="West, south, east, north.", examples=[[120.154, 30.273, 120.156, 30.275]])


class Cell(InCell):
    passes: Count
    mean_kmh: Kmh


class SpeedMap(Items[Cell]):
    truncated: bool = Field(description="Only the busiest cells are given.")


class FastPass(InCell):
    vehicle: Key
    source: Source
    time: Time
    speed_kmh: Kmh
    usual_kmh: Kmh
    history: Count = Field(description="The other passes that it was judged by.")


class FastPasses(Page[FastPass]):
    total: Count = Field(description="Of all pages.")

"""Replies about the fleet and its days."""

from typing import Annotated, Any, Literal

from pydantic import Field

from mileage.reports.fleet import NEEDS
from workers.web.models.changes import LogLine
from workers.web.models.events import Share
from workers.web.models.fields import (
    Count,
    Customer,
    Date,
    Feature,
    Features,
    HighKm,
    Items,
    Key,
    Km,
    KmBySource,
    Kmh,
    Lat,
    Lon,
    LowKm,
    Model,
    NextOffset,
    NextOffsetOrCursor,
    Page,
    Plate,
    Quality,
    Reply,
    Source,
    Time,
)
from workers.web.models.jobs import BriefJob

Method = Literal["odometer", "gps", "guessed", "carried", "adjusted"]
Need = Annotated[str, Field(pattern=f"^({'|'.join(NEEDS)})$", examples=["silent"])]


class About(Model):
    timezone: str = Field(examples=["Asia/Shanghai"])
    today: Date
    speed_map_date: Date | None = Field(description="The speed map's newest day.")
    newest_date: Date | None = Field(description="The newest day that is stored.")
    tile_url: str | None = Field(description="MILEAGE_TILE_URL.")
    tile_credit: str | None = Field(description="MILEAGE_TILE_CREDIT.")
    who: str | None = Field(description="The token's name.", examples=["dispatch"])
    customer: Customer | None
    may_write: bool = Field(description="Whether it may price, close and erase.")
    may_correct: bool = Field(description="Whether it may import, correct, assign and accept.")
    undoable: list[str] | None = Field(description="For a clerk, the log's actions that it may undo.")
    has_frames: bool = Field(description="Whether raw frames can be asked for.")
    signed_in: bool = Field(description="Whether the request came with a session of the pages.")


class FleetVehicle(Model):
    vehicle: Key
    source: Source
    plate: Plate
    name: str = Field(description="From the register, or empty.", examples=["Blue van"])
    lat: Lat | None
    lon: Lon | None
    last_report: Time
    last_date: Date
    last_day_km: Km
    last_day_low_km: LowKm
    last_day_high_km: HighKm
    today_km: Km
    month_km: Km
    quality: Quality = Field(description="Of its last day.")
    attention: list[Need] = Field(description="The kinds of its findings, and `no_vin`. A customer gets none.")
    period_km: Km
    days: Count = Field(description="Of the period, those with data.")
    poor_days: Count
    bound_to: Key | None = Field(description="The vehicle that this key's points count toward now.")
    job: BriefJob | None = Field(description="The one that it is on, or will be on next.")


class SourceTotal(Model):
    source: Source
    vehicles: Count
    reported_today: Count
    today_km: Km
    period_km: Km
    poor_days: Count


class Fleet(Reply):
    date: Date = Field(description="Today.")
    first: Date = Field(alias="from")
    last: Date = Field(alias="to")
    vehicles: list[FleetVehicle] = Field(description="A row for each vehicle and source.")
    matched: Count = Field(description="The rows of all pages.")
    next_offset: NextOffset
    totals: list[SourceTotal] = Field(description="Of all pages.")
    counts: dict[Need, int] = Field(
        description="The rows that each kind of attention selects.", examples=[{"silent": 2}]
    )


class Figure(Model):
    source: Source
    distance_km: Km
    low_km: LowKm
    high_km: HighKm
    odometer_km: Km
    gps_km: Km
    guessed_km: Km
    carried_km: Km
    adjusted_km: Km
    driving_hours: float = Field(examples=[3.25])
    points: Count
    quality: Quality


class Day(Figure):
    """A day; or with `by` a week, a month, the period or a group."""

    date: str | None = Field(description="Null in a total.", examples=["2026-06-02", "2026-W23", "2026-06"])
    vehicle: Key | None = None
    plate: Plate | None = None
    reasons: str = Field(description="Joined by semicolons.", examples=["the odometer jumped or was reset"])
    rules: str | None = Field(None, description="The id of a day's thresholds.")
    days: Count | None = None
    group: str | None = Field(None, examples=["North depot"])
    vehicles: Count | None = None
    sources: KmBySource | None = None
    then_open: bool | None = Field(None, description="With `as_of`: the day was still changing.")


class InZone(Model):
    date: str | None = Field(description="Null in a total.", examples=["2026-06-01/2026-06-30"])
    vehicle: Key
    source: Source
    zone: str | None = Field(description="Empty outside all zones.", examples=["City"])
    distance_km: Km
    estimated_km: Km
    plate: Plate | None


class Days(Page[Day | InZone | Share]):
    next_offset: NextOffsetOrCursor  # type: ignore[assignment]


class Span(Model):
    start: Time = Field(alias="from")
    to: Time
    km: Km


class Stretch(Span):
    below_km: float | None = Field(description="How much less it may be. Null if the day has no range.", examples=[0.4])
    above_km: float | None = Field(description="How much more it may be.", examples=[2.5])
    method: Method
    reason: str = Field(examples=["no odometer readings"])


class Spell(Span):
    kind: Literal["drive", "stop", "gap", "adjustment"]
    method: Method | None = Field(description="Of most of its km.")
    odometer_km: Km = Field(description="The part that the odometer measured.")
    odometer_start_km: Km | None
    odometer_end_km: Km | None


class Rejected(Model):
    time: Time
    method: Literal["rejected"]
    reason: str = Field(examples=["an impossible jump"])


class DaySummary(Figure):
    date: Date
    vehicle: Key
    positions: Count = Field(description="The points that have one.")
    rejected_positions: Count
    reasons: list[str] = Field(examples=[["the odometer jumped or was reset"]])
    rules: str = Field(description="The id of its thresholds.")
    sealed: bool
    jt808: list[dict[str, Any]] = Field(
        description="Its rows of the JT808 table.", examples=[[{"gps_mileage_km": 9.5}]]
    )
    corrections: list[LogLine]


class Explanation(DaySummary, Reply):
    stretches: list[Stretch]
    itinerary: list[Spell] = Field(description="Empty once the day is sealed.")


class Track(Features[Stretch | Rejected]):
    day: DaySummary
    itinerary: list[Feature[Spell]]
    series: list[tuple[int, float | None, float | None]] = Field(
        description="Milliseconds since 1970, km/h and the odometer's km.", examples=[[[1780360200000, 62.5, 81250.4]]]
    )


class Point(Model):
    time: Time
    lat: Lat | None
    lon: Lon | None
    speed_kmh: Kmh | None
    odometer_km: Km | None
    fixed: bool
    derived_speed_kmh: Kmh | None


class History(Items[Point]):
    next_cursor: str | None = Field(examples=["1780360200000-1"])


class Frame(Model):
    received: Time
    first: Time = Field(description="Of its points; with none, when it was received.")
    last: Time
    protocol: Source
    sender: str = Field(description="Its key before any binding, in capitals.", examples=["JT808:13900000001"])
    parse_status: str = Field(examples=["ok"])
    size: Count = Field(description="In bytes. `hex` has the first 12,000 of a longer one.")
    hex: str = Field(examples=["7e000200000139000000010001397e"])
    text: str | None = Field(description="Of an MQTT message.")
    parsed: dict[str, Any] | None = Field(description="Null if it is very long.", examples=[{"message_id": 2}])


class Frames(Items[Frame]):
    next_cursor: str | None = Field(examples=["1780360200000000417"])

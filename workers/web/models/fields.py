"""The fields and the frames that replies share."""

import datetime as dt
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

T = TypeVar("T")

Km = Annotated[float, Field(description="Kilometres, to the metre.", examples=[128.406])]
_RANGE = "end of the range that holds the true km 19 times in 20. Null if a day awaits `recompute` after an upgrade."
LowKm = Annotated[float | None, Field(description=f"The low {_RANGE}", examples=[127.1])]
HighKm = Annotated[float | None, Field(description=f"The high {_RANGE}", examples=[130.25])]
Kmh = Annotated[float, Field(description="Kilometres an hour.", examples=[62.5])]
Count = Annotated[int, Field(ge=0, examples=[12])]
Id = Annotated[int, Field(examples=[41])]
Date = Annotated[dt.date, Field(description="In the database's zone.", examples=["2026-06-02"])]
Time = Annotated[AwareDatetime, Field(examples=["2026-06-02T08:30:00+08:00"])]
Moment = Annotated[str, Field(description="A time, a date for its midnight, or empty.", examples=["2026-06-01"])]
Month = Annotated[str, Field(pattern=r"^\d{4}-\d\d$", examples=["2026-06"])]
Money = Annotated[str, Field(pattern=r"^-?\d+(\.\d+)?$", json_schema_extra={"format": "decimal"}, examples=["350.25"])]
Currency = Annotated[str, Field(description="ISO 4217, or empty if nothing is priced.", examples=["CNY"])]
Lat = Annotated[float, Field(description="Degrees north.", examples=[30.274085])]
Lon = Annotated[float, Field(description="Degrees east.", examples=[120.15507])]
Key = Annotated[str, Field(description="A VIN, a name or jt808:PHONE.", examples=["truck-1"])]
Plate = Annotated[str, Field(description="Empty if none is known.", examples=["浙A10148"])]
Source = Annotated[str, Field(examples=["jt808"])]
Customer = Annotated[str, Field(examples=["North Haulage"])]
Quality = Literal["GOOD", "FAIR", "POOR"]
KmBySource = Annotated[dict[str, float], Field(description="The km from each source.", examples=[{"jt808": 128.406}])]
NextOffset = Annotated[int | None, Field(description="The next page's `offset`; null after the last.", examples=[1000])]
NextOffsetOrCursor = Annotated[
    int | str | None,
    Field(description="The next page's `offset`, to pass back as it is; null after the last.", examples=[1000]),
]


class Model(BaseModel):
    """More fields may come in a later release."""

    model_config = ConfigDict(defer_build=True)


class Reply(Model):
    notice: str | None = Field(
        None,
        description="Only if part of the query did not do what it seems to.",
        examples=["The vehicle filter is empty, so it selects the whole fleet."],
    )


class Items(Reply, Generic[T]):
    items: list[T]


class Page(Items[T], Generic[T]):
    next_offset: NextOffset


class Geometry(Model):
    type: Literal["Point", "LineString", "MultiLineString", "Polygon", "MultiPolygon"]
    coordinates: list[Any] = Field(description="Longitude before latitude.", examples=[[120.15507, 30.274085]])


class Feature(Model, Generic[T]):
    type: Literal["Feature"]
    geometry: Geometry | None
    properties: T


class Features(Reply, Generic[T]):
    type: Literal["FeatureCollection"]
    features: list[Feature[T]]


class BadRow(Model):
    index: Count
    error: str = Field(examples=["the time is missing"])


class Error(Reply):
    error: str = Field(description="What was wrong, and what to do.", examples=["give both from and to, or neither"])
    rows: list[BadRow] | None = Field(None, description="Of posted points or events, those that cannot be used.")

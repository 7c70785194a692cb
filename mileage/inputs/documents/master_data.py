"""Master data as it is given: each row says what held of an organisation, a vehicle, a driver or a card in a period."""

from typing import Annotated

from msgspec import Meta, Struct

from mileage.inputs.documents.package_events import Nation, Number

MAX_ROWS = 200_000

Key = Annotated[str, Meta(max_length=64)] | int
Name = Annotated[str, Meta(max_length=200)]
Time = Annotated[str, Meta(max_length=64)]


class Period(Struct, kw_only=True, forbid_unknown_fields=True, rename={"start": "from"}, gc=False):
    """`from` is included and `until` is not. What a row leaves out stays as it is."""

    start: Time | None = None
    until: Time | None = None


class Organisation(Period):
    id: Key
    name: Name | None = None
    parent: Key | None = None


class VehicleRow(Period):
    vin: Annotated[str, Meta(max_length=64)]
    plate: Number | None = None
    nation: Nation | None = None
    organisation: Key | None = None


class Driver(Period):
    id: Key
    name: Name | None = None
    organisation: Key | None = None


class Card(Period):
    driver: Key
    number: Annotated[str, Meta(max_length=64)]
    nation: Nation | None = None


class MasterData(Struct, forbid_unknown_fields=True):
    organisations: Annotated[list[Organisation], Meta(max_length=MAX_ROWS)] = []
    vehicles: Annotated[list[VehicleRow], Meta(max_length=MAX_ROWS)] = []
    drivers: Annotated[list[Driver], Meta(max_length=MAX_ROWS)] = []
    cards: Annotated[list[Card], Meta(max_length=MAX_ROWS)] = []

"""A small tachograph database of our own making, which the default queries fit.

Each shift is the same: 360 km from Salzburg into Germany and back, with 5 hours of driving. The vehicle unit and the
driver's card each record it.
"""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from mileage.core.errors import MileageError
from mileage.core.messages import Message

SHIFT_KM = 360
FIRST_DAY = date(2026, 6, 1)
CHANGE = datetime(2026, 6, 3)
"""Then the plate X-8 moves to another vehicle, and driver 4 to another organisation."""
TRUCKS = "TESTVIN0000000008", "TESTVIN0000000009", "TESTVIN0000000010"
_FIRST_TRUCK, _SECOND_TRUCK, _THIRD_TRUCK = TRUCKS

_TEXT = sa.String(32)
_TIME = sa.DateTime
_KM = sa.Integer
_CARD_AND_PLATE = {"CardNation": _TEXT, "CardNumber": _TEXT, "PlateNation": _TEXT, "Plate": _TEXT}
_PLACE = {"Latitude": sa.Double, "Longitude": sa.Double, "Odometer": _KM}


class _RecordType(NamedTuple):
    """One kind of record, which the vehicle unit and the card each keep in a table of their own."""

    unit_table: str
    card_table: str | None
    columns: dict[str, Any]
    """The types of the columns that only this kind has."""


_ACTIVITY = _RecordType("VUActivity", "CardActivity", {"EndTime": _TIME, "Activity": _TEXT, "Slot": _TEXT})
_CARD_USE = _RecordType(
    "IWCycle", "CardVehiclesUsed", {"EndTime": _TIME, "Slot": _TEXT, "Odometer": _KM, "EndOdometer": _KM}
)
_PLACES = _RecordType("VUPlaces", "CardPlaces", _PLACE | {"Country": _TEXT})
_LOADS = _RecordType("VULoadUnload", "CardLoadUnload", _PLACE | {"Operation": _TEXT})
_GNSS = _RecordType("VUGnssAccumulatedDriving", "CardGnssAccumulatedDriving", _PLACE)
_BORDERS = _RecordType(
    "VUBorderCrossing", "CardBorderCrossing", _PLACE | {"CountryLeft": _TEXT, "CountryEntered": _TEXT}
)
_CONDITIONS = _RecordType("VUSpecificCondition", "CardSpecificCondition", {"EndTime": _TIME, "ConditionType": _TEXT})
_SPEEDING = _RecordType("SpeedingEvents", None, {"EndTime": _TIME, "MaxSpeed": _KM, "AverageSpeed": _KM})
_RECORD_TYPES = (_ACTIVITY, _CARD_USE, _PLACES, _LOADS, _GNSS, _BORDERS, _CONDITIONS, _SPEEDING)


class _Record(NamedTuple):
    type: _RecordType
    start: datetime
    values: tuple[Any, ...]
    """One for each of its type's own columns."""


class _MasterTable(NamedTuple):
    name: str
    text_columns: tuple[str, ...]
    rows: list[tuple[Any, ...]]
    """After its texts, a row may say from and until when it is valid."""


_MASTER_TABLES = (
    _MasterTable(
        "Organisation",
        ("ID", "Name", "ParentID"),
        [("12", "Alpine", None), ("13", "Alpine North", "12"), ("14", "Alpine South", "12"), ("20", "Lowland", None)],
    ),
    _MasterTable(
        "Vehicle",
        ("VIN", "PlateNation", "Plate", "OrganisationID"),
        [
            (_FIRST_TRUCK, "AT", "X-8", "13", None, CHANGE),
            (_SECOND_TRUCK, "AT", "X-8", "14", CHANGE, None),
            (_THIRD_TRUCK, "AT", "Y-10", "20"),
        ],
    ),
    _MasterTable(
        "Driver",
        ("ID", "Name", "OrganisationID"),
        [("d-4", "Driver 4", "13", None, CHANGE), ("d-4", "Driver 4", "14", CHANGE, None), ("d-5", "Driver 5", "20")],
    ),
    _MasterTable(
        "Card",
        ("DriverID", "CardNation", "CardNumber"),
        [("d-4", "AT", "C0000004"), ("d-5", "AT", "C0000005")],
    ),
)


class Shift(NamedTuple):
    day: date
    card: str
    vin: str
    plate: str
    odometer_km: int
    """At its start."""


SHIFTS = [
    Shift(FIRST_DAY, "C0000004", _FIRST_TRUCK, "X-8", 120_500),
    Shift(FIRST_DAY + timedelta(days=1), "C0000004", _FIRST_TRUCK, "X-8", 120_500 + SHIFT_KM),
    Shift(FIRST_DAY + timedelta(days=2), "C0000004", _SECOND_TRUCK, "X-8", 121_300),
    Shift(FIRST_DAY + timedelta(days=3), "C0000004", _SECOND_TRUCK, "X-8", 121_300 + SHIFT_KM),
    Shift(FIRST_DAY, "C0000005", _THIRD_TRUCK, "Y-10", 48_000),
    Shift(FIRST_DAY + timedelta(days=1), "C0000005", _THIRD_TRUCK, "Y-10", 48_000 + SHIFT_KM),
    Shift(FIRST_DAY + timedelta(days=2), "C0000005", _THIRD_TRUCK, "Y-10", 48_000 + 2 * SHIFT_KM),
]


def _tables() -> sa.MetaData:
    metadata = sa.MetaData()
    for master in _MASTER_TABLES:
        texts = [sa.Column(name, _TEXT) for name in master.text_columns]
        sa.Table(master.name, metadata, *texts, sa.Column("ValidFrom", _TIME), sa.Column("ValidUntil", _TIME))
    for record_type in _RECORD_TYPES:
        on_a_card = _CARD_AND_PLATE | record_type.columns
        _add_record_table(metadata, record_type.unit_table, {"VIN": _TEXT} | on_a_card)
        if record_type.card_table:
            _add_record_table(metadata, record_type.card_table, on_a_card)
    return metadata


def _add_record_table(metadata: sa.MetaData, name: str, further_columns: dict[str, Any]) -> None:
    sa.Table(
        name,
        metadata,
        sa.Column("ID", sa.Integer, primary_key=True),
        sa.Column("DownloadID", sa.Integer, index=True),
        sa.Column("StartTime", _TIME),
        *(sa.Column(column, column_type) for column, column_type in further_columns.items()),
    )


def create(engine: sa.Engine) -> None:
    """Fill a database that has no tables with the master data, and with two downloads of each of `SHIFTS`."""
    try:
        _fill(engine)
    except DBAPIError as error:
        raise MileageError(Message("that database cannot be filled: {error}", error=error.orig)) from None


def _fill(engine: sa.Engine) -> None:
    metadata = _tables()
    with engine.begin() as connection:
        if sa.inspect(connection).get_table_names():
            raise MileageError(Message("that database has tables already: give the sample an empty one"))
        metadata.create_all(connection)
        for master in _MASTER_TABLES:
            for row in master.rows:
                connection.execute(metadata.tables[master.name].insert().values(row))
    for index, shift in enumerate(SHIFTS):
        download(engine, 2 * index + 1, [shift], is_card=False)
        download(engine, 2 * index + 2, [shift], is_card=True)


def download(engine: sa.Engine, number: int, shifts: list[Shift], is_card: bool) -> None:
    """Add what a card, or else a vehicle unit, recorded of these shifts, as the download with this number."""
    tables = _tables().tables
    with engine.begin() as connection:
        for shift in shifts:
            who = {"CardNation": "AT", "CardNumber": shift.card, "PlateNation": "AT", "Plate": shift.plate}
            if not is_card:
                who["VIN"] = shift.vin
            for record in _records(shift):
                table_name = record.type.card_table if is_card else record.type.unit_table
                if table_name is None:
                    continue
                own = dict(zip(record.type.columns, record.values, strict=True))
                insert = tables[table_name].insert().values(DownloadID=number, StartTime=record.start, **who, **own)
                connection.execute(insert)


def _records(shift: Shift) -> Iterator[_Record]:
    def at(hours: float) -> datetime:
        return datetime.combine(shift.day, time()) + timedelta(hours=hours)

    km = shift.odometer_km
    yield _Record(_ACTIVITY, at(5), (at(5.5), "WORK", "DRIVER"))
    yield _Record(_ACTIVITY, at(5.5), (at(8), "DRIVE", "DRIVER"))
    yield _Record(_ACTIVITY, at(8), (at(9), "BREAK_REST", "DRIVER"))
    yield _Record(_ACTIVITY, at(9), (at(11.5), "DRIVE", "DRIVER"))
    yield _Record(_CARD_USE, at(5), (at(12), "DRIVER", km, km + SHIFT_KM))
    yield _Record(_PLACES, at(5), (47.8, 13.05, km, "AT"))
    yield _Record(_BORDERS, at(5.75), (47.77, 12.94, km + 10, "AT", "DE"))
    yield _Record(_SPEEDING, at(7), (at(7.05), 96, 93))
    yield _Record(_LOADS, at(8.25), (48.36, 11.2, km + 180, "UNLOAD"))
    yield _Record(_GNSS, at(9.5), (48.2, 11.55, km + 216))
    yield _Record(_BORDERS, at(11.25), (47.77, 12.94, km + 350, "DE", "AT"))
    yield _Record(_CONDITIONS, at(11.5), (at(11.75), "OUT_OF_SCOPE"))
    yield _Record(_PLACES, at(12), (47.8, 13.05, km + SHIFT_KM, "AT"))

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

SHIFT_KM, FIRST_DAY = 360, date(2026, 6, 1)
CHANGE = datetime(2026, 6, 3)
"""Then the plate X-8 moves to another vehicle, and driver 4 to another organisation."""
TRUCKS = "TESTVIN0000000008", "TESTVIN0000000009", "TESTVIN0000000010"

_TEXT, _TIME, _KM = sa.String(32), sa.DateTime, sa.Integer
_PERIOD = {"ValidFrom": _TIME, "ValidUntil": _TIME}
_NAMES = dict.fromkeys(("CardNation", "CardNumber", "PlateNation", "Plate"), _TEXT)
_PLACE = {"Latitude": sa.Double, "Longitude": sa.Double, "Odometer": _KM}
_RECORDS: dict[tuple[str, ...], dict[str, Any]] = {
    ("VUActivity", "CardActivity"): {"EndTime": _TIME, "Activity": _TEXT, "Slot": _TEXT},
    ("IWCycle", "CardVehiclesUsed"): {"EndTime": _TIME, "Slot": _TEXT, "Odometer": _KM, "EndOdometer": _KM},
    ("VUPlaces", "CardPlaces"): _PLACE | {"Country": _TEXT},
    ("VULoadUnload", "CardLoadUnload"): _PLACE | {"Operation": _TEXT},
    ("VUGnssAccumulatedDriving", "CardGnssAccumulatedDriving"): _PLACE,
    ("VUBorderCrossing", "CardBorderCrossing"): _PLACE | {"CountryLeft": _TEXT, "CountryEntered": _TEXT},
    ("VUSpecificCondition", "CardSpecificCondition"): {"EndTime": _TIME, "ConditionType": _TEXT},
    ("SpeedingEvents",): {"EndTime": _TIME, "MaxSpeed": _KM, "AverageSpeed": _KM},
}
_MASTER_DATA: dict[str, tuple[tuple[str, ...], list[tuple[Any, ...]]]] = {
    "Organisation": (
        ("ID", "Name", "ParentID"),
        [("12", "Alpine", None), ("13", "Alpine North", "12"), ("14", "Alpine South", "12"), ("20", "Lowland", None)],
    ),
    "Vehicle": (
        ("VIN", "PlateNation", "Plate", "OrganisationID"),
        [
            (TRUCKS[0], "AT", "X-8", "13", None, CHANGE),
            (TRUCKS[1], "AT", "X-8", "14", CHANGE, None),
            (TRUCKS[2], "AT", "Y-10", "20"),
        ],
    ),
    "Driver": (
        ("ID", "Name", "OrganisationID"),
        [("d-4", "Driver 4", "13", None, CHANGE), ("d-4", "Driver 4", "14", CHANGE, None), ("d-5", "Driver 5", "20")],
    ),
    "Card": (("DriverID", "CardNation", "CardNumber"), [("d-4", "AT", "C0000004"), ("d-5", "AT", "C0000005")]),
}


class Shift(NamedTuple):
    day: date
    card: str
    vin: str
    plate: str
    odometer_km: int


SHIFTS = [
    *(Shift(FIRST_DAY + timedelta(n), "C0000004", TRUCKS[0], "X-8", 120_500 + SHIFT_KM * n) for n in (0, 1)),
    *(Shift(FIRST_DAY + timedelta(2 + n), "C0000004", TRUCKS[1], "X-8", 121_300 + SHIFT_KM * n) for n in (0, 1)),
    *(Shift(FIRST_DAY + timedelta(n), "C0000005", TRUCKS[2], "Y-10", 48_000 + SHIFT_KM * n) for n in (0, 1, 2)),
]


def _tables() -> sa.MetaData:
    metadata = sa.MetaData()
    for name, (columns, _) in _MASTER_DATA.items():
        sa.Table(name, metadata, *(sa.Column(*each) for each in (dict.fromkeys(columns, _TEXT) | _PERIOD).items()))
    for names, own in _RECORDS.items():
        for name, vin in zip(names, ({"VIN": _TEXT}, {}), strict=False):
            columns_of = {"DownloadID": sa.Integer, "StartTime": _TIME, **vin, **_NAMES, **own}
            columns_made = (sa.Column(*each, index=each[0] == "DownloadID") for each in columns_of.items())
            sa.Table(name, metadata, sa.Column("ID", sa.Integer, primary_key=True), *columns_made)
    return metadata


def create(engine: sa.Engine) -> None:
    """In a database that has no tables."""
    try:
        _fill(engine)
    except DBAPIError as error:
        raise MileageError(f"that database cannot be filled: {error.orig}") from None


def _fill(engine: sa.Engine) -> None:
    metadata = _tables()
    with engine.begin() as connection:
        if sa.inspect(connection).get_table_names():
            raise MileageError("that database has tables already: give the sample an empty one")
        metadata.create_all(connection)
        for name, (_, rows) in _MASTER_DATA.items():
            for row in rows:
                connection.execute(metadata.tables[name].insert().values(row))
    for number, shift in enumerate(SHIFTS):
        for is_card in (False, True):
            download(engine, 2 * number + 1 + is_card, [shift], is_card)


def download(engine: sa.Engine, number: int, shifts: list[Shift], is_card: bool) -> None:
    """Add what a card, or else a vehicle unit, recorded of these shifts."""
    tables = _tables().tables
    with engine.begin() as connection:
        for shift in shifts:
            who = {"CardNation": "AT", "CardNumber": shift.card, "PlateNation": "AT", "Plate": shift.plate}
            who |= {} if is_card else {"VIN": shift.vin}
            for names, start, values in _records(shift):
                for name in names[is_card : is_card + 1]:
                    own = dict(zip(_RECORDS[names], values, strict=True))
                    connection.execute(tables[name].insert().values(DownloadID=number, StartTime=start, **who, **own))


def _records(shift: Shift) -> Iterator[tuple[tuple[str, ...], datetime, tuple[Any, ...]]]:
    def at(hours: float) -> datetime:
        return datetime.combine(shift.day, time()) + timedelta(hours=hours)

    (activity, card, places, loads, gnss, borders, conditions, speeding), km = _RECORDS, shift.odometer_km
    for start, end, what in ((5, 5.5, "WORK"), (5.5, 8, "DRIVE"), (8, 9, "BREAK_REST"), (9, 11.5, "DRIVE")):
        yield activity, at(start), (at(end), what, "DRIVER")
    yield card, at(5), (at(12), "DRIVER", km, km + SHIFT_KM)
    yield places, at(5), (47.8, 13.05, km, "AT")
    yield borders, at(5.75), (47.77, 12.94, km + 10, "AT", "DE")
    yield speeding, at(7), (at(7.05), 96, 93)
    yield loads, at(8.25), (48.36, 11.2, km + 180, "UNLOAD")
    yield gnss, at(9.5), (48.2, 11.55, km + 216)
    yield borders, at(11.25), (47.77, 12.94, km + 350, "DE", "AT")
    yield conditions, at(11.5), (at(11.75), "OUT_OF_SCOPE")
    yield places, at(12), (47.8, 13.05, km + SHIFT_KM, "AT")

"""Events that tell of one happening, where one knows only the vehicle's plate and the other its VIN.

Two events *match* if they have the same card, instant, domain, type and lifecycle. A card is in one vehicle at a time,
so matches show whose plate it is, unless their odometers or positions say that there were two vehicles.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.geo import chord_m
from mileage.core.identity import PLATE_KEY_PREFIX
from mileage.core.point import make_point
from mileage.events import event_schema
from mileage.inputs.documents.package_events import END, START, measures_of
from mileage.inputs.documents.packages import Family
from mileage.inputs.documents.tachograph_codes import DRIVE

SAME_ODOMETER_KM = 1
SAME_PLACE_M = 1000

_BY_PLATE = event_schema.events.alias("by_plate")
_BY_VIN = event_schema.events.alias("by_vin")
_ALIKE = ("driver_key", "time_ms", "domain", "type", "lifecycle")


class Measured(Enum):
    """What the odometers of two events say, or else their positions."""

    NOTHING = auto()
    ONE_VEHICLE = auto()
    TWO_VEHICLES = auto()


class Match(NamedTuple):
    plate_key: str
    vin: str
    time_ms: int
    lifecycle: str
    measured: Measured


def of_package(connection: sa.Connection, package: int) -> list[Match]:
    """The matches in which one of the package's events takes part."""
    found = list[Match]()
    for own, other in ((_BY_PLATE, _BY_VIN), (_BY_VIN, _BY_PLATE)):
        found += _read(connection, own, other, "mileage_event_package", own.c.package == package)
    return found


def that_tie(connection: sa.Connection, keys: Collection[str], from_ms: int, until_ms: int) -> list[Match]:
    """The matches of a period that show whose plate it was. Its events are stored under these `keys`."""
    in_period = _BY_PLATE.c.vehicle_key.in_(keys) & _BY_PLATE.c.time_ms.between(from_ms, until_ms - 1)
    by_vin = defaultdict[str, list[Match]](list)
    for match in _read(connection, _BY_PLATE, _BY_VIN, "mileage_event_vehicle", in_period):
        by_vin[match.vin].append(match)
    of_one_vehicle = (match for own in by_vin.values() if _show_one_vehicle(own) for match in own)
    return [match for match in of_one_vehicle if match.measured is not Measured.TWO_VEHICLES]


def _show_one_vehicle(matches: list[Match]) -> bool:
    """Most of those that measure must agree. If none does, one instant may be chance, so both ends are needed."""
    counts = Counter(match.measured for match in matches)
    if counts[Measured.ONE_VEHICLE] or counts[Measured.TWO_VEHICLES]:
        return counts[Measured.ONE_VEHICLE] > counts[Measured.TWO_VEHICLES]
    return {START, END} <= {match.lifecycle for match in matches}


def _read(
    connection: sa.Connection, first: sa.FromClause, second: sa.FromClause, index: str, chosen: sa.ColumnElement[bool]
) -> Iterator[Match]:
    """Find the `chosen` events of the first side through that index, and then their matches by the card."""
    plate = _BY_PLATE.c
    vin = _BY_VIN.c
    query = (
        sa.select(plate.plate_key, vin.plate_key, vin.vehicle_key, plate.time_ms, plate.lifecycle, plate.data, vin.data)
        .select_from(first.join(second, sa.and_(*(plate[name] == vin[name] for name in _ALIKE))))
        .where(chosen, first.c.driver_key != "")
        .where(plate.vehicle_key.startswith(PLATE_KEY_PREFIX), plate.plate_key != vin.plate_key)
        .where(~vin.vehicle_key.startswith(PLATE_KEY_PREFIX), vin.vehicle_key != "")
        .where((first.c.domain != Family.DRIVER_ACTIVITY.value) | (first.c.type == DRIVE))  # one may rest anywhere
        .with_hint(first, f"FORCE INDEX ({index})", "mysql")
        .with_hint(second, "FORCE INDEX (mileage_event_driver)", "mysql")
    )
    for plate_key, plate_of_vin, vehicle, time_ms, lifecycle, one, other in connection.execute(query).all():
        if _may_be_one_plate(plate_key, plate_of_vin):
            yield Match(plate_key, vehicle, time_ms, lifecycle, _measured(time_ms, one, other))


def _may_be_one_plate(plate_key: str, plate_of_vin: str) -> bool:
    """So they may if the VIN comes with no plate, or if one of the two lacks only its nation."""
    if not plate_of_vin:
        return True
    _, nation, number = plate_key.split(":")
    _, other_nation, other_number = plate_of_vin.split(":")
    return number == other_number and not (nation and other_nation)


def _measured(time_ms: int, data: bytes, other_data: bytes) -> Measured:
    one = measures_of(data)
    other = measures_of(other_data)
    if one.odometer_km and other.odometer_km:
        agrees = abs(one.odometer_km - other.odometer_km) <= SAME_ODOMETER_KM
    elif one.latitude and other.latitude:
        here = make_point(time_ms, one.latitude, one.longitude, None, None)
        there = make_point(time_ms, other.latitude, other.longitude, None, None)
        agrees = chord_m(here, there) <= SAME_PLACE_M
    else:
        return Measured.NOTHING
    return Measured.ONE_VEHICLE if agrees else Measured.TWO_VEHICLES

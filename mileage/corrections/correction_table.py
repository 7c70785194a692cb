"""The corrections that stand: exclusions, readings, adjustments and services. Undoing one deletes its row."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa

from mileage.core.point import Point, span_ms
from mileage.corrections import correction_schema
from mileage.days import tracks
from mileage.days.day import Day, DayKey
from mileage.db.database import select_in


class CorrectionKind(StrEnum):
    EXCLUSION = "exclusion"
    READING = "reading"
    ADJUSTMENT = "adjustment"
    SERVICE = "service"


class Correction(NamedTuple):
    entry: int
    """Its line in the log."""
    kind: str
    vehicle_key: str
    billed_to: str
    """For a bound key's reading, adjustment or service, the VIN that it was then bound to. Otherwise `vehicle_key`."""
    source: str = ""
    """Empty for every source."""
    from_ms: int = 0
    until_ms: int = 0
    """A reading or a service has its instant in both, and an adjustment the two ends of its day."""
    value_m: int = 0
    settles: bool = False
    restarts: bool = False
    """The reading is the first of a new odometer."""


_SELECT = f"SELECT {', '.join(Correction._fields)} FROM mileage_correction"


def read(connection: sa.Connection, kind: CorrectionKind, vehicles: Iterable[str]) -> dict[str, list[Correction]]:
    """By the vehicle that they are billed to, in order of time."""
    found = defaultdict(list)
    rows = select_in(connection, _SELECT + " WHERE kind = ? AND billed_to IN ({keys})", kind.value, keys=list(vehicles))
    for each in sorted(map(Correction._make, rows), key=lambda each: (each.from_ms, each.entry)):
        found[each.billed_to].append(each)
    return found


def latest(connection: sa.Connection, vehicles: Iterable[str]) -> dict[tuple[str, str], int]:
    """How far each vehicle's corrections of each kind reach. It is all that a live write asks, nearly always."""
    sql = "SELECT billed_to, kind, MAX(until_ms) FROM mileage_correction WHERE billed_to IN ({keys}) GROUP BY 1, 2"
    return {(vehicle, kind): until_ms for vehicle, kind, until_ms in select_in(connection, sql, keys=list(vehicles))}


def find(connection: sa.Connection, **values: object) -> list[Correction]:
    return sorted(
        map(Correction._make, connection.execute(sa.select(correction_schema.corrections).filter_by(**values)))
    )


def write(connection: sa.Connection, correction: Correction) -> None:
    connection.execute(correction_schema.corrections.insert().values(correction._asdict()))


def bill_to(connection: sa.Connection, entry: int, vehicle: str) -> None:
    connection.execute(correction_schema.corrections.update().filter_by(entry=entry).values(billed_to=vehicle))


def delete(connection: sa.Connection, entry: int) -> None:
    connection.execute(correction_schema.corrections.delete().filter_by(entry=entry))


def without_excluded(points: list[Point], source: str, exclusions: Iterable[Correction]) -> list[Point]:
    if points and (own := [each for each in exclusions if each.source in ("", source)]):
        first_ms, last_ms = span_ms(points)
        for each in (each for each in own if each.from_ms <= last_ms and each.until_ms > first_ms):
            points = [point for point in points if not each.from_ms <= point.time_ms < each.until_ms]
    return points


def counted_points(connection: sa.Connection, key: DayKey, day: Day) -> list[Point]:
    """Those of the tracks that are billed to the day, less what is excluded for their own key or for its vehicle."""
    return counted_tracks(connection, {key: day})(key)


def counted_tracks(connection: sa.Connection, days: Mapping[DayKey, Day]) -> Callable[[DayKey], list[Point]]:
    """`counted_points` for several days, which are read together and unpacked when asked for."""
    keys = {each: day if each == key else None for key, day in days.items() for each in tracks.counted_keys(key, day)}
    chunks = tracks.read_whole(connection, keys)
    exclusions = read(connection, CorrectionKind.EXCLUSION, {key.vehicle for key in [*keys, *days]})

    def points_of(key: DayKey) -> list[Point]:
        points = []
        for each in tracks.counted_keys(key, days[key]):
            track = days[key].its_part(each.vehicle, tracks.standing(each, chunks[each]))
            points += without_excluded(track, key.source, {*exclusions[each.vehicle], *exclusions[key.vehicle]})
        return points

    return points_of

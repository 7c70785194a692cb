"""The exclusions, readings, adjustments, services and calibrations that stand. Undoing one deletes its row."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa

from mileage.changes import change_queue
from mileage.changes.change_queue import About, Note
from mileage.core.calendar import Calendar
from mileage.core.point import Point, span_ms
from mileage.corrections import correction_schema
from mileage.days import tracks
from mileage.days.day import Day, DayKey
from mileage.db.database import select, select_in
from mileage.distance import counters
from mileage.distance.dashboard import DAY_MS
from mileage.vehicles import vehicle_keys

_EPOCH = date(1970, 1, 1)
READINGS_REACH_MS = 35 * DAY_MS
"""A reading may pin the one before it, a month earlier, inside its silence. A standstill may empty such a silence."""


class CorrectionKind(StrEnum):
    EXCLUSION = "exclusion"
    """Its points do not count, and the way across is still measured."""
    STANDSTILL = "standstill"
    """Nothing was driven in it."""
    READING = "reading"
    ADJUSTMENT = "adjustment"
    SERVICE = "service"
    CALIBRATION = "calibration"


ON_A_TIMELINE = (CorrectionKind.READING, CorrectionKind.ADJUSTMENT, CorrectionKind.STANDSTILL)
"""The kinds that act on a timeline. The others act on points, or on nothing."""


class Correction(NamedTuple):
    entry: int
    """Its line in the log."""
    kind: str
    vehicle_key: str
    billed_to: str
    """The VIN that the key is bound to at `from_ms`, or else `vehicle_key`. An exclusion always has the latter."""
    source: str = ""
    """Empty for every source."""
    from_ms: int = 0
    until_ms: int = 0
    """A reading, an adjustment or a service has its instant in both. With only a date, it has that day's two ends.

    A calibration has no end of its own: the vehicle's next one ends it.
    """
    value_m: int = 0
    """For a calibration, the metres that count for each 1,000 km of the odometer."""
    settles: bool = False
    restarts: bool = False
    """The reading is the first of a new odometer."""
    is_forced: bool = False
    """The reading is to settle whatever the reports say."""
    is_released: bool = False
    """It was stored before migration 0023."""

    @property
    def has_only_a_date(self) -> bool:
        """Whether it is a reading or an adjustment that was given no time of day."""
        return self.kind in (CorrectionKind.READING, CorrectionKind.ADJUSTMENT) and self.from_ms < self.until_ms


_BY_TIME = "/*! FORCE INDEX (mileage_correction_billed) */"
_SELECT = f"SELECT {', '.join(Correction._fields)} FROM mileage_correction"


def read(
    connection: sa.Connection, kind: CorrectionKind, vehicles: Iterable[str], since_ms: int = 0
) -> dict[str, list[Correction]]:
    """The corrections of a kind that reach an instant, by the vehicle that they are billed to, in order of time.

    Looking up a vehicle that has none gives an empty list.
    """
    found = defaultdict(list)
    sql = f"{_SELECT} {_BY_TIME} WHERE kind = ? AND until_ms >= ? AND billed_to IN ({{keys}})"
    rows = select_in(connection, sql, kind.value, since_ms, keys=list(vehicles))
    for correction in sorted(map(Correction._make, rows), key=lambda each: (each.from_ms, each.entry)):
        found[correction.billed_to].append(correction)
    return found


def read_kinds(
    connection: sa.Connection, kinds: Sequence[CorrectionKind], vehicles: Iterable[str]
) -> dict[tuple[str, str], list[Correction]]:
    """As `read`, in one query, for several kinds. They are by vehicle and kind, and any other key gives []."""
    found = defaultdict(list)
    places = ", ".join("?" for _ in kinds)
    sql = _SELECT + f" WHERE kind IN ({places}) AND billed_to IN ({{keys}})"
    rows = select_in(connection, sql, *(kind.value for kind in kinds), keys=list(vehicles))
    for correction in sorted(map(Correction._make, rows), key=lambda each: (each.from_ms, each.entry)):
        found[correction.billed_to, correction.kind].append(correction)
    return found


def of_vehicle(connection: sa.Connection, kind: CorrectionKind, vehicle: str) -> list[Correction]:
    """The corrections of a kind that are billed to one vehicle, in order of time."""
    return read(connection, kind, [vehicle])[vehicle]


def since(connection: sa.Connection, kinds: Sequence[CorrectionKind], vehicle: str, time_ms: int) -> list[Correction]:
    """Those of a vehicle's corrections of these kinds that reach the instant or lie after it, in order of time."""
    sql = f"{_SELECT} {_BY_TIME} WHERE billed_to = ? AND until_ms >= ? AND kind IN ({{keys}})"
    rows = select_in(connection, sql, vehicle, time_ms, keys=[kind.value for kind in kinds])
    return sorted(map(Correction._make, rows), key=lambda each: (each.from_ms, each.entry))


def last_reading_before(connection: sa.Connection, vehicle: str, midnight_ms: int) -> int | None:
    """The `from_ms` of the vehicle's last reading before a midnight, if it has any."""
    sql = f"SELECT from_ms FROM mileage_correction {_BY_TIME} WHERE billed_to = ? AND kind = ?"
    sql += " AND until_ms <= ? AND from_ms < ? ORDER BY until_ms DESC LIMIT 1"
    rows = select(connection, sql, vehicle, CorrectionKind.READING.value, midnight_ms, midnight_ms)
    return int(rows[0].from_ms) if rows else None


def first_with_only_a_date(connection: sa.Connection, vehicle: str) -> int | None:
    """The `from_ms` of the vehicle's first reading that has no time of day, if it has any."""
    sql = f"SELECT from_ms FROM mileage_correction {_BY_TIME} WHERE billed_to = ? AND kind = ?"
    sql += " AND from_ms < until_ms ORDER BY until_ms LIMIT 1"
    rows = select(connection, sql, vehicle, CorrectionKind.READING.value)
    return int(rows[0].from_ms) if rows else None


def readings_near(connection: sa.Connection, calendar: Calendar, vehicle: str, time_ms: int) -> list[Correction]:
    """The vehicle's readings from the last date that has any before the instant's own, in order of time."""
    midnight_ms = calendar.midnight_ms(calendar.date_of(time_ms))
    before_ms = last_reading_before(connection, vehicle, midnight_ms)
    from_ms = midnight_ms if before_ms is None else calendar.midnight_ms(calendar.date_of(before_ms))
    return [row for row in since(connection, [CorrectionKind.READING], vehicle, from_ms) if row.from_ms >= from_ms]


def entered_under(connection: sa.Connection, key: str, from_ms: int) -> list[Correction]:
    """The corrections that were entered under a key and begin at the instant or later, in the order of their entry."""
    columns = correction_schema.corrections.c
    query = sa.select(correction_schema.corrections).where(columns.vehicle_key == key, columns.from_ms >= from_ms)
    return sorted(map(Correction._make, connection.execute(query)))


def find(connection: sa.Connection, **values: object) -> list[Correction]:
    """The corrections whose columns have these values, in the order in which they were entered."""
    query = sa.select(correction_schema.corrections).filter_by(**values)
    return sorted(map(Correction._make, connection.execute(query)))


def write(connection: sa.Connection, correction: Correction) -> None:
    connection.execute(correction_schema.corrections.insert().values(correction._asdict()))
    _after_writing(connection, [correction])


def bill_to(connection: sa.Connection, entry: int, vehicle: str) -> None:
    before = find(connection, entry=entry)
    connection.execute(correction_schema.corrections.update().filter_by(entry=entry).values(billed_to=vehicle))
    after = [correction._replace(billed_to=vehicle) for correction in before]
    _after_writing(connection, before + after)


def delete(connection: sa.Connection, entry: int) -> None:
    before = find(connection, entry=entry)
    connection.execute(correction_schema.corrections.delete().filter_by(entry=entry))
    _after_writing(connection, before)


def note_reach(connection: sa.Connection, vehicles: Iterable[str]) -> None:
    """Tell each vehicle's row how far its corrections reach now. Every write to their table must end with this."""
    sql = f"SELECT kind, MAX(until_ms) AS until_ms FROM mileage_correction {_BY_TIME} WHERE billed_to = ? GROUP BY 1"
    for vehicle in sorted(set(vehicles)):
        until_ms_by_kind = {row.kind: row.until_ms for row in select(connection, sql, vehicle)}
        vehicle_keys.set_corrected(connection, vehicle, until_ms_by_kind)


def _after_writing(connection: sa.Connection, corrections: list[Correction]) -> None:
    note_reach(connection, (correction.billed_to for correction in corrections))
    _queue_notes(connection, corrections)


def _queue_notes(connection: sa.Connection, corrections: list[Correction]) -> None:
    """The change queue needs a note of what can move km along the timeline, and yet change no day."""
    notes = {
        Note(About.TIMELINE, correction.billed_to, correction.from_ms - READINGS_REACH_MS)
        for correction in corrections
        if correction.kind in (CorrectionKind.READING, CorrectionKind.STANDSTILL)
    }
    change_queue.put_notes(connection, sorted(notes))


def without_excluded(points: list[Point], source: str, exclusions: Iterable[Correction]) -> list[Point]:
    """Those of a source's points that none of the exclusions covers."""
    if not points:
        return points
    of_source = [exclusion for exclusion in exclusions if exclusion.source in ("", source)]
    if not of_source:
        return points
    first_ms, last_ms = span_ms(points)
    for exclusion in of_source:
        if exclusion.from_ms <= last_ms and exclusion.until_ms > first_ms:
            points = [point for point in points if not exclusion.from_ms <= point.time_ms < exclusion.until_ms]
    return points


def counted_points(connection: sa.Connection, key: DayKey, day: Day) -> list[Point]:
    """The points of every track that counts toward the day, less what is excluded for its key or for the vehicle."""
    return counted_tracks(connection, {key: day})(key)


def counted_tracks(connection: sa.Connection, days: Mapping[DayKey, Day]) -> Callable[[DayKey], list[Point]]:
    """Read the tracks of several days together. Returns a function that unpacks one day's `counted_points`."""
    to_read = dict[DayKey, Day | None]()
    for key, day in days.items():
        for track_key in tracks.counted_keys(key, day):
            to_read[track_key] = day if track_key == key else None  # the state of an alias's day is not at hand
    chunks = tracks.read_whole(connection, to_read)
    days_since_1970 = (min((key.date for key in days), default=_EPOCH) - _EPOCH).days
    since_ms = (days_since_1970 - 1) * DAY_MS  # before the first midnight, in any zone
    exclusions = read(connection, CorrectionKind.EXCLUSION, {key.vehicle for key in [*to_read, *days]}, since_ms)

    def points_of(key: DayKey) -> list[Point]:
        day = days[key]
        by_track = {}
        for track_key in tracks.counted_keys(key, day):
            track = tracks.standing(track_key, chunks[track_key])
            counted = day.its_part(track_key.vehicle, track)
            excluding = {*exclusions[track_key.vehicle], *exclusions[key.vehicle]}
            by_track[track_key.vehicle] = without_excluded(counted, key.source, excluding)
        return counters.joined(key.vehicle, by_track)

    return points_of

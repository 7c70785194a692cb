"""Dashboard readings: alone one only checks, and one that settles books the difference."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mileage.changes import log
from mileage.core import clock
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.core.point import check_clock, check_time
from mileage.corrections import correction_table
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.corrections.entries import MAX_ODOMETER_KM, Done, done, in_metres
from mileage.corrections.odometers import checked_readings
from mileage.corrections.rows import correcting, follow, write
from mileage.days import day_table
from mileage.days.imports.withdrawal import sealed
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.db.database import transaction
from mileage.db.retry import retrying
from mileage.distance import dashboard
from mileage.inputs.sheets.reading_file import Reading, refusal
from mileage.reports.filters import stored_key
from mileage.vehicles.rebinding import billed_to
from mileage.vehicles.register import Register

Row = dict[str, Any]
"""A row of `odometers.checked_readings`."""
_Placed = tuple[Message, Reading]
"""A reading with its place in a file, for the messages."""
_VERDICTS = {"settled": Message("settled"), "agrees": Message("it agrees"), "disagrees": Message("it disagrees")}


class _Added(NamedTuple):
    rows: list[Correction]
    changes: list[log.Change]


def add(store: Store, author: log.Author, reading: Reading, force: bool = False) -> Done:
    """Enter one reading. The notes say how it compares with each source."""
    key = stored_key(store, reading.vehicle, reading.time_ms, reading.time_ms)
    with correcting(store, key) as tx:
        row = _as_correction(tx, key, reading)
        others = correction_table.of_vehicle(tx.connection, CorrectionKind.READING, row.billed_to)
        _refuse_unless_it_fits(tx, row, others)
        tx.entry = _write(tx, author, row)
        follow(tx, [row])
    results = _results(store, {row.billed_to}, {tx.entry})
    return done(tx, *map(_verdict, results))


def add_all(
    store: Store, author: log.Author, name: str, readings: Sequence[_Placed], force: bool = False
) -> tuple[Done, int]:
    """Enter the readings of the file `name`, and also return how many were new. If one is bad, none is stored."""
    problems = list[Message]()
    by_key = _by_key(store, readings, problems)
    expected = 0
    for key, of_key in by_key.items():
        only_checked = retrying(_add_for_key, store, None, key, of_key, problems)
        expected += len(only_checked.rows)
    if problems:
        raise refusal(problems)

    what = Message("{readings} from {name}", readings=counted(expected, "reading"), name=name)
    with transaction(store.engine) as connection:
        entry = log.append(connection, author, "readings", what)
    new_count = 0
    changes = list[log.Change]()
    notes = list[Message]()
    for key, of_key in by_key.items():
        added = retrying(_add_for_key, store, replace(author, part_of=entry), key, of_key, notes)
        new_count += len(added.rows)
        changes += added.changes
        results = _results(store, {row.billed_to for row in added.rows}, {row.entry for row in added.rows})
        notes += [_verdict(result) for result in results if _is_notable(result, added.rows)]
    return Done(entry, log.merged(changes), tuple(notes)), new_count


def _by_key(store: Store, readings: Sequence[_Placed], problems: list[Message]) -> dict[str, list[_Placed]]:
    """Each key's readings in order of time. One whose vehicle cannot be found is added to `problems`."""
    by_key = defaultdict[str, list[_Placed]](list)
    with store.engine.connect() as connection:
        register = Register(connection, store.calendar)
        for place, reading in sorted(readings, key=_time_ms):
            try:
                key = register.to_correct(reading.vehicle, reading.time_ms, reading.time_ms)
            except MileageError as error:
                problems.append(Message("{place}{error}", place=place, error=error))
            else:
                by_key[key].append((place, reading))
    return by_key


def _time_ms(placed: _Placed) -> int:
    _, reading = placed
    return reading.time_ms


def _add_for_key(
    store: Store, author: log.Author | None, key: str, readings: list[_Placed], problems: list[Message]
) -> _Added:
    """Enter those of one key's readings that are new, in one transaction. With no author, they are only checked."""
    new = list[Correction]()
    known = dict[str, list[Correction]]()  # by the vehicle that they are billed to, in order of time
    with correcting(store, key) as tx:
        for place, reading in readings:
            try:
                row = _as_correction(tx, key, reading)
                vehicle = row.billed_to
                if vehicle not in known:
                    known[vehicle] = correction_table.of_vehicle(tx.connection, CorrectionKind.READING, vehicle)
                if any(_says_the_same(row, other) for other in known[vehicle]):
                    continue
                _refuse_unless_it_fits(tx, row, known[vehicle])
                known[vehicle].insert(_index_among(row, known[vehicle]), row)
                if author:
                    with_reason = replace(author, reason=reading.reason or author.reason)
                    row = row._replace(entry=_write(tx, with_reason, row))
                new.append(row)
            except MileageError as error:
                problems.append(Message("{place}{error}", place=place, error=error))
        if author:
            tx.entry = author.part_of or 0
            follow(tx, new)
    return _Added(new, tx.changes)


def _says_the_same(row: Correction, other: Correction) -> bool:
    """Whether the two differ in no more than their line of the log and the key that they were entered under."""
    return row == other._replace(entry=row.entry, vehicle_key=row.vehicle_key)


def _write(tx: DayTransaction, author: log.Author, row: Correction) -> int:
    what = Message("{km:.3f} km at {time}", km=row.value_m / 1000, time=tx.store.calendar.show(row.from_ms))
    if row.restarts:
        what = Message("{reading}, on a new odometer", reading=what)
    action = "settle" if row.settles else "reading"
    return write(tx, author, action, what, row)


def _as_correction(tx: DayTransaction, key: str, reading: Reading) -> Correction:
    """The row to store, still without a line of the log. A reading that is wrong in itself is refused."""
    value_m = in_metres(reading.km, 0, MAX_ODOMETER_KM)
    check_time(reading.time_ms)
    check_clock(reading.time_ms, clock.now_ms())
    if reading.settles and reading.restarts:
        raise MileageError(Message("the first reading of a new odometer has none before it, so it cannot settle"))
    log.Author(reading.reason)  # refuses one that is too long
    return Correction(
        entry=0,
        kind=CorrectionKind.READING,
        vehicle_key=key,
        billed_to=billed_to(tx, key, reading.time_ms),
        from_ms=reading.time_ms,
        until_ms=_until_ms(reading, tx.store.calendar),
        value_m=value_m,
        settles=reading.settles,
        restarts=reading.restarts,
    )


def _until_ms(reading: Reading, calendar: Calendar) -> int:
    return calendar.end_ms(calendar.date_of(reading.time_ms)) if reading.has_only_a_date else reading.time_ms


def _index_among(row: Correction, others: list[Correction]) -> int:
    return bisect_left(others, row.from_ms, key=lambda other: other.from_ms)


def _refuse_unless_it_fits(tx: DayTransaction, row: Correction, others: list[Correction]) -> None:
    """It must agree with the readings before and after it, and not lie among the reports of a sealed day."""
    index = _index_among(row, others)
    for neighbour in others[max(0, index - 1) : index + 1]:
        _refuse_contradiction(row, neighbour, tx.store.calendar)

    when = tx.store.calendar.date_of(row.from_ms)
    keys = day_table.keys_of(tx.connection, row.billed_to, when, when)
    tx.load(keys)
    for key in keys:
        day = tx.days[key]
        if day.is_sealed and day.estimate.first_ms < row.from_ms < day.estimate.last_ms:
            raise MileageError(sealed(key))


def _refuse_contradiction(row: Correction, other: Correction, calendar: Calendar) -> None:
    """An odometer has one value at a time, never goes back, and rises no faster than a vehicle drives."""
    that = Message("the reading of {km:.3f} km at {time}", km=other.value_m / 1000, time=calendar.show(other.from_ms))
    if other.from_ms == row.from_ms:
        fault = Message("{vehicle} already has {reading}", vehicle=row.billed_to, reading=that)
        raise MileageError(_with_advice(fault, row, other))

    earlier, later = sorted((row, other), key=lambda each: each.from_ms)
    if later.restarts:
        return
    km = row.value_m / 1000
    rise_m = later.value_m - earlier.value_m
    if rise_m < 0 and row is later:
        fault = Message("{km:.3f} km is below {reading}", km=km, reading=that)
        advised = _with_advice(fault, row, other)
        raise MileageError(Message("{fault}. If the odometer was changed, mark this one as new", fault=advised))
    if rise_m < 0:
        fault = Message("{km:.3f} km is above {reading}", km=km, reading=that)
        raise MileageError(_with_advice(fault, row, other))
    if not dashboard.is_possible(rise_m, later.from_ms - earlier.from_ms):
        fault = Message(
            "{km:.3f} km would mean over {kmh} km/h from {reading}", km=km, kmh=dashboard.MAX_KMH, reading=that
        )
        raise MileageError(_with_advice(fault, row, other))


def _with_advice(fault: Message, row: Correction, other: Correction) -> Message:
    """Add what to do about a new reading that contradicts another."""
    is_from_the_same_file = not other.entry
    if is_from_the_same_file:
        return Message("{fault}: check both", fault=fault)
    if other.from_ms == row.from_ms and other.value_m == row.value_m:
        return Message(
            "{fault}: to enter it otherwise, first run `mileage undo --correction {entry}`",
            on_web="{fault}: to enter it otherwise, first undo line {entry} of the log",
            fault=fault,
            entry=other.entry,
        )
    return Message(
        "{fault}: if that one is wrong, run `mileage undo --correction {entry}`",
        on_web="{fault}: if that one is wrong, undo line {entry} of the log",
        fault=fault,
        entry=other.entry,
    )


def _results(store: Store, vehicles: set[str], entries: set[int]) -> list[Row]:
    """How the readings of these lines of the log compare with what was measured."""
    return [row for row in checked_readings(store, sorted(vehicles)) if row["id"] in entries]


def _is_notable(result: Row, added: list[Correction]) -> bool:
    """Whether a file's reading differs from what was counted, or is meant to settle and could not be compared.

    The first that was added needs no note for that, since it is expected to have none before it.
    """
    if result["dashboard_km"] is None:
        is_first = result["id"] == added[0].entry
        settles = any(row.settles for row in added if row.entry == result["id"])
        return settles and not is_first
    rise_m = round(result["dashboard_km"] * 1000)
    counted_m = round(result["counted_km"] * 1000)
    return not dashboard.agree(rise_m, counted_m)


def _verdict(result: Row) -> Message:
    if result["dashboard_km"] is None:
        return Message(
            "{vehicle} at {time}: not compared. "
            "That needs a reading before it, and one source that measured all the way since.",
            vehicle=result["vehicle"],
            time=result["time"],
        )
    return Message(
        "{vehicle} at {time}: the dashboard rose {rise_km:.3f} km, and {source} counted {counted_km:.3f}: {verdict}.",
        vehicle=result["vehicle"],
        time=result["time"],
        rise_km=result["dashboard_km"],
        source=result["source"],
        counted_km=result["counted_km"],
        verdict=_VERDICTS[result["result"]],
    )

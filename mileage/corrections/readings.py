"""Dashboard readings: alone one only checks, and one that settles books the difference."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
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
from mileage.corrections.odometers import reading_rows
from mileage.corrections.reading_refusals import contradicted, in_words, near, refuse_unless_it_fits
from mileage.corrections.rows import correcting, follow, write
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
_Unstored = defaultdict[str, list[Correction]]
"""Readings of a file that have passed their checks, by the vehicle that they are billed to."""
_VERDICTS = {"settled": Message("settled"), "agrees": Message("it agrees"), "disagrees": Message("it disagrees")}


class _Added(NamedTuple):
    rows: list[Correction]
    changes: list[log.Change]
    results: list[Row]
    problems: list[Message]
    """The rows that no longer fit, since something else was entered after they were checked."""


class _New(NamedTuple):
    """A reading of a file that is not stored yet. Until it is, its row's `entry` is a number below zero."""

    place: Message
    row: Correction
    reason: str


def add(store: Store, author: log.Author, reading: Reading, force: bool = False) -> Done:
    """Enter one reading. The notes say how it compares with each source.

    Unless it is forced, it is refused if it, or the reading after it, would settle what the reports contradict.
    """
    key = stored_key(store, reading.vehicle, reading.time_ms, reading.time_ms)
    with correcting(store, key) as tx:
        row = _as_correction(tx, key, reading)
        others = _stored_near(tx, row)
        refuse_unless_it_fits(tx, row, near(row, others, store.calendar))
        if not force and (faults := contradicted(tx, [row], others)):
            raise MileageError(faults[row.entry])
        tx.entry = _write(tx, author, row._replace(is_forced=force))
        results = _follow(tx, [row._replace(entry=tx.entry)])
    return done(tx, *map(_verdict, results))


def add_all(
    store: Store, author: log.Author, name: str, readings: Sequence[_Placed], force: bool = False
) -> tuple[Done, int]:
    """Enter the readings of the file `name`, and also return how many were new. If one is bad, none is stored."""
    problems = list[Message]()
    by_key = _by_key(store, readings, problems)
    accepted = _Unstored(list)
    for key, of_key in by_key.items():
        rows, faults = retrying(_check_for_key, store, key, of_key, accepted, force)
        problems += faults
        for row in rows:
            accepted[row.billed_to].append(row)
    if problems:
        raise refusal(problems)

    expected = sum(map(len, accepted.values()))
    what = Message("{readings} from {name}", readings=counted(expected, "reading"), name=name)
    with transaction(store.engine) as connection:
        entry = log.append(connection, author, "readings", what)
    new_count = 0
    changes = list[log.Change]()
    notes = list[Message]()
    for key, of_key in by_key.items():
        added = retrying(_add_for_key, store, replace(author, part_of=entry), key, of_key, force)
        new_count += len(added.rows)
        changes += added.changes
        notes += added.problems
        notes += [_verdict(result) for result in added.results if _is_notable(result, added.rows)]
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


def _check_for_key(
    store: Store, key: str, readings: list[_Placed], accepted: _Unstored, force: bool
) -> tuple[list[Correction], list[Message]]:
    """The rows of one key's readings that are new and fit, and what is wrong with others. Nothing is stored."""
    with correcting(store, key) as tx:
        new, problems = _new_ones(tx, key, readings, accepted)
        if not force:
            problems += _contradicted_ones(tx, new, accepted)
    return [each.row for each in new], problems


def _contradicted_ones(tx: DayTransaction, new: list[_New], accepted: _Unstored) -> Iterator[Message]:
    for vehicle in sorted({each.row.billed_to for each in new}):
        of_vehicle = [each for each in new if each.row.billed_to == vehicle]
        earliest = min([of_vehicle[0].row, *accepted[vehicle]], key=_from_ms)
        stored = _stored_near(tx, earliest)
        faults = contradicted(tx, [each.row for each in of_vehicle], stored, accepted[vehicle])
        for each in of_vehicle:
            if fault := faults.get(each.row.entry):
                yield Message("{place}{error}", place=each.place, error=fault)


def _add_for_key(store: Store, author: log.Author, key: str, readings: list[_Placed], force: bool) -> _Added:
    """Enter those of one key's readings that are new, in one transaction."""
    with correcting(store, key) as tx:
        new, problems = _new_ones(tx, key, readings, _Unstored(list))
        rows = []
        for each in new:
            its_author = replace(author, reason=each.reason or author.reason)
            entry = _write(tx, its_author, each.row._replace(is_forced=force))
            rows.append(each.row._replace(entry=entry))
        tx.entry = author.part_of or 0
        results = _follow(tx, rows)
    return _Added(rows, tx.changes, results, problems)


def _new_ones(
    tx: DayTransaction, key: str, readings: list[_Placed], accepted: _Unstored
) -> tuple[list[_New], list[Message]]:
    """Those of one key's readings that are not stored and fit the others, and why the rest do not fit."""
    new = list[_New]()
    problems = list[Message]()
    known = dict[str, list[Correction]]()  # by the vehicle that they are billed to, in order of time
    unstored = Counter[str]()
    for place, reading in readings:
        try:
            row = _as_correction(tx, key, reading)
            vehicle = row.billed_to
            if vehicle not in known:
                known[vehicle] = sorted([*_stored_near(tx, row), *accepted[vehicle]], key=_from_ms)
            nearby = near(row, known[vehicle], tx.store.calendar)
            if any(_says_the_same(row, other) for other in nearby):
                continue
            row = row._replace(entry=-1 - len(accepted[vehicle]) - unstored[vehicle])
            refuse_unless_it_fits(tx, row, nearby)
        except MileageError as error:
            problems.append(Message("{place}{error}", place=place, error=error))
        else:
            insort(known[vehicle], row, key=_from_ms)
            unstored[vehicle] += 1
            new.append(_New(place, row, reading.reason))
    return new, problems


def _stored_near(tx: DayTransaction, row: Correction) -> list[Correction]:
    """The stored readings that the row, or any later one of its vehicle, may be compared with."""
    return correction_table.readings_near(tx.connection, tx.store.calendar, row.billed_to, row.from_ms)


def _from_ms(row: Correction) -> int:
    return row.from_ms


def _says_the_same(row: Correction, other: Correction) -> bool:
    """Whether the two differ in no more than when, how and under which key they were entered.

    A date is the same as its midnight, which is how earlier releases stored it.
    """
    what_it_says = attrgetter("billed_to", "from_ms", "value_m", "settles", "restarts")
    return bool(what_it_says(row) == what_it_says(other))


def _write(tx: DayTransaction, author: log.Author, row: Correction) -> int:
    what = in_words(row, tx.store.calendar)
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


def _follow(tx: DayTransaction, written: list[Correction]) -> list[Row]:
    """Bring the days in line with these new readings, and return how they compare with what was measured."""
    entries = {row.entry for row in written}
    results = []
    for checked in follow(tx, written).values():
        readings = checked.vehicle.readings
        results += [row for row in reading_rows(tx.store.calendar, readings, checked.sources) if row["id"] in entries]
    return results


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

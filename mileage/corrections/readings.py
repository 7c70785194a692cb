"""Dashboard readings: alone one only checks, and one that settles books the difference."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mileage.changes import log
from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.point import check_clock, check_time
from mileage.core.wording import counted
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


def add(store: Store, author: log.Author, reading: Reading) -> Done:
    key = stored_key(store, reading.vehicle, reading.time_ms, reading.time_ms)
    with correcting(store, key) as tx:
        row = _as_row(tx, key, reading)
        _check(tx, row, correction_table.read(tx.connection, CorrectionKind.READING, [row.billed_to])[row.billed_to])
        tx.entry = _write(tx, author, row)
        follow(tx, [row])
    return done(tx, *map(_verdict, _results(store, {row.billed_to}, {tx.entry})))


def add_all(store: Store, author: log.Author, name: str, readings: Sequence[tuple[str, Reading]]) -> tuple[Done, int]:
    """Each comes with its place in the file. Also returns how many were new; none is stored if one is bad."""
    by_key, problems = defaultdict[str, list[tuple[str, Reading]]](list), list[str]()
    with store.engine.connect() as connection:
        register = Register(connection, store.calendar)
        for place, reading in sorted(readings, key=lambda item: item[1].time_ms):
            try:
                by_key[register.to_correct(reading.vehicle, reading.time_ms, reading.time_ms)].append((place, reading))
            except MileageError as error:
                problems.append(f"{place}{error}")
    count = sum(len(retrying(_add_some, store, None, *some, problems)[0]) for some in by_key.items())
    if problems:
        raise refusal(problems)
    with transaction(store.engine) as connection:
        entry = log.append(connection, author, "readings", f"{counted(count, 'reading')} from {name}")
    count, changes, notes = 0, list[log.Change](), list[str]()
    for some in by_key.items():
        rows, changed = retrying(_add_some, store, replace(author, part_of=entry), *some, notes)
        count += len(rows)
        changes += changed
        results = _results(store, {row.billed_to for row in rows}, {row.entry for row in rows})
        notes += [_verdict(row) for row in results if _is_notable(row, rows)]
    return Done(entry, log.merged(changes), tuple(notes)), count


def _add_some(
    store: Store, author: log.Author | None, key: str, readings: list[tuple[str, Reading]], problems: list[str]
) -> tuple[list[Correction], list[log.Change]]:
    """Those of one vehicle that are new. With no author, they are only checked."""
    new, known = list[Correction](), dict[str, list[Correction]]()
    with correcting(store, key) as tx:
        for place, reading in readings:
            try:
                row = _as_row(tx, key, reading)
                if row.billed_to not in known:
                    known[row.billed_to] = correction_table.read(
                        tx.connection, CorrectionKind.READING, [row.billed_to]
                    )[row.billed_to]
                if not any(each[3:] == row[3:] for each in known[row.billed_to]):
                    known[row.billed_to].insert(_check(tx, row, known[row.billed_to]), row)
                    entry = author and _write(tx, replace(author, reason=reading.reason or author.reason), row)
                    new.append(row._replace(entry=entry or 0))
            except MileageError as error:
                problems.append(f"{place}{error}")
        if author:
            tx.entry = author.part_of or 0
            follow(tx, new)
    return new, tx.changes


def _write(tx: DayTransaction, author: log.Author, row: Correction) -> int:
    what = (
        f"{row.value_m / 1000:.3f} km at {tx.store.calendar.show(row.from_ms)}" + ", on a new odometer" * row.restarts
    )
    return write(tx, author, "settle" if row.settles else "reading", what, row)


def _as_row(tx: DayTransaction, key: str, reading: Reading) -> Correction:
    time_ms, value_m = reading.time_ms, in_metres(reading.km, 0, MAX_ODOMETER_KM)
    check_time(time_ms)
    check_clock(time_ms, clock.now_ms())
    if reading.settles and reading.restarts:
        raise MileageError("the first reading of a new odometer has none before it, so it cannot settle")
    log.Author(reading.reason)  # refuses one that is too long
    owner = billed_to(tx, key, time_ms)
    return Correction(
        0, CorrectionKind.READING, key, owner, "", time_ms, time_ms, value_m, reading.settles, reading.restarts
    )


def _check(tx: DayTransaction, row: Correction, others: list[Correction]) -> int:
    """Returns its place among the others."""
    index, show = bisect_left(others, row.from_ms, key=lambda each: each.from_ms), tx.store.calendar.show
    for other in others[max(0, index - 1) : index + 1]:
        earlier, later = sorted((row, other), key=lambda each: each.from_ms)
        that = f"the reading of {other.value_m / 1000:.3f} km at {show(other.from_ms)}"
        advice = f"if that one is wrong, run `mileage undo --correction {other.entry}`" if other.entry else "check both"
        rise_m = later.value_m - earlier.value_m
        if other.from_ms == row.from_ms:
            if other.entry and other.value_m == row.value_m:
                advice = f"to enter it otherwise, first run `mileage undo --correction {other.entry}`"
            raise MileageError(f"{row.billed_to} already has {that}: {advice}")
        if rise_m < 0 and not later.restarts:
            if other is earlier:
                advice += ". If the odometer was changed, mark this one as new"
            raise MileageError(
                f"{row.value_m / 1000:.3f} km is {'below' if other is earlier else 'above'} {that}: {advice}"
            )
        if not (later.restarts or dashboard.is_possible(rise_m, later.from_ms - earlier.from_ms)):
            raise MileageError(
                f"{row.value_m / 1000:.3f} km would mean over {dashboard.MAX_KMH} km/h from {that}: {advice}"
            )
    day = tx.store.calendar.date_of(row.from_ms)
    tx.load(keys := day_table.keys_of(tx.connection, row.billed_to, day, day))
    for key in keys:
        if tx.days[key].is_sealed and tx.days[key].estimate.first_ms < row.from_ms < tx.days[key].estimate.last_ms:
            raise MileageError(sealed(key))
    return index


def _results(store: Store, vehicles: set[str], entries: set[int]) -> list[Row]:
    return [row for row in checked_readings(store, sorted(vehicles)) if row["id"] in entries]


def _is_notable(result: Row, rows: list[Correction]) -> bool:
    if result["dashboard_km"] is None:
        return result["id"] != rows[0].entry and any(row.settles for row in rows if row.entry == result["id"])
    rise_m, counted_m = (round(result[name] * 1000) for name in ("dashboard_km", "counted_km"))
    return not dashboard.Check(rise_m, rise_m - counted_m, {}).agrees


def _verdict(result: Row) -> str:
    where = "{vehicle} at {time}".format(**result)
    if result["dashboard_km"] is None:
        return f"{where}: not compared. That needs a reading before it, and one source that measured all the way since."
    verdict = "settled" if result["result"] == "settled" else f"it {result['result']}"
    counts = "the dashboard rose {dashboard_km:.3f} km, and {source} counted {counted_km:.3f}".format(**result)
    return f"{where}: {counts}: {verdict}."

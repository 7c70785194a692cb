"""Dashboard readings: alone one only checks, and one that settles books the difference."""

import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from mileage.corrections.entries import MAX_ODOMETER_KM, Done, done, in_metres
from mileage.corrections.rows import billed_to, correcting, enter
from mileage.errors import MileageError
from mileage.ingest.retry import retrying
from mileage.ingest.transaction import DayTransaction
from mileage.ingest.withdrawal import sealed
from mileage.point import check_clock, check_time
from mileage.reports.filters import stored_key
from mileage.reports.odometers import checked_readings
from mileage.sources.reading_file import Reading
from mileage.store import corrections, days, log
from mileage.store.corrections import Correction, Kind
from mileage.store.database import transaction
from mileage.store.store import Store
from mileage.wording import counted

MAX_KMH = 200
"""A dashboard cannot rise faster, so a reading that does has a digit too many."""


def add(store: Store, author: log.Author, reading: Reading) -> Done:
    key = stored_key(store, reading.vehicle)
    with correcting(store, key) as tx:
        row = _as_row(tx, key, reading)
        _check(tx, row, corrections.read(tx.connection, Kind.READING, [row.billed_to])[row.billed_to])
        what = (
            f"{row.value_m / 1000:.3f} km at {store.calendar.show(row.from_ms)}" + ", on a new odometer" * row.restarts
        )
        enter(tx, author, "settle" if row.settles else "reading", what, row)
    return done(tx, *_verdicts(store, row.billed_to, tx.entry))


def add_all(store: Store, author: log.Author, name: str, readings: Sequence[tuple[str, Reading]]) -> tuple[Done, int]:
    """Each reading comes with its place in the file. Also returns how many were new; none is stored if one is bad."""
    new, problems = list[Reading](), list[str]()
    known: dict[str, list[Correction]] = {}
    for place, reading in sorted(readings, key=lambda item: item[1].time_ms):
        try:
            if retrying(_is_new, store, reading, known):
                new.append(reading)
        except MileageError as error:
            problems.append(f"{place}{error}")
    if problems:
        raise MileageError(
            "\n".join([f"no reading was stored, since {counted(len(problems), 'row')} cannot be:", *problems])
        )
    with transaction(store.engine) as connection:
        entry = log.append(connection, author, "readings", f"{counted(len(new), 'reading')} from {name}")
    results = [
        retrying(add, store, replace(author, part_of=entry, reason=each.reason or author.reason), each) for each in new
    ]
    notes = [note for result in results for note in result.notes if "disagrees" in note]
    return Done(entry, log.merged(change for result in results for change in result.changes), tuple(notes)), len(new)


def _is_new(store: Store, reading: Reading, known: dict[str, list[Correction]]) -> bool:
    key = stored_key(store, reading.vehicle)
    with correcting(store, key) as tx:
        row = _as_row(tx, key, reading)
        if row.billed_to not in known:
            known[row.billed_to] = corrections.read(tx.connection, Kind.READING, [row.billed_to])[row.billed_to]
        if any(each[3:] == row[3:] for each in known[row.billed_to]):
            return False
        known[row.billed_to].insert(_check(tx, row, known[row.billed_to]), row)
    return True


def _as_row(tx: DayTransaction, key: str, reading: Reading) -> Correction:
    time_ms, value_m = reading.time_ms, in_metres(reading.km, 0, MAX_ODOMETER_KM)
    check_time(time_ms)
    check_clock(time_ms, int(time.time() * 1000))
    if reading.settles and reading.restarts:
        raise MileageError("the first reading of a new odometer has none before it, so it cannot settle")
    owner = billed_to(tx, key, time_ms)
    return Correction(0, Kind.READING, key, owner, "", time_ms, time_ms, value_m, reading.settles, reading.restarts)


def _check(tx: DayTransaction, row: Correction, others: list[Correction]) -> int:
    """Returns its place among the others."""
    index, show = bisect_left(others, row.from_ms, key=lambda each: each.from_ms), tx.store.calendar.show
    for other in others[max(0, index - 1) : index + 1]:
        earlier, later = sorted((row, other), key=lambda each: each.from_ms)
        that = f"the reading of {other.value_m / 1000:.3f} km at {show(other.from_ms)}"
        advice = f"if that one is wrong, run `mileage undo --correction {other.entry}`" if other.entry else "check both"
        rise_m = later.value_m - earlier.value_m
        if other.from_ms == row.from_ms:
            raise MileageError(f"{row.billed_to} already has {that}: {advice}")
        if rise_m < 0 and not later.restarts:
            if other is earlier:
                advice += ". If the odometer was changed, mark this one as new"
            raise MileageError(
                f"{row.value_m / 1000:.3f} km is {'below' if other is earlier else 'above'} {that}: {advice}"
            )
        if rise_m > 1000 + MAX_KMH * (later.from_ms - earlier.from_ms) / 3600 and not later.restarts:
            raise MileageError(f"{row.value_m / 1000:.3f} km would mean over {MAX_KMH} km/h from {that}: {advice}")
    day = tx.store.calendar.date_of(row.from_ms)
    tx.load(keys := days.keys_of(tx.connection, row.billed_to, day, day))
    for key in keys:
        if tx.days[key].is_sealed and tx.days[key].estimate.first_ms < row.from_ms < tx.days[key].estimate.last_ms:
            raise MileageError(sealed(key))
    return index


def _verdicts(store: Store, vehicle: str, entry: int) -> list[str]:
    notes = []
    for row in (row for row in checked_readings(store, [vehicle]) if row["id"] == entry):
        if row["dashboard_km"] is None:
            return [f"{vehicle} has no reading before this one to compare it with."]
        told = "{vehicle} at {time}: the dashboard rose {dashboard_km:.3f} km, and {source} counted {counted_km:.3f}"
        notes.append(f"{told.format(**row)}: {'settled' if row['result'] == 'settled' else 'it ' + row['result']}.")
    return notes

"""Why a dashboard reading is not taken: it contradicts another reading, or would settle what the reports contradict."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.corrections import booking
from mileage.corrections.correction_table import Correction
from mileage.days import day_table
from mileage.days.imports.withdrawal import sealed
from mileage.days.transaction import DayTransaction
from mileage.distance import dashboard
from mileage.distance.dashboard import Check, Dashboard
from mileage.distance.merging import Merge
from mileage.timeline import profile_table
from mileage.timeline.reading_checks import SourceChecks, as_dashboard, standstills_of


def in_words(reading: Correction, calendar: Calendar) -> Message:
    km = reading.value_m / 1000
    if reading.has_only_a_date:
        return Message("{km:.3f} km on {date}", km=km, date=calendar.date_of(reading.from_ms))
    return Message("{km:.3f} km at {time}", km=km, time=calendar.show(reading.from_ms))


def near(row: Correction, others: list[Correction], calendar: Calendar) -> list[Correction]:
    """Of readings in order of time, those of the row's date, and of the nearest date on each side that has any."""

    def index_of_date(time_ms: int) -> int:
        return bisect_left(others, calendar.midnight_ms(calendar.date_of(time_ms)), key=lambda other: other.from_ms)

    def index_after_date(time_ms: int) -> int:
        return index_of_date(calendar.end_ms(calendar.date_of(time_ms)))

    start = index_of_date(row.from_ms)
    end = index_after_date(row.from_ms)
    if start:
        start = index_of_date(others[start - 1].from_ms)
    if end < len(others):
        end = index_after_date(others[end].from_ms)
    return others[start:end]


def refuse_unless_it_fits(tx: DayTransaction, row: Correction, nearby: list[Correction]) -> None:
    """It must agree with the readings before and after it, and not lie among reports that can no longer be cut.

    Those that are not stored yet, as the row is not, must each have their own `entry` below 1.
    """
    calendar = tx.store.calendar
    for other in nearby:
        if _is_the_same_look(row, other):
            that = Message("the reading of {reading}", reading=in_words(other, calendar))
            fault = Message("{vehicle} already has {reading}", vehicle=row.billed_to, reading=that)
            raise MileageError(_with_advice(fault, row, other))

    by_entry = {other.entry: other for other in nearby}
    in_order = as_dashboard([row, *nearby])
    for earlier, later in pairwise(in_order):
        if later.entry == row.entry:
            _refuse_impossible_rise(row, by_entry[earlier.entry], earlier, later, calendar)
        elif earlier.entry == row.entry:
            _refuse_impossible_rise(row, by_entry[later.entry], earlier, later, calendar)
    if not row.has_only_a_date:
        _refuse_among_sealed_reports(tx, row)


def contradicted(
    tx: DayTransaction, new: Sequence[Correction], stored: Sequence[Correction], accepted: Sequence[Correction] = ()
) -> dict[int, Message]:
    """By `entry`, why some of one locked vehicle's new readings would settle what its reports contradict.

    That is so if a source contradicts the reading and none bears it out. If no source can be compared, their merge is.
    `accepted` are further readings that are about to be stored.
    """
    calendar = tx.store.calendar
    rows = {row.entry: row for row in [*stored, *accepted, *new]}
    new_entries = {row.entry for row in new}
    doubtful = [
        (before, reading)
        for before, reading in dashboard.pairs(as_dashboard(rows.values()))
        if reading.settles and new_entries & {before.entry, reading.entry}
    ]
    if not doubtful:
        return {}

    of_sources = booking.checked(tx, new[0].billed_to, [*accepted, *new])
    compared = defaultdict[int, list[Check]](list)
    for checks in of_sources:
        for each in checks.compared:
            compared[each.reading.entry].append(each.check)
    faults = {}
    for before, reading in doubtful:
        found = compared[reading.entry] or list(_with_merge(before, reading, of_sources, calendar))
        against = [check for check in found if check.is_contradicted]
        if against and not any(check.is_borne_out for check in found):
            blamed = reading if reading.entry in new_entries else before
            faults[blamed.entry] = _contradiction(rows[before.entry], rows[reading.entry], against[0], calendar)
    return faults


def _is_the_same_look(row: Correction, other: Correction) -> bool:
    """An odometer has one value at an instant, but may have several on a date."""
    if row.has_only_a_date or other.has_only_a_date:
        return (row.from_ms, row.value_m) == (other.from_ms, other.value_m)
    return row.from_ms == other.from_ms


def _refuse_impossible_rise(
    row: Correction, other: Correction, earlier: Dashboard, later: Dashboard, calendar: Calendar
) -> None:
    """An odometer never goes back, and rises no faster than a vehicle drives.

    `earlier` and `later` are the new row and the other one, in the order in which they were taken.
    """
    if later.restarts or dashboard.follows(earlier, later):
        return
    that = Message("the reading of {reading}", reading=in_words(other, calendar))
    km = row.value_m / 1000
    if later.value_m >= earlier.value_m:
        fault = Message(
            "{km:.3f} km would mean over {kmh} km/h from {reading}", km=km, kmh=dashboard.MAX_KMH, reading=that
        )
        raise MileageError(_with_advice(fault, row, other))
    if row.entry == earlier.entry:
        fault = Message("{km:.3f} km is above {reading}", km=km, reading=that)
        raise MileageError(_with_advice(fault, row, other))
    fault = Message("{km:.3f} km is below {reading}", km=km, reading=that)
    advised = _with_advice(fault, row, other)
    raise MileageError(Message("{fault}. If the odometer was changed, mark this one as new", fault=advised))


def _refuse_among_sealed_reports(tx: DayTransaction, row: Correction) -> None:
    """Only its profile tells when in a sealed day its km were driven."""
    when = tx.store.calendar.date_of(row.from_ms)
    keys = day_table.keys_of(tx.connection, row.billed_to, when, when)
    tx.load(keys)
    sealed_keys = [key for key in keys if tx.days[key].is_sealed]
    with_profiles = profile_table.read(tx.connection, sealed_keys)
    for key in sealed_keys:
        estimate = tx.days[key].estimate
        if key not in with_profiles and estimate.first_ms < row.from_ms < estimate.last_ms:
            raise MileageError(sealed(key))


def _with_merge(
    before: Dashboard, reading: Dashboard, of_sources: list[SourceChecks], calendar: Calendar
) -> Iterator[Check]:
    """The reading against the merge of the sources, if it is too high for its longest period or too low for any."""
    if not of_sources:
        return
    merge = Merge(lambda _: [checks.timeline.pieces for checks in of_sources], calendar)
    by_hand = [each.amount for checks in of_sources for each in checks.adjustments]
    rise_m = reading.value_m - before.value_m
    stood = standstills_of(of_sources[0].vehicle)

    longest = before.from_ms, reading.until_ms
    check = dashboard.check(merge.pieces(*longest), longest, rise_m, by_hand, calendar, stood)
    if check.missing_m > 0:
        yield check
    elif before.until_ms < reading.from_ms:
        shortest = before.until_ms, reading.from_ms
        check = dashboard.check(merge.pieces(*shortest), shortest, rise_m, by_hand, calendar, stood)
        if check.missing_m < 0:
            yield check


def _contradiction(before: Correction, settling: Correction, check: Check, calendar: Calendar) -> Message:
    """Both figures, and what to do."""
    fault = Message(
        "from {before} to {reading} the dashboard rose {rise_km:.3f} km, but {vehicle}'s reports show {counted_km:.3f}",
        before=in_words(before, calendar),
        reading=in_words(settling, calendar),
        rise_km=check.rise_m / 1000,
        vehicle=settling.billed_to,
        counted_km=check.counted_m / 1000,
    )
    if settling.entry > 0:
        fault = Message("{fault}, and line {entry} of the log settles that period", fault=fault, entry=settling.entry)
    return Message(
        "{fault}. Check both readings. If they are right, add --force to bill the difference",
        on_web="{fault}. Check both readings. If they are right, force it to bill the difference",
        fault=fault,
    )


def _with_advice(fault: Message, row: Correction, other: Correction) -> Message:
    """Add what to do about a new reading that contradicts another."""
    is_from_the_same_file = other.entry < 1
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

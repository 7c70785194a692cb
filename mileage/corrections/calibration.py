"""Calibrating a vehicle's odometer: from an instant on, its rises are multiplied by a factor.

The factor is a correction with a row of its own. Each day names rules that hold the factors which bear on it, so
whatever replays the day's track gets them too.
"""

from mileage.changes.log import Author
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.corrections import factor_history
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.corrections.entries import Done, done
from mileage.corrections.rows import correcting, enter
from mileage.days import day_sources
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.distance.pieces import END_MS
from mileage.vehicles.bindings import ALWAYS
from mileage.vehicles.rebinding import billed_to


def calibrate(store: Store, author: Author, vehicle: str, factor: float, from_ms: int | None) -> Done:
    """Multiply the odometer's rises from that instant, or with None from the start, until the vehicle's next factor.

    `vehicle` is a key, which may be new. The factor must have passed `rules.checked_factor`.
    """
    what = described(factor)
    if from_ms is None:
        from_ms = store.calendar.midnight_ms(ALWAYS)
    elif store.calendar.date_of(from_ms) == ALWAYS or EARLIEST_MS <= from_ms <= LATEST_MS:
        what = Message("{what}, from {time}", what=what, time=store.calendar.brief(from_ms))
    else:
        raise MileageError(Message("the period must lie in the years 2000 to 2099"))

    with correcting(store, vehicle) as tx:
        key = tx.names[vehicle.upper()]
        owner = billed_to(tx, key, from_ms)
        row = Correction(
            0, CorrectionKind.CALIBRATION, key, owner, "", from_ms, END_MS, factor_history.as_stored(factor)
        )
        enter(tx, author, "calibrate", what, row)
        notes = _notes(tx, owner, from_ms)
    return done(tx, *notes)


def described(factor: float) -> Message:
    """How the log names a factor."""
    return Message("odometer factor {factor}", factor=factor_history.as_text(factor))


def stands(tx: DayTransaction, vehicle: str, factor: float, from_ms: int) -> bool:
    """Whether the locked vehicle has this factor from this very instant."""
    entry = tx.factors(vehicle).at(from_ms)
    if entry is None or entry.from_ms != from_ms:
        return False
    return factor_history.as_stored(entry.value) == factor_history.as_stored(factor)


def _notes(tx: DayTransaction, vehicle: str, from_ms: int) -> list[Message]:
    """Say why the factor may do less than was meant."""
    notes = []
    if not day_sources.sources_of(tx.connection, vehicle):
        notes.append(Message("{vehicle} has no points yet.", vehicle=vehicle))
    if later := tx.factors(vehicle).changes_within(from_ms, END_MS):
        note = Message(
            "It holds until {time}, when the factor {factor} begins.",
            time=tx.store.calendar.brief(later[0].from_ms),
            factor=factor_history.as_text(later[0].value),
        )
        notes.append(note)
    return notes

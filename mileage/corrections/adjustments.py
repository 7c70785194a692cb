"""Adding km to a day by hand, or taking some off. An adjustment lies at an instant, which decides whose km it is."""

from datetime import date

from mileage.billing import assignments, customers
from mileage.billing.assignments import Assignment
from mileage.changes.log import Author
from mileage.core import clock
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import source_name
from mileage.core.messages import AND, Message, joined
from mileage.corrections.correction_table import Correction, CorrectionKind
from mileage.corrections.entries import ONLY_MOVED, Done, done, in_metres, need_reason, sources_with_days
from mileage.corrections.rows import correcting, enter
from mileage.days import day_sources, day_table
from mileage.days.day import DayKey
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction
from mileage.reports.filters import stored_key
from mileage.timeline.timeline import Timeline
from mileage.vehicles.rebinding import billed_to

MAX_ADJUSTMENT_KM = 100_000


def adjust(
    store: Store,
    author: Author,
    vehicle: str,
    day: date,
    km: float,
    source: str | None = None,
    at_ms: int | None = None,
) -> Done:
    """Add km to the vehicle's day, or take them off. Neither the day nor a customer's part of it can go below zero.

    `at_ms` is an instant of that day. A day that several customers share needs one.
    """
    metres = in_metres(km, -MAX_ADJUSTMENT_KM, MAX_ADJUSTMENT_KM)
    need_reason(author)
    if not metres:
        raise MileageError(Message("an adjustment of 0 km would change nothing"))
    from_ms, until_ms = _period(day, at_ms, store.calendar)
    key = stored_key(store, vehicle, from_ms, until_ms)
    with correcting(store, key) as tx:
        owner = billed_to(tx, key, from_ms)
        target = DayKey(day, _source_to_adjust(tx, owner, day, source), owner)
        rentals = _rentals_on(tx, target)
        if at_ms is None:
            _refuse_shared_day(target, rentals)
        _refuse_day_below_zero(tx, target, metres)
        before_m = _metres_by_customer(tx, target, rentals) if metres < 0 else {}

        row = Correction(0, CorrectionKind.ADJUSTMENT, key, owner, target.source, from_ms, until_ms, metres)
        enter(tx, author, "adjust", _in_words(row, store.calendar), row)
        customer = _customer_at(_instant_booked_ms(tx, target), rentals)
        if customer in before_m and before_m[customer] + metres < 0:
            raise MileageError(_below_zero_for(customer, before_m[customer], target, metres))

    notes = []
    if rentals and at_ms is None and customer is None:
        notes.append(_not_the_customers(rentals[0].customer))
    if sum(change.after_m - change.before_m for change in tx.changes) != metres:
        notes.append(ONLY_MOVED)
    return done(tx, *notes)


def _period(day: date, at_ms: int | None, calendar: Calendar) -> tuple[int, int]:
    """The two instants that its row has."""
    if not date(2000, 1, 1) <= day <= clock.today(calendar.zone):
        raise MileageError(Message("{day} is in the future, or before the year 2000", day=day))
    midnight_ms = calendar.midnight_ms(day)
    end_ms = calendar.end_ms(day)
    if at_ms is None:
        return midnight_ms, end_ms
    if not midnight_ms <= at_ms < end_ms:
        raise MileageError(Message("{time} is not on {day}", time=calendar.show(at_ms), day=day))
    return at_ms, at_ms


def _in_words(row: Correction, calendar: Calendar) -> Message:
    km = row.value_m / 1000
    if row.has_only_a_date:
        day = calendar.date_of(row.from_ms)
        return Message("{km:+.3f} km on {day}, of source {source}", km=km, day=day, source=row.source)
    time = calendar.show(row.from_ms)
    return Message("{km:+.3f} km at {time}, of source {source}", km=km, time=time, source=row.source)


def _source_to_adjust(tx: DayTransaction, vehicle: str, day: date, given: str | None) -> str:
    """The source that was given, or else the day's only one, or else the vehicle's only one."""
    known = day_sources.sources_of(tx.connection, vehicle) or sources_with_days(tx, vehicle)
    if given:
        source = source_name(given)
    else:
        candidates = day_sources.sources_of(tx.connection, vehicle, day, day) or known
        if not candidates:
            raise NotFound(Message("{vehicle} has no points to adjust", vehicle=vehicle))
        if len(candidates) > 1:
            message = Message(
                "{vehicle} has points from {sources}: choose a source", vehicle=vehicle, sources=joined(candidates, AND)
            )
            raise NotFound(message)
        source = candidates[0]
    if source not in known:
        raise NotFound(Message("{vehicle} has no points from {source} to adjust", vehicle=vehicle, source=source))
    return source


def _rentals_on(tx: DayTransaction, key: DayKey) -> list[Assignment]:
    """The parts of the vehicle's assignments that lie in the day, in order. Their customers are spelled out."""
    day_ms = tx.store.calendar.midnight_ms(key.date), tx.store.calendar.end_ms(key.date)
    every_one = assignments.every(assignments.read(tx.connection, [key.vehicle]))
    rentals = [each.clipped(*day_ms) for each in every_one if each.overlaps(*day_ms)]
    names = customers.names(tx.connection, [each.customer for each in rentals], undone_too=True)
    return [each._replace(customer=names[each.customer]) for each in rentals]


def _customer_at(time_ms: int, rentals: list[Assignment]) -> str | None:
    return next((each.customer for each in rentals if each.from_ms <= time_ms < each.until_ms), None)


def _instant_booked_ms(tx: DayTransaction, key: DayKey) -> int:
    """Where the adjustment that was just entered has come to lie."""
    booked = tx.days[key].booked
    assert booked is not None
    return next(each.from_ms for each in booked.adjustments if each.entry == tx.entry)


def _metres_by_customer(tx: DayTransaction, key: DayKey, rentals: list[Assignment]) -> dict[str, int]:
    """What each customer has of the stored day, with all that is adjusted and settled."""
    found = dict[str, int]()
    if rentals:
        timeline = Timeline.read(tx.store, tx.connection, key.vehicle, [key.source])
        for rental in rentals:
            found[rental.customer] = found.get(rental.customer, 0) + timeline.distance(*rental.instants_ms).metres
    return found


def _refuse_shared_day(key: DayKey, rentals: list[Assignment]) -> None:
    names = list(dict.fromkeys(each.customer for each in rentals))
    if len(names) > 1:
        message = Message(
            "{customers} each had {vehicle} on {day}: say with --at TIME whose km these are",
            on_web="{customers} each had {vehicle} on {day}: give a time, to say whose km these are",
            customers=joined(names, AND),
            vehicle=key.vehicle,
            day=key.date,
        )
        raise MileageError(message)


def _refuse_day_below_zero(tx: DayTransaction, key: DayKey, metres: int) -> None:
    has_m, _ = day_table.read_distances(tx.connection, [key]).get(key, (0, ""))
    if has_m + metres < 0:
        message = Message(
            "{vehicle} has {has_km:.3f} km on {day}, so {less_km:.3f} cannot come off",
            vehicle=key.vehicle,
            has_km=has_m / 1000,
            day=key.date,
            less_km=-metres / 1000,
        )
        raise MileageError(message)


def _below_zero_for(customer: str, has_m: int, key: DayKey, metres: int) -> Message:
    return Message(
        "{customer} has {has_km:.3f} km of {vehicle} on {day}, so {less_km:.3f} cannot come off at that time",
        customer=customer,
        has_km=has_m / 1000,
        vehicle=key.vehicle,
        day=key.date,
        less_km=-metres / 1000,
    )


def _not_the_customers(customer: str) -> Message:
    return Message(
        "It lies at a time when {customer} did not have the vehicle. If it is theirs, undo it and give --at TIME.",
        on_web="It lies at a time when {customer} did not have the vehicle. If it is theirs, undo it and give a time.",
        customer=customer,
    )

"""What the office's own entries show: km that nobody was assigned, readings, held terminals and services."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

import sqlalchemy as sa

from mileage.billing.acceptances import Accepted
from mileage.billing.assignments import NOBODY, Assignment
from mileage.billing.months import Month
from mileage.changes import change_schema, revisions
from mileage.core.messages import Message, counted
from mileage.corrections import odometers
from mileage.distance.parts import NOTABLE_MM
from mileage.findings.examined import Examined
from mileage.findings.finding import FindingKind, Noticed, Stake
from mileage.findings.held_terminals import Waiting
from mileage.findings.silence_checks import spanning
from mileage.vehicles.terminals.terminal_list import described

_ASSIGN_IT = Message("Assign the vehicle for that time, or accept that nobody pays for it.")
_CHANGE = change_schema.changes.c


def unassigned(examined: Examined) -> Iterator[Noticed]:
    """Each period in which the vehicle drove while nobody had it."""
    calendar = examined.calendar
    for period in examined.meter.unassigned_periods(examined.vehicle):
        use = examined.meter.use(examined.timeline, period) if examined.is_ever_assigned else examined.uses[0]
        driven_dates = [day.date for day in use.days if day.metres]
        if not driven_dates:
            continue
        start = calendar.brief(period.from_ms)
        end = calendar.brief(period.until_ms)
        detail = Message("nobody is assigned from {start} until {end}", start=start, end=end)
        driven = examined.days_of(use, driven_dates[0], driven_dates[-1])
        stake = Stake(above_m=use.metres)
        accepted_m = examined.final_m(use.metres, period)
        noticed = examined.noticed(FindingKind.UNASSIGNED, driven, stake, detail, _ASSIGN_IT, accepted_m)
        yield noticed._replace(holds_close=True)


def late_unassigned(examined: Examined, own: list[Assignment], seen_revision: int) -> Iterator[Noticed]:
    """Km that have come to closed months since the last close, for a time in which nobody had the vehicle.

    The month must be the first open one, `own` all of the vehicle's assignments, and the revision that close's.
    """
    calendar = examined.calendar
    by_month = dict[Month, list[date]]()
    gained_m = Counter[Month]()
    for day, more_m in sorted(_gained_m(examined, seen_revision).items()):
        day_ms = calendar.midnight_ms(day), calendar.end_ms(day)
        assigned = [each.clipped(*day_ms) for each in own if each.overlaps(*day_ms)]
        assigned_m = sum(examined.timeline.distance(*each.instants_ms).metres for each in assigned)
        nobodys_m = min(more_m, examined.timeline.distance(*day_ms).metres - assigned_m)
        if nobodys_m > 0:
            by_month.setdefault(Month.of(day), []).append(day)
            gained_m[Month.of(day)] += nobodys_m
    for month, days in by_month.items():
        metres = gained_m[month]
        if 1000 * metres > NOTABLE_MM:
            period = Assignment(examined.vehicle, calendar.midnight_ms(days[0]), calendar.end_ms(days[-1]))
            detail = Message("these km came after {month} was closed, and nobody had the vehicle", month=month)
            kind = FindingKind.LATE_CHANGE
            noticed = examined.noticed(kind, period, Stake(above_m=metres), detail, _ASSIGN_IT, metres, str(month))
            yield noticed._replace(holds_close=True)


def readings(examined: Examined) -> Iterator[Noticed]:
    """Each reading that disagrees with what is billed, or settles what the reports contradict and was not forced."""
    forced = {each.entry for each in examined.timeline.vehicle.readings if each.is_forced}
    for before, reading, check in examined.compared:
        is_believed = reading.settles and (bool(forced & {before.entry, reading.entry}) or not check.is_contradicted)
        billed = examined.within(check.from_ms, check.until_ms)
        if check.agrees or is_believed or not billed:
            continue
        detail = Message(
            "the dashboard rose {rise_km:.1f} km, and {counted_km:.1f} km were counted",
            rise_km=check.rise_m / 1000,
            counted_km=check.counted_m / 1000,
        )
        missing_m = check.missing_m
        if reading.settles:
            detail = Message("{difference}, and the difference is billed", difference=detail)
            step = Message("Check both readings, and undo the one that is wrong.")
            missing_m = -missing_m
        else:
            step = Message("Check both readings. To bill the dashboard, undo the later one and enter it as settling.")
        stake = Stake(max(0, -missing_m), max(0, missing_m))
        cause = str(reading.entry)
        yield examined.noticed(FindingKind.READING, spanning(billed), stake, detail, step, stake.metres, cause)


def held(examined: Examined, waiting: list[Waiting]) -> Iterator[Noticed]:
    """Each held terminal that has sent points by the month's end. It is still held, however old those are."""
    calendar = examined.calendar
    for each in waiting:
        from_ms = calendar.midnight_ms(each.first)
        until_ms = calendar.end_ms(max(each.last, examined.dates.first))
        billed = examined.within(from_ms, until_ms)
        detail = Message(
            "{terminal} is held, with {points} not counted",
            terminal=described(each.terminal),
            points=counted(each.points, "point"),
        )
        step = Message(
            "If it is yours, run `mileage admit {terminal}`.",
            on_web="If it is yours, admit terminal {terminal}.",
            terminal=each.terminal.id,
        )
        kind = FindingKind.NEW_TERMINAL
        yield Noticed(
            kind=kind,
            vehicle=examined.vehicle,
            customer=billed[-1].customer if billed else NOBODY,
            from_ms=from_ms,
            until_ms=until_ms,
            stake=Stake(above_m=each.metres),
            detail=detail,
            step=step,
            keys=(Accepted(examined.vehicle, kind.value, each.first, each.metres, each.terminal.id),),
            holds_close=True,
            cause=str(each.terminal.id),
        )


def service(examined: Examined) -> Iterator[Noticed]:
    """The month must be the present one. An acceptance holds until another service is entered."""
    vehicle = examined.timeline.vehicle
    row = odometers.of_vehicle(vehicle.store, vehicle.connection, examined.vehicle)
    if row["to_service_km"] is None or row["to_service_km"] > 0:
        return
    detail = Message(
        "a service was due at {due_km:,.0f} km, and the odometer has {km:,.0f}",
        due_km=row["service_at_km"],
        km=row["odometer_km"],
    )
    step = Message("Have it serviced, and enter when the next one is due.")
    period = Assignment(examined.vehicle, examined.from_ms, examined.until_ms)
    overdue = Stake(above_m=round(-1000 * row["to_service_km"]))
    due_m = round(1000 * row["service_at_km"])
    noticed = examined.noticed(FindingKind.SERVICE, period, overdue, detail, step, due_m, str(due_m))
    yield noticed._replace(keys=(noticed.keys[0]._replace(first_date=date(2000, 1, 1)),))


def _gained_m(examined: Examined, seen_revision: int) -> dict[date, int]:
    """For each day of a closed month that has changed since that revision, the most that any source has gained."""
    connection = examined.timeline.vehicle.connection
    is_its_own = (_CHANGE.vehicle_key == examined.vehicle) & (_CHANGE.stat_date < examined.month.first)
    is_new = revisions.real_since(connection, seen_revision)
    changed = set(connection.scalars(sa.select(_CHANGE.stat_date).where(is_its_own, is_new)))
    if not changed:
        return {}
    query = sa.select(_CHANGE.stat_date, _CHANGE.source, _CHANGE.distance_m, _CHANGE.counted_in, is_new.label("is_new"))
    query = query.where(is_its_own, _CHANGE.stat_date.in_(changed)).order_by(_CHANGE.revision)
    then_m = dict[tuple[date, str], int]()
    now_m = dict[tuple[date, str], int]()
    for row in connection.execute(query):
        metres = row.distance_m if row.counted_in is None else 0
        now_m[row.stat_date, row.source] = metres
        if not row.is_new:
            then_m[row.stat_date, row.source] = metres
    return {day: _most_m(now_m, day) - _most_m(then_m, day) for day in changed}


def _most_m(by_day_and_source: dict[tuple[date, str], int], day: date) -> int:
    return max((metres for (when, _), metres in by_day_and_source.items() if when == day), default=0)

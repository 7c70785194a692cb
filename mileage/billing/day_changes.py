"""What has changed on each of a vehicle's billed days, sorted by cause. None of it does any I/O.

Late points add 25 km to 3 June, and a clerk takes 10 km off the same day. Those are two changes, of +25 and -10 km.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from msgspec import structs

from mileage.billing import causes
from mileage.billing.assignments import Assignment
from mileage.billing.causes import Aspect, Event
from mileage.billing.months import Dates
from mileage.billing.uses import Driven, Use
from mileage.core.calendar import Calendar


class DayChange(NamedTuple):
    more: Driven
    """What the day has now, less what it had."""
    events: list[Event]
    """What did it. There is at least one."""
    part: Assignment
    """The part of the day that it lies in. A day has several if its contract or its price changes."""

    @property
    def cause(self) -> str:
        return causes.as_text(event.cause for event in self.events)


def between(before: list[Use], now: list[Use], events: list[Event], calendar: Calendar) -> Iterator[DayChange]:
    """Take one vehicle's uses. Time whose assignment has changed is left out, since that is the cause."""
    for day in _dates_that_differ(before, now):
        dates = Dates(day, day)
        for part in _parts_alike(before, now, (calendar.midnight_ms(day), calendar.end_ms(day))):
            more = _added_up(day, _driven_in(now, part, day), less=_driven_in(before, part, day))
            if _is_nothing(more):
                continue
            is_waived_otherwise = _waived_time(before, part.instants_ms) != _waived_time(now, part.instants_ms)
            for aspect, of_aspect in _by_aspect(more, is_waived_otherwise):
                found = causes.nearest(events, aspect, dates) or causes.nearest(events, Aspect.DRIVEN, dates)
                yield DayChange(of_aspect, found or [causes.late_points(dates)], part)


def without(uses: list[Use], changes: Iterable[DayChange]) -> list[Use]:
    """Give copies of the uses as they would be without these changes. A date may then come twice in a use."""
    copies = [structs.replace(use) for use in uses]
    for change in changes:
        day = change.more.date
        # A part that was billed in one piece may have several uses by now. No use should be left below zero.
        in_part = [use for use in copies if use.period.overlaps(*change.part.instants_ms)]
        most_driven = max(in_part, key=lambda use: sum(each.metres for each in use.days if each.date == day))
        most_driven.days = [*most_driven.days, _added_up(day, [], less=[change.more])]
    return copies


def assigned_time(uses: list[Use], within_ms: tuple[int, int]) -> list[Assignment]:
    """The uses' periods within a time, joined again where a change of price has cut them."""
    found = list[Assignment]()
    for use in uses:
        if not use.period.overlaps(*within_ms):
            continue
        period = use.period.clipped(*within_ms)
        if found and found[-1]._replace(from_ms=found[-1].until_ms, until_ms=period.until_ms) == period:
            found[-1] = found[-1]._replace(until_ms=period.until_ms)
        else:
            found.append(period)
    return found


def _dates_that_differ(before: list[Use], now: list[Use]) -> list[date]:
    old = {(use.period, day.date): day for use in before for day in use.days}
    new = {(use.period, day.date): day for use in now for day in use.days}
    return sorted({day for period, day in old.keys() | new.keys() if old.get((period, day)) != new.get((period, day))})


def _parts_alike(before: list[Use], now: list[Use], day_ms: tuple[int, int]) -> list[Assignment]:
    """The parts of a day that are assigned as they were. They are cut at a change of price only if both have it."""

    def cut_at_prices(uses: list[Use]) -> list[Assignment]:
        return [use.period.clipped(*day_ms) for use in uses if use.period.overlaps(*day_ms)]

    if cut_at_prices(before) == cut_at_prices(now):
        return cut_at_prices(now)
    return [part for part in assigned_time(now, day_ms) if part in assigned_time(before, day_ms)]


def _by_aspect(more: Driven, is_waived_otherwise: bool) -> Iterator[tuple[Aspect, Driven]]:
    """Split a day's change. What is private, waived or in a zone goes with the first part that there is."""
    nothing = _added_up(more.date, [])
    driven_m = more.metres - more.adjusted_m
    parts = dict[Aspect, Driven]()
    if driven_m or more.estimated_m:
        parts[Aspect.DRIVEN] = structs.replace(nothing, metres=driven_m, estimated_m=more.estimated_m)
    if more.adjusted_m:
        parts[Aspect.ADJUSTED] = structs.replace(nothing, metres=more.adjusted_m, adjusted_m=more.adjusted_m)
    if is_waived_otherwise:
        parts = {Aspect.WAIVED: nothing} | parts
    if not parts:
        parts[Aspect.SHARES] = nothing
    first = next(iter(parts.values()))
    first.private_m = more.private_m
    first.waived_m = more.waived_m
    first.zones = more.zones
    yield from parts.items()


def _driven_in(uses: list[Use], part: Assignment, day: date) -> list[Driven]:
    own = (use for use in uses if use.period.overlaps(*part.instants_ms))
    return [each for use in own for each in use.days if each.date == day]


def _added_up(when: date, days: Iterable[Driven], less: Iterable[Driven] = ()) -> Driven:
    total = Driven(when, metres=0, estimated_m=0, adjusted_m=0, flags=0)
    zones = Counter[str]()
    for sign, own in ((1, days), (-1, less)):
        for day in own:
            total.metres += sign * day.metres
            total.estimated_m += sign * day.estimated_m
            total.adjusted_m += sign * day.adjusted_m
            total.private_m += sign * day.private_m
            total.waived_m += sign * day.waived_m
            zones.update({zone: sign * metres for zone, metres in (day.zones or {}).items()})
    total.zones = {zone: metres for zone, metres in zones.items() if metres}
    return total


def _is_nothing(day: Driven) -> bool:
    return not (day.metres or day.estimated_m or day.adjusted_m or day.private_m or day.waived_m or day.zones)


def _waived_time(uses: list[Use], within_ms: tuple[int, int]) -> set[int]:
    """The lines of the log that waive any of that time."""
    from_ms, until_ms = within_ms
    return {each.entry for use in uses for each in use.waived if each.from_ms < until_ms and from_ms < each.until_ms}

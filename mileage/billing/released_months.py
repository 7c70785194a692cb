"""Comparing a month with what an earlier release billed, so that no difference of method becomes an adjustment.

Such a release kept a silence's km on the day of return, put settled km on other days, and chose among sources by name.
So today's measure of its month takes the billed figure of each day that no real change has touched.
"""

from collections.abc import Callable
from copy import copy
from datetime import date

from mileage.billing.billed import VehicleMonth
from mileage.billing.months import Dates
from mileage.billing.uses import Driven, Use
from mileage.distance import dashboard
from mileage.distance.pieces import Piece
from mileage.timeline import reading_checks
from mileage.timeline.timeline import Timeline

HasChanged = Callable[[Dates], bool]
"""Whether any of the vehicle's days on these dates may have changed since the last close, other than by the upgrade."""
ByZone = Callable[[Piece], dict[str, int]]
"""Gives a piece's metres in each zone."""

_Days = dict[date, Driven]


def is_released(billed: VehicleMonth) -> bool:
    """Whether it is in an earlier release's form. A month keeps that form when it is adjusted."""
    return any(not use.shares_silences for use in billed.uses)


def put_on_days_of_return(timeline: Timeline, use: Use, by_zone: ByZone) -> None:
    """Move each day's share of a silence to the day on which that ends, or else to the period's last day."""
    calendar = timeline.calendar
    period = use.period
    last = calendar.date_of(period.until_ms - 1)
    days = {day.date: day for day in use.days}
    for day in use.days:
        end_ms = calendar.end_ms(day.date)
        if day.date == last or not day.metres:
            continue
        piece = next(timeline.pieces(end_ms - 1, end_ms))
        if not (piece.metres and piece.day and piece.day > day.date):
            continue
        share = piece.clipped(max(period.from_ms, calendar.midnight_ms(day.date)), end_ms)
        is_split = piece.start_ms < period.from_ms or period.until_ms < piece.end_ms
        later = _day_of(days, min(piece.day, last))
        _move(day, later, share.metres, share.metres if is_split else share.guessed_m)
        if day.zones:
            _move_zones(day, later, by_zone(share))
    use.days = _in_order(days)
    use.shares_silences = False


def keep_untouched_days(
    timeline: Timeline, use: Use, billed: VehicleMonth, has_changed: HasChanged, is_repriced: bool
) -> None:
    """Give each day of the use what was billed for it, unless something with a say in that has changed.

    What was measured and what is adjusted are kept apart, since different days have a say in them. If a plan, a
    zone, a mark or a waiver has changed, the zones, the private trips and the waived metres are today's.
    """
    billed_use = next((each for each in billed.uses if each.period == use.period), None)
    if billed_use is None:
        return
    billed_days = {day.date: day for day in billed_use.days}
    days = {day.date: day for day in use.days}
    for when in days.keys() | billed_days.keys():
        now = _day_of(days, when)
        before = _day_of(billed_days, when)
        measured = now if has_changed(_measured_from(timeline, use, when, billed.last_piece)) else before
        adjusted = now if has_changed(_adjusted_from(timeline, when)) else before
        days[when] = copy(measured)
        days[when].metres += adjusted.adjusted_m - measured.adjusted_m
        days[when].adjusted_m = adjusted.adjusted_m
        if is_repriced:
            days[when].private_m = now.private_m
            days[when].zones = now.zones
            days[when].waived_m = now.waived_m
    use.days = _in_order(days)


def keep_sealed_splits(timeline: Timeline, uses: list[Use], billed: list[Use], sealed: set[date]) -> None:
    """Give each sealed day in `uses` the split with which it was billed, if its part of the day is still the same.

    The release sealed it without a profile, so nothing else tells how it was shared among customers, sources, zones
    and trips.
    """
    calendar = timeline.calendar

    def whole(day: Driven) -> tuple[int, int]:
        return calendar.midnight_ms(day.date), calendar.end_ms(day.date)

    def part(use: Use, day: Driven) -> tuple[int, int]:
        return use.period.clipped(*whole(day)).instants_ms

    billed_parts = dict[tuple[int, int], Driven]()
    for use in billed:
        for day in use.days:
            if day.date in sealed:
                billed_parts[part(use, day)] = day

    for use in uses:
        for day in use.days:
            billed_day = billed_parts.get(part(use, day))
            if billed_day is None:
                continue
            day.private_m = billed_day.private_m
            day.zones = billed_day.zones or day.zones
            day.estimated_m = billed_day.estimated_m
            metres_need_track = len(timeline.sources) > 1 or part(use, day) != whole(day)
            if metres_need_track:
                day.metres = billed_day.metres - billed_day.adjusted_m + day.adjusted_m


def _measured_from(timeline: Timeline, use: Use, day: date, billed_last_piece: Piece | None) -> Dates:
    """The dates with a say in what the use has on a day: back to the reports before it.

    Later dates count only for the use's last day, and only if metres lie across its end, or did so when it was billed.
    """
    calendar = timeline.calendar
    until_ms = use.period.until_ms
    sources = timeline.sources.values()
    reaches = [Dates(*source.reach(calendar.midnight_ms(day), calendar.end_ms(day))) for source in sources]
    first = min((reach.first for reach in reaches), default=day)
    if until_ms > calendar.end_ms(day):
        return Dates(first, day)
    at_end = [next(source.pieces(until_ms - 1, until_ms)) for source in sources]
    if not any(piece and piece.metres for piece in [*at_end, billed_last_piece]):
        return Dates(first, day)
    return Dates(first, max((reach.last for reach in reaches), default=day))


def _adjusted_from(timeline: Timeline, day: date) -> Dates:
    """The dates with a say in what is adjusted on a day: itself, and those of the settled periods that it lies in."""
    date_of = timeline.calendar.date_of
    dates = [day]
    for before, reading in dashboard.pairs(reading_checks.as_dashboard(timeline.vehicle.readings)):
        first = date_of(before.from_ms)
        last = date_of(reading.from_ms)
        if reading.settles and first <= day <= last:
            dates += [first, last]
    return Dates(min(dates), max(dates))


def _day_of(days: _Days, when: date) -> Driven:
    """An empty day is added if there is none yet."""
    return days.setdefault(when, Driven(when, metres=0, estimated_m=0, adjusted_m=0, flags=0))


def _in_order(days: _Days) -> list[Driven]:
    return [days[when] for when in sorted(days)]


def _move(day: Driven, later: Driven, metres: int, estimated_m: int) -> None:
    """Private metres go along as far as the day has no others left to hold them."""
    day.metres -= metres
    later.metres += metres
    day.estimated_m -= estimated_m
    later.estimated_m += estimated_m
    private_m = max(0, day.private_m - (day.metres - day.adjusted_m))
    day.private_m -= private_m
    later.private_m += private_m


def _move_zones(day: Driven, later: Driven, by_zone_m: dict[str, int]) -> None:
    left_m = dict(day.zones or {})
    later_m = dict(later.zones or {})
    for zone in by_zone_m.keys() & left_m.keys():
        metres = min(by_zone_m[zone], left_m[zone])
        left_m[zone] -= metres
        later_m[zone] = later_m.get(zone, 0) + metres
    day.zones = {zone: metres for zone, metres in left_m.items() if metres}
    later.zones = later_m

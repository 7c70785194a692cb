"""What one source's adjustments and readings book to each of its days, and what they do to the ranges."""

from collections import Counter, defaultdict
from datetime import date

from msgspec import structs

from mileage.core.calendar import Calendar
from mileage.corrections import reading_doubts
from mileage.days.day import Booked, BookedAmount
from mileage.days.store import Store
from mileage.distance import dashboard, released_readings, timing
from mileage.distance.dashboard import Amount, Check
from mileage.distance.doubt import towards
from mileage.distance.parts import Flag
from mileage.distance.pieces import total_m
from mileage.timeline.reading_checks import Compared, SourceChecks
from mileage.timeline.source_timeline import SourceTimeline

_Days = defaultdict[date, Booked]


def booked_days(store: Store, checks: SourceChecks) -> dict[date, Booked]:
    """What each day is to have, for the days that are to have anything."""
    calendar = store.calendar
    days = _Days(Booked)
    for each in checks.adjustments:
        adjustments = (*days[each.date].adjustments, _as_booked(each.entry, each.amount))
        days[each.date] = structs.replace(days[each.date], adjustments=adjustments)
    for reading, place in checks.moved:
        day = calendar.date_of(reading.from_ms)
        days[day] = structs.replace(days[day], places=(*days[day].places, place))

    for compared in checks.compared:
        if compared.reading.settles:
            _settle(days, compared, checks.timeline, store)
        elif not compared.check.agrees:
            _dispute(days, compared.check, checks.timeline, calendar)
    return {day: booked for day, booked in days.items() if booked != Booked()}


def _as_booked(entry: int, amount: Amount) -> BookedAmount:
    return BookedAmount(entry, amount.metres, amount.from_ms, amount.until_ms)


def _settle(days: _Days, compared: Compared, timeline: SourceTimeline, store: Store) -> None:
    """Book the difference. The period's distance is then known, unless it is unsure when a reading was taken."""
    calendar = store.calendar
    reading, check, unsure_m = compared
    if reading.is_released:
        amounts = released_readings.settlement(check, timeline.outlined(check.from_ms, check.until_ms), calendar)
    else:
        amounts = dashboard.settlement(check, timeline.pieces, calendar)
    booked_m = Counter[date]()
    for amount in amounts:
        day = calendar.date_of(amount.from_ms)
        days[day] = structs.replace(days[day], settlements=(*days[day].settlements, _as_booked(reading.entry, amount)))
        booked_m[day] += amount.metres
    _doubt_when(days, amounts, store)

    if unsure_m and not check.agrees:  # the readings lie as near to a fit as they can, so more may be missing
        day = max(booked_m)
        unsure = towards(1000 * unsure_m if check.missing_m > 0 else -1000 * unsure_m)
        flags = days[day].flags | Flag.UNTIMED_READING.value
        days[day] = structs.replace(days[day], disputed=days[day].disputed + unsure, flags=flags)
    if check.doubts is not None and not unsure_m:
        whole_days = [day for day in _measured_days(check, timeline) if _has_all_of(check, day, timeline, calendar)]
        for day, doubt in reading_doubts.settled(check, booked_m, check.doubts, whole_days).items():
            days[day] = structs.replace(days[day], settled_doubt=doubt)


def _doubt_when(days: _Days, amounts: list[Amount], store: Store) -> None:
    """Give each day that has a share by time of unseen driving its doubt about when that was."""
    calendar = store.calendar
    sharing = [amount.as_piece() for amount in amounts if amount.until_ms > amount.from_ms + 1]
    for day in {calendar.date_of(piece.start_ms) for piece in sharing}:
        midnight_ms = calendar.midnight_ms(day)
        end_ms = calendar.end_ms(day)
        at_start = timing.after(timing.spanning(sharing, midnight_ms), midnight_ms, store.top_kmh)
        at_end = timing.before(timing.spanning(sharing, end_ms), end_ms, store.top_kmh)
        booked = days[day]
        days[day] = structs.replace(
            booked,
            at_start=booked.at_start.plus(at_start),
            at_end=booked.at_end.plus(at_end),
            flags=booked.flags | Flag.UNSEEN_SETTLED.value,
        )


def _dispute(days: _Days, check: Check, timeline: SourceTimeline, calendar: Calendar) -> None:
    """Widen each measured day's range to hold what it would have if the reading settled. The last of them says why.

    What would go to a day with no reports widens the last day before it that has some.
    """
    before, _ = timeline.around(check.until_ms - 1)
    if before is None:
        return
    days[before.date] = structs.replace(days[before.date], flags=days[before.date].flags | Flag.READING_DISAGREES.value)
    for amount in dashboard.settlement(check, timeline.pieces, calendar):
        earlier, later = timeline.around(calendar.end_ms(calendar.date_of(amount.from_ms)) - 1)
        day = (earlier or later or before).date
        days[day] = structs.replace(days[day], disputed=days[day].disputed + towards(1000 * amount.metres))


def _measured_days(check: Check, timeline: SourceTimeline) -> list[date]:
    """The days of the period that have reports, or a share of a silence."""
    reported = {piece.day for piece in timeline.outlined(check.from_ms, check.until_ms)}
    return [day for day in check.doubts or () if day in reported or check.counted[day]]


def _has_all_of(check: Check, day: date, timeline: SourceTimeline, calendar: Calendar) -> bool:
    """Whether all of the day's driving lies between the two readings. One with none must lie wholly between them."""
    midnight_ms = calendar.midnight_ms(day)
    end_ms = calendar.end_ms(day)
    if check.from_ms <= midnight_ms and end_ms <= check.until_ms:
        return True
    pieces = list(timeline.outlined(midnight_ms, end_ms))
    inside_m = total_m(pieces, max(midnight_ms, check.from_ms), min(end_ms, check.until_ms))
    return 0 < inside_m == total_m(pieces, midnight_ms, end_ms)

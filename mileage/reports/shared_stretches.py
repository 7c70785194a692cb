"""The stretches of a day that its own points do not give: its shares of the ways to other days, and its exclusions."""

from collections.abc import Iterable, Iterator
from datetime import date

from msgspec import structs

from mileage.core.calendar import Calendar
from mileage.core.messages import Message
from mileage.days.day import Day
from mileage.distance import standstills
from mileage.distance.between_days import Share
from mileage.distance.doubt import NO_DOUBT, NO_SLACK, Doubt
from mileage.distance.figure import REASONS
from mileage.distance.parts import Flag, Parts
from mileage.distance.pieces import BEGINNING_MS, END_MS
from mileage.distance.shifts import Shift, negated, of_piece
from mileage.distance.stretches import GUESSED, METHODS, Stretch
from mileage.reports import stretch_doubts
from mileage.timeline.timeline import Timeline

SHARE_OF_SILENCE = Message("this day's share of a silence")
_NOTHING_DRIVEN = Message("nothing was driven in this period, which is excluded")


def with_shares(own: list[Stretch], day: Day, when: date, timeline: Timeline) -> list[Stretch]:
    """Add to the stretches of a day's points all else that its measured figure has. The timeline is of its source.

    A day measures the whole silence that ends on it, and a shift gives the other days theirs. The two show as one.
    """
    calendar = timeline.calendar
    before = list[Stretch]()
    after = list[Stretch]()
    opening = day.opening
    handed = list(day.handed)
    for shift in day.shifts:
        if _is_among_reports(shift, day):
            after += _of_standstills(shift, when, timeline)
            continue
        is_opening = shift.start_ms < day.estimate.first_ms
        whole = shift
        for side in [each for each in handed if _lies_in(each, shift)]:
            handed.remove(side)
            whole = whole.plus(side)
        if is_opening:
            before += _of_silence(whole, opening, when, timeline)
            opening = None
        else:
            after += _of_silence(whole, None, when, timeline)

    if opening:
        before += _of_share(opening, calendar.midnight_ms(when), day.estimate.first_ms)
    if day.closing:
        after = _of_share(day.closing, day.estimate.last_ms, calendar.end_ms(when)) + after
    for side in handed:
        if side.end_ms <= day.estimate.first_ms:
            before = _of_shift(side, _reason_for_handover(side)) + before
        else:
            after += _of_shift(side, _reason_for_handover(side))
    return before + own + sorted(after, key=lambda stretch: stretch.start_ms)


def by_method(parts: Parts, start_ms: int, end_ms: int, reason: Message, doubt: Doubt = NO_DOUBT) -> list[Stretch]:
    """Give one stretch over the whole time for each method that has any distance. They share the doubt by length."""
    lengths_mm = structs.astuple(parts)
    whole_mm = sum(map(abs, lengths_mm))
    if not whole_mm:
        return stretch_doubts.of_no_length(doubt, start_ms, end_ms, GUESSED, reason)
    stretches = []
    for method, length_mm in zip(METHODS, lengths_mm, strict=True):
        if length_mm:
            its_doubt = doubt.share(abs(length_mm), whole_mm)
            stretches.append(Stretch(start_ms, end_ms, length_mm, method, reason, its_doubt))
    return stretches


def parts_of(metres_by_method: Iterable[int]) -> Parts:
    return Parts(*(1000 * metres for metres in metres_by_method))


def _is_among_reports(shift: Shift, day: Day) -> bool:
    """Any other lies between two days' reports. The last report of a day may count as a moment later than it is."""
    return day.estimate.first_ms <= shift.start_ms and shift.end_ms <= day.estimate.last_ms + 1


def _lies_in(side: Shift, shift: Shift) -> bool:
    return not side.is_own and shift.start_ms <= side.start_ms and side.end_ms <= shift.end_ms


def _of_shift(shift: Shift, reason: Message) -> list[Stretch]:
    return by_method(parts_of(shift.parts), shift.start_ms, shift.end_ms, reason, shift.doubt or NO_DOUBT)


def _of_share(share: Share, start_ms: int, end_ms: int) -> list[Stretch]:
    return by_method(share.parts, start_ms, end_ms, _reason_for_share(share), share.doubt)


def _reason_for_share(share: Share) -> Message:
    if share.flags & Flag.BILLED_TO_SEALED:
        return REASONS[Flag.BILLED_TO_SEALED]
    if share.parts.carried_mm and share.by_odometer:
        return Message("a silence since an earlier day, by the odometer")
    if share.parts.carried_mm:
        return Message("a silence since an earlier day, guessed from positions")
    if share.parts.odometer_mm < 0 or (share.settles and share.parts.odometer_mm):
        return Message("the neighbouring day's odometer settles a doubtful reading")
    if share.parts.total_mm < 0:
        return Message("the odometer shows that GPS counted too much around midnight")
    return Message("this day's share of the stretch across midnight")


def _reason_for_handover(side: Shift) -> Message:
    if side.is_own:
        return Message("what its device's whole track gives beyond this part of it")
    if sum(side.parts) > 0:
        return Message("its side of the stretch across a binding")
    return Message("a binding splits this stretch")


def _of_silence(shift: Shift, measured: Share | None, when: date, timeline: Timeline) -> list[Stretch]:
    """What the day has of the way between two days' reports: the shift, with what it measured of that itself."""
    calendar = timeline.calendar
    parts = parts_of(shift.parts)
    doubt = shift.doubt or NO_DOUBT
    if measured:
        parts += measured.parts
        doubt += measured.doubt
    start_ms = max(shift.start_ms, calendar.midnight_ms(when))
    end_ms = min(shift.end_ms, calendar.end_ms(when))

    reason = _reason_for_silence(shift, calendar)
    if _standstills(timeline, start_ms, end_ms):
        reason = Message("{share}, less a period that is excluded", share=reason)
    return by_method(parts, start_ms, end_ms, reason, doubt)


def _reason_for_silence(shift: Shift, calendar: Calendar) -> Message:
    """It names the reports at the silence's ends, if the vehicle has both."""
    if shift.start_ms == BEGINNING_MS or shift.end_ms == END_MS:
        return Message("its side of the stretch across a binding")
    start = _minute(shift.start_ms, calendar)
    end = _minute(shift.end_ms, calendar)
    if shift.at_start == shift.at_end == NO_SLACK:
        return Message("this day's part of the way between the reports of {start} and {end}", start=start, end=end)
    if shift.guessed_m:
        return Message(
            "this day's share, by time, of the silence from {start} until {end}, which is guessed", start=start, end=end
        )
    return Message(
        "this day's share, by time, of what the odometer rose in the silence from {start} until {end}",
        start=start,
        end=end,
    )


def _minute(time_ms: int, calendar: Calendar) -> str:
    return f"{calendar.wall_time(time_ms):%Y-%m-%d %H:%M}"


def _standstills(timeline: Timeline, from_ms: int, until_ms: int) -> list[standstills.Period]:
    """The parts of a period in which nothing was driven."""
    of_source = (each for each in timeline.vehicle.standstills if each.source in ("", *timeline.sources))
    inside = ((max(from_ms, each.from_ms), min(until_ms, each.until_ms)) for each in of_source)
    return standstills.joined((start_ms, end_ms) for start_ms, end_ms in inside if start_ms < end_ms)


def _of_standstills(shift: Shift, when: date, timeline: Timeline) -> Iterator[Stretch]:
    """Each excluded period takes off what was measured in it. The last has all that is then left of the shift."""
    *earlier, last = _standstills(timeline, shift.start_ms, shift.end_ms) or [(shift.start_ms, shift.end_ms)]
    as_measured = Timeline(timeline.vehicle._replace(standstills=[]))
    left = shift
    for from_ms, until_ms in earlier:
        taken_off = Shift(from_ms, until_ms, (0, 0, 0, 0), doubt=NO_DOUBT)
        for part in as_measured.parts(from_ms, until_ms):
            taken_off = taken_off.plus(of_piece(negated(part), when, timeline.calendar))
            left = left.plus(of_piece(part, when, timeline.calendar))
        yield from _of_standstill(taken_off)
    start_ms, end_ms = last
    yield from _of_standstill(structs.replace(left, start_ms=start_ms, end_ms=end_ms))


def _of_standstill(shift: Shift) -> list[Stretch]:
    """The doubt that it takes off the day's is not shown, since a stretch has none below zero."""
    return by_method(parts_of(shift.parts), shift.start_ms, shift.end_ms, _NOTHING_DRIVEN)

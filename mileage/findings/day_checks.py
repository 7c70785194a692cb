"""Days that are poor, that are in doubt together, or on which two sources disagree."""

from collections.abc import Iterator
from datetime import date
from itertools import combinations

from mileage.billing.assignments import Assignment
from mileage.billing.uses import Driven, Use
from mileage.core.messages import Message, joined
from mileage.distance.doubt import NO_DOUBT
from mileage.distance.figure import grade, reasons
from mileage.distance.parts import Flag
from mileage.distance.pieces import total_m
from mileage.findings.examined import Examined
from mileage.findings.finding import FindingKind, Noticed, Stake
from mileage.timeline.timeline import Timeline

DISAGREE_M = 2000
DISAGREE_SHARE = 0.1
"""Two sources disagree if they differ by more than both `DISAGREE_M` and this share of the larger."""
LARGE_ADJUSTMENT_M = 1_000_000
NAMED_FROM = 10
"""A day is among those in doubt if its range is at least one part in this many of the widest."""

_MEND_IT = Message("Look at the day's explanation. Then exclude bad points, import better ones, or settle by readings.")


def poor(examined: Examined, use: Use, day: Driven, rest: Driven) -> Noticed:
    """`rest` is the day without its shares of the silences that are findings of their own."""
    period = examined.days_of(use, day.date, day.date)
    return examined.noticed(FindingKind.POOR, period, range_of(rest), why_poor(day), _MEND_IT, day.metres)


def below_zero(examined: Examined, use: Use) -> Iterator[Noticed]:
    """An adjustment is checked as it is entered, but a later handover or exclusion may take its km away."""
    for day in use.days:
        if day.metres < 0 and day.adjusted_m < 0:
            period = examined.days_of(use, day.date, day.date)
            detail = Message("an adjustment takes off more km than the customer has on this day")
            step = Message("Undo the adjustment, and enter it again with its time.")
            stake = Stake(above_m=-day.metres)
            yield examined.noticed(FindingKind.POOR, period, stake, detail, step, -day.metres, "adjustment")


def large_adjustments(examined: Examined, use: Use) -> Iterator[Noticed]:
    """An adjustment of more than a day's driving may have lost its decimal point."""
    for each in examined.timeline.adjusted(*use.period.instants_ms):
        if not each.is_settled and abs(each.metres) > LARGE_ADJUSTMENT_M:
            period = examined.days_of(use, each.date, each.date)
            detail = Message(
                "{km:+,.1f} km were adjusted by hand, in line {entry} of the log",
                km=each.metres / 1000,
                entry=each.entry,
            )
            step = Message("If that was mistyped, undo it.")
            stake = Stake(max(0, each.metres), max(0, -each.metres))
            yield examined.noticed(FindingKind.DOUBT, period, stake, detail, step, each.metres, f"line {each.entry}")


def in_doubt(examined: Examined, use: Use, days: list[Driven]) -> Noticed | None:
    """These of the use's days together, if their range is worth money, whatever their grades."""
    settings = examined.timeline.vehicle.store.settings
    doubt = sum((day.margin.doubt for day in days if day.margin), NO_DOUBT)
    stake = Stake(doubt.below_m, doubt.above_m)
    if stake.metres <= max(1000 * settings.mileage_doubt_km, settings.mileage_doubt_share * use.metres):
        return None
    widest = max((day for day in days if day.margin), key=lambda day: range_of(day).metres)
    named = [day.date for day in days if day.margin and NAMED_FROM * range_of(day).metres >= range_of(widest).metres]
    detail = Message(
        "its {km:,.1f} km may be {below_km:,.1f} less or {above_km:,.1f} more, most of all on {date}",
        km=use.metres / 1000,
        below_km=stake.below_m / 1000,
        above_km=stake.above_m / 1000,
        date=widest.date,
    )
    if flags := _own_flags(widest):
        detail = Message("{doubt}: {reasons}", doubt=detail, reasons=joined(reasons(flags)))
    period = examined.days_of(use, named[0], named[-1])
    return examined.noticed(FindingKind.DOUBT, period, stake, detail, _MEND_IT, stake.metres)


def disagreeing_sources(examined: Examined, use: Use) -> Iterator[Noticed]:
    """Each day and pair of sources that disagree over the time that both saw."""
    timeline = examined.timeline
    if len(timeline.sources) < 2 or not use.days:
        return
    day_metres = dict[str, dict[date, int]]()
    for source in timeline.sources:
        figures = timeline.vehicle.figures(source, use.days[0].date, use.days[-1].date)
        day_metres[source] = {figure.date: figure.metres for figure in figures}

    for one, other in combinations(day_metres, 2):
        for day in sorted(day_metres[one].keys() & day_metres[other].keys()):
            period = examined.days_of(use, day, day)
            if not _disagree(day_metres[one][day], day_metres[other][day]) or examined.is_vouched_for([period]):
                continue  # which spares reading the day's steps
            one_m, other_m = _metres_that_both_saw(timeline, one, other, period)
            if _disagree(one_m, other_m):
                detail = Message(
                    "{one} has {one_km:.1f} km and {other} {other_km:.1f} km for the same time",
                    one=one,
                    one_km=one_m / 1000,
                    other=other,
                    other_km=other_m / 1000,
                )
                step = Message("Give the source that is right the priority, or exclude the other's points.")
                off_m = abs(one_m - other_m)
                cause = " ".join(sorted([one, other]))
                yield examined.noticed(FindingKind.SOURCES, period, Stake(above_m=off_m), detail, step, off_m, cause)


def is_poor(day: Driven) -> bool:
    """Whether it is POOR by its doubt about how far it went.

    That km may have been driven on a neighbouring day makes a day's range wide, but changes no sum of both.
    """
    is_disputed = day.flags & Flag.READING_DISAGREES.value
    margin = None if is_disputed else day.margin  # the reading has widened it, so the other flags decide
    return grade(day.metres, margin, _own_flags(day)) == "POOR"


def range_of(day: Driven) -> Stake:
    """With no range, all of a day is at stake."""
    if day.margin is None:
        return Stake(below_m=abs(day.metres))
    return Stake(day.margin.below_m, day.margin.above_m)


def why_poor(day: Driven) -> Message:
    """Its reasons, or else its range. A part of a day, or a merge, may be poor with no reason of its own."""
    flags = _own_flags(day)
    if flags or day.margin is None:
        return joined(reasons(flags))
    return Message(
        "it may have been from {low_km:.1f} to {high_km:.1f} km",
        low_km=day.margin.low_m(day.metres) / 1000,
        high_km=day.margin.high_m(day.metres) / 1000,
    )


def _own_flags(day: Driven) -> int:
    """A disagreeing reading and a long silence have findings of their own."""
    flags = day.flags & ~(Flag.READING_DISAGREES | Flag.LONG_SILENCE).value
    if day.metres == day.adjusted_m:
        flags &= ~Flag.TOO_FEW_POINTS.value  # a lone report that adds nothing is no trouble
    return flags


def _metres_that_both_saw(timeline: Timeline, one: str, other: str, period: Assignment) -> tuple[int, int]:
    """What each of two sources measured in the parts of the period in which neither was silent."""
    one_m = 0
    other_m = 0
    for one_piece in timeline.sources[one].pieces(period.from_ms, period.until_ms):
        if one_piece.silent:
            continue
        from_ms = max(period.from_ms, one_piece.start_ms)
        until_ms = min(period.until_ms, one_piece.end_ms)
        for other_piece in timeline.sources[other].pieces(from_ms, until_ms):
            if other_piece.silent:
                continue
            both_from_ms = max(from_ms, other_piece.start_ms)
            both_until_ms = min(until_ms, other_piece.end_ms)
            one_m += total_m([one_piece], both_from_ms, both_until_ms)
            other_m += total_m([other_piece], both_from_ms, both_until_ms)
    return one_m, other_m


def _disagree(one_m: int, other_m: int) -> bool:
    return abs(one_m - other_m) > max(DISAGREE_M, DISAGREE_SHARE * max(one_m, other_m))

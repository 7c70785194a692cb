"""The doubts of a day that do not come from its track, put among the stretches that explain it."""

from dataclasses import replace

from mileage.core.messages import Message
from mileage.days.day import Booked, Day
from mileage.distance.between_days import Share
from mileage.distance.doubt import NO_DOUBT, Doubt, Slack, towards
from mileage.distance.figure import REASONS
from mileage.distance.gps_state import NAMED_M
from mileage.distance.parts import Flag
from mileage.distance.stretches import ADJUSTED, CARRIED, ODOMETER, Stretch
from mileage.distance.summary import Edge, Summary

_DOUBTFUL_EDGE = Message("a doubtful odometer reading, which no neighbouring day has settled")
_EITHER_SIDE = Message("nobody saw on which side of midnight some km were driven")
_SETTLED = Message("dashboard readings settle this day, and leave this much in doubt")


def of_no_length(doubt: Doubt, start_ms: int, end_ms: int, method: str, reason: Message) -> list[Stretch]:
    """Give a stretch that shows only a doubt, or none if that is too small to name."""
    if max(doubt.below_m, doubt.above_m) < NAMED_M:
        return []
    return [Stretch(start_ms, end_ms, 0, method, reason, doubt)]


def with_doubtful_edges(stretches: list[Stretch], day: Day, summary: Summary) -> list[Stretch]:
    """Add the doubt about the day's first reading and about its last, unless the neighbour has settled it."""
    if day.kept:
        return stretches
    return _of_edge(summary.opening, day.opening) + stretches + _of_edge(summary.closing, day.closing)


def _of_edge(edge: Edge, share: Share | None) -> list[Stretch]:
    is_settled = share is not None and share.settles
    if is_settled or not (edge.in_doubt and edge.reading and edge.other):
        return []
    start_ms, end_ms = sorted((edge.reading.time_ms, edge.other.time_ms))
    return of_no_length(towards(edge.other_mm), start_ms, end_ms, ODOMETER, _DOUBTFUL_EDGE)


def with_readings(measured: list[Stretch], adjustments: list[Stretch], booked: Booked, end_ms: int) -> list[Stretch]:
    """Join the two lists, with what dashboard readings do to the range.

    The doubt that a settling reading leaves takes the place of all that was measured. It goes with the last amount that
    is booked, if there is one.
    """
    if booked.settled_doubt:
        measured = [replace(stretch, doubt=NO_DOUBT) for stretch in measured if stretch.length_mm]
        if booked.settlements:
            adjustments = [*adjustments[:-1], replace(adjustments[-1], doubt=booked.settled_doubt)]
        else:
            adjustments = adjustments + of_no_length(booked.settled_doubt, end_ms, end_ms, ADJUSTED, _SETTLED)
    disputed = of_no_length(booked.disputed, end_ms, end_ms, ADJUSTED, REASONS[Flag.READING_DISAGREES])
    return measured + adjustments + disputed


def of_slack(slack: Slack, midnight_ms: int) -> list[Stretch]:
    """Give the stretch for the doubt on which side of a midnight some metres were driven."""
    return of_no_length(slack.as_doubt, midnight_ms, midnight_ms, CARRIED, _EITHER_SIDE)

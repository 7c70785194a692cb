"""The doubt about when: what one side of an instant was given of a silence may have been driven on the other.

Say 100 km were driven in a silence from 10:00 to 12:00, and a period ends at 10:30. By time it gets 25 km. The vehicle
may have stood until then, or have driven all along at its top pace of 130 km/h. So it may have 25 km less, or 40 more.
"""

from collections.abc import Iterable

from mileage.distance.between_days import UNEVEN
from mileage.distance.doubt import Slack
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece, total_doubt, total_m

MOST_MORE_MS = 86_400_000
"""However long a silence is, at most this much driving is taken to lie on the other side of an instant."""
UNLIKELY_TIMES = 20
"""A time that is given its share of a silence has over this many times that share at most once in this many cases."""


def split_at(piece: Piece, time_ms: int) -> list[Piece]:
    """The part of a piece that a cut at this instant shares by time: that between its ends or pins on the two sides.

    The list is empty if that part has no metres, or if the instant is at a pin or is not inside it.
    """
    if not (piece.metres > 0 and piece.start_ms < time_ms < piece.end_ms):
        return []
    (known_before_ms, _), (known_after_ms, _) = piece.known_around(time_ms)
    if known_before_ms == time_ms:
        return []
    part = piece.clipped(known_before_ms, known_after_ms)
    return [part] if part.metres else []


def spanning(sharing: list[Piece], time_ms: int) -> list[Piece]:
    """These pieces, which share one distance by time, if they lie on both sides of the instant. Otherwise none."""
    return sharing if sharing and sharing[0].start_ms < time_ms < sharing[-1].end_ms else []


def of_period(at_start: list[Piece], at_end: list[Piece], from_ms: int, until_ms: int, top_kmh: float) -> Slack:
    """The slack of a period, given what is shared by time across each end. If that is the same, it counts once."""
    slack = of_share(at_start, from_ms, until_ms, top_kmh)
    if at_end == at_start:
        return slack
    return slack.plus(of_share(at_end, from_ms, until_ms, top_kmh))


def after(sharing: list[Piece], time_ms: int, top_kmh: float) -> Slack:
    """The slack of all that follows an instant, given what is shared by time across it."""
    return of_share(sharing, time_ms, END_MS, top_kmh)


def before(sharing: list[Piece], time_ms: int, top_kmh: float) -> Slack:
    return of_share(sharing, BEGINNING_MS, time_ms, top_kmh)


def of_share(sharing: list[Piece], from_ms: int, until_ms: int, top_kmh: float) -> Slack:
    """The slack of what a period gets of pieces that share one distance by time."""
    inside = [each.clipped(from_ms, until_ms) for each in sharing if each.overlaps(from_ms, until_ms)]
    inside_m = total_m(sharing, from_ms, until_ms)
    outside_m = sum(each.metres for each in sharing) - inside_m
    if not any(each.silent for each in sharing):
        uneven_m = round(UNEVEN * min(inside_m, outside_m))
        return Slack(uneven_m, uneven_m)

    inside_ms = sum(each.duration_ms for each in inside)
    outside_ms = sum(each.duration_ms for each in sharing) - inside_ms
    less_m = min(inside_m, reach_m(outside_ms, top_kmh) - outside_m)
    longer_m = _above_m(sharing) - _above_m(inside)  # the whole may be longer, and all of that may lie inside too
    more_m = min(outside_m + longer_m, reach_m(inside_ms, top_kmh) - inside_m, reach_m(MOST_MORE_MS, top_kmh))
    return Slack(max(0, less_m), max(0, more_m))


def of_share_alone(part: Piece, top_kmh: float) -> Slack:
    """The slack of a part of a piece, from nothing but its own metres and time. It tells nothing of the rest."""
    metres = max(0, part.metres)
    if not part.silent:
        uneven_m = round(UNEVEN * metres)
        return Slack(uneven_m, uneven_m)
    most_m = min(UNLIKELY_TIMES * metres, reach_m(part.duration_ms, top_kmh))
    return Slack(metres, max(0, most_m - metres))


def reach_m(duration_ms: int, top_kmh: float) -> int:
    """How far a vehicle gets in this time at this pace."""
    return round(duration_ms * top_kmh / 3.6) // 1000


def _above_m(pieces: Iterable[Piece]) -> int:
    doubt = total_doubt(pieces)
    return doubt.above_m if doubt else 0

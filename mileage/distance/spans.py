"""Sharing a timeline's metres among labelled periods, such as who was driving. The shares add up to the whole."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mileage.core.rules import EstimateRules
from mileage.distance.pieces import BEGINNING_MS, Piece
from mileage.distance.shares import shared


class Span(NamedTuple):
    start_ms: int
    end_ms: int
    label: Any


def overlaid(*layers: Iterable[Span]) -> list[Span]:
    """The layers as one list of spans, in order and with no overlap.

    Each layer fills only what the earlier ones leave. Within a layer, the span that starts first keeps an overlap.
    """
    found: list[Span] = []
    for layer in layers:
        added: list[Span] = []
        reached_ms = BEGINNING_MS
        for span in sorted(layer, key=lambda span: (span.start_ms, span.end_ms)):
            added += _uncovered(span._replace(start_ms=max(span.start_ms, reached_ms)), found)
            reached_ms = max(span.end_ms, reached_ms)
        found = sorted([*found, *added], key=lambda span: span.start_ms)
    return found


def _uncovered(span: Span, covers: Sequence[Span]) -> Iterator[Span]:
    """The parts of a span that lie in none of the others, which must be in order and have no overlap."""
    from_ms = span.start_ms
    for cover in within(covers, span.start_ms, span.end_ms):
        if from_ms < cover.start_ms:
            yield Span(from_ms, cover.start_ms, span.label)
        from_ms = cover.end_ms
    if from_ms < span.end_ms:
        yield Span(from_ms, span.end_ms, span.label)


def within(spans: Sequence[Span], from_ms: int, until_ms: int) -> Iterator[Span]:
    """The parts of the spans that lie in a period. The spans must be in order, with no overlap."""
    if from_ms >= until_ms:
        return
    first = bisect_right(spans, from_ms, key=lambda span: span.end_ms)
    for index in range(first, len(spans)):
        start_ms, end_ms, label = spans[index]
        if start_ms >= until_ms:
            return
        yield Span(max(start_ms, from_ms), min(end_ms, until_ms), label)


def shares(
    pieces: Iterable[Piece], driving: Sequence[Span], otherwise: Sequence[Span], rules: EstimateRules
) -> tuple[Counter[Hashable], Counter[Hashable]]:
    """Each label's metres, and those of them that are estimated.

    `driving` says when somebody drove. `otherwise` labels the rest, and must cover all time. If several labels share
    a silence, all of its metres are estimated, since nobody saw when they were driven.
    """
    metres = Counter[Hashable]()
    estimated = Counter[Hashable]()
    all_time = overlaid(driving, otherwise)
    for piece in pieces:
        if not piece.metres:
            continue
        is_driven_silence = piece.silent and piece.metres > 0
        if is_driven_silence and (drives := list(within(driving, piece.start_ms, piece.end_ms))):
            by_label = _among_drivers(piece, drives, otherwise, rules)
        else:
            by_label = _as_driven(piece, all_time)
        parts = {label: part_m for label, part_m in by_label.items() if part_m}
        metres.update(parts)
        estimated_m = piece.metres if piece.silent and len(parts) > 1 else piece.guessed_m
        weights = [abs(part_m) for part_m in parts.values()]
        estimated.update(dict(zip(parts, shared(estimated_m, weights), strict=True)))
    return metres, estimated


def _as_driven(piece: Piece, spans: Sequence[Span]) -> Counter[Hashable]:
    """Give each span the metres that the piece drove during it."""
    metres = Counter[Hashable]()
    for start_ms, end_ms, label in within(spans, piece.start_ms, piece.end_ms):
        metres[label] += piece.metres_by(end_ms) - piece.metres_by(start_ms)
    return metres


def _among_drivers(
    silence: Piece, drives: list[Span], otherwise: Sequence[Span], rules: EstimateRules
) -> Counter[Hashable]:
    """A silence's metres were driven while somebody drove, as far as one can drive in that time.

    The rest is unrecorded, and goes to the other labels. Of 100 km in a silence, a driver who drove for half an hour
    gets 66: 65 at 130 km/h, and one step of the odometer.
    """
    hours = sum(drive.end_ms - drive.start_ms for drive in drives) / 3_600_000
    reach_m = round(1000 * (hours * rules.max_sustained_kmh + rules.odometer_step_km))
    driven_m = min(silence.metres, reach_m)
    others = list(within(otherwise, silence.start_ms, silence.end_ms))
    return _by_time(driven_m, drives) + _by_time(silence.metres - driven_m, others)


def _by_time(metres: int, spans: list[Span]) -> Counter[Hashable]:
    """Share the metres among the spans' labels, in proportion to how long the spans last."""
    found = Counter[Hashable]()
    durations_ms = [span.end_ms - span.start_ms for span in spans]
    for span, part_m in zip(spans, shared(metres, durations_ms), strict=True):
        found[span.label] += part_m
    return found

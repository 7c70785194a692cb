"""Sharing a timeline's metres among labelled periods, such as who was driving. The shares add up to the whole."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mileage.core.rules import EstimateRules
from mileage.distance.pieces import BEGINNING_MS, Piece
from mileage.distance.run_of_days import shared


class Span(NamedTuple):
    start_ms: int
    end_ms: int
    label: Any


def overlaid(*layers: Iterable[Span]) -> list[Span]:
    """In order, and with no overlap: each layer fills only what the earlier ones leave."""
    found = list[Span]()
    for layer in layers:
        added, reached_ms = list[Span](), BEGINNING_MS
        for span in sorted(layer, key=lambda each: each[:2]):
            from_ms, reached_ms = max(span.start_ms, reached_ms), max(span.end_ms, reached_ms)
            for start_ms, end_ms, _ in [*within(found, from_ms, span.end_ms), Span(span.end_ms, span.end_ms, None)]:
                added += [Span(from_ms, start_ms, span.label)] * (from_ms < start_ms)
                from_ms = end_ms
        found = sorted([*found, *added], key=lambda each: each.start_ms)
    return found


def within(spans: Sequence[Span], from_ms: int, until_ms: int) -> Iterator[Span]:
    """Their parts in a period. They must be in order, with no overlap."""
    for index in range(bisect_right(spans, from_ms, key=lambda each: each.end_ms), len(spans)):
        start_ms, end_ms, label = spans[index]
        if start_ms >= until_ms or from_ms >= until_ms:
            return
        yield Span(max(start_ms, from_ms), min(end_ms, until_ms), label)


def shares(
    pieces: Iterable[Piece], driving: Sequence[Span], otherwise: Sequence[Span], rules: EstimateRules
) -> tuple[Counter[Hashable], Counter[Hashable]]:
    """Each label's metres, and those of them that are estimated. `otherwise` must cover all time."""
    metres, estimated, whole = Counter[Hashable](), Counter[Hashable](), overlaid(driving, otherwise)
    for piece in (piece for piece in pieces if piece.metres):
        parts, period = Counter[Hashable](), (piece.start_ms, piece.end_ms)
        if piece.silent and piece.metres > 0 and (drives := list(within(driving, *period))):
            driven_m = min(piece.metres, _reach_m(drives, rules))
            parts = _by_time(driven_m, drives) + _by_time(piece.metres - driven_m, list(within(otherwise, *period)))
        else:
            for start_ms, end_ms, label in within(whole, *period):
                parts[label] += piece.metres_by(end_ms) - piece.metres_by(start_ms)
        found = {label: part_m for label, part_m in parts.items() if part_m}
        guessed_m = piece.metres if piece.silent and len(found) > 1 else piece.guessed_m
        metres.update(found)
        estimated.update(dict(zip(found, shared(guessed_m, list(map(abs, found.values()))), strict=True)))
    return metres, estimated


def _reach_m(drives: list[Span], rules: EstimateRules) -> int:
    """A silence's metres were driven while somebody drove, but no faster than this: the rest is unrecorded."""
    hours = sum(each.end_ms - each.start_ms for each in drives) / 3_600_000
    return round(1000 * (hours * rules.max_sustained_kmh + rules.odometer_step_km))


def _by_time(metres: int, spans: list[Span]) -> Counter[Hashable]:
    found = Counter[Hashable]()
    for span, part_m in zip(spans, shared(metres, [each.end_ms - each.start_ms for each in spans]), strict=True):
        found[span.label] += part_m
    return found

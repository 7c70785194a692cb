"""Taking the metres out of the periods of which a person has said that nothing was driven, as during a tow."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.pieces import END_MS, Piece
from mileage.distance.timing import reach_m

Period = tuple[int, int]
"""From one instant up to, but not including, another."""


def joined(periods: Iterable[Period]) -> list[Period]:
    """The same time, as periods that are in order and apart."""
    found: list[Period] = []
    for from_ms, until_ms in sorted(periods):
        if found and from_ms <= found[-1][1]:
            earlier_from_ms, earlier_until_ms = found.pop()
            found.append((earlier_from_ms, max(until_ms, earlier_until_ms)))
        else:
            found.append((from_ms, until_ms))
    return found


def outside(from_ms: int, until_ms: int, periods: Iterable[Period]) -> Iterator[Period]:
    """The parts of a time that none of these `joined` periods covers, in order."""
    for stood_from_ms, stood_until_ms in periods:
        if from_ms < min(stood_from_ms, until_ms):
            yield from_ms, min(stood_from_ms, until_ms)
        from_ms = max(from_ms, stood_until_ms)
    if from_ms < until_ms:
        yield from_ms, until_ms


def without(pieces: list[Piece], periods: list[Period], top_kmh: float) -> list[Piece]:
    """The pieces, cut at the ends of these `joined` periods, with no metres inside them."""
    found: list[Piece] = []
    for piece in pieces:
        overlapping = [period for period in periods if piece.day and piece.overlaps(*period)]
        if overlapping and (piece.metres or piece.doubt not in (None, NO_DOUBT)):
            found += _cut(_less_its_guess(piece, overlapping, top_kmh), overlapping)
        else:
            found.append(piece)
    return found


def _less_its_guess(piece: Piece, periods: list[Period], top_kmh: float) -> Piece:
    """A guess rests only on the vehicle's turning up elsewhere. If the periods have time for that way, they explain it.

    What is so taken out may have been driven at another time all the same, and stays in the range.
    """
    if not (piece.silent and piece.guessed_m):
        return piece
    inside_ms = sum(piece.clipped(*period).duration_ms for period in periods)
    if reach_m(inside_ms, top_kmh) < piece.guessed_m:
        return piece
    outside_m = min(piece.guessed_m, reach_m(piece.duration_ms - inside_ms, top_kmh))
    above_mm = 1000 * outside_m * piece.duration_ms // max(1, piece.duration_ms - inside_ms)
    doubt = None if piece.doubt is None else Doubt(above_mm=above_mm)
    return structs.replace(piece, metres=piece.metres - piece.guessed_m, guessed_m=0, pins=(), doubt=doubt)


def _cut(piece: Piece, periods: list[Period]) -> Iterator[Piece]:
    reached_ms = piece.start_ms
    for from_ms, until_ms in periods:
        if reached_ms < from_ms:
            yield piece.clipped(reached_ms, from_ms)
        yield piece.clipped(from_ms, until_ms).emptied()
        reached_ms = until_ms
    if reached_ms < piece.end_ms:
        yield piece.clipped(reached_ms, END_MS)

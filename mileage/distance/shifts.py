"""How a day's figure comes to be what the timeline has from its midnight to the next.

A silence is measured once, as part of the day on which it ends. Say that is 400 km, from noon on Monday to noon on
Wednesday. The timeline shares them by time, so Monday gets a *shift* of 100 km, Tuesday one of 200, and Wednesday one
of -300. Handovers and exclusions move metres in the same way.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from msgspec import Struct, structs

from mileage.core.calendar import Calendar
from mileage.distance import timing
from mileage.distance.doubt import NO_DOUBT, NO_SLACK, Doubt, Margin, Slack
from mileage.distance.figure import ABOUT_GUESSES, Figure, about_guesses
from mileage.distance.parts import NOTABLE_MM, Flag
from mileage.distance.pieces import Metres, Piece, by_date

GUESSED, CARRIED = 2, 3
"""Two of the places among a shift's four parts."""
_NO_METRES = (0, 0, 0, 0)
_ABOUT_SILENCES = (Flag.CARRIED | Flag.LONG_SILENCE | Flag.SPREAD).value


class Shift(Struct, frozen=True, array_like=True, gc=False):
    """What a day gains or loses of the metres between two instants. It is stored with the day."""

    start_ms: int
    end_ms: int
    parts: Metres
    guessed_m: int = 0
    """All of its metres that are a guess, including any that are carried."""
    is_own: bool = False
    """It is a handover's remainder, which is spread over the day's own pieces."""
    doubt: Doubt | None = None
    """What it adds to the day's doubt, or takes off. None if it was measured before there were ranges."""
    at_start: Slack = NO_SLACK
    at_end: Slack = NO_SLACK
    """The doubt about when, if it shares metres by time across the day's first midnight, or its second."""

    @property
    def own_m(self) -> int:
        return sum(self.parts) if self.is_own else 0

    def plus(self, other: "Shift") -> "Shift":
        odometer_m, gps_m, guessed_m, carried_m = map(sum, zip(self.parts, other.parts, strict=True))
        return structs.replace(
            self,
            parts=(odometer_m, gps_m, guessed_m, carried_m),
            guessed_m=self.guessed_m + other.guessed_m,
            doubt=self.doubt + other.doubt if self.doubt and other.doubt else None,
            at_start=self.at_start.plus(other.at_start),
            at_end=self.at_end.plus(other.at_end),
        )

    @property
    def changes_anything(self) -> bool:
        has_slack = self.at_start != NO_SLACK or self.at_end != NO_SLACK
        return any(self.parts) or has_slack or self.doubt not in (None, NO_DOUBT)


def of_piece(piece: Piece, day: date, calendar: Calendar) -> Shift:
    """The piece as this day would hold it."""
    parts = piece.as_parts(calendar.midnight_ms(day))
    return Shift(piece.start_ms, piece.end_ms, parts, piece.guessed_m, doubt=piece.doubt)


def negated(piece: Piece) -> Piece:
    doubt = None if piece.doubt is None else NO_DOUBT - piece.doubt
    return structs.replace(piece, metres=-piece.metres, guessed_m=-piece.guessed_m, doubt=doubt)


def placed(measured: Sequence[Piece], final: Sequence[Piece], calendar: Calendar, top_kmh: float) -> dict[date, Shift]:
    """By date, the shifts that turn some measured pieces into the final ones, which cover the same time.

    Each measured piece comes off the day that it was measured for, and each final one is cut at the midnights.
    """
    nothing = Shift(measured[0].start_ms, measured[-1].end_ms, _NO_METRES, doubt=NO_DOUBT)
    found: dict[date, Shift] = {}

    def add(day: date, shift: Shift) -> None:
        found[day] = found.get(day, nothing).plus(shift)

    for piece in measured:
        if piece.day:
            add(piece.day, of_piece(negated(piece), piece.day, calendar))
    for piece in final:
        if piece.day and piece.metres:
            for day, shift in _cut_at_midnights(piece, calendar, top_kmh):
                add(day, shift)
        elif piece.day:  # a doubt alone gives no silent day a row
            add(piece.day, of_piece(piece, piece.day, calendar))
    return {day: shift for day, shift in found.items() if shift.changes_anything}


def _cut_at_midnights(piece: Piece, calendar: Calendar, top_kmh: float) -> Iterator[tuple[date, Shift]]:
    for day, part in by_date([piece], piece.start_ms, piece.end_ms, calendar):
        if not part.metres:
            continue
        shift = Shift(part.start_ms, part.end_ms, piece.parts_of(part), part.guessed_m, doubt=part.doubt)
        if piece.silent:
            at_start = timing.after(timing.split_at(piece, part.start_ms), part.start_ms, top_kmh)
            at_end = timing.before(timing.split_at(piece, part.end_ms), part.end_ms, top_kmh)
            shift = structs.replace(shift, at_start=at_start, at_end=at_end)
        yield day, shift


def shifted(measured: Figure, guess_mm: int, shifts: Sequence[Shift]) -> Figure:
    """A day's figure with its shifts. `guess_mm` is how much of the measured figure is a guess.

    No part goes below zero while another has something to give: the largest part makes it up.
    """
    parts = [measured.odometer_m, measured.gps_m, measured.guessed_m, measured.carried_m]
    for shift in shifts:
        parts = [metres + added_m for metres, added_m in zip(parts, shift.parts, strict=True)]
    for part in range(len(parts)):
        largest = parts.index(max(parts))
        if parts[part] < 0 < parts[largest]:
            parts[largest] += parts[part]
            parts[part] = 0
    odometer_m, gps_m, guessed_m, carried_m = parts
    result = Figure(odometer_m, gps_m, guessed_m, carried_m, measured.flags & ~ABOUT_GUESSES)
    guess_mm += 1000 * sum(shift.guessed_m for shift in shifts)
    flags = result.flags | about_guesses(result.parts, guess_mm)
    margin = _margin(measured.margin, result.distance_m, shifts)
    if _is_shared_by_time(result, margin, shifts):
        flags = flags & ~_ABOUT_SILENCES | Flag.SPREAD.value
    return result._replace(flags=flags, margin=margin)


def _is_shared_by_time(figure: Figure, margin: Margin | None, shifts: Iterable[Shift]) -> bool:
    """Whether a silence across midnight matters to the day: by its share, or by what that leaves in doubt."""
    if not any(shift.at_start != NO_SLACK or shift.at_end != NO_SLACK for shift in shifts):
        return False
    is_in_doubt = margin is not None and margin.grade(figure.distance_m) != "GOOD"
    return is_in_doubt or 1000 * figure.carried_m > NOTABLE_MM


def _margin(own: Margin | None, distance_m: int, shifts: Iterable[Shift]) -> Margin | None:
    """None if the day, or any of its shifts, was measured before there were ranges."""
    if own is None:
        return None
    doubt, at_start, at_end = own.doubt, own.at_start, own.at_end
    for shift in shifts:
        if shift.doubt is None:
            return None
        doubt += shift.doubt
        at_start = at_start.plus(shift.at_start)
        at_end = at_end.plus(shift.at_end)
    return Margin.of(doubt, distance_m, at_start, at_end)

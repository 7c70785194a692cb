"""A day's final figure: its own distance plus its shares, with a grade."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from mileage.core.messages import Message
from mileage.distance.doubt import Doubt, Margin, towards
from mileage.distance.parts import NAMED_FROM, NOTABLE_MM, Flag, Parts, nearest_m

if TYPE_CHECKING:
    from mileage.distance.between_days import Share
    from mileage.distance.summary import Summary

PARTLY_GUESSED, MUCH_GUESSED = 0.05, 0.25

REASONS = {
    Flag.ODOMETER_JUMPED: Message("the odometer jumped or was reset"),
    Flag.ODOMETER_STALLED: Message("the odometer stood still while the vehicle moved"),
    Flag.ODOMETER_DISAGREES: Message("the odometer disagrees with GPS"),
    Flag.ODOMETER_RESCALED: Message("the odometer counts in the wrong unit"),
    Flag.PARTLY_GUESSED: Message("over {share:.0%} is guessed across gaps", share=PARTLY_GUESSED),
    Flag.MUCH_GUESSED: Message("over {share:.0%} is guessed across gaps", share=MUCH_GUESSED),
    Flag.CARRIED: Message("includes distance driven during a silence that began on an earlier day"),
    Flag.POSITIONS_JUMPED: Message("some positions were impossible or doubtful"),
    Flag.TOO_FEW_POINTS: Message("fewer than two points had a position or an odometer reading"),
    Flag.LONG_SILENCE: Message("much of it was driven on earlier days that have no reports"),
    Flag.ODOMETER_UNCONFIRMED: Message("the odometer leapt, and nothing bears that out"),
    Flag.ODOMETER_SHORT: Message("the odometer rose less than the positions moved"),
    Flag.BILLED_TO_SEALED: Message("some of it is billed to a sealed day"),
    Flag.TRANSPORTED: Message("it moved with no speed and a still odometer, as on a ferry, which is not billed"),
    Flag.SPEEDLESS: Message("it moved while its speed read zero, so it may have been carried"),
    Flag.SPARSE: Message("the positions are too far apart to follow the road"),
    Flag.UNSEEN: Message("it was moving while its position was unknown"),
    Flag.CELL_TOWERS: Message("some positions are those of cell towers"),
    Flag.SECOND_DEVICE: Message("a second device reports under the same name"),
    Flag.LOST_SIGN: Message("a coordinate may have lost its minus sign"),
    Flag.READING_DISAGREES: Message("a dashboard reading disagrees with the distance since the reading before"),
    Flag.SPREAD: Message("includes its share, by time, of a silence across midnight"),
    Flag.COARSE: Message("it rests on a few readings in whole kilometres, which may be one out"),
    Flag.GAP: Message("a gap in the positions may hide more or less than was guessed"),
    Flag.UNTIMED_READING: Message("a dashboard reading has only a date, and nothing tells when on it it was taken"),
    Flag.UNSEEN_SETTLED: Message("includes its share, by time, of driving that only a dashboard reading shows"),
    Flag.MIDNIGHT: Message("its share of the way across midnight is in doubt"),
    Flag.CRAWLED: Message("it went to and fro so slowly that it may have been parked"),
}
ABOUT_GUESSES = (Flag.PARTLY_GUESSED | Flag.MUCH_GUESSED | Flag.CARRIED).value
POOR = (
    Flag.ODOMETER_DISAGREES | Flag.MUCH_GUESSED | Flag.TOO_FEW_POINTS | Flag.LONG_SILENCE | Flag.READING_DISAGREES
).value
"""The flags that make a day poor if it has no range."""
WITHOUT_WITNESS = Flag.TOO_FEW_POINTS.value
"""These make any day poor, since its range does not know of them."""


class Figure(NamedTuple):
    """A day's metres, by how they were measured. `flags` holds the values of `Flag`."""

    odometer_m: int
    gps_m: int
    guessed_m: int
    carried_m: int
    flags: int
    adjusted_m: int = 0
    margin: Margin | None = None
    """None for a figure that was measured before there were ranges."""

    @property
    def distance_m(self) -> int:
        return self.odometer_m + self.gps_m + self.guessed_m + self.carried_m + self.adjusted_m

    @property
    def parts(self) -> Parts:
        """The four measured parts, without any adjustment."""
        return Parts(1000 * self.odometer_m, 1000 * self.gps_m, 1000 * self.guessed_m, 1000 * self.carried_m)

    def adjusted(self, by_m: int, flags: int = 0) -> Figure:
        """The figure with these metres and flags added. No more comes off than the day has."""
        available_m = max(0, self.distance_m)
        adjusted = self._replace(adjusted_m=self.adjusted_m + max(by_m, -available_m), flags=self.flags | flags)
        return adjusted.with_margin(self.margin)

    def with_margin(self, margin: Margin | None) -> Figure:
        """The figure with this margin, as far as that does not reach below zero."""
        if margin is not None and margin.below_m > self.distance_m:
            margin = Margin.of(margin.doubt, self.distance_m, margin.at_start, margin.at_end)
        return self._replace(margin=margin)

    @property
    def low_m(self) -> int:
        """With no margin, this and `high_m` are the distance itself."""
        return self.margin.low_m(self.distance_m) if self.margin else self.distance_m

    @property
    def high_m(self) -> int:
        return self.margin.high_m(self.distance_m) if self.margin else self.distance_m

    @property
    def grade(self) -> str:
        return grade(self.distance_m, self.margin, self.flags)


def figure(summary: Summary, opening: Share | None, closing: Share | None) -> Figure:
    """A day's own distance plus its shares of the stretches to the days before and after, where it has such days."""
    parts = summary.parts
    flags = summary.flags
    doubt = summary.doubt
    causes = summary.causes
    for share, edge in ((opening, summary.opening), (closing, summary.closing)):
        if share:
            parts += share.parts
            flags |= share.flags
            doubt += share.doubt
        if edge.in_doubt and not (share and share.settles):
            flags |= Flag.ODOMETER_UNCONFIRMED.value
            doubt += towards(edge.other_mm)
    flags |= about_guesses(parts, guessed_mm(parts, opening))

    metres = parts.in_metres()
    distance_m = sum(metres)
    margin = Margin.of(doubt, distance_m)
    if margin.grade(distance_m) != "GOOD":
        flags |= causes | _causes_in_shares(doubt, (opening, closing))
    return Figure(*metres, flags, 0, margin)


def distance_of(summary: Summary, opening: Share | None, closing: Share | None) -> int:
    """The `distance_m` of `figure`, for a caller that needs neither its flags nor its range."""
    total_mm = summary.parts.total_mm
    if opening:
        total_mm += opening.parts.total_mm
    if closing:
        total_mm += closing.parts.total_mm
    return nearest_m(total_mm)


def _causes_in_shares(doubt: Doubt, shares: tuple[Share | None, Share | None]) -> int:
    """The flags of the shares that have a good part of a day's doubt."""
    causes = 0
    for share in shares:
        if share and NAMED_FROM * share.doubt.reach_m >= doubt.reach_m:
            causes |= (Flag.CARRIED if share.parts.carried_mm else Flag.MIDNIGHT).value
    return causes


def guessed_mm(parts: Parts, opening: Share | None) -> int:
    """How much of a day is a guess. That includes what was carried to it, unless the odometer measured that."""
    if opening and not opening.by_odometer:
        return parts.guessed_mm + parts.carried_mm
    return parts.guessed_mm


def about_guesses(parts: Parts, guess_mm: int) -> int:
    """Which of the flags in `ABOUT_GUESSES` a day gets, if this much of it is a guess."""
    flags = 0
    if parts.carried_mm > NOTABLE_MM:
        flags |= Flag.CARRIED.value
    if guess_mm > max(NOTABLE_MM, parts.total_mm * MUCH_GUESSED):
        flags |= Flag.MUCH_GUESSED.value
    elif guess_mm > max(NOTABLE_MM, parts.total_mm * PARTLY_GUESSED):
        flags |= Flag.PARTLY_GUESSED.value
    return flags


def grade(distance_m: int, margin: Margin | None, flags: int) -> str:
    """One of `GRADES`, by the range. A day that was measured before there were ranges is graded by its flags."""
    if flags & WITHOUT_WITNESS:
        return "POOR"
    if margin is not None:
        return margin.grade(distance_m)
    if flags & POOR:
        return "POOR"
    return "FAIR" if flags else "GOOD"


def reasons(flags: int) -> list[Message]:
    """The flags in words, in the order of `REASONS`."""
    return [reason for flag, reason in REASONS.items() if flags & flag.value]

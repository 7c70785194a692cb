"""The silences across midnight, as the checks see them. Each is one matter, however many days it gives km to."""

from typing import NamedTuple

from msgspec import structs

from mileage.billing.assignments import Assignment
from mileage.billing.months import DAY_MS
from mileage.billing.uses import Driven
from mileage.distance import timing
from mileage.distance.doubt import FAIR_M, NO_DOUBT, Margin
from mileage.distance.figure import ABOUT_GUESSES, about_guesses
from mileage.distance.parts import NOTABLE_MM, Parts
from mileage.distance.pieces import END_MS, Piece, total_doubt
from mileage.timeline.timeline import Timeline

LONG_MS = 3 * DAY_MS
"""A silence is long if it lasts longer than this, which is longer than a weekend."""


class Silence(NamedTuple):
    """From the last report of one day to the first of a later one, in any of a vehicle's sources."""

    from_ms: int
    until_ms: int

    @property
    def is_long(self) -> bool:
        return self.until_ms - self.from_ms > LONG_MS

    def is_doubtful(self, timeline: Timeline) -> bool:
        """Whether it is POOR by the doubt about how far the vehicle went in it. With no range, any guess is."""
        parts = list(timeline.parts(*self))
        if not any(part.silent for part in parts):
            return False
        metres = sum(part.metres for part in parts)
        doubt = total_doubt(parts)
        if doubt is None:
            return 1000 * sum(part.guessed_m for part in parts) > NOTABLE_MM
        return Margin.of(doubt, metres).grade(metres) == "POOR"

    def is_shared_at(self, timeline: Timeline, time_ms: int) -> bool:
        """Whether only time tells which of its metres lie before an instant in it. A dashboard reading there does."""
        piece = next(timeline.pieces(time_ms - 1, time_ms))
        return any(1000 * part.metres > NOTABLE_MM for part in timing.split_at(piece, time_ms))


def at(timeline: Timeline, time_ms: int) -> Silence | None:
    """The silence around an instant. None if that lies among a day's reports, or has no report on one side.

    Before a vehicle's first report and after its last, a device's coming or leaving counts as one.
    """
    around = [source.reports_around(time_ms - 1) for source in timeline.sources.values()]
    before_ms = max((earlier for earlier, _ in around if earlier), default=None)
    after_ms = min((later for _, later in around if later), default=None)
    sides = [side.piece for source in timeline.sources.values() for side in source.sides]
    if before_ms is None:
        before_ms = min((side.start_ms for side in sides), default=None)
    if after_ms is None:
        after_ms = max((side.end_ms for side in sides if side.end_ms >= time_ms), default=None)
    if before_ms is None or after_ms is None or before_ms >= time_ms:
        return None
    return Silence(before_ms, after_ms)


def during(timeline: Timeline, from_ms: int, until_ms: int) -> list[Silence]:
    """Those across any of the midnights from one to another, in order."""
    calendar = timeline.calendar
    found = list[Silence]()
    time_ms = from_ms
    last_ms = last_report_ms(timeline) if not any(source.sides for source in timeline.sources.values()) else END_MS
    while time_ms <= min(until_ms, last_ms):
        if silence := at(timeline, time_ms):
            found.append(silence)
            time_ms = max(time_ms, silence.until_ms)
        time_ms = calendar.end_ms(calendar.date_of(time_ms))
    return found


def last_report_ms(timeline: Timeline) -> int:
    """The time of the vehicle's last report in any source, or 0 if it has none."""
    last = (source.reports_around(END_MS - 1)[0] for source in timeline.sources.values())
    return max((time_ms for time_ms in last if time_ms), default=0)


def matter(parts: list[Piece]) -> bool:
    """Whether these parts of a silence have, or may have, enough km for a person to look at."""
    doubt = total_doubt(parts) or NO_DOUBT
    return 1000 * sum(part.metres for part in parts) > NOTABLE_MM or doubt.above_m > FAIR_M


def without(timeline: Timeline, day: Driven, period: Assignment, silences: list[Silence]) -> Driven:
    """A period's part of a day, less its shares of these silences and of their doubts."""
    if not silences:
        return day
    calendar = timeline.calendar
    of_day = period.clipped(calendar.midnight_ms(day.date), calendar.end_ms(day.date))
    shares = list[Piece]()
    for silence in silences:
        if of_day.overlaps(*silence):
            shares += timeline.parts(*of_day.clipped(*silence).instants_ms)

    metres = day.metres - sum(share.metres for share in shares)
    guessed_m = day.estimated_m - sum(share.guessed_m for share in shares)
    flags = day.flags & ~ABOUT_GUESSES | about_guesses(Parts(1000 * metres), 1000 * guessed_m)
    margin = day.margin
    if margin is not None:
        margin = _less(margin, Margin.of(total_doubt(shares) or NO_DOUBT, day.metres))
    return structs.replace(day, metres=metres, flags=flags, margin=margin)


def _less(margin: Margin, part: Margin) -> Margin:
    """Both were rounded to whole metres, so a large part may seem to leave a little that is not there."""
    rest = Margin.of(margin.doubt - part.doubt, margin.below_m)
    below_m = rest.below_m if margin.below_m > part.below_m + 1 else 0
    above_m = rest.above_m if margin.above_m > part.above_m + 1 else 0
    return Margin(below_m, above_m)

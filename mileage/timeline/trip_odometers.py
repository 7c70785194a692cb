"""The terminal's odometer at the two ends of each of a vehicle's trips."""

from typing import NamedTuple

from msgspec import Struct

from mileage.distance.trips import Trip
from mileage.timeline.source_timeline import SourceTimeline
from mileage.timeline.timeline import Timeline


class Ends(NamedTuple):
    start_m: int | None
    end_m: int | None


class _Known(Struct, frozen=True, gc=False):
    """The odometer at an instant among a day's reports. It is None if that day has no sound one."""

    time_ms: int
    odometer_m: int | None
    last_report_ms: int


class TripOdometers:
    """Trips that are asked for in order cost one pass over their days' pieces."""

    def __init__(self, timeline: Timeline, rental: tuple[int, int]) -> None:
        """Only the reports in `rental` are used."""
        self._timeline = timeline
        self._rental = rental
        self._latest: dict[str, _Known] = {}

    def at_ends(self, whole: Trip, part: Trip) -> Ends:
        """The odometer at the ends of a trip's part. Both are of one counter, and neither is shared by time.

        Where the counter was read at only one end, as when a tracker woke late, the trip's metres give the other.
        """
        first, last = part.pieces[0], part.pieces[-1]
        starts_unseen = first.silent and (whole.start_ms < part.start_ms or part.start_ms in self._rental)
        ends_unseen = last.silent and (part.end_ms < whole.end_ms or part.end_ms in self._rental)
        start_m = None if starts_unseen else self._at(first.source, part.start_ms)
        end_m = None
        if not ends_unseen and (start_m is None or last.source == first.source):
            end_m = self._at(last.source, part.end_ms)

        if start_m is not None and end_m is not None:
            return Ends(start_m, end_m)
        metres = sum(piece.metres for piece in part.pieces)
        if start_m is None and end_m is not None and end_m >= metres and not starts_unseen:
            start_m = end_m - metres
        if end_m is None and start_m is not None and not ends_unseen:
            end_m = start_m + metres
        return Ends(start_m, end_m)

    def _at(self, name: str, time_ms: int) -> int | None:
        source = self._timeline.sources.get(name)
        if source is None:
            return None
        last_report_ms: int | None
        known = self._latest.get(name)
        if known and known.time_ms <= time_ms < known.last_report_ms:
            odometer_m = _moved_on(known, source, time_ms)
            last_report_ms = known.last_report_ms
        else:
            odometer_m = source.odometer_m(time_ms, self._rental)
            last_report_ms, _ = source.reports_around(time_ms - 1)

        if last_report_ms is not None and (odometer_m is not None or _is_at_a_report(source, time_ms)):
            self._latest[name] = _Known(time_ms, odometer_m, last_report_ms)
        return odometer_m


def _is_at_a_report(source: SourceTimeline, time_ms: int) -> bool:
    return not next(source.pieces(time_ms - 1, time_ms)).silent


def _moved_on(known: _Known, source: SourceTimeline, time_ms: int) -> int | None:
    if known.odometer_m is None:
        return None
    return known.odometer_m + source.counted_m(known.time_ms, time_ms)

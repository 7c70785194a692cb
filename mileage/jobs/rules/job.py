"""A job, and how far it has come. These are stored, so fields are only ever added at the end, with a default."""

from datetime import date
from enum import StrEnum

from msgspec import Struct, field

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.distance.pieces import END_MS, Position


class Stop(Struct, array_like=True, frozen=True, gc=False):
    """A place that the vehicle must call at."""

    name: str
    position: Position
    radius_m: int = 200
    from_ms: int | None = None
    """When its window opens. The forecast has a vehicle that comes earlier wait until then."""
    until_ms: int | None = None
    """When its window closes. A vehicle that comes after that is late."""
    stay_ms: int = 0
    """How long the forecast has the vehicle stay."""

    def distance_m(self, position: Position) -> float:
        """The straight line from its centre to that position."""
        return straight_m(self.position, position)

    def contains(self, position: Position) -> bool:
        return self.distance_m(position) <= self.radius_m


class Job(Struct, array_like=True, frozen=True, gc=False):
    """A job as it was given. A vehicle's jobs queue by `started_ms`, and then by `id`."""

    id: str
    vehicle: str
    started_ms: int
    """The earliest that it can begin. It begins later if the vehicle is still on the job before it."""
    stops: tuple[Stop, ...]
    customer: str = ""
    ended_ms: int | None = None
    """When a person ended it, unless it had reached its last stop by then."""


class Status(StrEnum):
    ACTIVE = "active"
    QUEUED = "queued"
    FINISHED = "finished"
    ENDED = "ended"


class Visit(Struct, array_like=True, gc=False):
    """The vehicle's call at one stop."""

    arrived_ms: int
    departed_ms: int | None = None
    """None while the vehicle is still there."""
    is_nearing: bool = False
    """It was still getting nearer at its last report, so the next may move the arrival."""


class Progress(Struct, array_like=True, gc=False):
    """How far a job has come.

    Take a job that starts at 08:00, whose vehicle finishes the job before it at 08:20, reaches this one's last stop at
    09:00 and leaves that stop at 09:15. Its `begun_ms` is 08:20, its `end_ms` 09:00 and its `last_ms` 09:15.
    """

    job: Job
    begun_ms: int | None = None
    """When its turn came. None while a job before it is open, or if it was ended before its turn."""
    visits: list[Visit] = field(default_factory=list)
    """One for each stop that has been reached, in the order of the stops."""
    done_m: int = 0
    """The metres driven from `begun_ms` to `end_ms`, or so far."""

    @property
    def next_stop(self) -> Stop | None:
        """The first stop that has not been reached, or None after the last."""
        reached = len(self.visits)
        if reached < len(self.job.stops):
            return self.job.stops[reached]
        return None

    @property
    def end_ms(self) -> int | None:
        """When it reached its last stop, or else when a person ended it. None while it is open."""
        if self.next_stop:
            return self.job.ended_ms
        return self.visits[-1].arrived_ms

    @property
    def is_at_a_stop(self) -> bool:
        return any(visit.departed_ms is None for visit in self.visits)

    @property
    def awaits_arrival_or_departure(self) -> bool:
        return self.next_stop is not None or self.is_at_a_stop

    @property
    def last_ms(self) -> int:
        """The last instant that matters to it: nothing after this changes it. `END_MS` until that instant is known."""
        if self.awaits_arrival_or_departure:
            return self.job.ended_ms or END_MS
        return max(visit.departed_ms or 0 for visit in self.visits)

    @property
    def status(self) -> Status:
        if self.next_stop is None:
            return Status.FINISHED
        if self.job.ended_ms is not None:
            return Status.ENDED
        if self.begun_ms is None:
            return Status.QUEUED
        return Status.ACTIVE


class Seen(Struct, array_like=True, frozen=True, gc=False):
    """Where a vehicle was last seen: its newest day in one source, as its progress last took that day in."""

    source: str
    date: date
    day_m: int
    """The metres of that day."""
    two_days_m: int
    """The metres of that day and the day before, with which it shares the stretch across midnight."""
    time_ms: int
    """The time of that day's last report."""
    position: Position | None
    position_ms: int
    """When the vehicle was at that position. Not every report has one."""


def straight_m(start: Position, end: Position) -> float:
    return chord_m(Point(0, start[0], start[1]), Point(0, end[0], end[1]))

"""A job, and how far it has come. These are stored, so fields are only ever added at the end, with a default."""

from datetime import date
from enum import StrEnum

from msgspec import Struct, field

from mileage.core.geo import chord_m
from mileage.core.point import Point
from mileage.distance.pieces import END_MS, Position


class Stop(Struct, array_like=True, frozen=True, gc=False):
    name: str
    position: Position
    radius_m: int = 200
    from_ms: int | None = None
    until_ms: int | None = None
    stay_ms: int = 0

    def off_m(self, position: Position) -> float:
        return straight_m(self.position, position)


class Job(Struct, array_like=True, frozen=True, gc=False):
    id: str
    vehicle: str
    started_ms: int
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
    arrived_ms: int
    departed_ms: int | None = None
    is_nearing: bool = False
    """It was still getting nearer at its last report, so the next may move the arrival."""


class Progress(Struct, array_like=True, gc=False):
    job: Job
    begun_ms: int | None = None
    """None while a job before it is open, or if it was ended before its turn."""
    visits: list[Visit] = field(default_factory=list)
    done_m: int = 0

    @property
    def next_stop(self) -> Stop | None:
        return self.job.stops[len(self.visits)] if len(self.visits) < len(self.job.stops) else None

    @property
    def end_ms(self) -> int | None:
        return self.job.ended_ms if self.next_stop else self.visits[-1].arrived_ms

    @property
    def is_at_a_stop(self) -> bool:
        return any(visit.departed_ms is None for visit in self.visits)

    @property
    def last_ms(self) -> int:
        """Nothing that happens after this changes it."""
        if self.next_stop or self.is_at_a_stop:
            return self.job.ended_ms or END_MS
        return max(visit.departed_ms or 0 for visit in self.visits)

    @property
    def status(self) -> Status:
        if self.end_ms is None:
            return Status.QUEUED if self.begun_ms is None else Status.ACTIVE
        return Status.ENDED if self.next_stop else Status.FINISHED


class Seen(Struct, array_like=True, frozen=True, gc=False):
    """A vehicle's newest day in one source, as its progress last took it in."""

    source: str
    date: date
    day_m: int
    two_days_m: int
    """With the day before, with which it shares the stretch across midnight."""
    time_ms: int
    position: Position | None
    position_ms: int


def straight_m(start: Position, end: Position) -> float:
    return chord_m(Point(0, start[0], start[1]), Point(0, end[0], end[1]))

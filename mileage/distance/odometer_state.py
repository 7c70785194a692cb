"""What the odometer rules remember of a day. It is stored, so fields are only ever added at the end."""

from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.totals import GpsTotals


class Reading(Struct, frozen=True, array_like=True, gc=False):
    """An odometer's value at an instant, with GPS's totals as they stood then."""

    value_m: int
    time_ms: int
    gps: GpsTotals


class Sight(IntEnum):
    """What GPS could see of the vehicle when a reading came."""

    NO_POSITION = 0
    UNSURE = 1
    """The position was frozen, or far from where the vehicle had been."""
    THAWED = 2
    """The position had been frozen, and has just moved. So it may have kept back a whole drive."""
    WATCHING = 3


class Rival(Struct, frozen=True, array_like=True, gc=False):
    """The latest readings that did not follow on from the counter, and did from each other."""

    first: Reading
    last: Reading
    readings: int
    is_leap: bool
    """A vehicle can have driven from the counter's last reading to the first of these."""
    sight: Sight
    """As it was at the first of them."""
    is_contradicted: bool
    """GPS watched the vehicle all the way to the first of them."""


class LegKind(IntEnum):
    """How what the counter says of a leg compares with what GPS says."""

    WATCHED = 0
    """GPS followed it, and roughly agrees."""
    DISPUTED = 1
    """GPS followed it, and is far from agreeing."""
    STALLED = 2
    """The counter missed a drive that GPS is sure of."""
    CATCHING_UP = 3
    """The counter rose by what it had missed before."""
    BLIND = 4
    """GPS did not follow it."""
    BRIDGED = 5
    """It leads from one counter to another, so only GPS has anything to say."""


WATCHED, DISPUTED, STALLED, CATCHING_UP, BLIND, BRIDGED = LegKind
FOLLOWED = frozenset([WATCHED, DISPUTED, STALLED, CATCHING_UP])
"""The kinds of leg that both GPS and the counter testify to."""


class Testimony(Struct, frozen=True, array_like=True, gc=False):
    """What the counter and GPS say of the same legs."""

    read_mm: int = 0
    """In the counter's own unit, times any factor that a person has given it."""
    gps: GpsTotals = GpsTotals()
    legs: int = 0
    doubt: Doubt = NO_DOUBT
    """What speaks against the counter here. It counts only if the counter is billed, or between two counters."""

    def __add__(self, other: "Testimony") -> "Testimony":
        return Testimony(
            self.read_mm + other.read_mm, self.gps + other.gps, self.legs + other.legs, self.doubt + other.doubt
        )


NO_TESTIMONY = Testimony()


class Run(Struct, frozen=True, array_like=True, gc=False):
    """The legs of one counter, during which the fixes never teleported. Each run is judged as a whole."""

    legs: dict[LegKind, Testimony] = {}
    """The sum of its legs of each kind. It is never changed in place."""
    unit: float = 1.0
    """True metres for each metre read, unless GPS shows otherwise."""
    follows_teleport: bool = False
    """It began with fixes that the vehicle cannot have got to, and that never came back."""
    moved_legs: int = 0
    """How many of its blind legs ended somewhere else than they began."""
    short_legs: int = 0
    """How many of those rose less than the straight lines."""


class Leg(NamedTuple):
    """The points after `start`, up to `end`."""

    start: Reading
    end: Reading
    kind: LegKind
    testimony: Testimony
    run: int
    """The index of its run."""


class StartLeap(Struct, frozen=True, array_like=True, gc=False):
    """The day's first value, from which the counter leapt or fell before it had ever risen."""

    reading: Reading
    """The first that had this value."""
    is_leap: bool
    is_contradicted: bool
    """As in `Rival`."""
    is_lone: bool
    """Only one reading had the value, and the next came with a position."""


class OdometerState(Struct, array_like=True, gc=False):
    """See `legs` for what a step and a leg are."""

    first: Reading
    leg: Reading
    """Where the open leg began. Everything from `first` to there is in `runs`."""
    step: Reading
    """Where the open step began."""
    last: Reading
    """The latest reading that was accepted, at the highest value so far."""
    runs: tuple[Run, ...] = (Run(),)
    pending: Reading | None = None
    """The latest rise, if the step could end there but GPS may still revise the gap before it."""
    rival: Rival | None = None
    start_leap: StartLeap | None = None
    scale: float = 1.0
    """The best guess so far at the true metres for each metre read."""
    calibration: float = 1.0
    """The factor that a person has given for the open run."""
    ratio: float = 1.0
    """What puts the latest readings into the unit of the day's first."""
    leapt_mm: int = 0
    """By how much the counter has leapt beyond GPS in the open step."""
    step_doubt: Doubt = NO_DOUBT
    """The part of that which GPS contradicts."""
    other_offset_m: int = 0
    """How far above the counter the last rival lay, which may be a second counter's doing."""
    resolution_m: int = 2000
    """The coarsest step that all of its values fit."""
    risen_ms: int = 0
    """When the counter last rose, or 0."""
    is_borne_out: bool = False
    """GPS has seen some rise of this day."""
    passed_over: int = 0
    """How many readings were taken for spikes."""
    newest_m: int = 0
    """The value of the latest reading, whatever was made of it."""
    flags: int = 0
    log: list[Leg] | None = None
    """If a replay gives a list, each leg is added to it when it ends. A stored state has none."""

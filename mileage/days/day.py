"""What is stored for one key on one date, in its row and in the state cache.

The structs inside `Day` are written as arrays, so a field may only be added at the end, with a default. Adding one
needs a new `FORMAT`, or an earlier release would read the day and drop that field. Formats 1 and 6 are format 7 with
fewer fields at the ends, and with an odometer that `earlier_states` converts.
"""

from datetime import date
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct, field, msgpack, structs

from mileage.core.calendar import Calendar
from mileage.core.messages import Message
from mileage.core.point import Point
from mileage.core.rules import EstimateRules
from mileage.days import earlier_states
from mileage.days.tail import Tail
from mileage.db import blobs
from mileage.distance import counters
from mileage.distance.between_days import Share
from mileage.distance.day_pieces import Outline, outline
from mileage.distance.doubt import GRADES, NO_DOUBT, NO_SLACK, Doubt, Margin, Slack
from mileage.distance.estimate import Estimate
from mileage.distance.figure import ABOUT_GUESSES, WITHOUT_WITNESS, Figure, distance_of, figure, guessed_mm
from mileage.distance.parts import Flag, Parts
from mileage.distance.reading_places import Place
from mileage.distance.segments import Segments
from mileage.distance.shifts import CARRIED, GUESSED, Shift, shifted
from mileage.distance.summary import Summary

FORMAT = 7
_LAST_WITH_EARLIER_ODOMETER = 6
MARK = b"\x04"
"""The first byte of a row's state if that is not the state itself, but says where in the journal to find it."""

date_text = lru_cache(1024)(date.isoformat)
"""A date as SQL takes it. It is cached, since a batch asks for the same one for each vehicle."""

pack_estimate = msgpack.Encoder().encode
unpack_estimate = msgpack.Decoder(Estimate).decode

Spans = tuple[tuple[int, int], ...]
"""Periods, each up to but not including its end."""


class DayKey(NamedTuple):
    date: date
    source: str
    vehicle: str

    def of(self, vehicle: str) -> "DayKey":
        """Return the same date and source, for another vehicle."""
        return DayKey(self.date, self.source, vehicle)


class TrackState(IntEnum):
    COMPACT = 0
    """Upkeep has joined and compressed its chunks, and no point has come since."""
    LOOSE = 1
    """It has got points since it was last compacted."""
    SEALED = 2
    """Its track has been deleted, so the day takes no more points."""


class Kept(Struct, frozen=True, array_like=True, gc=False):
    """The figure that an earlier method gave a day. It stands until the day's points change, or it is recomputed."""

    figure: Figure
    shares: tuple[Share | None, Share | None]
    """The opening and the closing share that were in that figure."""

    @classmethod
    def of_row(cls, shown: Figure, day: "Day") -> "Kept":
        """Take the measured parts and the flags in a day's row, and leave out what `Day.figure` will add again."""
        parts = [shown.odometer_m, shown.gps_m, shown.guessed_m, shown.carried_m]
        for shift in day.handed + day.shifts:
            parts = [metres - shifted_m for metres, shifted_m in zip(parts, shift.parts, strict=True)]
        odometer_m, gps_m, guessed_m, carried_m = parts
        flags = shown.flags & ~day.booked.flags if day.booked else shown.flags
        return cls(Figure(odometer_m, gps_m, guessed_m, carried_m, flags), (day.opening, day.closing))

    def beside(self, summary: Summary, opening: Share | None, closing: Share | None) -> Figure:
        """Return the figure with the shares that the day has now. It has no range, so its flags grade it.

        While the shares have the same metres as before, it is the kept figure itself.
        """
        if list(map(_parts_of, self.shares)) == [_parts_of(opening), _parts_of(closing)]:
            return self.figure
        return figure(summary, _without_doubt(opening), _without_doubt(closing)).with_margin(None)

    def own_parts(self) -> Parts:
        """Return what the day's own points gave: the figure without the two shares."""
        shared = Parts()
        for share in self.shares:
            if share:
                shared += share.parts
        return Parts(
            odometer_mm=1000 * self.figure.odometer_m - shared.odometer_mm,
            gps_mm=1000 * self.figure.gps_m - shared.gps_mm,
            guessed_mm=1000 * self.figure.guessed_m - shared.guessed_mm,
            carried_mm=1000 * self.figure.carried_m - shared.carried_mm,
        )


def _parts_of(share: Share | None) -> Parts:
    return share.parts if share else Parts()


def _without_doubt(share: Share | None) -> Share | None:
    return structs.replace(share, doubt=NO_DOUBT) if share else None


class BookedAmount(Struct, frozen=True, array_like=True, gc=False):
    """The metres that one correction books to a day, as in `dashboard.Amount`."""

    entry: int
    metres: int
    from_ms: int = 0
    until_ms: int = 0
    """Both are 0 from the upgrade until the vehicle's days have been booked again."""


class Booked(Struct, frozen=True, array_like=True, gc=False):
    """What the standing adjustments and readings give one day. It is assigned from their rows, never added to."""

    adjustments: tuple[BookedAmount, ...] = ()
    settlements: tuple[BookedAmount, ...] = ()
    flags: int = 0
    disputed: Doubt = NO_DOUBT
    """How far its range must reach to hold the readings that disagree with it."""
    settled_doubt: Doubt | None = None
    """If it lies wholly in a period that a reading settles: the doubt that takes the place of its own."""
    at_start: Slack = NO_SLACK
    at_end: Slack = NO_SLACK
    """The doubt about when at its two midnights, of settled metres that are shared by time."""
    places: tuple[Place, ...] = ()
    """Where its readings lie, if their own time leaves that open."""

    def applied_to(self, measured: Figure) -> Figure:
        """Return the figure with its adjustments, and then with what readings book and do to its range."""
        by_adjustments_m = sum(amount.metres for amount in self.adjustments)
        by_readings_m = sum(amount.metres for amount in self.settlements)
        booked = measured.adjusted(by_adjustments_m).adjusted(by_readings_m, self.flags)
        margin = booked.margin
        if margin is None:
            return booked

        doubt = self.settled_doubt or margin.doubt
        doubt = structs.replace(
            doubt,
            below_mm=max(doubt.below_mm, self.disputed.below_mm),
            above_mm=max(doubt.above_mm, self.disputed.above_mm),
        )
        at_start = margin.at_start.plus(self.at_start)
        at_end = margin.at_end.plus(self.at_end)
        result = booked.with_margin(Margin.of(doubt, booked.distance_m, at_start, at_end))
        if GRADES.index(result.grade) > GRADES.index(booked.grade) and not self.flags:
            return result._replace(flags=result.flags | Flag.READING_DISAGREES.value)
        return result

    @property
    def amounts(self) -> tuple[BookedAmount, ...]:
        """What every correction gives the day."""
        return self.adjustments + self.settlements


class Day(Struct, array_like=True, gc=False, forbid_unknown_fields=True):
    """The state of one key on one date. The order of its fields is the stored format.

    A day has two halves: what this key sent, which is its track, and what is billed to it, which is its figure. They
    differ when a key is bound: a phone's day then has the track, and its VIN's day has the figure. See `owners`.
    """

    rules_id: str
    """Names the method and the thresholds that measure it: see `rule_sets`."""
    token: int = 0
    """Changes with every write, so a cached copy is current exactly when its token is the row's."""

    phone: str = ""
    chunks: int = 0
    """How many chunks its track has, which is also the number of the next one."""
    points: int = 0
    """How many points stand in its track."""
    newest_ms: int = 0
    """The latest time in its chunks. The tail may hold later ones."""
    written_s: int = 0
    """When it last got points, by our clock. Upkeep waits until that is long ago."""
    track_state: TrackState = TrackState.COMPACT
    segments: Segments | None = None
    """The state of the segment rules, for the JT808 table."""
    counted_in: str | None = None
    """The VIN whose day these points count toward, if not this one."""

    members: tuple[str, ...] = ()
    """The bound keys whose points count toward this day."""
    unpacked_estimate: Estimate | None = field(default_factory=Estimate)
    """See `estimate`."""
    opening: Share | None = None
    """Its share of the stretch from the day before."""
    closing: Share | None = None
    """Its share of the stretch to the day after."""
    saved_estimate: bytes | None = None
    """While it is journaled: the estimate in its newest save, packed, so that a late point need not read that.

    Only the cache holds it. Format 1 kept something else here, which is emptied as the day is read.
    """
    kept: Kept | None = None
    """Set while `estimate` is an earlier method's. It must then be refolded before it takes a point."""
    booked: Booked | None = None
    cuts: None = None
    """Format 6 kept here where its readings lay. It is emptied as the day is read."""

    tail: Tail = field(default_factory=Tail)
    journaled: int | None = None
    """How many entries of the journal lead here from its newest save. None if its row holds the state."""
    saved_ms: list[int] = field(default_factory=list)
    """How far each save goes that a refold may begin from, in order."""
    opening_digest: bytes = b""
    """A digest of its opening edge, if known. It spares a summary in telling whether new points have moved the edge."""

    also_in: tuple[str, ...] = ()
    """The further vehicles that its points count toward, if the key changed hands during the day."""
    spans: dict[str, Spans] | None = None
    """For each track that counts toward this day only in part, when it does."""
    handed: tuple[Shift, ...] = ()
    """What handovers add to it."""
    shifts: tuple[Shift, ...] = ()
    """What it gains and loses where a silence lies across midnight, or nothing was driven."""

    jt808_id: int | None = None
    """The id that its row in the JT808 table had when it was last written, if that was looked up."""

    packed_estimate: bytes = b""
    """See `estimate`. Only the cache holds it."""

    @property
    def estimate(self) -> Estimate:
        """The state of the distance rules, after all the points that count toward it.

        It is most of a day's objects. So a live day keeps it packed, and it is unpacked when it is asked for.
        """
        if self.unpacked_estimate is None:
            self.unpacked_estimate = unpack_estimate(self.packed_estimate)
            self.packed_estimate = b""
        return self.unpacked_estimate

    @estimate.setter
    def estimate(self, estimate: Estimate) -> None:
        self.unpacked_estimate = estimate
        self.packed_estimate = b""

    def put_estimate_away(self) -> None:
        self.packed_estimate = pack_estimate(self.estimate)
        self.unpacked_estimate = None

    def pack(self) -> bytes:
        self.estimate = self.estimate  # a row or a save holds it unpacked
        return CODEC.pack(self)

    @staticmethod
    def unpack(state: bytes) -> "Day":
        """Raises as `blobs.Codec.unpack` does."""
        if CODEC.format.number_of(state) <= _LAST_WITH_EARLIER_ODOMETER:
            state = _converted(state)
        return CODEC.unpack(state)

    @property
    def is_void(self) -> bool:
        """Whether nothing stands on it, so that no report shows it. It stays for the points that were taken out."""
        if self.counted_in or self.estimate.points or self.handed or self.shifts:
            return False
        return not (self.booked and self.booked.amounts)

    @property
    def can_be_journaled(self) -> bool:
        """Whether its figure is its own track's alone, by today's method. The journal can restore no other."""
        if self.is_shared or self.members or self.kept:
            return False
        return self.estimate.points > 0

    @property
    def is_shared(self) -> bool:
        """Whether another vehicle's day reads its track."""
        return bool(self.counted_in or self.also_in)

    @property
    def devices(self) -> list[str]:
        """The devices whose tracks count toward it."""
        of_members = [counters.device_of(member) for member in self.members]
        return [counters.OWN, *of_members] if self.points and not self.counted_in else of_members

    @property
    def is_sealed(self) -> bool:
        """A day that has only its share of a silence has lost no track, so it still takes late points."""
        return self.track_state is TrackState.SEALED and bool(self.points or self.estimate.points or self.members)

    @property
    def is_covered(self) -> bool:
        """Whether it lies inside a silence that a sealed day was billed for. It is then no neighbour to any day.

        Such a day is known by its closing share, which cancels its distance and names no neighbour.
        """
        return self.opening is None and self.closing is not None and not self.closing.other_ms

    def billed_in(self, key: DayKey) -> list[DayKey]:
        """Take this day's own key, and return those of the days that its track counts toward."""
        vehicles = (self.counted_in or key.vehicle, *self.also_in)
        return [key.of(vehicle) for vehicle in vehicles]

    def its_part(self, track: str, points: list[Point]) -> list[Point]:
        """Return those of the points of the key `track` that fall in the periods when it counts toward this day."""
        spans = self.spans.get(track) if self.spans else None
        if not spans:
            return points
        return [point for point in points if any(start <= point.time_ms < end for start, end in spans)]

    def outline(
        self, key: DayKey, summary: Summary, rules: EstimateRules, calendar: Calendar, more_m: int | None = None
    ) -> Outline | None:
        """Return the day as a timeline sees it, or None if it is no neighbour to any day.

        Its distance is as if no device had come or left, with `more_m` added, or else the remainders of its handovers.
        """
        if not summary.has_edges or self.is_covered:
            return None
        if more_m is None:
            more_m = sum(shift.own_m for shift in self.handed)
        shares = self.opening, self.closing
        if self.kept is None:
            distance_m = distance_of(summary, *shares) + more_m
            return outline(key.date, key.source, summary, shares, distance_m, rules, calendar)
        distance_m = self.kept.beside(summary, *shares).distance_m + more_m
        found = outline(key.date, key.source, summary, shares, distance_m, rules, calendar)
        return found._replace(has_range=False)

    def summarise(self, rules: EstimateRules) -> Summary:
        """Return what the day's own points give. Where an earlier method's figure is kept, the parts are that one's."""
        summary = self.estimate.summarise(rules)
        if self.members:
            named = max(self.devices)
            summary = summary.of_devices(*self.estimate.devices or (named, named))
        if self.kept is None:
            return summary
        flags = self.kept.figure.flags & ~ABOUT_GUESSES
        return structs.replace(summary, parts=self.kept.own_parts(), flags=flags, doubt=NO_DOUBT, causes=0)

    def figure(self, summary: Summary) -> Figure:
        """Return what a report shows: what the timeline has of the day, with what corrections book to it."""
        measured = self.measured(summary)
        return self.booked.applied_to(measured) if self.booked else measured

    def measured(self, summary: Summary) -> Figure:
        """Return the figure before adjustments and readings: its points, its two shares, and its shifts."""
        own = self._by_its_points(summary)
        if not self.estimate.points and (self.shifts or (self.booked and self.booked.settlements)):
            own = own._replace(flags=own.flags & ~WITHOUT_WITNESS)  # its range says all that there is to say
        if not (self.handed or self.shifts):
            return own
        return shifted(own, guessed_mm(own.parts, self.opening), self.handed + self.shifts)

    def guessed_m(self, guessed_m: int, carried_m: int) -> int:
        """Take those two columns of its row, and return how many metres are a guess in all.

        What was carried is a guess too, unless the odometer measured it.
        """
        total_m = guessed_m
        own_carried_m = carried_m
        for shift in self.handed + self.shifts:
            if shift.parts[CARRIED]:
                own_carried_m -= shift.parts[CARRIED]
                total_m += shift.guessed_m - shift.parts[GUESSED]
        if self.opening is not None and not self.opening.by_odometer:
            total_m += own_carried_m
        return total_m

    def _by_its_points(self, summary: Summary) -> Figure:
        """Return the figure of its points and its two shares."""
        if self.kept:
            return self.kept.beside(summary, self.opening, self.closing)
        return figure(summary, self.opening, self.closing)


CODEC = blobs.Codec[Day](Day, blobs.Format(Message("a day's state"), FORMAT))

_ESTIMATE = Day.__struct_fields__.index("unpacked_estimate")
_SAVED_ESTIMATE = Day.__struct_fields__.index("saved_estimate")
_CUTS = Day.__struct_fields__.index("cuts")
_ODOMETER = Estimate.__struct_fields__.index("odometer")
_decode_fields = msgpack.Decoder(list[Any]).decode


def _converted(state: bytes) -> bytes:
    """Take a state in format 1 or 6, and return it in today's."""
    fields = _decode_fields(CODEC.format.unwrap(state))
    try:
        fields[_SAVED_ESTIMATE] = None
        if len(fields) > _CUTS:
            fields[_CUTS] = None
        estimate = fields[_ESTIMATE]
        if estimate[_ODOMETER] is not None:
            estimate[_ODOMETER] = earlier_states.odometer_of(estimate[_ODOMETER])
    except LookupError:
        raise ValueError("it has too few fields") from None
    return CODEC.format.wrap(msgpack.encode(fields))

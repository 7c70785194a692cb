"""A day's *profile*: all that a timeline needs of the day's points, in a form that is quick to cut.

It has the day's `own_steps` three times: joined into drives and stops, for trips; joined from one silence to the next,
with their zones; and one by one, packed. It keeps only the positions at the ends of the joined ones, since it outlives
the track. Nothing in it depends on the neighbouring days or on corrections, which are put in as it is read.
"""

import zlib
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise

from msgspec import Struct, msgpack, structs

from mileage.distance import day_pieces, joined_pieces
from mileage.distance.day_pieces import Fit, Outline
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.drives import DRIVE
from mileage.distance.joined_pieces import JoinedPiece
from mileage.distance.pieces import Piece
from mileage.distance.zone_runs import ZoneRun, Zoning


class Section(Struct, array_like=True, gc=False):
    """One joined piece, or one silence, as it is stored."""

    piece: Piece
    """It names neither its day nor its source."""
    idle_ms: int = 0
    best_average_kmh: float | None = None
    zones: tuple[ZoneRun, ...] = ()


class StepColumns(Struct, array_like=True, gc=False):
    """The steps, with a list for each of their fields. Like values then lie together, and compress well."""

    duration_ms: list[int]
    metres: list[int]
    guessed_m: list[int]
    speed_m_per_h: list[int | None]
    placed: list[bool]
    by_odometer: list[bool]
    is_under_way: list[bool]
    below_mm: list[int]
    above_mm: list[int]
    below_m2: list[int]
    above_m2: list[int]


class Profile(Struct, array_like=True, gc=False):
    stop_ms: int
    """The shortest stop that ends a drive among its sections."""
    zoned_sections: list[Section]
    """The silences, and what lies between them."""
    packed_sections: bytes
    packed_steps: bytes

    @property
    def sections(self) -> list[Section]:
        """The drives, stops and silences. They have no zones."""
        return _decode_sections(zlib.decompress(self.packed_sections))

    def steps(self, day: Outline) -> list[Piece]:
        """The pieces that a replay gives, but with positions only where a section begins or ends."""
        return day_pieces.fitted(day, self._own_steps(day))

    def joined(self, day: Outline) -> list[Piece]:
        """The same time and metres as `steps`, as drives, stops and silences."""
        return day_pieces.fitted(day, self._as_pieces(self.sections, day))

    def zoned(self, day: Outline) -> list[Piece]:
        """The same time and metres as `steps`, as silences and the pieces between them, which have their zones."""
        pieces = self._as_pieces(self.zoned_sections, day)
        fit = Fit.of(day, pieces)
        fit.apply(day, pieces)
        if not fit.changes_nothing:
            self._fit_zones(pieces, fit)
        return pieces

    def _as_pieces(self, sections: list[Section], day: Outline) -> list[Piece]:
        steps_of_day = _StepsOnce(self, day)
        pieces = list[Piece]()
        for section in sections:
            if section.piece.silent:
                piece = structs.replace(section.piece)
            else:
                piece = JoinedPiece(*structs.astuple(section.piece))
                piece.zones = section.zones
                piece.idle_ms = section.idle_ms
                piece.best_average_kmh = section.best_average_kmh
                piece.steps_of_day = steps_of_day
            piece.day = day.date
            piece.source = day.source
            pieces.append(piece)
        return pieces

    def _fit_zones(self, pieces: list[Piece], fit: Fit) -> None:
        """Move each border between zones as the metres were moved. A piece's last run has what is left of it."""
        own_m = 0
        for section, piece in zip(self.zoned_sections, pieces, strict=True):
            if isinstance(piece, JoinedPiece) and section.zones:
                borders_m = accumulate((run.metres for run in section.zones[:-1]), initial=own_m)
                along_m = [fit.along_m(border_m) for border_m in borders_m]
                along_m.append(along_m[0] + piece.metres)
                lengths_m = (after - before for before, after in pairwise(along_m))
                runs = zip(section.zones, lengths_m, strict=True)
                piece.zones = [run.with_metres(metres) for run, metres in runs]
            own_m += section.piece.metres

    def _own_steps(self, day: Outline) -> list[Piece]:
        columns = _decode_steps(zlib.decompress(self.packed_steps))
        sections = self.sections
        times_ms = list(accumulate(columns.duration_ms, initial=sections[0].piece.start_ms))
        doubts = map(Doubt, columns.below_mm, columns.above_mm, columns.below_m2, columns.above_m2)
        steps = [
            Piece(
                times_ms[index],
                times_ms[index + 1],
                columns.metres[index],
                day.date,
                day.source,
                silent=False,
                placed=columns.placed[index],
                by_odometer=columns.by_odometer[index],
                guessed_m=columns.guessed_m[index],
                speed_m_per_h=columns.speed_m_per_h[index],
                doubt=doubt,
                is_under_way=columns.is_under_way[index],
            )
            for index, doubt in enumerate(doubts)
        ]
        index_at = {time_ms: index for index, time_ms in enumerate(times_ms)}
        for section in sections:
            first = steps[index_at[section.piece.start_ms]]
            first.start = section.piece.start
            first.silent = section.piece.silent
            first.pins = section.piece.pins
            steps[index_at[section.piece.end_ms] - 1].end = section.piece.end
        return steps


class _StepsOnce:
    """Unpacks a profile's steps when they are first asked for."""

    def __init__(self, profile: Profile, day: Outline) -> None:
        self._profile = profile
        self._day = day
        self._steps: list[Piece] = []

    def __call__(self) -> list[Piece]:
        self._steps = self._steps or self._profile.steps(self._day)
        return self._steps


_decode_sections = msgpack.Decoder(list[Section]).decode
_decode_steps = msgpack.Decoder(StepColumns).decode


def of_steps(steps: Sequence[Piece], stop_ms: int, zoning: Zoning) -> Profile:
    """The profile of a day's `own_steps`."""
    sections = [_section(group, kind == DRIVE) for kind, group in joined_pieces.groups(steps, stop_ms)]
    packed_sections = zlib.compress(msgpack.encode(sections))
    packed_steps = zlib.compress(msgpack.encode(_columns_of(steps)))
    return Profile(stop_ms, _zoned_sections(steps, zoning), packed_sections, packed_steps)


def _section(group: list[Piece], is_drive: bool) -> Section:
    if group[0].silent:
        return Section(structs.replace(group[0], day=None, source=""))
    joined = joined_pieces.join(group, is_drive)
    piece = structs.replace(joined.as_one_step(), day=None, source="")
    return Section(piece, joined.idle_ms, joined.best_average_kmh)


def _zoned_sections(steps: Sequence[Piece], zoning: Zoning) -> list[Section]:
    groups: list[list[Piece]] = []
    for is_silent, alike in groupby(steps, lambda step: step.silent):
        run = list(alike)
        if is_silent:
            groups += [[silence] for silence in run]
        else:
            groups.append(run)
    seen = [[] if group[0].silent else group for group in groups]
    last_place = structs.replace(steps[-1], metres=1, start=steps[-1].end)
    *of_groups, (at_last_place,) = zoning([*seen, [last_place]])
    if seen[-1]:  # the next day may give the last step more metres, so it needs a zone even if it has none
        of_groups[-1].append(at_last_place.with_metres(0))

    sections = [_section(group, is_drive=False) for group in groups]
    for section, runs in zip(sections, of_groups, strict=True):
        section.zones = tuple(runs)
    return sections


def _columns_of(steps: Sequence[Piece]) -> StepColumns:
    doubts = [step.doubt or NO_DOUBT for step in steps]
    return StepColumns(
        duration_ms=[step.end_ms - step.start_ms for step in steps],
        metres=[step.metres for step in steps],
        guessed_m=[step.guessed_m for step in steps],
        speed_m_per_h=[step.speed_m_per_h for step in steps],
        placed=[step.placed for step in steps],
        by_odometer=[step.by_odometer for step in steps],
        is_under_way=[step.is_under_way for step in steps],
        below_mm=[doubt.below_mm for doubt in doubts],
        above_mm=[doubt.above_mm for doubt in doubts],
        below_m2=[doubt.below_m2 for doubt in doubts],
        above_m2=[doubt.above_m2 for doubt in doubts],
    )

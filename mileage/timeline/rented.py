"""A timeline as somebody sees it who had the vehicle only for some periods.

The km are the timeline's own, since they are what is billed. All else rests only on the reports inside the periods.
That holds for a range too: a day's doubt would tell how far the vehicle went that day, and a silence's how long it was.
Only a dashboard reading reaches in from outside, by the share of its difference that it bills or would bill to a day.
"""

from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import NamedTuple

from msgspec import structs

from mileage.core.point import EARLIEST_MS, LATEST_MS, Point, in_time_order
from mileage.core.rules import EstimateRules
from mileage.corrections import correction_table
from mileage.days import day_table
from mileage.days.day import DayKey, Spans
from mileage.distance import day_pieces, timing
from mileage.distance.doubt import NO_DOUBT, Doubt
from mileage.distance.estimate import Estimate
from mileage.distance.figure import ABOUT_GUESSES, figure
from mileage.distance.gps import has_fix
from mileage.distance.parts import Flag
from mileage.distance.piece_sequence import Page, Pieces, PieceSequence
from mileage.distance.pieces import BEGINNING_MS, END_MS, Piece, Position, by_date, total_doubt
from mileage.distance.summary import Summary
from mileage.timeline.day_figures import ADJUSTED, CARRIED, DayFigure
from mileage.timeline.source_timeline import Fix
from mileage.timeline.stored_days import FIRST_PAGE_DAYS
from mileage.timeline.timeline import Timeline, total_of_cut
from mileage.timeline.vehicle_days import VehicleDays


class Reports(NamedTuple):
    """One source's points of one day that lie inside the periods. A sealed day has none."""

    source: str
    points: list[Point]
    rules_id: str
    rules: EstimateRules
    is_sealed: bool

    def folded(self) -> tuple[Estimate, Summary]:
        """The estimate and summary of a day that had only these points."""
        estimate = Estimate()
        estimate.add(self.points, self.rules)
        return estimate, estimate.summarise(self.rules)


def timeline_of(vehicle: VehicleDays, periods: Spans) -> Timeline:
    """The vehicle's timeline without the sources that did not report in the periods.

    They stay in if their silences decide what is billed, which shows in the km being different without them.
    """
    whole = Timeline(vehicle)
    if len(whole.sources) < 2:
        return whole
    own = Timeline(vehicle.only(sources(whole, periods)))
    if len(own.sources) == len(whole.sources):
        return whole
    has_same_km = all(metres(own, *period) == metres(whole, *period) for period in periods)
    return own if has_same_km else whole


def sources(timeline: Timeline, periods: Spans) -> list[str]:
    """The sources that reported in the periods."""
    return [name for name in timeline.sources if any(_first_day(timeline, name, *period) for period in periods)]


def metres(timeline: Timeline, from_ms: int, until_ms: int) -> int:
    """The distance in a period, which may be empty or have no end."""
    from_ms = max(from_ms, EARLIEST_MS)
    until_ms = min(until_ms, LATEST_MS)
    return timeline.distance(from_ms, until_ms).metres if from_ms < until_ms else 0


def distance(timeline: Timeline, from_ms: int, until_ms: int, period: tuple[int, int]) -> DayFigure:
    """As `Timeline.distance` for a time inside the period, with a range that rests only on the period."""
    return total_of(timeline, timeline.cut(from_ms, until_ms), from_ms, until_ms, period)


def total_of(
    timeline: Timeline, cut: list[DayFigure], from_ms: int, until_ms: int, period: tuple[int, int]
) -> DayFigure:
    """`distance`, for a caller that has the cut. Its days' doubts are changed in place."""
    start_ms, end_ms = period
    own_pieces = pieces(timeline, start_ms, end_ms)
    _set_own_doubts(timeline, cut, own_pieces, (from_ms, until_ms), period)
    total = total_of_cut(cut)

    at_start = _shared_across(timeline, own_pieces, from_ms, period)
    at_end = _shared_across(timeline, own_pieces, until_ms, period)
    if at_start or at_end:
        total.at_start = timing.of_period(at_start, at_end, from_ms, until_ms, timeline.top_kmh)
    return total


def _shared_across(timeline: Timeline, own_pieces: Pieces, time_ms: int, period: tuple[int, int]) -> list[Piece]:
    """As `Timeline.shared_across`, but only of what lies inside the period."""
    start_ms, end_ms = period
    if not start_ms < time_ms < end_ms:
        return []  # the piece across the period's own edge has that among its doubts
    sharing = timeline.shared_across(time_ms)
    is_inside = all(start_ms <= each.start_ms and each.end_ms <= end_ms for each in sharing)
    if is_inside and not _is_shared(timeline, timeline.calendar.date_of(time_ms), period):
        return sharing
    return timing.split_at(next(own_pieces(time_ms - 1, time_ms)), time_ms)


def reports(timeline: Timeline, source: str, day: date, periods: Spans) -> Reports | None:
    """The source's reports of that day that lie inside the periods. None if it has no such day."""
    connection = timeline.vehicle.connection
    key = DayKey(day, source, timeline.key)
    stored = day_table.read(connection, [key]).get(key)
    if stored is None or stored.counted_in:
        return None
    points = in_time_order(correction_table.counted_points(connection, key, stored))
    own = [point for point in points if any(start <= point.time_ms < end for start, end in periods)]
    rules = timeline.vehicle.store.rule_sets.get(connection, stored.rules_id)
    return Reports(source, own, stored.rules_id, rules, stored.is_sealed)


def edge_days(timeline: Timeline, period: tuple[int, int], first: date, last: date) -> set[date]:
    """Of these days, those whose stored rows also rest on reports outside the period.

    They are the days on which it starts and ends, each source's first, which has the silence that leads to it, and
    those that have a share of a silence across its start or its end.
    """
    start_ms, end_ms = period
    calendar = timeline.calendar
    starts_on = calendar.date_of(max(start_ms, EARLIEST_MS))
    ends_on = calendar.date_of(min(end_ms - 1, LATEST_MS))
    found = {starts_on, ends_on}
    for name, source in timeline.sources.items():
        report_before_ms, _ = source.reports_around(calendar.midnight_ms(first) - 1)
        has_reported_before = report_before_ms is not None and report_before_ms >= start_ms
        if not has_reported_before and (day := _first_day(timeline, name, start_ms, end_ms)):
            found.add(day)
        for edge_ms in period:
            found.update(_days_sharing(timeline, name, edge_ms, period))
    return {day for day in found if first <= day <= last}


def _days_sharing(timeline: Timeline, source: str, edge_ms: int, period: tuple[int, int]) -> list[date]:
    """The days that have metres, inside the period, of a source's silence across one of the period's edges."""
    if not EARLIEST_MS < edge_ms < LATEST_MS:
        return []
    last_report_ms, next_report_ms = timeline.sources[source].reports_around(edge_ms - 1)
    start_ms, end_ms = period
    from_ms = max(start_ms, last_report_ms or BEGINNING_MS)
    until_ms = min(end_ms, next_report_ms or END_MS)
    if from_ms >= until_ms or (last_report_ms or BEGINNING_MS) >= edge_ms:
        return []
    driven = [piece for piece in timeline.sources[source].pieces(from_ms, until_ms) if piece.metres]
    return [day for day, part in by_date(driven, from_ms, until_ms, timeline.calendar) if part.metres]


def figures(timeline: Timeline, periods: Spans, first: date, last: date) -> list[DayFigure]:
    """The days as the report has them, cut where a period starts or ends. A day comes once for each period."""
    calendar = timeline.calendar
    found = list[DayFigure]()
    for period in periods:
        start_ms, end_ms = period
        instants = max(start_ms, calendar.midnight_ms(first)), min(end_ms, calendar.end_ms(last))
        if instants[0] >= instants[1]:
            continue
        cut = timeline.cut(*instants)
        own_pieces = pieces(timeline, start_ms, end_ms)
        _set_own_doubts(timeline, cut, own_pieces, instants, period)
        days = {each.date: each for each in cut}
        for day in edge_days(timeline, period, first, last):
            as_cut = days.pop(day, DayFigure(day))
            if own := _judged_alone(timeline, as_cut, period):
                days[day] = own
        for each in days.values():
            _set_own_slack(timeline, each, own_pieces, period)
        found += (days[day] for day in sorted(days))
    return found


def _set_own_slack(timeline: Timeline, day: DayFigure, own_pieces: Pieces, period: tuple[int, int]) -> None:
    """Give a day the doubt about when that a row has, from the silences across its two midnights."""

    def silences_across(time_ms: int) -> list[Piece]:
        return [piece for piece in _shared_across(timeline, own_pieces, time_ms, period) if piece.silent]

    midnight_ms = timeline.calendar.midnight_ms(day.date)
    end_ms = timeline.calendar.end_ms(day.date)
    day.at_start = timing.after(silences_across(midnight_ms), midnight_ms, timeline.top_kmh)
    day.at_end = timing.before(silences_across(end_ms), end_ms, timeline.top_kmh)


def pieces(timeline: Timeline, start_ms: int, end_ms: int) -> Pieces:
    """The timeline's pieces, with an empty silence in place of all before the period and all after it.

    Of a piece that crosses the period's edge, nothing shows but its share of the metres. On a day that has reports
    on both sides of an edge, the doubts are those that the period's own reports give.
    """
    is_shared = cache(lambda day: _is_shared(timeline, day, (start_ms, end_ms)))
    measured_alone = cache(lambda source, day: _measured_alone(timeline, source, day, (start_ms, end_ms)))

    def within(from_ms: int, until_ms: int) -> Iterator[Piece]:
        if from_ms < start_ms:
            yield Piece(BEGINNING_MS, start_ms)
        for piece in timeline.pieces(max(from_ms, start_ms), min(until_ms, end_ms)):
            if piece.start_ms < start_ms or end_ms < piece.end_ms:
                parts = _inside(timeline, piece, start_ms, end_ms)
                yield from (part for part in parts if part.overlaps(from_ms, until_ms))
            elif piece.day and piece.doubt is not None and is_shared(piece.day):
                alone = measured_alone(piece.source, piece.day)
                yield structs.replace(piece, doubt=_doubt_during(piece, alone))
            else:
                yield piece
        if until_ms > end_ms:
            yield Piece(end_ms, END_MS)

    return within


def last_fix(timeline: Timeline, start_ms: int, end_ms: int) -> Fix | None:
    """The newest position that any source reported in the period, if one of its last days there has any."""
    found = (_last_fix(timeline, name, start_ms, end_ms) for name in timeline.sources)
    return max(filter(None, found), key=lambda fix: fix.time_ms, default=None)


def _first_day(timeline: Timeline, source: str, start_ms: int, end_ms: int) -> date | None:
    """The day of the source's first report in the period, if there is one."""
    day_ends_ms, next_day_begins_ms = timeline.sources[source].reports_around(start_ms - 1)
    if day_ends_ms is not None and day_ends_ms >= start_ms:
        day = timeline.calendar.date_of(day_ends_ms)
        if day_ends_ms < end_ms:
            return day
        own = reports(timeline, source, day, ((start_ms, end_ms),))
        return day if own and (own.points or own.is_sealed) else None
    if next_day_begins_ms is not None and next_day_begins_ms < end_ms:
        return timeline.calendar.date_of(next_day_begins_ms)
    return None


def _is_shared(timeline: Timeline, day: date, period: tuple[int, int]) -> bool:
    """Whether a source has reports of that day on both sides of an edge of the period. Other days are not read."""
    calendar = timeline.calendar
    for edge_ms in period:
        if calendar.midnight_ms(day) <= edge_ms < calendar.end_ms(day):
            last_reports_ms = (source.reports_around(edge_ms - 1)[0] for source in timeline.sources.values())
            if any(time_ms is not None and time_ms >= edge_ms for time_ms in last_reports_ms):
                return True
    return False


def _measured_alone(timeline: Timeline, source: str, day: date, period: tuple[int, int]) -> Pieces:
    """The pieces of a source that had only its reports of this day and this period."""
    own = reports(timeline, source, day, (period,))
    outlines = []
    if own:
        _, summary = own.folded()
        if summary.has_edges:
            distance_m = figure(summary, None, None).distance_m
            outlines.append(
                day_pieces.outline(day, source, summary, (None, None), distance_m, own.rules, timeline.calendar)
            )
    return PieceSequence(
        lambda _: Page(outlines), lambda alone: day_pieces.inside(alone, own.points if own else [])
    ).pieces


def _doubt_during(piece: Piece, alone: Pieces) -> Doubt:
    """The doubt that the pieces `alone` have in this one's time. Beyond their reports, it is the piece's own."""
    others = [other.clipped(piece.start_ms, piece.end_ms) for other in alone(piece.start_ms, piece.end_ms)]
    if any(other.day for other in others):
        return total_doubt(others) or NO_DOUBT
    return piece.doubt or NO_DOUBT


def _set_own_doubts(
    timeline: Timeline, cut: list[DayFigure], own_pieces: Pieces, instants: tuple[int, int], period: tuple[int, int]
) -> None:
    """Where a day of the cut between these instants has a doubt from outside the period, use `own_pieces`."""
    calendar = timeline.calendar
    from_ms, until_ms = instants
    on_edges = {calendar.date_of(edge_ms) for edge_ms in period if EARLIEST_MS < edge_ms < LATEST_MS}
    days = {each.date for each in cut if each.date in on_edges and _is_shared(timeline, each.date, period)}
    for time_ms in instants:
        piece = next(timeline.pieces(time_ms - 1, time_ms))
        crosses_an_edge = any(piece.start_ms < edge_ms < piece.end_ms for edge_ms in period)
        if crosses_an_edge and piece.day and (piece.metres or piece.doubt != NO_DOUBT):
            days.update(day for day, _ in by_date([piece], from_ms, until_ms, calendar))

    for each in cut:
        if each.date not in days or each.doubt is None:
            continue
        part_ms = max(from_ms, calendar.midnight_ms(each.date)), min(until_ms, calendar.end_ms(each.date))
        each.doubt = total_doubt(piece.clipped(*part_ms) for piece in own_pieces(*part_ms))
        each.margin = each.margin  # rounded as a row's is, so that it does not show whether this was needed


def _judged_alone(timeline: Timeline, cut: DayFigure, period: tuple[int, int]) -> DayFigure | None:
    """An edge day's figure, with the doubts and counts of its own reports. None if it has neither reports nor km."""
    stored = [each for name in timeline.sources if (each := reports(timeline, name, cut.date, (period,)))]
    if any(each.is_sealed for each in stored):  # its reports can no longer be told apart
        return cut if cut.sources or cut.rules_id else None
    own = [each for each in stored if each.points]
    if not (own or any(cut.parts)):
        return None
    counted = [each for each in own if cut.sources.get(each.source)] or own[:1]
    cut.points = sum(len(each.points) for each in own)
    cut.rules_id = counted[0].rules_id if counted else ""
    about_own_metres = ABOUT_GUESSES
    if cut.parts[CARRIED]:
        about_own_metres |= Flag.SPREAD.value
    if cut.parts[ADJUSTED]:
        about_own_metres |= Flag.UNSEEN_SETTLED.value
    cut.flags &= about_own_metres
    for each in counted:
        estimate, summary = each.folded()
        cut.flags |= figure(summary, None, None).flags & ~ABOUT_GUESSES
        if len(counted) == 1:
            cut.driving_s = estimate.driving_ms // 1000
    return cut


def _inside(timeline: Timeline, piece: Piece, start_ms: int, end_ms: int) -> list[Piece]:
    """The part of a piece that begins before the period or ends after it."""
    part = piece.clipped(start_ms, end_ms)
    begins_before = piece.start_ms < start_ms
    ends_after = piece.end_ms > end_ms
    if part.doubt is not None:
        is_shared_by_time = timing.split_at(piece, start_ms) or timing.split_at(piece, end_ms)
        part.doubt = timing.of_share_alone(part, timeline.top_kmh).as_doubt if is_shared_by_time else NO_DOUBT
    if part.metres:
        if begins_before:
            part.start = None
        if ends_after:
            part.end = part.speed_m_per_h = None
        return [part]

    # It stood. That is known only from its first report in the period to its last.
    fixes = []
    if piece.day and not piece.silent:
        own = reports(timeline, piece.source, piece.day, ((start_ms, end_ms),))
        points = own.points if own else []
        fixes = [point for point in points if has_fix(point) and part.start_ms <= point.time_ms <= part.end_ms]
    if len(fixes) < 2:
        return [Piece(part.start_ms, part.end_ms)]
    seen_from_ms = fixes[0].time_ms if begins_before else start_ms
    seen_until_ms = fixes[-1].time_ms if ends_after else end_ms
    seen = part.clipped(seen_from_ms, seen_until_ms)
    seen.start = _position(fixes[0]) if begins_before else piece.start
    seen.end = _position(fixes[-1]) if ends_after else piece.end
    parts = [Piece(part.start_ms, seen.start_ms), seen, Piece(seen.end_ms, part.end_ms)]
    return [each for each in parts if each.duration_ms]


def _last_fix(timeline: Timeline, source: str, start_ms: int, end_ms: int) -> Fix | None:
    calendar = timeline.calendar
    if newest := timeline.sources[source].last_fix():
        day = calendar.date_of(newest.time_ms)
        if start_ms <= calendar.midnight_ms(day) and calendar.end_ms(day) <= end_ms:
            return newest  # that whole day is inside, so its track need not be read
    before_ms = end_ms
    for _ in range(FIRST_PAGE_DAYS):
        report_ms, _ = timeline.sources[source].reports_around(before_ms - 1)
        if report_ms is None or report_ms < start_ms:
            break
        day = calendar.date_of(report_ms)
        if own := reports(timeline, source, day, ((start_ms, end_ms),)):
            _, summary = own.folded()
            if anchor := summary.closing.anchor:
                return Fix(anchor.fix.time_ms, _position(anchor.fix))
        before_ms = calendar.midnight_ms(day)
    return None


def _position(fix: Point) -> Position:
    return fix.lat_e7 or 0, fix.lon_e7 or 0

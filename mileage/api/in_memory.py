"""Points in, days out, with no servers. The names here are re-exported by `mileage`."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, cast

from mileage.api.frames import frame_of_days, is_frame, read_frame
from mileage.core.calendar import Calendar, zone_named
from mileage.core.errors import BadPoint
from mileage.core.identity import folded, identify
from mileage.core.messages import Message
from mileage.core.point import Point, in_time_order, make_point
from mileage.core.rules import EstimateRules
from mileage.distance import day_pieces
from mileage.distance.between_days import Link, Share, all_shares
from mileage.distance.doubt import Margin
from mileage.distance.estimate import Estimate
from mileage.distance.figure import Figure, figure, guessed_mm, reasons
from mileage.distance.shifts import Shift, placed, shifted

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, slots=True)
class Report:
    """What a vehicle reported at one moment. `time` needs a zone; leave out what was not measured."""

    vehicle: str
    time: dt.datetime
    lat: float | None = None
    lon: float | None = None
    _: KW_ONLY
    speed_kmh: float | None = None
    odometer_km: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Day:
    """One vehicle's day. The four parts add up to `distance_km`; `quality` is GOOD, FAIR or POOR.

    `low_km` to `high_km` holds the true distance 19 times in 20.
    """

    vehicle: str
    date: dt.date
    distance_km: float
    low_km: float
    high_km: float
    odometer_km: float
    gps_km: float
    guessed_km: float
    carried_km: float
    driving_time: dt.timedelta
    points: int
    quality: str
    reasons: tuple[str, ...]


def daily_distance(reports: "Iterable[Report] | DataFrame", *, timezone: str) -> list[Day]:
    """Each vehicle's days in `timezone`, ordered by vehicle and date, at the default thresholds.

    The reports may come in any order, and repeats count once. One that cannot be used raises `MileageError`.
    A DataFrame has a report in each row, and columns named as the fields of `Report`.
    """
    calendar = Calendar(zone_named(timezone))
    first_spellings: dict[str, str] = {}
    tracks: dict[str, list[Point]] = defaultdict(list)
    for number, report in enumerate(_as_reports(reports)):
        try:
            vehicle, _ = identify(report.vehicle, "")
            vehicle = first_spellings.setdefault(folded(vehicle), vehicle)
            tracks[vehicle].append(_point(report))
        except BadPoint as error:
            raise BadPoint(error.reason, Message("report {number}: {error}", number=number, error=error)) from None
        except (TypeError, AttributeError, OverflowError):
            message = Message(
                "report {number}: its vehicle must be a str, its time a datetime, and the rest numbers or None",
                number=number,
            )
            raise BadPoint("bad_value", message) from None

    days: list[Day] = []
    for vehicle in sorted(tracks):
        days += _days(vehicle, tracks[vehicle], calendar)
    return days


def daily_distance_frame(reports: "Iterable[Report] | DataFrame", *, timezone: str) -> "DataFrame":
    """`daily_distance` as a pandas DataFrame, with a column for each field of `Day`."""
    return frame_of_days(daily_distance(reports, timezone=timezone))


def _as_reports(reports: "Iterable[Report] | DataFrame") -> Iterable[Report]:
    if is_frame(reports):
        return (Report(**fields) for fields in read_frame(cast("DataFrame", reports)))
    return cast(Iterable[Report], reports)


def _point(report: Report) -> Point:
    if report.time.utcoffset() is None:
        raise BadPoint("bad_time", Message("the time {time} has no zone: give it a tzinfo", time=report.time))
    time_ms = round(report.time.timestamp() * 1000)
    lat = _number(report.lat)
    lon = _number(report.lon)
    return make_point(time_ms, lat, lon, _number(report.speed_kmh), _number(report.odometer_km))


def _number(value: float | None) -> float | None:
    if value is None:
        return None
    return float(value * 1.0)  # multiplying raises TypeError for a text, which `float` alone would read


def _days(vehicle: str, points: list[Point], calendar: Calendar) -> Iterator[Day]:
    """Measure each of one vehicle's dates from its own points, and add its shares of the stretches between them."""
    rules = EstimateRules()
    estimates: dict[dt.date, Estimate] = defaultdict(Estimate)
    for date, track in calendar.split(in_time_order(points)).items():
        estimates[date].add(track, rules)

    links = [Link(date, estimate.summarise(rules), rules) for date, estimate in estimates.items()]
    chain = [link for link in links if link.summary.has_edges]
    shares = dict(zip((link.date for link in chain), all_shares(chain, calendar), strict=True))

    summaries = {link.date: link.summary for link in links}
    shifts = _shifts(chain, shares, calendar, rules)

    for date in sorted({*summaries, *shifts}):
        opening, closing = shares.get(date, (None, None))
        result = figure(summaries[date], opening, closing) if date in summaries else Figure(0, 0, 0, 0, 0, 0, Margin())
        if date in shifts:
            result = shifted(result, guessed_mm(result.parts, opening), shifts[date])
        estimate = estimates[date]
        yield Day(
            vehicle=vehicle,
            date=date,
            distance_km=result.distance_m / 1000,
            low_km=result.low_m / 1000,
            high_km=result.high_m / 1000,
            odometer_km=result.odometer_m / 1000,
            gps_km=result.gps_m / 1000,
            guessed_km=result.guessed_m / 1000,
            carried_km=result.carried_m / 1000,
            driving_time=dt.timedelta(seconds=estimate.driving_ms // 1000),
            points=estimate.points,
            quality=result.grade,
            reasons=tuple(map(str, reasons(result.flags))),
        )


def _shifts(
    chain: list[Link],
    shares: dict[dt.date, tuple[Share | None, Share | None]],
    calendar: Calendar,
    rules: EstimateRules,
) -> dict[dt.date, list[Shift]]:
    """What each date gains or loses when the silences between these days are shared out."""
    outlines = []
    for date, summary, _ in chain:
        distance_m = figure(summary, *shares[date]).distance_m
        outlines.append(day_pieces.outline(date, "", summary, shares[date], distance_m, rules, calendar))
    shifts = defaultdict[dt.date, list[Shift]](list)
    for earlier, later in pairwise(outlines):
        between = day_pieces.between(earlier, later)
        for date, shift in placed(between, between, calendar, rules.max_sustained_kmh).items():
            shifts[date].append(shift)
    return dict(shifts)

"""An odometer that went back, and one that is steadily off."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from mileage.billing.months import DAY_MS
from mileage.billing.uses import Driven, Use
from mileage.core.messages import Message
from mileage.distance import odometer_history
from mileage.distance.day_pieces import Outline
from mileage.distance.odometer_history import Compared, Fall, Steady
from mileage.distance.parts import Flag
from mileage.findings import silence_checks
from mileage.findings.day_checks import range_of
from mileage.findings.examined import Examined
from mileage.findings.finding import FindingKind, Noticed, Stake
from mileage.timeline.source_timeline import SourceTimeline

DAYS_BEFORE = timedelta(days=7)
"""So many days up to the last report before the month help to judge a scale."""
TRACED_BACK = timedelta(days=366)
"""A wrong scale's start is looked for this far back."""
COARSE_M = 2000
"""A counter's own steps may add this much to a day's range."""
_OFF = (Flag.ODOMETER_DISAGREES | Flag.ODOMETER_RESCALED).value


class Scale(NamedTuple):
    """One of the scales that a source's counter has had."""

    source: SourceTimeline
    steady: Steady


def falls(examined: Examined) -> Iterator[Noticed]:
    """Two sources may read one odometer, so a fall that another has shown is left out."""
    seen = list[Fall]()
    for source in examined.timeline.sources.values():
        own = list(odometer_history.falls(_days_around(examined, source)))
        for fall in own:
            is_known = any(other.from_ms < fall.until_ms and fall.from_ms < other.until_ms for other in seen)
            if not is_known and not _is_a_new_odometer(examined, fall) and (noticed := _of_fall(examined, fall)):
                shown_in = examined.meter.month_at(noticed.customer, fall.until_ms)
                yield noticed._replace(shown_in=str(shown_in))
        seen += own


def scales(examined: Examined) -> Iterator[Scale]:
    """Those that hold in the month."""
    for source in examined.timeline.sources.values():
        earlier, _ = source.around(examined.from_ms - 1)
        first = earlier.date - DAYS_BEFORE if earlier else examined.dates.first
        found = odometer_history.scales(_compared(source, first, examined.dates.last))
        if earlier and found and found[0].is_off and found[0].last >= examined.dates.first:
            found = odometer_history.scales(_compared(source, first - TRACED_BACK, examined.dates.last))
        yield from (Scale(source, steady) for steady in found if steady.last >= examined.dates.first)


def wrong_scales(examined: Examined, known: list[Scale]) -> Iterator[Noticed]:
    for scale in known:
        if scale.steady.is_off:
            yield from filter(None, (_of_scale(examined, use, scale) for use in examined.uses))


def borne_out(known: list[Scale]) -> dict[date, Compared]:
    """The days on which a sound counter differs from GPS only through chance."""
    return {day.date: day for scale in known for day in scale.steady.borne_out()}


def is_only_chance(day: Driven, compared: Compared) -> bool:
    """Whether a day that is borne out has no more doubt than comes of the counter's difference from GPS."""
    if not day.flags & Flag.ODOMETER_DISAGREES.value:
        return False
    share = (abs(compared.read_m - compared.gps_m) + 2 * compared.gps_doubt_m + COARSE_M) / compared.gps_m
    return range_of(day).metres <= share * day.metres + COARSE_M


def _compared(source: SourceTimeline, first: date, last: date) -> list[Compared]:
    found = []
    for key, day in sorted(source.days.between(first, last).items()):
        odometer = None if day.kept or day.counted_in else day.estimate.odometer
        if odometer and (of_day := odometer_history.compared(key.date, odometer)):
            found.append(of_day)
    return found


def _days_around(examined: Examined, source: SourceTimeline) -> Iterator[Outline]:
    """The month's days, after the last one before it and with the first one after it."""
    earlier, later = source.around(examined.from_ms - 1)
    if earlier:
        yield earlier
    while later:
        yield later
        if later.date > examined.dates.last:
            return
        _, later = source.around(later.first.time_ms)


def _is_a_new_odometer(examined: Examined, fall: Fall) -> bool:
    """Whether a person has entered one on those days. A long silence around that is still a finding of its own."""
    restarts = (each for each in examined.timeline.vehicle.readings if each.restarts)
    return any(fall.from_ms - DAY_MS <= each.until_ms and each.from_ms <= fall.until_ms + DAY_MS for each in restarts)


def _of_fall(examined: Examined, fall: Fall) -> Noticed | None:
    billed = examined.within(fall.from_ms, fall.until_ms)
    if not billed or examined.is_vouched_for(billed):
        return None
    calendar = examined.calendar
    detail = Message(
        "the odometer was reset or wound back: it had {before_km:,.0f} km at {start}, and {after_km:,.0f} km at {end}",
        before_km=fall.before_m / 1000,
        start=_minute(examined, fall.from_ms),
        after_km=fall.after_m / 1000,
        end=_minute(examined, fall.until_ms),
    )
    if fall.is_within_a_day:
        when = calendar.date_of(fall.from_ms)
        stakes = [range_of(day) for use in examined.uses for day in use.days if day.date == when]
        stake = max(stakes, key=lambda each: each.metres, default=Stake())
        accepted_m = stake.metres // 10_000  # the day's further points hardly move this
    else:
        stake = silence_checks.unseen(examined, billed, fall.from_ms)
        accepted_m = sum(part.metres for part in silence_checks.parts_in(examined, billed))
    period = silence_checks.spanning(billed)
    step = Message(
        "Enter a dashboard reading before it and a settling one after it. "
        "If the odometer was replaced, enter the new one's first reading."
    )
    return examined.noticed(FindingKind.ODOMETER_BACK, period, stake, detail, step, accepted_m)


def _of_scale(examined: Examined, use: Use, scale: Scale) -> Noticed | None:
    """An acceptance holds for the rest of the month, while the odometer is off by the same whole percent or so."""
    run = scale.steady
    source = scale.source.source
    days = [day for day in use.days if run.first <= day.date <= run.last]
    if len(examined.timeline.sources) > 1:
        days = [day for day in days if _is_billed_from(examined, use, day, source)]
    if not days:
        return None
    period = examined.days_of(use, run.first, days[-1].date)
    if examined.is_vouched_for([period]):
        return None
    stake = Stake()
    for day in days:
        stake = stake.plus(_off_by(day, run.scale))
    off = 1 / run.scale - 1
    if off > 0:
        detail = Message("the odometer of {source} reads {share:.1%} more than GPS", source=source, share=off)
    else:
        detail = Message("the odometer of {source} reads {share:.1%} less than GPS", source=source, share=-off)
    step = Message(
        "If GPS is right, run `mileage vehicle {vehicle} --odometer-factor {factor:.4g} --from {date}`.",
        on_web="If GPS is right, give {vehicle} the odometer factor {factor:.4g} from {date} on, in the register.",
        vehicle=examined.vehicle,
        factor=run.scale * _factor_given(examined, scale),
        date=run.first,
    )
    accepted_m = round(20 * off)
    return examined.noticed(FindingKind.ODOMETER_SCALE, period, stake, detail, step, accepted_m, source)


def _is_billed_from(examined: Examined, use: Use, day: Driven, source: str) -> bool:
    """Whether most of the day's km are that source's."""
    parts = silence_checks.parts_in(examined, [examined.days_of(use, day.date, day.date)])
    return 2 * sum(part.metres for part in parts if part.source == source) > day.metres - day.adjusted_m


def _factor_given(examined: Examined, scale: Scale) -> float:
    """The one that the counter had on the scale's last day."""
    last = scale.steady.days[-1].date
    vehicle = examined.timeline.vehicle
    (day,) = scale.source.days.between(last, last).values()
    rules = vehicle.store.rule_sets.get(vehicle.connection, day.rules_id)
    return rules.odometer_factor(examined.calendar.end_ms(last) - 1)


def _off_by(day: Driven, scale: float) -> Stake:
    """A day that was taken for sound is off by the scale too. Any other has that in its range, or is billed by GPS.

    No other finding has these days, so a wider range than that is at stake here, whatever its cause.
    """
    if day.flags & _OFF:
        return range_of(day)
    off_m = round((day.metres - day.adjusted_m) * (scale - 1))
    stake = Stake(max(0, -off_m), max(0, off_m))
    own = range_of(day)
    if own.metres <= stake.metres:
        return stake
    return Stake(max(own.below_m, stake.below_m), max(own.above_m, stake.above_m))


def _minute(examined: Examined, time_ms: int) -> str:
    return f"{examined.calendar.wall_time(time_ms):%Y-%m-%d %H:%M}"

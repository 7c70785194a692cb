"""An odometer that went back, and one that is steadily off."""

from collections.abc import Iterator
from datetime import timedelta

from mileage.billing.usage import Driven, Use
from mileage.core.messages import Message
from mileage.distance import odometer_history
from mileage.distance.day_pieces import Outline
from mileage.distance.odometer_history import Fall, SteadilyOff
from mileage.distance.parts import Flag
from mileage.findings import silence_checks
from mileage.findings.day_checks import range_of
from mileage.findings.examined import Examined
from mileage.findings.finding import FindingKind, Noticed, Stake
from mileage.timeline.source_timeline import SourceTimeline

DAYS_BEFORE = timedelta(days=7)
"""So many days of the month before help to judge a scale."""
_OFF = (Flag.ODOMETER_DISAGREES | Flag.ODOMETER_RESCALED).value


def falls(examined: Examined) -> Iterator[Noticed]:
    for source in examined.timeline.sources.values():
        for fall in odometer_history.falls(_days_around(examined, source)):
            if noticed := _of_fall(examined, fall):
                yield noticed


def scales(examined: Examined) -> Iterator[Noticed]:
    """A counter that is off over many days is found off on one of them, so the others need no look."""
    if not any(day.flags & _OFF for use in examined.uses for day in use.days):
        return
    store = examined.timeline.vehicle.store
    for source in examined.timeline.sources.values():
        days = source.days.between(examined.month.first - DAYS_BEFORE, examined.month.last)
        compared = []
        for key, day in sorted(days.items()):
            odometer = None if day.kept or day.counted_in else day.estimate.odometer
            if odometer and (of_day := odometer_history.compared(key.date, odometer)):
                compared.append(of_day)
        rules_on = {
            key.date: store.rule_sets.get(examined.timeline.vehicle.connection, day.rules_id)
            for key, day in days.items()
        }
        for run in odometer_history.steadily_off(compared, store.settings.estimate_rules()):
            factor = run.scale * rules_on[run.last].odometer_factor(examined.calendar.end_ms(run.last) - 1)
            for use in examined.uses:
                if noticed := _of_scale(examined, use, run, factor, source.source):
                    yield noticed


def _days_around(examined: Examined, source: SourceTimeline) -> Iterator[Outline]:
    """The month's days, after the last one before it and with the first one after it."""
    earlier, later = source.around(examined.meter.from_ms - 1)
    if earlier:
        yield earlier
    while later:
        yield later
        if later.date > examined.month.last:
            return
        _, later = source.around(later.first.time_ms)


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
    return examined.noticed(FindingKind.ODOMETER_BACK, period, stake, detail, silence_checks.SETTLE_IT, accepted_m)


def _of_scale(examined: Examined, use: Use, run: SteadilyOff, factor: float, source: str) -> Noticed | None:
    """An acceptance holds for the rest of the month, while the odometer is off by the same whole percent or so."""
    period = examined.days_of(use, run.first, run.last)
    days = [day for day in use.days if run.first <= day.date <= run.last]
    if period.duration_ms <= 0 or not days or examined.is_vouched_for([period]):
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
        factor=factor,
        date=run.first,
    )
    accepted_m = round(20 * off)
    return examined.noticed(FindingKind.ODOMETER_SCALE, period, stake, detail, step, accepted_m, source)


def _off_by(day: Driven, scale: float) -> Stake:
    """A day that was taken for sound is off by the scale too. Any other has that in its range, or is billed by GPS."""
    if day.flags & _OFF:
        return range_of(day)
    off_m = round((day.metres - day.adjusted_m) * (scale - 1))
    return Stake(max(0, -off_m), max(0, off_m))


def _minute(examined: Examined, time_ms: int) -> str:
    return f"{examined.calendar.wall_time(time_ms):%Y-%m-%d %H:%M}"

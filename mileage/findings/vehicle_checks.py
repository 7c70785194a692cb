"""All the checks of one vehicle's month, in such an order that no km are at stake in two findings."""

from collections.abc import Iterator
from datetime import date

from mileage.billing.uses import Use
from mileage.distance.odometer_history import Compared
from mileage.findings import day_checks, odometer_checks, office_checks, silence_checks, silences
from mileage.findings.examined import Examined
from mileage.findings.finding import FindingKind, Noticed
from mileage.findings.silences import Silence


def of_month(examined: Examined) -> Iterator[Noticed]:
    """Each step leaves out what an earlier one has explained.

    1. The odometer went back, or is steadily off.
    2. A silence needs a person.
    3. A day is poor, apart from those silences and from GPS's chance differences with a sound odometer.
    4. The days that are left are in doubt together.
    """
    yield from office_checks.unassigned(examined)
    yield from silence_checks.still_silent(examined)
    readings = list(office_checks.readings(examined))
    yield from readings

    falls = list(odometer_checks.falls(examined))
    known_scales = list(odometer_checks.scales(examined))
    scales = list(odometer_checks.wrong_scales(examined, known_scales))
    yield from falls + scales

    explained = list[Silence]()
    for silence in silences.during(examined.timeline, examined.from_ms, examined.until_ms):
        if any(fall.from_ms < silence.until_ms and silence.from_ms < fall.until_ms for fall in falls):
            explained.append(silence)
        elif noticed := silence_checks.between_reports(examined, silence):
            explained.append(silence)
            yield noticed
    yield from silence_checks.at_handovers(examined, explained)

    falls_in_a_day = [
        fall
        for fall in falls
        if not any(each.from_ms < fall.until_ms and fall.from_ms < each.until_ms for each in explained)
    ]
    borne_out = odometer_checks.borne_out(known_scales)
    for use in examined.uses:
        yield from day_checks.disagreeing_sources(examined, use)
        yield from day_checks.below_zero(examined, use)
        yield from day_checks.large_adjustments(examined, use)
        yield from _of_days(examined, use, explained, scales + falls_in_a_day + readings, borne_out)


def _of_days(
    examined: Examined, use: Use, explained: list[Silence], others: list[Noticed], borne_out: dict[date, Compared]
) -> Iterator[Noticed]:
    """A reading that disagrees has widened its days' ranges, so they are not in doubt again. They may still be poor."""
    not_poor = []
    for day in use.days:
        period = examined.days_of(use, day.date, day.date)
        kinds = {each.kind for each in others if period.overlaps(each.from_ms, each.until_ms)}
        if kinds - {FindingKind.READING} or not examined.unvouched_ms([period]):
            continue
        rest = silences.without(examined.timeline, day, use.period, explained)
        if day.date in borne_out and odometer_checks.is_only_chance(rest, borne_out[day.date]):
            continue
        if day_checks.is_poor(day) and day_checks.is_poor(rest):
            yield day_checks.poor(examined, use, day, rest)
        elif not kinds:
            not_poor.append(rest)
    if noticed := day_checks.in_doubt(examined, use, not_poor):
        yield noticed

"""The silences that need a person. Each is one matter, however many days it gives km to."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise

from mileage.billing.assignments import Assignment
from mileage.billing.months import DAY_MS
from mileage.core.messages import Message
from mileage.distance import habits
from mileage.distance.habits import Missed
from mileage.distance.pieces import END_MS, Piece, total_doubt
from mileage.findings import silences
from mileage.findings.examined import USUAL_DAYS, Examined
from mileage.findings.finding import FindingKind, Noticed, Stake
from mileage.findings.silences import Silence

LOW_SHARE = 2 / 3
"""An odometer that has less than this share of the usual for a silence may have been wound back in it."""
HIGH_TIMES, HIGH_M = 3, 500_000
"""One that has over this many times the usual, and over this much, may have leapt."""

SETTLE_IT = Message("Import the missing points, or enter a dashboard reading before it and a settling one after it.")
_PIN_IT = Message("Enter a dashboard reading for the handover or the month's end, or import the missing points.")
_FIND_IT = Message("Check the terminal. Import its export, settle by dashboard readings, or end the assignment.")
_NO_ODOMETER = "no odometer"
"""The one cause of all the long silences of a vehicle that sends none."""


def between_reports(examined: Examined, silence: Silence) -> Noticed | None:
    """What there is to say of a silence that has ended, if anything."""
    billed = examined.within(*silence)
    if not billed or examined.is_vouched_for(billed):
        return None
    timeline = examined.timeline
    last_day = examined.calendar.date_of(silence.from_ms)
    next_day = examined.calendar.date_of(silence.until_ms)
    parts = parts_in(examined, billed)
    metres = sum(part.metres for part in parts)
    period = spanning(billed)
    cause = str(silence.from_ms)

    is_unspanned = any(part.silent and part.day and not part.by_odometer for part in parts)
    skips_a_day = next_day - last_day > timedelta(days=1)
    if is_unspanned and (silence.is_long or (skips_a_day and _had_odometer(examined, silence))):
        if not _had_odometer(examined, silence):
            cause = _NO_ODOMETER
        detail = Message(
            "no report from {last_day} until {next_day}, and no odometer shows how far it went",
            last_day=last_day,
            next_day=next_day,
        )
        stake = unseen(examined, billed, silence.from_ms)
        return examined.noticed(FindingKind.SILENT, period, stake, detail, SETTLE_IT, metres, cause)
    if not silences.matter(parts):
        return None
    if silence.is_long and any(silence.is_shared_at(timeline, edge_ms) for edge_ms in _edges_in(examined, silence)):
        detail = Message(
            "no report from {last_day} until {next_day}; these km are the period's share of that, and are billed",
            last_day=last_day,
            next_day=next_day,
        )
        return examined.noticed(FindingKind.SILENT, period, Stake(below_m=metres), detail, _PIN_IT, metres, cause)
    if _shows_too_much(examined, billed, silence, metres):
        detail = Message(
            "no report from {last_day} until {next_day}; "
            "the odometer has {km:,.0f} km for that time, far more than usual",
            last_day=last_day,
            next_day=next_day,
            km=metres / 1000,
        )
        return examined.noticed(FindingKind.SILENT, period, Stake(below_m=metres), detail, SETTLE_IT, metres, cause)
    if skips_a_day and _shows_too_little(examined, billed, silence, metres):
        detail = Message(
            "no report from {last_day} until {next_day}, though it was driven; "
            "the odometer has {km:,.0f} km for that time, far less than usual",
            last_day=last_day,
            next_day=next_day,
            km=metres / 1000,
        )
        stake = unseen(examined, billed, silence.from_ms)
        return examined.noticed(FindingKind.SILENT, period, stake, detail, SETTLE_IT, metres, cause)
    if silence.is_doubtful(timeline):
        detail = Message(
            "no report from {last_day} until {next_day}, and it is in doubt how far it went",
            last_day=last_day,
            next_day=next_day,
        )
        return examined.noticed(FindingKind.POOR, period, _range_of(parts), detail, SETTLE_IT, metres)
    return None


def at_handovers(examined: Examined, known: list[Silence]) -> Iterator[Noticed]:
    """Where a customer's time begins or ends in a silence, only time tells whose its km are."""
    least_m = 1000 * examined.timeline.vehicle.store.settings.mileage_doubt_km
    months_ends_ms = {edge_ms for month in examined.customers_months for edge_ms in month.instants_ms}
    for edge_ms in _edges_ms(examined.periods) - months_ends_ms:
        if any(silence.from_ms < edge_ms < silence.until_ms for silence in known):
            continue
        shared = [piece for piece in examined.timeline.shared_across(edge_ms) if piece.silent]
        metres = sum(piece.metres for piece in shared)
        if metres <= least_m:
            continue
        billed = examined.within(shared[0].start_ms, shared[-1].end_ms)
        if not billed or examined.is_vouched_for(billed):
            continue
        own_m = sum(
            piece.clipped(*billed[-1].instants_ms).metres
            for piece in shared
            if billed[-1].overlaps(piece.start_ms, piece.end_ms)
        )
        detail = Message(
            "it changed hands at {time}, in a silence of {km:.1f} km",
            time=examined.calendar.brief(edge_ms),
            km=metres / 1000,
        )
        stake = Stake(own_m, metres - own_m)
        yield examined.noticed(FindingKind.DOUBT, spanning(billed), stake, detail, _PIN_IT, metres, str(edge_ms))


def still_silent(examined: Examined) -> Iterator[Noticed]:
    """A long silence that lasts to the end of a customer's time or of the month, with no report since.

    A period that has not ended is taken to end today.
    """
    last_report_ms = silences.last_report_ms(examined.timeline)
    if not examined.is_ever_assigned:
        yield from _with_nobody(examined, last_report_ms)
        return
    end_of_today_ms = examined.calendar.end_ms(examined.calendar.date_of(examined.now_ms))
    for period in _of_customers(examined.periods):
        silent = period.clipped(last_report_ms, end_of_today_ms)
        is_long = min(period.until_ms, examined.now_ms) - last_report_ms > silences.LONG_MS
        is_running = period.until_ms >= end_of_today_ms
        may_yet_begin = not last_report_ms and is_running and silent.duration_ms <= silences.LONG_MS
        if not is_long or may_yet_begin or silent.duration_ms <= 0:
            continue
        if examined.is_vouched_for([silent]):
            continue
        last_day = examined.calendar.date_of(last_report_ms)
        usual_m = 0
        metres = 0
        detail = Message("no report yet")
        if last_report_ms:
            usual_m = examined.usual_day_m(last_day) * (examined.unvouched_ms([silent]) // DAY_MS)
            metres = max(usual_m, _missed(examined, [silent], last_report_ms).most_m)
            detail = Message("no report since {last_day}", last_day=last_day)
        if metres:
            detail = Message("{silence}; it may have driven these km, which are not billed", silence=detail)
        accepted_m = examined.final_m(usual_m, period)
        noticed = examined.noticed(
            FindingKind.SILENT, silent, Stake(above_m=metres), detail, _FIND_IT, accepted_m, str(last_report_ms)
        )
        yield noticed._replace(silent_since_ms=last_report_ms)


def unseen(examined: Examined, billed: list[Assignment], since_ms: int) -> Stake:
    """The range of a time that no odometer vouches for. It reaches to what the vehicle drives when it is busy."""
    parts = parts_in(examined, billed)
    below_m, above_m = _range_of(parts)
    usual_m = examined.usual_day_m(examined.calendar.date_of(since_ms)) * examined.unvouched_ms(billed) // DAY_MS
    most_m = max(usual_m, _missed(examined, billed, since_ms).most_m)
    return Stake(below_m, max(above_m, most_m - sum(part.metres for part in parts)))


def parts_in(examined: Examined, periods: list[Assignment]) -> list[Piece]:
    return [part for period in periods for part in examined.timeline.parts(*period.instants_ms)]


def spanning(periods: list[Assignment]) -> Assignment:
    """From the first period's start to the last one's end, for the last one's customer."""
    return periods[-1]._replace(from_ms=periods[0].from_ms)


def _missed(examined: Examined, billed: list[Assignment], since_ms: int) -> Missed:
    """What the vehicle drives on days like the whole ones in these periods, which lie in a silence since an instant.

    It goes by the `USUAL_DAYS` before the silence, and the rest of the month after it.
    """
    calendar = examined.calendar
    last_day = calendar.date_of(since_ms)
    from_ms = calendar.midnight_ms(last_day - timedelta(days=USUAL_DAYS - 1))
    driven_m = {day.date: day.metres for day in examined.timeline.cut(from_ms, examined.until_ms)}
    if not driven_m:
        return Missed()
    next_day = calendar.date_of(billed[-1].until_ms)
    known = habits.dates_from(min(driven_m), max(driven_m))
    known_m = {day: driven_m.get(day, 0) for day in known if not last_day < day < next_day}
    unseen_days = []
    for day in habits.dates_from(last_day + timedelta(days=1), next_day - timedelta(days=1)):
        of_day = examined.within(calendar.midnight_ms(day), calendar.end_ms(day))
        if of_day and not examined.is_vouched_for(of_day):
            unseen_days.append(day)
    return habits.missed(known_m, unseen_days)


def _shows_too_little(examined: Examined, billed: list[Assignment], silence: Silence, metres: int) -> bool:
    """Whether it was driven while its tracker was off, and yet the odometer has far less than on such days."""
    was_driven = metres > 1000 * examined.timeline.vehicle.store.settings.mileage_doubt_km
    if not (was_driven or silence.is_doubtful(examined.timeline)):
        return False
    return metres < LOW_SHARE * _missed(examined, billed, silence.from_ms).usual_m


def _shows_too_much(examined: Examined, billed: list[Assignment], silence: Silence, metres: int) -> bool:
    """Whether the odometer has several times what the vehicle drives on the silence's days, by its days before."""
    if metres <= HIGH_M:
        return False
    calendar = examined.calendar
    days = (calendar.date_of(billed[-1].until_ms - 1) - calendar.date_of(billed[0].from_ms)).days + 1
    usual_day_m = examined.usual_day_m(calendar.date_of(silence.from_ms) - timedelta(days=1))
    return 0 < HIGH_TIMES * usual_day_m * days < metres


def _had_odometer(examined: Examined, silence: Silence) -> bool:
    """Whether the day before the silence had one."""
    before = (source.around(silence.from_ms)[0] for source in examined.timeline.sources.values())
    return any(day.summary.has_odometer for day in before if day)


def _with_nobody(examined: Examined, last_report_ms: int) -> Iterator[Noticed]:
    """No bill is at stake, so it is one part with no end, in the month of the last report."""
    is_in_month = examined.from_ms <= last_report_ms < examined.until_ms
    if is_in_month and examined.now_ms - last_report_ms > silences.LONG_MS:
        detail = Message("no report since {last_day}", last_day=examined.calendar.date_of(last_report_ms))
        period = Assignment(examined.vehicle, last_report_ms, END_MS)
        step = Message("Check the terminal.")
        noticed = examined.noticed(FindingKind.SILENT, period, Stake(), detail, step, 0, str(last_report_ms))
        yield noticed._replace(silent_since_ms=last_report_ms)


def _range_of(parts: list[Piece]) -> Stake:
    """With no range, all that is guessed is at stake."""
    doubt = total_doubt(parts)
    if doubt is None:
        return Stake(below_m=sum(part.guessed_m for part in parts))
    return Stake(min(doubt.below_m, sum(part.metres for part in parts)), doubt.above_m)


def _edges_in(examined: Examined, silence: Silence) -> list[int]:
    if not examined.is_ever_assigned:
        return []
    return [edge_ms for edge_ms in _edges_ms(examined.periods) if silence.from_ms < edge_ms < silence.until_ms]


def _edges_ms(periods: list[Assignment]) -> set[int]:
    """The instants at which the month, or a customer's time with the vehicle, begins or ends."""
    return {edge_ms for period in _of_customers(periods) for edge_ms in period.instants_ms}


def _of_customers(periods: list[Assignment]) -> list[Assignment]:
    """The periods, joined where the same customer goes straight on, as it does at a change of price."""
    joined = periods[:1]
    for earlier, later in pairwise(periods):
        if later.from_ms == earlier.until_ms and later.customer == earlier.customer:
            joined[-1] = later._replace(from_ms=joined[-1].from_ms)
        else:
            joined.append(later)
    return joined

"""Letting findings stand. However many are accepted at once, that is one line of the log, and can be undone."""

from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple

from mileage.billing import acceptances
from mileage.billing.months import Dates, Month
from mileage.billing.terms import entering
from mileage.changes import catching_up, log
from mileage.core.errors import MileageError, NotFound
from mileage.core.messages import Message, counted, joined
from mileage.corrections.entries import Done, need_reason
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.findings import listing
from mileage.findings.finding import FindingKind, Status
from mileage.findings.finding_rows import Shown
from mileage.findings.kind_names import name_of
from mileage.findings.listing import Wanted
from mileage.reports.filters import vehicle_of

NAMED_IN_THE_LOG = 5


class Choice(NamedTuple):
    """Which open findings are meant. Each field that is given narrows it."""

    ids: Collection[int] = ()
    kind: FindingKind | None = None
    below: Decimal | None = None
    """Those with less money than this at stake. One with no plan has no amount, and is not among them."""
    month: Month | None = None
    """Only what its review lists, and of each only that month's part."""


def accept(store: Store, author: log.Author, choice: Choice) -> Done:
    """If one of the ids is not that of an open finding, nothing is accepted. The author must give a reason."""
    need_reason(author)
    if not (choice.ids or choice.kind or choice.below is not None):
        raise MileageError(Message("say which findings to accept: give their ids, a kind or an amount"))
    found = _open(store, Wanted(month=choice.month, with_unassigned=bool(choice.ids)))
    if choice.ids:
        by_id = {each.finding.id: each for each in found}
        for feed in found:
            by_id |= {each.id: Shown(each, [part for part in each.parts if part in feed.parts]) for each in feed.others}
        if unknown := sorted(set(choice.ids) - by_id.keys()):
            message = Message(
                "there is no open finding {number}: `mileage findings` lists them",
                on_web="there is no open finding {number}: load the list again",
                number=unknown[0],
            )
            raise NotFound(message)
        found = [by_id[number] for number in dict.fromkeys(choice.ids)]
    found = [each for each in found if _is_meant(each, choice.kind, by_its_id=bool(choice.ids))]
    if choice.below is not None:
        found = [each for each in found if each.money and each.money.amount < choice.below]
    if not found:
        raise NotFound(Message("no open finding is like that"))
    return _write(store, author, found)


def accept_days(store: Store, author: log.Author, vehicle: str, dates: Dates, kind: str | None) -> Done:
    """Accept the vehicle's open findings that touch these days, which lie in one month: of each, that month's part."""
    need_reason(author)
    from_ms = store.calendar.midnight_ms(dates.first)
    until_ms = store.calendar.end_ms(dates.last)
    key = vehicle_of(store, vehicle, from_ms, until_ms)
    month = Month.of(dates.first)
    is_whole_month = dates == Dates(month.first, month.last)

    found = []
    for each in _open(store, Wanted([key], statuses=[Status.OPEN, Status.BILLED], with_unassigned=True)):
        parts = [part for part in each.parts if part.from_ms < until_ms and from_ms < part.until_ms]
        of_month = [part for part in each.parts if str(month) in (part.month, part.carried_to)]
        if of_month and (parts or is_whole_month):
            parts = of_month
        if parts and _is_meant(each, kind, by_its_id=False):
            found.append(each._replace(parts=parts))
    if not found:
        raise NotFound(_nothing_to_accept(key, dates))
    return _write(store, author, found)


def _is_meant(shown: Shown, kind: str | None, by_its_id: bool) -> bool:
    """To accept a dispute tells the customer that it is closed, so one is never swept up with other findings."""
    if kind is None:
        return by_its_id or shown.finding.kind is not FindingKind.DISPUTE
    return shown.finding.kind == kind


def _open(store: Store, wanted: Wanted) -> list[Shown]:
    catching_up.catch_up(store, catching_up.FOR_READING_FINDINGS)
    with snapshot(store.engine) as connection:
        return listing.shown(connection, wanted)


def _write(store: Store, author: log.Author, found: list[Shown]) -> Done:
    vehicles = {each.finding.vehicle for each in found}
    described = [_described(store, each, with_vehicle=len(vehicles) > 1) for each in found[:NAMED_IN_THE_LOG]]
    if len(found) > NAMED_IN_THE_LOG:
        km = sum(each.metres for each in found) / 1000
        described = [Message("{findings}, {km:.3f} km", findings=counted(len(found), "finding"), km=km)]
    what = joined(described)
    only_vehicle = vehicles.pop() if len(vehicles) == 1 else ""
    reason = " ".join(author.reason.split())
    keys = [key for each in found for part in each.parts for key in part.keys]
    with entering(store) as connection:
        entry = log.append(connection, author, "accept", what, vehicle_key=only_vehicle or None)
        acceptances.write(connection, entry, dict.fromkeys(keys, reason))
    return Done(entry, [], (Message("{sentence}.", sentence=what),))


def _described(store: Store, shown: Shown, with_vehicle: bool) -> Message:
    """As the log has it, such as "silent, 2026-06-10, 12.000 km"."""
    first = store.calendar.date_of(shown.parts[0].from_ms)
    text = Message("{kind}, {date}, {km:.3f} km", kind=name_of(shown.finding.kind), date=first, km=shown.metres / 1000)
    if with_vehicle and shown.finding.vehicle:
        return Message("{vehicle}: {finding}", vehicle=shown.finding.vehicle, finding=text)
    return text


def _nothing_to_accept(vehicle: str, dates: Dates) -> Message:
    if dates.first == dates.last:
        when = Message("on {date}", date=dates.first)
    else:
        when = Message("from {first} to {last}", first=dates.first, last=dates.last)
    return Message(
        "{vehicle} has nothing to accept {when}: `mileage review {month}` lists what is open",
        on_web="{vehicle} has nothing to accept {when}: the review of {month} lists what is open",
        vehicle=vehicle,
        when=when,
        month=Month.of(dates.first),
    )

"""Joining what was noticed into findings, and telling which stored finding each one is. None of it does any I/O."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from msgspec import structs

from mileage.billing.acceptances import Accepted
from mileage.billing.months import DAY_MS
from mileage.billing.periods import Periods
from mileage.core.messages import as_stored
from mileage.findings.finding import Finding, FindingKind, Money, Noticed, Owner, Part, Stake, Status

APART_MS = 7 * DAY_MS
"""The same thing is a new finding once it has not been noticed for this long."""

Worth = Callable[[str, int, Stake], Money | None]
"""Prices a stake, given its customer and the instant at which it ends."""
_Timed = TypeVar("_Timed", Noticed, Part)


def parts_of(noticed: Iterable[Noticed], month: str, reasons: Mapping[Accepted, str], worth: Worth) -> Iterator[Part]:
    """Join one month's runs. What has been accepted is a run of its own, so what comes after it is a new finding."""
    alike = defaultdict[tuple[object, ...], list[Noticed]](list)
    for each in noticed:
        is_accepted = all(key in reasons for key in each.keys)
        alike[each.kind, each.cause, each.vehicle, each.customer, is_accepted].append(each)
    for group in alike.values():
        for run in _runs(group):
            largest = max(run, key=lambda each: each.stake.metres)
            stake = Stake(sum(each.stake.below_m for each in run), sum(each.stake.above_m for each in run))
            until_ms = max(each.until_ms for each in run)
            keys = tuple(key for each in run for key in each.keys)
            money = largest.money or worth(largest.customer, until_ms, stake)
            if largest.kind is FindingKind.DOUBT and money and not money.amount:
                continue  # the allowance holds all of its range
            yield Part(
                kind=largest.kind,
                cause=largest.cause,
                month=month,
                vehicle=largest.vehicle,
                customer=largest.customer,
                from_ms=run[0].from_ms,
                until_ms=until_ms,
                metres=stake.metres,
                money=money,
                holds_close=largest.holds_close,
                detail=as_stored(largest.detail),
                step=as_stored(largest.step),
                keys=keys,
                is_accepted=all(key in reasons for key in keys),
                silent_since_ms=largest.silent_since_ms,
                shown_in=max(each.shown_in for each in run),
                holds_reissue=any(each.holds_reissue for each in run),
            )


def findings_of(owner: Owner, parts: Iterable[Part], periods: Periods) -> list[Finding]:
    """Join the parts of all months into findings, which have no ids yet. The open ones come first."""
    alike = defaultdict[tuple[Status, str, str, str], list[Part]](list)
    for part in parts:
        last_close = periods.last_close(part.customer)
        last_closed = str(last_close.month) if last_close else ""
        is_carried = part.month <= last_closed < part.shown_in
        part = structs.replace(part, carried_to=part.shown_in if is_carried else "")
        alike[_status_of(part, last_closed), part.kind, part.cause, part.vehicle].append(part)
    found = []
    for (status, *_), group in alike.items():
        found += [Finding(0, owner, status, tuple(run)) for run in _runs(group)]
    return sorted(found, key=lambda each: (list(Status).index(each.status), each.from_ms, each.kind))


def changed(stored: list[Finding], derived: list[Finding]) -> list[Finding]:
    """The findings to write, so that the stored ones become the derived. Those that are new have no id.

    A derived finding takes the id of a stored one of its kind that it overlaps. Those that are most alike choose first.
    """
    left = {finding.id: finding for finding in stored}
    matches = dict[int, Finding]()
    for least_likeness in (4, 3, 2, 1):
        for index, finding in enumerate(derived):
            alike = [old for old in left.values() if _likeness(old, finding) >= least_likeness]
            if alike and index not in matches:
                matches[index] = left.pop(alike[0].id)

    to_write = [old._replace(status=Status.GONE) for old in left.values() if old.status is not Status.GONE]
    for index, finding in enumerate(derived):
        old = matches.get(index)
        if old is None:
            to_write.append(finding)
        elif (old.status, old.parts) != (finding.status, finding.parts):
            to_write.append(finding._replace(id=old.id))
    return to_write


def _likeness(old: Finding, new: Finding) -> int:
    """0 if they are different findings, and 4 if they have the same cause and begin together.

    Where a close splits a finding, the part that is still open is more alike, so that it is not told again.
    """
    if (old.kind, old.vehicle) != (new.kind, new.vehicle) or old.until_ms < new.from_ms or new.until_ms < old.from_ms:
        return 0
    if old.parts[0].cause != new.parts[0].cause:
        return 0 if old.status is Status.GONE or old.kind is FindingKind.DISPUTE else 1
    is_closed_now = new.status is Status.BILLED and old.status is not Status.BILLED
    if old.from_ms == new.from_ms and not is_closed_now:
        return 4
    return 3 if old.status is new.status else 2


def _status_of(part: Part, last_closed: str) -> Status:
    if part.is_accepted:
        return Status.ACCEPTED
    if part.kind is FindingKind.DISPUTE:  # it is always about what has been billed
        return Status.OPEN
    return Status.BILLED if part.month <= last_closed and not part.carried_to else Status.OPEN


def _runs(group: list[_Timed]) -> Iterator[list[_Timed]]:
    run = list[_Timed]()
    until_ms = 0
    for each in sorted(group, key=lambda each: (each.from_ms, each.until_ms)):
        if run and each.from_ms > until_ms + APART_MS:
            yield run
            run = []
        run.append(each)
        until_ms = max(until_ms, each.until_ms)
    if run:
        yield run

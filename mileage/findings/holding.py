"""What holds up a document, exactly as of a snapshot."""

from collections.abc import Callable, Collection

import sqlalchemy as sa

from mileage.billing import assignments
from mileage.billing.months import Month
from mileage.days.store import Store
from mileage.findings import feed_checks, finding_table, updating
from mileage.findings.finding import Finding, FindingKind, Owner, Part, Status, Whose
from mileage.findings.listing import parts_in


class Holding:
    def __init__(
        self, store: Store, connection: sa.Connection, last: Month, now_ms: int, customers: Collection[str] | None
    ) -> None:
        """It answers for the months up to `last`: of these customers, or with None of all and of nobody."""
        self._customers = None if customers is None else set(customers)
        owners = None
        if customers is not None:
            owners = {Owner(Whose.VEHICLE, key) for key in assignments.vehicles_ever_of(connection, customers)}
            owners.update(Owner(Whose.CUSTOMER, key) for key in customers)
        afresh = updating.afresh(store, connection, last.last, now_ms, owners)
        stored = finding_table.with_status(connection, [Status.OPEN])
        stored += finding_table.with_status(connection, [Status.ACCEPTED], last)
        self._findings = [finding for finding in stored if finding.owner not in afresh]
        self._findings += [finding for findings in afresh.values() for finding in findings]

    def open_count(self, month: Month, bears_on_it: Callable[[Part], bool] = lambda part: True) -> int:
        """As many as the month's review lists."""
        is_open = [finding for finding in self._findings if finding.status is Status.OPEN]
        feeds = [finding for finding in is_open if finding.kind is FindingKind.FEED]
        alone = 0
        feeds_at_ms = set[int]()
        for finding in is_open:
            if not any(map(bears_on_it, self._parts(finding, month))):
                continue
            if feed := next((each for each in feeds if feed_checks.stands_for(each, finding)), None):
                feeds_at_ms.add(feed.from_ms)
            else:
                alone += 1
        return alone + len(feeds_at_ms)

    def has_unbilled_km(self, month: Month) -> bool:
        """Whether an open finding is about km that nobody would be billed for."""
        holding = (each for each in self._findings if each.status is Status.OPEN)
        return any(not part.customer for finding in holding for part in self._parts(finding, month))

    def unassigned_m(self, month: Month) -> int:
        """What was driven while nobody had the vehicle, whether or not that has been accepted."""
        of_kind = (each for each in self._findings if each.kind is FindingKind.UNASSIGNED)
        return sum(part.metres for finding in of_kind for part in self._parts(finding, month))

    def _parts(self, finding: Finding, month: Month) -> list[Part]:
        return [
            part for part in parts_in(finding, month) if self._customers is None or part.customer in self._customers
        ]

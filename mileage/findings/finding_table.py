"""The stored findings. A row is never deleted, so that a finding which comes back has its old id."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from mileage.billing.months import Month
from mileage.core.messages import Message
from mileage.db import blobs
from mileage.db.database import KEYS_PER_QUERY, add_row, batched
from mileage.distance.pieces import END_MS
from mileage.findings.finding import Finding, FindingKind, Owner, Part, Status, Whose
from mileage.findings.finding_schema import findings

CODEC = blobs.Codec[tuple[Part, ...]](tuple[Part, ...], blobs.Format(Message("a finding"), 1))

_NO_END = "9999-12"
_ROW = findings.c
_SELECT = sa.select(_ROW.id, _ROW.whose, _ROW.name, _ROW.status, _ROW.data).order_by(_ROW.id)


def of_owners(connection: sa.Connection, owners: Collection[Owner]) -> dict[Owner, list[Finding]]:
    """Each owner's findings, of any status and in order of id. Looking up one that has none gives an empty list."""
    found = defaultdict[Owner, list[Finding]](list)
    for names in batched(sorted({owner.name for owner in owners}), KEYS_PER_QUERY):
        for finding in map(_finding_of, connection.execute(_SELECT.where(_ROW.name.in_(names)))):
            found[finding.owner].append(finding)
    return found


def with_status(
    connection: sa.Connection, statuses: Iterable[Status], since: Month | None = None, but: FindingKind | None = None
) -> list[Finding]:
    """The findings that have one of these statuses, `but` for one kind. With a month, not those wholly before it."""
    query = _SELECT.where(_ROW.status.in_([status.value for status in statuses]))
    if but:
        query = query.where(_ROW.kind != but.value)
    if since:
        query = query.where(_ROW.last_month >= str(since))
    return list(map(_finding_of, connection.execute(query)))


def standing_owners(connection: sa.Connection, kind: FindingKind | None = None) -> set[Owner]:
    """Those that have an open finding, or with a kind any of that kind whose cause is not gone."""
    query = sa.select(_ROW.whose, _ROW.name)
    if kind:
        query = query.filter_by(kind=kind.value).where(_ROW.status != Status.GONE.value)
    else:
        query = query.filter_by(status=Status.OPEN.value)
    return {Owner(Whose(whose), name) for whose, name in connection.execute(query)}


def open_counts(connection: sa.Connection) -> dict[FindingKind, int]:
    """How many of each kind are open. It reads only an index."""
    query = sa.select(_ROW.kind, sa.func.count()).where(_ROW.status == Status.OPEN.value).group_by(_ROW.kind)
    counts = dict(connection.execute(query).all())
    return {kind: counts.get(kind.value, 0) for kind in FindingKind}


def write(connection: sa.Connection, finding: Finding) -> Finding:
    """Store a new or a changed finding, and return it with its id."""
    values = {
        "whose": finding.owner.whose.value,
        "name": finding.owner.name,
        "kind": finding.kind.value,
        "status": finding.status.value,
        "from_ms": finding.from_ms,
        "until_ms": finding.until_ms,
        "last_month": _NO_END
        if finding.until_ms == END_MS
        else max(part.carried_to or part.month for part in finding.parts),
        "data": CODEC.pack(finding.parts),
    }
    if not finding.id:
        return finding._replace(id=add_row(connection, findings, **values))
    connection.execute(findings.update().filter_by(id=finding.id).values(values))
    return finding


def _finding_of(row: sa.Row[*tuple[Any, ...]]) -> Finding:
    return Finding(row.id, Owner(Whose(row.whose), row.name), Status(row.status), CODEC.unpack(row.data))

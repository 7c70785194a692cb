"""The stored findings. A row is never deleted, so that a finding which comes back has its old id."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from mileage.core.messages import Message
from mileage.db import blobs
from mileage.db.database import KEYS_PER_QUERY, add_row, batched
from mileage.findings.finding import Finding, FindingKind, Owner, Part, Status, Whose
from mileage.findings.finding_schema import findings

CODEC = blobs.Codec[tuple[Part, ...]](tuple[Part, ...], blobs.Format(Message("a finding"), 1))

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
    connection: sa.Connection, statuses: Iterable[Status], period_ms: tuple[int, int] | None = None
) -> list[Finding]:
    """The findings that have one of these statuses, and that overlap the period if one is given."""
    query = _SELECT.where(_ROW.status.in_([status.value for status in statuses]))
    if period_ms:
        from_ms, until_ms = period_ms
        query = query.where(_ROW.from_ms < until_ms, _ROW.until_ms > from_ms)
    return list(map(_finding_of, connection.execute(query)))


def standing_owners(connection: sa.Connection, kind: FindingKind | None = None) -> set[Owner]:
    """Those that have an open or an accepted finding, of this kind or of any."""
    query = sa.select(_ROW.whose, _ROW.name).where(_ROW.status.in_([Status.OPEN.value, Status.ACCEPTED.value]))
    if kind:
        query = query.filter_by(kind=kind.value)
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
        "data": CODEC.pack(finding.parts),
    }
    if not finding.id:
        return finding._replace(id=add_row(connection, findings, **values))
    connection.execute(findings.update().filter_by(id=finding.id).values(values))
    return finding


def _finding_of(row: sa.Row[*tuple[Any, ...]]) -> Finding:
    return Finding(row.id, Owner(Whose(row.whose), row.name), Status(row.status), CODEC.unpack(row.data))

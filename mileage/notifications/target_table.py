"""What each target has been told, and how things stand with it."""

from collections.abc import Iterable

import sqlalchemy as sa

from mileage.billing import assignments
from mileage.db.database import insert_missing
from mileage.findings.finding import FindingKind, Status
from mileage.findings.finding_schema import findings
from mileage.notifications.notification_schema import targets, told
from mileage.notifications.pacing import Standing

CLOCKS_DIFFER_MS = 600_000
"""A row that was written further ahead than this is from a wrong clock, and its times would put everything off."""


def read(connection: sa.Connection, digest: str, now_ms: int, for_update: bool = False) -> Standing:
    query = sa.select(*targets.c[Standing._fields]).filter_by(target=digest)
    query = query.where(targets.c.written_ms <= now_ms + CLOCKS_DIFFER_MS)
    row = connection.execute(query.with_for_update() if for_update else query).first()
    return Standing(*row) if row else Standing()


def lock(connection: sa.Connection, digest: str, now_ms: int) -> Standing:
    """Read a target's row, which nobody else can then change until this transaction ends."""
    insert_missing(connection, targets, [(digest, now_ms, *Standing())])
    return read(connection, digest, now_ms, for_update=True)


def write(connection: sa.Connection, digest: str, standing: Standing, now_ms: int) -> None:
    """The row must be locked."""
    connection.execute(targets.update().filter_by(target=digest).values(written_ms=now_ms, **standing._asdict()))


def untold_ids(connection: sa.Connection, digest: str) -> set[int]:
    """The open findings that the target has not been told. It reads only indexes, so that it can be asked often."""
    is_told = sa.exists().where(told.c.target == digest, told.c.finding_id == findings.c.id)
    query = sa.select(findings.c.id).where(findings.c.status == Status.OPEN.value, ~is_told)
    if not assignments.any_stands(connection):  # no listing shows them then
        query = query.where(findings.c.kind != FindingKind.UNASSIGNED.value)
    return set(connection.scalars(query))


def note_told(connection: sa.Connection, digest: str, finding_ids: Iterable[int]) -> None:
    insert_missing(connection, told, [(digest, finding_id) for finding_id in sorted(finding_ids)])

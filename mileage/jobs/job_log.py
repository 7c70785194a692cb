"""Edits of jobs in the log, and taking one back.

An edit's line keeps, in its `details`, each job that it changed as that job was before. That is packed, and written
as base64. If it is too long for one line, the rest goes into further lines that are `part_of` the first.
"""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import Struct, msgpack

from mileage.changes import change_schema, log
from mileage.core.errors import Conflict, MileageError
from mileage.core.messages import COMMA, Message, counted, joined
from mileage.db import blobs
from mileage.db.database import KEYS_PER_QUERY, batched
from mileage.jobs import job_schema, job_table
from mileage.jobs.rules.job import Job

ACTION = "jobs"
NAMED_JOBS = 5
"""How many ids a line lists."""
CHARACTERS_A_LINE = 64_000
"""MySQL's `details` holds 65,535 bytes."""

_LINE = change_schema.log.c


class Verb(StrEnum):
    ENTERED = "entered"
    CHANGED = "changed"
    DELETED = "deleted"


class EditedJob(Struct, array_like=True, frozen=True):
    """What an edit did to one job. It is stored."""

    id: str
    before: Job | None
    """With its given key as its vehicle. None if the edit made the job."""
    digest_after: bytes
    """Of the job as the edit left it, so that an undo can tell whether it has changed since."""


CODEC = blobs.Codec[list[EditedJob]](list[EditedJob], blobs.Format(Message("an edit of jobs"), 1, is_compressed=True))


class _Sides(NamedTuple):
    """A job before and after an edit. None stands for no job."""

    before: Job | None
    after: Job | None


@dataclass
class Logged:
    entry: int | None = None
    """The edit's line in the log, once its block has ended. None if it changed nothing."""


@contextmanager
def logged(connection: sa.Connection, author: log.Author, verb: Verb, ids: Sequence[str]) -> Iterator[Logged]:
    """Give what the block does to the jobs with these ids a line in the log. If none of them changes, it gets none.

    The caller must hold `job_table.lock`.
    """
    jobs_before = job_table.as_given(connection, ids)
    outcome = Logged()
    yield outcome
    jobs_after = job_table.as_given(connection, ids)

    changed = {}
    for job_id in ids:
        sides = _Sides(jobs_before.get(job_id), jobs_after.get(job_id))
        if sides.before != sides.after:
            changed[job_id] = sides
    if changed:
        outcome.entry = _append(connection, author, verb, changed)


def take_back(connection: sa.Connection, entry: int) -> None:
    """Make the jobs of this line what they were before it. The caller must hold `job_table.lock`.

    It is refused if one of them is no longer as the edit left it, since a later edit would be lost.
    """
    line = log.line(connection, entry)
    if line.part_of:
        raise MileageError(
            Message("{line} is only a part of line {whole}: undo that", line=line.id, whole=line.part_of)
        )
    if line.details is None:
        raise MileageError(Message("what was erased is gone, and cannot be brought back"))
    edited = _edited_jobs(connection, line.id)
    jobs_now = job_table.as_given(connection, [each.id for each in edited])
    for each in edited:
        if _digest(jobs_now.get(each.id)) != each.digest_after:
            raise Conflict(Message("the job {id!r} has changed since: undo the later change first", id=each.id))

    job_table.delete(connection, [each.id for each in edited if each.before is None])
    restored = [each.before for each in edited if each.before is not None]
    job_table.write(connection, restored)
    for some in batched(restored, KEYS_PER_QUERY):
        job_table.follow_bindings(connection, job_schema.jobs.c.id.in_([job.id for job in some]))


def forget_erased_stops(connection: sa.Connection, cleaned: Callable[[str], str]) -> None:
    """For the erasure of a driver. `cleaned` gives what a stop's name becomes.

    An edit that keeps a stop whose name would change loses all that it keeps, and can no longer be undone.
    """
    query = sa.select(_LINE.id).where(_LINE.action == ACTION, _LINE.part_of.is_(None), _LINE.details.is_not(None))
    for entry in connection.scalars(query).all():
        kept_jobs = [each.before for each in _edited_jobs(connection, entry) if each.before is not None]
        names = {stop.name for job in kept_jobs for stop in job.stops}
        if any(cleaned(name) != name for name in names):
            connection.execute(change_schema.log.update().where(_with_its_parts(entry)).values(details=None))


def _append(connection: sa.Connection, author: log.Author, verb: Verb, changed: dict[str, _Sides]) -> int:
    edited = [EditedJob(job_id, sides.before, _digest(sides.after)) for job_id, sides in changed.items()]
    text = base64.b64encode(CODEC.pack(edited)).decode()
    first_part, *other_parts = batched(text, CHARACTERS_A_LINE)

    what = _described(verb, list(changed))
    vehicles = {job.vehicle for sides in changed.values() for job in sides if job is not None}
    only_vehicle = vehicles.pop() if len(vehicles) == 1 else None

    entry = log.append(connection, author, ACTION, what, first_part, vehicle_key=only_vehicle)
    for part in other_parts:
        more = Message("more of line {line}", line=entry)
        log.append(connection, replace(author, part_of=entry), ACTION, more, part)
    return entry


def _described(verb: Verb, job_ids: list[str]) -> Message:
    """What the log says of an edit. It names the first few jobs."""
    named = job_ids[:NAMED_JOBS]
    if len(job_ids) > NAMED_JOBS:
        named.append("…")
    jobs = counted(len(job_ids), "job")
    ids = joined(named, COMMA)
    if verb is Verb.ENTERED:
        return Message("entered {jobs}: {ids}", jobs=jobs, ids=ids)
    if verb is Verb.CHANGED:
        return Message("changed {jobs}: {ids}", jobs=jobs, ids=ids)
    return Message("deleted {jobs}: {ids}", jobs=jobs, ids=ids)


def _edited_jobs(connection: sa.Connection, entry: int) -> list[EditedJob]:
    query = sa.select(_LINE.details).where(_with_its_parts(entry)).order_by(_LINE.id)
    text = "".join(json.loads(part) for part in connection.scalars(query))
    return CODEC.unpack(base64.b64decode(text))


def _with_its_parts(entry: int) -> sa.ColumnElement[bool]:
    return (_LINE.id == entry) | (_LINE.part_of == entry)


def _digest(job: Job | None) -> bytes:
    return hashlib.blake2b(msgpack.encode(job), digest_size=6).digest()

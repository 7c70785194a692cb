"""The record of each import: what it read, its scope, and how it ended."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.store import schema
from mileage.store.database import transaction

UNFINISHED, DONE, PARTIAL, FAILED = "unfinished", "done", "partial", "failed"


class Scope(NamedTuple):
    """`from_ms` is included and `until_ms` is not. None is no bound."""

    from_ms: int | None = None
    until_ms: int | None = None


@dataclass
class Counts:
    new: int = 0
    repeated: int = 0
    out_of_scope: int = 0
    rejected: int = 0


def begin(engine: sa.Engine, source: str, name: str, scope: Scope, job: str | None = None) -> int:
    """`job` ties together the runs of one SQL query."""
    row = {"source": source, "input": name[:255], "job": job, **scope._asdict(), **vars(Counts())}
    with transaction(engine) as connection:
        statement = schema.imports.insert().values(**row, status=UNFINISHED, started_ms=int(time.time() * 1000))
        key: Any = connection.execute(statement).inserted_primary_key
    return int(key[0])


def update(engine: sa.Engine, number: int, counts: Counts, status: str, watermark: str | None = None) -> None:
    with transaction(engine) as connection:
        statement = schema.imports.update().filter_by(id=number)
        connection.execute(statement.values(**vars(counts), status=status, watermark=watermark))


def watermark(engine: sa.Engine, job: str) -> str | None:
    """Only a run that read to its end leaves one."""
    table = schema.imports.c
    query = sa.select(table.watermark).where(table.job == job, table.watermark.is_not(None))
    with engine.connect() as connection:
        found: str | None = connection.scalar(query.order_by(table.id.desc()).limit(1))
    return found


def latest(engine: sa.Engine, limit: int) -> Sequence[sa.RowMapping]:
    with engine.connect() as connection:
        query = sa.select(schema.imports).order_by(schema.imports.c.id.desc()).limit(limit)
        return connection.execute(query).mappings().all()[::-1]

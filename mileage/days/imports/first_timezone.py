"""Keeping a first import from fixing the default time zone for points that plainly come from elsewhere."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from msgspec import msgpack

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.point import Event
from mileage.core.settings import Settings
from mileage.days import day_schema
from mileage.days.imports.intake import Intake
from mileage.days.store import Store
from mileage.db import timezone
from mileage.db.database import connect, snapshot
from mileage.inputs.event_batch import EventBatch, one_by_one

_HOUR_MS = 3_600_000
_USUAL_OFFSETS_MS = {0, 8 * _HOUR_MS}
"""UTC says nothing of where a fleet is, and the default zone has had one offset since before the year 2000."""
_decode = msgpack.Decoder(EventBatch).decode


class TimezoneNeeded(MileageError):
    def __init__(self, offset_ms: int) -> None:
        hours, minutes = divmod(abs(offset_ms) // 60_000, 60)
        sign = "-" if offset_ms < 0 else "+"
        offset = f"{sign}{hours:02}:{minutes:02}"
        message = Message(
            "these times are at UTC{offset}, but the days would be those of {zone}, so nothing was stored: set "
            "MILEAGE_TIMEZONE to your fleet's zone for every mileage process, and try again",
            offset=offset,
            zone=timezone.DEFAULT,
        )
        super().__init__(message)


def is_undecided(store: Store) -> bool:
    """Whether an import would be the one to fix the zone, with nobody having named it."""
    if timezone.is_set(store.settings):
        return False
    with snapshot(store.engine) as connection:
        return timezone.is_undecided(connection)


def check_offsets(store: Store, offsets_ms: Iterable[int]) -> None:
    """Raises if times with these offsets may not be the first to be stored."""
    if (others := set(offsets_ms) - _USUAL_OFFSETS_MS) and is_undecided(store):
        raise TimezoneNeeded(min(others))


def refusing_other_offsets(
    intake: Intake, batches: Iterable[EventBatch], applies: Callable[[], bool] = lambda: True
) -> Iterator[EventBatch]:
    """Yield the same events, but raise `TimezoneNeeded` once the intake has met an offset of another zone.

    That may be at any event, so store none before the last. `applies` is asked only when there is such an offset.
    """
    checked_offsets = 0
    for batch in batches:
        if len(intake.offsets_ms) > checked_offsets:
            checked_offsets = len(intake.offsets_ms)
            other_offsets_ms = intake.offsets_ms - _USUAL_OFFSETS_MS
            if other_offsets_ms and applies():
                raise TimezoneNeeded(min(other_offsets_ms))
        yield batch


def checked_for_kafka(settings: Settings, intake: Intake, batches: Iterable[EventBatch]) -> Iterator[Event]:
    """Yield the same events in order. With no zone set, they wait in a file until the last has been checked."""
    if timezone.is_set(settings):
        yield from one_by_one(batches)
        return
    checked = refusing_other_offsets(intake, batches, cache(lambda: _may_be_undecided(settings)))
    with tempfile.TemporaryFile() as held:
        sizes = [held.write(msgpack.encode(batch)) for batch in checked]
        held.seek(0)
        for size in sizes:
            yield from _decode(held.read(size)).events()


def _may_be_undecided(settings: Settings) -> bool:
    """Whether the database is missing or has no days.

    It creates and changes nothing, since a host that only publishes needs no database.
    """
    url = settings.database_url()
    if url.get_backend_name() == "sqlite" and not Path(str(url.database)).exists():
        return True
    engine = connect(url)
    try:
        with engine.connect() as connection:
            tables = sa.inspect(connection)
            if not tables.has_table(day_schema.days.name):
                return True
            return connection.scalar(sa.select(day_schema.days.c.stat_date).limit(1)) is None
    finally:
        engine.dispose()

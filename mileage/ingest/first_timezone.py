"""Keeping a first import from fixing the default time zone for points that plainly come from elsewhere."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import sqlalchemy as sa
from msgspec import msgpack

from mileage.errors import MileageError
from mileage.ingest.intake import Intake
from mileage.point import Event
from mileage.settings import Settings
from mileage.store import schema, timezone
from mileage.store.database import connect, snapshot
from mileage.store.store import Store

EVENTS_PER_BLOCK = 50_000

_HOUR_MS = 3_600_000
_USUAL_OFFSETS_MS = {0, 8 * _HOUR_MS}
"""UTC says nothing of where a fleet is, and the default zone has had one offset since before the year 2000."""
_decode = msgpack.Decoder(list[Event]).decode


class TimezoneNeeded(MileageError):
    def __init__(self, offset_ms: int) -> None:
        hours, minutes = divmod(abs(offset_ms) // 60_000, 60)
        offset = f"{'-' if offset_ms < 0 else '+'}{hours:02}:{minutes:02}"
        super().__init__(
            f"these times are at UTC{offset}, but the days would be those of {timezone.DEFAULT}, so nothing was "
            "stored: set MILEAGE_TIMEZONE to your fleet's zone for every mileage process, and try again"
        )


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
    intake: Intake, events: Iterable[Event], applies: Callable[[], bool] = lambda: True
) -> Iterator[Event]:
    """The same events. It raises as soon as the intake has met such an offset, so store none before the last."""

    def check() -> None:
        if (others := intake.offsets_ms - _USUAL_OFFSETS_MS) and applies():
            raise TimezoneNeeded(min(others))

    checked_offsets = 0
    for event in events:
        if len(intake.offsets_ms) > checked_offsets:
            checked_offsets = len(intake.offsets_ms)
            check()
        yield event


def checked_for_kafka(settings: Settings, intake: Intake, events: Iterable[Event]) -> Iterator[Event]:
    """The same events, in order. With no zone set, the first is given only once the last has been checked."""
    if timezone.is_set(settings):
        yield from events
        return
    checked = refusing_other_offsets(intake, events, cache(lambda: _may_be_undecided(settings)))
    with tempfile.TemporaryFile() as held:
        sizes = list[int]()
        while block := list(islice(checked, EVENTS_PER_BLOCK)):
            sizes.append(held.write(msgpack.encode(block)))
        held.seek(0)
        for size in sizes:
            yield from _decode(held.read(size))


def _may_be_undecided(settings: Settings) -> bool:
    """It creates and changes nothing, since a host that only publishes needs no database."""
    url = settings.database_url()
    if url.get_backend_name() == "sqlite" and not Path(str(url.database)).exists():
        return True
    engine = connect(url)
    try:
        with engine.connect() as connection:
            tables = sa.inspect(connection)
            if not tables.has_table(schema.days.name):
                return True
            return connection.scalar(sa.select(schema.days.c.stat_date).limit(1)) is None
    finally:
        engine.dispose()

"""Importing files or the rows of a query, with a record of each import."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mileage.errors import MileageError
from mileage.ingest.bulk import record_all
from mileage.ingest.intake import Intake
from mileage.point import Event
from mileage.sources.sql import SqlSource
from mileage.store import imports
from mileage.store.store import Store
from mileage.wording import counted

Progress = Callable[[int, int], None]
"""Takes how much is done, and of how much."""


def import_files(store: Store, intake: Intake, paths: list[Path], on_progress: Progress) -> None:
    """Reading is the first half of the progress, and storing the second."""
    events = intake.from_files(intake.find(paths), lambda done, total: on_progress(done, 2 * total))
    _store(store, intake, " ".join(map(str, paths)), events, lambda done, total: on_progress(total + done, 2 * total))


def import_query(store: Store, intake: Intake, source: SqlSource, full: bool, on_progress: Progress) -> None:
    """From the watermark that the same query's last run left, unless `full`."""
    job = source.job(intake.mapping.model_dump_json(exclude_none=True), *intake.scope)

    def events() -> Iterator[Event]:
        with source.table(intake.mapping, None if full else imports.watermark(store.engine, job)) as table:
            yield from intake.from_table(str(source.name), table)

    _store(store, intake, str(source.name), events(), on_progress, job, source.mark)


def _store(
    store: Store,
    intake: Intake,
    name: str,
    events: Iterable[Event],
    on_progress: Progress,
    job: str | None = None,
    mark: Callable[[], str | None] = lambda: None,
) -> None:
    counts = intake.counts
    number = imports.begin(store.engine, intake.source, name, intake.scope, job)
    try:
        for receipt, done, total in record_all(store, events):
            counts.new += receipt.new
            counts.repeated += receipt.repeated
            for refusal in receipt.refusals:
                counts.rejected += len(refusal.arrival.points)
                intake.say(f"Refused {counted(len(refusal.arrival.points), 'point')}: {refusal.message}")
            imports.update(store.engine, number, counts, imports.UNFINISHED)
            on_progress(done, total)
    except MileageError:
        with suppress(Exception):  # the first error is the one to tell
            imports.update(store.engine, number, counts, imports.FAILED)
        raise
    imports.update(store.engine, number, counts, intake.status, mark() if intake.status != imports.FAILED else None)

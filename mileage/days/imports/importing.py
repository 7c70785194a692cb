"""Importing files or the rows of a query, with a record of each import, perhaps in place of an earlier one."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from mileage.changes import log
from mileage.core.errors import MileageError
from mileage.core.messages import Message, counted
from mileage.days.imports import dry_run, first_timezone, import_table, replacing
from mileage.days.imports.intake import Intake
from mileage.days.imports.notes import troubling, warning
from mileage.days.imports.spool import Spool
from mileage.days.imports.withdrawal import Origin, negate_everywhere
from mileage.days.isolation import record_isolating
from mileage.days.receipt import Receipt
from mileage.days.store import Store
from mileage.days.tracks import LIVE
from mileage.db.database import transaction
from mileage.db.retry import retrying
from mileage.inputs.event_batch import EventBatch
from mileage.inputs.sql import SqlSource
from mileage.vehicles import plate_changes

Progress = Callable[[int, int], None]
"""Takes how much is done, and of how much."""
REPLACING_BAD_SHARE = 0.01
"""A replacement may have this share of bad rows, or as many as the import that it replaces."""
LISTED_IMPORTS = 5


@dataclass(frozen=True)
class Order:
    """How an import is to be made."""

    author: log.Author = field(default_factory=log.Author)
    replaces: int | None = None
    """The import whose points it takes out."""
    dry_run: bool = False
    on_progress: Progress = lambda done, total: None


@dataclass
class Imported:
    id: int | None = None
    """None after a dry run."""
    changes: list[log.Change] = field(default_factory=list)
    """The days that a dry run found would change."""
    disagreeing: Counter[int] = field(default_factory=Counter)
    """How many points contradict a stored one at their instant, by that one's import, or 0 for none."""


def import_files(store: Store, intake: Intake, paths: list[Path], order: Order, name: str = "") -> Imported:
    """Import files and folders as one import. Reading is the first half of the progress, and storing the second."""

    def on_reading(done: int, total: int) -> None:
        order.on_progress(done, 2 * total)

    def on_storing(done: int, total: int) -> None:
        order.on_progress(total + done, 2 * total)

    batches = intake.from_files(intake.find(paths), on_reading)
    name = name or " ".join(map(str, paths))
    return import_events(store, intake, name, batches, replace(order, on_progress=on_storing))


def import_query(store: Store, intake: Intake, source: SqlSource, full: bool, order: Order) -> Imported:
    """Import the rows of a query.

    It goes on from the watermark that the same query's last run left, unless it is `full` or replaces an import.
    """
    job = source.job(intake.mapping.model_dump_json(exclude_none=True), *intake.scope)

    def batches() -> Iterator[EventBatch]:
        mark = None if full or order.replaces else import_table.watermark(store.engine, job)
        with source.table(intake.mapping, mark) as table:
            yield from intake.from_table(source.name, table)

    return import_events(store, intake, source.name, batches(), order, job, source.mark)


def import_events(
    store: Store,
    intake: Intake,
    name: str,
    batches: Iterable[EventBatch],
    order: Order,
    job: str | None = None,
    mark: Callable[[], str | None] = lambda: None,
) -> Imported:
    """Read all the events, and then store them a batch at a time. The counts and the notes go to `intake`.

    `name` is what the record calls the input. For a query, `job` ties its runs together, and `mark` gives the watermark
    once the events have been read. If an import of the same input was cut short, this carries that one on.
    """
    negates: tuple[int, ...] = ()
    if order.replaces is not None:
        negates = retrying(replacing.check, store, order.replaces)

    if retrying(first_timezone.is_undecided, store):
        batches = first_timezone.refusing_other_offsets(intake, batches)

    with closing(Spool(store.calendar)) as spool:
        run = _Run(store, intake, order, spool, name, job)
        if order.dry_run:
            run.preview(batches, negates)
        else:
            run.carry_out(batches, mark)
    _warn_of_disagreement(intake, run.result)
    return run.result


@dataclass
class _Run:
    """One import, while it is being made."""

    store: Store
    intake: Intake
    order: Order
    spool: Spool
    name: str
    job: str | None
    result: Imported = field(default_factory=Imported)

    def preview(self, batches: Iterable[EventBatch], negates: tuple[int, ...]) -> None:
        """Find what the import would change. Nothing is stored, and it does not go on record."""
        self._read(batches)
        changes: list[log.Change] = []
        for receipt in dry_run.receipts(self.store, self.spool, negates):
            self._count(receipt)
            changes += receipt.changes
        self.result.changes = log.merged(changes)

    def carry_out(self, batches: Iterable[EventBatch], mark: Callable[[], str | None]) -> None:
        """Store the events, and record how the import ended. It goes on record only once it has been read."""
        origin = None
        try:
            self._read(batches)
            origin = self._put_on_record(self._digest())
            self._store(origin)
        except first_timezone.TimezoneNeeded:
            raise
        except MileageError:
            with suppress(Exception):  # the first error is the one to tell
                self._update_record(origin or self._put_on_record(None), import_table.FAILED)
            raise

        self.result.id = origin.id
        watermark = None if self.intake.status == import_table.FAILED else mark()
        retrying(self._finish, origin, watermark)

    def _digest(self) -> str | None:
        """Return what every run of this input has in common, whatever its name. None if it has nothing to store.

        A query may give more rows each time, so it is known by its job.
        """
        if not self.spool.points:
            return None
        content = self.job or self.spool.digest()
        described = self.intake.source, tuple(self.intake.scope), self.order.replaces, content
        return hashlib.sha256(repr(described).encode()).hexdigest()

    def _put_on_record(self, digest: str | None) -> Origin:
        """Return the unfinished import that has this digest, or else begin a new one."""
        intake = self.intake
        order = self.order
        with transaction(self.store.engine) as connection:
            earlier = import_table.unfinished(connection, digest) if digest else None
            begun = earlier or import_table.begin(
                connection, order.author, intake.source, self.name, intake.scope, self.job, order.replaces, digest
            )
        if earlier:
            intake.say(Message("This carries on import {number}, which had not finished.", number=earlier.id))
        return Origin(begun.id, begun.entry)

    def _update_record(self, origin: Origin, status: str) -> None:
        with transaction(self.store.engine) as connection:
            import_table.update(connection, origin.id, self.intake.counts, status)

    def _finish(self, origin: Origin, watermark: str | None) -> None:
        with transaction(self.store.engine) as connection:
            if self.order.replaces:
                replacing.finish(connection, self.order.replaces, origin.id)
            import_table.finish(connection, origin.id, self.intake.counts, self.intake.status, watermark)

    def _read(self, batches: Iterable[EventBatch]) -> None:
        """Read every event into the spool. An input that is too poor to replace an import is refused."""
        self.spool.add(batches)
        replaced = self.order.replaces
        if not replaced:
            return

        with self.store.engine.connect() as connection:
            rejected_before = import_table.locked(connection, replaced).rejected
        bad_rows_allowed = max(rejected_before, self.intake.read * REPLACING_BAD_SHARE)
        if self.intake.has_failed:
            why = Message("the input has errors")
        elif not self.spool.points:
            why = Message("the input has no points")
        elif self.intake.counts.rejected > bad_rows_allowed:
            why = Message("the input has too many bad rows")
        else:
            return
        message = Message(
            "{why}, so nothing was stored, and import {replaced} stands as it was", why=why, replaced=replaced
        )
        raise MileageError(message)

    def _store(self, origin: Origin) -> None:
        """Store what is in the spool. Each batch takes a replaced import's points out of the days that it touches."""
        store = self.store
        replaced = self.order.replaces
        if replaced:
            origin = origin._replace(negates=retrying(replacing.begin, store, replaced, origin.id))

        for batch in self.spool.batches():
            self._count(retrying(record_isolating, store, batch, origin))
            self._update_record(origin, import_table.UNFINISHED)

        if replaced:
            for _ in negate_everywhere(store, origin):  # from the days that the new points did not reach
                pass
            retrying(plate_changes.negate, store, origin.negates)

        new_plates = plate_changes.enter(store, origin.entry, self.intake.plates.in_order())
        if new_plates:
            self.intake.say(Message("Entered {plates} in the register.", plates=counted(new_plates, "plate")))

    def _count(self, receipt: Receipt) -> None:
        """Add one transaction to the counts, tell the user what it refused, and report the progress."""
        counts = self.intake.counts
        counts.new += receipt.new
        counts.repeated += receipt.repeated
        self.result.disagreeing += receipt.disagreeing
        for refusal in receipt.refusals:
            refused = len(refusal.arrival.points)
            counts.rejected += refused
            note = Message("Refused {points}: {fault}", points=counted(refused, "point"), fault=refusal.message)
            self.intake.say(troubling(note))
        self.order.on_progress(counts.new + counts.repeated, self.spool.points)


def _warn_of_disagreement(intake: Intake, result: Imported) -> None:
    """Say which stored points the import contradicts, since it may have been meant to replace them."""
    for origin, points in sorted(result.disagreeing.items())[:LISTED_IMPORTS]:
        doubt = _disagreement(origin, counted(points, "instant"), is_stored=result.id is not None)
        intake.say(troubling(warning(doubt)))


def _disagreement(origin: int, instants: Message, is_stored: bool) -> Message:
    """Say that the import contradicts the points of this origin, and what can be done about that."""
    outcome = Message("both count") if is_stored else Message("both would count")
    if origin == LIVE:
        return Message(
            "at {instants}, this import disagrees with points that arrived live or under an earlier release, and "
            "{outcome}: --replace cannot take those out, but `mileage exclude --bad-points` can drop them",
            on_web=(
                "at {instants}, this import disagrees with points that arrived live or under an earlier "
                "release, and {outcome}: no import can replace those, but you can exclude their period"
            ),
            instants=instants,
            outcome=outcome,
        )
    if is_stored:
        advice = Message(
            "give --replace {number}, or now run `mileage undo --import {number}`",
            on_web="undo import {number}",
            number=origin,
        )
    else:
        advice = Message("give --replace {number}", on_web='set "In place of import" to {number}', number=origin)
    return Message(
        "at {instants}, this import disagrees with import {number}, and {outcome}. If it corrects that one, {advice}",
        instants=instants,
        number=origin,
        outcome=outcome,
        advice=advice,
    )

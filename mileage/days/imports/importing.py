"""Importing files or the rows of a query, with a record of each import, perhaps in place of an earlier one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from mileage.changes import log
from mileage.core.errors import MileageError
from mileage.core.point import Event
from mileage.core.wording import counted
from mileage.days.imports import dry_run, first_timezone, import_table, replacing
from mileage.days.imports.intake import Intake
from mileage.days.imports.spool import Spool
from mileage.days.imports.withdrawal import Origin, negate_everywhere
from mileage.days.isolation import record_isolating
from mileage.days.receipt import Receipt
from mileage.days.store import Store
from mileage.db.database import transaction
from mileage.db.retry import retrying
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
    dry_run: bool = False
    on_progress: Progress = lambda done, total: None


@dataclass
class Imported:
    id: int | None = None
    """None after a dry run."""
    changes: list[log.Change] = field(default_factory=list)
    """What a dry run found."""
    disagreeing: Counter[int] = field(default_factory=Counter)


def import_files(store: Store, intake: Intake, paths: list[Path], order: Order, name: str = "") -> Imported:
    """Reading is the first half of the progress, and storing the second."""
    events = intake.from_files(intake.find(paths), lambda done, total: order.on_progress(done, 2 * total))
    storing = replace(order, on_progress=lambda done, total: order.on_progress(total + done, 2 * total))
    return import_events(store, intake, name or " ".join(map(str, paths)), events, storing)


def import_query(store: Store, intake: Intake, source: SqlSource, full: bool, order: Order) -> Imported:
    """From the watermark that the same query's last run left, unless it is `full` or replaces an import."""
    job = source.job(intake.mapping.model_dump_json(exclude_none=True), *intake.scope)

    def events() -> Iterator[Event]:
        mark = None if full or order.replaces else import_table.watermark(store.engine, job)
        with source.table(intake.mapping, mark) as table:
            yield from intake.from_table(source.name, table)

    return import_events(store, intake, source.name, events(), order, job, source.mark)


def import_events(
    store: Store,
    intake: Intake,
    name: str,
    events: Iterable[Event],
    order: Order,
    job: str | None = None,
    mark: Callable[[], str | None] = lambda: None,
) -> Imported:
    result = Imported()
    negates = () if order.replaces is None else retrying(replacing.check, store, order.replaces)

    def begin() -> Origin:
        with transaction(store.engine) as connection:
            return Origin(
                *import_table.begin(connection, order.author, intake.source, name, intake.scope, job, order.replaces)
            )

    may_fix_the_zone = retrying(first_timezone.is_undecided, store)
    if may_fix_the_zone:
        events = first_timezone.refusing_other_offsets(intake, events)
    with closing(Spool(store.calendar)) as spool:
        if order.dry_run:
            _read(store, spool, events, intake, order)
            for receipt in dry_run.receipts(store, spool, negates):
                _count(receipt, intake, result, order, spool)
                result.changes += receipt.changes
            result.changes = log.merged(result.changes)
        else:
            # An import that may be refused for its zone goes on record only once it has been read.
            origin = None if may_fix_the_zone else begin()
            try:
                _read(store, spool, events, intake, order)
                origin = origin or begin()
                _store(store, spool, intake, order, origin, result)
            except first_timezone.TimezoneNeeded:
                raise
            except MileageError:
                with suppress(Exception):  # the first error is the one to tell
                    import_table.update(store.engine, (origin or begin()).id, intake.counts, import_table.FAILED)
                raise
            result.id = origin.id
            watermark = mark() if intake.status != import_table.FAILED else None
            import_table.update(store.engine, origin.id, intake.counts, intake.status, watermark)
    _tell_disagreement(intake, result)
    return result


def _read(store: Store, spool: Spool, events: Iterable[Event], intake: Intake, order: Order) -> None:
    spool.add(events)
    if order.replaces:
        with store.engine.connect() as connection:
            allowed = max(import_table.locked(connection, order.replaces).rejected, intake.read * REPLACING_BAD_SHARE)
        if intake.has_failed or not spool.points or intake.counts.rejected > allowed:
            why = "has errors" if intake.has_failed else "has too many bad rows" if spool.points else "has no points"
            raise MileageError(f"the input {why}, so nothing was stored, and import {order.replaces} stands as it was")


def _store(store: Store, spool: Spool, intake: Intake, order: Order, origin: Origin, result: Imported) -> None:
    if order.replaces:
        origin = origin._replace(negates=retrying(replacing.begin, store, order.replaces, origin.id))
    for batch in spool.batches():
        _count(retrying(record_isolating, store, batch, origin), intake, result, order, spool)
        import_table.update(store.engine, origin.id, intake.counts, import_table.UNFINISHED)
    if order.replaces:
        for _ in negate_everywhere(store, origin):  # from the days that the new points did not reach
            pass
        retrying(plate_changes.negate, store, origin.negates)
        retrying(replacing.finish, store, order.replaces, origin.id)
    if new := plate_changes.enter(store, origin.entry, intake.plates.in_order()):
        intake.say(f"Entered {counted(new, 'plate')} in the register.")


def _count(receipt: Receipt, intake: Intake, result: Imported, order: Order, spool: Spool) -> None:
    counts = intake.counts
    counts.new += receipt.new
    counts.repeated += receipt.repeated
    result.disagreeing += receipt.disagreeing
    for refusal in receipt.refusals:
        counts.rejected += len(refusal.arrival.points)
        intake.say(f"Refused {counted(len(refusal.arrival.points), 'point')}: {refusal.message}")
    order.on_progress(counts.new + counts.repeated, spool.points)


def _tell_disagreement(intake: Intake, result: Imported) -> None:
    for origin, points in sorted(result.disagreeing.items())[:LISTED_IMPORTS]:
        fact = f"warning: at {counted(points, 'instant')}, this import disagrees with"
        both = "both count" if result.id else "both would count"
        if not origin:
            advice = "--replace cannot take those out, but `mileage exclude` can leave out their period"
            intake.say(f"{fact} points that arrived live or under an earlier release, and {both}: {advice}")
        else:
            now = f", or now run `mileage undo --import {origin}`" * bool(result.id)
            intake.say(f"{fact} import {origin}, and {both}. If it corrects that one, give --replace {origin}{now}")

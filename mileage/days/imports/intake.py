"""Reading inputs for `import` and `publish`, and telling the user what was made of them."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, TYPE_CHECKING
from zoneinfo import ZoneInfo

from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import GTFS, source_name
from mileage.core.messages import SPACE, Message, counted, joined
from mileage.days.imports.bad_rows import LISTED_ROWS, BadRows
from mileage.days.imports.import_table import DONE, FAILED, PARTIAL, Counts, ImportPeriod
from mileage.days.imports.notes import troubling, warning
from mileage.inputs.columns import UnfitHeader
from mileage.inputs.event_batch import EventBatch
from mileage.inputs.files.no_header import NoHeader
from mileage.inputs.files.opening import STDIN, find_files, naming, open_tables, shown_name
from mileage.inputs.files.table import Rows, Table
from mileage.inputs.headers_seen import HeadersSeen, advice_despite_points
from mileage.inputs.mapping import Mapping
from mileage.inputs.plates import Sightings
from mileage.inputs.reading import Reading
from mileage.inputs.words import located

if TYPE_CHECKING:
    from mileage.inputs.routes import Routes

PROGRESS_EVERY_ROWS = 10_000
LINES_IN_A_REFUSAL = 3
_NO_END_MS = 1 << 62
_ALL_TIMES = range(_NO_END_MS)
_FEED_AS_FILE = Message(
    "these points get the source file; to join a polled feed's days, give --source {source}",
    on_web='these points get the source file; to join a polled feed\'s days, set "Source" to {source}',
    source=GTFS,
)


class Intake:
    """Turns the inputs of one command into events, and counts what it leaves out.

    `say` takes each line for the user: how an input was read, and what could not be. `notes.warnings_among` picks the
    troubling ones. With `strict`, every bad row is listed, and any of them makes the command fail.
    """

    def __init__(
        self, mapping: Mapping, zone: ZoneInfo, scope: ImportPeriod, strict: bool, say: Callable[[Message], None]
    ) -> None:
        self.mapping = mapping
        self.source = source_name(mapping.source or "")
        self.scope = scope
        self._say = say
        self._last_lines = deque[Message](maxlen=LINES_IN_A_REFUSAL)
        self._zone = zone
        self._strict = strict
        self._said: set[Message] = set()

        until_ms = _NO_END_MS if scope.until_ms is None else scope.until_ms
        self._times_in_scope = range(scope.from_ms or 0, until_ms)
        if not self._times_in_scope:
            message = Message(
                "--until is excluded, so it must be after --from",
                on_web="the period's end is excluded, so it must be after its start",
            )
            raise MileageError(message)

        self.counts = Counts()
        self.read = 0
        """How many rows became events, whether or not they are in scope."""
        self.passed_over = 0
        """How many rows had nothing to measure, and could not be points. They are no errors."""
        self.failed_inputs = 0
        """How many inputs could not be read to the end."""
        self.units: dict[str, dict[str, str]] = {}
        """By input: the units that its positions bear out, as in `Doubts`."""
        self.offsets_ms: set[int] = set()
        """The offsets from UTC of the times of every event that it has given, and perhaps of more."""
        self.plates = Sightings()
        self.routes: Routes | None = None
        """Noted only for points that go to Kafka."""

    @property
    def has_failed(self) -> bool:
        """Whether the command is to end as a failure, although some points may have been stored."""
        if self.failed_inputs or self.status == FAILED:
            return True
        return self._strict and self.counts.rejected > 0

    @property
    def status(self) -> str:
        """How the import ended: with no fault, with faults and some points, or with nothing but faults."""
        if not (self.failed_inputs or self.counts.rejected):
            return DONE
        return PARTIAL if self.read else FAILED

    def say(self, line: Message) -> None:
        """Give the user a line."""
        self._last_lines.append(line)
        self._say(line)

    def refusal(self) -> MileageError:
        """Make one error of the last lines, for a caller that raises when nothing could be read."""
        return MileageError(joined(self._last_lines, SPACE))

    def find(self, paths: list[Path]) -> list[Path]:
        """Return the files that these paths name or hold, and say which were passed over."""
        files, passed_over = find_files(paths)
        for file in passed_over[:LISTED_ROWS]:
            self.say(Message("{name}: passed over, since its name is of no known format", name=shown_name(file)))
        return files

    def from_files(self, files: list[Path], on_progress: Callable[[int, int], None]) -> Iterator[EventBatch]:
        """Yield each file's events, many at a time. A file that cannot be read is reported, and the others still load.

        `on_progress` takes how many bytes have been read, and of how many.
        """
        sizes = [file.stat().st_size if file.is_file() else 0 for file in files]
        total_bytes = sum(sizes)
        done_bytes = 0
        for file, size in zip(files, sizes, strict=True):
            read_before = self.read
            watch = partial(_with_progress, done_bytes, total_bytes, on_progress) if size else None
            try:
                with naming(shown_name(file)), _opened(file) as stream:
                    yield from self._from_file(file, stream, watch)
            except MileageError as error:
                self._report_failed_input(error, points_taken=self.read - read_before)
            done_bytes += size

    def from_table(self, name: str, table: Table) -> Iterator[EventBatch]:
        """Yield those of a table's events that are in scope. `name` is what the lines for the user call its input."""
        reading = Reading(table, self.mapping, self._zone, self.plates, self.routes)
        self.units.setdefault(name, {}).update(reading.units)
        self._say_how_it_is_read(name, table, reading)
        bad_rows = BadRows(self._strict)

        def on_bad_row(place: Message, error: BadPoint) -> None:
            self.counts.rejected += 1
            if bad_rows.add(error):
                line = Message("{name}, {place}: {fault}", name=name, place=place, fault=error.message)
                self.say(troubling(line))

        for batch in reading.batches(on_bad_row):
            self.offsets_ms |= reading.offsets_ms  # by the first event, every row has been read
            self.read += len(batch)
            in_scope = batch if self._times_in_scope == _ALL_TIMES else batch.within(self._times_in_scope)
            self.counts.out_of_scope += len(batch) - len(in_scope)
            if in_scope:
                yield in_scope

        if reading.passed_over:
            self.passed_over += reading.passed_over
            rows = counted(reading.passed_over, "row")
            self.say(located(name, Message("passed over {rows} with nothing to measure", rows=rows)))
        for repair in reading.repairs[:LISTED_ROWS]:
            self.say(troubling(located(name, warning(repair))))
        for line in bad_rows.unlisted():
            self.say(located(name, line))

    def summary(self, done: str) -> str:
        """Return a command's last line: what was done, and then each kind of thing that was left out."""
        counts = self.counts
        clauses = [done]
        if counts.repeated:
            clauses.append(f"{counts.repeated:,} already stored")
        if counts.out_of_scope:
            clauses.append(f"{counts.out_of_scope:,} outside --from and --until")
        if counts.rejected:
            clauses.append(f"{counts.rejected:,} rejected")
        if self.failed_inputs:
            clauses.append(f"{counted(self.failed_inputs, 'input')} not read to the end")
        return "; ".join(clauses) + "."

    def _from_file(
        self, file: Path, stream: IO[bytes], watch: Callable[[Rows, IO[bytes]], Rows] | None
    ) -> Iterator[EventBatch]:
        """Yield one file's events. If it has none, the error says why, or which of our lists the file is."""
        name = shown_name(file)
        read_before = self.read
        rejected_before = self.counts.rejected
        passed_over_before = self.passed_over
        headers = HeadersSeen(self.mapping)
        try:
            for table in open_tables(file, stream, self.mapping, headers.is_header):
                headers.found(table.header)
                yield from self.from_table(name, table._replace(rows=watch(table.rows, stream)) if watch else table)
                if self.read > read_before and (advice := advice_despite_points(table.header)):
                    self.say(troubling(located(name, warning(advice))))
        except (NoHeader, UnfitHeader):
            if self.read == read_before and (advice := headers.advice()):
                raise MileageError(_with_advice(Message("it holds no points"), advice)) from None
            raise
        if self.read > read_before:
            return
        if self.counts.rejected > rejected_before:
            raise MileageError(_with_advice(Message("no row could be used"), headers.advice()))
        if self.passed_over > passed_over_before:
            raise MileageError(Message("no row has a position or an odometer reading"))

    def _say_how_it_is_read(self, name: str, table: Table, reading: Reading) -> None:
        description = reading.describe()
        if self._is_new(description):
            self.say(located(name, description))
        for doubt in filter(self._is_new, reading.warnings):
            self.say(troubling(located(name, warning(doubt))))
        if table.kind == "GTFS-Realtime" and self.source == "file" and self._is_new(_FEED_AS_FILE):
            self.say(located(name, _FEED_AS_FILE))

    def _is_new(self, line: Message) -> bool:
        """Whether this is the first time that it is asked of the line. A folder's files are mostly alike."""
        is_new = line not in self._said
        self._said.add(line)
        return is_new

    def _report_failed_input(self, error: MileageError, points_taken: int) -> None:
        fault = error.message
        if points_taken:
            taken = counted(points_taken, "point")
            fault = Message("{fault} (the {points} before that were taken)", fault=fault, points=taken)
        self._last_lines.append(fault)
        self._say(troubling(Message("Error: {fault}", fault=fault)))
        self.failed_inputs += 1


def _with_advice(fault: Message, advice: Message | None) -> Message:
    return Message("{fault}. {advice}", fault=fault, advice=advice) if advice else fault


def _opened(file: Path) -> AbstractContextManager[IO[bytes]]:
    """Open a file, or give standard input, which stays open afterwards."""
    if file == STDIN:
        return nullcontext(sys.stdin.buffer)
    return file.open("rb")


def _with_progress(
    earlier_bytes: int, total_bytes: int, on_progress: Callable[[int, int], None], rows: Rows, stream: IO[bytes]
) -> Rows:
    """Give the same rows, and now and then report how far the stream has been read."""

    def in_parts() -> Iterator[Rows]:
        for first in rows:
            yield chain([first], islice(rows, PROGRESS_EVERY_ROWS - 1))
            if not stream.closed:
                on_progress(earlier_bytes + stream.tell(), total_bytes)

    return chain.from_iterable(in_parts())

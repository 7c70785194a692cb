"""Reading inputs for `import` and `publish`, and telling the user what was made of them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO
from zoneinfo import ZoneInfo

from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import GTFS, source_name
from mileage.core.point import Event
from mileage.core.wording import counted
from mileage.days.imports.bad_rows import LISTED_ROWS, BadRows
from mileage.days.imports.import_table import DONE, FAILED, PARTIAL, Counts, ImportPeriod
from mileage.inputs.files.opening import STDIN, find_files, naming, open_tables
from mileage.inputs.files.table import Rows, Table
from mileage.inputs.mapping import Mapping
from mileage.inputs.plates import Sightings
from mileage.inputs.reading import Reading
from mileage.inputs.routes import Routes


class Intake:
    """`say` takes each line for the user: how an input was read, and what could not be."""

    def __init__(
        self, mapping: Mapping, zone: ZoneInfo, scope: ImportPeriod, strict: bool, say: Callable[[str], None]
    ) -> None:
        self.source, self.scope, self.say = source_name(mapping.source or ""), scope, say
        self.counts, self.read, self.failed_inputs = Counts(), 0, 0
        self._range = range(scope.from_ms or 0, 1 << 62 if scope.until_ms is None else scope.until_ms)
        if not self._range:
            raise MileageError("--until is excluded, so it must be after --from")
        self.mapping, self._zone, self._strict = mapping, zone, strict
        self._said: set[str] = set()
        self.units: dict[str, dict[str, str]] = {}
        """By input: the units that its positions bear out, as in `Doubts`."""
        self.offsets_ms: set[int] = set()
        """From UTC, of the times of every event that it has given, and perhaps of more."""
        self.plates = Sightings()
        self.routes: Routes | None = None
        """Noted only for points that go to Kafka."""

    @property
    def has_failed(self) -> bool:
        return bool(self.failed_inputs or self.status == FAILED or (self._strict and self.counts.rejected))

    @property
    def status(self) -> str:
        if not (self.failed_inputs or self.counts.rejected):
            return DONE
        return PARTIAL if self.read else FAILED

    def find(self, paths: list[Path]) -> list[Path]:
        files, passed_over = find_files(paths)
        for file in passed_over[:LISTED_ROWS]:
            self.say(f"{file}: passed over, since its name is of no known format")
        return files

    def from_files(self, files: list[Path], on_progress: Callable[[int, int], None]) -> Iterator[Event]:
        """A file that cannot be read is reported, and the others still load."""
        sizes, done = [file.stat().st_size if file.is_file() else 0 for file in files], 0
        total = sum(sizes)
        for file, size in zip(files, sizes, strict=True):
            rejected = self.counts.rejected
            name, before = "standard input" if file == STDIN else str(file), self.read
            try:
                with naming(name), nullcontext(sys.stdin.buffer) if file == STDIN else file.open("rb") as stream:
                    for table in open_tables(file, stream, self.mapping):
                        rows = _with_progress(table.rows, stream, done, total, on_progress) if size else table.rows
                        yield from self.from_table(name, table._replace(rows=rows))
                    if self.read == before and self.counts.rejected > rejected:
                        raise MileageError("no row could be used")
            except MileageError as error:
                taken = f" (the {counted(self.read - before, 'point')} before that were taken)" * (self.read > before)
                self.say(f"Error: {error}{taken}")
                self.failed_inputs += 1
            done += size

    def from_table(self, name: str, table: Table) -> Iterator[Event]:
        reading, bad_rows, in_scope = (
            Reading(table, self.mapping, self._zone, self.plates, self.routes),
            BadRows(self._strict),
            self._range,
        )
        self.units.setdefault(name, {}).update(reading.units)
        lines = [reading.describe(), *(f"warning: {warning}" for warning in reading.warnings)]
        if table.kind == "GTFS-Realtime" and self.source == "file":
            lines.append(f"these points get the source file; to join a polled feed's days, give --source {GTFS}")
        for line in lines:
            if line not in self._said:  # a folder's files are mostly alike
                self._said.add(line)
                self.say(f"{name}: {line}")

        def on_bad_row(place: str, error: BadPoint) -> None:
            self.counts.rejected += 1
            if bad_rows.add(error):
                self.say(f"{name}, {place}: {error}")

        read_before = self.read
        for event in reading.events(on_bad_row):
            if self.read == read_before:  # every row has been read by now
                self.offsets_ms |= reading.offsets_ms
            self.read += 1
            if event[3].time_ms in in_scope:
                yield event
            else:
                self.counts.out_of_scope += 1
        for repair in reading.repairs[:LISTED_ROWS]:
            self.say(f"{name}: warning: {repair}")
        for line in bad_rows.unlisted():
            self.say(f"{name}: {line}")

    def summary(self, done: str) -> str:
        notes = {
            f"{self.counts.repeated:,} already stored": self.counts.repeated,
            f"{self.counts.out_of_scope:,} outside --from and --until": self.counts.out_of_scope,
            f"{self.counts.rejected:,} rejected": self.counts.rejected,
            f"{counted(self.failed_inputs, 'input')} not read to the end": self.failed_inputs,
        }
        return "; ".join([done, *(note for note, count in notes.items() if count)]) + "."


def _with_progress(
    rows: Rows, stream: IO[bytes], done: int, total: int, on_progress: Callable[[int, int], None]
) -> Rows:
    for row in rows:
        if not row[0] % 10_000 and not stream.closed:
            on_progress(done + stream.tell(), total)
        yield row

"""Reading inputs for `import` and `publish`, and telling the user what was made of them."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from zoneinfo import ZoneInfo

import typer

from mileage.calendar import zone_named
from mileage.errors import BadPoint, MileageError
from mileage.identity import source_name
from mileage.point import Event
from mileage.sources.files.opening import STDIN, find_files, naming, open_tables
from mileage.sources.files.table import Table
from mileage.sources.mapping import Mapping
from mileage.sources.reading import Reading
from mileage.store.imports import DONE, FAILED, PARTIAL, Counts, Scope
from workers.cli.options import read_moment
from workers.cli.terminal import counted, say

LISTED_ROWS = 100
"""For each input. The rest are counted, or listed too with --strict."""


class Intake:
    def __init__(self, mapping: Mapping, zone: ZoneInfo, since: str | None, until: str | None, strict: bool) -> None:
        self.source = source_name(mapping.source or "")
        self.counts, self.read, self.failed_inputs = Counts(), 0, 0
        scope_zone = zone_named(mapping.tz) if mapping.tz else zone
        self.scope = Scope(read_moment("--from", since, scope_zone), read_moment("--until", until, scope_zone))
        self._range = range(self.scope.from_ms or 0, 1 << 62 if self.scope.until_ms is None else self.scope.until_ms)
        if not self._range:
            raise MileageError("--until is excluded, so it must be after --from")
        self._mapping, self._zone, self._strict = mapping, zone, strict
        self._said: set[str] = set()

    @property
    def status(self) -> str:
        if not (self.failed_inputs or self.counts.rejected):
            return DONE
        return PARTIAL if self.read else FAILED

    def find(self, paths: list[Path]) -> list[Path]:
        files, passed_over = find_files(paths)
        for file in passed_over[:LISTED_ROWS]:
            say(f"{file}: passed over, since its name is of no known format")
        return files

    def from_files(self, files: list[Path], on_progress: Callable[[int, int], None]) -> Iterator[Event]:
        """A file that cannot be read is reported, and the others still load."""
        sizes, done = [file.stat().st_size if file.is_file() else 0 for file in files], 0
        for file, size in zip(files, sizes, strict=True):
            rejected = self.counts.rejected
            name, before = "standard input" if file == STDIN else str(file), self.read
            try:
                with naming(name), nullcontext(sys.stdin.buffer) if file == STDIN else file.open("rb") as stream:
                    for table in open_tables(file, stream, self._mapping):
                        for number, event in enumerate(self.from_table(name, table)):
                            if size and not number % 10_000 and not stream.closed:
                                on_progress(done + stream.tell(), sum(sizes))
                            yield event
                    if self.read == before and self.counts.rejected > rejected:
                        raise MileageError("no row could be used")
            except MileageError as error:
                taken = f" (the {counted(self.read - before, 'point')} before that were taken)" * (self.read > before)
                say(f"Error: {error}{taken}")
                self.failed_inputs += 1
            done += size

    def from_table(self, name: str, table: Table) -> Iterator[Event]:
        reading, reasons, in_scope = Reading(table, self._mapping, self._zone), Counter[str](), self._range
        for line in (reading.describe(), *(f"warning: {warning}" for warning in reading.warnings)):
            if line not in self._said:  # a folder's files are mostly alike
                self._said.add(line)
                say(f"{name}: {line}")

        def on_bad_row(place: str, error: BadPoint) -> None:
            self.counts.rejected += 1
            reasons[error.reason] += 1
            if self._strict or reasons.total() <= LISTED_ROWS:
                say(f"{name}, {place}: {error}")

        for event in reading.events(on_bad_row):
            self.read += 1
            if event[3].time_ms in in_scope:
                yield event
            else:
                self.counts.out_of_scope += 1
        if reasons.total() > LISTED_ROWS and not self._strict:
            by_reason = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common())
            say(f"{name}: {counted(reasons.total(), 'bad row')} in all ({by_reason}); --strict lists them all")

    def conclude(self, done: str) -> None:
        notes = {
            f"{self.counts.repeated:,} already stored": self.counts.repeated,
            f"{self.counts.out_of_scope:,} outside --from and --until": self.counts.out_of_scope,
            f"{self.counts.rejected:,} rejected": self.counts.rejected,
            f"{counted(self.failed_inputs, 'input')} not read to the end": self.failed_inputs,
        }
        print("; ".join([done, *(note for note, count in notes.items() if count)]) + ".")
        if self.failed_inputs or self.status == FAILED or (self._strict and self.counts.rejected):
            raise typer.Exit(1)

"""From paths to tables."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

from mileage.core.errors import MileageError
from mileage.core.messages import COMMA, Message, joined
from mileage.inputs.columns import looks_like_header
from mileage.inputs.files.allowance import Allowance
from mileage.inputs.files.delimited import open_delimited, read_lines
from mileage.inputs.files.freematics import is_freematics, open_freematics
from mileage.inputs.files.no_header import NoHeader
from mileage.inputs.files.other_files import refuse_by_ending
from mileage.inputs.files.seeking import seekable
from mileage.inputs.files.table import HEADER_WITHIN, IsHeader, Table
from mileage.inputs.files.track_names import TrackNames
from mileage.inputs.mapping import Mapping
from mileage.inputs.words import located

STDIN = Path("-")
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "csv"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson", ".geojson", ".rec"), "json"),
    **dict.fromkeys((".nmea", ".nma"), "nmea"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".gpx": "gpx",
    ".kml": "kml",
    ".kmz": "kmz",
    ".tcx": "tcx",
    ".pb": "gtfs",
}

_upload: ContextVar[Path | None] = ContextVar("upload", default=None)


def find_files(paths: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Give the files to read, with each folder's in order of name, and those in folders that are of no known format."""
    found: list[Path] = []
    passed_over: list[Path] = []
    for path in paths:
        if path != STDIN and path.is_dir():
            for file in _visible_files(path):
                if _suffix(file) in FORMATS:
                    found.append(file)
                else:
                    passed_over.append(file)
        elif path == STDIN or path.exists():
            found.append(path)
        else:
            raise MileageError(Message("there is no file or folder {path}", path=path))
    if not found:
        message = Message("no file there ends in {formats}, with or without .gz", formats=joined(FORMATS, COMMA))
        raise MileageError(message)
    return found, passed_over


def open_tables(path: Path, stream: IO[bytes], mapping: Mapping, is_header: IsHeader | None = None) -> Iterator[Table]:
    """Give the tables in a stream, whose format is the mapping's or else follows from `path`.

    A workbook has one for each sheet. Read each to its end before asking for the next. By default, the header is the
    first row that names the columns of points.
    """
    allowance = Allowance()
    for table in _tables(path, stream, mapping, is_header, allowance):
        yield table._replace(rows=allowance.charging(table.rows, len(table.header)), allowance=allowance)


def _visible_files(folder: Path) -> Iterator[Path]:
    """Leave out hidden files and folders, and the lock files of open workbooks."""
    for file in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
        if file.is_file() and not is_hidden:
            yield file


def _tables(
    path: Path, stream: IO[bytes], mapping: Mapping, is_header: IsHeader | None, allowance: Allowance
) -> Iterator[Table]:
    if path.suffix.lower() == ".gz":
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=stream))
    if not mapping.format:
        refuse_by_ending(_suffix(path))
    is_header = is_header or partial(looks_like_header, mapping=mapping)
    names = TrackNames("" if path == STDIN else path.name, mapping.vehicle_name)
    match mapping.format or FORMATS.get(_suffix(path)):  # each reader's library is slow to import
        case "xlsx":
            from mileage.inputs.files.workbook import open_workbook

            with seekable(stream) as file:
                yield from open_workbook(file, is_header, mapping.columns, allowance)
        case "json":
            from mileage.inputs.files.json_records import open_json

            yield open_json(stream, mapping, allowance)
        case "gpx":
            from mileage.inputs.files.gpx import open_gpx

            yield open_gpx(stream, mapping.encoding, names)
        case "kml":
            from mileage.inputs.files.kml import open_kml

            yield open_kml(stream, mapping.encoding, names)
        case "kmz":
            from mileage.inputs.files.kml import open_kmz

            with seekable(stream) as file:
                yield open_kmz(file, mapping.encoding, names)
        case "tcx":
            from mileage.inputs.files.tcx import open_tcx

            yield open_tcx(stream, mapping.encoding, names)
        case "nmea":
            from mileage.inputs.files.nmea import open_nmea

            # Receivers put binary messages between the sentences, and every byte is a character in Latin-1.
            yield open_nmea(read_lines(stream, mapping.encoding or "latin-1", allowance), names)
        case "parquet":
            from mileage.inputs.files.parquet import open_parquet

            with seekable(stream) as file:
                yield open_parquet(file, mapping.columns, allowance)
        case "gtfs":
            from mileage.inputs.files.gtfs import MAX_FEED_BYTES, open_feed

            yield open_feed(stream.read(MAX_FEED_BYTES + 1))
        case _:
            yield _open_text(read_lines(stream, mapping.encoding, allowance), is_header, mapping)


def _open_text(lines: Iterator[str], is_header: IsHeader, mapping: Mapping) -> Table:
    top = list(islice(lines, HEADER_WITHIN))
    try:
        return open_delimited(chain(top, lines), is_header, mapping.separator, mapping.columns)
    except NoHeader:
        if is_freematics(top):
            return open_freematics(top, chain(top, lines))
        if any(re.search(r"\$[A-Z]{2}(RMC|GGA),", line) for line in top):
            message = Message(
                "it holds NMEA sentences: give --format nmea", on_web='it holds NMEA sentences: set "Format" to nmea'
            )
            raise MileageError(message) from None
        raise


def shown_name(path: Path) -> str:
    """Give what messages call a file: its path as it was given, or for an upload only its name."""
    if path == STDIN:
        return Message("standard input")
    return path.name if path == _upload.get() else str(path)


@contextmanager
def as_upload(path: Path) -> Iterator[None]:
    """Within this block and this thread, the file is shown without its folder, which means nothing to its sender."""
    token = _upload.set(path)
    try:
        yield
    finally:
        _upload.reset(token)


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Turn any failure to read into an error that names the input."""
    try:
        yield
    except UnicodeError as error:
        encoding = getattr(error, "encoding", Message("the given encoding"))
        message = Message(
            "{name} is not text in {encoding}: give --encoding, such as gb18030 or utf-16",
            on_web='{name} is not text in {encoding}: give its "Encoding", such as gb18030 or utf-16',
            name=name,
            encoding=encoding,
        )
        raise MileageError(message) from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise MileageError(Message("{name} is not a whole gzip file: {error}", name=name, error=error)) from None
    except OSError as error:
        message = Message("{name} cannot be read: {cause}", name=name, cause=error.strerror or error)
        raise MileageError(message) from None
    except MileageError as error:
        raise MileageError(located(name, error.message)) from None


def _suffix(path: Path) -> str:
    """Give `.csv` for both `a.csv` and `A.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix

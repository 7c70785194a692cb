"""From a path to a table."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from mileage.errors import MileageError
from mileage.sources.columns import looks_like_header
from mileage.sources.files.delimited import open_delimited, read_lines
from mileage.sources.files.table import Table
from mileage.sources.mapping import Mapping


def open_table(path: Path, stream: IO[bytes], mapping: Mapping) -> Table:
    if path.suffix.lower() == ".gz":
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=stream))
    is_header = partial(looks_like_header, mapping=mapping)
    return open_delimited(read_lines(stream, mapping.encoding), is_header, mapping.separator, mapping.columns)


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Turn any failure to read into an error that names the input."""
    try:
        yield
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "the given encoding")
        raise MileageError(f"{name} is not text in {encoding}: give --encoding, such as gb18030 or utf-16") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise MileageError(f"{name} is not a whole gzip file: {error}") from None
    except OSError as error:
        raise MileageError(f"{name} cannot be read: {error.strerror or error}") from None
    except MileageError as error:
        raise MileageError(f"{name}: {error}") from None

"""Giving a listing a page at a time.

A listing is in the order of its rows' keys. A cursor is the key of a page's last row, written as text, and the next
page starts after that key. So no page works out the pages before it, and a row that arrives late shifts none.

A listing whose rows are cheap to pass over is paged by a plain count of rows instead.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from mileage.core.errors import MileageError
from mileage.core.messages import Message

BAD_CURSOR = Message("the cursor is not one that an earlier page gave")
MAX_INSTANT_MS = 1 << 42
"""In the year 2109, which is later than any point."""

T = TypeVar("T")
Key = tuple[Any, ...]
"""Texts, and whole numbers that are not negative."""
PartReader = Callable[[str], int | str]
"""One of `text`, `number` and `instant_ms`."""


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: list[T]
    next: int | str | None
    """Where the next page starts, as a count of rows or as a cursor. None after the last page."""


class Start(NamedTuple):
    """Where a page starts: after the row with this key, or else after this many rows."""

    after: Key | None = None
    skipped_rows: int = 0


def by_key(keyed_rows: Iterable[tuple[Key, T]], limit: int, skipped_rows: int = 0) -> Page[T]:
    """Take a page from rows that come in order, each with its key. One more is read, to see whether a page follows."""
    taken = list(islice(keyed_rows, skipped_rows, skipped_rows + limit + 1))
    rows = [row for _, row in taken[:limit]]
    if len(taken) <= limit:
        return Page(rows, None)
    last_key, _ = taken[limit - 1]
    return Page(rows, write_cursor(last_key))


def by_count(rows: Iterable[T], limit: int, offset: int) -> Page[T]:
    """Take a page from rows that start at `offset`. They must go one beyond `limit` if the listing does."""
    taken = list(islice(rows, limit + 1))
    if len(taken) <= limit:
        return Page(taken, None)
    return Page(taken[:limit], offset + limit)


def read_offset(offset: int | str, *readers: PartReader) -> Start:
    """Read an `offset`, which is a count of rows or a cursor."""
    if isinstance(offset, int):
        return Start(skipped_rows=offset)
    return Start(after=read_cursor(offset, *readers))


def write_cursor(key: Key) -> str:
    """Write a key so that it needs no escaping in a URL. Texts are in hexadecimal: `("van", 12)` is `76616e-12`."""
    parts = [part.encode().hex() if isinstance(part, str) else str(part) for part in key]
    return "-".join(parts)


def read_cursor(cursor: str, *readers: PartReader) -> Key:
    """Read a key back, with one reader for each of its parts. A cursor that does not fit them is refused."""
    try:
        return tuple(read(part) for read, part in zip(readers, cursor.split("-"), strict=True))
    except ValueError:
        raise MileageError(BAD_CURSOR) from None


def looks_like_a_cursor(offset: str) -> bool:
    """Whether an `offset` is a key of several parts, which no count of rows can be taken for."""
    return re.fullmatch(r"[0-9a-f]+(-[0-9a-f]*)+", offset) is not None


def text(part: str) -> str:
    return bytes.fromhex(part).decode()


def number(part: str) -> int:
    if not re.fullmatch(r"[0-9]{1,19}", part):
        raise ValueError(part)
    return int(part)


def instant_ms(part: str) -> int:
    time_ms = number(part)
    if time_ms > MAX_INSTANT_MS:
        raise ValueError(part)
    return time_ms

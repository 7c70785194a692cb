"""Rows from any database that SQLAlchemy can reach: all of them first, and then those past a watermark."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from mileage.core import clock
from mileage.core.database_url import check_usable, for_pymysql
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.point import EARLIEST_MS, LATEST_MS
from mileage.inputs.columns import lay_out
from mileage.inputs.files.table import Rows, Table
from mileage.inputs.mapping import Mapping
from mileage.inputs.times import EPOCH_UNITS_PER_MS
from mileage.inputs.words import Numbering

DEFAULT_OVERLAP = timedelta(days=3)
"""Without a watermark: terminals upload what they stored offline for up to this long."""
ID_OVERLAP = 1000
TIME_OVERLAP = timedelta(minutes=5)
"""With one: a transaction that was still open during the last run commits below the mark."""
_AS_QUERIED = {"preset": "none"}
"""A query may have converted a known program's units, so no preset is picked by its columns' names."""
_THAT = Message("that")


class SqlSource:
    """A query that can be run again for what is new.

    `watermark` names a column that rises as rows are added. Without one, the points' own time is used. Each run starts
    `overlap` before the highest value that the last run saw.
    """

    def __init__(self, url: str, query: str, watermark: str | None, overlap: timedelta | None) -> None:
        self._engine = engine_for(url)
        self.name = name_of(self._engine)
        self._query = query.strip().rstrip(";")
        self._column = watermark
        if overlap is None:
            overlap = TIME_OVERLAP if watermark else DEFAULT_OVERLAP
        self._overlap = overlap
        self._highest: Any = None

    def job(self, *settings: object) -> str:
        """Give a digest that is the same for every run that may carry on from this one."""
        return hashlib.sha256(repr((self.name, self._query, self._column, settings)).encode()).hexdigest()

    @contextmanager
    def table(self, mapping: Mapping, mark: str | None) -> Iterator[Table]:
        """Give the rows from a little before `mark`, which an earlier run's `mark()` gave. None gives them all."""
        rows = sa.select(sa.text("*")).select_from(as_table(self._query))
        try:
            with connect(self._engine) as connection:
                header = list(connection.execute(rows.where(sa.false())).keys())
                index = self._index(header, mapping)
                column: sa.ColumnClause[Any] = sa.column(header[index])
                if mark:
                    self._highest = _decoded(mark)
                    rows = rows.where(sa.or_(column >= self._less_overlap(self._highest), column.is_(None)))
                result = connection.execute(rows.order_by(column), execution_options={"yield_per": 5000})
                yield Table(Message("SQL rows"), header, self._watched(result, index), Numbering.ROW, _AS_QUERIED)
        except DBAPIError as error:
            message = Message("the query failed: {cause}", cause=" ".join(str(error.orig).split())[:300])
            raise MileageError(message) from None
        finally:
            self._engine.dispose()

    def mark(self) -> str | None:
        """Give the highest value that has been read, as a text to store for the next run."""
        highest = self._highest
        if isinstance(highest, datetime):
            return json.dumps({"time": highest.isoformat()})
        return None if highest is None else json.dumps(highest)

    def _index(self, header: list[str], mapping: Mapping) -> int:
        """Give the index of the column by which the rows are ordered."""
        if self._column is None:
            indexes = lay_out(header, mapping).indexes
            return indexes.get("date", indexes["time"])
        for index, name in enumerate(header):
            if name.lower() == self._column.lower():
                return index
        message = Message(
            "the query gives no column {column!r} for --watermark, only {columns}",
            column=self._column,
            columns=", ".join(header),
        )
        raise MileageError(message)

    def _watched(self, result: sa.Result[Any], index: int) -> Rows:
        """Give the rows, and move the mark along with them."""
        # A clock years ahead would move the mark past every row to come. No zone is over a day ahead of ours.
        horizon = datetime.fromtimestamp(clock.now_s()) + timedelta(days=1)
        for number, row in enumerate(result, 1):
            value = int(row[index]) if isinstance(row[index], Decimal) else row[index]
            if isinstance(value, date) and not isinstance(value, datetime):
                value = datetime.combine(value, datetime.min.time())
            if value is not None and not self._is_after(value, horizon):
                self._highest = value
            yield number, row

    def _is_after(self, value: Any, horizon: datetime) -> bool:
        if isinstance(value, datetime):
            return value.replace(tzinfo=None) > horizon
        if isinstance(value, str):
            return _date_of(value) > horizon.date()
        if self._column is not None:  # a watermark's number may be an id
            return False
        time_ms: float = value / (_units_per_ms(value) or 1)
        return time_ms > horizon.timestamp() * 1000

    def _less_overlap(self, highest: Any) -> Any:
        """Give the value from which to read again, in the column's own type."""
        if isinstance(highest, datetime):
            return highest - self._overlap
        if isinstance(highest, str):  # whole days, since the rest of the text may be spelled in many ways
            return str(_date_of(highest) - timedelta(days=self._overlap.days + 1))
        per_ms = _units_per_ms(highest)
        if not per_ms and self._column is None:
            raise MileageError(Message("the time column holds numbers that are not epoch times: give --watermark"))
        overlap = self._overlap / timedelta(milliseconds=1) * per_ms
        least_overlap = ID_OVERLAP if self._column else 0
        return highest - max(overlap, least_overlap)


def engine_for(url: str, what: str = _THAT) -> sa.Engine:
    """Make an engine for another program's database. A refusal calls the URL `what`, and does not repeat it."""
    try:
        return sa.create_engine(_understood(url), hide_parameters=True)
    except (ArgumentError, ValueError):
        message = Message("{what} is not a SQLAlchemy URL, such as mysql+pymysql://user:password@host/name", what=what)
        raise MileageError(message) from None
    except ImportError as error:
        raise MileageError(Message("the driver for that URL is missing: pip install {name}", name=error.name)) from None


def name_of(engine: sa.Engine) -> str:
    """Give its URL, with no login."""
    url = engine.url
    return str(sa.URL.create(url.drivername, None, None, url.host, url.port, url.database))


def connect(engine: sa.Engine) -> sa.Connection:
    """Connect to a database that must exist already."""
    path = engine.url.database if engine.name == "sqlite" and "uri" not in engine.url.query else None
    if path and path != ":memory:" and not os.path.exists(path):  # SQLite would make an empty one
        raise MileageError(Message("there is no file {path!r}", path=path))
    try:
        return engine.connect()
    except TypeError as error:  # how a driver refuses an option that it does not know
        message = Message("the driver refuses an option of that URL ({error}): take it out", error=error)
        raise MileageError(message) from None


def as_table(query: str) -> sa.TextClause:
    """Wrap a user's query, so that it can be selected from. Its colons stay as they are, and bind no parameters."""
    return sa.text("(" + query.replace(":", r"\:") + "\n) source_rows")


def _understood(text: str) -> sa.URL:
    """A URL for the driver that we ship gets the same options as our own database's."""
    url = sa.make_url(text)
    if url.drivername.endswith("+pymysql"):
        url = for_pymysql(url, Message("the URL")).set(drivername=url.drivername)
        check_usable(url)
    return url


def _units_per_ms(number: float) -> float:
    """Give the unit in which the number can be a time since 1970, or 0 if there is none."""
    for per_ms in EPOCH_UNITS_PER_MS:
        if EARLIEST_MS <= number / per_ms < LATEST_MS:
            return per_ms
    return 0


def _date_of(text: str) -> date:
    try:
        return datetime.strptime(text[:10], "%Y-%m-%d").date()
    except ValueError:
        message = Message("{text!r} does not sort by time: give --watermark a rising id or time", text=text[:40])
        raise MileageError(message) from None


def _decoded(mark: str) -> Any:
    value = json.loads(mark)
    return datetime.fromisoformat(value["time"]) if isinstance(value, dict) else value

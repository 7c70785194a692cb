"""The user's tachograph database, read through the queries in the user's file."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import ValidationError, convert
from sqlalchemy.exc import DBAPIError, OperationalError

from mileage.core.calendar import zone_named
from mileage.core.errors import Busy, Invalid, MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from mileage.db import faults
from mileage.events.tachograph import rows
from mileage.events.tachograph.plan import Part
from mileage.inputs import sql
from mileage.inputs.documents.master_data import MAX_ROWS, MasterData
from mileage.inputs.documents.packages import by_field

DEFAULT_QUERIES = Path(__file__).with_name("queries.sql")
DOWNLOADS_AGAIN = 10
"""An update reads so many downloads again, since one of them may have been half written during the last run."""
_MASTER_DATA = {"organisations": "Organisations", "vehicles": "Vehicles", "drivers": "Drivers", "cards": "Cards"}
"""The name of the query for each field of `MasterData`."""
_RENAMED_COLUMNS = {"valid_from": "from", "valid_until": "until"}
_NAME_LINE = re.compile(r"(?im)^[ \t]*--[ \t]*name[ \t]*:[ \t]*(\w+)[ \t]*$")
_FINAL_SEMICOLON = re.compile(r";(\s|--.*)*\Z")
_LATEST_S = 1 << 33
"""In the year 2242. A later time is cut to this, so that it has a date."""

Key = int | str | None
"""The id of a row or of a download, as `rows.as_key` gives it."""


class RowFilter(NamedTuple):
    """Which rows of a period to read. With no `since_ms`, that is all of them.

    An update reads the rows from `download` on, if that is set. Other rows, it reads from `since_ms` on.
    """

    from_ms: int | None
    until_ms: int | None
    download: Key = None
    since_ms: int | None = None


class Source:
    """It raises `Busy` while the database is away, and `MileageError` for a wrong query. Close it after use."""

    def __init__(self, settings: Settings) -> None:
        if settings.tachograph_database_url is None:
            raise MileageError(
                Message("TACHOGRAPH_DATABASE_URL is not set: give it the SQLAlchemy URL of the tachograph database")
            )
        self.zone = zone_named(settings.tachograph_timezone)
        self._path = settings.tachograph_queries_file or DEFAULT_QUERIES
        self._queries = _read_queries(self._path)
        self._columns = dict[str, dict[str, sa.ColumnClause[Any]]]()
        self._engine = sql.engine_for(settings.tachograph_database_url.get_secret_value(), "TACHOGRAPH_DATABASE_URL")
        self.name = sql.name_of(self._engine)

    def close(self) -> None:
        self._engine.dispose()

    def has_query(self, name: str) -> bool:
        return name.lower() in self._queries

    def query(self, name: str) -> str:
        """Give the SQL that the user's file has under this name."""
        if not self.has_query(name):
            message = Message(
                "{path} has no query under `-- name: {name}`: add one, or leave out its family",
                path=self._path,
                name=name,
            )
            raise MileageError(message)
        return self._queries[name.lower()]

    def check(self, part: Part) -> None:
        """Refuse a query whose rows would be misread, or passed over in silence."""
        columns = self._columns_of(part.table)
        needed = "id", "occurred_at", *rows.NEEDED.get(part.family, ())
        if missing := [name for name in needed if name not in columns]:
            message = Message(
                "the query {table} gives no column {missing}: `AS {missing}` names one",
                table=part.table,
                missing=missing[0],
            )
            raise MileageError(message)
        if not columns.keys() & {"vin", "plate", "card_number"}:
            raise MileageError(
                Message("the query {table} needs one of the columns vin, plate and card_number", table=part.table)
            )
        one_with_a_time = self._select(part.table).where(columns["occurred_at"].is_not(None)).limit(1)
        for row in self._rows(part.table, one_with_a_time):
            try:
                rows.as_time(row, "occurred_at", self.zone)
            except Invalid as error:
                raise MileageError(Message("in the query {table}, {error}", table=part.table, error=error)) from None

    def watermark(self, table: str) -> Key:
        """Give the download from which the next update will read, or None if the query gives no downloads."""
        download = self._columns_of(table).get("download")
        if download is None:
            return None
        query = self._select(table, download).where(download.is_not(None)).distinct().order_by(download.desc())
        newest = self._rows(table, query.limit(DOWNLOADS_AGAIN))
        return rows.as_key(newest[-1]["download"]) if newest else None

    def read(self, table: str, wanted: RowFilter, after: Key, limit: int) -> list[rows.Row]:
        """Give up to `limit` rows in order of id, from the one after the id `after`.

        It may give a few rows beyond the wanted times. Times are compared by whole days with a day to spare, since a
        database may hold them as text in any zone.
        """
        columns = self._columns_of(table)
        row_id = columns["id"]
        start = columns["occurred_at"]
        end = sa.func.coalesce(columns["ended_at"], start) if "ended_at" in columns else start
        download = columns.get("download")

        query = self._select(table).where(row_id.is_not(None) if after is None else row_id > after)
        if wanted.from_ms is not None:
            query = query.where(end >= _utc_date(wanted.from_ms, plus_days=-1))
        if wanted.until_ms is not None:
            query = query.where(start < _utc_date(wanted.until_ms, plus_days=2))
        if wanted.since_ms is not None:
            is_recent = end >= _utc_date(wanted.since_ms, plus_days=-1)
            if download is not None and wanted.download is not None:
                query = query.where((download >= wanted.download) | (download.is_(None) & is_recent))
            else:
                query = query.where(is_recent)
        return self._rows(table, query.order_by(row_id).limit(limit))

    def has_downloads(self, table: str) -> bool:
        return "download" in self._columns_of(table)

    def master_data(self) -> MasterData:
        """Read those of the four queries of master data that the file has."""
        found = {field: self._master_rows(name) for field, name in _MASTER_DATA.items()}
        # A vehicle whose VIN is empty is passed over, but a query with no such column is refused below.
        found["vehicles"] = [row for row in found["vehicles"] if "vin" not in row or row["vin"]]
        for row in found["organisations"]:
            row["parent"] = row.get("parent") or ""  # None would leave an earlier parent standing
        try:
            return convert(found, MasterData)
        except ValidationError as error:
            raise MileageError(
                Message("the queries of master data do not fit: {error}", error=by_field(error))
            ) from None

    def _master_rows(self, name: str) -> list[rows.Row]:
        """It reads one row more than is allowed, so that too many are refused and not cut off."""
        if not self.has_query(name):
            return []
        found = list[rows.Row]()
        for row in self._rows(name, self._select(name).limit(MAX_ROWS + 1)):
            found.append({_RENAMED_COLUMNS.get(column, column): rows.as_text(value) for column, value in row.items()})
        return found

    def _select(self, name: str, what: Any = None) -> sa.Select[*tuple[Any, ...]]:
        return sa.select(sa.text("*") if what is None else what).select_from(sql.as_table(self.query(name)))

    def _columns_of(self, name: str) -> dict[str, sa.ColumnClause[Any]]:
        """The query's columns, by their names in lower case."""
        if name not in self._columns:
            with self._connected(name) as connection:
                header = connection.execute(self._select(name).where(sa.false())).keys()
            self._columns[name] = {each.lower(): sa.column(each) for each in header}
        return self._columns[name]

    def _rows(self, name: str, query: sa.Select[*tuple[Any, ...]]) -> list[rows.Row]:
        with self._connected(name) as connection:
            result = connection.execute(query)
            header = [each.lower() for each in result.keys()]  # noqa: SIM118
            return [dict(zip(header, row, strict=True)) for row in result]

    @contextmanager
    def _connected(self, name: str) -> Iterator[sa.Connection]:
        """Connect for the query of that name, and turn the database's errors into ours."""
        has_connected = False
        try:
            with sql.connect(self._engine) as connection:
                has_connected = True
                yield connection
        except DBAPIError as error:
            cause = faults.describe(error)
            if has_connected:
                message = Message(
                    "the tachograph database {database} refuses the query {query} ({cause})",
                    database=self.name,
                    query=name,
                    cause=cause,
                )
            else:
                message = Message(
                    "the tachograph database {database} cannot be reached ({cause})", database=self.name, cause=cause
                )
            is_unreachable = not has_connected and isinstance(error, OperationalError)
            if is_unreachable or faults.is_passing(error):
                raise Busy(message) from None
            raise MileageError(message) from None


def _read_queries(path: Path) -> dict[str, str]:
    """Give the SQL below each line `-- name: X` of the file, by that name in lower case."""
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise MileageError(
            Message("TACHOGRAPH_QUERIES_FILE cannot be read as UTF-8 text: {error}", error=error)
        ) from None
    _preamble, *names_and_queries = _NAME_LINE.split(text)
    names = names_and_queries[::2]
    queries = names_and_queries[1::2]
    counts = Counter(name.lower() for name in names)
    found = dict[str, str]()
    for name, query in zip(names, queries, strict=True):
        if counts[name.lower()] > 1:
            message = Message(
                "{path} has two queries under `-- name: {name}`: join them with UNION ALL", path=path, name=name
            )
            raise MileageError(message)
        found[name.lower()] = _FINAL_SEMICOLON.sub("", query.strip())
    return found


def _utc_date(time_ms: int, plus_days: int) -> date:
    seconds = max(0, min(time_ms // 1000, _LATEST_S))
    return datetime.fromtimestamp(seconds, UTC).date() + timedelta(days=plus_days)

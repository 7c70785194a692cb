"""The user's tachograph database, read through the queries in the user's file."""

import re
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
from mileage.core.settings import Settings
from mileage.db import faults
from mileage.events.tachograph import rows
from mileage.events.tachograph.plan import Part
from mileage.inputs import sql
from mileage.inputs.documents.master_data import MAX_ROWS, MasterData
from mileage.inputs.documents.packages import by_field

DEFAULT_QUERIES = Path(__file__).with_name("queries.sql")
DOWNLOADS_AGAIN = 10
"""One that was still being written during the last run may lie below the watermark."""
_MASTER_DATA = {"organisations": "Organisations", "vehicles": "Vehicles", "drivers": "Drivers", "cards": "Cards"}
_PERIOD = {"valid_from": "from", "valid_until": "until"}

Key = int | str | None


class RowFilter(NamedTuple):
    """Which rows to read. Those of a download go by `download`, if it is set, and others by `since_ms`."""

    from_ms: int | None
    until_ms: int | None
    download: Key
    since_ms: int | None


class Source:
    def __init__(self, settings: Settings) -> None:
        if settings.tachograph_database_url is None:
            raise MileageError(
                "TACHOGRAPH_DATABASE_URL is not set: give it the SQLAlchemy URL of the tachograph database"
            )
        self.zone, self._path = (
            zone_named(settings.tachograph_timezone),
            settings.tachograph_queries_file or DEFAULT_QUERIES,
        )
        self._queries, self._columns = _read_queries(self._path), dict[str, dict[str, sa.ColumnClause[Any]]]()
        self._engine = sql.engine_for(settings.tachograph_database_url.get_secret_value(), "TACHOGRAPH_DATABASE_URL")
        self.name = sql.name_of(self._engine)

    def close(self) -> None:
        self._engine.dispose()

    def query(self, name: str) -> str:
        if name.lower() not in self._queries:
            raise MileageError(f"{self._path} has no query under `-- name: {name}`: add one, or leave out its family")
        return self._queries[name.lower()]

    def check(self, part: Part) -> None:
        """Refuse a query whose rows would be misread, or passed over in silence."""
        columns = self._columns_of(part.table)
        needed = "id", "occurred_at", *rows.NEEDED.get(part.family, ())
        if missing := [name for name in needed if name not in columns]:
            raise MileageError(f"the query {part.table} gives no column {missing[0]}: `AS {missing[0]}` names one")
        if not columns.keys() & {"vin", "plate", "card_number"}:
            raise MileageError(f"the query {part.table} needs one of the columns vin, plate and card_number")
        for row in self._rows(part.table, self._select(part.table).where(columns["occurred_at"].is_not(None)).limit(1)):
            try:
                rows.as_time(row, "occurred_at", self.zone)
            except Invalid as error:
                raise MileageError(f"in the query {part.table}, {error}") from None

    def watermark(self, table: str) -> Key:
        """The download from which the next update will read, unless the query names none."""
        if (download := self._columns_of(table).get("download")) is None:
            return None
        query = self._select(table, download).where(download.is_not(None)).distinct().order_by(download.desc())
        newest = self._rows(table, query.limit(DOWNLOADS_AGAIN))
        return rows.as_key(newest[-1]["download"]) if newest else None

    def read(self, table: str, wanted: RowFilter, after: Key, limit: int) -> list[rows.Row]:
        """In order of id. Times are compared by whole days, since a database may hold them as text in any zone."""
        columns = self._columns_of(table)
        start, key, download = columns["occurred_at"], columns["id"], columns.get("download")
        end = sa.func.coalesce(columns["ended_at"], start) if "ended_at" in columns else start
        conditions = [key.is_not(None) if after is None else key > after]
        conditions += [] if wanted.from_ms is None else [end >= _day(wanted.from_ms, -1)]
        conditions += [] if wanted.until_ms is None else [start < _day(wanted.until_ms, 2)]
        if wanted.since_ms is not None:
            recent = end >= _day(wanted.since_ms, -1)
            if download is not None and wanted.download is not None:
                recent = (download >= wanted.download) | (download.is_(None) & recent)
            conditions.append(recent)
        return self._rows(table, self._select(table).where(*conditions).order_by(key).limit(limit))

    def has_downloads(self, table: str) -> bool:
        return "download" in self._columns_of(table)

    def master_data(self) -> MasterData:
        """Of the four queries, those that the file has."""
        found = {}
        for field, name in _MASTER_DATA.items():
            some = self._rows(name, self._select(name).limit(MAX_ROWS + 1)) if name.lower() in self._queries else []
            found[field] = [{_PERIOD.get(key, key): rows.as_text(value) for key, value in row.items()} for row in some]
        found["vehicles"] = [row for row in found["vehicles"] if row.get("vin", True)]
        for row in found["organisations"]:
            row["parent"] = row.get("parent") or ""
        try:
            return convert(found, MasterData)
        except ValidationError as error:
            raise MileageError(f"the queries of master data do not fit: {by_field(error)}") from None

    def _select(self, name: str, what: Any = None) -> sa.Select[*tuple[Any, ...]]:
        return sa.select(sa.text("*") if what is None else what).select_from(sql.as_table(self.query(name)))

    def _columns_of(self, name: str) -> dict[str, sa.ColumnClause[Any]]:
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
        what = "cannot be reached"
        try:
            with sql.connect(self._engine) as connection:
                what = f"refuses the query {name}"
                yield connection
        except DBAPIError as error:
            is_away = faults.is_passing(error) or (what == "cannot be reached" and isinstance(error, OperationalError))
            fault = f"the tachograph database {self.name} {what} ({faults.describe(error)})"
            raise (Busy if is_away else MileageError)(fault) from None


def _read_queries(path: Path) -> dict[str, str]:
    try:
        _, *pieces = re.split(r"(?im)^[ \t]*--[ \t]*name[ \t]*:[ \t]*(\w+)[ \t]*$", path.read_text("utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise MileageError(f"TACHOGRAPH_QUERIES_FILE cannot be read as UTF-8 text: {error}") from None
    names = [name.lower() for name in pieces[::2]]
    if repeated := [name for name in pieces[::2] if names.count(name.lower()) > 1]:
        raise MileageError(f"{path} has two queries under `-- name: {repeated[0]}`: join them with UNION ALL")
    return {name: re.sub(r";(\s|--.*)*\Z", "", text.strip()) for name, text in zip(names, pieces[1::2], strict=True)}


def _day(time_ms: int, days: int) -> date:
    return datetime.fromtimestamp(max(0, min(time_ms // 1000, 1 << 33)), UTC).date() + timedelta(days)

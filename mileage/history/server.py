"""The time-series server, over HTTP. All that differs between TDengine and QuestDB is here."""

import re
from typing import Any

from mileage.core.errors import MileageError
from mileage.core.http_server import Server, cause_in
from mileage.core.settings import Settings

_QUESTDB_TABLES = (
    """raw_frames (_ts TIMESTAMP_NS, protocol SYMBOL, sender SYMBOL INDEX, received_ms LONG, first_ms LONG,
    last_ms LONG, seq LONG, size LONG, parse_status SYMBOL, encoding SYMBOL, payload VARCHAR, parsed VARCHAR)
    TIMESTAMP(_ts) PARTITION BY DAY WAL DEDUP UPSERT KEYS(_ts, protocol, sender)""",
    """vehicle_locations (_ts TIMESTAMP_NS, protocol SYMBOL, vin SYMBOL, fixed BOOLEAN, longitude DOUBLE,
    latitude DOUBLE, speed_kmh DOUBLE, direction LONG, mileage_km DOUBLE)
    TIMESTAMP(_ts) PARTITION BY DAY WAL DEDUP UPSERT KEYS(_ts, protocol, vin)""",
)
_QUESTDB_BAD_LINE = "failed to parse line protocol"
_QUESTDB_BAD_TABLE = re.compile("cast error from protocol type|creating new (columns|tables) is disabled")
"""It begins these like a bad line, though the table would refuse every line."""
_TDENGINE_BAD_LINE = {
    0x0203: "Invalid value in client",
    0x021B: "Syntax error in Line",
    0x0224: "Value out of range",
    0x060B: "Timestamp data out of range",
    0x263D: "Tags length exceeds max length",
    0x263E: "Row length exceeds max length",
    0x2642: "Invalid binary/nchar column",
    0x2653: "Value too long for column/tag",
    0x3002: "Invalid data format",
    0x3004: "Not the same type",
}
"""It answers 500 to these as to its own faults. The message starts with the code, and its words vary by release."""
_TDENGINE_COLUMNS = {
    "raw_frames": {
        "NCHAR": ("protocol", "sender"),
        "BIGINT": ("received_ms", "first_ms", "last_ms", "seq", "size"),
        "VARCHAR": ("parse_status", "encoding", "payload", "parsed"),
    },
    "vehicle_locations": {
        "NCHAR": ("protocol", "vin"),
        "BOOL": ("fixed",),
        "BIGINT": ("direction",),
        "DOUBLE": ("longitude", "latitude", "speed_kmh", "mileage_km"),
    },
}
"""By table and type, as it makes them from our lines."""


class Refused(MileageError):
    """At least one of the lines will never be taken."""


class HistoryServer(Server):
    def __init__(self, settings: Settings) -> None:
        if settings.history_url is None:
            raise MileageError("no raw frames are kept, since HISTORY_URL is not set: see docs/history.md")
        super().__init__("HISTORY_URL", settings.history_url, settings.history_ca_file)
        self._is_tdengine, self._database = settings.history_server == "tdengine", settings.history_database

    def prepare(self) -> None:
        """TDengine makes its tables from the lines. QuestDB would too, but without dropping repeats."""
        if self._is_tdengine:
            self._tdengine("", f"CREATE DATABASE IF NOT EXISTS {self._database} PRECISION 'ns'")
            known = "SELECT `precision` FROM information_schema.ins_databases WHERE name = '{}'"
            if self._tdengine("", known.format(self._database)) != [["ns"]]:
                raise MileageError(f"the database {self._database} must have PRECISION 'ns': set HISTORY_DATABASE")
        for table in () if self._is_tdengine else _QUESTDB_TABLES:
            self.query(f"CREATE TABLE IF NOT EXISTS {table}")

    def check(self) -> str:
        self._tdengine("", "SELECT SERVER_VERSION()") if self._is_tdengine else self.query("SELECT 1")
        return f"{'TDengine' if self._is_tdengine else 'QuestDB'} at {self.address}"

    def write(self, lines: list[str]) -> None:
        """Some may be stored although it raises."""
        path, options = ("influxdb/v1/write", {"db": self._database}) if self._is_tdengine else ("write", {})
        reply = self.send("POST", path, params=options, content="\n".join(lines) + "\n")  # both default to nanoseconds
        if reply.is_error and _QUESTDB_BAD_TABLE.search(reply.text):
            raise MileageError(f"{self.address} answered {cause_in(reply)}: mend the table, or rename it")
        if reply.is_error and _is_about_a_line(reply.text):
            if self._is_tdengine and len(lines) == 1:
                self._check_columns(table=lines[0].partition(",")[0])
            raise Refused(cause_in(reply))
        self.accepted(reply)

    def query(self, sql: str) -> list[list[Any]]:
        if self._is_tdengine:
            return self._tdengine(f"/{self._database}", sql)
        return list(self.json(self.send("GET", "exec", params={"query": sql})).get("dataset", ()))

    def _check_columns(self, table: str) -> None:
        """TDengine answers a column of another type as it does a bad line, but then no line would be taken."""
        wanted = {column: kind for kind, columns in _TDENGINE_COLUMNS[table].items() for column in columns}
        answer = self.json(self.send("POST", "rest/sql", content=f"DESCRIBE {self._database}.{table}"))
        for column, *described in answer.get("data") or ():  # none while the table is still to be made
            if column in wanted and (kind := described[0].replace("BINARY", "VARCHAR")) != wanted[column]:
                raise MileageError(
                    f"the column {table}.{column} is {kind}, and must be {wanted[column]}: "
                    "drop the table, or set HISTORY_DATABASE to another database"
                )

    def _tdengine(self, path: str, sql: str) -> list[list[Any]]:
        answer = self.json(self.send("POST", f"rest/sql{path}", content=sql))
        if answer.get("code"):  # its status is 200 even then
            raise MileageError(f"{self.address} answered {answer.get('desc')!r}: check HISTORY_URL and HISTORY_SERVER")
        return list(answer.get("data", ()))


def _is_about_a_line(answer: str) -> bool:
    if _QUESTDB_BAD_LINE in answer:
        return True
    return any(f"[{code:#x}]" in answer or words in answer for code, words in _TDENGINE_BAD_LINE.items())

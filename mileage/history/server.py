"""The time-series server, over HTTP. All that differs between TDengine and QuestDB is here."""

import re
from typing import Any

from mileage.core.errors import MileageError
from mileage.core.http_server import Server, cause_in
from mileage.core.messages import Message, verbatim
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
"""QuestDB begins these answers like that for a bad line, though the table would refuse every line."""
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
"""TDengine answers 500 to these, as to its own faults. The message starts with the code; its words vary by release."""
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
"""The columns that TDengine makes from our lines, by table and type."""


class Refused(MileageError):
    """At least one of the lines will never be taken."""


class HistoryServer(Server):
    def __init__(self, settings: Settings) -> None:
        if settings.history_url is None:
            raise MileageError(Message("no raw frames are kept, since HISTORY_URL is not set: see docs/history.md"))
        super().__init__("HISTORY_URL", settings.history_url, settings.history_ca_file)
        self._is_tdengine = settings.history_server == "tdengine"
        self._database = settings.history_database

    def prepare(self) -> None:
        """Create what is missing. TDengine makes its tables from the lines. QuestDB would too, but keeping repeats."""
        if self._is_tdengine:
            self._prepare_tdengine()
        else:
            for table in _QUESTDB_TABLES:
                self.query(f"CREATE TABLE IF NOT EXISTS {table}")

    def check(self) -> str:
        """Raise unless the server answers a query. Returns what it is, and where."""
        if self._is_tdengine:
            self._tdengine("", "SELECT SERVER_VERSION()")
            return f"TDengine at {self.address}"
        self.query("SELECT 1")
        return f"QuestDB at {self.address}"

    def write(self, lines: list[str]) -> None:
        """Store the lines. It raises `Refused` if the fault is a line's. Some may be stored although it raises."""
        content = "\n".join(lines) + "\n"  # both servers take the times as nanoseconds by default
        if self._is_tdengine:
            reply = self.send("POST", "influxdb/v1/write", params={"db": self._database}, content=content)
        else:
            reply = self.send("POST", "write", params={}, content=content)

        if reply.is_error and _QUESTDB_BAD_TABLE.search(reply.text):
            message = Message(
                "{address} answered {cause}: mend the table, or rename it", address=self.address, cause=cause_in(reply)
            )
            raise MileageError(message)
        if reply.is_error and _is_about_a_line(reply.text):
            if self._is_tdengine and len(lines) == 1:
                table, _, _ = lines[0].partition(",")
                self._check_columns(table)
            raise Refused(verbatim(cause_in(reply)))
        self.accepted(reply)

    def query(self, sql: str) -> list[list[Any]]:
        """Run one statement, and return its rows."""
        if self._is_tdengine:
            return self._tdengine(f"/{self._database}", sql)
        answer = self.json(self.send("GET", "exec", params={"query": sql}))
        return list(answer.get("dataset", ()))

    def _prepare_tdengine(self) -> None:
        self._tdengine("", f"CREATE DATABASE IF NOT EXISTS {self._database} PRECISION 'ns'")
        ask_precision = f"SELECT `precision` FROM information_schema.ins_databases WHERE name = '{self._database}'"
        if self._tdengine("", ask_precision) != [["ns"]]:
            message = Message(
                "the database {database} must have PRECISION 'ns': set HISTORY_DATABASE", database=self._database
            )
            raise MileageError(message)

    def _check_columns(self, table: str) -> None:
        """Raise if a column has another type. TDengine answers that as it does a bad line, but takes no line at all."""
        wanted_types: dict[str, str] = {}
        for column_type, columns in _TDENGINE_COLUMNS[table].items():
            wanted_types |= dict.fromkeys(columns, column_type)

        answer = self.json(self.send("POST", "rest/sql", content=f"DESCRIBE {self._database}.{table}"))
        for column, *description in answer.get("data") or ():  # none while the table is still to be made
            if column not in wanted_types:
                continue
            column_type = description[0].replace("BINARY", "VARCHAR")  # two names for one type
            if column_type != wanted_types[column]:
                message = Message(
                    "the column {table}.{column} is {column_type}, and must be {wanted_type}: drop the "
                    "table, or set HISTORY_DATABASE to another database",
                    table=table,
                    column=column,
                    column_type=column_type,
                    wanted_type=wanted_types[column],
                )
                raise MileageError(message)

    def _tdengine(self, path: str, sql: str) -> list[list[Any]]:
        """Run one statement on TDengine. `path` is a slash and a database, or empty for the server as a whole."""
        answer = self.json(self.send("POST", f"rest/sql{path}", content=sql))
        if answer.get("code"):  # its status is 200 even then
            message = Message(
                "{address} answered {cause!r}: check HISTORY_URL and HISTORY_SERVER",
                address=self.address,
                cause=answer.get("desc"),
            )
            raise MileageError(message)
        return list(answer.get("data", ()))


def _is_about_a_line(answer: str) -> bool:
    if _QUESTDB_BAD_LINE in answer:
        return True
    return any(f"[{code:#x}]" in answer or words in answer for code, words in _TDENGINE_BAD_LINE.items())

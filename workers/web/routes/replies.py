"""Replies that routes share."""

import io
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO, Any

import msgspec
from fastapi import Response
from fastapi.responses import StreamingResponse

from mileage.reports import export
from workers.web.routes.notices import Notices

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def as_page(rows: list[Any], limit: int, offset: int, notices: Notices) -> Response:
    return as_json({"items": rows[:limit], "next_offset": offset + limit if len(rows) > limit else None}, notices)


def as_file(name: str, form: str, columns: Sequence[str], rows: export.Rows, notices: Notices) -> Response:
    """Written out first, so that a slow client holds no connection and a failure is no short file."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    if form == "xlsx":
        export.write_xlsx(file, columns, rows)
    else:
        export.write_csv(text := io.TextIOWrapper(file, "utf-8-sig", newline=""), columns, rows)
        text.detach()
    headers = {"Content-Disposition": f'attachment; filename="{name}.{form}"'} | notices.as_header()
    return StreamingResponse(_blocks(file), headers=headers, media_type=XLSX if form == "xlsx" else "text/csv")


def as_json(
    content: object, notices: Notices | None = None, kind: str = "application/json", status: int = 200
) -> Response:
    if notices:
        content = msgspec.to_builtins(content) | notices.as_field()
    return Response(msgspec.json.encode(content), status, media_type=kind)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(1 << 16), b"")

"""Replies that routes share."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any
from urllib.parse import quote

import msgspec
from fastapi import Response
from fastapi.responses import JSONResponse, StreamingResponse

from mileage.core import abandonment
from mileage.core.wording import Language
from mileage.reports import export
from workers.web.models.fields import Error
from workers.web.routes.notices import Notices

MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "pdf": "application/pdf",
}
Responses = dict[int | str, dict[str, Any]]
_FILE = {"schema": {"type": "string", "format": "binary"}}
FILES: Responses = {200: {"content": {MEDIA_TYPES[form]: _FILE for form in ("csv", "xlsx")}}}
DOCUMENTS: Responses = {200: {"content": dict.fromkeys(MEDIA_TYPES.values(), _FILE)}}
ERRORS: Responses = {
    "4XX": {"model": Error, "description": "The request cannot be served as it is."},
    503: {"model": Error, "description": "A server cannot be used just now. Trying again is safe."},
}


class GeoJson(JSONResponse):
    media_type = "application/geo+json"


def schema_of(kind: object) -> Any:
    """Of a body that msgspec reads, with nothing left to refer to."""
    (whole,), parts = msgspec.json.schema_components([kind], ref_template="{name}")

    def filled(part: Any) -> Any:
        if isinstance(part, dict):
            return filled(parts[part["$ref"]]) if "$ref" in part else {key: filled(each) for key, each in part.items()}
        return list(map(filled, part)) if isinstance(part, list) else part

    return filled(whole)


def json_body(schema: object) -> dict[str, Any]:
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}


def as_page(
    rows: list[Any], limit: int, offset: int, notices: Notices, name: str = "items", **more: object
) -> Response:
    """`rows` has one more than the limit, if there is one."""
    return as_json({**more, name: rows[:limit], "next_offset": offset + limit if len(rows) > limit else None}, notices)


def as_file(
    title: str,
    about: Iterable[object],
    form: str,
    columns: Sequence[str],
    rows: export.Rows,
    notices: Notices,
    language: Language = Language.ENGLISH,
) -> Response:
    """Its name is the title, and then whatever of `about` is given."""

    def wanted_rows() -> export.Rows:
        for row in rows:
            abandonment.check()
            yield row

    def write(file: IO[bytes]) -> None:
        if form == "xlsx":
            export.write_xlsx(file, columns, wanted_rows(), language)
        else:
            export.write_csv(text := io.TextIOWrapper(file, "utf-8-sig", newline=""), columns, wanted_rows(), language)
            text.detach()

    return as_download("-".join([language.t(title), *map(str, filter(None, about))]), form, write, notices)


def as_download(name: str, form: str, write: Callable[[IO[bytes]], None], notices: Notices) -> Response:
    """Written out first, so that a slow client holds no connection and a failure is no short file."""
    write(file := tempfile.TemporaryFile())  # noqa: SIM115
    name = f"{export.file_name(name)}.{form}"
    disposition = f'attachment; filename="{name.encode("ascii", "replace").decode().replace("?", "_")}"'
    disposition += f"; filename*=UTF-8''{quote(name)}" * (not name.isascii())
    headers = {"Content-Disposition": disposition} | notices.as_header()
    return StreamingResponse(_blocks(file), headers=headers, media_type=MEDIA_TYPES[form])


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

"""Replies that routes share."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any
from urllib.parse import quote

import msgspec
from fastapi import Response
from fastapi.responses import JSONResponse, StreamingResponse

from mileage.core import abandonment, paging
from mileage.core.wording import Language
from mileage.reports import export
from mileage.reports.daily import Selection
from workers.web import readers
from workers.web.models.fields import Error
from workers.web.routes.notices import Notices

VEHICLES_IN_A_NAME = 3
BLOCK_BYTES = 1 << 16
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
    """Names the media type in the OpenAPI document. The reply itself comes from `as_json`."""

    media_type = "application/geo+json"


def schema_of(kind: object) -> Any:
    """Give the JSON schema of a body that msgspec reads, with each reference replaced by what it refers to."""
    (whole,), components = msgspec.json.schema_components([kind], ref_template="{name}")

    def inlined(part: Any) -> Any:
        if isinstance(part, list):
            return [inlined(each) for each in part]
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return inlined(components[part["$ref"]])
        return {key: inlined(each) for key, each in part.items()}

    return inlined(whole)


def json_body(schema: object) -> dict[str, Any]:
    """Describe a body in the OpenAPI document, for a route that reads the body itself."""
    return {"requestBody": {"content": {"application/json": {"schema": schema}}}}


def as_page(page: paging.Page[Any], notices: Notices, name: str = "items", **other_fields: object) -> Response:
    """Reply with a page's rows under `name`, and with `next_offset`."""
    return as_json({**other_fields, name: page.rows, "next_offset": page.next}, notices)


def named_vehicles(selection: Selection, typed: Sequence[str]) -> Sequence[str]:
    """Give the first few vehicles that a query named, for a file's name. Those of a group are not named."""
    return (selection.vehicles or ())[: min(VEHICLES_IN_A_NAME, len(typed))]


def as_file(
    title: str,
    about: Iterable[object],
    form: str,
    columns: Sequence[str],
    rows: export.Rows,
    notices: Notices,
    language: Language = Language.ENGLISH,
) -> Response:
    """Reply with rows as CSV or xlsx. The file's name is the title, and then whatever of `about` is given."""

    def rows_while_wanted() -> export.Rows:
        for row in rows:
            abandonment.check()
            yield row

    def write(file: IO[bytes]) -> None:
        if form == "xlsx":
            export.write_xlsx(file, columns, rows_while_wanted(), language)
        else:
            text = io.TextIOWrapper(file, "utf-8-sig", newline="")
            export.write_csv(text, columns, rows_while_wanted(), language)
            text.detach()  # or it would close the file

    name_parts = [language.word_for(title)] + [str(part) for part in about if part]
    return as_download("-".join(name_parts), form, write, notices)


def as_download(name: str, form: str, write: Callable[[IO[bytes]], None], notices: Notices) -> Response:
    """Reply with the file that `write` makes.

    It is written out first, so that a slow client holds no connection and a failure is no short file.
    """
    file = tempfile.TemporaryFile()  # noqa: SIM115 (`_blocks` closes it)
    write(file)
    headers = {"Content-Disposition": _attachment(f"{export.file_name(name)}.{form}")} | notices.as_header()
    return StreamingResponse(_blocks(file), headers=headers, media_type=MEDIA_TYPES[form])


def as_json(
    content: object, notices: Notices | None = None, kind: str = "application/json", status: int = 200
) -> Response:
    """Reply with JSON, which has the field `notice` if there are any. Every message in it is worded for its reader."""
    if notices:
        content = readers.as_builtins(content) | notices.as_field()
    return Response(readers.encoded(content), status, media_type=kind)


def _attachment(file_name: str) -> str:
    """A name that is not ASCII is given twice: with `_` for each other character, and in full."""
    ascii_name = file_name.encode("ascii", "replace").decode().replace("?", "_")
    disposition = f'attachment; filename="{ascii_name}"'
    if not file_name.isascii():
        disposition += f"; filename*=UTF-8''{quote(file_name)}"
    return disposition


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(BLOCK_BYTES):
            yield block

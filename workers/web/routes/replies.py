"""Replies that routes share."""

from typing import Any

import msgspec
from fastapi import Response

from workers.web.routes.notices import Notices


def as_page(rows: list[Any], limit: int, offset: int, notices: Notices) -> Response:
    return as_json({"items": rows[:limit], "next_offset": offset + limit if len(rows) > limit else None}, notices)


def as_json(
    content: object, notices: Notices | None = None, kind: str = "application/json", status: int = 200
) -> Response:
    if notices:
        content = msgspec.to_builtins(content) | notices.as_field()
    return Response(msgspec.json.encode(content), status, media_type=kind)

"""Replies that routes share."""

from typing import Any

import msgspec
from fastapi import Response


def as_page(rows: list[Any], limit: int, offset: int) -> Response:
    return as_json({"items": rows[:limit], "next_offset": offset + limit if len(rows) > limit else None})


def as_json(content: object, kind: str = "application/json") -> Response:
    return Response(msgspec.json.encode(content), media_type=kind)

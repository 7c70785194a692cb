"""The reply that tells a client what went wrong."""

import logging

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from redis import RedisError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException

from mileage.core.errors import BadRows, Busy, Conflict, Invalid, LaterRelease, MileageError, NotFound
from mileage.core.http_server import Away
from mileage.core.messages import Message
from mileage.db import faults
from workers.web import guard, readers, validation
from workers.web.access import STATIC
from workers.web.refusals import message_of
from workers.web.routes.notices import notices_of
from workers.web.routes.replies import as_json

EXPLAINED = (MileageError, HTTPException, RequestValidationError, SQLAlchemyError, RedisError)
_STATUSES: dict[type, int] = {NotFound: 404, Conflict: 409, Invalid: 422, LaterRelease: 503, Busy: 503, Away: 503}

log = logging.getLogger(__name__)


def explained(request: Request, error: Exception) -> Response:
    """Give the reply for one of the `EXPLAINED` errors. Any other is raised again."""
    match error:
        case RequestValidationError():
            return _about_invalid_input(error)
        case HTTPException():
            return _about_refusal(request, error)
        case RedisError():
            log.error("Redis cannot be used: %s", faults.describe(error))
            return _as_error(Message("Redis cannot be used just now"), 503)
        case SQLAlchemyError():
            log.error("The database cannot be used: %s", faults.describe(error))
            return _as_error(Message("the database cannot be used just now"), 503)
        case BadRows():
            rows = [{"index": index, "error": fault} for index, fault in error.rows]
            return as_json({"error": error.message, "rows": rows}, status=422)
        case MileageError():
            return as_json({"error": error.message}, notices_of(request), status=_STATUSES.get(type(error), 400))
        case _:
            raise error


def _about_invalid_input(error: RequestValidationError) -> Response:
    unknown = [str(fault["loc"][-1]) for fault in error.errors() if fault["type"] == "extra_forbidden"]
    if unknown:
        return _as_error(Message("there is no parameter {name!r}: /docs lists them", name=min(unknown)[:40]), 400)
    return _as_error(validation.described(error.errors(), readers.current().language), 422)


def _about_refusal(request: Request, error: HTTPException) -> Response:
    if error.status_code == 401 and guard.wants_the_page(request):
        return HTMLResponse((STATIC / "index.html").read_bytes(), 401, error.headers)
    reply = _as_error(message_of(error), error.status_code)
    reply.headers.update(error.headers or {})
    return reply


def _as_error(message: Message, status: int) -> Response:
    return as_json({"error": message}, status=status)

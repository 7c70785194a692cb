"""The reply that tells a client what went wrong."""

import logging

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from redis import RedisError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException

from mileage.core.errors import BadRows, Busy, Conflict, Invalid, LaterRelease, MileageError, NotFound
from mileage.core.http_server import Away
from mileage.db import faults
from workers.web import guard
from workers.web.access import STATIC
from workers.web.routes.notices import notices_of

EXPLAINED = (MileageError, HTTPException, RequestValidationError, SQLAlchemyError, RedisError)
_STATUSES: dict[type, int] = {NotFound: 404, Conflict: 409, Invalid: 422, LaterRelease: 503, Busy: 503, Away: 503}

log = logging.getLogger(__name__)


def explained(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        if unknown := [each["loc"][-1] for each in error.errors() if each["type"] == "extra_forbidden"]:
            return JSONResponse(
                {"error": f"there is no parameter {min(map(str, unknown))[:40]!r}: /docs lists them"}, 400
            )
        found = ((".".join(map(str, each["loc"][1:] or each["loc"])), each["msg"]) for each in error.errors())
        return JSONResponse({"error": "; ".join(f"{field}: {fault}" for field, fault in found)}, 422)
    if isinstance(error, HTTPException):
        if error.status_code == 401 and guard.wants_the_page(request):
            return HTMLResponse((STATIC / "index.html").read_bytes(), 401, error.headers)
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, SQLAlchemyError | RedisError):
        server = "Redis" if isinstance(error, RedisError) else "the database"
        log.error("%s cannot be used: %s", server.capitalize(), faults.describe(error))
        return JSONResponse({"error": f"{server} cannot be used just now"}, 503)
    if isinstance(error, BadRows):
        return JSONResponse({"error": str(error), "rows": [{"index": n, "error": why} for n, why in error.rows]}, 422)
    reply = {"error": str(error)} | notices_of(request).as_field()
    return JSONResponse(reply, _STATUSES.get(type(error), 400))

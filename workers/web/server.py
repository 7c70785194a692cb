"""Putting the web app together, and running it."""

import logging
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from redis import RedisError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException

from mileage import upkeep
from mileage.acquisition.tachograph import importing, runs
from mileage.derived import job_settling
from mileage.errors import BadRows, Busy, Conflict, Invalid, LaterRelease, MileageError, NotFound
from mileage.http_server import Away
from mileage.store import faults, job_progress, news
from mileage.store.database import snapshot
from mileage.store.store import Store
from mileage.wording import CHINESE
from workers.monitoring.metrics import WebMetrics
from workers.web import guard
from workers.web.body_limit import BodyLimit
from workers.web.routes import (
    acquisition,
    billing,
    changes,
    corrections,
    days,
    events,
    evidence,
    fleet,
    jobs,
    month_end,
    points,
    register,
    session,
    speed_map,
    timeline,
    uploads,
)
from workers.web.routes.notices import notices_of
from workers.web.routes.parameters import Stored
from workers.web.routes.replies import ERRORS

ROUTES = (
    fleet,
    days,
    evidence,
    timeline,
    jobs,
    register,
    changes,
    points,
    uploads,
    corrections,
    billing,
    month_end,
    acquisition,
    events,
    speed_map,
    session,
)
UPKEEP_EVERY_S = 60
_STATUSES: dict[type, int] = {NotFound: 404, Conflict: 409, Invalid: 422, LaterRelease: 503, Busy: 503, Away: 503}

log = logging.getLogger(__name__)


def create_app(store: Store) -> FastAPI:
    # FastAPI's own docs pages load their scripts from a CDN, so the pages have one of their own.
    app = FastAPI(title="mileage", version="1", docs_url=None, redoc_url=None)
    app.state.store, metrics, headers = store, WebMetrics(), guard.headers(store.settings)
    app.add_middleware(BodyLimit)
    app.add_middleware(GZipMiddleware, compresslevel=1)

    @app.middleware("http")
    async def guarded(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        began = time.monotonic()
        try:
            refusal = await run_in_threadpool(guard.refusal, request, store)
        except SQLAlchemyError as error:
            refusal = _explained(request, error)
        response = refusal or await proceed(request)
        response.headers.update(headers)
        route = getattr(request.scope.get("route"), "path", "")
        metrics.seconds.labels(route or "other", response.status_code).observe(time.monotonic() - began)
        return response

    @app.get("/healthz", include_in_schema=False)
    def healthz() -> Response:
        return PlainTextResponse("ok\n")

    @app.get("/readyz", include_in_schema=False)
    def readyz() -> Response:
        with snapshot(store.engine):
            return PlainTextResponse("ok\n")

    @app.get("/metrics", include_in_schema=False)
    def prometheus(_: Stored) -> Response:
        with suppress(SQLAlchemyError, MileageError), snapshot(store.engine) as connection:
            metrics.jobs_due.set(job_progress.count_due(connection))
            metrics.unpublished.set(news.unpublished(connection) if store.settings.publishes_changes() else 0)
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/chinese.json", include_in_schema=False)
    def chinese() -> Response:
        return FileResponse(CHINESE)

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return RedirectResponse("./#/api")

    for kind in (MileageError, HTTPException, RequestValidationError, SQLAlchemyError, RedisError):
        app.add_exception_handler(kind, _explained)
    for routes in ROUTES:
        app.include_router(routes.router, responses=ERRORS)
    app.mount("/", StaticFiles(directory=guard.STATIC, html=True))
    return app


def run(store: Store, address: str, port: int) -> None:
    broker = store.settings.celery_broker_url
    if not store.settings.redis_host and (broker is None or broker.get_secret_value().startswith("memory:")):
        threading.Thread(target=_tend, args=(store,), daemon=True).start()
    uvicorn.run(create_app(store), host=address, port=port, log_config=None, access_log=False)


def _tend(store: Store) -> None:
    """With no Redis there are no workers, and nobody else would do the upkeep or the tachograph updates."""
    while True:
        try:
            while upkeep.tend(store, int(time.time()), upkeep.Tended()):
                time.sleep(0.01)
            job_settling.settle(store, job_settling.WORKER)
            for number in runs.due(store, int(time.time() * 1000)):
                importing.finish(store, number)
        except Exception as error:
            log.warning("Upkeep failed, and will be tried again: %s", faults.describe(error))
        time.sleep(UPKEEP_EVERY_S)


def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        if unknown := [each["loc"][-1] for each in error.errors() if each["type"] == "extra_forbidden"]:
            return JSONResponse(
                {"error": f"there is no parameter {min(map(str, unknown))[:40]!r}: /docs lists them"}, 400
            )
        found = ((".".join(map(str, each["loc"][1:] or each["loc"])), each["msg"]) for each in error.errors())
        return JSONResponse({"error": "; ".join(f"{field}: {fault}" for field, fault in found)}, 422)
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, SQLAlchemyError | RedisError):
        server = "Redis" if isinstance(error, RedisError) else "the database"
        log.error("%s cannot be used: %s", server.capitalize(), faults.describe(error))
        return JSONResponse({"error": f"{server} cannot be used just now"}, 503)
    if isinstance(error, BadRows):
        return JSONResponse({"error": str(error), "rows": [{"index": n, "error": why} for n, why in error.rows]}, 422)
    reply = {"error": str(error)} | notices_of(request).as_field()
    return JSONResponse(reply, _STATUSES.get(type(error), 400))

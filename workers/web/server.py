"""Putting the web app together, and running it."""

import threading
from typing import Any

import uvicorn
from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.staticfiles import StaticFiles

from mileage.core import abandonment
from mileage.days.store import Store
from workers.monitoring.metrics import WebMetrics
from workers.tasks import periodic
from workers.web import failures, service
from workers.web.access import STATIC, Directory
from workers.web.connections import TimedConnection
from workers.web.gate import Gate
from workers.web.reserve import Reserve
from workers.web.routes import (
    acquisition,
    billing,
    changes,
    corrections,
    days,
    events,
    evidence,
    findings,
    fleet,
    issuer,
    jobs,
    month_end,
    points,
    register,
    sending,
    session,
    speed_map,
    terminals,
    timeline,
    uploads,
)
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
    issuer,
    findings,
    month_end,
    sending,
    acquisition,
    events,
    speed_map,
    terminals,
    session,
    service,
)
UVICORN_OPTIONS: dict[str, Any] = {"http": TimedConnection, "ws": "none", "log_config": None, "access_log": False}


def create_app(store: Store) -> FastAPI:
    """The API and the pages, on this store."""
    # FastAPI's own docs pages load their scripts from a CDN, so the pages have one of their own.
    app = FastAPI(title="mileage", version="1", docs_url=None, redoc_url=None)
    app.state.store = store
    app.state.metrics = WebMetrics()
    app.state.health_checks = Reserve(store)
    abandonment.check_before_each_query(store.engine)
    directory = Directory(routes.router for routes in ROUTES)
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(Gate, store=store, directory=directory, metrics=app.state.metrics)
    for kind in failures.EXPLAINED:
        app.add_exception_handler(kind, failures.explained)
    for routes in ROUTES:
        app.include_router(routes.router, responses=ERRORS)
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app


def run(store: Store, address: str, port: int) -> None:
    """Serve until the process is stopped. If there can be no workers, it does the periodic jobs too."""
    if not periodic.may_have_workers(store.settings):
        threading.Thread(target=periodic.run_without_workers, args=(store,), daemon=True).start()
    uvicorn.run(create_app(store), host=address, port=port, **UVICORN_OPTIONS)

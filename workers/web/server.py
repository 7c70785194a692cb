"""Putting the web app together, and running it."""

import logging
import threading
import time
from typing import Any

import uvicorn
from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.staticfiles import StaticFiles

from mileage.core import abandonment, clock
from mileage.days import upkeep
from mileage.days.store import Store
from mileage.db import faults
from mileage.events.tachograph import importing, runs
from mileage.jobs import job_updates
from workers.monitoring.metrics import WebMetrics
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
    fleet,
    jobs,
    month_end,
    points,
    register,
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
    month_end,
    acquisition,
    events,
    speed_map,
    terminals,
    session,
    service,
)
UPKEEP_EVERY_S = 60
UVICORN_OPTIONS: dict[str, Any] = {"http": TimedConnection, "ws": "none", "log_config": None, "access_log": False}

log = logging.getLogger(__name__)


def create_app(store: Store) -> FastAPI:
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
    broker = store.settings.celery_broker_url
    if not store.settings.redis_host and (broker is None or broker.get_secret_value().startswith("memory:")):
        threading.Thread(target=_tend, args=(store,), daemon=True).start()
    uvicorn.run(create_app(store), host=address, port=port, **UVICORN_OPTIONS)


def _tend(store: Store) -> None:
    """With no Redis there are no workers, and nobody else would do the upkeep or the tachograph updates."""
    while True:
        try:
            done = upkeep.UpkeepProgress()
            while upkeep.run_round(store, clock.now_s(), done):
                time.sleep(0.01)
            job_updates.update_due(store, job_updates.WORKER)
            for number in runs.due(store, clock.now_ms()):
                importing.finish(store, number)
        except Exception as error:
            log.warning("Upkeep failed, and will be tried again: %s", faults.describe(error))
        time.sleep(UPKEEP_EVERY_S)

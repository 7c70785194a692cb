"""What is no part of the API: health, metrics, the pages' Chinese, and the way to the reference."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy.exc import SQLAlchemyError

from mileage.accounts.roles import Role
from mileage.changes import news
from mileage.core import wording
from mileage.core.errors import MileageError
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.findings import listing
from mileage.findings.finding import FindingKind
from mileage.jobs import job_progress
from workers.monitoring.metrics import OpenFindings
from workers.web.access import needs, needs_no_token
from workers.web.routes.parameters import Stored
from workers.web.routes.replies import as_json

router = APIRouter(include_in_schema=False)


@router.get("/healthz")
@needs_no_token
async def healthz() -> Response:
    return PlainTextResponse("ok\n")


@router.get("/readyz")
@needs_no_token
async def readyz(request: Request) -> Response:
    await request.app.state.health_checks.run(_reach_database)
    return PlainTextResponse("ok\n")


@router.get("/metrics")
@needs(Role.METRICS)
def prometheus(store: Stored, request: Request) -> Response:
    metrics = request.app.state.metrics
    findings = dict[FindingKind, int]()
    with suppress(SQLAlchemyError, MileageError), snapshot(store.engine) as connection:
        metrics.jobs_due.set(job_progress.count_due(connection))
        metrics.unpublished.set(news.unpublished(connection) if store.settings.publishes_changes() else 0)
        findings = listing.open_counts(connection)
    text = generate_latest(metrics.registry) + generate_latest(OpenFindings(lambda: findings))
    return Response(text, media_type=CONTENT_TYPE_LATEST)


@router.get("/chinese.json")
@needs_no_token
def chinese() -> Response:
    return as_json(wording.chinese()._asdict())


@router.get("/docs")
@needs(Role.READ)
def docs() -> Response:
    return RedirectResponse("./#/api")


def _reach_database(store: Store) -> None:
    with snapshot(store.engine):
        pass

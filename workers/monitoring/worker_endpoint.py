"""One metrics and health endpoint for a worker and all of its child processes."""

import logging
import os
import shutil
import tempfile

from celery import signals
from prometheus_client import CollectorRegistry, multiprocess, values
from sqlalchemy.exc import SQLAlchemyError

from mileage.core.errors import MileageError
from mileage.db.database import connect
from mileage.findings import listing
from mileage.findings.finding import FindingKind
from workers import runtime
from workers.monitoring import checks, endpoint
from workers.monitoring.metrics import OpenFindings

FOLDER = "PROMETHEUS_MULTIPROC_DIR"
SCRAPE_TIMEOUTS_S = {"connect_timeout": "2", "read_timeout": "2"}
"""A MySQL that hangs must not outlast the scrape."""

log = logging.getLogger(__name__)


@signals.celeryd_init.connect
def _share_metrics(**_: object) -> None:
    os.environ[FOLDER] = tempfile.mkdtemp(prefix="mileage-metrics-")
    values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]  # it was chosen at import


@signals.worker_ready.connect
def _serve(**_: object) -> None:
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(OpenFindings(_count_findings))
    try:
        endpoint.serve(runtime.settings(), "worker", registry, _unready)
    except MileageError as error:
        log.critical("%s", error)
        raise SystemExit(1) from None


@signals.worker_shutdown.connect
def _remove_metrics_folder(**_: object) -> None:
    if folder := os.environ.get(FOLDER):
        shutil.rmtree(folder, ignore_errors=True)


def _count_findings() -> dict[FindingKind, int]:
    """It keeps no connection, since this process forks the others."""
    url = runtime.settings().database_url()
    if url.get_backend_name() != "sqlite":
        url = url.update_query_dict(SCRAPE_TIMEOUTS_S)
    engine = connect(url)
    try:
        with engine.connect() as connection:
            return listing.open_counts(connection)
    except (SQLAlchemyError, MileageError):
        return {}
    finally:
        engine.dispose()


def _unready() -> str | None:
    return checks.trouble(runtime.settings(), checks.database, checks.writable_state, checks.writable_broker)

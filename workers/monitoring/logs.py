"""Log lines as text or JSON, each with the task and shard that it is about."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from mileage.settings import Settings

_about: ContextVar[tuple[tuple[str, object], ...]] = ContextVar("about", default=())
_CHATTY = ("celery.worker.strategy", "celery.app.trace", "celery.beat", "alembic", "tornado.access", "httpx")


@contextmanager
def about(**fields: object) -> Iterator[None]:
    token = _about.set(tuple(fields.items()))
    try:
        yield
    finally:
        _about.reset(token)


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields, message = dict(_about.get()), super().format(record)
        if self._as_json:
            line = {"time": time, "level": record.levelname, "logger": record.name, **fields, "message": message}
            return json.dumps(line, ensure_ascii=False)
        return " ".join([time, record.levelname, *(f"{name}={value}" for name, value in fields.items()), message])


def configure(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.mileage_log_format == "json"))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # Only ours: at debug level the libraries log payloads and addresses with their passwords.
    for name in ("mileage", "workers"):
        logging.getLogger(name).setLevel(settings.mileage_log_level.upper())
    for name in _CHATTY:
        logging.getLogger(name).setLevel(logging.WARNING)

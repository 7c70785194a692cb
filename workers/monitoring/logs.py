"""Log lines as text or JSON, each with the task and shard that it is about."""

import logging
from datetime import UTC, datetime

from structlog import contextvars, processors, stdlib
from structlog.typing import EventDict

from mileage.core.settings import Settings

about = contextvars.bound_contextvars

_CHATTY = ("celery.worker.strategy", "celery.app.trace", "celery.beat", "alembic", "tornado.access", "httpx")


def _fields(_: object, __: str, event: EventDict) -> EventDict:
    record = event["_record"]
    time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
    message = "\n".join(filter(None, (event["event"], event.get("exception"))))
    return {
        "time": time,
        "level": record.levelname,
        "logger": record.name,
        **contextvars.get_contextvars(),
        "message": message,
    }


def _as_text(_: object, __: str, fields: EventDict) -> str:
    words = [fields["time"], fields["level"]]
    for name, value in fields.items():
        if name not in ("time", "level", "logger", "message"):
            words.append(f"{name}={value}")
    words.append(fields["message"])
    return " ".join(words)


def configure(settings: Settings) -> None:
    render = processors.JSONRenderer(ensure_ascii=False) if settings.mileage_log_format == "json" else _as_text
    handler = logging.StreamHandler()
    handler.setFormatter(stdlib.ProcessorFormatter(processors=[processors.format_exc_info, _fields, render]))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # Only ours: at debug level the libraries log payloads and addresses with their passwords.
    for name in ("mileage", "workers"):
        logging.getLogger(name).setLevel(settings.mileage_log_level.upper())
    for name in _CHATTY:
        logging.getLogger(name).setLevel(logging.WARNING)

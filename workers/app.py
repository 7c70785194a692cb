"""The Celery app, and the only place where Celery is set up: `celery -A workers.app worker` needs nothing else."""

from typing import Any

from celery import Celery, signals
from kombu import Queue

from mileage.core.errors import MileageError
from mileage.core.settings import Settings
from workers import runtime
from workers.monitoring import logs
from workers.tasks.routing import ALL_QUEUES, PERIODIC_QUEUES, UPKEEP_QUEUE

RECORD, RECOMPUTE, UPKEEP = "mileage.record", "mileage.recompute", "mileage.upkeep"
TACHOGRAPH, TACHOGRAPH_DUE = "mileage.tachograph", "mileage.tachograph_due"
FOLLOW = "mileage.follow"
UPKEEP_EVERY_S, FOLLOW_EVERY_S = 60, 2
SOCKET_TIMEOUT_S = 5


def broker_url(settings: Settings) -> str:
    if settings.celery_broker_url:
        url = settings.celery_broker_url.get_secret_value()
        if "sentinel" in url.partition("://")[0].lower():
            raise MileageError(
                "CELERY_BROKER_URL names Redis Sentinel, which is not supported: "
                "give the primary's own redis:// address, or a proxy that follows it"
            )
        return url
    return settings.redis_url(settings.redis_database + 1)


def results_url(settings: Settings) -> str:
    """Results tell the bridge that a batch is stored. Under RabbitMQ they still go through Redis."""
    broker = broker_url(settings)
    if broker.startswith("memory:"):
        return "cache+memory://"
    return broker if broker.startswith("redis") else settings.redis_url(settings.redis_database + 1)


def configuration() -> dict[str, Any]:
    settings = runtime.settings()
    broker = broker_url(settings)
    transport: dict[str, Any] = {"read_timeout": SOCKET_TIMEOUT_S, "write_timeout": SOCKET_TIMEOUT_S}
    if broker.startswith("redis"):
        # kombu sets no timeouts itself. One priority step makes a queue one Redis list instead of four.
        transport = {"socket_timeout": SOCKET_TIMEOUT_S, "socket_connect_timeout": SOCKET_TIMEOUT_S}
        transport |= {"socket_keepalive": True, "priority_steps": [0]}
        transport["ack_emulation"] = False  # it copies each batch back to Redis, though the bridge owns redelivery
    elif broker.startswith("memory:"):
        transport = {"polling_interval": 0.005}
    every_s = {FOLLOW: FOLLOW_EVERY_S, UPKEEP: UPKEEP_EVERY_S}
    if settings.tachograph_database_url:
        every_s[TACHOGRAPH_DUE] = UPKEEP_EVERY_S
    return {
        "broker_url": broker,
        "broker_transport_options": transport,
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "broker_channel_error_retry": True,
        "result_backend": results_url(settings),
        "result_expires": 600,
        "result_backend_always_retry": False,
        "result_backend_transport_options": {"retry_policy": {"max_retries": 0}},
        "redis_socket_timeout": SOCKET_TIMEOUT_S,
        "redis_socket_connect_timeout": SOCKET_TIMEOUT_S,
        "task_serializer": "msgpack",
        "result_serializer": "msgpack",
        "accept_content": ["msgpack", "json"],  # events and remote control are JSON
        "task_queues": [Queue(name, routing_key=name) for name in ALL_QUEUES],
        "task_default_queue": UPKEEP_QUEUE,
        "task_routes": {task: {"queue": queue} for task, queue in PERIODIC_QUEUES.items()},
        "task_publish_retry": False,
        # With these two a worker holds no batch that it has not begun, so an idle worker can take it.
        "task_acks_late": True,
        "worker_prefetch_multiplier": 1,
        "worker_cancel_long_running_tasks_on_connection_loss": False,
        "worker_enable_prefetch_count_reduction": False,
        "worker_send_task_events": True,
        "worker_redirect_stdouts": False,
        "control_queue_exclusive": not broker.startswith("redis"),  # RabbitMQ refuses shared transient queues
        "event_queue_exclusive": not broker.startswith("redis"),
        "beat_scheduler": "workers.tasks.beat:Scheduler",
        "beat_schedule": {task: {"task": task, "schedule": seconds} for task, seconds in every_s.items()},
    }


app = Celery("mileage", include=["workers.tasks.definitions", "workers.monitoring.worker_endpoint"])
app.add_defaults(configuration)


@signals.setup_logging.connect
def _log_our_way(**_: object) -> None:
    logs.configure(runtime.settings())


def queue_depths(queues: list[str], celery: Celery = app) -> list[int]:
    """How many tasks wait in each queue."""
    with celery.connection_for_read() as connection:
        channel: Any = connection.ensure_connection(max_retries=0).default_channel
        return [channel.queue_declare(name, durable=True, auto_delete=False).message_count for name in queues]

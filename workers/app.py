"""The Celery app, and the only place where Celery is set up: `celery -A workers.app worker` needs nothing else."""

from typing import Any

from celery import Celery, signals
from kombu import Queue

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.settings import Settings
from workers import runtime
from workers.monitoring import logs
from workers.tasks import routing

RECORD = "mileage.record"
RECOMPUTE = "mileage.recompute"
SEND_NOTIFICATION = "mileage.send_notification"
MAIL = "mileage.mail"
TACHOGRAPH = "mileage.tachograph"
TACHOGRAPH_DUE = routing.TACHOGRAPH_DUE

SOCKET_TIMEOUT_S = 5


def broker_url(settings: Settings) -> str:
    """The one that the settings name, or else the Redis database after that of the state cache."""
    if settings.celery_broker_url:
        url = settings.celery_broker_url.get_secret_value()
        if "sentinel" in url.partition("://")[0].lower():
            message = Message(
                "CELERY_BROKER_URL names Redis Sentinel, which is not supported: give the primary's own "
                "redis:// address, or a proxy that follows it"
            )
            raise MileageError(message)
        return url
    return settings.redis_url(settings.redis_database + 1)


def results_url(settings: Settings) -> str:
    """Results tell the bridge that a batch is stored. Under RabbitMQ they still go through Redis."""
    broker = broker_url(settings)
    if broker.startswith("memory:"):
        return "cache+memory://"
    return broker if broker.startswith("redis") else settings.redis_url(settings.redis_database + 1)


def _transport_options(broker: str) -> dict[str, Any]:
    if broker.startswith("redis"):
        return {
            "socket_timeout": SOCKET_TIMEOUT_S,  # kombu sets no timeouts itself
            "socket_connect_timeout": SOCKET_TIMEOUT_S,
            "socket_keepalive": True,
            "priority_steps": [0],  # this makes a queue one Redis list instead of four
            "ack_emulation": False,  # it copies each batch back to Redis, though the bridge owns redelivery
        }
    if broker.startswith("memory:"):
        return {"polling_interval": 0.005}
    return {"read_timeout": SOCKET_TIMEOUT_S, "write_timeout": SOCKET_TIMEOUT_S}


def configuration() -> dict[str, Any]:
    """Celery's settings, from ours. Celery asks for them when it first needs one."""
    settings = runtime.settings()
    broker = broker_url(settings)
    return {
        "broker_url": broker,
        "broker_transport_options": _transport_options(broker),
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
        "task_queues": [Queue(name, routing_key=name) for name in routing.ALL_QUEUES],
        "task_default_queue": routing.UPKEEP_QUEUE,
        "task_routes": {task: {"queue": queue} for task, queue in routing.PERIODIC_QUEUES.items()},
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
        "beat_schedule": routing.beat_schedule(settings),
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

"""Every Prometheus metric. docs/monitoring.md lists them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import ClassVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from mileage.days.receipt import Receipt
from mileage.findings.finding import FindingKind

DEAD_LETTER_REASONS = (
    # The record could not be read.
    "corrupt",
    "oversized",
    "unmapped",
    "unknown_schema",
    "undecodable",
    # Its point is unusable.
    "bad_value",
    "bad_time",
    "clock_ahead",
    "no_identity",
    "bad_identity",
    "bad_source",
    # A worker refused it.
    "flood",
    "sealed",
    "bad_vehicle",
)
_SIZES = (10, 100, 1000, 10_000, 100_000)
_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 300)


class BridgeMetrics:
    def __init__(self, topics: Iterable[str]) -> None:
        registry = CollectorRegistry()
        self.registry = registry
        self.writes = Counter("vehicle_stat_writes", "Points in writes", ["topic", "status"], registry=registry)
        self.records = Counter("mileage_bridge_records", "Records read from Kafka", ["outcome"], registry=registry)
        self.dead_letters = Counter(
            "mileage_dead_letters", "Records and points set aside", ["reason"], registry=registry
        )
        self.resends = Counter("mileage_bridge_resends", "Batches sent again", registry=registry)
        self.rewinds = Counter("mileage_bridge_rewinds", "Times that the database had been restored", registry=registry)
        self.lag = Gauge("mileage_bridge_lag_records", "Records not yet committed", ["topic"], registry=registry)
        self.oldest = Gauge("mileage_bridge_oldest_uncommitted_seconds", "Since it was read", registry=registry)
        self.buffered = Gauge("mileage_bridge_buffered_points", "Points read and not yet stored", registry=registry)
        self.ready = Gauge("mileage_bridge_ready", "1 while /readyz answers 200", registry=registry)
        self.batch = Histogram("mileage_bridge_batch_points", "Points in a batch", buckets=_SIZES, registry=registry)
        self.lost = Counter("mileage_bridge_lost_records", "Left Kafka unread", ["topic", "cause"], registry=registry)
        self.repartitions = Counter(
            "mileage_bridge_repartitions", "Topics that grew", ["topic", "order"], registry=registry
        )
        # A counter's first rise is seen only if it began at 0.
        for reason in DEAD_LETTER_REASONS:
            self.dead_letters.labels(reason)
        for outcome in ("point", "ignored", "dead_letter"):
            self.records.labels(outcome)
        for topic in topics:
            for status in ("ok", "retry", "error"):
                self.writes.labels(topic, status)
            for cause in ("expired", "deleted"):
                self.lost.labels(topic, cause)
            for order in ("kept", "at_risk"):
                self.repartitions.labels(topic, order)


class GatewayMetrics:
    def __init__(self) -> None:
        registry = CollectorRegistry()
        self.registry = registry
        frames = Counter("vehicle_gateway_frames", "Frames received", ["protocol", "parse_status"], registry=registry)
        published = Counter(
            "vehicle_gateway_publish",
            "Records put on Kafka, or messages on NATS",
            ["topic", "status"],
            registry=registry,
        )
        self.frames = cache(frames.labels)
        self.published = cache(published.labels)
        self.connections = Gauge("vehicle_gateway_connections", "Open connections", registry=registry)
        self.closed = Counter("vehicle_gateway_closed", "Connections that ended", ["reason"], registry=registry)
        self.falling_back = Gauge("vehicle_gateway_falling_back", "1 while NATS is away", registry=registry)
        self.mqtt_dropped = Gauge(
            "vehicle_gateway_mqtt_dropped", "By the broker's own count", ["broker"], registry=registry
        )
        self.mqtt_sessions_lost = Counter(
            "vehicle_gateway_mqtt_sessions_lost", "Forgotten by the broker", registry=registry
        )


class SinkMetrics:
    WRITES: ClassVar = {"relay": "vehicle_bridge_kafka_writes", "history": "vehicle_history_writes"}

    def __init__(self, sink: str) -> None:
        registry = CollectorRegistry()
        self.registry = registry
        name = self.WRITES.get(sink, f"vehicle_{sink}_writes")
        self.writes = Counter(name, "Records that were read", ["topic", "status"], registry=registry).labels
        lag = Gauge("mileage_sink_lag", "Records or NATS messages not committed", ["sink"], registry=registry)
        ready = Gauge("mileage_sink_ready", "1 while /readyz answers 200", ["sink"], registry=registry)
        self.lag = lag.labels(sink)
        self.ready = ready.labels(sink)


class WebMetrics:
    def __init__(self) -> None:
        registry = CollectorRegistry()
        self.registry = registry
        self.seconds = Histogram(
            "mileage_web_seconds", "Requests", ["route", "status"], buckets=_SECONDS, registry=registry
        )
        self.jobs_due = Gauge("mileage_jobs_behind", "Vehicles whose jobs wait for a derivation", registry=registry)
        self.unpublished = Gauge("mileage_changes_unpublished", "Revisions not yet on the topic", registry=registry)


class OpenFindings(Collector):
    """`count` is called at each scrape. While the database is away it gives no kinds, and so there is no sample."""

    def __init__(self, count: Callable[[], Mapping[FindingKind, int]]) -> None:
        self._count = count

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauge = GaugeMetricFamily("mileage_findings_open", "Findings that need a person", labels=["kind"])
        for kind, count in self._count().items():
            gauge.add_metric([kind.value], count)
        yield gauge


class WorkerMetrics:
    """Each process writes its values to a file, and the parent adds them up."""

    def __init__(self) -> None:
        self.points = Counter("mileage_worker_points", "Points in stored batches", ["outcome"], registry=None)
        self.retries = Counter("mileage_worker_retries", "Tries that met a passing fault", registry=None)
        self.refolds = Counter("mileage_worker_refolds", "Days folded again for late points", registry=None)
        self.seconds = Histogram("mileage_worker_batch_seconds", "Time for a batch", buckets=_SECONDS, registry=None)

    def observe(self, receipt: Receipt, refused: int, seconds: float) -> None:
        self.points.labels("new").inc(receipt.new)
        self.points.labels("repeated").inc(receipt.repeated)
        self.points.labels("refused").inc(refused)
        self.refolds.inc(receipt.refolds)
        self.seconds.observe(seconds)


@cache
def worker_metrics() -> WorkerMetrics:
    return WorkerMetrics()

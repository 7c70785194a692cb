"""Every setting, read from the environment or `.env`. docs/settings.md lists them."""

import os
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from dotenv import dotenv_values
from pydantic import AfterValidator, Field, PrivateAttr, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from mileage.core.calendar import Calendar, zone_named
from mileage.core.database_url import for_pymysql
from mileage.core.errors import MileageError
from mileage.core.identity import GB32960, JT808, MQTT
from mileage.core.messages import OR, Message, joined
from mileage.core.rules import EstimateRules, Positive, SegmentRules, Thresholds

ENV_FILE = ".env"
MAX_SHARDS = 64
ANY_KAFKA_PROPERTY = "KAFKA_CONFIG_"
KAFKA_SECURITY = ("KAFKA_SECURITY_PROTOCOL", "KAFKA_SASL_", "KAFKA_SSL_")

Duration = Annotated[timedelta, Field(ge=timedelta(seconds=1))]
Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
TableName = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$", max_length=64)]  # \w{0,63} is slow to compile
Offset = Annotated[float, Field(ge=-12, le=14)]
Port = Annotated[int, Field(ge=1, le=65535)]
StopDuration = Annotated[timedelta, Field(ge=timedelta(seconds=30), le=timedelta(days=1))]
KeyPrefix = Annotated[str, AfterValidator(lambda prefix: prefix.removesuffix(":"))]


class Settings(BaseSettings):
    """Each field is the environment variable of the same name in upper case. Make one with `load_settings`."""

    model_config = SettingsConfigDict(
        env_file=ENV_FILE,
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        env_nested_delimiter="_",
        env_nested_max_split=1,
        extra="ignore",
        frozen=True,
        hide_input_in_errors=True,
    )

    # The database, and what it keeps
    mileage_database_url: SecretStr | None = None
    jt808_mileage_mysql_jdbc_url: SecretStr | None = None
    jt808_mileage_mysql_username: str | None = None
    jt808_mileage_mysql_password: SecretStr | None = None
    jt808_mileage_mysql_table: TableName = "vehicle_daily_mileage_jt808"
    jt808_mileage_mysql_initialize_schema: bool = True
    jt808_mileage_enabled: bool = True
    mileage_timezone: str = "Asia/Shanghai"
    mileage_track_retention: Annotated[timedelta, Field(ge=timedelta(days=1))] | None = None
    mileage_speed_map: bool = True
    mileage_trip_stop: StopDuration = timedelta(minutes=5)
    mileage_doubt_km: Annotated[int, Field(ge=0)] = 20
    mileage_doubt_share: Annotated[float, Field(ge=0, le=1)] = 0.01
    mileage_max_points_per_day: Annotated[int, Field(ge=1)] = 200_000

    # Kafka
    kafka_bootstrap_servers: str | None = None
    kafka_topic_jt808_event: Topic = "vehicle.event.jt808.v1"
    kafka_topic_dead_letter: Topic = "vehicle.dead-letter.v1"
    kafka_topic_enriched: Topic | None = None
    kafka_topic_changes: Topic = "mileage.change.v1"
    mileage_publish_changes: bool = True
    kafka_topic_prefix: Topic = "vehicle"
    mileage_topics_file: Path | None = None
    kafka_group_id: str = "vehicle-stat"
    kafka_topic_partitions: Annotated[int, Field(ge=1, le=1000)] = 12
    kafka_raw_retention: Annotated[timedelta, Field(ge=timedelta(hours=1))] | None = None
    schema_registry_url: SecretStr | None = None
    schema_registry_ca_file: str | None = None

    # Redis, for Celery's queues and the days' cached state
    redis_host: str | None = None
    redis_port: Port = 6379
    redis_username: str | None = None
    redis_password: SecretStr | None = None
    redis_database: Annotated[int, Field(ge=0)] = 50
    redis_tls: bool = False
    redis_tls_ca_file: str | None = None
    celery_broker_url: SecretStr | None = None
    jt808_mileage_state_store: Literal["redis", "memory"] | None = None
    jt808_mileage_redis_key_prefix: KeyPrefix = "vehicle:mileage:jt808:daily"
    jt808_mileage_redis_ttl: Duration = timedelta(days=3)

    # The processes
    mileage_shards: Annotated[int, Field(ge=1, le=MAX_SHARDS)] = 8
    mileage_buffer_points: Annotated[int, Field(ge=1000)] = 1_500_000
    mileage_task_deadline: Duration = timedelta(seconds=20)
    mileage_log_format: Literal["text", "json"] = "text"
    mileage_log_level: Literal["debug", "info", "warning", "error"] = "info"
    mileage_metrics_address: str = "127.0.0.1"
    mileage_metrics_port: Annotated[int, Field(ge=0, le=65535)] | None = None
    mileage_poll_header: SecretStr | None = None
    flower_basic_auth: SecretStr | None = None

    # The pages and statements
    mileage_web_token: Annotated[SecretStr, Field(min_length=12)] | None = None
    mileage_tile_url: Annotated[str, Field(pattern=r"^https?://[\w.{}:-]+/\S+$")] | None = None
    mileage_tile_credit: str = ""
    mileage_pdf_font: str | None = None

    # Mailing documents
    mileage_smtp_url: SecretStr | None = None
    mileage_mail_from: str | None = None

    # Notifications
    mileage_notify_urls: SecretStr | None = None
    mileage_language: Literal["en", "zh"] = "en"
    mileage_web_url: Annotated[str, Field(pattern=r"^https?://[^\s/?#@]+(/[^\s?#]*)?$")] = "http://127.0.0.1:8080"

    # NATS, the history server and the search index
    nats_url: SecretStr | None = None
    nats_ca_file: str | None = None
    nats_max_bytes: Annotated[int, Field(ge=1 << 20)] = 1 << 30
    history_url: SecretStr | None = None
    history_server: Literal["tdengine", "questdb"] = "tdengine"
    history_database: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")] = "mileage"
    history_ca_file: str | None = None
    search_url: SecretStr | None = None
    search_index: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_.-]{0,99}$")] = "vehicle-positions"
    search_ca_file: str | None = None

    # Tachograph imports
    tachograph_database_url: SecretStr | None = None
    tachograph_queries_file: Path | None = None
    tachograph_timezone: str = "UTC"
    tachograph_update_every: Annotated[timedelta, Field(ge=timedelta(0))] = timedelta(hours=1)
    tachograph_overlap: Duration = timedelta(days=35)

    # The gateway
    gateway_writes_latest: bool = True
    gateway_max_connections: Annotated[int, Field(ge=1)] = 50_000
    gateway_idle_timeout: Duration = timedelta(minutes=10)
    gateway_clock_offset: Offset = 8
    gateway_clock_offsets: dict[str, Offset] = {}
    gateway_platform_passwords: dict[str, SecretStr] = {}
    mqtt_url: SecretStr | None = None
    mqtt_topic: str | None = None
    mqtt_client_id: str = "mileage-gateway"
    mqtt_tls_ca_file: str | None = None

    # The thresholds of the segment rules and the estimate
    jt808_mileage_max_segment_gap: Duration = timedelta(minutes=5)
    jt808_mileage_max_implied_speed_kmh: Positive = 200
    jt808_mileage_short_gap: Duration = timedelta(seconds=10)
    jt808_mileage_short_gap_jump_meters: Positive = 300
    jt808_mileage_max_bad_jumps: Annotated[int, Field(ge=0)] = 10
    jt808_mileage_max_long_gaps: Annotated[int, Field(ge=0)] = 10
    mileage_estimate: Thresholds = Thresholds()

    _kafka_properties: dict[str, str] = PrivateAttr(default_factory=dict)

    @field_validator(
        "jt808_mileage_state_store",
        "mileage_log_format",
        "mileage_log_level",
        "mileage_language",
        "history_server",
        mode="before",
    )
    @classmethod
    def _any_letter_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        try:
            zone_named(self.mileage_timezone)
        except MileageError as error:
            raise MileageError(Message("MILEAGE_TIMEZONE: {error}", error=error)) from None
        if self.jt808_mileage_state_store == "redis" and not self.redis_host:
            raise MileageError(Message("JT808_MILEAGE_STATE_STORE is redis, so set REDIS_HOST too"))
        self.database_url()  # it raises for a URL that cannot be used
        self._kafka_properties = _read_kafka_properties()
        return self

    def calendar(self) -> Calendar:
        return Calendar(zone_named(self.mileage_timezone))

    def segment_rules(self) -> SegmentRules:
        return SegmentRules(
            max_gap_ms=self.jt808_mileage_max_segment_gap // timedelta(milliseconds=1),
            max_speed_kmh=self.jt808_mileage_max_implied_speed_kmh,
            short_gap_ms=self.jt808_mileage_short_gap // timedelta(milliseconds=1),
            short_gap_jump_m=self.jt808_mileage_short_gap_jump_meters,
            max_bad_jumps=self.jt808_mileage_max_bad_jumps,
            max_long_gaps=self.jt808_mileage_max_long_gaps,
        )

    def estimate_rules(self) -> EstimateRules:
        """Return the estimate's thresholds. Its gap and top speed follow the segment rules' unless they are set."""
        from_segment_rules = {
            "max_gap_s": self.jt808_mileage_max_segment_gap.total_seconds(),
            "max_speed_kmh": self.jt808_mileage_max_implied_speed_kmh,
        }
        set_apart = self.mileage_estimate.model_dump(exclude_unset=True)
        return EstimateRules(**(from_segment_rules | set_apart))

    def database_url(self) -> URL:
        """Return MILEAGE_DATABASE_URL, or else the JDBC URL, or else that of a SQLite file in the working folder."""
        if self.mileage_database_url is None and self.jt808_mileage_mysql_jdbc_url is not None:
            return self._from_jdbc(self.jt808_mileage_mysql_jdbc_url.get_secret_value())
        text = self.mileage_database_url.get_secret_value() if self.mileage_database_url else "sqlite:///mileage.db"
        return _database_url("MILEAGE_DATABASE_URL", text)

    def redis_url(self, database: int) -> str:
        """Return the URL of one of Redis's numbered databases. It holds the password, so do not show it."""
        if not self.redis_host:
            raise MileageError(Message("REDIS_HOST is not set: the bridge and the workers meet through Redis"))
        login = ""
        if self.redis_password:
            username = quote(self.redis_username or "", safe="")
            password = quote(self.redis_password.get_secret_value(), safe="")
            login = f"{username}:{password}@"
        is_ipv6 = ":" in self.redis_host
        host = f"[{self.redis_host}]" if is_ipv6 else self.redis_host
        address = f"{login}{host}:{self.redis_port}/{database}"
        if not self.redis_tls:
            return f"redis://{address}"
        authority = f"&ssl_ca_certs={quote(self.redis_tls_ca_file, safe='')}" if self.redis_tls_ca_file else ""
        return f"rediss://{address}?ssl_cert_reqs=required{authority}"

    def keeps_state_in_redis(self) -> bool:
        return bool(self.redis_host) and self.jt808_mileage_state_store != "memory"

    def event_topic(self, protocol: str) -> str:
        return self.kafka_topic_jt808_event if protocol == JT808 else f"{self.kafka_topic_prefix}.event.{protocol}.v1"

    def publishes_changes(self) -> bool:
        return self.mileage_publish_changes and bool(self.kafka_bootstrap_servers)

    def enriched_topic(self) -> str:
        return self.kafka_topic_enriched or f"{self.kafka_topic_prefix}.position.enriched.v1"

    def raw_topic(self, protocol: str) -> str:
        return f"{self.kafka_topic_prefix}.raw.{protocol}.v1"

    def raw_topics(self) -> list[str]:
        return [self.raw_topic(protocol) for protocol in (JT808, GB32960, MQTT)]

    def kafka_properties(self) -> dict[str, str]:
        """Return what every Kafka client is configured with, under librdkafka's names."""
        if not self.kafka_bootstrap_servers:
            raise MileageError(Message("KAFKA_BOOTSTRAP_SERVERS is not set: give it host:port of a Kafka broker"))
        return {"bootstrap.servers": self.kafka_bootstrap_servers} | self._kafka_properties

    def _from_jdbc(self, text: str) -> URL:
        """Turn a Java service's URL into ours. The login comes from its own settings, or else from its options."""
        text = text.removeprefix("jdbc:")
        url = _database_url("JT808_MILEAGE_MYSQL_JDBC_URL", text, is_jdbc=True)
        written = make_url(text).normalized_query
        options = {name.lower(): values[-1] for name, values in written.items()}
        password = self.jt808_mileage_mysql_password
        return url.set(
            username=self.jt808_mileage_mysql_username or options.get("user"),
            password=password.get_secret_value() if password else options.get("password"),
        )


def load_settings(**given: Any) -> Settings:
    """Read the settings. What is given, and is not None, wins over the environment. Raises `MileageError`."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except SettingsError as error:
        name = str(error).split('"')[1].upper()  # the message names the field first, in quotes
        raise MileageError(
            Message('{setting} must be JSON such as {{"name": "value"}}, in single quotes in a shell', setting=name)
        ) from None
    except ValidationError as error:
        raise MileageError(joined(_describe(problem) for problem in error.errors())) from None


def _describe(problem: Mapping[str, Any]) -> Message:
    """Say what pydantic found wrong with one setting, under the name of its environment variable."""
    setting = "_".join(map(str, problem["loc"])).upper()
    if problem["type"] == "extra_forbidden":
        return Message("{setting}: there is no such setting", setting=setting)
    first_clause, _, _ = problem["msg"].partition(", ")
    if problem["type"] == "time_delta_parsing":
        return Message("{setting}: {fault}, such as PT5M or P3D", setting=setting, fault=first_clause)
    return Message("{setting}: {fault}", setting=setting, fault=first_clause)


def _read_kafka_properties() -> dict[str, str]:
    """Return librdkafka's properties: KAFKA_SASL_USERNAME is its `sasl.username`, and KAFKA_CONFIG_A_B its `a.b`."""
    from_file = dotenv_values(ENV_FILE, encoding="utf-8-sig")
    properties = {}
    for name, value in [*from_file.items(), *os.environ.items()]:  # the environment comes last, so it wins
        if not value:
            continue
        if name.startswith(ANY_KAFKA_PROPERTY):
            words = name.removeprefix(ANY_KAFKA_PROPERTY)
        elif name.startswith(KAFKA_SECURITY):
            words = name.removeprefix("KAFKA_")
        else:
            continue
        properties[words.lower().replace("_", ".")] = value
    return properties


def _database_url(setting: str, text: str, is_jdbc: bool = False) -> URL:
    """Parse and check a database's URL. The errors name the setting, and never show its text."""
    form = joined(["mysql+pymysql://user:password@host:3306/database", "sqlite:///file.db"], OR)
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise MileageError(
            Message("{setting} is not a database URL such as {form}", setting=setting, form=form)
        ) from None
    if url.get_backend_name() not in ("mysql", "mariadb", "sqlite"):
        raise MileageError(
            Message("{setting} must be for MySQL, MariaDB or SQLite, such as {form}", setting=setting, form=form)
        )
    if "@" in (url.host or ""):
        raise MileageError(Message("{setting} has an @ in its password: write it as %40", setting=setting))
    if url.database in (None, "", ":memory:"):
        raise MileageError(
            Message("{setting} must end in the name of a database, such as {form}", setting=setting, form=form)
        )
    return url if url.get_backend_name() == "sqlite" else for_pymysql(url, setting, is_jdbc)

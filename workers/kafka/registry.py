"""A Schema Registry. Each schema is fetched once, when a record first names it."""

import importlib
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from mileage.core.errors import BadPoint, MileageError
from mileage.core.extras import needing
from mileage.core.messages import Message, verbatim
from mileage.core.settings import Settings
from mileage.inputs.messages import framed, framing
from mileage.inputs.messages.framing import RegistryAway

TIMEOUT_S = 3
ASK_AGAIN_S = 60
"""How long a schema that cannot be used is not asked for again."""
MAX_REMEMBERED = 10_000
"""How many such schemas are remembered."""
_NO_SUCH = (40401, 40402, 40403)
"""Subject, version and schema. Any other 404 is a wrong address."""
_BUILT_IN = re.compile(r"(google/(protobuf|type)|confluent(/types?)?)/\w+\.proto")


class Registry:
    def __init__(self, settings: Settings) -> None:
        with needing("registry", verbatim("SCHEMA_REGISTRY_URL")):
            import fastavro  # noqa: F401
            from confluent_kafka.schema_registry import SchemaRegistryClient
        assert settings.schema_registry_url
        try:
            url = urlsplit(settings.schema_registry_url.get_secret_value())
            _, _, host_and_port = url.netloc.rpartition("@")
            self._address = url._replace(netloc=host_and_port).geturl()
            if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
                raise ValueError
        except ValueError:
            raise MileageError(Message("SCHEMA_REGISTRY_URL must be such as https://user:password@host:8081")) from None
        options: dict[str, Any] = {"url": self._address, "timeout": TIMEOUT_S, "max.retries": 0}
        if url.username:
            options["basic.auth.user.info"] = f"{unquote(url.username)}:{unquote(url.password or '')}"
        if settings.schema_registry_ca_file:
            options["ssl.ca.location"] = settings.schema_registry_ca_file
        try:
            # The client's cache ignores the format that was asked for, so each format gets a client.
            self._as_text = SchemaRegistryClient(options)
            self._serialized = SchemaRegistryClient(options)
        except OSError as error:
            raise MileageError(Message("SCHEMA_REGISTRY_CA_FILE cannot be used ({error})", error=error)) from None
        self._parsers: dict[int, Callable[[bytes], object]] = {}
        self._unusable: dict[int, tuple[float, Message]] = {}

    def parse(self, value: bytes) -> object:
        """Decode a framed record by the schema that it names.

        Raises RegistryAway for what is not the record's fault.
        """
        number, body = framing.split(value)
        parser = self._parsers.get(number) or self._load(number)
        return parser(body)

    def _load(self, number: int) -> Callable[[bytes], object]:
        until, why = self._unusable.get(number, (0, verbatim("")))
        if time.monotonic() >= until:
            try:
                self._parsers[number] = framed.parser_for(self._fetch(number), _built_in)
                return self._parsers[number]
            except RegistryAway:
                raise
            except Exception as error:  # each schema language has errors of its own
                if len(self._unusable) >= MAX_REMEMBERED:
                    self._unusable.clear()
                why = Message(
                    "the record names schema {number}, which cannot be used: {error}", number=number, error=error
                )
                self._unusable[number] = time.monotonic() + ASK_AGAIN_S, why
        raise BadPoint("unknown_schema", why)

    def _fetch(self, number: int) -> framed.Schema:
        if number >= 2**31:
            raise LookupError("ids do not go that high")
        client = self._as_text
        form = None
        schema = self._ask(client.get_schema, number)
        if schema.schema_type == "PROTOBUF":
            client = self._serialized
            form = "serialized"
            schema = self._ask(client.get_schema, number, fmt=form)
        references: dict[str, str] = {}

        def follow(referring: Any) -> None:
            for reference in referring.references or ():
                if reference.name not in references:
                    found = self._ask(client.get_version, reference.subject, reference.version, True, form).schema
                    follow(found)
                    references[reference.name] = found.schema_str

        follow(schema)
        return framed.Schema(schema.schema_type or "AVRO", schema.schema_str, references)

    def _ask(self, request: Callable[..., Any], *arguments: object, **options: object) -> Any:
        try:
            return request(*arguments, **options)
        except Exception as error:  # the client lets through those of HTTP, TLS and JSON
            if getattr(error, "error_code", None) in _NO_SUCH:
                raise LookupError("the registry does not have it") from None
            status = getattr(error, "http_status_code", None)
            in_one_line = " ".join(str(error).split())[:200] or type(error).__name__
            cause = f"HTTP {status}" if status else in_one_line
            message = Message(
                "the Schema Registry at {address} cannot be used ({cause}): start it, or check "
                "SCHEMA_REGISTRY_URL and the login in it",
                address=self._address,
                cause=cause,
            )
            raise RegistryAway(message) from None


def _built_in(name: str) -> bytes:
    """Return the descriptor of a Protobuf file that schemas may import with no reference to it."""
    if not _BUILT_IN.fullmatch(name):
        raise LookupError(f"it imports {name}, and has no reference to it")
    package = "confluent_kafka.schema_registry." if name.startswith("confluent") else ""
    module = importlib.import_module(package + name.removesuffix(".proto").replace("/", ".") + "_pb2")
    return bytes(module.DESCRIPTOR.serialized_pb)

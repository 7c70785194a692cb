"""The event hub's JSON: a package's header, and the request for a tachograph import. Their names are not ours."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, TypeVar

from msgspec import DecodeError, Meta, Raw, Struct, ValidationError, json

from mileage.core.errors import Invalid
from mileage.core.identity import JT808
from mileage.core.messages import Message, verbatim
from mileage.inputs.words import located, own_message

T = TypeVar("T")
Document = bytes | Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""JSON, or what it would decode to."""

MAX_BYTES = 32 << 20
MAX_EVENTS = 50_000

WORD = r"^[A-Za-z][A-Za-z0-9_-]{0,39}\Z"
_PROVIDER = r"^[A-Za-z0-9_-]{1,24}\Z"
_NOT_BLANK = r"\S"
_WANTED_BY_PATTERN = {
    WORD: Message("it must be a word of up to 40 letters, digits, '_' or '-', which starts with a letter"),
    _PROVIDER: Message("it must be 1 to 24 letters, digits, '_' or '-'"),
    _NOT_BLANK: Message("it is empty"),
}

Name = Annotated[str, Meta(max_length=200, pattern=_NOT_BLANK)]
Text = Annotated[str, Meta(max_length=255)]
Id = Text | int
Word = Annotated[str, Meta(pattern=WORD)]
Instant = Annotated[datetime, Meta(tz=True)]


class Family(StrEnum):
    DRIVER_ACTIVITY = "DRIVER_ACTIVITY"
    DRIVER_CARD = "DRIVER_CARD"
    POSITION = "POSITION"
    BORDER_CROSSING = "BORDER_CROSSING"
    LOAD_UNLOAD = "LOAD_UNLOAD"
    SPECIFIC_CONDITION = "SPECIFIC_CONDITION"
    PLACE = "PLACE"
    SPEEDING = "SPEEDING"


class Fields(Struct, rename="camel", kw_only=True, gc=False):
    pass


class EventSource(Fields, kw_only=True):
    provider_key: Annotated[str, Meta(pattern=_PROVIDER)]
    source_kind: Word
    source_key: Name
    source_instance_key: Name
    tenant_provider_setting_key: Text | None = None
    external_fleet_key: Id | None = None

    def __post_init__(self) -> None:
        if self.provider_key.lower() == JT808:
            raise ValueError(Message("JT808 points come by Kafka, and not in packages"))

    def identity(self) -> tuple[str, str, str, str]:
        """Give what tells this source from others. It has no optional key, so leaving one out makes no event new."""
        return self.provider_key.upper(), self.source_kind.upper(), self.source_key, self.source_instance_key


class Group(Fields, kw_only=True):
    type: Literal["ORGANISATION", "FLEET"]
    source_entity_id: Id | None = None
    code: Id | None = None
    name: Text | None = None


class ImportScope(Fields, kw_only=True):
    type: Literal["TENANT_ALL", "SOURCE_ORGANISATION_SUBTREE"]
    root_source_organisation: Group | None = None
    include_children: bool | None = None
    occurred_from: Instant | None = None
    occurred_to: Instant | None = None

    def __post_init__(self) -> None:
        if self.type != "TENANT_ALL" and not self.root():
            raise ValueError(Message("rootSourceOrganisation needs a sourceEntityId or a code"))
        if self.occurred_from and self.occurred_to and self.occurred_from >= self.occurred_to:
            raise ValueError(Message("occurredTo is excluded, so it must be after occurredFrom"))

    def root(self) -> str:
        """Give the organisation's id or else its code, or an empty text for the whole tenant."""
        group = self.root_source_organisation
        if self.type == "TENANT_ALL" or group is None:
            return ""
        for name in (group.source_entity_id, group.code):
            if name not in (None, ""):
                return str(name).strip()
        return ""

    def period_ms(self) -> tuple[int | None, int | None]:
        """Give the start, which is included, and the end, which is not. None leaves that side open."""
        from_ms = as_ms(self.occurred_from) if self.occurred_from else None
        until_ms = as_ms(self.occurred_to) if self.occurred_to else None
        return from_ms, until_ms

    def covers(self, time_ms: int) -> bool:
        """Say whether the instant is in the period."""
        from_ms, until_ms = self.period_ms()
        if from_ms is not None and time_ms < from_ms:
            return False
        return until_ms is None or time_ms < until_ms


class Addressed(Fields, kw_only=True):
    tenant_key: Annotated[str, Meta(max_length=100, pattern=_NOT_BLANK)]
    event_source: EventSource
    source_group: Group | None = None
    import_scope: ImportScope


class Header(Addressed, kw_only=True):
    event_family: Family
    business_date: date | None = None
    external_package_id: Text | None = None


class Package(Fields):
    package: Header
    events: list[Raw]


class ImportRequest(Addressed, kw_only=True):
    event_families: Annotated[list[Family], Meta(min_length=1, max_length=100)]
    mode: Literal["INITIAL_BACKFILL", "INCREMENTAL_UPDATE"]
    refresh_master_data_first: bool | None = None
    acquisition_strategy: Literal["OCCURRED_AT_WINDOW_WITH_OVERLAP", "SOURCE_PACKAGE_WATERMARK"]


def read_package(body: bytes) -> Package:
    """Check a package's size and its header. Its events stay raw, for `package_events` to read."""
    if len(body) > MAX_BYTES:
        raise Invalid(Message("a package may be {most} MB at most: send it in parts", most=MAX_BYTES >> 20))
    package = decoded(body, Package)
    if len(package.events) > MAX_EVENTS:
        message = Message(
            "there are {count:,} events, and {most:,} is the most: send them in parts",
            count=len(package.events),
            most=MAX_EVENTS,
        )
        raise Invalid(message)
    return package


def as_json(document: Document) -> bytes:
    """Give the document as JSON. Bytes are taken to be that already."""
    try:
        return document if isinstance(document, bytes) else json.encode(document)
    except (TypeError, ValueError, RecursionError) as error:
        raise Invalid(Message("it cannot be written as JSON: {error}", error=error)) from None


def decoded(document: Document, kind: type[T]) -> T:
    """Give the document as the model `kind`, or raise `Invalid` with the field that does not fit."""
    try:
        return json.decode(as_json(document).decode("utf-8-sig"), type=kind)
    except ValidationError as error:
        raise Invalid(by_field(error)) from None
    except (DecodeError, ValueError) as error:
        raise Invalid(Message("it is not JSON in UTF-8: {error}", error=error)) from None
    except RecursionError:
        raise Invalid(Message("it is nested too deeply")) from None


def by_field(error: ValidationError, within: str = "") -> Message:
    """Word msgspec's error as the field's path and then the fault, such as `package.tenantKey: it is missing`.

    `within` is the path of the part that was decoded, if that was not the whole document.
    """
    text, _, path = str(error).partition(" - at `$")
    path = path.removesuffix("`")
    if ours := own_message(error.__cause__):
        fault = ours
    elif missing := re.fullmatch(r"Object missing required field `(?P<name>.+)`", text):
        fault = Message("it is missing")
        path = f"{path}.{missing['name']}"
    elif wanted := [message for pattern, message in _WANTED_BY_PATTERN.items() if text.endswith(repr(pattern))]:
        fault = wanted[0]
    elif "RFC3339" in text or "timezone component" in text:
        if text.endswith("date"):
            fault = Message("it must be a date such as 2026-06-02")
        else:
            fault = Message("it must be a time such as 2026-06-02T08:00:00+02:00")
    else:
        fault = verbatim((text[:1].lower() + text[1:300]).replace("`", ""))

    path = (within + path).lstrip(".")
    return located(path, fault) if path else fault


def as_ms(time: datetime) -> int:
    return round(time.timestamp() * 1000)


def digest(*parts: object) -> str:
    """Give the SHA-256 of the parts as a JSON list, in hexadecimal."""
    return hashlib.sha256(json.encode(parts)).hexdigest()

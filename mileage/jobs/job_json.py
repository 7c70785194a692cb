"""Jobs as JSON. Each fault is named by its field."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo

from msgspec import UNSET, Meta, Struct, UnsetType, ValidationError, convert

from mileage.core.calendar import zone_named
from mileage.core.errors import BadRows, Invalid, MileageError
from mileage.core.identity import checked, checked_name, identify
from mileage.core.point import check_time
from mileage.inputs.documents.packages import by_field
from mileage.inputs.times import typed_time
from mileage.jobs.rules import answer
from mileage.jobs.rules.job import Job, Status, Stop

T = TypeVar("T")

MAX_STOPS, MAX_JOBS = 100, 10_000
CLOCK_LEAD_MS = 300_000

Text = Annotated[str, Meta(max_length=200)]
Time = Annotated[str, Meta(max_length=64, description="ISO 8601. Without an offset, it is in `timezone`.")]
Zone = Annotated[str, Meta(max_length=64, description="Such as Europe/Vienna. Default: the database's.")]


class GivenStop(Struct, forbid_unknown_fields=True, rename={"start": "from"}, kw_only=True):
    name: Text | None = ""
    lat: Annotated[float, Meta(ge=-90, le=90)]
    lon: Annotated[float, Meta(ge=-180, le=180)]
    radius_m: Annotated[int, Meta(ge=20, le=5000)] = 200
    start: Time | None = None
    until: Time | None = None
    stay_minutes: Annotated[float, Meta(ge=0, le=10_080)] = 0


class Given(Struct, forbid_unknown_fields=True, kw_only=True):
    id: Text | int | None = None
    vehicle: Text | int
    started_at: Time
    stops: Annotated[list[GivenStop], Meta(min_length=1, max_length=MAX_STOPS)]
    customer: Text | None = None
    ended_at: Time | None = None
    timezone: Zone | None = None


class Where(Struct, forbid_unknown_fields=True, rename={"start": "from"}):
    """All that is given must hold. `from` and `until` are about `started_at`."""

    ids: Annotated[list[Text | int], Meta(max_length=MAX_JOBS)] | None = None
    vehicle: Text | None = None
    customer: Text | None = None
    status: Status | None = None
    start: Time | None = None
    until: Time | None = None


class Change(Struct, forbid_unknown_fields=True):
    """A null takes the customer or the end away."""

    vehicle: Text | UnsetType = UNSET
    started_at: Time | UnsetType = UNSET
    customer: Text | UnsetType | None = UNSET
    ended_at: Time | UnsetType | None = UNSET


class Deleting(Struct, forbid_unknown_fields=True):
    where: Where
    dry_run: bool = False


class Changing(Deleting, kw_only=True):
    set: Change


def read_job(document: object, id: str | None, zone: ZoneInfo, now_ms: int) -> Job:
    """Its vehicle is still as it was typed. What a reply adds to a job is passed over, so one can be sent back."""
    given = as_model(_without_results(document), Given)
    with naming("id"):
        if id is not None and given.id is not None and str(given.id) != id:
            raise MileageError("it differs from the one in the address")
        name = read_id(given.id if id is None else id)
    with naming("timezone"):
        zone = zone if given.timezone is None else zone_named(given.timezone)
    stops = tuple(_stop(f"stops[{index}]", stop, zone) for index, stop in enumerate(given.stops))
    fields = read_change(Change(str(given.vehicle), given.started_at, given.customer, given.ended_at), zone, now_ms)
    return Job(name, stops=stops, **fields)


def read_jobs(documents: object, zone: ZoneInfo, now_ms: int) -> list[Job]:
    """A list, or a reply that has one as its `items`."""
    documents = documents.get("items") if isinstance(documents, dict) else documents
    if not isinstance(documents, list) or len(documents) > MAX_JOBS:
        raise Invalid(f"give a list of jobs, {MAX_JOBS:,} at most")
    found, problems = dict[str, Job](), list[tuple[int, str]]()
    for index, document in enumerate(documents):
        try:
            if found.setdefault((job := read_job(document, None, zone, now_ms)).id, job) is not job:
                raise Invalid("id: an earlier job of this list has it too")
        except Invalid as error:
            problems.append((index, str(error)))
    if problems:
        raise BadRows(problems, "job")
    return list(found.values())


def read_change(change: Change, zone: ZoneInfo, now_ms: int) -> dict[str, Any]:
    """As fields of `Job`."""
    fields = dict[str, Any]()
    if change.vehicle is not UNSET:
        with naming("vehicle"):
            if not change.vehicle.strip():
                raise MileageError("it is empty")
            fields["vehicle"] = identify(change.vehicle, "")[0]
    if change.customer is not UNSET:
        with naming("customer"):
            fields["customer"] = checked_name("customer", change.customer) if change.customer else ""
    if change.started_at is not UNSET:
        fields["started_ms"] = read_time("started_at", change.started_at, zone)
    if change.ended_at is not UNSET:
        fields["ended_ms"] = None if change.ended_at is None else read_time("ended_at", change.ended_at, zone)
        if (fields["ended_ms"] or 0) > now_ms + CLOCK_LEAD_MS:
            raise Invalid("ended_at: it is still to come; a deadline is a stop's `until`")
    return fields


def read_id(given: str | int | None) -> str:
    if not (name := checked("id", "" if given is None else str(given), 64)) or "/" in name or name in (".", ".."):
        raise MileageError("a job needs one that can stand in an address, with no slash")
    return name


def read_time(field: str, text: str, zone: ZoneInfo) -> int:
    with naming(field):
        check_time(time_ms := typed_time(text, zone))
    return time_ms


def as_model(document: object, kind: type[T]) -> T:
    try:
        return convert(document, kind, strict=False)
    except ValidationError as error:
        raise Invalid(by_field(error)) from None


@contextmanager
def naming(field: str) -> Iterator[None]:
    try:
        yield
    except MileageError as error:
        raise Invalid(f"{field}: {error}") from None


def _stop(field: str, stop: GivenStop, zone: ZoneInfo) -> Stop:
    if not (stop.lat or stop.lon):
        raise Invalid(f"{field}.lat: 0,0 stands for no position")
    ends = ("from", stop.start), ("until", stop.until)
    from_ms, until_ms = (None if text is None else read_time(f"{field}.{end}", text, zone) for end, text in ends)
    if from_ms and until_ms and from_ms > until_ms:
        raise Invalid(f"{field}.until: it is before `from`")
    with naming(f"{field}.name"):
        name = checked("name", " ".join((stop.name or "").split()), 200, 1000)
    position = round(stop.lat * 1e7), round(stop.lon * 1e7)
    return Stop(name, position, stop.radius_m, from_ms, until_ms, round(stop.stay_minutes * 60_000))


def _without_results(job: object) -> object:
    if isinstance(job, dict) and isinstance(stops := job.get("stops"), list) and len(stops) <= MAX_STOPS:
        job = job | {"stops": [_without(stop, answer.STOP_RESULTS) for stop in stops]}
    return _without(job, (*answer.RESULTS, "notice"))


def _without(document: object, names: tuple[str, ...]) -> object:
    return (
        {key: value for key, value in document.items() if key not in names} if isinstance(document, dict) else document
    )

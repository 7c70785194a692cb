"""Reading jobs, conditions and changes from JSON, and checking a spreadsheet's jobs by the same rules.

Each fault raises `Invalid`, and is named by its field.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar
from zoneinfo import ZoneInfo

from msgspec import UNSET, Meta, Struct, UnsetType, ValidationError, convert

from mileage.core.calendar import zone_named
from mileage.core.errors import BadRows, Invalid, MileageError
from mileage.core.identity import checked, checked_name, identify
from mileage.core.messages import Message
from mileage.core.point import check_time
from mileage.inputs.documents.packages import by_field
from mileage.inputs.sheets import job_file
from mileage.inputs.sheets.sheet import problem_at
from mileage.inputs.times import typed_time
from mileage.jobs.rules import answer
from mileage.jobs.rules.job import Job, Status, Stop

T = TypeVar("T")

MAX_STOPS = 100
MAX_JOBS = 10_000
CLOCK_LEAD_MS = 300_000
"""How far the sender's clock may be ahead of ours."""

_CUSTOMER = Message("customer")
_ID = Message("id")
_NAME = Message("name")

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
    """One job, whose vehicle is still as it was typed. `id` is the one in the address, if there is any.

    What a reply adds to a job is passed over, so that a reply can be sent back.
    """
    given = as_model(_without_results(document), Given)
    with naming("id"):
        if id is not None and given.id is not None and str(given.id) != id:
            raise MileageError(Message("it differs from the one in the address"))
        job_id = _read_id(given.id if id is None else id)
    if given.timezone is not None:
        with naming("timezone"):
            zone = zone_named(given.timezone)
    stops = tuple(_read_stop(f"stops[{index}]", stop, zone) for index, stop in enumerate(given.stops))
    fields = read_change(Change(str(given.vehicle), given.started_at, given.customer, given.ended_at), zone, now_ms)
    return Job(job_id, stops=stops, **fields)


def read_jobs(documents: object, zone: ZoneInfo, now_ms: int) -> list[Job]:
    """A list of jobs, or a reply that has one as its `items`. `BadRows` names every job that is bad."""
    if isinstance(documents, dict):
        documents = documents.get("items")
    if not isinstance(documents, list) or len(documents) > MAX_JOBS:
        raise Invalid(Message("give a list of jobs, {most:,} at most", most=MAX_JOBS))
    by_id: dict[str, Job] = {}
    problems: list[tuple[int, Message]] = []
    for index, document in enumerate(documents):
        try:
            job = read_job(document, None, zone, now_ms)
            if job.id in by_id:
                raise Invalid(Message("id: an earlier job of this list has it too"))
            by_id[job.id] = job
        except Invalid as error:
            problems.append((index, error.message))
    if problems:
        raise BadRows(problems, Message("job"))
    return list(by_id.values())


def read_listed_jobs(file: job_file.JobFile, zone: ZoneInfo, now_ms: int) -> list[Job]:
    """The jobs of a spreadsheet. If any is bad, the refusal names the row of each fault."""
    if len(file.jobs) > MAX_JOBS:
        raise Invalid(Message("give a list of jobs, {most:,} at most", most=MAX_JOBS))
    jobs = []
    problems = list(file.problems)
    for listed in file.jobs:
        if of_stops := _problems_of_stops(listed, zone):
            problems += of_stops
            continue
        document = listed.document | {"stops": [stop.document for stop in listed.stops]}
        try:
            jobs.append(read_job(document, None, zone, now_ms))
        except Invalid as error:
            problems.append(problem_at(listed.place, error))
    if problems:
        raise job_file.refusal(problems)
    return jobs


def read_change(change: Change, zone: ZoneInfo, now_ms: int) -> dict[str, Any]:
    """The values that a change sets, by the names of the fields of `Job`."""
    fields: dict[str, Any] = {}
    if change.vehicle is not UNSET:
        with naming("vehicle"):
            if not change.vehicle.strip():
                raise MileageError(Message("it is empty"))
            key, _plate = identify(change.vehicle, "")
            fields["vehicle"] = key
    if change.customer is not UNSET:
        with naming("customer"):
            fields["customer"] = checked_name(_CUSTOMER, change.customer) if change.customer else ""
    if change.started_at is not UNSET:
        fields["started_ms"] = read_time("started_at", change.started_at, zone)
    if change.ended_at is not UNSET:
        ended_ms = _read_optional_time("ended_at", change.ended_at, zone)
        if ended_ms is not None and ended_ms > now_ms + CLOCK_LEAD_MS:
            raise Invalid(Message("ended_at: it is still to come; a deadline is a stop's `until`"))
        fields["ended_ms"] = ended_ms
    return fields


def read_time(field: str, text: str, zone: ZoneInfo) -> int:
    with naming(field):
        time_ms = typed_time(text, zone)
        check_time(time_ms)
    return time_ms


def as_model(document: object, kind: type[T]) -> T:
    try:
        return convert(document, kind, strict=False)
    except ValidationError as error:
        raise Invalid(by_field(error)) from None


@contextmanager
def naming(field: str) -> Iterator[None]:
    """Raise any of our errors in the block as `Invalid`, with the field's name before its message."""
    try:
        yield
    except MileageError as error:
        raise Invalid(Message("{field}: {error}", field=field, error=error)) from None


def _problems_of_stops(listed: job_file.ListedJob, zone: ZoneInfo) -> list[Message]:
    problems = []
    for stop in listed.stops:
        try:
            _read_stop("stop", as_model(stop.document, GivenStop), zone)
        except Invalid as error:
            problems.append(problem_at(stop.place, error))
    return problems


def _read_id(given: str | int | None) -> str:
    job_id = checked(_ID, "" if given is None else str(given), 64)
    if job_id in ("", ".", "..") or "/" in job_id:
        raise MileageError(Message("a job needs one that can stand in an address, with no slash"))
    return job_id


def _read_optional_time(field: str, text: str | None, zone: ZoneInfo) -> int | None:
    return None if text is None else read_time(field, text, zone)


def _read_stop(field: str, stop: GivenStop, zone: ZoneInfo) -> Stop:
    if stop.lat == 0 and stop.lon == 0:
        raise Invalid(Message("{field}.lat: 0,0 stands for no position", field=field))
    from_ms = _read_optional_time(f"{field}.from", stop.start, zone)
    until_ms = _read_optional_time(f"{field}.until", stop.until, zone)
    if from_ms and until_ms and from_ms > until_ms:
        raise Invalid(Message("{field}.until: it is before `from`", field=field))
    with naming(f"{field}.name"):
        name = checked(_NAME, " ".join((stop.name or "").split()), 200, 1000)
    position = (round(stop.lat * 1e7), round(stop.lon * 1e7))
    return Stop(name, position, stop.radius_m, from_ms, until_ms, stay_ms=round(stop.stay_minutes * 60_000))


def _without_results(job: object) -> object:
    """The document without the fields that a reply adds. What is not shaped like a job is left for the model."""
    if not isinstance(job, dict):
        return job
    stops = job.get("stops")
    if isinstance(stops, list) and len(stops) <= MAX_STOPS:
        job = job | {"stops": [_without(stop, answer.STOP_RESULTS) for stop in stops]}
    return _without(job, (*answer.RESULTS, "notice"))


def _without(document: object, names: tuple[str, ...]) -> object:
    if not isinstance(document, dict):
        return document
    return {key: value for key, value in document.items() if key not in names}

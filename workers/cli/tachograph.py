"""Commands for importing a tachograph database."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec import json

from mileage.changes.log import Author
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.db.retry import retrying
from mileage.events import event_table
from mileage.events.tachograph import plan as planning
from mileage.events.tachograph import runs as records
from mileage.inputs import sql
from mileage.inputs.documents.json_file import read_json
from mileage.inputs.documents.packages import Family, ImportRequest
from mileage.inputs.files.opening import naming
from workers import runtime
from workers.cli.options import Form, Since, Until, read_moment
from workers.cli.output import Format, say, show
from workers.cli.screen import progress

app = typer.Typer(no_args_is_help=True)

File = Annotated[Path | None, typer.Argument(help="The request as JSON, in place of the options.")]
Families = Annotated[
    list[Family] | None,
    typer.Option(
        "--family", case_sensitive=False, metavar="NAME", help="Such as PLACE; may be repeated. Default: all."
    ),
]
SourceKind = Annotated[str | None, typer.Option(metavar="NAME", help="vehicle_unit or driver_card. Default: both.")]


@app.command()
def plan(file: File = None, families: Families = None, kind: SourceKind = None, form: Form = Format.TABLE) -> None:
    """List the tables that an import would read. It needs no connection."""
    items = planning.items(_request(file, "any", families, kind))
    rows = items
    if form is not Format.JSON:
        rows = [item | {"sourceTables": " ".join(item["sourceTables"])} for item in items]
    show(["eventFamily", "sourceKind", "sourceTables"], rows, form)


@app.command()
def start(
    file: File = None,
    families: Families = None,
    kind: SourceKind = None,
    update: Annotated[bool, typer.Option("--update", help="Only the downloads since the last run.")] = False,
    tenant: Annotated[str | None, typer.Option(metavar="KEY", help="The first import fixes it for good.")] = None,
    instance: Annotated[str | None, typer.Option(metavar="KEY", help="The database's name. Default: main.")] = None,
    organisation: Annotated[str | None, typer.Option(metavar="ID", help="Only this organisation's events.")] = None,
    children: Annotated[bool, typer.Option("--children", help="And those of the organisations under it.")] = False,
    since: Since = None,
    until: Until = None,
) -> None:
    """Refresh the master data and import the events, on the workers if there are any. Run again, it resumes."""
    from workers.tasks import tachograph

    store = runtime.store()
    if file and (update or tenant or instance or organisation or children or since or until):
        raise MileageError(Message("give either a request's file or the options"))
    if children and not organisation:
        raise MileageError(Message("--children needs --organisation"))
    with store.engine.connect() as connection:
        tenant = tenant or event_table.tenant(connection)
    if not tenant and not file:
        raise MileageError(Message("give --tenant, the key that this database's packages will carry"))
    scope: dict[str, Any] = {
        "occurredFrom": _in_utc(read_moment("--from", since, store.calendar.zone)),
        "occurredTo": _in_utc(read_moment("--until", until, store.calendar.zone)),
    }
    if organisation:
        root = {"type": "ORGANISATION", "sourceEntityId": organisation}
        scope |= {"type": "SOURCE_ORGANISATION_SUBTREE", "rootSourceOrganisation": root, "includeChildren": children}
    request = _request(file, tenant, families, kind, update, instance, scope)
    number = retrying(tachograph.begin, store, request, Author().who)
    with progress("Importing") as on_progress:
        if tachograph.hand_over(store, number, lambda: on_progress(0, 0)):
            tachograph.wait(store, number, lambda: on_progress(0, 0))
    (run,) = records.listed(store, number)
    for note in run["notes"]:
        say(note)
    print(_summary(run))
    raise typer.Exit(run["status"] == records.FAILED)


@app.command()
def runs(form: Form = Format.TABLE) -> None:
    """List the latest imports."""
    rows = records.listed(runtime.store())
    if form is not Format.JSON:
        rows = [row | {"notes": " ".join(row["notes"][-1:])} for row in rows]  # only the last note
    show(records.COLUMNS, rows, form)


@app.command()
def sample(url: Annotated[str, typer.Argument(help="An empty database, such as sqlite:///sample.db.")]) -> None:
    """Fill a database with our own small sample, which the default queries fit."""
    from mileage.simulation import tachograph

    tachograph.create(sql.engine_for(url))
    say("Made the sample. Give its URL as TACHOGRAPH_DATABASE_URL.")


def _in_utc(time_ms: int | None) -> datetime | int | None:
    return time_ms and datetime.fromtimestamp(time_ms / 1000, UTC)


def _summary(run: dict[str, Any]) -> str:
    summary = f"Run {run['runId']} is {run['status']}: stored {run['stored']:,} of {run['received']:,} events"
    if run["importId"]:
        summary += f", as import {run['importId']}"
    if run["rejected"]:
        summary += f"; {run['rejected']:,} rows rejected"
    return summary + "."


def _request(
    file: Path | None,
    tenant: str,
    families: list[Family] | None,
    kind: str | None,
    update: bool = False,
    instance: str | None = None,
    scope: dict[str, Any] | None = None,
) -> ImportRequest:
    """Read the import's request from a file, or make one of the options."""
    if file and (families or kind):
        raise MileageError(Message("give either a request's file or the options"))
    if file:
        with naming(file):
            return planning.read_request(read_json(file))
    kind = (kind or planning.MIXED).upper().replace("-", "_")
    source = {"providerKey": planning.TACHOGRAPH, "sourceKind": kind, "sourceKey": f"{planning.TACHOGRAPH}_{kind}"}
    request = {
        "tenantKey": tenant,
        "eventSource": source | {"sourceInstanceKey": instance or "main"},
        "importScope": {"type": "TENANT_ALL"} | (scope or {}),
        "eventFamilies": families or list(Family),
        "mode": records.UPDATE if update else records.BACKFILL,
        "refreshMasterDataFirst": True,
        "acquisitionStrategy": "SOURCE_PACKAGE_WATERMARK",
    }
    return planning.read_request(json.encode(request))

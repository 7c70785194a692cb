"""Files that are sent."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from mileage.accounts.roles import Role
from mileage.api import uploads
from mileage.core.errors import MileageError
from mileage.core.messages import COMMA, Message, joined
from mileage.inputs.mapping import FIELDS
from workers.web.access import needs, require
from workers.web.models import changes as models
from workers.web.routes.billing import billing_days_take_write
from workers.web.routes.parameters import Asking, Parameters, Reason, Stored
from workers.web.routes.replies import as_json

router = APIRouter(prefix="/api/v1")

_BODY = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}
_ROLES = {
    uploads.UploadKind.POINTS: Role.CLERK,
    uploads.UploadKind.ASSIGNMENTS: Role.CLERK,
    uploads.UploadKind.CUSTOMERS: Role.CLERK,
    uploads.UploadKind.VEHICLES: Role.CLERK,
    uploads.UploadKind.READINGS: Role.CLERK,
    uploads.UploadKind.MASTER_DATA: Role.CLERK,
    uploads.UploadKind.JOBS: Role.CLERK,
}
"""Each kind takes the role of the route that enters one row of it. One that is not listed takes `write`."""
Option = Annotated[str | None, Field(max_length=200)]


class Upload(Parameters):
    name: str = Field(min_length=1, description="The file's name, whose ending tells its format.")
    kind: uploads.UploadKind = Field(
        uploads.UploadKind.POINTS,
        description="points, assignments, customers, vehicles, readings, master-data or jobs.",
    )
    replace: int | None = Field(None, description="Take this import's points out, and put these in.")
    dry_run: bool = Field(False, description="List the days that would change, and store nothing.")
    reason: Reason = ""
    force: bool | None = Field(None, description="For readings: settle even what the reports contradict.")
    column: list[str] = Field([], description=f"FIELD=NAME, with FIELD one of {', '.join(FIELDS)}. May be repeated.")
    source: Option = Field(None, description="The points' source. Without it, file.")
    vehicle: Option = Field(None, serialization_alias="vehicle_name", description="The one that all points are from.")
    tz: Option = Field(None, description="The zone of times that have none.")
    preset: Option = Field(None, description="The program that wrote it, or none.")
    speed_unit: Option = Field(None, description="km/h, mph, knots or m/s.")
    odometer_unit: Option = Field(None, description="km, m or miles.")
    position_unit: Option = Field(None, description="degrees, ddmm, e5, e6 or e7.")
    start_date: Option = Field(None, description="The first row's, for a log with only times of day.")
    date_order: Option = Field(None, description="dmy, mdy or ymd.")
    time_format: Option = Field(None, description="As for strptime.")
    keep_times: bool | None = Field(None, description="Repair no wrong clock.")
    decimal: Option = Field(None, description="A point or a comma.")
    separator: Option = Field(None, description="Between cells.")
    encoding: Option = Field(None, description="Such as gb18030 or utf-16. Without it, utf-8.")
    format: Option = Field(None, description="The file's, if its name does not tell.")
    columns: Option = Field(None, max_length=2000, description="Every column's name, for a file with no header: A,B,…")

    def options(self) -> dict[str, Any]:
        """Give what the query says, as the keyword arguments of `uploads.load`."""
        given = self.model_dump(by_alias=True, exclude={"name", "column"}) | self._column_names()
        if self.columns:
            given["columns"] = [name.strip() for name in self.columns.split(",")]
        options = {name: value for name, value in given.items() if value is not None}
        return options | {"replace": self.replace}

    def _column_names(self) -> dict[str, str]:
        """Read each FIELD=NAME."""
        names = {}
        for pair in self.column:
            field, _, name = pair.partition("=")
            names[field.strip().lower()] = name.strip()
        are_all_fields_known = names.keys() <= set(FIELDS)
        if not (are_all_fields_known and all(names.values())):
            fields = joined(FIELDS, COMMA)
            raise MileageError(
                Message("a column must be given as FIELD=NAME, with FIELD one of {fields}", fields=fields)
            )
        return names


@router.post(
    "/uploads",
    summary="Load a file of points, as one import; or a list, such as of customers, vehicles or jobs",
    openapi_extra=_BODY,
    response_model=models.Imported | models.Loaded,
)
@needs(Role.CLERK, uploads.MAX_BYTES)
async def post_upload(store: Stored, holder: Asking, query: Annotated[Upload, Query()], request: Request) -> Response:
    require(holder, _ROLES.get(query.kind, Role.WRITE))
    options = query.options()
    if query.kind is uploads.UploadKind.CUSTOMERS:
        options["keep_billing_days"] = not holder.may(Role.WRITE)
    with uploads.place_for(query.name) as path, billing_days_take_write():
        with path.open("wb") as file:
            async for block in request.stream():
                file.write(block)
        return as_json(await run_in_threadpool(uploads.load, store, holder.name, path, **options))

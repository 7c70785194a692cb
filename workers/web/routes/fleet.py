"""The fleet as it stands now, and over a period."""

import datetime as dt
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from mileage.accounts.roles import CLERKS_ACTIONS, Role
from mileage.billing import month_reports
from mileage.core import clock
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.core.wording import Language
from mileage.reports import daily, fleet_list
from mileage.reports.fleet import NEEDS, fleet
from mileage.speed_map import speeds
from workers.web.access import needs
from workers.web.models import days as models
from workers.web.routes.notices import Noticed
from workers.web.routes.parameters import (
    Asking,
    Format,
    Group,
    InLanguage,
    Limit,
    NoQuery,
    Offset,
    Parameters,
    Period,
    Seen,
    Source,
)
from workers.web.routes.replies import FILES, as_file, as_json

router = APIRouter(prefix="/api/v1")


class Fleet(Parameters):
    first: dt.date | None = Field(None, alias="from", description="The period's first day. Without one, this month.")
    last: dt.date | None = Field(None, alias="to", description="Its last day, included.")
    search: str = Field(
        "", max_length=100, description="Part of a key, or of any plate, alias or name that it has had."
    )
    attention: str | None = Field(None, pattern=f"^({'|'.join(NEEDS)})$", description=f"One of {', '.join(NEEDS)}.")
    source: Source = None
    group: Group = None
    sort: str | None = Field(
        None,
        pattern=f"^-?({'|'.join(fleet_list.ORDERS)})$",
        description=f"One of {', '.join(fleet_list.ORDERS)}; after a minus sign, the largest first.",
    )
    limit: Limit | None = Field(None, description="The page's size. Without it, all.")
    offset: Offset = 0
    format: Format = "json"
    language: InLanguage = Language.ENGLISH

    def period(self) -> tuple[dt.date, dt.date] | None:
        if self.first and self.last:
            return Period.model_validate({"from": self.first, "to": self.last}).selection().measurable
        if self.first or self.last:
            raise MileageError(Message("give both from and to, or neither"))
        return None


@router.get(
    "/fleet",
    summary="Every vehicle's plate, position, last report, km today and in a period, and what needs attention",
    response_model=models.Fleet,
    responses=FILES,
)
@needs(Role.READ)
def get_fleet(view: Seen, query: Annotated[Fleet, Query()], notices: Noticed) -> Response:
    store, scope = view
    whole = fleet(store, scope, clock.now_ms(), query.period())
    wanted = fleet_list.FleetFilter(query.search, query.attention, query.source, query.group, query.sort)
    if query.format == "json":
        page = fleet_list.listed(store, scope, whole, wanted._replace(limit=query.limit, offset=query.offset))
        return as_json(page | notices.as_field())
    rows = map(fleet_list.as_row, fleet_list.listed(store, scope, whole, wanted)["vehicles"])
    about = query.search, query.attention, query.source, query.group, whole.first, whole.last
    return as_file("fleet", about, query.format, fleet_list.COLUMNS, rows, notices, query.language)


@router.get(
    "/about", summary="The time zone, some dates, the map tiles, and who is asking", response_model=models.About
)
@needs(Role.READ)
def get_about(view: Seen, holder: Asking, _: NoQuery, request: Request) -> Response:
    store, scope = view
    settings = store.settings
    with store.engine.connect() as connection:
        dates = {
            "today": clock.today(store.calendar.zone),
            "speed_map_date": None if scope.customer else speeds.newest_date(connection),
            "newest_date": None if scope.customer else daily.newest_date(connection),
        }
    tiles = {"tile_url": settings.mileage_tile_url, "tile_credit": settings.mileage_tile_credit}
    asking = {
        "who": holder.name or None,
        "customer": scope.customer and month_reports.customer_name(store, scope.customer),
        "may_write": holder.may(Role.WRITE),
        "may_correct": holder.may(Role.CLERK),
        "undoable": sorted(CLERKS_ACTIONS) if holder.role is Role.CLERK else None,
        "has_frames": bool(settings.history_url and not scope.customer),
        "signed_in": request.state.signed_in,
    }
    return as_json({"timezone": settings.mileage_timezone, **dates, **tiles, **asking})

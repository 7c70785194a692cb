"""Parameters that routes share. A vehicle's key goes in the query, since it may hold any character."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from mileage.errors import MileageError
from mileage.reports import daily
from mileage.store.store import Store

MAX_DAYS, MAX_MAP_DAYS, MAX_PAGE, MAX_OFFSET = 3660, 92, 10_000, 10_000_000


def _refuse_unknown_parameters(request: Request) -> None:
    """A mistyped filter would otherwise give the whole fleet's figures."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    if unknown := request.query_params.keys() - set(known):
        raise MileageError(f"there is no parameter {min(unknown)[:40]!r}, only: {', '.join(known) or 'none'}")


def new_router() -> APIRouter:
    return APIRouter(prefix="/api/v1", dependencies=[Depends(_refuse_unknown_parameters)])


def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


Stored = Annotated[Store, Depends(_store)]
First = Annotated[date, Query(alias="from", description="The first day.")]
Last = Annotated[date, Query(alias="to", description="The last day, included.")]
Day = Annotated[date, Query(alias="date", description="The day.")]
Vehicle = Annotated[str, Query(min_length=1, max_length=64, description="A VIN, a name or jt808:PHONE.")]
Source = Annotated[str | None, Query(max_length=24, description="Only this source.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description=f"The page's size, up to {MAX_PAGE:,}.")]
Offset = Annotated[int, Query(ge=0, le=MAX_OFFSET, description="The last page's `next_offset`.")]


def selected(
    first: date, last: date, most: int, vehicle: str | None = None, source: str | None = None
) -> daily.Selection:
    if (last - first).days >= most:
        raise MileageError(f"the period may be {most:,} days at most: ask for it in parts")
    return daily.Selection(first, last, vehicle, source)

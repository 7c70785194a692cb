"""Queries that routes share. A vehicle's key goes in the query, since it may hold any character."""

import datetime as dt
from typing import Annotated, ClassVar, Literal, NamedTuple

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict, Field, PlainValidator, TypeAdapter

from mileage.accounts.scope import EVERYTHING, Scope, of_customer
from mileage.accounts.tokens import Holder
from mileage.api.database import Database, using
from mileage.changes.log import MAX_TEXT
from mileage.core import paging
from mileage.core.errors import MileageError
from mileage.core.identity import MAX_NAME_LENGTH
from mileage.core.messages import Message
from mileage.core.wording import Language
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.reports import filters
from mileage.reports.daily import Selection
from workers.web.access import CLOSED_TO_CUSTOMERS
from workers.web.refusals import Refusal

MAX_PAGE = 10_000
MAX_OFFSET = 10_000_000


class View(NamedTuple):
    """What a route that customers may use reads through. Every query that it makes takes the scope."""

    store: Store
    scope: Scope

    def narrow(
        self, period: Selection, keys: list[str], source: str | None, notices: list[Message], group: str | None = None
    ) -> Selection:
        """Give the days that the filters select, and add to `notices` what the client should know of them."""
        selection, about_filters = filters.narrow(self.store, self.scope, period, keys, source, group)
        notices += about_filters
        return selection


def _holder(request: Request) -> Holder:
    holder: Holder = request.state.holder
    return holder


def _view(request: Request) -> View:
    store = request.app.state.store
    customer = _holder(request).customer
    if not customer:
        return View(store, EVERYTHING)
    with snapshot(store.engine) as connection:
        return View(store, of_customer(connection, customer))


def _store(request: Request) -> Store:
    """A route that asks for no scope is closed to customers."""
    if _holder(request).customer:
        raise Refusal(403, CLOSED_TO_CUSTOMERS)
    store: Store = request.app.state.store
    return store


def _database(request: Request) -> Database:
    return using(_store(request), _holder(request).name)


async def _body(request: Request) -> bytes:
    return await request.body()


# What a route may ask for by the type of an argument.
Asking = Annotated[Holder, Depends(_holder)]
Body = Annotated[bytes, Depends(_body)]
Stored = Annotated[Store, Depends(_store)]
Seen = Annotated[View, Depends(_view)]
Opened = Annotated[Database, Depends(_database)]

# The fields that queries and bodies share.
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH, description="A name, in any letter case.")]
Reason = Annotated[str, Field(max_length=MAX_TEXT, description="Why, for the log.")]
Vehicle = Annotated[
    str, Field(min_length=1, max_length=64, description="A VIN, a name, a plate, an alias or jt808:PHONE.")
]
Vehicles = Annotated[
    list[Annotated[str, Field(max_length=64)]], Field(description="Only this vehicle. May be repeated.")
]
Group = Annotated[str | None, Field(max_length=64, description="Only the vehicles of this group.")]
Time = Annotated[str, Field(max_length=64, description="ISO 8601; in the database's zone if it has no offset.")]
TypedMonth = Annotated[str, Field(max_length=20, description="YYYY-MM", examples=["2026-06"])]
Format = Annotated[Literal["json", "csv", "xlsx"], Field(description="json, or csv or xlsx, which are not paged.")]
InLanguage = Annotated[Language, Field(description="Of a file's headers and words: en or zh.")]
Source = Annotated[str | None, Field(max_length=24, description="Only this source.")]
OnlyNew = Annotated[bool, Field(description="Answer 409 if it exists already, and change nothing.")]
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE, description=f"The page's size, up to {MAX_PAGE:,}.")]
Offset = Annotated[int, Field(ge=0, le=MAX_OFFSET, description="The last page's `next_offset`.")]

_read_count = TypeAdapter[int](Offset).validate_python


def _read_count_or_cursor(given: object) -> int | str:
    """Whatever is no cursor is refused as any other `offset` is."""
    if isinstance(given, str) and paging.looks_like_a_cursor(given):
        return given
    return _read_count(given)


OffsetOrCursor = Annotated[
    int | str,
    PlainValidator(_read_count_or_cursor, json_schema_input_type=Annotated[int, Field(ge=0, le=MAX_OFFSET)] | str),
    Field(description="The last page's `next_offset`, or a number of rows to pass over."),
]


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a mistyped filter would otherwise give the whole fleet's figures


class OfVehicle(Parameters):
    vehicle: Vehicle | None = Field(None, description="Only this vehicle.")


NoQuery = Annotated[Parameters, Query()]


class Period(Parameters):
    MAX_DAYS: ClassVar[int] = 3660

    first: dt.date = Field(alias="from", description="The first day.")
    last: dt.date = Field(alias="to", description="The last day, included.")

    def selection(self) -> Selection:
        if (self.last - self.first).days >= self.MAX_DAYS:
            message = Message("the period may be {days:,} days at most: ask for it in parts", days=self.MAX_DAYS)
            raise MileageError(message)
        return Selection(self.first, self.last)

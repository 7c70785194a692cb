"""The change feed, and the days as they stood at a revision or a time."""

import re
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.changes import catching_up, change_schema, news, revisions
from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.days import margin_columns
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.distance.doubt import Margin
from mileage.distance.figure import grade
from mileage.inputs.times import typed_time
from mileage.timeline.day_figures import range_km

OPEN_NOTICE = Message(
    "Days marked then_open were still changing at that point, and show the last figure kept before it."
)

_CHANGE = change_schema.changes.c
_margin_values = attrgetter(*margin_columns.NAMES)


class AsOf(NamedTuple):
    """A point in the history of the figures. Exactly one of the two fields is set."""

    revision: int | None = None
    time_ms: int | None = None

    def days(self, *conditions: sa.ColumnElement[bool]) -> sa.Subquery:
        """Select each day's last change by this point, in the form of `mileage_day` with a column `then_open`.

        A day was open if a later change folds several live ones, of which the first came by this point.
        The conditions are on the key of `mileage_change`.
        """
        if self.revision is None:
            was_made = _CHANGE.at_ms <= self.time_ms
            was_begun = _CHANGE.since_ms <= self.time_ms
        else:
            was_made = _CHANGE.revision <= self.revision
            was_begun = _CHANGE.since_revision <= self.revision
        was_open = ~was_made & _CHANGE.folds & was_begun
        last_changes = (
            sa.select(
                sa.func.max(sa.case((was_made, _CHANGE.revision))).label("number"),
                sa.func.max(sa.case((was_open, 1), else_=0)).label("then_open"),
            )
            .where(*conditions)
            .group_by(_CHANGE.stat_date, _CHANGE.source, _CHANGE.vehicle_key)
            .subquery()
        )
        return (
            sa.select(change_schema.changes, last_changes.c.then_open)
            .join(last_changes, last_changes.c.number == _CHANGE.revision)
            .subquery()
        )


def as_of(store: Store, text: str) -> AsOf:
    """Read a revision's number or a time. Every change that is committed by now has its revision afterwards."""
    catching_up.catch_up(store, catching_up.REVISIONS)
    with snapshot(store.engine) as connection:
        head = revisions.head(connection)
        since_ms = revisions.kept_since_ms(connection)

    if re.fullmatch(r"[0-9]{1,18}", text.strip()):
        revision = int(text)
        if revision > head:
            raise MileageError(
                Message("there is no revision {revision} yet: the newest is {head}", revision=revision, head=head)
            )
        return AsOf(revision=revision)

    try:
        time_ms = typed_time(text.strip(), store.calendar.zone)
    except MileageError:
        raise MileageError(
            Message("{text!r} is neither a revision nor a time such as 2026-01-31T08:00", text=text[:40])
        ) from None
    if time_ms < since_ms:
        since = store.calendar.show(since_ms)
        raise MileageError(Message("figures are kept since {since}, when this database was upgraded", since=since))
    return AsOf(time_ms=time_ms)


def feed(store: Store, after: int, limit: int) -> dict[str, Any]:
    """Give the days' changes after a revision as `items`, and `next_after`.

    A reader that applies each item in turn holds exactly the report.
    """
    if not _has_a_full_page(store, after, limit):
        catching_up.catch_up(store, catching_up.REVISIONS)
    with snapshot(store.engine) as connection:
        items = [_item(change) for change in connection.execute(_days_after(after, limit))]
        head = revisions.head(connection)
    page = {"items": items, "next_after": items[-1]["revision"] if items else after}
    if after > head:
        page["notice"] = Message(
            "The newest revision is {head}. If the database was restored, copy it again from 0.", head=head
        )
    return page


def messages(connection: sa.Connection, after: int, limit: int) -> list[dict[str, Any]]:
    """Give the messages about days, jobs and statements that follow a revision, in order.

    The connection must be a snapshot.
    """
    found = [{"kind": "day"} | _item(change) for change in connection.execute(_days_after(after, limit))]
    found += news.after(connection, after, limit)
    found.sort(key=lambda message: message["revision"])
    return found[:limit]


def _has_a_full_page(store: Store, after: int, limit: int) -> bool:
    last_of_the_page = _days_after(after, 1).offset(limit - 1)
    with store.engine.connect() as connection:
        return connection.scalar(last_of_the_page) is not None


def _days_after(revision: int, limit: int) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(change_schema.changes).where(_CHANGE.revision > revision).order_by(_CHANGE.revision).limit(limit)


def _item(change: sa.Row[*tuple[Any, ...]]) -> dict[str, Any]:
    """To a reader, a day is deleted when the report no longer has it."""
    is_in_the_report = change.counted_in is None
    distance_m = change.distance_m if is_in_the_report else 0
    margin: Margin | None = Margin()
    if is_in_the_report:
        margin = margin_columns.margin_of(_margin_values(change))
    return {
        "revision": change.revision,
        "vehicle": change.vehicle_key,
        "source": change.source,
        "date": change.stat_date.isoformat(),
        "distance_km": distance_m / 1000,
        **range_km(distance_m, margin),
        "quality": grade(distance_m, margin, change.flags) if is_in_the_report else None,
        "deleted": not is_in_the_report,
    }

"""The change feed, and the days as they stood at a revision or a time."""

import re
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.changes import change_schema, news, revisions, sequencer
from mileage.core.errors import MileageError
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.distance.figure import grade
from mileage.inputs.times import TimeReader

OPEN_NOTICE = "Days marked then_open were still changing at that point, and show the last figure kept before it."

_CHANGE = change_schema.changes.c


class AsOf(NamedTuple):
    """One of the two is set."""

    revision: int | None = None
    time_ms: int | None = None

    def days(self, *conditions: sa.ColumnElement[bool]) -> sa.Subquery:
        """In the form of `mileage_day`, with `then_open`. The conditions are on the key of `mileage_change`."""
        if self.revision is None:
            limit, made, since = self.time_ms, _CHANGE.at_ms, _CHANGE.since_ms
        else:
            limit, made, since = self.revision, _CHANGE.revision, _CHANGE.since_revision
        kept = sa.select(
            sa.func.max(sa.case((made <= limit, _CHANGE.revision))).label("number"),
            sa.func.max(sa.case(((made > limit) & _CHANGE.folds & (since <= limit), 1), else_=0)).label("then_open"),
        )
        newest = kept.where(*conditions).group_by(_CHANGE.stat_date, _CHANGE.source, _CHANGE.vehicle_key).subquery()
        return (
            sa.select(change_schema.changes, newest.c.then_open)
            .join(newest, newest.c.number == _CHANGE.revision)
            .subquery()
        )


def as_of(store: Store, text: str) -> AsOf:
    """From a revision's number or a time. Every change that is committed by now has its revision afterwards."""
    sequencer.catch_up(store)
    with snapshot(store.engine) as connection:
        head, since_ms = revisions.head(connection), revisions.kept_since_ms(connection)
    if re.fullmatch(r"[0-9]{1,18}", text.strip()):
        if int(text) > head:
            raise MileageError(f"there is no revision {int(text)} yet: the newest is {head}")
        return AsOf(revision=int(text))
    try:
        time_ms = TimeReader(store.calendar.zone).read_moment(text.strip())
    except MileageError:
        raise MileageError(f"{text[:40]!r} is neither a revision nor a time such as 2026-01-31T08:00") from None
    if time_ms < since_ms:
        raise MileageError(f"figures are kept since {store.calendar.show(since_ms)}, when this database was upgraded")
    return AsOf(time_ms=time_ms)


def feed(store: Store, after: int, limit: int) -> dict[str, Any]:
    """A reader that applies each item in turn holds exactly the report."""
    with store.engine.connect() as connection:
        is_near_the_end = connection.scalar(_days_after(after, 1).offset(limit - 1)) is None
    if is_near_the_end:
        sequencer.catch_up(store)
    with snapshot(store.engine) as connection:
        items, head = list(map(_item, connection.execute(_days_after(after, limit)))), revisions.head(connection)
    page = {"items": items, "next_after": items[-1]["revision"] if items else after}
    if after > head:
        page["notice"] = f"The newest revision is {head}. If the database was restored, copy it again from 0."
    return page


def messages(connection: sa.Connection, after: int, limit: int) -> list[dict[str, Any]]:
    """Of days, jobs and statements, in order. The connection must be a snapshot."""
    days = ({"kind": "day"} | _item(row) for row in connection.execute(_days_after(after, limit)).all())
    return sorted([*days, *news.after(connection, after, limit)], key=lambda each: each["revision"])[:limit]


def _days_after(revision: int, limit: int) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(change_schema.changes).where(_CHANGE.revision > revision).order_by(_CHANGE.revision).limit(limit)


def _item(row: Any) -> dict[str, Any]:
    is_shown = row.counted_in is None
    return {
        "revision": row.revision,
        "vehicle": row.vehicle_key,
        "source": row.source,
        "date": row.stat_date.isoformat(),
        "distance_km": row.distance_m / 1000 if is_shown else 0.0,
        "quality": grade(row.flags) if is_shown else None,
        "deleted": not is_shown,
    }

"""From the filters that a user gave to a selection, with a notice for each that will not do what it seems to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sqlalchemy as sa

from mileage.errors import NotFound
from mileage.identity import is_printable
from mileage.reports.daily import Selection
from mileage.reports.nearest import bound_to, suggestion
from mileage.store import schema, vehicles
from mileage.store.database import snapshot
from mileage.store.days import VOID
from mileage.store.store import Store
from mileage.wording import counted

EXPLAINED_KEYS = 10
"""Looking for a near key reads every key, so a long list of wrong ones is only named."""


def narrow(store: Store, period: Selection, keys: Sequence[str], source: str | None) -> tuple[Selection, list[str]]:
    """The period's days of these vehicles and this source. An empty key or source is no filter."""
    typed, notices = list(dict.fromkeys(filter(None, keys))), list[str]()
    if "" in keys:
        outcome = "is passed over" if typed else "selects the whole fleet"
        notices.append(f"The vehicle filter is empty, so it {outcome}.")
    with snapshot(store.engine) as connection:
        stored = {key: vehicles.spelling(connection, key) if is_printable(key.strip()) else None for key in typed}
        found = tuple(dict.fromkeys(filter(None, stored.values())))
        selection = replace(period, vehicles=found if typed else None, source=source)
        unknown = [key for key in typed if not stored[key]]
        for key in unknown[:EXPLAINED_KEYS]:
            notices.append(f"No points are stored for a vehicle {key[:70]!r}: {suggestion(connection, key)}.")
        if others := unknown[EXPLAINED_KEYS:]:
            notices.append(f"Nor are any for {', '.join(repr(key[:70]) for key in others)}.")
        for key in found:
            notices += _about_vehicle(connection, selection, key)
        notices += _about_source(connection, selection)
    return selection, notices


def _about_vehicle(connection: sa.Connection, selection: Selection, key: str) -> Iterator[str]:
    day = schema.days.c
    query = sa.select(day.counted_in, sa.func.count()).filter_by(vehicle_key=key).group_by(day.counted_in)
    owners = connection.execute(query.where(day.stat_date.between(selection.first, selection.last))).all()
    for vin, days in owners:
        if vin:
            yield f"{key!r} is bound to {vin!r}: ask for that, which has {counted(days, 'day')} of it in this period."
    if all(vin == VOID for vin, _ in owners) and not selection.as_of:
        dates = sa.select(sa.func.min(day.stat_date), sa.func.max(day.stat_date)).filter_by(vehicle_key=key)
        dates = dates.where(day.counted_in.is_distinct_from(VOID))
        first, last = connection.execute(dates).one()
        has = f"its days are from {first} to {last}" if first else "it has none at all"
        yield f"{key!r} has no days from {selection.first} to {selection.last}: {has}{bound_to(connection, key)}."


def _about_source(connection: sa.Connection, selection: Selection) -> Iterator[str]:
    sources = sa.select(schema.days.c.source)
    if selection.source == "":
        yield "The source filter is empty, so it selects every source."
    elif selection.source and not connection.scalar(sources.where(*selection.where()).limit(1)):
        others = sorted(connection.scalars(sources.where(*replace(selection, source=None).where()).distinct()))
        if others:
            yield f"None of these days is from the source {selection.source[:30]!r}, only from {', '.join(others)}."


def stored_key(store: Store, typed: str) -> str:
    with store.engine.connect() as connection:
        if is_printable(typed.strip()) and (key := vehicles.spelling(connection, typed)):
            return key
        raise NotFound(f"no points are stored for a vehicle {typed[:70]!r}: {suggestion(connection, typed)}")

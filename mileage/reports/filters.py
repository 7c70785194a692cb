"""From the filters that a user gave to a selection, with a notice for each that will not do what it seems to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sqlalchemy as sa

from mileage.accounts.scope import NOT_YOURS, Scope
from mileage.core.errors import MileageError
from mileage.days import day_schema, day_table
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.distance.pieces import END_MS
from mileage.inputs.mapping import Mapping
from mileage.reports.daily import Selection
from mileage.vehicles.nearest import bound_to, suggestion
from mileage.vehicles.register import Register

EXPLAINED_KEYS = 10
"""Looking for a near key reads every key, so a long list of wrong ones is only named."""


def narrow(
    store: Store, scope: Scope, period: Selection, keys: Sequence[str], source: str | None, group: str | None = None
) -> tuple[Selection, list[str]]:
    """The period's days of these vehicles, this group and this source. An empty key or source is no filter."""
    typed, notices = list(dict.fromkeys(filter(None, keys))), list[str]()
    if scope.customer:
        return _of_customer(store, scope, replace(period, source=source), typed, group)
    if "" in keys:
        outcome = "is passed over" if typed or group else "selects the whole fleet"
        notices.append(f"The vehicle filter is empty, so it {outcome}.")
    with snapshot(store.engine) as connection:
        register = Register(connection, store.calendar)
        stored = {key: register.find(key, *period.instants_ms(store.calendar)) for key in typed}
        found = tuple(dict.fromkeys(vehicle for some in stored.values() for vehicle in some))
        selection = replace(period, vehicles=found if typed else None, source=source)
        if group is not None:
            members = register.in_group(group)
            selection = replace(selection, vehicles=tuple(each for each in members if not typed or each in found))
            if not (typed or selection.as_of or replace(selection, source=None).sources(connection)):
                notices.append(f"No vehicle of the group {group[:70]!r} has days from {period.first} to {period.last}.")
        for key, some in stored.items():
            if len(some) > 1 or (some and register.stored(key) not in (None, *some)):
                notices.append(f"In this period, {key[:70]!r} stands for {' and '.join(map(repr, some))}.")
        unknown = [key for key in typed if not stored[key]]
        for key in unknown[:EXPLAINED_KEYS]:
            notices.append(f"No points are stored for a vehicle {key[:70]!r}: {suggestion(connection, key)}.")
        if others := unknown[EXPLAINED_KEYS:]:
            notices.append(f"Nor are any for {', '.join(repr(key[:70]) for key in others)}.")
        for key in found:
            notices += _about_vehicle(connection, selection, key)
        notices += _about_source(connection, selection)
    return selection, notices


def _of_customer(
    store: Store, scope: Scope, period: Selection, typed: list[str], group: str | None
) -> tuple[Selection, list[str]]:
    if group is not None:
        raise MileageError("a customer's token sees no groups")
    with snapshot(store.engine) as connection:
        found = [scope.find(connection, key, *period.instants_ms(store.calendar)) for key in typed or [""]]
    vehicles = tuple(sorted({vehicle for some in found for vehicle in some}))
    return replace(period, vehicles=vehicles), [f"{NOT_YOURS.capitalize()}."] * (not all(found))


def _about_vehicle(connection: sa.Connection, selection: Selection, key: str) -> Iterator[str]:
    day = day_schema.days.c
    if not (selection.as_of or day_table.sources_of(connection, key, selection.first, selection.last)):
        dates = sa.select(sa.func.min(day.stat_date), sa.func.max(day.stat_date)).filter_by(vehicle_key=key)
        dates = dates.where(day.counted_in.is_(None))
        first, last = connection.execute(dates).one()
        has = f"its days are from {first} to {last}" if first else "it has none at all"
        yield f"{key!r} has no days from {selection.first} to {selection.last}: {has}{bound_to(connection, key)}."


def _about_source(connection: sa.Connection, selection: Selection) -> Iterator[str]:
    sources = sa.select(day_schema.days.c.source)
    if selection.source == "":
        yield "The source filter is empty, so it selects every source."
    elif selection.source and not connection.scalar(sources.where(*selection.where()).limit(1)):
        others = sorted(connection.scalars(sources.where(*replace(selection, source=None).where()).distinct()))
        if others:
            yield f"None of these days is from the source {selection.source[:30]!r}, only from {', '.join(others)}."


def stored_key(store: Store, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> str:
    """The one to correct."""
    with store.engine.connect() as connection:
        return Register(connection, store.calendar).to_correct(typed, from_ms, until_ms)


def vehicle_of(store: Store, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> str:
    with store.engine.connect() as connection:
        return Register(connection, store.calendar).one(typed, from_ms, until_ms)


def every_key(store: Store, typed: str) -> list[str]:
    """The key itself, and each vehicle that it has ever stood for."""
    with store.engine.connect() as connection:
        register = Register(connection, store.calendar)
        return sorted({*filter(None, [register.stored(typed)]), *register.find(typed)}) or [register.one(typed)]


def with_vehicle_found(store: Store, mapping: Mapping) -> Mapping:
    """The one vehicle of an input may be given by its plate or name."""
    if not mapping.vehicle_name:
        return mapping
    with store.engine.connect() as connection:
        return mapping.merged(vehicle_name=Register(connection, store.calendar).for_points(mapping.vehicle_name))

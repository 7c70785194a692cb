"""From the filters that a user gave to a selection, with a notice for each that will not do what it seems to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import sqlalchemy as sa

from mileage.accounts.scope import NOT_YOURS, Scope
from mileage.core.errors import MileageError
from mileage.core.messages import Message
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
    """Select the period's days of these vehicles, this group and this source, and give the notices about that.

    `keys` are as the user typed them. An empty key or source is no filter.
    """
    typed = list(dict.fromkeys(key for key in keys if key))
    selection = replace(period, source=source)
    if scope.customer:
        return _of_customer(store, scope, selection, typed, group)

    notices = []
    if "" in keys:
        outcome = "is passed over" if typed or group else "selects the whole fleet"
        notices.append(f"The vehicle filter is empty, so it {outcome}.")
    with snapshot(store.engine) as connection:
        register = Register(connection, store.calendar)
        vehicles_by_key = {key: register.find(key, *period.instants_ms(store.calendar)) for key in typed}
        named = tuple(dict.fromkeys(chain.from_iterable(vehicles_by_key.values())))
        selection = replace(selection, vehicles=named if typed else None)
        if group is not None:
            members = register.in_group(group)
            if typed:
                selection = replace(selection, vehicles=tuple(vehicle for vehicle in members if vehicle in named))
            else:
                selection = replace(selection, vehicles=tuple(members))
                notices += _about_group(connection, selection, group)

        for key, vehicles in vehicles_by_key.items():
            notices += _about_other_vehicles(register, key, vehicles)
        notices += _about_unknown_keys(connection, [key for key in typed if not vehicles_by_key[key]])
        for vehicle in named:
            notices += _about_vehicle(connection, selection, vehicle)
        notices += _about_source(connection, selection)
    return selection, notices


def _of_customer(
    store: Store, scope: Scope, period: Selection, typed: list[str], group: str | None
) -> tuple[Selection, list[str]]:
    """Select only among the customer's vehicles. The one notice is the same whether or not another vehicle exists."""
    if group is not None:
        raise MileageError(Message("a customer's token sees no groups"))
    keys = typed or [""]  # the empty key finds all of its vehicles
    with snapshot(store.engine) as connection:
        found = [scope.find(connection, key, *period.instants_ms(store.calendar)) for key in keys]
    vehicles = tuple(sorted(set(chain.from_iterable(found))))
    notices = [] if all(found) else [f"{NOT_YOURS.capitalize()}."]
    return replace(period, vehicles=vehicles), notices


def _about_group(connection: sa.Connection, selection: Selection, group: str) -> Iterator[str]:
    if not selection.as_of and not replace(selection, source=None).sources(connection):
        yield f"No vehicle of the group {group[:70]!r} has days from {selection.first} to {selection.last}."


def _about_other_vehicles(register: Register, key: str, vehicles: Sequence[str]) -> Iterator[str]:
    """Say if a key stands for several vehicles, or is a stored key that stands for another."""
    if not vehicles:
        return
    if len(vehicles) > 1 or register.stored(key) not in (None, *vehicles):
        yield f"In this period, {key[:70]!r} stands for {' and '.join(map(repr, vehicles))}."


def _about_unknown_keys(connection: sa.Connection, keys: list[str]) -> Iterator[str]:
    for key in keys[:EXPLAINED_KEYS]:
        yield f"No points are stored for a vehicle {key[:70]!r}: {suggestion(connection, key)}."
    others = keys[EXPLAINED_KEYS:]
    if others:
        yield f"Nor are any for {', '.join(repr(key[:70]) for key in others)}."


def _about_vehicle(connection: sa.Connection, selection: Selection, key: str) -> Iterator[str]:
    """Say if a vehicle has no days in the period, and when it has some."""
    if selection.as_of or day_table.sources_of(connection, key, selection.first, selection.last):
        return
    dates = day_schema.days.c.stat_date
    query = sa.select(sa.func.min(dates), sa.func.max(dates)).filter_by(vehicle_key=key, counted_in=None)
    first, last = connection.execute(query).one()
    has = f"its days are from {first} to {last}" if first else "it has none at all"
    yield f"{key!r} has no days from {selection.first} to {selection.last}: {has}{bound_to(connection, key)}."


def _about_source(connection: sa.Connection, selection: Selection) -> Iterator[str]:
    """Say if the source is empty, or if only other sources have the days."""
    if selection.source == "":
        yield "The source filter is empty, so it selects every source."
    if not selection.source:
        return
    sources = sa.select(day_schema.days.c.source)
    if connection.scalar(sources.where(*selection.where()).limit(1)):
        return
    of_any_source = replace(selection, source=None)
    others = sorted(connection.scalars(sources.where(*of_any_source.where()).distinct()))
    if others:
        yield f"None of these days is from the source {selection.source[:30]!r}, only from {', '.join(others)}."


def stored_key(store: Store, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> str:
    """Give the stored key that a correction of this period applies to."""
    with store.engine.connect() as connection:
        return Register(connection, store.calendar).to_correct(typed, from_ms, until_ms)


def vehicle_of(store: Store, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> str:
    """Give the one vehicle that a typed name, plate or key stands for in this period."""
    with store.engine.connect() as connection:
        return Register(connection, store.calendar).one(typed, from_ms, until_ms)


def every_key(store: Store, typed: str) -> list[str]:
    """Give the key itself, and each vehicle that it has ever stood for."""
    with store.engine.connect() as connection:
        register = Register(connection, store.calendar)
        keys = set(register.find(typed))
        own_key = register.stored(typed)
        if own_key:
            keys.add(own_key)
        return sorted(keys) or [register.one(typed)]


def with_vehicle_found(store: Store, mapping: Mapping) -> Mapping:
    """Put its key in place of an input's one vehicle, which may be given by its plate or name."""
    if not mapping.vehicle_name:
        return mapping
    with store.engine.connect() as connection:
        return mapping.merged(vehicle_name=Register(connection, store.calendar).for_points(mapping.vehicle_name))

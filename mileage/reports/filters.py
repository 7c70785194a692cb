"""From the filters that a user gave to a selection, with a notice for each that will not do what it seems to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import sqlalchemy as sa

from mileage.accounts.scope import Scope
from mileage.core.errors import MileageError
from mileage.core.messages import AND, COMMA, Message, joined
from mileage.days import day_schema, day_sources
from mileage.days.store import Store
from mileage.db.database import snapshot
from mileage.distance.pieces import END_MS
from mileage.reports.daily import Selection
from mileage.vehicles.nearest import suggestion, with_binding
from mileage.vehicles.register import Register

if TYPE_CHECKING:
    from mileage.inputs.mapping import Mapping

EXPLAINED_KEYS = 10
"""Looking for a near key reads every key, so a long list of wrong ones is only named."""


def narrow(
    store: Store,
    scope: Scope,
    period: Selection,
    keys: Sequence[str],
    source: str | None,
    group: str | None = None,
    needs_days: bool = True,
) -> tuple[Selection, list[Message]]:
    """Select the period's days of these vehicles, this group and this source, and give the notices about that.

    `keys` are as the user typed them. An empty key or source is no filter. Without `needs_days`, as for a
    list of events, a vehicle that has no days in the period is no cause for a notice.
    """
    typed = list(dict.fromkeys(key for key in keys if key))
    selection = replace(period, source=source)
    if scope.customer:
        return _of_customer(store, scope, selection, typed, group)

    notices = []
    if "" in keys and (typed or group):
        notices.append(Message("The vehicle filter is empty, so it is passed over."))
    elif "" in keys:
        notices.append(Message("The vehicle filter is empty, so it selects the whole fleet."))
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
        if needs_days:
            for vehicle in named:
                notices += _about_vehicle(connection, selection, vehicle)
        notices += _about_source(connection, selection)
    return selection, notices


def _of_customer(
    store: Store, scope: Scope, period: Selection, typed: list[str], group: str | None
) -> tuple[Selection, list[Message]]:
    """Select only among the customer's vehicles. The one notice is the same whether or not another vehicle exists."""
    if group is not None:
        raise MileageError(Message("a customer's token sees no groups"))
    keys = typed or [""]  # the empty key finds all of its vehicles
    with snapshot(store.engine) as connection:
        found = [scope.find(connection, key, *period.instants_ms(store.calendar)) for key in keys]
    vehicles = tuple(sorted(set(chain.from_iterable(found))))
    notices = [] if all(found) else [Message("You have no such vehicle at that time.")]
    return replace(period, vehicles=vehicles), notices


def _about_group(connection: sa.Connection, selection: Selection, group: str) -> Iterator[Message]:
    if not selection.as_of and not replace(selection, source=None).sources(connection):
        yield Message(
            "No vehicle of the group {group!r} has days from {first} to {last}.",
            group=group[:70],
            first=selection.first,
            last=selection.last,
        )


def _about_other_vehicles(register: Register, key: str, vehicles: Sequence[str]) -> Iterator[Message]:
    """Say if a key stands for several vehicles, or is a stored key that stands for another."""
    if not vehicles:
        return
    if len(vehicles) > 1 or register.stored(key) not in (None, *vehicles):
        found = joined(map(repr, vehicles), AND)
        yield Message("In this period, {key!r} stands for {vehicles}.", key=key[:70], vehicles=found)


def _about_unknown_keys(connection: sa.Connection, keys: list[str]) -> Iterator[Message]:
    for key in keys[:EXPLAINED_KEYS]:
        hint = suggestion(connection, key)
        yield Message("No points are stored for a vehicle {typed!r}: {hint}.", typed=key[:70], hint=hint)
    others = keys[EXPLAINED_KEYS:]
    if others:
        yield Message("Nor are any for {keys}.", keys=joined((repr(key[:70]) for key in others), COMMA))


def _about_vehicle(connection: sa.Connection, selection: Selection, key: str) -> Iterator[Message]:
    """Say if a vehicle has no days in the period, and when it has some."""
    if selection.as_of or day_sources.sources_of(connection, key, selection.first, selection.last):
        return
    dates = day_schema.days.c.stat_date
    query = sa.select(sa.func.min(dates), sa.func.max(dates)).filter_by(vehicle_key=key, counted_in=None)
    first, last = connection.execute(query).one()
    if first is None:
        instead = Message("it has none at all")
    else:
        instead = Message("its days are from {first} to {last}", first=first, last=last)
    yield Message(
        "{key!r} has no days from {first} to {last}: {instead}.",
        key=key,
        first=selection.first,
        last=selection.last,
        instead=with_binding(connection, key, instead),
    )


def _about_source(connection: sa.Connection, selection: Selection) -> Iterator[Message]:
    """Say if the source is empty, or if only other sources have the days."""
    if selection.source == "":
        yield Message("The source filter is empty, so it selects every source.")
    if not selection.source:
        return
    sources = sa.select(day_schema.days.c.source)
    if connection.scalar(sources.where(*selection.where()).limit(1)):
        return
    of_any_source = replace(selection, source=None)
    others = sorted(connection.scalars(sources.where(*of_any_source.where()).distinct()))
    if others:
        yield Message(
            "None of these days is from the source {source!r}, only from {others}.",
            source=selection.source[:30],
            others=joined(others, COMMA),
        )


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

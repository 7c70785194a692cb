"""The register: what is known of each vehicle, and which one a plate, a name or an alias stands for.

What a person types may be a vehicle's key, or one of its *labels*: a plate, an alias, a device id or its name. Labels
are compared by their `letters`, so letter case and punctuation do not matter. A plate or an alias may pass from one
vehicle to another, so most questions come with a period.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

import sqlalchemy as sa

from mileage.accounts.scope import Scope
from mileage.core.calendar import Calendar
from mileage.core.errors import NotFound
from mileage.core.history import Dated, History
from mileage.core.identity import bare_phone, is_phone_key, is_plate_key, is_printable, letters
from mileage.core.messages import AND, Message, joined
from mileage.days import day_schema, day_sources
from mileage.db import labels
from mileage.db.labels import LabelKind
from mileage.distance.pieces import END_MS
from mileage.vehicles import bindings, plates, vehicle_keys, vehicle_schema
from mileage.vehicles.nearest import suggestion

COLUMNS = ["vehicle", "name", "group", "plate", "alias", "from", "terminal", "odometer_factor"]

_PHONE = "phone "
"""It goes before a phone's number among the labels. No other label's letters have a space."""

_Holders = list[Dated[str]]
"""The vehicles that have had one label or key, each with the instant from which it had it. Several may share one."""


class _Line(NamedTuple):
    """What one row of the listing says of a vehicle's aliases, plates and odometer factors."""

    from_ms: int = 0
    alias: str = ""
    plate: str = ""
    odometer_factor: str = ""


class Register:
    def __init__(self, connection: sa.Connection, calendar: Calendar) -> None:
        self._connection = connection
        self._calendar = calendar
        self._always_ms = calendar.midnight_ms(bindings.ALWAYS)

    def stored(self, typed: str) -> str | None:
        """The stored spelling of a key that was typed in any letter case. None if there is no such key."""
        if not is_printable(typed.strip()):
            return None
        return vehicle_keys.spelling(self._connection, typed)

    def find(self, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> list[str]:
        """The vehicles that it stands for in the period, or else the nearest in time.

        It is tried as a key, then as a label, and last as a key in other punctuation.
        """
        if key := self.stored(typed):
            keys = [key]
        elif labelled := self.labelled(typed, from_ms, until_ms):
            return labelled
        elif is_printable(typed.strip()):
            keys = self._keys_by_letters.get(letters(typed), [])
        else:
            keys = []
        return _holding_during([self._owners(key) for key in keys], from_ms, until_ms)

    def labelled(self, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> list[str]:
        """The vehicles of which it is a label in the period, or else the nearest in time."""
        as_typed = letters(typed)
        as_phone = _PHONE + letters(bare_phone(as_typed))
        of_each_kind = [*self._labels.get(as_typed, {}).values(), *self._labels.get(as_phone, {}).values()]
        return _holding_during(of_each_kind, from_ms, until_ms)

    def containing(self, text: str) -> set[str]:
        """The vehicles that have ever had a label with these `letters` in it."""
        may_be_phone = text.isdigit() and len(text) > 10
        as_phone = _PHONE + bare_phone(text) if may_be_phone else None
        vehicles = set[str]()
        for label, kinds in self._labels.items():
            if text in label or label == as_phone:
                for holders in kinds.values():
                    vehicles.update(holder.value for holder in holders)
        return vehicles

    def one(self, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> str:
        """The vehicle that it stands for in the period. None or several are `NotFound`."""
        found = self.find(typed, from_ms, until_ms)
        if not found:
            hint = suggestion(self._connection, typed)
            raise NotFound(Message("no points are stored for a vehicle {typed!r}: {hint}", typed=typed[:70], hint=hint))
        return _only(typed, found)

    def seen(self, scope: Scope, typed: str, from_ms: int, until_ms: int) -> str:
        """Like `one`, but a customer finds only its own, and is given no suggestion."""
        if scope.customer:
            return scope.one(self._connection, typed, from_ms, until_ms)
        return self.one(typed, from_ms, until_ms)

    def to_correct(self, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> str:
        """The key to enter a correction under. A bound key stays itself, so that corrections follow its bindings."""
        return self.stored(typed) or self.one(typed, from_ms, until_ms)

    def or_new(self, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> str:
        """The vehicle of that key or label, or else the text itself, as the key of a new vehicle."""
        is_key = bool(self.stored(typed))
        found = self.find(typed, from_ms, until_ms) if is_key else self.labelled(typed, from_ms, until_ms)
        return _only(typed, found) if found else typed

    def named(self, typed: str, time_ms: int) -> str:
        """The vehicle at that instant, which may be new. Unlike `or_new`, it takes a key in any punctuation."""
        found = self.find(typed, time_ms, time_ms)
        return _only(typed, found) if found else typed

    def for_points(self, typed: str) -> str:
        """The key to store points under. An alias stays itself, so that they follow its bindings."""
        return typed if self.stored(typed) else self.or_new(typed)

    def rows(self, only: list[str] | None = None) -> Iterator[dict[str, Any]]:
        """A row for each plate, alias, terminal and factor of these vehicles or of all, as the register loads them."""
        names = labels.current(self._connection, LabelKind.NAME)
        groups = labels.current(self._connection, LabelKind.GROUP)
        lines = self._lines_by_vehicle()
        terminals = defaultdict[str, list[str]](list)
        for label in labels.read(self._connection, LabelKind.TERMINAL):
            terminals[label.vehicle_key].append(label.value)
        vehicles = only
        if vehicles is None:
            vehicles = list({*lines, *names, *groups, *terminals, *self._vehicles_with_days()})

        for vehicle in sorted(vehicles):
            own_lines = sorted(lines[vehicle]) or [_Line()]
            for line, terminal in zip_longest(own_lines, terminals[vehicle]):
                from_ms, alias, plate, odometer_factor = line or _Line()
                yield {
                    "vehicle": vehicle,
                    "name": names.get(vehicle, ""),
                    "group": groups.get(vehicle, ""),
                    "plate": plate,
                    "alias": alias,
                    "from": self._calendar.brief(from_ms) if from_ms > self._always_ms else "",
                    "terminal": terminal or "",
                    "odometer_factor": odometer_factor,
                }

    def in_group(self, typed: str) -> list[str]:
        """The vehicles of the group, by key. A group without any is `NotFound`."""
        groups = labels.current(self._connection, LabelKind.GROUP)
        found = sorted(vehicle for vehicle, group in groups.items() if letters(group) == letters(typed))
        if not found:
            message = Message(
                "no vehicle is in the group {typed!r}: `mileage vehicles` lists the groups",
                on_web="no vehicle is in the group {typed!r}: the register shows each vehicle's group",
                typed=typed[:70],
            )
            raise NotFound(message)
        return found

    def _lines_by_vehicle(self) -> defaultdict[str, list[_Line]]:
        """A plate's key is no alias that anybody entered. It gets no line, though its vehicle is listed."""
        from mileage.corrections import factor_history

        lines = defaultdict[str, list[_Line]](list)
        for vehicle, history in plates.read(self._connection).history.items():
            lines[vehicle] += [_Line(from_ms, plate=plate) for from_ms, plate in history]
        for vehicle, factors in factor_history.read_all(self._connection).items():
            for from_ms, factor in factors:
                lines[vehicle].append(_Line(from_ms, odometer_factor=factor_history.as_text(factor)))
        for bound in bindings.read_all(self._connection).values():
            for binding in bound:
                of_vehicle = lines[binding.vin]
                if not is_plate_key(binding.key):
                    of_vehicle.append(_Line(binding.from_ms, alias=binding.key))
        return lines

    def _vehicles_with_days(self) -> Iterable[str]:
        query = sa.select(day_schema.days.c.vehicle_key).filter_by(counted_in=None).distinct()
        return self._connection.scalars(query)

    def _owners(self, key: str) -> _Holders:
        """The vehicles that the key's points count toward. The key is the first, if it is unbound or has own days."""
        bound = [Dated(binding.from_ms, binding.vin) for binding in bindings.of_key(self._connection, key)]
        if bound and not day_sources.sources_of(self._connection, key):
            return bound
        return [Dated(-END_MS, key), *bound]

    @cached_property
    def _labels(self) -> dict[str, dict[str, _Holders]]:
        """The holders of every label, by its letters and then by its kind. Each alias is a kind of its own."""
        found = defaultdict[str, defaultdict[str, _Holders]](lambda: defaultdict(list))
        for vehicle, history in plates.read(self._connection).history.items():
            for from_ms, plate in history:
                found[letters(plate)]["plate"].append(Dated(from_ms, vehicle))
        for alias, bound in bindings.read_all(self._connection).items():
            for binding in bound:
                holder = Dated(binding.from_ms, binding.vin)
                prefix = _PHONE if binding.phone else ""
                found[prefix + letters(binding.key)][alias].append(holder)
                found[letters(binding.device_id)]["device id"].append(holder)
        for vehicle, name in labels.current(self._connection, LabelKind.NAME).items():
            found[letters(name)]["name"].append(Dated(0, vehicle))
        return {text: dict(kinds) for text, kinds in found.items() if text}

    @cached_property
    def _keys_by_letters(self) -> dict[str, list[str]]:
        """Every stored key but the phones'. A plate's key is also found by the plate's number alone."""
        found = defaultdict(list)
        for key in sorted(set(self._connection.scalars(sa.select(vehicle_schema.vehicles.c.vehicle_key)))):
            if not is_phone_key(key) and (text := letters(key)):
                found[text].append(key)
            if is_plate_key(key):
                found[plates.number_of(key)].append(key)
        return dict(found)


def _holding_during(of_each_label: Iterable[_Holders], from_ms: int, until_ms: int) -> list[str]:
    """The vehicles that have any of the labels in the period, each once.

    A vehicle has a label until another gets it later. The first to get it is also taken for all earlier time.
    """
    vehicles = list[str]()
    for holders in of_each_label:
        history = _as_history(holders)
        vehicles += history.at_or_first(from_ms).value
        for change in history.changes_within(from_ms, until_ms):
            vehicles += change.value
    return list(dict.fromkeys(vehicles))


def _as_history(holders: _Holders) -> History[Dated[list[str]]]:
    """Vehicles that got the label at the same instant have it together."""
    by_instant = defaultdict[int, list[str]](list)
    for from_ms, vehicle in sorted(holders):
        by_instant[from_ms].append(vehicle)
    return History(Dated(from_ms, vehicles) for from_ms, vehicles in by_instant.items())


def _only(typed: str, found: list[str]) -> str:
    if len(found) > 1:
        message = Message(
            "{typed!r} stands for {vehicles} in that time: "
            "give the vehicle that you mean, or a time on one side of the change",
            typed=typed[:70],
            vehicles=joined(map(repr, found[:5]), AND),
        )
        raise NotFound(message)
    return found[0]

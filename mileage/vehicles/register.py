"""The register: what is known of each vehicle, and which one a plate, a name or an alias stands for."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import zip_longest
from typing import Any

import sqlalchemy as sa

from mileage.accounts.scope import Scope
from mileage.core.calendar import Calendar
from mileage.core.errors import NotFound
from mileage.core.identity import bare_phone, is_phone_key, is_plate_key, is_printable, letters
from mileage.days import day_schema, day_table
from mileage.db import labels
from mileage.db.labels import LabelKind
from mileage.distance.pieces import END_MS
from mileage.vehicles import bindings, plates, vehicle_keys, vehicle_schema
from mileage.vehicles.nearest import suggestion

COLUMNS = ["vehicle", "name", "group", "plate", "alias", "from", "terminal"]

_Holders = list[tuple[int, str]]
"""Vehicles, each with the instant from which it has something."""


class Register:
    def __init__(self, connection: sa.Connection, calendar: Calendar) -> None:
        self._connection, self._calendar = connection, calendar
        self._always_ms = calendar.midnight_ms(bindings.ALWAYS)

    def stored(self, typed: str) -> str | None:
        """The key itself, in any letter case."""
        return vehicle_keys.spelling(self._connection, typed) if is_printable(typed.strip()) else None

    def find(self, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> list[str]:
        """The vehicles that it stands for in the period, or else the nearest in time."""
        if not (key := self.stored(typed)) and (found := self.labelled(typed, from_ms, until_ms)):
            return found
        keys = [key] if key else self._keys.get(letters(typed), []) if is_printable(typed.strip()) else []
        return list(dict.fromkeys(each for key in keys for each in _during(self._owners(key), from_ms, until_ms)))

    def labelled(self, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> list[str]:
        """Those of which it is a plate, an alias or the name."""
        spellings = letters(typed), "phone " + letters(bare_phone(letters(typed)))
        found = (holders for text in spellings for holders in self._labels.get(text, {}).values())
        return list(dict.fromkeys(each for holders in found for each in _during(holders, from_ms, until_ms)))

    def containing(self, text: str) -> set[str]:
        """Those that have ever had a plate, an alias or a name with these `letters` in it."""
        phone = f"phone {bare_phone(text)}" if text.isdigit() and len(text) > 10 else None
        found = (kinds for label, kinds in self._labels.items() if text in label or label == phone)
        return {vehicle for kinds in found for holders in kinds.values() for _, vehicle in holders}

    def one(self, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> str:
        if not (found := self.find(typed, from_ms, until_ms)):
            raise NotFound(f"no points are stored for a vehicle {typed[:70]!r}: {suggestion(self._connection, typed)}")
        return _only(typed, found)

    def seen(self, scope: Scope, typed: str, from_ms: int, until_ms: int) -> str:
        """Like `one`, but a customer finds only its own, and is given no suggestion."""
        if scope.customer:
            return scope.one(self._connection, typed, from_ms, until_ms)
        return self.one(typed, from_ms, until_ms)

    def to_correct(self, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> str:
        """A bound key stays itself, so that its corrections follow its bindings."""
        return self.stored(typed) or self.one(typed, from_ms, until_ms)

    def or_new(self, typed: str, from_ms: int = 0, until_ms: int = END_MS) -> str:
        """Where a vehicle may be named for the first time."""
        found = self.find(typed, from_ms, until_ms) if self.stored(typed) else self.labelled(typed, from_ms, until_ms)
        return _only(typed, found) if found else typed

    def named(self, typed: str, time_ms: int) -> str:
        """The vehicle at that instant, which may be new. Unlike `or_new`, it takes a key in any punctuation."""
        return _only(typed, found) if (found := self.find(typed, time_ms, time_ms)) else typed

    def for_points(self, typed: str) -> str:
        """The key to store points under. An alias stays itself, so that they follow its bindings."""
        return typed if self.stored(typed) else self.or_new(typed)

    def rows(self, only: list[str] | None = None) -> Iterator[dict[str, Any]]:
        """One for each plate, alias and terminal, in the form that the register loads from."""
        names, groups = (labels.current(self._connection, kind) for kind in (LabelKind.NAME, LabelKind.GROUP))
        entries = defaultdict[str, list[tuple[int, str, str]]](list)
        for vehicle, history in plates.read(self._connection).history.items():
            entries[vehicle] += [(from_ms, "", plate) for from_ms, plate in history]
        for binding in (each for history in bindings.read_all(self._connection).values() for each in history):
            entries[binding.vin] += [(binding.from_ms, binding.key, "")] * (not is_plate_key(binding.key))
        terminals = defaultdict[str, list[str]](list)
        for label in labels.read(self._connection, LabelKind.TERMINAL):
            terminals[label.vehicle_key].append(label.value)
        nothing = 0, "", ""
        shown = self._connection.scalars(sa.select(day_schema.days.c.vehicle_key).filter_by(counted_in=None).distinct())
        for vehicle in sorted({*entries, *names, *groups, *terminals, *shown} if only is None else only):
            rows = sorted(entries[vehicle]) or [nothing]
            for entry, terminal in zip_longest(rows, terminals[vehicle]):
                from_ms, alias, plate = entry or nothing
                since = self._calendar.brief(from_ms) if from_ms > self._always_ms else ""
                values = vehicle, names.get(vehicle, ""), groups.get(vehicle, ""), plate, alias, since, terminal or ""
                yield dict(zip(COLUMNS, values, strict=True))

    def in_group(self, typed: str) -> list[str]:
        groups = labels.current(self._connection, LabelKind.GROUP)
        if found := sorted(vehicle for vehicle, group in groups.items() if letters(group) == letters(typed)):
            return found
        raise NotFound(f"no vehicle is in the group {typed[:70]!r}: `mileage vehicles` lists the groups")

    def _owners(self, key: str) -> _Holders:
        bound = [(binding.from_ms, binding.vin) for binding in bindings.of_key(self._connection, key)]
        return [(-END_MS, key)] * (not bound or bool(day_table.sources_of(self._connection, key))) + bound

    @cached_property
    def _labels(self) -> dict[str, dict[str, _Holders]]:
        """By the letters, and then by what they are."""
        found = defaultdict[str, defaultdict[str, _Holders]](lambda: defaultdict(list))
        for vehicle, history in plates.read(self._connection).history.items():
            for from_ms, plate in history:
                found[letters(plate)]["plate"].append((from_ms, vehicle))
        for alias, bound in bindings.read_all(self._connection).items():
            for each in bound:
                found["phone " * bool(each.phone) + letters(each.key)][alias].append((each.from_ms, each.vin))
                found[letters(each.device_id)]["device id"].append((each.from_ms, each.vin))
        for vehicle, name in labels.current(self._connection, LabelKind.NAME).items():
            found[letters(name)]["name"].append((0, vehicle))
        return {text: dict(kinds) for text, kinds in found.items() if text}

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for key in sorted(set(self._connection.scalars(sa.select(vehicle_schema.vehicles.c.vehicle_key)))):
            if not is_phone_key(key) and (text := letters(key)):
                found[text].append(key)
            if is_plate_key(key):
                found[key.rpartition(":")[2]].append(key)
        return dict(found)


def _during(holders: _Holders, from_ms: int, until_ms: int) -> list[str]:
    """Each has it until another gets it later."""
    starts = [start_ms for start_ms, _ in holders]
    since_ms = max((start_ms for start_ms in starts if start_ms <= from_ms), default=min(starts))
    return [vehicle for start_ms, vehicle in sorted(holders) if start_ms == since_ms or from_ms < start_ms < until_ms]


def _only(typed: str, found: list[str]) -> str:
    if len(found) > 1:
        advice = "give the vehicle that you mean, or a time on one side of the change"
        raise NotFound(f"{typed[:70]!r} stands for {' and '.join(map(repr, found[:5]))} in that time: {advice}")
    return found[0]

"""Which column is which field, by a mapping and by the columns' names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mileage.core.errors import MileageError
from mileage.inputs.mapping import FIELDS, POSITION_SCALES, UNIT_SPELLINGS, Mapping
from mileage.inputs.names import UNITS, Guess, guess, plain

_ZONE_COLUMNS = {"timezone", "tz", "utcoffset", "时区"}
_ABOUT_THE_FIX = ("accuracy", "approximate")


class Layout(NamedTuple):
    """Where each field is, with the mapping completed by what the header says."""

    header: Sequence[str]
    indexes: dict[str, int]
    mapping: Mapping


def looks_like_header(cells: Sequence[str], mapping: Mapping) -> bool:
    first, second, *_ = [*filter(None, cells), "", ""]
    if first.endswith((":", "：")) and not second.endswith((":", "：")):
        return False  # a label and its value
    named = {plain(name) for name in mapping.named() if not name.isdigit()}
    guesses = [found for cell in cells if plain(cell) not in named and (found := guess(cell))]
    if not {"time", "lat"} & {found.field for found in guesses}:
        guesses = [found for found in guesses if found.is_usual]
    return len(guesses) + sum(plain(cell) in named for cell in cells) >= 2


def field_of(name: str) -> str | None:
    """The field that a column of this name would be taken for."""
    return found.field if (found := guess(name)) else None


def zone_hint(layout: Layout) -> str | None:
    """A column that says the times are in some zone, which we have not been told."""
    name = layout.header[layout.indexes["time"]]
    if re.search(r"[(\[]([a-z]{2,4}t|[a-z]{4,}/\w{3,})[)\]]", name.lower()):  # such as (EST) or (Europe/Paris)
        return name
    return next((cell for cell in layout.header if plain(cell) in _ZONE_COLUMNS), None)


def lay_out(header: Sequence[str], mapping: Mapping) -> Layout:
    indexes = {field: _find(header, field, name) for field in FIELDS if (name := getattr(mapping, field))}
    guesses = {index: found for index, cell in enumerate(header) if (found := guess(cell))}
    guesses = {index: found for index, found in guesses.items() if index not in indexes.values()}
    usual = indexes.keys() | {found.field for found in guesses.values() if found.is_usual}
    for field in FIELDS:
        if getattr(mapping, field) is not None or (field == "vehicle" and mapping.vehicle_name):
            continue
        ranked = sorted(
            (_rank(found, mapping), index)
            for index, found in guesses.items()
            if found.field == field and _is_wanted(found, usual)
        )
        if len(ranked) > 1 and ranked[0][0] == ranked[1][0] and field not in _ABOUT_THE_FIX:
            one, other = (f"{header[index]!r} (column {index + 1})" for _, index in ranked[:2])
            raise MileageError(f"both {one} and {other} could be the {field}: choose with --column {field}=NAME")
        if ranked:
            indexes[field] = ranked[0][1]
    if "time" not in indexes and "date" in indexes:
        indexes["time"] = indexes.pop("date")
    _require(header, indexes, mapping)
    return Layout(header, indexes, _with_zone(header[indexes["time"]], _with_units(header, indexes, mapping)))


def index_of(header: Sequence[str], name: str) -> int | None:
    if name in header:
        return header.index(name)
    if name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    return next((index for index, cell in enumerate(header) if plain(cell) == plain(name)), None)


def _is_wanted(found: Guess, usual: set[str]) -> bool:
    """Rare names fill what the usual ones leave open. They never alter the points of a table that reads without."""
    if found.is_usual or found.field in ("lat", "lon", "approximate"):
        return True
    if found.field == "accuracy":
        return all(UNIT_SPELLINGS.get(note) == "m" for note in found.notes)
    if found.field == "vehicle":
        return "phone" not in usual
    return not ({"time", "date"} & usual and {"lat", "odometer"} & usual)


def _rank(found: Guess, mapping: Mapping) -> tuple[bool, tuple[int, int]]:
    """A speed of a named sensor, as in `Speed (OBD)(km/h)`, gives way to one that needs no such word."""
    return found.field == "speed" and len(found.notes) > 1 and not mapping.speed_unit, found.rank


def _find(header: Sequence[str], field: str, name: str) -> int:
    if (index := index_of(header, name)) is None:
        raise MileageError(f"there is no column {name!r} for the {field}; the columns are {_listed(header)}")
    return index


def _require(header: Sequence[str], indexes: dict[str, int], mapping: Mapping) -> None:
    needed = ["time"] + (["lat", "lon"] if "odometer" not in indexes or {"lat", "lon"} & indexes.keys() else [])
    for field in needed:
        if field not in indexes:
            raise MileageError(f"no column is the {field}, among {_listed(header)}: name it with --column {field}=NAME")
    if not ({"vehicle", "phone"} & indexes.keys() or mapping.vehicle_name):
        raise MileageError(
            f"no column is the vehicle, among {_listed(header)}: name it with --column vehicle=NAME, "
            "or give the one vehicle's name with --vehicle"
        )


def _with_units(header: Sequence[str], indexes: dict[str, int], mapping: Mapping) -> Mapping:
    guesses = {field: found for field, index in indexes.items() if (found := guess(header[index]))}
    notes = {field: found.notes[-1] for field, found in guesses.items() if found.notes and found.field != "position"}
    for field, units in UNITS.items():
        if field in notes and getattr(mapping, f"{field}_unit") is None:
            if UNIT_SPELLINGS.get(notes[field]) not in units:
                raise MileageError(f"the unit of {header[indexes[field]]!r} is not known: give --{field}-unit")
            mapping = mapping.merged(**{f"{field}_unit": notes[field]})
    if {notes.get("lat"), notes.get("lon")} & POSITION_SCALES.keys() and not mapping.position_unit:
        if notes.get("lat") != notes.get("lon"):
            raise MileageError("the latitude and the longitude are named with different scales: give --position-unit")
        mapping = mapping.merged(position_unit=notes["lat"])
    return mapping


def _with_zone(name: str, mapping: Mapping) -> Mapping:
    if mapping.tz is None and (zone := re.search(r"(?:utc|gmt)([+-]\d+)?(:?\d+)?", name.lower())):
        if zone[2] and int(zone[2].lstrip(":")):
            raise MileageError(f"the column {name!r} names an offset: give its zone with --tz")
        return mapping.merged(tz=f"Etc/GMT{-int(zone[1]):+}" if zone[1] else "UTC")
    return mapping


def _listed(header: Sequence[str]) -> str:
    return ", ".join(repr(cell[:40]) for cell in header[:30])

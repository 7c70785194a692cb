"""Which column is which field, by a mapping and by the columns' names."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mileage.core.errors import MileageError
from mileage.core.messages import COMMA, Message, joined
from mileage.inputs import trip_lists
from mileage.inputs.mapping import FIELDS, POSITION_SCALES, UNIT_SPELLINGS, Mapping
from mileage.inputs.names import UNITS, Guess, Rank, bare, guess, plain
from mileage.inputs.words import field_word

_ZONE_COLUMNS = {"timezone", "tz", "utcoffset", "时区"}
_ABOUT_THE_FIX = ("accuracy", "approximate")
"""Two columns that could be one of these are no reason to refuse a table."""
_LABEL_ENDS = (":", "：")
_ZONE_IN_BRACKETS = re.compile(r"[(\[]([a-z]{2,4}t|[a-z]{4,}/\w{3,})[)\]]")
"""Such as (est) or (europe/paris)."""
_UTC_OFFSET = re.compile(r"(?:utc|gmt)(?P<hours>[+-]\d+)?(?P<minutes>:?\d+)?")


class UnfitHeader(MileageError):
    """A header lacks a column that is needed, or has one too many."""


class NoVehicle(UnfitHeader):
    """Nothing names the vehicle, and the header lacks nothing else."""


class NoDistance(UnfitHeader):
    """Nothing in the table shows a distance from point to point."""


class Layout(NamedTuple):
    """Where each field is, with the mapping completed by what the header says."""

    header: Sequence[str]
    indexes: dict[str, int]
    mapping: Mapping


def looks_like_header(cells: Sequence[str], mapping: Mapping) -> bool:
    """Say whether at least two cells are names of columns. Rare names count only beside a time or a latitude."""
    first, second, *_ = [*filter(None, cells), "", ""]
    is_label_and_value = first.endswith(_LABEL_ENDS) and not second.endswith(_LABEL_ENDS)
    if is_label_and_value:
        return False
    mapped_names = {plain(name) for name in mapping.named() if not name.isdigit()}
    mapped = 0
    guesses = []
    for cell in cells:
        if plain(cell) in mapped_names:
            mapped += 1
        elif found := guess(cell):
            guesses.append(found)
    if not any(found.field in ("time", "lat") for found in guesses):
        guesses = [found for found in guesses if found.is_usual]
    return mapped + len(guesses) >= 2


def field_of(name: str) -> str | None:
    """Give the field that a column of this name would be taken for."""
    found = guess(name)
    return found.field if found else None


def first_column_of(header: Sequence[str], field: str) -> int | None:
    """Give the index of the first column whose name fits this field."""
    for index, name in enumerate(header):
        if field_of(name) == field and not _is_unit_of_a_value(header, name):
            return index
    return None


def zone_hint(layout: Layout) -> str | None:
    """Give the name of a column which says that the times are in some zone, if there is one."""
    time_column = layout.header[layout.indexes["time"]]
    if _ZONE_IN_BRACKETS.search(time_column.lower()):
        return time_column
    return next((name for name in layout.header if plain(name) in _ZONE_COLUMNS), None)


def lay_out(header: Sequence[str], mapping: Mapping) -> Layout:
    """Find each field's column: the one that the mapping names, or else the one whose name fits best.

    The layout always has a time, a vehicle, and a position or an odometer. A header that lacks one is refused.
    """
    indexes = {}
    for field in FIELDS:
        if name := getattr(mapping, field):
            indexes[field] = _named_column(header, field, name)
    indexes |= _guessed_columns(header, mapping, indexes)
    if "time" not in indexes and "date" in indexes:
        indexes["time"] = indexes.pop("date")
    _require(header, indexes, mapping)
    mapping = _with_units(header, indexes, mapping)
    mapping = with_zone(header[indexes["time"]], mapping)
    return Layout(header, indexes, mapping)


def index_of(header: Sequence[str], name: str) -> int | None:
    """Find a column by its exact name, by its number from 1, or by its name in any case and punctuation."""
    if name in header:
        return header.index(name)
    if name.isdecimal() and 1 <= int(name) <= len(header):
        return int(name) - 1
    return next((index for index, cell in enumerate(header) if plain(cell) == plain(name)), None)


def name_for_mapping(header: Sequence[str], index: int) -> str:
    """Give what `index_of` finds this column by: its name, or its number if an earlier column has that name too."""
    return header[index] if header.index(header[index]) == index else str(index + 1)


def _guessed_columns(header: Sequence[str], mapping: Mapping, named: dict[str, int]) -> dict[str, int]:
    """Find columns for the fields that the mapping leaves open, among those that are not `named` already."""
    guesses = {}
    for index, name in enumerate(header):
        found = guess(name)
        if found and index not in named.values() and not _is_unit_of_a_value(header, name):
            guesses[index] = found
    usual = named.keys() | {found.field for found in guesses.values() if found.is_usual}
    indexes = {}
    for field in FIELDS:
        if not mapping.leaves_open(field):
            continue
        ranks = {}
        for index, found in guesses.items():
            if found.field == field and _is_wanted(found, usual):
                ranks[index] = _rank(found, mapping)
        if ranks:
            indexes[field] = _best_column(header, field, ranks)
    return indexes


def _is_unit_of_a_value(header: Sequence[str], name: str) -> bool:
    """`Unit` is a name for a vehicle, but not as `speed.unit` beside `speed.value`."""
    parent, _, last_step = name.rpartition(".")
    return last_step == "unit" and f"{parent}.value" in header


def _best_column(header: Sequence[str], field: str, ranks: dict[int, tuple[bool, Rank]]) -> int:
    """Give the index with the lowest rank. A tie is refused, so that the user chooses."""
    best, *others = sorted(ranks, key=ranks.__getitem__)
    is_tied = others and ranks[others[0]] == ranks[best]
    if is_tied and field not in _ABOUT_THE_FIX:
        one, other = (_numbered_column(header, index) for index in (best, others[0]))
        message = Message(
            "both {one} and {other} could be the {field}: choose with --column {key}=NAME",
            on_web='both {one} and {other} could be the {field}: choose with {key}=NAME under "Column names"',
            one=one,
            other=other,
            field=field_word(field),
            key=field,
        )
        raise UnfitHeader(message)
    return best


def _numbered_column(header: Sequence[str], index: int) -> Message:
    return Message("{name!r} (column {number})", name=header[index], number=index + 1)


def _is_wanted(found: Guess, usual: set[str]) -> bool:
    """Rare names fill what the usual ones leave open. They never alter the points of a table that reads without."""
    if found.is_usual or found.field in ("lat", "lon", "approximate"):
        return True
    if found.field == "accuracy":
        return all(UNIT_SPELLINGS.get(note) == "m" for note in found.notes)
    if found.field == "vehicle":
        return "phone" not in usual
    reads_without = {"time", "date"} & usual and {"lat", "odometer"} & usual
    return not reads_without


def _rank(found: Guess, mapping: Mapping) -> tuple[bool, Rank]:
    """A speed of a named sensor, as in `Speed (OBD)(km/h)`, gives way to one that needs no such word."""
    names_a_sensor = found.field == "speed" and len(found.notes) > 1 and not mapping.speed_unit
    return names_a_sensor, found.rank


def _named_column(header: Sequence[str], field: str, name: str) -> int:
    index = index_of(header, name)
    if index is None:
        message = Message(
            "there is no column {name!r} for the {field}; the columns are {columns}",
            name=name,
            field=field_word(field),
            columns=listed(header),
        )
        raise MileageError(message)
    return index


def _require(header: Sequence[str], indexes: dict[str, int], mapping: Mapping) -> None:
    has_a_coordinate = "lat" in indexes or "lon" in indexes
    needed = ["time", "lat", "lon"] if has_a_coordinate else ["time"]
    is_whole = set(needed) <= indexes.keys() and (has_a_coordinate or "odometer" in indexes)
    if not is_whole and trip_lists.lists_trips(header):
        raise NoDistance(trip_lists.ADVICE)
    for field in needed:
        if field not in indexes:
            message = Message(
                "no column is the {field}, among {columns}: name it with --column {key}=NAME",
                on_web='no column is the {field}, among {columns}: name it with {key}=NAME under "Column names"',
                field=field_word(field),
                columns=listed(header),
                key=field,
            )
            raise UnfitHeader(message)
    if not (has_a_coordinate or "odometer" in indexes):
        message = Message(
            "no column is a position or an odometer, among {columns}: name them with --column lat=NAME --column "
            "lon=NAME, or with --column odometer=NAME",
            on_web=(
                "no column is a position or an odometer, among {columns}: name them with lat=NAME; lon=NAME or with "
                'odometer=NAME under "Column names"'
            ),
            columns=listed(header),
        )
        raise NoDistance(or_record_positions(message))
    if not ({"vehicle", "phone"} & indexes.keys() or mapping.vehicle_name):
        message = Message(
            "no column is the vehicle, among {columns}: name it with --column vehicle=NAME, or give the one "
            "vehicle's name with --vehicle",
            on_web=(
                'no column is the vehicle, among {columns}: name it with vehicle=NAME under "Column names", '
                'or give the name of the one vehicle under "Vehicle"'
            ),
            columns=listed(header),
        )
        raise NoVehicle(message)


def or_record_positions(advice: Message) -> Message:
    """Add to advice on naming columns what to do if there are none to name, as in a log of speeds alone."""
    return Message(
        "{advice}. A file with neither positions nor an odometer gives no km: have the program record positions too",
        advice=advice,
    )


def _with_units(header: Sequence[str], indexes: dict[str, int], mapping: Mapping) -> Mapping:
    """Complete the mapping by the units in the columns' names, as in `speed (mph)` or `latitudeE7`."""
    notes = {}
    for field, index in indexes.items():
        found = guess(header[index])
        if found and found.notes and found.field != "position":
            notes[field] = found.notes[-1]
    for field, units in UNITS.items():
        if field in notes and getattr(mapping, f"{field}_unit") is None:
            if UNIT_SPELLINGS.get(notes[field]) not in units:
                message = Message(
                    "the unit of {column!r} is not known: give --{key}-unit",
                    on_web="the unit of {column!r} is not known: choose the {field} unit",
                    column=header[indexes[field]],
                    key=field,
                    field=field_word(field),
                )
                raise MileageError(message)
            mapping = mapping.merged(**{f"{field}_unit": notes[field]})
    names_a_scale = notes.get("lat") in POSITION_SCALES or notes.get("lon") in POSITION_SCALES
    if names_a_scale and not mapping.position_unit:
        if notes.get("lat") != notes.get("lon"):
            message = Message(
                "the latitude and the longitude are named with different scales: give --position-unit",
                on_web='the latitude and the longitude are named with different scales: choose a "Position unit"',
            )
            raise MileageError(message)
        mapping = mapping.merged(position_unit=notes["lat"])
    return mapping


def with_zone(name: str, mapping: Mapping) -> Mapping:
    """Complete the mapping by a zone in the name of the time's column, as in `time (UTC+8)`."""
    offset = _UTC_OFFSET.search(name.lower())
    if mapping.tz is not None or not offset:
        return mapping
    if offset["minutes"] and int(offset["minutes"].lstrip(":")):
        message = Message(
            "the column {name!r} names an offset: give its zone with --tz",
            on_web='the column {name!r} names an offset: give its zone under "Time zone"',
            name=name,
        )
        raise MileageError(message)
    return mapping.merged(tz=zone_at_offset(int(offset["hours"])) if offset["hours"] else "UTC")


def zone_at_offset(hours: int) -> str:
    """Give the name of the zone that is so far ahead of UTC. Such names have the other sign: UTC+8 is Etc/GMT-8."""
    return f"Etc/GMT{-hours:+}"


def listed(header: Sequence[str]) -> Message:
    """Give the first names of a header, for a message."""
    return joined([repr(cell[:40]) for cell in header[:30]], COMMA)


def route_index(layout: Layout) -> int | None:
    """Give the index of the column `route_id`, if there is one."""
    for index, name in enumerate(layout.header):
        if bare(name) == "routeid":
            return index
    return None

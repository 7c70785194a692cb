"""Cutting one key's stored tracks at the midnights of another time zone."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import accumulate

import sqlalchemy as sa

from mileage.core.calendar import Calendar
from mileage.core.point import Point, span_ms
from mileage.days import chunk, tracks
from mileage.days.day import Day, DayKey
from mileage.days.tracks import Chunk, is_of_an_import

FURTHEST_SHIFT = timedelta(days=2)
"""Zones are at most 26 hours apart, so an instant's date changes by no more."""


@dataclass
class Track:
    """What a key sent on one date of the new zone."""

    chunks: list[Chunk] = field(default_factory=list)
    """In their order of arrival, with their points unpacked. They are numbered once the track is whole."""
    old_keys: list[DayKey] = field(default_factory=list)
    """The days that they came from, in order."""


def recut(connection: sa.Connection, calendar: Calendar, old: dict[DayKey, Day]) -> Iterator[tuple[DayKey, Track]]:
    """The new tracks for the days of one key and source, in order, with only a few in memory.

    A track is given only after the old one of the same date has been read, so the caller may store it in its place.
    """
    waiting = defaultdict[DayKey, Track](Track)
    for old_key in sorted(old):
        for key in sorted(waiting):
            if key.date + FURTHEST_SHIFT < old_key.date:
                yield key, _numbered(waiting.pop(key))
        stored = tracks.read_chunks(connection, old_key, old[old_key])
        for day, chunks in _by_date(old_key, stored, calendar).items():
            track = waiting[old_key._replace(date=day)]
            track.chunks = _in_order_of_arrival(track.chunks, chunks)
            track.old_keys.append(old_key)
    for key in sorted(waiting):
        yield key, _numbered(waiting[key])


def _by_date(key: DayKey, chunks: list[Chunk], calendar: Calendar) -> dict[date, list[Chunk]]:
    """Each chunk's part of each new date. A mark that an import brought a span again is cut like that span's points."""
    parts = defaultdict[date, list[Chunk]](list)
    earlier = list[Point]()
    for each in chunks:
        is_a_mark = each.data == chunk.AS_BEFORE
        if is_a_mark:
            points = [point for point in earlier if each.first_ms <= point.time_ms <= each.last_ms]
        else:
            points = each.points(key)
            earlier += points
        if not points:
            continue
        for day, some in calendar.split(points).items():
            first_ms, last_ms = span_ms(some)
            data = chunk.AS_BEFORE if is_a_mark else list(some)
            parts[day].append(each._replace(first_ms=first_ms, last_ms=last_ms, data=data))
    return parts


def _in_order_of_arrival(earlier_day: list[Chunk], later_day: list[Chunk]) -> list[Chunk]:
    """Each old day kept its own order. Between the two, the earlier goes first unless imports' ids say otherwise."""
    ids_up_to = list(accumulate((_import_id(each) or 0 for each in earlier_day), max))
    ids_backwards = (_import_id(each) or math.inf for each in reversed(later_day))
    least_id_from = list(accumulate(ids_backwards, min))[::-1]
    merged = list[Chunk]()
    taken = 0
    for each, newest_id in zip(earlier_day, ids_up_to, strict=True):
        first_id_not_before = newest_id if _import_id(each) else newest_id + 1
        while taken < len(later_day) and least_id_from[taken] < first_id_not_before:
            merged.append(later_day[taken])
            taken += 1
        merged.append(each)
    return merged + later_day[taken:]


def _import_id(each: Chunk) -> int | None:
    return abs(each.origin) if is_of_an_import(each.origin) else None


def _numbered(track: Track) -> Track:
    track.chunks = [each._replace(seq=seq) for seq, each in enumerate(track.chunks)]
    return track

"""Who else brought the points of an import that has been undone, so that they still count."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mileage.core.messages import Message, counted
from mileage.core.point import measured
from mileage.days import day_table, tracks
from mileage.days.day import DayKey
from mileage.days.imports.withdrawal import Origin, batches
from mileage.days.store import Store
from mileage.days.tracks import LIVE, Chunk
from mileage.db.database import snapshot

LISTED_HOLDERS = 5


class Holder(NamedTuple):
    import_id: int | None
    """None for live traffic, which takes in the imports of releases that did not mark their points."""
    points: int
    """How many of the undone import's points it holds."""

    def as_row(self) -> dict[str, int | None]:
        return {"import": self.import_id, "points": self.points}


def find(store: Store, undone: int, ignoring: int | None = None) -> list[Holder]:
    """Return whoever still holds any of this import's points, with the one that holds most first.

    A point that several hold counts for each. The import `ignoring` is left out.
    """
    counts = Counter[int]()
    for keys in batches(store, Origin(undone, negates=(undone,))):
        with snapshot(store.engine) as connection:
            chunks_by_track = tracks.read_whole(connection, day_table.read(connection, keys))
        for key, chunks in chunks_by_track.items():
            counts += _held_in_track(key, chunks, undone)
    most_first = sorted(counts, key=lambda origin: (-counts[origin], origin))
    return [Holder(origin or None, counts[origin]) for origin in most_first if origin != ignoring]


def notes_about(holders: list[Holder]) -> Iterator[Message]:
    """Say who holds how many of the points, and how to take those out too."""
    for holder in holders[:LISTED_HOLDERS]:
        points = counted(holder.points, "point")
        if holder.import_id is None:
            yield Message(
                "Live traffic still holds {points} of this import, and those km stay: "
                "`mileage exclude --bad-points` can drop them.",
                on_web="Live traffic still holds {points} of this import, and those km stay: "
                "you can exclude their period.",
                points=points,
            )
        else:
            yield Message(
                "Import {number} still holds {points} of this import, and those km stay: "
                "to undo both, run `mileage undo --import {number}` too.",
                on_web="Import {number} still holds {points} of this import, and those km stay.",
                number=holder.import_id,
                points=points,
            )
    if len(holders) > LISTED_HOLDERS:
        yield Message("Further imports that hold some of its points: {count:,}.", count=len(holders) - LISTED_HOLDERS)


def _held_in_track(key: DayKey, chunks: list[Chunk], undone: int) -> Counter[int]:
    """Count, by origin, the undone import's points that still stand in one track."""
    counts = Counter[int]()
    if all(each.origin < 0 for each in chunks):
        return counts
    by_origin = tracks.by_origin(key, chunks)
    its_reports = set(map(measured, by_origin.get(-undone, ())))
    for origin, points in by_origin.items():
        if origin >= LIVE:
            counts[origin] = len(its_reports.intersection(map(measured, points)))
    return counts

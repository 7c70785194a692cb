"""The points of held terminals. They join their tracks as chunks that are taken out, and admitting puts those in."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mileage.changes import change_queue
from mileage.changes.change_queue import About, Note
from mileage.core.point import Arrival, Point, Terminal
from mileage.days import owners, repeats, tracks
from mileage.days.day import DayKey, TrackState
from mileage.days.imports import import_table
from mileage.days.imports.withdrawal import Origin, negate_days
from mileage.days.receipt import Receipt
from mileage.days.tracks import LIVE, Chunk
from mileage.days.transaction import DayTransaction
from mileage.vehicles.terminals import new_terminals, terminal_table
from mileage.vehicles.terminals.terminal_table import Known

ByTerminal = dict[Terminal, Arrival]
"""One day's points."""


@dataclass
class Kept:
    unseen: dict[DayKey, list[Point]] = field(default_factory=lambda: defaultdict(list))
    """The points that never arrived before. The segment rules take them, held or not."""
    days: dict[Known, dict[DayKey, int]] = field(default_factory=lambda: defaultdict(dict))
    """How many points each terminal has added to each day."""


def keep(tx: DayTransaction, arrivals: Sequence[Arrival], receipt: Receipt) -> Kept:
    """Store the points of these arrivals, which each name a terminal, so that they add nothing to `distance_km`.

    The JT808 table still takes them: see `Kept.unseen`.
    """
    received = _by_day_and_terminal(tx, arrivals)
    known = _lock_terminals(tx, {terminal for some in received.values() for terminal in some})
    already_held = terminal_table.held_points(tx.connection, set(known.values()))
    bound = owners.of_bound(tx, received)
    owners.load(tx, bound, received)

    kept = Kept()
    rows = list[tracks.ChunkRow]()
    every_point = {key: [point for each in some.values() for point in each.points] for key, some in received.items()}
    for key, chunks in repeats.stored_around(tx, every_point):
        for terminal, arrival in received[key].items():
            if owners.is_sealed(tx, key, bound):
                receipt.refuse_sealed(key, arrival)
                continue
            row = known[terminal]
            new = _new_points(key, chunks, arrival.points, row.origin)
            receipt.repeated += len(arrival.points) - len(new)
            limit = tx.store.settings.mileage_max_points_per_day
            room = max(0, limit - already_held[row.id].get(key, 0))
            if len(new) > room:
                receipt.refuse_flood(key, Arrival(key.source, key.vehicle, arrival.phone, new[room:], terminal), limit)
                new = new[:room]
            if new:
                receipt.new += len(new)
                _, unseen = repeats.beyond(tracks.arrived(key, chunks), new)
                kept.unseen[key] += unseen
                kept.days[row][key] = kept.days[row].get(key, 0) + len(new)
                rows += _append(tx, key, bound.get(key), arrival.phone, new, -row.origin)

    tracks.write(tx.connection, sorted(rows))
    for row, points_by_day in kept.days.items():
        import_table.add_days(tx.connection, row.origin, points_by_day)
    billed_in = {each for days in kept.days.values() for key in days for each in tx.days[key].billed_in(key)}
    notes = [Note(About.HELD_POINTS, key.vehicle, tx.store.calendar.midnight_ms(key.date)) for key in billed_in]
    change_queue.put_notes(tx.connection, sorted(notes))
    return kept


def count_the_admitted(tx: DayTransaction, kept: Kept) -> None:
    """Put in at once what was kept for terminals that are not held.

    Those points were on their way when their terminal was admitted, or a gateway could not ask about it.
    """
    for known, days in kept.days.items():
        if not known.is_held:
            put_in(tx, known, days)


def put_in(tx: DayTransaction, known: Known, keys: Iterable[DayKey]) -> None:
    """Make what the terminal sent for these days while it was held count."""
    negate_days(tx, Origin(known.origin, negates=(-known.origin,)), keys)


def take_out(tx: DayTransaction, known: Known, keys: Iterable[DayKey]) -> None:
    """Make what the terminal sent for these days while it was held count no longer."""
    negate_days(tx, Origin(known.origin, negates=(known.origin,)), keys)


def _by_day_and_terminal(tx: DayTransaction, arrivals: Sequence[Arrival]) -> dict[DayKey, ByTerminal]:
    received = defaultdict[DayKey, ByTerminal](dict)
    for arrival in arrivals:
        assert arrival.held
        vehicle = tx.names[arrival.vehicle.upper()]
        for date, points in tx.store.calendar.split(arrival.points).items():
            of_day = received[DayKey(date, arrival.source, vehicle)]
            if arrival.held not in of_day:
                of_day[arrival.held] = Arrival(arrival.source, vehicle, arrival.phone, [], arrival.held)
            of_day[arrival.held].points += points
    return dict(received)


def _lock_terminals(tx: DayTransaction, wanted: set[Terminal]) -> dict[Terminal, Known]:
    """None of them is admitted until the transaction ends. One has no row after an outage, or after a restore."""
    senders = {terminal.sender for terminal in wanted}
    stored = terminal_table.of_senders(tx.connection, senders)
    for terminal in sorted(wanted):
        if terminal_table.among(stored, terminal) is None:
            new_terminals.meet(tx.connection, terminal, tx.now_s * 1000, was_held=not terminal.is_undecided)
    locked = terminal_table.of_senders(tx.connection, senders, for_update=True)
    return {terminal: known for terminal in wanted if (known := terminal_table.among(locked, terminal))}


def _new_points(key: DayKey, chunks: list[Chunk], points: list[Point], origin: int) -> list[Point]:
    """What only an import or another terminal has is kept again, since that may be taken out."""
    lasting = [each for each in chunks if abs(each.origin) in (LIVE, origin)]
    return repeats.not_stored_yet(tracks.arrived(key, lasting), points, tracks.struck_out(key, chunks))


def _append(
    tx: DayTransaction, key: DayKey, its_owners: owners.Owners | None, phone: str, points: list[Point], origin: int
) -> list[tracks.ChunkRow]:
    if key not in tx.days:
        tx.edit(key)
    if its_owners:
        owners.tie(tx, key, its_owners)
    day = tx.rewrite(key)
    day.phone = phone or day.phone
    day.track_state = TrackState.LOOSE
    day.written_s = tx.now_s
    return tracks.end_tail(key, day) + tracks.extend(key, day, points, origin)

"""The one transaction by which points from any source become days."""

from collections.abc import Sequence
from hashlib import blake2b

from msgspec import msgpack

from mileage.changes.change_queue import Cause
from mileage.core.identity import JT808
from mileage.core.point import Arrival, Point, in_time_order, measured, span_ms
from mileage.days import chunk, journal, late, owners, repeats, tracks
from mileage.days.day import DayKey, TrackState
from mileage.days.day_boundaries import assign_boundaries
from mileage.days.imports import import_table
from mileage.days.imports.withdrawal import Origin, negate_days
from mileage.days.owners import Owners
from mileage.days.receipt import Receipt
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.distance.segments import Segments
from mileage.distance.summary import Edge
from mileage.vehicles.terminals import held_points as held

Points = dict[DayKey, list[Point]]
Fresh = dict[DayKey, repeats.Sorted]

MAX_VEHICLES = 2000
"""Per transaction: locking and saving more at once would hold up Redis."""


def record(store: Store, arrivals: Sequence[Arrival], dry_run: bool = False, origin: Origin | None = None) -> Receipt:
    """Store the points that are new and update their days. Calling it again changes nothing."""
    cause = Cause.IMPORT if origin else Cause.LIVE
    with day_transaction(store, [arrival.vehicle for arrival in arrivals], dry_run, cause) as tx:
        receipt = record_in(tx, arrivals, origin)
    receipt.refolds, receipt.changes = tx.refolds, tx.changes
    return receipt


def record_in(tx: DayTransaction, arrivals: Sequence[Arrival], origin: Origin | None) -> Receipt:
    """Their vehicles must be locked."""
    receipt, origin_id = Receipt(), origin.id if origin else tracks.LIVE
    of_held_terminals = [arrival for arrival in arrivals if arrival.held]
    received, phones = _by_day(tx, [arrival for arrival in arrivals if not arrival.held])
    bound = owners.of_bound(tx, received)
    owners.load(tx, bound, received)
    if origin:
        origin.hold(tx)
        negate_days(tx, origin, received if origin.negates else ())

    fresh = _keep_new(tx, received, bound, phones, origin_id, receipt)
    _append_to_tracks(tx, fresh, phones, origin_id)
    unseen = {key: found.unseen for key, found in fresh.items()}
    kept = held.keep(tx, of_held_terminals, receipt) if of_held_terminals else held.Kept()
    _apply_segment_rules(tx, unseen | _with_held_points(tx, arrivals, unseen, kept))
    moved = _update_estimates(tx, _billed(tx, fresh, bound))
    assign_boundaries(tx, moved, None if origin else [*moved, *_before_a_handover(tx, fresh)])
    held.count_the_admitted(tx, kept)
    return receipt


def _by_day(tx: DayTransaction, arrivals: Sequence[Arrival]) -> tuple[Points, dict[DayKey, str]]:
    received: Points = {}
    phones: dict[DayKey, str] = {}
    for arrival in arrivals:
        vehicle = tx.names[arrival.vehicle.upper()]
        for date, points in tx.store.calendar.split(arrival.points).items():
            key = DayKey(date, arrival.source, vehicle)
            received.setdefault(key, []).extend(points)
            phones[key] = arrival.phone or phones.get(key, "")
    return received, phones


def _keep_new(
    tx: DayTransaction,
    received: Points,
    bound: dict[DayKey, Owners],
    phones: dict[DayKey, str],
    origin: int,
    receipt: Receipt,
) -> Fresh:
    fresh: Fresh = {}
    limit = tx.store.settings.mileage_max_points_per_day
    for key, chunks in repeats.stored_around(tx, received):
        day, points = tx.days.get(key), received[key]
        if owners.is_sealed(tx, key, bound):
            receipt.refuse_sealed(key, Arrival(key.source, key.vehicle, phones[key], points))
            continue
        found, room = repeats.sort_out(key, chunks, points, origin), max(0, limit - (day.points if day else 0))
        receipt.repeated += len(points) - len(found.new)
        if len(found.new) > room:
            receipt.refuse_flood(key, Arrival(key.source, key.vehicle, phones[key], found.new[room:]), limit)
            refused = set(map(measured, found.new[room:]))
            found = repeats.sort_out(key, chunks, [point for point in points if measured(point) not in refused], origin)
        if found.kept or found.as_before:
            fresh[key] = found
            receipt.new += len(found.new)
            if found.disagreeing:
                receipt.disagreeing += found.disagreeing
    return fresh


def _append_to_tracks(tx: DayTransaction, fresh: Fresh, phones: dict[DayKey, str], origin: int) -> None:
    rows = []
    for key, found in fresh.items():
        day, phone = tx.grow(key), phones[key]
        is_plain = not origin and len(found.kept) == len(found.new) == len(found.unseen) and not found.variants
        if not (is_plain and phone in ("", day.phone) and journal.is_same_period(key, day.written_s, tx.now_s)):
            tx.rewrite(key)
        day.phone, day.track_state, day.written_s = phone or day.phone, TrackState.LOOSE, tx.now_s
        day.points += len(found.new)
        if not origin:
            day.tail += found.kept
            continue
        rows += tracks.end_tail(key, day)
        if found.as_before:
            rows.append(tracks.next_row(key, day, *found.as_before, chunk.AS_BEFORE, origin))
        rows += tracks.extend(key, day, found.kept, origin)
    if origin:
        tracks.write(tx.connection, sorted(rows))
        import_table.add_days(tx.connection, origin, {key: tx.days[key].points for key in fresh})


def _with_held_points(tx: DayTransaction, arrivals: Sequence[Arrival], unseen: Points, kept: held.Kept) -> Points:
    """For the days that got held points: all that is new to the segment rules, in the order in which it arrived."""
    if not kept.unseen:
        return {}
    arrived, _ = _by_day(tx, arrivals)
    merged: Points = {}
    for key, held_points in kept.unseen.items():
        new = set(map(measured, [*held_points, *unseen.get(key, ())]))
        _, reports = repeats.beyond([], arrived[key])
        merged[key] = [point for point in reports if measured(point) in new]
    return merged


def _apply_segment_rules(tx: DayTransaction, unseen: Points) -> None:
    """The fold runs even while the table is switched off, so that its rows are right when it is switched on."""
    keys = sorted(key for key, points in unseen.items() if key.source == JT808 and points)
    table, rules = tx.store.jt808, tx.store.settings.segment_rules()
    not_begun = [key for key in keys if tx.days[key].segments is None]
    adopted = table.adopt(tx.connection, not_begun) if table else {}
    rows = []
    for key in keys:
        day = tx.days[key]
        segments = day.segments = day.segments or adopted.get(key) or Segments()
        counted = segments.accepted + segments.out_of_order
        segments.add(unseen[key], rules)
        if segments.accepted + segments.out_of_order > counted:
            rows.append((key, day.phone, segments))
    if table:
        table.write(tx.connection, rows)


def _billed(tx: DayTransaction, fresh: Fresh, bound: dict[DayKey, Owners]) -> Points:
    """The new points that count, by the day that they count toward."""
    billed: Points = {}
    for key, found in fresh.items():
        offered = found.new + found.variants if found.variants else found.new
        if key in bound:
            owners.tie(tx, key, bound[key])
        for owner in map(key.of, bound[key]) if key in bound else (key,):
            if points := tx.billed(key, owner, offered):
                billed[owner] = billed[owner] + points if owner in billed else points
            if len(points) < len(offered):
                tx.rewrite(key)
    return billed


def _before_a_handover(tx: DayTransaction, fresh: Fresh) -> list[DayKey]:
    """Other live points hardly change a handover unless they change a day's edge, so they leave it to compaction."""
    keys = [key for key in fresh if key.vehicle in tx.bound] if tx.bound else []
    return [key for key in keys if span_ms(fresh[key].new)[0] < tx.bound[key.vehicle][-1].from_ms]


def _update_estimates(tx: DayTransaction, billed: Points) -> list[DayKey]:
    """Returns the days whose stretch to a neighbour may have changed."""
    late_from_ms, before = {}, {}
    for key, points in billed.items():
        day, ordered = tx.days[key], in_time_order(points)
        opening = b"" if day.kept else day.opening_digest or _digest(tx.summary(key).opening)
        before[key] = opening, min(ordered[0].time_ms, tx.grow(key).estimate.last_ms)
        day.cuts, tx.points_from_ms[key] = day.cuts and {}, ordered[0].time_ms
        if not day.estimate.points and not day.kept:
            day.rules_id = tx.store.rule_sets.current_id
        if day.kept:
            tx.refold(key)
        elif ordered[0].time_ms > day.estimate.last_ms:
            day.estimate.add(ordered, tx.rules(day))
        else:
            late_from_ms[key] = ordered[0].time_ms
    late.fold_in(tx, late_from_ms)
    moved = []
    for key, (opening, steady_until_ms) in before.items():
        day = tx.days[key]
        day.opening_digest = _digest(tx.summary(key).opening)
        if day.opening_digest == opening:
            tx.changed_from_ms[key] = steady_until_ms
        if day.closing or day.opening_digest != opening:
            moved.append(key)
    return moved


def _digest(edge: Edge) -> bytes:
    return blake2b(msgpack.encode(edge), digest_size=12).digest()

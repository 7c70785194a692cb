"""The one transaction by which points from any source become days.

1. Lock the vehicles in Redis, and then their rows.
2. Load each day from Redis if its token matches the row's, or else from the database.
3. Drop repeats, and append the rest to the track. A held terminal's points are appended as already taken out.
4. Fold on the segment rules and the estimate. A late point refolds from the last save before it.
5. Assign, and never add, the shares of the stretches between days, the sides of handovers, and what readings book.
6. Write the days, the journal and the change queue.
7. Commit, save the state, and unlock.

Steps 2 to 5 are `record_in`. Steps 1, 6 and 7 are `transaction.day_transaction`, since corrections take them too.
"""

from collections.abc import Sequence
from hashlib import blake2b

from msgspec import Struct, msgpack

from mileage.changes.change_queue import Cause
from mileage.core.identity import JT808
from mileage.core.point import Arrival, Point, in_time_order, measured, span_ms
from mileage.days import chunk, journal, late, owners, repeats, tracks
from mileage.days.day import Day, DayKey, TrackState
from mileage.days.day_boundaries import assign_boundaries
from mileage.days.imports import import_table
from mileage.days.imports.withdrawal import Origin, negate_days
from mileage.days.owners import Owners
from mileage.days.receipt import Receipt
from mileage.days.store import Store
from mileage.days.transaction import DayTransaction, day_transaction
from mileage.distance import counters
from mileage.distance.segments import Segments
from mileage.distance.summary import Edge
from mileage.vehicles.terminals import held_points

PointsByDay = dict[DayKey, list[Point]]
AdditionsByDay = dict[DayKey, repeats.Additions]

MAX_VEHICLES = 2000
"""The most for one transaction. Locking and saving more at once would hold up Redis."""


class _Received(Struct, gc=False):
    """The points that arrived, by the day whose track they belong to."""

    points: PointsByDay
    phones: dict[DayKey, str]
    """The last phone that each day's arrivals named, or an empty text."""


class _BeforeFolding(Struct, gc=False):
    """What to compare a day with, once its new points are folded in."""

    opening_digest: bytes
    unchanged_until_ms: int
    """Up to this time the day stays as it was, unless its opening edge moves."""


def record(store: Store, arrivals: Sequence[Arrival], dry_run: bool = False, origin: Origin | None = None) -> Receipt:
    """Store the points that are new, and update their days. Calling it again changes nothing.

    `origin` is the import that brings the points. Without one they are live traffic. The receipt says how many were
    new, and holds those that were refused.
    """
    cause = Cause.IMPORT if origin else Cause.LIVE
    vehicles = [arrival.vehicle for arrival in arrivals]
    with day_transaction(store, vehicles, dry_run, cause) as tx:  # steps 1, 6 and 7
        receipt = record_in(tx, arrivals, origin)  # steps 2 to 5
        if origin:
            import_table.count_new(tx.connection, origin.id, receipt.new)
    receipt.refolds = tx.refolds
    receipt.changes = tx.changes
    return receipt


def record_in(tx: DayTransaction, arrivals: Sequence[Arrival], origin: Origin | None) -> Receipt:
    """Take steps 2 to 5 in a transaction that has already locked the vehicles of these arrivals."""
    receipt = Receipt()
    origin_id = origin.id if origin else tracks.LIVE
    of_held_terminals = [arrival for arrival in arrivals if arrival.held]
    received = _by_day(tx, [arrival for arrival in arrivals if not arrival.held])

    # 2. Load each day, and the days of other vehicles that it counts toward.
    bound = owners.of_bound(tx, received.points)
    owners.load(tx, bound, received.points)
    if origin:
        origin.hold(tx)
        # An import that replaces another first takes the other's points out of these days.
        negate_days(tx, origin, received.points if origin.negates else ())

    # 3. Drop repeats, and append the rest to the track.
    additions = _drop_repeats(tx, received, bound, origin_id, receipt)
    _append_to_tracks(tx, additions, received.phones, origin_id)
    held = held_points.keep(tx, of_held_terminals, receipt) if of_held_terminals else held_points.Kept()

    # 4. Fold on the segment rules and the estimate.
    _fold_segment_rules(tx, _new_to_the_segment_rules(tx, arrivals, additions, held))
    with_changed_edges = _fold_estimates(tx, _by_billed_day(tx, additions, bound))

    # 5. Assign the shares between days, the sides of handovers, and what readings book.
    if origin:
        assign_boundaries(tx, with_changed_edges)
    else:
        near_handovers = [*with_changed_edges, *_days_before_a_handover(tx, additions)]
        assign_boundaries(tx, with_changed_edges, near_handovers)

    # A terminal may have been admitted while its points were on their way. Those now take steps 4 and 5 too.
    held_points.count_the_admitted(tx, held)
    return receipt


def _by_day(tx: DayTransaction, arrivals: Sequence[Arrival]) -> _Received:
    """Split the arrivals at midnight, under the stored spelling of each vehicle. Points keep their order."""
    points_by_day: PointsByDay = {}
    phones: dict[DayKey, str] = {}
    for arrival in arrivals:
        vehicle = tx.names[arrival.vehicle.upper()]
        for date, points in tx.store.calendar.split(arrival.points).items():
            key = DayKey(date, arrival.source, vehicle)
            points_by_day.setdefault(key, []).extend(points)
            phones[key] = arrival.phone or phones.get(key, "")
    return _Received(points_by_day, phones)


def _drop_repeats(
    tx: DayTransaction, received: _Received, bound: dict[DayKey, Owners], origin_id: int, receipt: Receipt
) -> AdditionsByDay:
    """Return what each track gains, and count it into the receipt. A track that gains nothing is left out.

    A sealed day refuses all of its points, and any other day those past the limit on a day's points.
    """
    additions: AdditionsByDay = {}
    limit = tx.store.settings.mileage_max_points_per_day
    for key, chunks in repeats.stored_around(tx, received.points):
        points = received.points[key]
        if owners.is_sealed(tx, key, bound):
            receipt.refuse_sealed(key, Arrival(key.source, key.vehicle, received.phones[key], points))
            continue

        added = repeats.additions(key, chunks, points, origin_id)
        receipt.repeated += len(points) - len(added.new)

        day = tx.days.get(key)
        room = max(0, limit - day.points) if day else limit
        if len(added.new) > room:
            too_many = added.new[room:]
            receipt.refuse_flood(key, Arrival(key.source, key.vehicle, received.phones[key], too_many), limit)
            refused = set(map(measured, too_many))
            within_limit = [point for point in points if measured(point) not in refused]
            added = repeats.additions(key, chunks, within_limit, origin_id)

        if added.to_store or added.as_before:
            additions[key] = added
            receipt.new += len(added.new)
        if added.disagreeing:
            receipt.disagreeing += added.disagreeing
    return additions


def _append_to_tracks(tx: DayTransaction, additions: AdditionsByDay, phones: dict[DayKey, str], origin_id: int) -> None:
    """Live points join their day's tail, which step 6 writes. An import's points become chunks at once."""
    is_live = origin_id == tracks.LIVE
    rows: list[tracks.ChunkRow] = []
    for key, added in additions.items():
        day = tx.grow(key)
        phone = phones[key] or day.phone

        # The journal can repeat only this much: new live points, from the same phone.
        are_all_new = len(added.to_store) == len(added.new) == len(added.unseen) and not added.variants
        if not (is_live and are_all_new and phone == day.phone):
            tx.rewrite(key)
        elif not journal.is_same_period(key, day.written_s, tx.now_s):
            tx.in_a_new_period.add(key)

        day.phone = phone
        day.track_state = TrackState.LOOSE
        day.written_s = tx.now_s
        day.points += len(added.new)
        if is_live:
            day.tail.add(added.to_store)
        else:
            rows += tracks.end_tail(key, day)
            if added.as_before:
                first_ms, last_ms = added.as_before
                rows.append(tracks.next_row(key, day, first_ms, last_ms, chunk.AS_BEFORE, origin_id))
            rows += tracks.extend(key, day, added.to_store, origin_id)

    if not is_live:
        tracks.write(tx.connection, sorted(rows))
        import_table.add_days(tx.connection, origin_id, {key: tx.days[key].points for key in additions})


def _new_to_the_segment_rules(
    tx: DayTransaction, arrivals: Sequence[Arrival], additions: AdditionsByDay, held: held_points.Kept
) -> PointsByDay:
    """Return each day's points that never arrived before, held or not, in the order in which they arrived."""
    unseen = {key: added.unseen for key, added in additions.items()}
    if not held.unseen:
        return unseen

    arrived = _by_day(tx, arrivals).points
    for key, unseen_held in held.unseen.items():
        new_reports = set(map(measured, [*unseen_held, *unseen.get(key, ())]))
        each_once = repeats.beyond([], arrived[key]).reports
        unseen[key] = [point for point in each_once if measured(point) in new_reports]
    return unseen


def _fold_segment_rules(tx: DayTransaction, unseen: PointsByDay) -> None:
    """Fold JT808 points into their day's segments, and write the rows of the JT808 table that have changed.

    The fold runs even while the table is switched off, so that its rows are right when it is switched on.
    """
    keys = sorted(key for key, points in unseen.items() if key.source == JT808 and points)
    table = tx.store.jt808
    rules = tx.store.settings.segment_rules()
    not_begun = [key for key in keys if tx.days[key].segments is None]
    adopted = table.adopt(tx.connection, not_begun) if table else {}

    changed = {}
    for key in keys:
        day = tx.days[key]
        if day.segments is None:
            day.segments = adopted.get(key) or Segments()
        segments = day.segments
        counted_before = segments.accepted + segments.out_of_order
        segments.add(unseen[key], rules)
        if segments.accepted + segments.out_of_order > counted_before:
            changed[key] = day
    if table:
        table.write(tx.connection, changed)


def _by_billed_day(tx: DayTransaction, additions: AdditionsByDay, bound: dict[DayKey, Owners]) -> PointsByDay:
    """Return the new points that count, by the day that they count toward. For a bound key that is its vehicle's."""
    billed: PointsByDay = {}
    for key, added in additions.items():
        offered = added.new + added.variants if added.variants else added.new
        if key in bound:
            owners.tie(tx, key, bound[key])
            billed_keys = [key.of(vehicle) for vehicle in bound[key]]
        else:
            billed_keys = [key]

        for billed_key in billed_keys:
            points = tx.billed(key, billed_key, offered)
            if billed_key in billed:
                billed[billed_key] = billed[billed_key] + points  # not in place: the track may hold the same list
            elif points:
                billed[billed_key] = points
            if len(points) < len(offered):
                tx.rewrite(key)  # the journal would fold on all of them
    return billed


def _fold_estimates(tx: DayTransaction, billed: PointsByDay) -> list[DayKey]:
    """Fold the points into their days' estimates. Returns the days whose stretch to a neighbour may have changed."""
    with_changed_edges = []

    def finish(key: DayKey, before: _BeforeFolding) -> None:
        if _note_change(tx, key, before):
            with_changed_edges.append(key)
        else:
            tx.put_away(key)

    late_from_ms: dict[DayKey, int] = {}
    late_before: dict[DayKey, _BeforeFolding] = {}
    for key, points in billed.items():
        day = tx.days[key]
        ordered = in_time_order(points)
        earliest_ms = ordered[0].time_ms

        opening_digest = b""  # which matches none: where an earlier method put the edge is of no use
        if not day.kept:
            opening_digest = day.opening_digest or _digest(tx.summary(key).opening)
        before = _BeforeFolding(opening_digest, min(earliest_ms, day.estimate.last_ms))

        tx.grow(key)
        tx.earliest_new_ms[key] = earliest_ms
        if not day.estimate.points and not day.kept:
            day.rules_id = tx.first_rules_id(key)

        if day.kept or (day.members and _has_counters_to_choose(day, ordered)):
            tx.refold(key)
        elif earliest_ms > day.estimate.last_ms:
            day.estimate.add(ordered, tx.rules(day))
        else:
            late_from_ms[key] = earliest_ms
            late_before[key] = before
            continue
        finish(key, before)

    late.fold_in(tx, late_from_ms)
    for key, before in late_before.items():
        finish(key, before)
    return with_changed_edges


def _has_counters_to_choose(day: Day, new: list[Point]) -> bool:
    """Whether the day has several devices, and any reading. Which of those count depends on all of its points."""
    if not counters.any_are_different(day.devices):
        return False
    return day.estimate.odometer is not None or any(point.odometer_m is not None for point in new)


def _note_change(tx: DayTransaction, key: DayKey, before: _BeforeFolding) -> bool:
    """Note from when the day has changed, and return whether its stretch to a neighbour may have changed too.

    That is so if the opening edge has moved, or if a later day follows. Most live points meet neither case.
    """
    day = tx.days[key]
    day.opening_digest = _digest(tx.summary(key).opening)
    has_same_opening = day.opening_digest == before.opening_digest
    if has_same_opening:
        tx.changed_from_ms[key] = before.unchanged_until_ms
    return day.closing is not None or not has_same_opening


def _days_before_a_handover(tx: DayTransaction, additions: AdditionsByDay) -> list[DayKey]:
    """Return the days of bound keys that got a point from before the key's latest binding began.

    Other live points hardly change a handover unless they change a day's edge, so they leave it to compaction.
    """
    if not tx.bindings:
        return []
    found = []
    for key, added in additions.items():
        if key.vehicle in tx.bindings:
            earliest_ms, _ = span_ms(added.new)
            latest_binding = tx.bindings[key.vehicle][-1]
            if earliest_ms < latest_binding.from_ms:
                found.append(key)
    return found


def _digest(edge: Edge) -> bytes:
    return blake2b(msgpack.encode(edge), digest_size=12).digest()

"""The one transaction by which points from any source become days."""

import time
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct, field

from mileage.distance.segments import Segments
from mileage.identity import JT808
from mileage.ingest import late
from mileage.ingest.day_boundaries import settle
from mileage.ingest.transaction import DayTransaction, day_transaction
from mileage.point import Arrival, Point, in_time_order
from mileage.store import bindings, tracks
from mileage.store.day import DayKey, TrackState
from mileage.store.store import Store

Points = dict[DayKey, list[Point]]

MAX_VEHICLES = 2000
"""Per transaction: locking and saving more at once would hold up Redis."""


class Refusal(Struct, array_like=True, gc=False):
    """Points that were not stored. The caller must show them to someone."""

    reason: str
    message: str
    arrival: Arrival


class Receipt(Struct, gc=False):
    new: int = 0
    repeated: int = 0
    refolds: int = 0
    refusals: list[Refusal] = field(default_factory=list)

    def add(self, other: "Receipt") -> None:
        self.new += other.new
        self.repeated += other.repeated
        self.refolds += other.refolds
        self.refusals += other.refusals


def record(store: Store, arrivals: Sequence[Arrival], dry_run: bool = False) -> Receipt:
    """Store the points that are new and update their days. Calling it again changes nothing."""
    receipt = Receipt()
    with day_transaction(store, [arrival.vehicle for arrival in arrivals], dry_run) as tx:
        received, phones = _by_day(tx, arrivals)
        owners = {key: key.of(vin) for key, vin in bindings.owners(tx.connection, received).items()}
        tx.lock_too(owner.vehicle for owner in owners.values())
        tx.load([*received, *owners.values()])

        fresh = _keep_new(tx, received, owners, phones, receipt)
        _append_to_tracks(tx, fresh, phones)
        _apply_segment_rules(tx, fresh)
        settle(tx, _update_estimates(tx, fresh, owners))
        receipt.refolds = tx.refolds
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
    tx: DayTransaction, received: Points, owners: dict[DayKey, DayKey], phones: dict[DayKey, str], receipt: Receipt
) -> Points:
    def refuse(key: DayKey, points: list[Point], reason: str, why: str) -> None:
        arrival = Arrival(key.source, key.vehicle, phones[key], points)
        receipt.refusals.append(Refusal(reason, f"{key.vehicle} on {key.date} {why}", arrival))

    fresh: Points = {}
    limit = tx.store.settings.mileage_max_points_per_day
    for key, points, new in late.without_repeats(tx, received):
        day, owner = tx.days.get(key), tx.days.get(owners.get(key, key))
        if owner and owner.is_sealed:
            refuse(key, points, "sealed", "is sealed: its track was deleted after MILEAGE_TRACK_RETENTION")
            continue
        receipt.repeated += len(points) - len(new)
        room = max(0, limit - (day.points if day else 0))
        if len(new) > room:
            refuse(key, new[room:], "flood", f"has over {limit:,} points (MILEAGE_MAX_POINTS_PER_DAY)")
            new = new[:room]
        if new:
            fresh[key] = new
            receipt.new += len(new)
    return fresh


def _append_to_tracks(tx: DayTransaction, fresh: Points, phones: dict[DayKey, str]) -> None:
    rows, now_s = [], int(time.time())
    for key, points in fresh.items():
        day = tx.edit(key)
        day.phone, day.track_state, day.written_s = phones[key] or day.phone, TrackState.LOOSE, now_s
        rows += tracks.extend(key, day, points)
    tracks.write(tx.connection, sorted(rows))


def _apply_segment_rules(tx: DayTransaction, fresh: Points) -> None:
    """The fold runs even while the table is switched off, so that its rows are right when it is switched on."""
    keys = sorted(key for key in fresh if key.source == JT808)
    table, rules = tx.store.jt808, tx.store.settings.segment_rules()
    unseen = [key for key in keys if tx.days[key].segments is None]
    adopted = table.adopt(tx.connection, unseen) if table else {}
    rows = []
    for key in keys:
        day = tx.days[key]
        segments = day.segments = day.segments or adopted.get(key) or Segments()
        counted = segments.accepted + segments.out_of_order
        segments.add([p for p in fresh[key] if id(p) not in tx.copies] if tx.copies else fresh[key], rules)
        if segments.accepted + segments.out_of_order > counted:
            rows.append((key, day.phone, segments))
    if table:
        table.write(tx.connection, rows)


def _update_estimates(tx: DayTransaction, fresh: Points, owners: dict[DayKey, DayKey]) -> list[DayKey]:
    """Returns the days whose stretch to a neighbour may have changed."""
    billed: Points = defaultdict(list)
    for key, points in fresh.items():
        billed[owners.get(key, key)] += points
        if key in owners:
            day, owner = tx.days[key], tx.edit(owners[key])
            day.counted_in, owner.written_s = owners[key].vehicle, day.written_s
            owner.members = tuple(sorted({*owner.members, key.vehicle}))

    openings, late_from_ms = {key: None if tx.days[key].kept else tx.summary(key).opening for key in billed}, {}
    for key, points in billed.items():
        day, ordered = tx.edit(key), in_time_order(points)
        if day.kept:
            tx.refold(key)
        elif ordered[0].time_ms > day.estimate.last_ms:
            day.estimate.add(ordered, tx.rules(day))
            late.age_checkpoint(day)
        else:
            late_from_ms[key] = ordered[0].time_ms
    late.fold_in(tx, late_from_ms)
    return [key for key, opening in openings.items() if tx.days[key].closing or tx.summary(key).opening != opening]

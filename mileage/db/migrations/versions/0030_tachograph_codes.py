"""Stored events and master data get one code for each nation and activity, and slots that count from 0.

The events' JSON stays as it came. So do the keys that points are stored under: `changes.rebooking` binds those.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from mileage.core.nations import code_of_stored

revision = "0030"
down_revision = "0029"

ROWS_AT_ONCE = 5000
ACTIVITIES = {"DRIVING": "DRIVE", "WORKING": "WORK", "OTHER_WORK": "WORK", "AVAILABLE": "AVAILABILITY"}
SOURCE_ID_LENGTH = 12


def upgrade() -> None:
    _cards()
    _plates()
    _countries()
    _activities()
    _slots()
    has_plates_alone = _run("SELECT 1 FROM mileage_plate_seen WHERE vehicle_key LIKE 'plate:%'").first()
    if has_plates_alone and not _run("SELECT 1 FROM mileage_meta WHERE name = 'rebooking'").first():
        _run("INSERT INTO mileage_meta (name, value) VALUES ('rebooking', '')")


def _run(sql: str, **values: Any) -> "sa.CursorResult[*tuple[Any, ...]]":
    return op.get_bind().execute(sa.text(sql), values)


def _card(key: str) -> str:
    """A platform's own id begins with its name in lower case."""
    nation, colon, number = key.partition(":")
    if not colon or nation != nation.upper():
        return key
    return f"{code_of_stored(nation)}:{number}"


def _cards() -> None:
    for old in _run("SELECT DISTINCT driver_key FROM mileage_event").scalars().all():
        if _card(old) != old:
            _run("UPDATE mileage_event SET driver_key = :new WHERE driver_key = :old", new=_card(old), old=old)
    for number, old in _run("SELECT id, vehicle_key FROM mileage_label WHERE kind = 'card'").all():
        if _card(old) != old:
            _run("UPDATE mileage_label SET vehicle_key = :new WHERE id = :id", new=_card(old), id=number)


def _plates() -> None:
    for old in _run("SELECT DISTINCT note FROM mileage_label WHERE kind = 'plate' AND note != 'seen'").scalars().all():
        new = code_of_stored(old)
        if new != old:
            _run("UPDATE mileage_label SET note = :new WHERE kind = 'plate' AND note = :old", new=new, old=old)

    pairs = {(plate, vehicle) for plate, vehicle in _run("SELECT plate_key, vehicle_key FROM mileage_plate_seen")}
    its_rows = "WHERE vehicle_key = :vehicle AND plate_key = :old"
    for old, vehicle in sorted(pairs):
        prefix, nation, number = old.split(":")
        new = f"{prefix}:{code_of_stored(nation)}:{number}"
        if new == old:
            continue
        _run(f"UPDATE mileage_event SET plate_key = :new {its_rows}", new=new, old=old, vehicle=vehicle)
        if (new, vehicle) in pairs:
            _run(f"DELETE FROM mileage_plate_seen {its_rows}", old=old, vehicle=vehicle)
        else:
            _run(f"UPDATE mileage_plate_seen SET plate_key = :new {its_rows}", new=new, old=old, vehicle=vehicle)
        pairs.add((new, vehicle))


def _countries() -> None:
    events = sa.table("mileage_event", sa.column("detail"))
    changes = {}
    for old in _run("SELECT DISTINCT detail FROM mileage_event WHERE detail LIKE '%>%'").scalars():
        new = ">".join(map(code_of_stored, old.split(">")))
        if new != old:
            changes[old] = new
    if changes:
        detail = events.c.detail
        op.execute(events.update().where(detail.in_(changes)).values(detail=sa.case(changes, value=detail)))


def _activities() -> None:
    events = sa.table("mileage_event", sa.column("domain"), sa.column("type"))
    is_renamed = (events.c.domain == "DRIVER_ACTIVITY") & events.c.type.in_(ACTIVITIES)
    op.execute(events.update().where(is_renamed).values(type=sa.case(ACTIVITIES, value=events.c.type)))


def _slots() -> None:
    """Slot 1 was taken for the driver's. It is the co-driver's in each source that also has a slot 0."""
    slots_by_source = defaultdict[str, set[str]](set)
    for record, slot in _slots_of_drivers():
        slots_by_source[record[:SOURCE_ID_LENGTH]].add(slot)
    counting_from_0 = {source for source, slots in slots_by_source.items() if {"0", "1"} <= slots}
    if not counting_from_0:
        return
    for record, slot in _slots_of_drivers():
        if slot == "1" and record[:SOURCE_ID_LENGTH] in counting_from_0:
            _run("UPDATE mileage_event SET detail = 'CO_DRIVER' WHERE record = :record", record=record)


def _slots_of_drivers() -> Iterator[tuple[str, str]]:
    """The key of each event that is not filed as a co-driver's, with its slot as it came."""
    sql = (
        "SELECT record, data FROM mileage_event WHERE record > :after AND detail = ''"
        " AND domain IN ('DRIVER_ACTIVITY', 'DRIVER_CARD') ORDER BY record LIMIT :most"
    )
    after = ""
    while rows := _run(sql, after=after, most=ROWS_AT_ONCE).all():
        for record, data in rows:
            attributes = json.loads(data)["eventDetails"].get("attributes") or {}
            for name, value in attributes.items():
                if name.lower().replace("_", "") == "cardslot":
                    yield record, str(value).strip()
        after = rows[-1].record

"""A change to the layout of anything stored must come with a new version of it.

A released version's line in `layouts.json` never changes. To change a layout, give it a new format byte or, where it
has none, a migration, so that an earlier release refuses it. Then add a line under that number.
"""

import hashlib
import importlib
import json
import pkgutil
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest
from msgspec import inspect

import mileage
import workers
from mileage.billing import billed, issued, plans, statement
from mileage.changes import change_queue
from mileage.core.point import Arrival
from mileage.corrections import recompute
from mileage.days import chunk, day, earlier_states, journal, state
from mileage.days.continuity import Continuation
from mileage.days.receipt import Refusal
from mileage.db.version import REVISIONS
from mileage.distance import profile
from mileage.events.tachograph import runs
from mileage.findings import finding_table
from mileage.history import previous_fixes
from mileage.inputs.documents.packages import ImportRequest
from mileage.jobs import job_log, job_progress, job_table
from mileage.speed_map import cells
from mileage.timeline import profiles
from mileage.vehicles import handover_sides
from mileage.vehicles.bindings import Binding
from workers.gateway.records import Raw
from workers.jetstream import stream

KNOWN = json.loads(Path(__file__).with_name("layouts.json").read_text())


class Stored(NamedTuple):
    kind: object
    format: int | None = None
    """Its first byte. With none, its version is the migration that came with its last change."""


def packed_by(codec):
    return Stored(codec.kind, codec.format.number)


def read_by(decode):
    return decode.__self__.type


STORED = {
    "a day's state": packed_by(day.CODEC),
    "a day's state in Redis": Stored(read_by(state._decode), day.FORMAT),
    "an earlier day's odometer": Stored(earlier_states.EarlierOdometer, 6),
    "a day's mark": Stored(journal.Mark, day.MARK[0]),
    "a chunk of rows": Stored(read_by(chunk._read_rows)),
    "a chunk of columns": Stored(read_by(chunk._read_columns)),
    "a row of the journal": packed_by(journal.CODEC),
    "a row of the change queue": packed_by(change_queue.CODEC),
    "a finding": packed_by(finding_table.CODEC),
    "a day's passes": packed_by(cells.CODEC),
    "a day's profile": packed_by(profiles.CODEC),
    "a profile's sections": Stored(list[profile.Section], profiles.CODEC.format.number),
    "a profile's steps": Stored(profile.StepColumns, profiles.CODEC.format.number),
    "a vehicle's sides of handovers": packed_by(handover_sides.CODEC),
    "a job's stops": packed_by(job_table.STOPS),
    "an edit of jobs in the log": packed_by(job_log.CODEC),
    "a job's progress": packed_by(job_progress.PROGRESS),
    "a vehicle's watch": packed_by(job_progress.WATCHES),
    "the fleet's pace": packed_by(job_progress.PACE),
    "a statement": Stored(statement.Statement, issued.FORMAT.number),
    "a billed month": packed_by(billed.MONTHS),
    "a billed month's reach": Stored(billed.Reach),
    "what a month has handed on": packed_by(billed.CARRIES),
    "a customer's balance": packed_by(billed.BALANCES),
    "a plan's tiers": Stored(plans.Tiers),
    "a plan's prices by zone": Stored(plans.ZonePrices),
    "a binding in the log": Stored(Binding),
    "a previous fix": Stored(previous_fixes.Remembered),
    "a tachograph run's request": Stored(ImportRequest),
    "a tachograph run's progress": Stored(runs.Progress),
    "a tachograph watermark": Stored(runs.Watermark),
    "a queued batch": Stored(list[Arrival]),
    "a batch's offsets": Stored(Continuation),
    "a batch's refusals": Stored(list[Refusal]),
    "a queued recompute": Stored(recompute.Job),
    "a recompute's outcome": Stored(recompute.Outcome),
    "a raw record": Stored(Raw),
    "a message in NATS": packed_by(stream.CODEC),
}
NEVER_STORED = {
    "Edge",
    "Scale",
    "EventBatch",
    "_PackedRows",
    "_NewestDay",
    "DevicePoint",
    "LiveDay",
    "JoinedPiece",
    "ZonedPiece",
}
"""Arrays that are only read from the rows of a query, or only hashed, or held in memory or a temporary file."""


def layout(kind, structs):
    """What a reader depends on. The fields of an array are known by their places, and those of an object by name."""
    if isinstance(kind, inspect.Metadata):
        return layout(kind.type, structs)
    if isinstance(kind, inspect.StructType | inspect.NamedTupleType):
        structs.update(kind.cls.__mro__)
        if getattr(kind, "array_like", True):
            return [layout(field.type, structs) for field in kind.fields]
        return {field.encode_name: layout(field.type, structs) for field in kind.fields}
    if isinstance(kind, inspect.EnumType):
        return sorted(member.value for member in kind.cls)
    if isinstance(kind, inspect.LiteralType):
        return sorted(kind.values)
    if isinstance(kind, inspect.DictType):
        return ["a map", layout(kind.key_type, structs), layout(kind.value_type, structs)]
    if isinstance(kind, inspect.CollectionType):
        return ["any number of", layout(kind.item_type, structs)]
    if isinstance(kind, inspect.UnionType):
        return ["one of", *(layout(each, structs) for each in kind.types)]
    if isinstance(kind, inspect.TupleType):
        return [layout(each, structs) for each in kind.item_types]
    return type(kind).__name__


def digest(kind):
    text = json.dumps(layout(inspect.type_info(kind), set()), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@pytest.mark.parametrize("name", STORED)
def test_a_change_to_a_stored_layout_comes_with_a_new_version(name):
    stored, versions = STORED[name], KNOWN[name]
    if stored.format:
        version = f"format {stored.format}"
    else:
        version = max(versions)
        assert version.removeprefix("migration ") in REVISIONS
    assert digest(stored.kind) == versions.get(version)


def test_every_struct_that_is_written_as_an_array_is_guarded():
    for package in (mileage, workers):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if "__main__" not in module.name and ".migrations." not in module.name:
                importlib.import_module(module.name)
    guarded = set()
    for stored in STORED.values():
        layout(inspect.type_info(stored.kind), guarded)
    ours = [each for each in subclasses(msgspec.Struct) if each.__module__.startswith(("mileage.", "workers."))]
    arrays = {each for each in ours if each.__struct_config__.array_like}
    assert {each.__name__ for each in arrays - guarded} == NEVER_STORED


def subclasses(parent):
    for child in parent.__subclasses__():
        yield child
        yield from subclasses(child)

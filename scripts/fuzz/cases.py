"""Running one case: content may be refused, but what is taken must be fit to send, store and measure."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random

from msgspec import msgpack

from mileage.core.errors import BadPoint, MileageError
from mileage.core.point import EARLIEST_MS, LATEST_MS, Event, in_time_order
from mileage.core.rules import EstimateRules
from mileage.distance.estimate import Estimate
from mileage.inputs.messages import envelope
from scripts.fuzz import files, streams

Target = Callable[[Random], Iterator[Event | None]]

_REFUSALS: dict[Target, tuple[type[Exception], ...]] = {
    **dict.fromkeys((streams.envelopes, streams.json_messages, streams.protobuf_messages), (BadPoint,)),
    **dict.fromkeys((streams.jt808_frames, streams.gb32960_frames), ()),  # a frame's faults are in its status
    **dict.fromkeys((files.text_tables, files.json_files, files.xml_tracks, files.nmea_logs), (MileageError,)),
    **dict.fromkeys((files.workbooks, files.parquet_files, files.gtfs_feeds), (MileageError,)),
}
TARGETS = {target.__name__: target for target in _REFUSALS}


def run_case(name: str, seed: int, number: int) -> int:
    """Returns how many events came out, and raises for a find. The arguments alone decide the content."""
    target, events = TARGETS[name], list[Event]()
    with suppress(*_REFUSALS[target]):
        for event in target(Random(f"{name}/{seed}/{number}")):
            events += [event] if event else []
    for event in events:
        assert EARLIEST_MS <= event[3].time_ms < LATEST_MS, event
        assert msgpack.decode(msgpack.encode(event), type=Event) == event, event
        assert envelope.decode(envelope.encode(event, 0)), event
    estimate, rules = Estimate(), EstimateRules()
    estimate.add(in_time_order(point for *_, point in events), rules)
    estimate.summarise(rules)
    msgpack.encode(estimate)
    return len(events)

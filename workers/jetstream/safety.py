"""Whether a stream keeps each frame that it acknowledges until the relay has moved it on."""

import re
from collections.abc import Iterator

from nats.js.api import DiscardPolicy, RetentionPolicy, StorageType, StreamConfig

from mileage.core.messages import Message, joined


def hazard(config: StreamConfig, subject: str) -> Message | None:
    """Say how the stream could lose frames sent to `subject`, and what to do. Returns None if it cannot."""
    faults = list(_faults(config, subject))
    if not faults:
        return None
    return Message(
        "the NATS stream {stream} could drop frames that it has acknowledged ({faults}): "
        "let the relay read it to the end, and then delete it, so that mileage makes it anew",
        stream=config.name,
        faults=joined(faults),
    )


def _faults(config: StreamConfig, subject: str) -> Iterator[str]:
    """Yield each unsafe option, by the name that NATS gives it."""
    retention = RetentionPolicy(config.retention)
    if retention != RetentionPolicy.WORK_QUEUE:
        # An interest stream drops what comes while no relay runs. A limits stream never frees what was relayed.
        yield f"retention is {retention.value}, and must be workqueue"
    if config.discard != DiscardPolicy.NEW:
        yield "discard is old, and must be new"
    if config.max_age:
        yield "max_age must not be set"
    if config.max_msgs_per_subject > 0 and not config.discard_new_per_subject:
        yield "max_msgs_per_subject drops the oldest, unless discard_new_per_subject is set"
    if config.storage == StorageType.MEMORY:
        yield "storage is memory, and must be file"
    if getattr(config, "persist_mode", None) == "async":  # older clients lack the field
        yield "persist_mode is async, so it acknowledges before it writes"
    if config.no_ack:
        yield "no_ack must not be set"
    if not any(_covers(pattern, subject) for pattern in config.subjects or ()):
        yield f"its subjects leave out {subject}, which another stream may take"


def _covers(pattern: str, subject: str) -> bool:
    wildcards = {"*": r"[^.]+", ">": r".+"}
    tokens = [wildcards.get(token, re.escape(token)) for token in pattern.split(".")]
    return re.fullmatch(r"\.".join(tokens), subject) is not None

"""Reports with a row for each trip. They are the first thing that most platforms offer, and they hold no points."""

from collections.abc import Sequence

from mileage.core.messages import Message
from mileage.inputs.names import bare

_WHEN = ("", "time", "date", "datetime", "at", "时间")
_STARTS = {word + when for word in ("start", "started", "begin", "departure", "开始") for when in _WHEN}
_ENDS = {word + when for word in ("end", "ended", "stop", "finish", "arrival", "结束") for when in _WHEN}
_LENGTHS = {"distance", "length", "mileage", "tripdistance", "distancekm", "km", "miles", "里程", "行驶里程"}

ADVICE = Message(
    "it lists whole trips, each with a start, an end and a distance, and km are measured from points: export the "
    "positions instead, which programs call a route, a track, a log or a history"
)


def lists_trips(header: Sequence[str]) -> bool:
    """Say whether the header has a start, an end and a distance."""
    names = set(map(bare, header))
    return all(names & kind for kind in (_STARTS, _ENDS, _LENGTHS))

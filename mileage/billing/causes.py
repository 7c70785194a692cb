"""What can make an adjustment necessary. A customer reads these, and so not the reasons that were typed in the log.

Issued statements store their ids. So an id must stay here as it is, or those statements lose their Chinese.
"""

from collections.abc import Iterable

from mileage.core.messages import Message, joined

LATE_POINTS = Message("late points")
CHANGED_PLAN = Message("a changed plan")
_READING = Message("a dashboard reading")
_CHANGED_BINDING = Message("a changed binding")
_ANY_OTHER = Message("a correction")
_BY_ACTION = {
    "import": LATE_POINTS,
    "replace": Message("a replaced import"),
    "undo": Message("an undo"),
    "recompute": Message("a recompute"),
    "exclude": Message("an exclusion"),
    "adjust": Message("an adjustment by hand"),
    "calibrate": Message("a calibrated odometer"),
    "reading": _READING,
    "settle": _READING,
    "bind": _CHANGED_BINDING,
    "unbind": _CHANGED_BINDING,
    "hold": Message("a terminal that was held"),
    "admit": Message("a terminal that was admitted"),
    "assign": Message("a changed assignment"),
    "plan": CHANGED_PLAN,
    "priority": Message("a changed order of sources"),
    "mark": Message("a trip's purpose"),
    "zones": Message("changed zones"),
}
_BY_ID = {cause.id: cause for cause in (*_BY_ACTION.values(), _ANY_OTHER)}
_SEPARATOR = "; "


def of_action(action: str) -> Message:
    """How to name a line of the log with this action as a cause. An action that is not listed is "a correction"."""
    return _BY_ACTION.get(action, _ANY_OTHER)


def as_text(causes: Iterable[Message]) -> str:
    """Give the causes as a statement's line stores them: each id once, in order."""
    return _SEPARATOR.join(dict.fromkeys(cause.id for cause in causes))


def from_text(stored: str) -> Message:
    """Make one message of the causes that a statement's line has stored."""
    return joined(_BY_ID.get(cause_id, cause_id) for cause_id in stored.split(_SEPARATOR))

"""What can make an adjustment necessary. A customer reads these, and so not the reasons that were typed in the log.

Issued statements store their ids. So an id must stay here as it is, or those statements lose their Chinese.
"""

from collections.abc import Iterable
from enum import Flag, auto
from typing import NamedTuple

from mileage.billing.months import Dates
from mileage.core.messages import Message, joined

NO_LINE = 0
"""In the place of a line of the log, which live points do not have."""

LATE_POINTS = Message("late points")
CHANGED_PLAN = Message("a changed plan")
UNDO = Message("an undo")
SHARED_ALLOWANCE = Message("an allowance that is shared with other months or vehicles")
BILLED_ALREADY = Message("billed on another statement")
_READING = Message("a dashboard reading")
_CHANGED_BINDING = Message("a changed binding")
_ANY_OTHER = Message("a correction")
_SEPARATOR = "; "


class Aspect(Flag):
    """What of a month a change can move."""

    PRICES = auto()
    ASSIGNED = auto()
    DRIVEN = auto()
    ADJUSTED = auto()
    WAIVED = auto()
    SHARES = auto()
    """Which of the km are private, and which lie in a zone."""
    PERIOD = auto()
    """Its ends, or the length against which it is prorated."""


class _Action(NamedTuple):
    cause: Message
    moves: Aspect = Aspect.DRIVEN


_ACTIONS = {
    "import": _Action(LATE_POINTS),
    "replace": _Action(Message("a replaced import")),
    "recompute": _Action(Message("a recompute")),
    "exclude": _Action(Message("an exclusion")),
    "adjust": _Action(Message("an adjustment by hand"), Aspect.ADJUSTED),
    "calibrate": _Action(Message("a calibrated odometer")),
    "reading": _Action(_READING, Aspect.DRIVEN | Aspect.ADJUSTED),
    "settle": _Action(_READING, Aspect.DRIVEN | Aspect.ADJUSTED),
    "bind": _Action(_CHANGED_BINDING, Aspect.DRIVEN | Aspect.ASSIGNED),
    "unbind": _Action(_CHANGED_BINDING, Aspect.DRIVEN | Aspect.ASSIGNED),
    "hold": _Action(Message("a terminal that was held")),
    "admit": _Action(Message("a terminal that was admitted")),
    "assign": _Action(Message("a changed assignment"), Aspect.ASSIGNED),
    "plan": _Action(CHANGED_PLAN, Aspect.PRICES | Aspect.SHARES),
    "priority": _Action(Message("a changed order of sources")),
    "mark": _Action(Message("a trip's purpose"), Aspect.SHARES),
    "zones": _Action(Message("changed zones"), Aspect.SHARES),
    "waive": _Action(Message("a waiver"), Aspect.WAIVED),
    "customer": _Action(Message("a changed billing day"), Aspect.ASSIGNED | Aspect.PERIOD),
}
_OTHER_ACTION = _Action(_ANY_OTHER)
_ALL = *(each.cause for each in _ACTIONS.values()), _ANY_OTHER, UNDO, SHARED_ALLOWANCE, BILLED_ALREADY
_BY_ID = {cause.id: cause for cause in _ALL}


class Event(NamedTuple):
    """Something that has happened to some of a vehicle's dates since the last close."""

    entry: int
    action: str
    """Of the log. For an undo, it is that of the line which was taken back."""
    is_undo: bool
    dates: Dates

    @property
    def moves(self) -> Aspect:
        return _ACTIONS.get(self.action, _OTHER_ACTION).moves

    @property
    def cause(self) -> Message:
        """To undo a plan is to change it."""
        if self.is_undo and self.action != "plan":
            return UNDO
        return _ACTIONS.get(self.action, _OTHER_ACTION).cause


def late_points(dates: Dates) -> Event:
    return Event(NO_LINE, "import", is_undo=False, dates=dates)


def changed_assignment(dates: Dates) -> Event:
    return Event(NO_LINE, "assign", is_undo=False, dates=dates)


def changed_billing_day(dates: Dates) -> Event:
    return Event(NO_LINE, "customer", is_undo=False, dates=dates)


def nearest(events: list[Event], aspect: Aspect, dates: Dates) -> list[Event]:
    """Give those that can move the aspect and touch the dates. If none does, the nearest have moved a silence's km."""

    def days_apart(event: Event) -> int:
        return max(0, (event.dates.first - dates.last).days, (dates.first - event.dates.last).days)

    able = [event for event in events if aspect in event.moves]
    least = min(map(days_apart, able), default=0)
    return sorted(event for event in able if days_apart(event) == least)


def as_text(causes: Iterable[Message]) -> str:
    """Give the causes as a statement's line stores them: each id once, in order."""
    return _SEPARATOR.join(dict.fromkeys(cause.id for cause in causes))


def listed(stored: str) -> list[Message]:
    """Give the causes that a line of today's has stored."""
    return [_BY_ID[cause_id] for cause_id in stored.split(_SEPARATOR) if cause_id]


def from_text(stored: str) -> Message:
    """Make one message of the causes that a statement's line has stored."""
    return joined(_BY_ID.get(cause_id, cause_id) for cause_id in stored.split(_SEPARATOR))


def together(stored: Iterable[str]) -> Message:
    """The same for several lines, with each cause once."""
    cause_ids = (cause_id for text in stored for cause_id in text.split(_SEPARATOR))
    return from_text(_SEPARATOR.join(dict.fromkeys(cause_ids)))

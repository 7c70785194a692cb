"""The errors that mileage raises on purpose. Each message says what was wrong and what to do."""

from mileage.core.messages import Message


class MileageError(Exception):
    """Something that the user can put right; the command line prints it as one line."""

    def __init__(self, message: Message) -> None:
        super().__init__(message)
        self.message = message


class BadPoint(MileageError, ValueError):
    """An event or row that cannot become a point. `reason` is a short label for counting."""

    def __init__(self, reason: str, message: Message) -> None:
        super().__init__(message)
        self.reason = reason


ROW = Message("row")


class BadRows(MileageError):
    """Rows that cannot be used, each with its index from 0 and its fault. None of the rows was stored."""

    def __init__(self, rows: list[tuple[int, Message]], noun: Message = ROW) -> None:
        index, fault = rows[0]
        faults = Message("{noun} {index}: {fault}", noun=noun, index=index, fault=fault)
        if len(rows) > 1:
            faults = Message("{first}, and {others:,} more cannot be used", first=faults, others=len(rows) - 1)
        super().__init__(Message("{faults}; nothing was stored", faults=faults))
        self.rows = rows


class Invalid(MileageError):
    """A document that does not fit its model. The message begins with the field."""


class Conflict(MileageError):
    """What is asked for contradicts what is stored."""


class Busy(MileageError):
    """Another process holds a vehicle's lock, or a source is away. Trying again is safe."""


class NotFound(MileageError):
    """What was asked for is not stored, or the question fits more than one thing."""


class LaterRelease(MileageError):
    """Something was stored by a later release than this one, which must leave it alone."""

    def __init__(self, what: Message) -> None:
        super().__init__(Message("{what}, from a later release: upgrade mileage", what=what))

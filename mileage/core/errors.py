"""The errors that mileage raises on purpose. Each message says what was wrong and what to do."""


class MileageError(Exception):
    """Something that the user can put right; the command line prints it as one line."""


class BadPoint(MileageError, ValueError):
    """An event or row that cannot become a point. `reason` is a short label for counting."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class BadRows(MileageError):
    """Rows that cannot be used, each with its index from 0 and its fault. None of the rows was stored."""

    def __init__(self, rows: list[tuple[int, str]], noun: str = "row") -> None:
        first_index, first_fault = rows[0]
        more = f", and {len(rows) - 1:,} more cannot be used" if len(rows) > 1 else ""
        super().__init__(f"{noun} {first_index}: {first_fault}{more}; nothing was stored")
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

    def __init__(self, what: str) -> None:
        super().__init__(f"{what}, from a later release: upgrade mileage")

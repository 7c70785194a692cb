"""Telling an import's troubling notes from those that only say how its input was read."""

from collections.abc import Iterable

from mileage.core.messages import SPACE, Joined, Message


class _Troubling(Joined):
    """A note with a mark on it. It reads as the note itself does."""


def troubling(note: Message) -> Message:
    """Mark a note that tells of a doubt, a bad row, refused points, or an input that could not be read."""
    return _Troubling([note], SPACE)


def warning(doubt: Message) -> Message:
    """Put the word for a warning before a doubt."""
    return Message("warning: {doubt}", doubt=doubt)


def warnings_among(notes: Iterable[Message]) -> list[Message]:
    """Give the notes that were marked as troubling, in order."""
    return [note for note in notes if isinstance(note, _Troubling)]

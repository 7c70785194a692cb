"""Libraries that are installed only on request."""

from collections.abc import Iterator
from contextlib import contextmanager

from mileage.core.errors import MileageError
from mileage.core.messages import Message


@contextmanager
def needing(extra: str, purpose: Message) -> Iterator[None]:
    """Put this around the imports that an extra provides. If one fails, the error says what to install."""
    try:
        yield
    except ImportError as error:
        message = Message(
            "{purpose} needs the extra {extra!r}: pip install 'mileage[{extra}]' ({error})",
            purpose=purpose,
            extra=extra,
            error=error,
        )
        raise MileageError(message) from None

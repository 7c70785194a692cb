"""What messages about any input are made of: its fields' names, a row's place, and why a library failed."""

from enum import Enum, auto

from mileage.core.messages import Message, verbatim

MAX_CAUSE_CHARS = 200

_FIELDS = {
    "vehicle": Message("vehicle"),
    "phone": Message("phone"),
    "date": Message("date"),
    "time": Message("time"),
    "time of day": Message("time of day"),
    "lat": Message("lat"),
    "lon": Message("lon"),
    "latitude": Message("latitude"),
    "longitude": Message("longitude"),
    "speed": Message("speed"),
    "odometer": Message("odometer"),
    "reading": Message("reading"),
    "status": Message("status"),
    "valid": Message("valid"),
    "accuracy": Message("accuracy"),
    "approximate": Message("approximate"),
}


class Numbering(Enum):
    """What the numbers of a table's rows count."""

    LINE = auto()
    ROW = auto()
    RECORD = auto()
    POINT = auto()
    TRACK_POINT = auto()
    ENTITY = auto()

    def place(self, number: int) -> Message:
        """Say where the row of this number is, as in "line 7"."""
        match self:
            case Numbering.LINE:
                return Message("line {number}", number=number)
            case Numbering.ROW:
                return Message("row {number}", number=number)
            case Numbering.RECORD:
                return Message("record {number}", number=number)
            case Numbering.POINT:
                return Message("point {number}", number=number)
            case Numbering.TRACK_POINT:
                return Message("track point {number}", number=number)
            case Numbering.ENTITY:
                return Message("entity {number}", number=number)


def field_word(field: str) -> Message:
    """Give what a message calls a field. The readers pass plain names about, since compiled code takes no other."""
    return _FIELDS.get(field) or verbatim(field)


def located(place: object, fault: Message) -> Message:
    """Put an input's name, a row's place or a field's path before what is said of it."""
    return Message("{place}: {fault}", place=place, fault=fault)


def shortened(text: str, longest: int) -> str:
    """Cut a text that is to be quoted. One that fits stays as it is, and so a message stays a message."""
    return text if len(text) <= longest else text[:longest]


def own_message(error: BaseException | None) -> Message | None:
    """Give the message of an error that we raised inside a library's call, or None if it is the library's own."""
    if error is not None and error.args and isinstance(error.args[0], Message):
        return error.args[0]
    return None


def cause_of(error: Exception) -> Message:
    """Say why reading failed: in our own message if the error has one, and else in the start of the library's text."""
    return own_message(error) or verbatim(str(error).strip()[:MAX_CAUSE_CHARS])

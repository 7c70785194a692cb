"""Which vehicle an event belongs to, and from which source."""

import re
import unicodedata
from functools import lru_cache

from mileage.core.errors import BadPoint
from mileage.core.messages import Message

JT808, GB32960, MQTT, GTFS = "jt808", "gb32960", "mqtt", "gtfs"
PHONE_KEY_PREFIX, PLATE_KEY_PREFIX = "jt808:", "plate:"
MAX_ID_LENGTH, MAX_KEY_LENGTH = 32, 64
"""Of a phone, a plate or the JT808 table's VIN; and of a vehicle's name."""
MAX_NAME_LENGTH = 100

_PADDED = PHONE_KEY_PREFIX + "0"
"""How the key of a phone with leading zeros begins."""
_FULL_VIN = re.compile(r"[A-Za-z0-9]{17}")
_JOINERS = re.compile(r"(?<=[^\x00-\x7f])[\u200c\u200d](?=[^\x00-\x7f])|(?<=\U0001f3f4)[\U000e0020-\U000e007f]+")
_LATEST_EMOJI = re.compile(r"[\U0001f300-\U0001faff]")
"""Python takes those that are newer than itself for unprintable."""
_SOURCE = re.compile(r"[a-z0-9_-]{1,24}")
_PHONE = Message("phone")
_VEHICLE = Message("vehicle")


def identify(vin: str, phone: str) -> tuple[str, str]:
    """Return the vehicle key and the phone, or raise `BadPoint` if they name no vehicle.

    A 17-character VIN is upper-cased. Any other name keeps its spelling, and is matched by `folded`. With no VIN, or
    the word "unknown", the key is the phone's, such as `jt808:013800000001`. Such a key may also be given as the VIN.
    """
    vin = vin.strip()
    phone = checked(_PHONE, phone)
    if vin[: len(PHONE_KEY_PREFIX)].lower() == PHONE_KEY_PREFIX:
        phone = checked(_PHONE, vin[len(PHONE_KEY_PREFIX) :])
    elif _FULL_VIN.fullmatch(vin):
        return vin.upper(), phone
    elif vin and vin.lower() != "unknown":
        return checked(_VEHICLE, vin, MAX_KEY_LENGTH), phone
    if not phone:
        raise BadPoint("no_identity", Message("there is neither a VIN nor a phone"))
    return PHONE_KEY_PREFIX + phone, phone


def folded(vehicle: str) -> str:
    """The form in which keys are compared. Those that differ only in case, or in zeros before a phone, are one."""
    if vehicle.isupper() and vehicle.isascii():  # the same object, whose hash is known
        return vehicle
    if vehicle.startswith(_PADDED):
        return (PHONE_KEY_PREFIX + bare_phone(vehicle)).upper()
    return vehicle.upper()


def letters(text: str) -> str:
    """A plate or a name, without what people vary: spacing, punctuation, letter case and full-width letters."""
    key = folded(unicodedata.normalize("NFKC", text))
    return re.sub(r"[\W_]", "", key.removeprefix(PHONE_KEY_PREFIX.upper()))


def bare_phone(phone: str) -> str:
    """A phone, or a phone's key, as the number without leading zeros.

    Terminals pad a phone with zeros, and people do not. A binding holds for every such spelling.
    """
    phone = phone.strip().removeprefix(PHONE_KEY_PREFIX)
    return phone.lstrip("0") or phone[:1]


def is_phone_key(vehicle: str) -> bool:
    return vehicle.startswith(PHONE_KEY_PREFIX)


@lru_cache(maxsize=50_000)
def plate_key(nation: str, number: str) -> str:
    """What events that know only a plate are filed under. Empty if there is no number."""
    plate = letters(number)[:48]
    if not plate:
        return ""
    return f"{PLATE_KEY_PREFIX}{letters(nation)[:8]}:{plate}"


def is_plate_key(vehicle: str) -> bool:
    return vehicle.startswith(PLATE_KEY_PREFIX)


def checked(what: Message, text: str, longest: int = MAX_ID_LENGTH, longest_folded: int = 2 * MAX_KEY_LENGTH) -> str:
    """The text without the spaces around it. If it is too long or unprintable, `BadPoint` says so of the `what`.

    Upper-casing can make a text longer, so that form has its own limit, `longest_folded`.
    """
    text = text.strip()
    if len(text) > longest or len(text.upper()) > longest_folded:
        message = Message(
            "the {what} {text!r} is longer than {longest} characters", what=what, text=text[:40], longest=longest
        )
        raise BadPoint("bad_identity", message)
    if not is_printable(text):
        raise BadPoint(
            "bad_identity",
            Message("the {what} {text!r} holds a character that cannot be printed", what=what, text=text),
        )
    return text


def folded_name(name: str) -> str:
    """Names of customers, or of plans, that differ only in letter case, letter width or spacing are one."""
    return " ".join(unicodedata.normalize("NFKC", name).upper().split())


def checked_name(what: Message, name: str) -> str:
    """A customer's or a plan's name with single spaces. If it is empty, too long or unprintable, raise `BadPoint`."""
    if not checked(what, folded_name(name), 2 * MAX_KEY_LENGTH):
        raise BadPoint("no_identity", Message("the {what}'s name is missing", what=what))
    return checked(what, " ".join(name.split()), MAX_NAME_LENGTH)


def is_printable(text: str) -> bool:
    """The invisible characters that join an emoji or a flag, or part Persian letters, may stand where they do that."""
    return text.isprintable() or _LATEST_EMOJI.sub("", _JOINERS.sub("", text)).isprintable()


@lru_cache(maxsize=256)
def source_name(text: str) -> str:
    """A source's name in lower case. One that is not allowed raises `BadPoint`."""
    name = text.strip().lower()
    if not _SOURCE.fullmatch(name):
        raise BadPoint(
            "bad_source", Message("the source {text!r} must be 1 to 24 letters, digits, '_' or '-'", text=text[:40])
        )
    return name

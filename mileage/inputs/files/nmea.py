"""NMEA 0183 logs. A fix is an RMC sentence, or a GGA where there is no RMC for the same moment."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from typing import Any

from pynmeagps import NMEAParseError, NMEAReader, NMEATypeError

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.files.nmea_dates import Sentence, Sentences, dated
from mileage.inputs.files.table import Rows, Table
from mileage.inputs.files.track_names import TrackNames
from mileage.inputs.words import Numbering

MAX_OTHER_LINES = 1_000_000

_HEADER = ("vehicle", "time", "lat", "lon", "speed")
# Loggers write text of their own around a sentence. One that starts with P is a maker's own, such as $PGRMC.
_SENTENCE = re.compile(r"\$[A-OQ-Z][A-Z](?P<kind>RMC|GGA|ZDA),[^$*\r\n]{0,200}(?P<checksum>\*[0-9A-Fa-f]{2})?")
# No fix, typed in, and simulated: as an RMC's mode says them, and as a GGA's quality does.
_VOID_MODES = ("N", "M", "S")
_VOID_QUALITIES = ("", 0, 7, 8)
_VOID_PASSED_OVER = Message("void fixes are passed over")


def open_nmea(lines: Iterable[str], names: TrackNames) -> Table:
    """Give a table with a row for each valid fix, and a fault for each damaged sentence."""
    return names.table("NMEA 0183", _HEADER, _rows(lines, names), Numbering.LINE, speed_unit="knots")


def _rows(lines: Iterable[str], names: TrackNames) -> Rows:
    vehicle = names.vehicle()
    found = False
    for line, fix in dated(_one_for_each_moment(_sentences(lines, names))):
        found = True
        yield line, fix if isinstance(fix, BadPoint) else (vehicle, *fix)
    if not found:
        message = Message(
            "it has no RMC or GGA sentence with a valid fix; if it is UTF-16, give --encoding",
            on_web='it has no RMC or GGA sentence with a valid fix; if it is UTF-16, say so under "Encoding"',
        )
        raise MileageError(message)


def _sentences(lines: Iterable[str], names: TrackNames) -> Sentences:
    last = 0
    for number, line in enumerate(lines, 1):
        if number - last > MAX_OTHER_LINES:
            message = Message(
                "the {most:,} lines after line {last} have no RMC, GGA or ZDA sentence", most=MAX_OTHER_LINES, last=last
            )
            raise MileageError(message)
        for found in _SENTENCE.finditer(line):
            last = number
            try:
                sentence = _parsed(number, found)
            except BadPoint as error:
                yield number, error
                continue
            if found["kind"] != "ZDA" and not (sentence and sentence.fix):
                names.note("void", _VOID_PASSED_OVER)
            if sentence:
                yield sentence


def _parsed(line: int, found: re.Match[str]) -> Sentence | None:
    """Raises `BadPoint` for a damaged sentence."""
    kind = found["kind"]
    if not found["checksum"]:
        raise BadPoint("corrupt", Message("the {kind} sentence is cut short, or has no checksum", kind=kind))
    try:
        return _read(line, kind, NMEAReader.parse(found.group().encode()))
    except BadPoint:
        raise
    except NMEAParseError:
        raise BadPoint("corrupt", Message("the {kind} sentence does not match its checksum", kind=kind)) from None
    except (NMEATypeError, AttributeError, TypeError, ValueError, OverflowError):
        message = Message("the {kind} sentence lacks a field, or has one of the wrong form", kind=kind)
        raise BadPoint("corrupt", message) from None


def _read(line: int, kind: str, message: Any) -> Sentence | None:
    """Gives None for a sentence that tells nothing: a receiver with no fix may not know the time either."""
    clock = message.time
    if kind == "ZDA":
        if not (isinstance(clock, time) and message.year and 2000 <= message.year < 2100):
            return None
        return Sentence(line, kind, clock, _moment(date(message.year, message.month, message.day), clock))
    if _is_void(kind, message):
        return Sentence(line, kind, clock) if isinstance(clock, time) else None
    if not isinstance(clock, time) or (kind == "RMC" and not isinstance(message.date, date)):
        raise BadPoint("bad_time", Message("the {kind} sentence's time or date is missing or impossible", kind=kind))
    if "" in (message.lat, message.lon) or message.NS not in ("N", "S") or message.EW not in ("E", "W"):
        fault = Message("the {kind} sentence's position is not in the form 4807.038,N,01131.000,E", kind=kind)
        raise BadPoint("bad_value", fault)
    if kind == "GGA":
        return Sentence(line, kind, clock, None, (message.lat, message.lon, None))
    return Sentence(line, kind, clock, _moment(message.date, clock), (message.lat, message.lon, message.spd))


def _is_void(kind: str, message: Any) -> bool:
    if kind == "GGA":
        return message.quality in _VOID_QUALITIES
    return message.status == "V" or getattr(message, "posMode", "") in _VOID_MODES


def _moment(day: date, clock: time) -> datetime:
    return datetime.combine(day, clock, UTC)


def _one_for_each_moment(sentences: Sentences) -> Sentences:
    """Drop each GGA that has an RMC. That may come before it or after, so a GGA waits until the clock moves on."""
    waiting: Sentence | None = None
    rmc_clock = None
    for each in sentences:
        if isinstance(each, Sentence):
            if waiting and waiting.clock != each.clock:
                yield waiting
                waiting = None
            if each.kind == "GGA":
                if each.fix and each.clock != rmc_clock:
                    waiting = each
                continue
            if each.kind == "RMC":
                waiting = None
                rmc_clock = each.clock
        yield each
    if waiting:
        yield waiting

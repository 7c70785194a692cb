"""Whose track it is, in formats that have a title for a track and no field for a vehicle."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, islice

from mileage.core.errors import MileageError
from mileage.core.messages import Message
from mileage.inputs.files.table import SAMPLE_ROWS, Rows, Table
from mileage.inputs.words import Numbering

MAX_NAME_CHARS = 32
MAX_NAME_WORDS = 4

_MONTH = r"(jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_DESCRIPTION = re.compile(
    rf"""(?<!\d)(
        (19|20)\d\d[-/._ 年]\d\d?[-/._ 月]\d\d? | \d\d?[-/._]\d\d?[-/._](19|20)?\d\d | \d\d?[:月]\d\d?
        | 20\d\d[01]\d[0-3]\d(\d{{4}}|\d{{6}})? | \d\d?\.?[- ]?{_MONTH}[-, ]*(20)?\d\d
    )(?!\d)
    | \b{_MONTH}\.?\ \d\d?(st|nd|rd|th)?,?\ \d{{4}} | [^\W\d]{{3}}\ (to|from|via|nach)\ \w | -> | →
    | \.(gpx|km[lz]|tcx|nmea|csv|log)$ | \d\ ?(km|km/h|kph|mph|kn)$ | ^(0\d\d|\d\d?)$
    | 轨迹 | 航迹 | 路线 | 行程 | 未命名 | 记录 | トラック\ ?ログ""",
    re.VERBOSE,
)
"""A date, a time, a way from one place to another, a file's name, a distance, a speed, or a running number."""
_DESCRIBING_WORDS = re.compile(
    r"(my|gps|new|active|current)?(track(s|ing|log|point)?|trace|routes?|trips?|drive|driving|ride|journey|path"
    r"|activity|recording|segment|history|export|commute|untitled|unnamed|unknown|default|waypoints?|placemark|point"
    r"|position|morning|afternoon|evening|night|lunch|(mon|tues|wednes|thurs|fri|satur|sun|to|yester)day)"
    r"|(active|gps)log(ger)?|fahrt|strecke|aufzeichnung|unbenannt|trajet|parcours|tracé|ruta|recorrido|trayecto"
    r"|percorso|traccia|trajeto|трек|маршрут"
)
_PLAIN_WORDS = re.compile(
    r"my|new|no|name|none|null|active|current|log|gps|gpx|kml|data|file|device|run|walk|tour|day|lap|leg|part|test"
    r"|start|end|stop|home|work|delivery|line|layer|location|wpt?"
)
"""These describe only when they are all there is, since a plate may hold one."""
_NAMED_BY_TRACK = Message("the vehicle is the track's name, or the file's if that names none")


@lru_cache(maxsize=1024)
def names_a_vehicle(title: str) -> bool:
    """Say whether a title is a vehicle's name. `Track 1`, `Morning Drive` or a date could be any vehicle's track."""
    if len(title) > MAX_NAME_CHARS or len(title.split()) > MAX_NAME_WORDS or not title.isprintable():
        return False
    text = title.lower()
    words = re.findall(r"[^\W\d_]+", text)
    if not re.search(r"\w", text) or _DESCRIPTION.search(text) or any(map(_DESCRIBING_WORDS.fullmatch, words)):
        return False
    has_only_plain_words = words and all(map(_PLAIN_WORDS.fullmatch, words))
    return not has_only_plain_words


class TrackNames:
    """Chooses the vehicle for each track of one file, and keeps notes for the user on how the file was read."""

    def __init__(self, file_name: str, given: str | None) -> None:
        self._file_vehicle = _from_file_name(file_name)
        self._given = given
        self._notes: dict[str, Message] = {}

    def vehicle(self, title: str = "") -> str:
        """Give the vehicle that the user named, or else the track's title if it names one, or else the file's name."""
        if self._given:
            return self._given
        if names_a_vehicle(title):
            self.note("vehicle", _NAMED_BY_TRACK)
            return title
        if not self._file_vehicle:
            message = Message("{cause}: give --vehicle", on_web='{cause}: fill in "Vehicle"', cause=_why_unnamed(title))
            raise MileageError(message)
        if "file" not in self._notes:  # this may run for every point
            note = Message(
                "{cause}, so the vehicle is {vehicle!r}, from the file's name (see --vehicle)",
                on_web='{cause}, so the vehicle is {vehicle!r}, from the file\'s name (see "Vehicle")',
                cause=_why_unnamed(title),
                vehicle=self._file_vehicle,
            )
            self.note("file", note)
        return self._file_vehicle

    def note(self, topic: str, text: Message) -> None:
        """Keep a note for the user. Only the first on each topic is kept."""
        self._notes.setdefault(topic, text)

    def table(self, kind: str, header: Sequence[str], rows: Rows, numbering: Numbering, **defaults: str) -> Table:
        """Make a table that has the notes."""
        top = list(islice(rows, SAMPLE_ROWS))  # reading them is what makes the notes
        return Table(kind, header, chain(top, rows), numbering, defaults, notes=tuple(self._notes.values()))


def _why_unnamed(title: str) -> Message:
    if title:
        return Message("the track's name {title!r} is not a vehicle's", title=title[:60])
    return Message("it names no vehicle")


def _from_file_name(name: str) -> str:
    """`van-1.june.gpx` is van-1's, but `2026.06.02 van.gpx` is not 2026's."""
    first, _, _ = name.partition(".")
    has_letter_and_digit = re.search(r"[^\W\d]", first) and re.search(r"\d", first)
    if has_letter_and_digit and names_a_vehicle(first):
        return first
    stem = re.sub(r"\.\w+(\.gz)?$", "", name, flags=re.IGNORECASE)
    if len(stem) <= MAX_NAME_CHARS:
        return stem
    checksum = f"~{zlib.crc32(stem.encode(errors='replace')):08x}"  # it keeps apart long names that begin alike
    return stem[: MAX_NAME_CHARS - len(checksum)] + checksum

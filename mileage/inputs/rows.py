"""From the raw values of one record to an event, by a mapping. Every route but our own envelope ends here."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from msgspec import structs

from mileage.core import point as points
from mileage.core.calendar import zone_named
from mileage.core.errors import BadPoint
from mileage.core.identity import MAX_KEY_LENGTH, identify, source_name
from mileage.core.messages import Message
from mileage.core.point import LATEST_MS, Event, check_clock
from mileage.inputs import angles
from mileage.inputs.angles import angle_reader, unit_of
from mileage.inputs.clocks import rollover
from mileage.inputs.mapping import FIELDS, ODOMETER_UNITS, SPEED_UNITS, Mapping
from mileage.inputs.measures import CELL_TOWER_ACCURACY_M, Flag, Measure
from mileage.inputs.numbers import decimal_mark, read_number
from mileage.inputs.times import ComesTwice, TimeReader

Values = Sequence[object]
"""One value for each of `FIELDS`, None where the record has none."""

_DATE = FIELDS.index("date")
_TIME = FIELDS.index("time")
_LAT = FIELDS.index("lat")
_LON = FIELDS.index("lon")
_DECIMALS = slice(_LAT, FIELDS.index("status"))
"""The position, the speed and the odometer."""
_KNOWN_NAMES = 50_000
_NO_NAME = {"null", "nan", "n/a", "#n/a", "\\n"}


class RowReader:
    """Reads the records of one input. A sample of it may settle how its dates and numbers are written."""

    def __init__(self, mapping: Mapping, default_zone: ZoneInfo, sample: Sequence[Values] = ()) -> None:
        self.source = source_name(mapping.source or "")
        self._vehicle_name = mapping.vehicle_name
        self._identities: dict[str, tuple[str, str]] = {}

        zone = zone_named(mapping.tz) if mapping.tz else default_zone
        self.times = TimeReader(zone, mapping.date_order, mapping.time_format)
        self.times.learn(values[place] for values in sample for place in (_DATE, _TIME))
        self.times.learn_clocks((values[_DATE], values[_TIME]) for values in sample)

        self.decimal = mapping.decimal or decimal_mark(value for values in sample for value in values[_DECIMALS])
        self.position_unit = mapping.position_unit or unit_of((values[_LAT], values[_LON]) for values in sample)
        self._angle = angle_reader(self.position_unit)
        self._is_in_degrees = self.position_unit in (None, "degrees")

        self.speed = Measure("speed", mapping.speed_unit or "km/h", SPEED_UNITS, self.decimal)
        self.odometer = Measure("odometer", mapping.odometer_unit or "km", ODOMETER_UNITS, self.decimal)
        self._accuracy = Measure("accuracy", "m", {"m": 1.0, "km": 1000.0}, self.decimal or ".")
        self._valid = Flag("valid")
        self._approximate = Flag("approximate")
        self.tallies = self.speed, self.odometer, self._accuracy, self._valid, self._approximate

    def read_received(self, values: Values, received_ms: int) -> Event:
        """Read a message. When it was received settles a repeated hour and a week rollover; 0 stands for unknown."""
        try:
            source, vehicle, phone, point = self.read(values)
        except ComesTwice as twice:
            if not received_ms:
                raise
            nearest = min(twice.first, twice.second, key=lambda moment: abs(moment.timestamp() * 1000 - received_ms))
            source, vehicle, phone, point = self.read_at(values, nearest)
        check_clock(point.time_ms, received_ms or LATEST_MS)
        time_ms = rollover.by_receipt(point.time_ms, received_ms)
        return source, vehicle, phone, structs.replace(point, time_ms=time_ms)

    def read_at(self, values: Values, moment: datetime) -> Event:
        """Read a record with `moment` in place of its own time."""
        with_moment = list(values)
        with_moment[_TIME] = moment
        return self.read(with_moment)

    def read(self, values: Values) -> Event:
        """Give the record's event. Raises `BadPoint` for a bad record, and `ComesTwice` in a repeated hour."""
        name, phone_number, day, time, lat, lon, speed, odometer, status, valid, accuracy, approximate = values
        try:
            vehicle, phone = self._identity(self._vehicle_name or name, phone_number)
        except TypeError:
            raise BadPoint("bad_identity", Message("the vehicle is a list or an object, not a name")) from None
        is_unrated = status is None and valid is None and accuracy is None and approximate is None
        point = points.make_point(
            self.times.read(time, day),
            self._degrees(lat, "latitude"),
            self._degrees(lon, "longitude"),
            self.speed.read(speed),
            self.odometer.read(odometer),
            None if is_unrated else self._status(status, valid, accuracy, approximate),
        )
        return self.source, vehicle, phone, point

    def _degrees(self, value: object, what: str) -> float | None:
        if self._is_in_degrees:  # compiled, a call by name takes half the time
            return angles.read_angle(value, what, self.decimal)
        return self._angle(value, what, self.decimal)

    def _identity(self, name: object, phone_number: object) -> tuple[str, str]:
        """Most inputs have one column of names, which a plain dict looks up in a third of the time."""
        if phone_number is not None or type(name) is not str:
            return _identify(name, phone_number)
        identity = self._identities.get(name)
        if identity is None:
            identity = _identify(name, None)
            if len(self._identities) < _KNOWN_NAMES and len(name) <= MAX_KEY_LENGTH:
                self._identities[name] = identity
        return identity

    def _status(self, word: object, valid: object, accuracy: object, approximate: object) -> int | None:
        """Give the record's own status word, or else 0 for a position that is no satellite fix.

        A valid fix needs no status, so the same point is the same by every route.
        """
        number = read_number(word, "status", ".")
        if number is not None:
            if not 0 <= number < 2**32:
                raise BadPoint("bad_value", Message("the status {number} does not fit in 32 bits", number=number))
            return int(number)
        is_a_tower = self._approximate.read(approximate)
        if not is_a_tower:
            accuracy_m = self._accuracy.read(accuracy) or 0
            is_a_tower = accuracy_m >= CELL_TOWER_ACCURACY_M
        is_invalid = self._valid.read(valid) is False
        return 0 if is_invalid or is_a_tower else None


@lru_cache(maxsize=_KNOWN_NAMES, typed=True)
def _identify(vin: object, phone: object) -> tuple[str, str]:
    return identify(as_name(vin), as_name(phone))


def as_name(value: object) -> str:
    """Give a cell as an id: 1380.0 is "1380", and NULL is empty. Raises `BadPoint` for one such as 1.38E+10."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    text = "" if value is None else str(value).strip()
    if re.fullmatch(r"\d[.,]\d+[eE]\+\d+", text):
        message = Message("the id {text!r} was rounded by a spreadsheet: export the column as text", text=text)
        raise BadPoint("bad_identity", message)
    return "" if text.lower() in _NO_NAME else text

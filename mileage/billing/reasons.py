"""Why a line's km differ from the rise of its odometer. A customer reads these.

Issued documents store their ids. So an id must stay here as it is, or those documents lose their Chinese.
"""

from mileage.core.messages import Message

STALLED = Message("the odometer stalled, and GPS was billed")
JUMPED = Message("the odometer jumped or was reset")
DISAGREED = Message("the odometer disagreed with GPS")
OTHER_UNIT = Message("the odometer changed its unit")
NOT_REPORTED = Message("the odometer was not reported, and GPS was billed")
BEFORE_FIRST = Message("driven before the odometer's first reading")
AFTER_LAST = Message("driven after the odometer's last reading")
OTHER_DEVICE = Message("the tracker was changed")
OTHER_SOURCE = Message("measured by another source")
CALIBRATED = Message("the odometer's calibration")
EXCLUDED = Message("excluded as not driven")
BY_HAND = Message("adjusted by hand")
SETTLED = Message("settled by a dashboard reading")
TRACKER = Message("the tracker differs from the dashboard")
WHOLE_KM = Message("the odometer shows only whole km")
ROUNDING = Message("rounding")
REMAINDER = Message("other differences, with no single cause")

ALL = (
    BEFORE_FIRST,
    STALLED,
    JUMPED,
    DISAGREED,
    OTHER_UNIT,
    NOT_REPORTED,
    OTHER_DEVICE,
    AFTER_LAST,
    CALIBRATED,
    OTHER_SOURCE,
    EXCLUDED,
    SETTLED,
    BY_HAND,
    TRACKER,
    WHOLE_KM,
    REMAINDER,
    ROUNDING,
)
"""In the order in which a line lists them."""
_BY_ID = {reason.id: reason for reason in ALL}


def from_text(stored: str) -> str:
    """Give the message that a line has stored the id of. One that is not known stays plain text."""
    return _BY_ID.get(stored, stored)

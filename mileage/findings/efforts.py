"""How much of what is due a caller derives before it goes on."""

import math
from typing import NamedTuple

FEW = 50
"""A reader also derives the owners whose changes could wait, if there are no more than this many."""
OVERDUE_MS = 3_600_000
"""What has been due for this long has no worker to do it."""


class Effort(NamedTuple):
    seconds: float
    takes_what_can_wait: int | None
    """If there are no more than this many. None stands for any number."""
    leaves_to_workers_ms: int = 0
    """It passes over what has been due only this long, unless that is due `NOW`."""
    unhurried_seconds: float = math.inf
    """It stops after this long, if nothing is due `NOW` and it is not falling behind."""


GLANCE = Effort(1, FEW, OVERDUE_MS)
READER = Effort(math.inf, FEW, OVERDUE_MS)
WORKER = Effort(1, 0, unhurried_seconds=0.1)
BUSY_WORKER = Effort(0.05, 0)
"""While batches of points wait."""
ALL = Effort(math.inf, None)

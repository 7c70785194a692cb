"""When a target's next message is due. These rules do no I/O, and take the time as an argument."""

from typing import NamedTuple, Self

FEW = 5
"""A message gives this many findings in full. More are a digest."""

BURST = 10
"""A target that has had no message for an hour may get this many in a row."""
MESSAGE_COSTS_MS = 360_000
"""After those, it gets one this often. That makes at most 20 in any hour."""

FIRST_RETRY_MS = 5_000
LONGEST_RETRY_MS = 600_000


class Hold(NamedTuple):
    """How long a message waits for more findings."""

    quiet_ms: int
    """Until none has come for this long."""
    longest_ms: int


FOR_A_FEW = Hold(quiet_ms=15_000, longest_ms=40_000)
FOR_A_DIGEST = Hold(quiet_ms=90_000, longest_ms=300_000)
"""A feed is examined once a minute, so its finding comes in time to stand for a fleet's silences."""


class Standing(NamedTuple):
    """How things stand with one target. It is a row of `mileage_notify_target`."""

    turn: int = 0
    """Only who knows this random number may send."""
    turn_until_ms: int = 0
    """From then on, somebody else may take a turn."""
    waiting_since_ms: int = 0
    """When the first finding that it has not been told was seen. It is 0 if there is none."""
    newest_id: int = 0
    newest_ms: int = 0
    """The highest id among those findings, and when that was first seen."""
    failures: int = 0
    """In a row."""
    retry_ms: int = 0
    rested_ms: int = 0
    """When it may have a whole burst again."""

    def having_seen(self, newest_id: int, now_ms: int) -> Self:
        if self.waiting_since_ms and newest_id <= self.newest_id:
            return self
        return self._replace(waiting_since_ms=self.waiting_since_ms or now_ms, newest_id=newest_id, newest_ms=now_ms)

    def with_nothing_to_tell(self) -> "Standing":
        return Standing(rested_ms=self.rested_ms)

    def after_a_message(self, now_ms: int) -> "Standing":
        return Standing(rested_ms=max(self.rested_ms, now_ms) + MESSAGE_COSTS_MS)

    def after_a_failure(self, now_ms: int) -> Self:
        wait_ms = min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2**self.failures)
        return self._replace(failures=self.failures + 1, retry_ms=now_ms + wait_ms)

    def has_had_its_fill(self, now_ms: int) -> bool:
        return self.rested_ms - now_ms > (BURST - 1) * MESSAGE_COSTS_MS

    def waits_for_more(self, count: int, are_more_due: bool, now_ms: int) -> bool:
        """Whether `count` findings should wait. `are_more_due` says that some changes have not been examined yet."""
        hold = FOR_A_FEW if count <= FEW else FOR_A_DIGEST
        if now_ms - self.waiting_since_ms >= hold.longest_ms:
            return False
        return are_more_due or now_ms - self.newest_ms < hold.quiet_ms

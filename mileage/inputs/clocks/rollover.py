"""GPS counts weeks in ten bits, so an old receiver may date its fixes 1,024 weeks early."""

DAY_MS = 86_400_000
ROLLOVER_MS = 1024 * 7 * DAY_MS
WITHIN_MS = 31 * DAY_MS


def is_rollover(earlier_ms: int, later_ms: int) -> bool:
    """Whether two times that should be close are about 1,024 weeks apart."""
    return abs(later_ms - earlier_ms - ROLLOVER_MS) <= WITHIN_MS


def by_receipt(time_ms: int, received_ms: int) -> int:
    """A time that the rollover would put after its own receipt is simply an old one."""
    return time_ms + ROLLOVER_MS if -60_000 <= received_ms - time_ms - ROLLOVER_MS <= WITHIN_MS else time_ms

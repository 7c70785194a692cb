"""GPS counts weeks in ten bits, so an old receiver may date its fixes 1,024 weeks early."""

DAY_MS = 86_400_000
ROLLOVER_MS = 1024 * 7 * DAY_MS
WITHIN_MS = 31 * DAY_MS
_CLOCK_LEAD_MS = 60_000


def is_rollover(earlier_ms: int, later_ms: int) -> bool:
    """Say whether two times that should be close are about 1,024 weeks apart."""
    return abs(later_ms - earlier_ms - ROLLOVER_MS) <= WITHIN_MS


def by_receipt(time_ms: int, received_ms: int) -> int:
    """Give the time 1,024 weeks later if that puts it in the month before its receipt, and else as it is.

    A time that the rollover would put after its own receipt is simply an old one.
    """
    repaired_ms = time_ms + ROLLOVER_MS
    if -_CLOCK_LEAD_MS <= received_ms - repaired_ms <= WITHIN_MS:
        return repaired_ms
    return time_ms

"""How a day's kilometres were measured, and what is wrong with them."""

from enum import IntFlag

from msgspec import Struct

NOTABLE_MM = 1_000_000
"""A guess or a carry of a kilometre or less draws no flag."""
NAMED_FROM = 4
"""A cause is named if its doubt is at least one part in this many of the day's."""


class Parts(Struct, frozen=True, array_like=True, gc=False):
    """A distance, by how it was measured. The carried part was driven in a silence that began on an earlier day."""

    odometer_mm: int = 0
    gps_mm: int = 0
    guessed_mm: int = 0
    carried_mm: int = 0

    def __add__(self, other: "Parts") -> "Parts":
        return Parts(
            self.odometer_mm + other.odometer_mm,
            self.gps_mm + other.gps_mm,
            self.guessed_mm + other.guessed_mm,
            self.carried_mm + other.carried_mm,
        )

    @property
    def total_mm(self) -> int:
        return self.odometer_mm + self.gps_mm + self.guessed_mm + self.carried_mm

    def in_metres(self) -> tuple[int, int, int, int]:
        """The four parts, rounded so that they add up to the rounded total."""
        odometer, gps, guessed, carried = rounded([self.odometer_mm, self.gps_mm, self.guessed_mm, self.carried_mm])
        return odometer, gps, guessed, carried


def nearest_m(length_mm: int) -> int:
    """The length in whole metres. Half a metre is rounded up."""
    return (length_mm + 500) // 1000


def rounded(lengths_mm: list[int]) -> list[int]:
    """Metres, each within one of its length, whose sum is the rounded sum: three of 400 mm give 0, 1 and 0."""
    metres = []
    running_mm = 0
    given_m = 0
    for length_mm in lengths_mm:
        running_mm += length_mm
        running_m = nearest_m(running_mm)
        metres.append(running_m - given_m)
        given_m = running_m
    return metres


class Flag(IntFlag):
    """Stored in the day's row, so the values never change."""

    ODOMETER_JUMPED = 1
    ODOMETER_STALLED = 2
    ODOMETER_DISAGREES = 4
    ODOMETER_RESCALED = 8
    PARTLY_GUESSED = 16
    MUCH_GUESSED = 32
    CARRIED = 64
    POSITIONS_JUMPED = 128
    TOO_FEW_POINTS = 256
    LONG_SILENCE = 512
    ODOMETER_UNCONFIRMED = 1024
    TRANSPORTED = 2048
    SPEEDLESS = 4096
    SPARSE = 8192
    UNSEEN = 16384
    CELL_TOWERS = 32768
    SECOND_DEVICE = 65536
    LOST_SIGN = 131072
    ODOMETER_SHORT = 262144
    BILLED_TO_SEALED = 524288
    READING_DISAGREES = 1048576
    SPREAD = 2097152
    COARSE = 4194304
    GAP = 8388608
    UNTIMED_READING = 16777216
    CRAWLED = 33554432
    MIDNIGHT = 67108864
    UNSEEN_SETTLED = 134217728

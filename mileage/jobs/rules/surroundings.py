"""A box around a stop, by which most of a track is passed over without measuring any distance."""

import math

from msgspec import Struct

from mileage.distance.pieces import Piece
from mileage.jobs.rules.job import Stop

_E7_A_METRE = 90
"""Of latitude, rounded up."""
_HALF_A_TURN_E7 = 1_800_000_000


class Surroundings(Struct, frozen=True, gc=False):
    """The stop's centre, and how far the box reaches from it. It holds the radius with room to spare."""

    lat_e7: int
    lon_e7: int
    reach_north_e7: int
    reach_east_e7: int

    @classmethod
    def of(cls, stop: Stop) -> "Surroundings":
        """A way to the stop is measured at its middle, which is at most halfway to the pole."""
        lat_e7, lon_e7 = stop.position
        reach_north_e7 = 2 * stop.radius_m * _E7_A_METRE
        halfway_to_the_pole = math.radians((abs(lat_e7) / 1e7 + 90) / 2)
        return cls(lat_e7, lon_e7, reach_north_e7, math.ceil(reach_north_e7 / math.cos(halfway_to_the_pole)))

    def is_missed_by(self, piece: Piece) -> bool:
        """Whether both ends of the piece lie beyond one side of the box, so that no part of it can reach the stop."""
        if piece.start is None or piece.end is None:
            return False
        start_lat_e7, start_lon_e7 = piece.start
        end_lat_e7, end_lon_e7 = piece.end
        if _are_both_beyond(start_lat_e7 - self.lat_e7, end_lat_e7 - self.lat_e7, self.reach_north_e7):
            return True
        return _are_both_beyond(start_lon_e7 - self.lon_e7, end_lon_e7 - self.lon_e7, self.reach_east_e7)


def _are_both_beyond(first_e7: int, second_e7: int, reach_e7: int) -> bool:
    """Whether two offsets are beyond the reach on the same side. One of over half a turn leads round the globe."""
    if first_e7 > 0:
        return reach_e7 < first_e7 < _HALF_A_TURN_E7 and reach_e7 < second_e7 < _HALF_A_TURN_E7
    return reach_e7 < -first_e7 < _HALF_A_TURN_E7 and reach_e7 < -second_e7 < _HALF_A_TURN_E7

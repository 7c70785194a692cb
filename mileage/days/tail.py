"""A day's tail: the live points that came after its last chunk, in the order in which they arrived."""

from msgspec import Struct, field, msgpack

from mileage.core.point import Point, span_ms

_encode = msgpack.Encoder().encode
_decode = msgpack.Decoder(list[Point]).decode
_ARRAY_OF_ANY_LENGTH = b"\xdd"


class Tail(Struct, array_like=True, gc=False):
    """Earlier transactions' points stay packed, since most writes only add to them."""

    packed: bytes = b""
    """The MessagePack of each earlier point, one after the other."""
    packed_points: int = 0
    newest_ms: int = 0
    """The latest time of all its points."""
    new: list[Point] = field(default_factory=list)
    """The points that this transaction has added."""

    def __len__(self) -> int:
        return self.packed_points + len(self.new)

    def add(self, points: list[Point]) -> None:
        _, last_ms = span_ms(points)
        self.newest_ms = max(self.newest_ms, last_ms)
        self.new += points

    def points(self) -> list[Point]:
        if not self.packed_points:
            return self.new
        return _decode(_ARRAY_OF_ANY_LENGTH + self.packed_points.to_bytes(4) + self.packed) + self.new

    def pack_new(self) -> list[Point]:
        """Put the new points with the earlier ones, and return them."""
        new = self.new
        self.new = []
        self.packed += b"".join(map(_encode, new))
        self.packed_points += len(new)
        return new


def packed(points: list[Point]) -> Tail:
    """Return a tail of these points, none of which is new."""
    tail = Tail()
    tail.add(points)
    tail.pack_new()
    return tail


def older_than(points: list[Point], time_ms: int) -> int:
    """Return how many of the first points can be cut off, so that they are all before this time and before the rest.

    Points of 1, 2, 4, 3 and 6 s can be cut after two for any time from 3 to 4 s, and after four for a later one.
    """
    can_be_cut = 0
    latest_ms = 0
    for count, point in enumerate(points, 1):
        latest_ms = max(latest_ms, point.time_ms)
        if latest_ms >= time_ms:
            break
        earliest_of_rest_ms, _ = span_ms(points[count:])
        if latest_ms < earliest_of_rest_ms:
            can_be_cut = count
    return can_be_cut

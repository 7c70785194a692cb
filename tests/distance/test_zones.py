from shapely import Point, box

from mileage.distance.pieces import Piece
from mileage.distance.zone_runs import OUTSIDE
from mileage.distance.zones import Zones

ZONES = Zones({"county": box(0, 0, 4, 2), "town": box(1, 0, 2, 2)})


def position(lon, lat=1):
    return round(lat * 1e7), round(lon * 1e7)


def eastward(from_lon, to_lon, metres, placed=True):
    return Piece(0, 1, metres, start=position(from_lon), end=position(to_lon), placed=placed)


def shares(zones, pieces):
    """For each zone: its metres, and those of them that no positions along the way have placed."""
    found = {}
    for run in zones.runs([pieces])[0]:
        metres, unplaced_m = found.get(run.zone, (0, 0))
        found[run.zone] = metres + run.metres, unplaced_m + (0 if run.is_placed else run.metres)
    return found


def test_a_piece_is_split_at_each_border_and_the_smaller_zone_has_an_overlap():
    assert shares(ZONES, [eastward(0.5, 5.5, 1000)]) == {"town": (200, 0), "county": (500, 0), OUTSIDE: (300, 0)}


def test_metres_with_no_positions_along_the_way_are_counted_apart():
    pieces = [eastward(2.5, 3, 70), eastward(1.5, 2.5, 100, placed=False), eastward(3, 3.5, 1)]
    assert shares(ZONES, pieces) == {"town": (50, 50), "county": (121, 50)}


def test_a_piece_with_one_place_is_there_and_one_with_none_is_outside():
    pieces = [Piece(0, 1, 5, start=position(1.5)), Piece(0, 1, 7, end=position(3)), Piece(0, 1, 9)]
    assert shares(ZONES, pieces) == {"town": (5, 5), "county": (7, 7), OUTSIDE: (9, 9)}


def test_a_piece_across_the_180th_meridian_goes_to_the_side_it_ends_on():
    zones = Zones({"east": box(170, 0, 180, 2), "west": box(-180, 0, -170, 2)})
    assert shares(zones, [eastward(179, -179, 100), eastward(-179, 179, 7)]) == {"west": (100, 0), "east": (7, 0)}


def test_every_side_of_a_long_border_is_crossed():
    zones = Zones({"disc": Point(0, 0).buffer(1, quad_segs=25)})
    rim = [Point(0, 0).buffer(2, quad_segs=100).exterior.coords[index] for index in range(400)]
    spokes = [Piece(0, 1, 10, start=(0, 0), end=position(lon, lat), placed=True) for lon, lat in rim]
    assert shares(zones, spokes) == {"disc": (2000, 0), OUTSIDE: (2000, 0)}


def test_a_place_is_named_by_its_smallest_zone_and_then_by_the_first_name():
    assert ZONES.names_at([(1.5, 1), (2, 1), (3, 1), (9, 1), (None, None)]) == ["town", "town", "county", "", ""]
    assert Zones({"b": box(0, 0, 1, 1), "a": box(0, 0, 1, 1)}).names_at([(0.5, 0.5)]) == ["a"]

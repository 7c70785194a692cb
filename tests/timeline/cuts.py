"""Short ways to cut a timeline, in whole metres."""

import json

from tests.drives import KM_PER_DEGREE

EVER = ("2000-01-01", "2099-12-31")


def metres(rows, column="distance_km"):
    return sum(round(row[column] * 1000) for row in rows)


def between(office, vehicle, from_ms, until_ms, **options):
    return office.distance(vehicle, *map(office._store.calendar.show, (from_ms, until_ms)), **options)


def band(from_km, to_km, west=119, east=121):
    """A ring across the road of `tests.drives`."""
    south, north = (30 + km / KM_PER_DEGREE for km in (from_km, to_km))
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def geojson(**zones):
    """Each is a polygon's rings, or a whole geometry."""
    geometries = {
        name: {"type": "Polygon", "coordinates": it} if isinstance(it, list) else it for name, it in zones.items()
    }
    features = [{"type": "Feature", "properties": {"name": name}, "geometry": it} for name, it in geometries.items()]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()

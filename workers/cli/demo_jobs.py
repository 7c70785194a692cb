"""The demo's jobs."""

from collections import defaultdict, deque

from mileage.api.dispatch import Dispatch
from mileage.core.point import Point
from mileage.days.store import Store
from mileage.jobs.rules.answer import Row
from mileage.simulation.fleet import DEPOT, Fleet

VEHICLES = 2
POINTS = 1500


def dispatch(store: Store, fleet: Fleet) -> list[Row]:
    """Give two vehicles a job that began some hours ago, calls halfway along the track since, and ends at the depot."""
    tracks = defaultdict[str, deque[Point]](lambda: deque(maxlen=POINTS))
    jobs = Dispatch(store)
    for _, key, _, point in fleet.events(VEHICLES):
        tracks[key].append(point)
    for number, (key, track) in enumerate(sorted(tracks.items()), 1):
        halfway = track[len(track) // 2]
        stops = [
            {"name": "Shop", "lat": (halfway.lat_e7 or 0) / 1e7, "lon": (halfway.lon_e7 or 0) / 1e7},
            {"name": "Depot", "lat": DEPOT[0], "lon": DEPOT[1]},
        ]
        jobs.put(f"J-{number}", {"vehicle": key, "started_at": store.calendar.show(track[0].time_ms), "stops": stops})
    return jobs.find()

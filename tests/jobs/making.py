"""Jobs along the meridian of `tests.drives`, on 2 June 2026."""

from mileage.jobs import job_updates
from tests.drives import KM_PER_DEGREE


def stop(km, **more):
    return {"name": f"km {km}", "lat": 30 + km / KM_PER_DEGREE, "lon": 120} | more


def job(*stops, vehicle="van", start="12:00", **more):
    """A stop may be just its km."""
    stops = [each if isinstance(each, dict) else stop(each) for each in stops]
    return {"vehicle": vehicle, "started_at": f"2026-06-02T{start}", "stops": stops} | more


def clocks(answer, name):
    return [each[name] and each[name][11:19] for each in answer["stops"]]


def settled(store):
    job_updates.update_due(store, job_updates.ALL)

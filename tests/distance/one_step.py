"""One step due north from noon, taken from a state that the test sets up."""

from mileage.distance import moving
from mileage.distance.gps_state import GpsState
from mileage.distance.steps import speeds_kmh
from tests.distance.measure import RULES
from tests.drives import point


def moved(seconds, chord_m, first=None, second=None, **state):
    last, fix = point(0, 0, first), point(seconds, chord_m / 1000, second)
    gps = GpsState(**{"last": last, "trusted": last, **state})
    moving.move(gps, last, fix, chord_m, seconds, speeds_kmh(last, fix, RULES), RULES)
    return gps

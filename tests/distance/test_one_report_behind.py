"""An odometer that is sent one report late, on errands of a few km with a fix every 30 s."""

import pytest

from tests.distance.measure import estimate
from tests.drives import point


def errands(steps_km, last_speed_kmh):
    """Six of them. The odometer catches up at each stop, where the first report may still have a speed."""
    points = []
    seconds = 0
    km = 0
    for _ in range(6):
        points.append(point(seconds, km, 0, 1000 + km))
        for step_km in steps_km:
            seconds += 30
            points.append(point(seconds, km + step_km, 120 * step_km, 1000 + km))
            km += step_km
        points.append(point(seconds + 22, km, last_speed_kmh, 1000 + km))
        points.append(point(seconds + 30, km, 0, 1000 + km))
        seconds += 3030
    return points


@pytest.mark.parametrize("last_speed_kmh", [0, 20])
@pytest.mark.parametrize(
    "steps_km",
    [[0.15, 0.4, 0.5, 0.4, 0.5, 0.3], [0.1, 0.3, 0.4, 0.4, 0.5, 0.5, 0.4, 0.3], [0.1, 0.2, 0.4, 0.5, 0.4, 0.3]],
)
def test_it_is_not_taken_for_one_that_counts_wrongly(steps_km, last_speed_kmh):
    assert estimate(errands(steps_km, last_speed_kmh)).distance_m == pytest.approx(6000 * sum(steps_km), rel=0.01)

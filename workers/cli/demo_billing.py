"""The demo's customers, and a month that is closed."""

from datetime import timedelta

from mileage.api.database import using
from mileage.billing.months import Month
from mileage.core import clock
from mileage.core.point import Arrival, Point
from mileage.days.record import record
from mileage.days.store import Store
from mileage.simulation.fleet import Fleet

INTERVAL_S = 120
FIRST = "Demo Logistics"
SECOND = "演示租赁"


def close_a_month(store: Store, live: Fleet) -> Month:
    """Have two more vehicles drive from the start of last month until today, rent them out, and close that month.

    One vehicle's first day arrives after the close, so that the next draft has an adjustment.
    """
    calendar = store.calendar
    office = using(store, "demo")
    month = Month.of(clock.today(calendar.zone)).plus(-1)
    from_ms = calendar.midnight_ms(month.first)
    until_ms = calendar.midnight_ms(clock.today(calendar.zone))
    rentals = Fleet(2, calendar, from_ms, (until_ms - from_ms) // 1000, INTERVAL_S, seed=1)
    tracks = dict[str, list[Point]]()
    for _, key, _, point in rentals.events():
        tracks.setdefault(f"rental-{key[-1]}", []).append(point)
    handover = f"{month.first + timedelta(14)}T10:30"
    office.billing.set_plan("Standard", included_km=10_000, per_km="0.35", currency="CNY")
    office.billing.set_customer(SECOND, language="zh")
    office.billing.assign("rental-1", FIRST, month.first, plan="Standard")
    office.billing.assign("rental-2", FIRST, month.first, handover, plan="Standard")
    office.billing.assign("rental-2", SECOND, handover, plan="Standard")
    for vehicle in live.vehicles:
        office.billing.assign(vehicle.identity[0], SECOND, month.plus(1).first, plan="Standard")
    late = [point for point in tracks["rental-1"] if point.time_ms < from_ms + 86_400_000]
    tracks["rental-1"] = tracks["rental-1"][len(late) :]
    record(store, [Arrival("file", key, "", points) for key, points in tracks.items()])
    office.billing.close(str(month), force=True)
    record(store, [Arrival("file", "rental-1", "", late)])
    return month

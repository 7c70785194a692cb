"""A June with five findings, for the tests of the commands, the routes and the pages."""

from tests.drives import at, drive, point, put, sound

CUSTOMER = "<b>Acme</b>"
START = at("2026-06-02T08:00")


def enter_june(store, office):
    """Acme pays 0.50 EUR a km. Gives the findings' ids, by vehicle and kind.

    van  reading     30 km counted, 130 on the dashboard   100 km  50.00
    bus  reading     30 km counted, 70 on the dashboard     40 km  20.00
    cab  sources     30 km in the file, 50 in the app       20 km  10.00
    car  unassigned  nobody has ever had it                 30 km
    car  silent      since then, which holds up no close
    """
    office.billing.set_plan("Basic", per_km="0.50", currency="EUR")
    for vehicle in ("van", "bus", "cab", "car"):
        put(store, drive(30, START, 0, sound, 60), vehicle, "file")
    for vehicle in ("van", "bus", "cab"):
        office.billing.assign(vehicle, CUSTOMER, "2026-06-02", "2026-06-03", plan="Basic")
    for vehicle, km in (("van", 1130), ("bus", 1070)):
        office.add_reading(vehicle, 1000, at="2026-06-02T08:00")
        office.add_reading(vehicle, km, at="2026-06-02T12:00")
    put(store, [point(36 * km, km, 100, sound(km), start=START) for km in range(51)], "cab", "app")
    return {(row["vehicle"], row["kind"]): row["id"] for row in office.billing.findings()}

"""Cuts of the timeline on MySQL, once upkeep has run: a month's trips and a month by zone, for fleets of two sizes.

With `--year`, it times `distance` over a day and over a year instead.
"""

import argparse
import statistics
import time
from contextlib import nullcontext
from datetime import date, timedelta

from benchmarks import month
from benchmarks.harness import save, servers
from benchmarks.month import Fleet
from mileage.api.database import using
from mileage.core.point import Arrival, Point, make_point
from mileage.days.record import record
from mileage.days.store import Store, open_store
from mileage.days.upkeep import compact
from mileage.timeline import profile_upkeep
from scripts.stack import new_database, settings_from

FIRST = date(2026, 1, 1)


def day_of(store: Store, route: int, day: int, points: int, every_s: int) -> list[Point]:
    """Round a ring at 60 km/h, and on by 5 km overnight."""
    start_ms = store.calendar.midnight_ms(FIRST + timedelta(day)) + 600_000
    found = []
    for step in range(points):
        km = day * ((points - 1) * every_s / 60 + 5) + step * every_s / 60
        found.append(make_point(start_ms + step * every_s * 1000, *month.place_on_ring(route, km), 60, 1000 + km))
    return found


def fill(store: Store, routes: int, days: int, points: int, every_s: int) -> None:
    """Store the days, compact them, and make their profiles."""
    for route in range(routes):
        for first in range(0, days, 10):
            track = [
                each
                for day in range(first, min(days, first + 10))
                for each in day_of(store, route, day, points, every_s)
            ]
            record(store, [Arrival("file", f"V{route}", "", track)])
    while compact(store, int(time.time()), timedelta(0)) or profile_upkeep.refresh(store, int(time.time())):
        pass


def one_vehicle(url: str) -> dict[str, float]:
    fill(store := open_store(settings_from({"MILEAGE_DATABASE_URL": url})), 1, 366, 2880, 10)
    periods = {"day": ("2026-07-01T04:00", "2026-07-02T04:00"), "year": ("2026-01-01T04:00", "2027-01-01T04:00")}
    periods |= {f"{name}_from_midnight": (start[:10], until[:10]) for name, (start, until) in periods.items()}
    took_ms: dict[str, list[float]] = {name: [] for name in periods}
    for _ in range(15):
        for name, period in periods.items():
            began = time.perf_counter()
            using(store).distance("V0", *period)
            took_ms[name].append((time.perf_counter() - began) * 1000)
    return {f"{name}_ms": round(statistics.median(some), 1) for name, some in took_ms.items()}


def of_fleet(fleet: Fleet, sizes: list[int], points: int) -> dict[str, object]:
    upkeep_s = fleet.fill(points)
    results: dict[str, object] = {
        "upkeep_days_per_s": round(month.ROUTES * month.DAYS / upkeep_s),
        "track_bytes_a_day": fleet.bytes_a_day("mileage_track"),
        "profile_bytes_a_day": fleet.bytes_a_day("mileage_profile"),
    }
    for vehicles in sizes:
        fleet.grow_to(vehicles)
        trips = fleet.call("trips", month.FIRST, month.LAST)
        by_zone = fleet.call("report", month.FIRST, month.LAST, by="zone")
        assert trips.distance_km == by_zone.distance_km
        results[f"{vehicles} vehicles"] = {
            "trips": trips.rows,
            "trips_ms_a_vehicle": round(1000 * trips.seconds / vehicles, 1),
            "by_zone_ms_a_vehicle": round(1000 * by_zone.seconds / vehicles, 1),
            "by_zone_mb": by_zone.megabytes,
        }
    return results


def main(vehicles: list[int], points: int, against: str | None, sqlite: bool, year: bool) -> None:
    results = dict[str, object]()
    if year:
        with servers() as services:
            print(distance := one_vehicle(new_database(services)))
        save("timeline-year", distance)
        return
    with nullcontext() if sqlite else servers() as mysql, month.codes(against) as codes:
        for name, code in codes.items():
            sizes = sorted(vehicles) if name == "today" else [min(vehicles)]
            with month.new_fleet(code, new_database(mysql) if mysql else None) as fleet:
                results[name] = of_fleet(fleet, sizes, points)
            print(name, results[name], flush=True)
    save("timeline", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, nargs="+", default=[30, 300], help=f"in multiples of {month.ROUTES}")
    parser.add_argument("--points", type=int, default=720, help="a day")
    parser.add_argument("--against", metavar="COMMIT", help="or a checkout's folder: measure its smallest fleet too")
    parser.add_argument("--sqlite", action="store_true", help="in place of MySQL")
    parser.add_argument("--year", action="store_true")
    main(**vars(parser.parse_args()))

"""Closing two months in a row on MySQL, while the whole fleet's live points go on being stored.

With `--compare-zones`, it closes one month twice instead, with nothing live: without prices by zone, and with them.
"""

import argparse
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from benchmarks import month
from benchmarks.harness import percentile, run, save, servers
from benchmarks.month import Fleet
from benchmarks.timeline import day_of, fill
from mileage.api.database import using
from mileage.changes import sequencer
from mileage.core.point import Arrival, make_point
from mileage.days.day_table import SHOWN
from mileage.days.record import record
from mileage.days.store import Store, open_store
from mileage.db.database import execute, transaction
from scripts.stack import ROOT, new_database, settings_from

ROUTES, DAYS, VEHICLES_EACH, BATCH, LIVE_PER_S = 100, 62, 10, 500, 1000
HANDED_OVER, LATE = 20, 100
"""One vehicle in so many changes hands in mid-drive each month, and one in so many gets late points."""


def prepare(store: Store, vehicles: int, points: int, by_zone: int, folder: Path) -> list[str]:
    using(store).load_zones(month.zones())
    fill(store, ROUTES, DAYS, points, 60)
    month.copy_vehicles(store.engine, range(1, vehicles // ROUTES))
    keys = [f"V{route}" + f"-{copy}" * bool(copy) for copy in range(vehicles // ROUTES) for route in range(ROUTES)]
    sequencer.catch_up(store)
    billing, rows = using(store).billing, ["vehicle,customer,from,until,plan"]
    billing.set_plan("plain", included_km=3000, per_km="0.35", currency="CNY", tiers={2000: "0.3"})
    billing.set_plan("pool", included_km=3000, per_km="0.35", currency="CNY", pooled=True)
    billing.set_plan("zones", included_km=3000, per_km="0.35", currency="CNY", zones={"z45": "0.5"})
    for number, key in enumerate(keys):
        customer, other = number // VEHICLES_EACH, (number // VEHICLES_EACH + 2) % (vehicles // VEHICLES_EACH)
        plan = "zones" if number < by_zone else ("plain", "pool")[customer % 2]
        times = ["2026-01-01", *["2026-01-12T01:00:30", "2026-02-17T01:00:30"] * (number % HANDED_OVER == 0), ""]
        rows += [f"{key},C{(customer, other)[n % 2]},{times[n]},{times[n + 1]},{plan}" for n in range(len(times) - 1)]
    (folder / "assignments.csv").write_text("\n".join(rows))
    began = time.monotonic()
    billing.load_assignments(folder / "assignments.csv")
    print(f"Loaded {len(rows) - 1:,} assignments in {time.monotonic() - began:.1f} s", flush=True)
    return keys


def between_closes(store: Store, keys: list[str], points: int) -> None:
    """The feed gets every day since the month's end, as it would have, so each vehicle's January is measured again."""
    with transaction(store.engine) as connection:
        columns, rest = ", ".join(SHOWN), "at_ms, since_revision, since_ms, folds"
        sql = f"INSERT INTO mileage_change ({columns}, {rest}) SELECT {columns}, 0, 0, 0, 0 FROM mileage_day"
        execute(connection, sql + " WHERE stat_date BETWEEN ? AND ?", "2026-02-01", "2026-03-03")
    for number in range(0, len(keys), LATE):
        record(store, [Arrival("file", keys[number], "", day_of(store, number % ROUTES, -1, points, 60))])


@contextmanager
def traffic(store: Store, keys: list[str], waits_s: list[float]) -> Iterator[None]:
    """Each vehicle reports in turn, through the transaction that the workers use."""
    stopping = threading.Event()

    def send() -> None:
        while not stopping.wait(max(0, BATCH / LIVE_PER_S - sum(waits_s[-1:]))):
            start, began = len(waits_s) * BATCH % len(keys), time.monotonic()
            point = make_point(int(time.time() * 1000), 30.3, 120.3, 0, None)
            record(store, [Arrival("file", key, "", [point]) for key in keys[start : start + BATCH]])
            waits_s.append(time.monotonic() - began)

    (thread := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def measure(url: str, vehicles: int, points: int, by_zone: int) -> dict[str, object]:
    store, results = open_store(settings_from({"MILEAGE_DATABASE_URL": url})), dict[str, object]()
    with tempfile.TemporaryDirectory() as folder:
        keys = prepare(store, vehicles, points, by_zone, Path(folder))
        with traffic(store, keys, waits_s := list[float]()):
            while len(waits_s) < 2 * len(keys) // BATCH:
                time.sleep(1)
        results["write_s_with_no_close"] = {"p50": percentile(waits_s[len(waits_s) // 2 :], 0.5)}
        for closed in ("2026-01", "2026-02"):
            with traffic(store, keys, waits_s := []):
                took_s, megabytes = run(ROOT, folder, "close", closed, "--force", MILEAGE_DATABASE_URL=url)
            issued = using(store).billing.statements(closed)
            results[closed] = {
                "s": round(took_s, 1),
                "mb": megabytes,
                "statements": len(issued),
                "adjustments": sum(line["kind"] == "adjustment" for each in issued for line in each["lines"]),
                "live_points_per_s": round(len(waits_s) * BATCH / took_s),
                "write_s": {"p50": percentile(waits_s, 0.5), "max": percentile(waits_s, 1)},
            }
            print(closed, results[closed], flush=True)
            if closed == "2026-01":
                between_closes(store, keys, points)
    return results


def close_once(fleet: Fleet, vehicles: int, points: int, zones: dict[str, str] | None) -> float:
    """The milliseconds that a close takes for each vehicle. All have one plan, with these prices by zone."""
    fleet.fill(points)
    fleet.grow_to(vehicles)
    fleet.call("billing.set_plan", "plan", included_km=3000, per_km="0.35", currency="CNY", zones=zones)
    rows = ["vehicle,customer,from,until,plan"]
    for number, key in enumerate(fleet.vehicles):
        customer = f"C{number // VEHICLES_EACH}"
        if number % HANDED_OVER:
            rows.append(f"{key},{customer},{month.FIRST},,plan")
        else:
            rows.append(f"{key},{customer},{month.FIRST},2026-01-12T07:20:10,plan")
            rows.append(f"{key},next,2026-01-12T07:20:10,,plan")
    assignments = fleet.folder / "assignments.csv"
    assignments.write_text("\n".join(rows))
    fleet.call("billing.load_assignments", str(assignments))
    return round(1000 * fleet.call("billing.close", month.MONTH, force=True).seconds / vehicles, 1)


def compare_zones(vehicles: int, points: int, against: str | None, sqlite: bool) -> dict[str, float]:
    results = {}
    with nullcontext() if sqlite else servers() as mysql, month.codes(against) as codes:
        for name, code in codes.items():
            for kind, zones in (("plain", None), ("by_zone", {"z45": "0.5"})):
                with month.new_fleet(code, new_database(mysql) if mysql else None) as fleet:
                    results[f"{name}_{kind}_ms_a_vehicle"] = close_once(fleet, vehicles, points, zones)
                print(results, flush=True)
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, default=10_000, help=f"a multiple of {ROUTES}")
    parser.add_argument("--points", type=int, default=120, help="a day")
    parser.add_argument("--by-zone", type=int, default=0, help="how many vehicles have a price by zone")
    parser.add_argument("--compare-zones", action="store_true")
    parser.add_argument("--against", metavar="COMMIT", help="or a checkout's folder, with --compare-zones")
    parser.add_argument("--sqlite", action="store_true", help="in place of MySQL, with --compare-zones")
    options = parser.parse_args()
    if options.compare_zones:
        save("closing-zones", compare_zones(options.vehicles, options.points, options.against, options.sqlite))
    else:
        with servers() as services:
            save("closing", measure(new_database(services), options.vehicles, options.points, options.by_zone))

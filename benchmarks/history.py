"""What a live write costs with three years of days in the tables, against the same write with none.

Two databases on one MySQL and one Redis get the same batches through `mileage.days.record`, in turns. Each van reports
every 10 s by a simulated clock, and a tenth of the points are a minute late. In mid-stream a file brings a settling
reading for every van, and an hour later the vans whose trackers are bound swap them.
"""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from benchmarks import aged_fleet
from benchmarks.aged_fleet import AgedFleet, Van
from benchmarks.harness import save, servers
from mileage.changes import sequencer
from mileage.core import clock
from mileage.core.identity import JT808
from mileage.core.point import Arrival
from mileage.days.record import record
from mileage.days.store import open_store
from scripts.services import Services
from scripts.stack import new_database, settings_from

INTERVAL_MS = 10_000
LATE_ROUNDS = 6
LATE_ONE_IN = 10
FIRST_ROUNDS = 12
"""A day's first points, which also measure the stretch from the day before."""
ROUNDS_BEFORE = 60
ROUNDS_AFTER_READINGS = 366
"""A little over an hour."""
ROUNDS_AFTER_HANDOVERS = 30
ROUNDS_PER_NUMBERING = 30

NONE, AGED = "none", "aged"


class Cost(NamedTuple):
    wall_s: float
    our_cpu_s: float
    mysql_cpu_s: float


class Group(NamedTuple):
    """The vans of one batch."""

    name: str
    vans: list[Van]
    are_bound: bool


class Turns:
    """Does each piece of work on both fleets, which go first in turn, and keeps what it cost."""

    def __init__(self, services: Services, fleets: dict[str, AgedFleet]) -> None:
        self._mysql = psutil.Process(services.mysql.pid())
        self._fleets = fleets
        self._costs = defaultdict[str, dict[str, list[Cost]]](lambda: {name: [] for name in fleets})
        self._vehicles = dict[str, int]()

    def take(self, what: str, vehicles: int, work: Callable[[AgedFleet], object]) -> None:
        self._vehicles[what] = vehicles
        costs = self._costs[what]
        for name in sorted(self._fleets, reverse=len(costs[NONE]) % 2 == 1):
            before = self._spent()
            work(self._fleets[name])
            costs[name].append(Cost._make(now - then for now, then in zip(self._spent(), before, strict=True)))

    def results(self) -> dict[str, dict[str, Any]]:
        return {what: _summary(costs, self._vehicles[what]) for what, costs in self._costs.items()}

    def _spent(self) -> Cost:
        mysql = self._mysql.cpu_times()
        return Cost(time.perf_counter(), time.process_time(), mysql.user + mysql.system)


def _summary(costs: dict[str, list[Cost]], vehicles: int) -> dict[str, Any]:
    """Milliseconds for one vehicle in one round. The mean has the rare dear rounds in it, and the median round not."""
    rounds = len(costs[NONE])
    totals = {name: Cost._make(map(sum, zip(*of_rounds, strict=True))) for name, of_rounds in costs.items()}
    summary: dict[str, Any] = {"rounds": rounds, "vehicles": vehicles}
    for name, total in totals.items():
        summary[name] = {
            "wall_ms": round(1000 * total.wall_s / rounds / vehicles, 3),
            "our_cpu_ms": round(1000 * total.our_cpu_s / rounds / vehicles, 3),
            "mysql_cpu_ms": round(1000 * total.mysql_cpu_s / rounds / vehicles, 3),
            "total_s": round(total.wall_s, 1),
        }
    cpu_s = {name: total.our_cpu_s + total.mysql_cpu_s for name, total in totals.items()}
    ratios = [aged.wall_s / none.wall_s for aged, none in zip(costs[AGED], costs[NONE], strict=True)]
    summary["wall_ratio"] = round(totals[AGED].wall_s / totals[NONE].wall_s, 2)
    summary["cpu_ratio"] = round(cpu_s[AGED] / cpu_s[NONE], 2)
    summary["median_round_ratio"] = round(statistics.median(ratios), 2)
    return summary


class Stream:
    """Today's traffic. Its clock stands just after the last round."""

    def __init__(self, turns: Turns, groups: list[Group], start_ms: int) -> None:
        self._turns = turns
        self._groups = groups
        self._start_ms = start_ms
        self._round = 0

    @property
    def driven_ms(self) -> int:
        return self._round * INTERVAL_MS + INTERVAL_MS // 2

    def now_s(self) -> float:
        return (self._start_ms + self.driven_ms) / 1000

    def run(self, phase: str, rounds: int) -> None:
        for _ in range(rounds):
            self._round += 1
            for group in self._groups:
                self._turns.take(f"{phase}, {group.name}", len(group.vans), partial(self._write, group))
            if self._round % ROUNDS_PER_NUMBERING == 0:
                vehicles = sum(len(group.vans) for group in self._groups)
                self._turns.take("numbering", vehicles, lambda fleet: sequencer.catch_up(fleet.store))

    def _write(self, group: Group, fleet: AgedFleet) -> None:
        on_time = fleet.point(self._round * INTERVAL_MS)
        late_round = self._round - LATE_ROUNDS
        late = fleet.point(late_round * INTERVAL_MS)
        arrivals = []
        for number, van in enumerate(group.vans):
            points = [] if (number + self._round) % LATE_ONE_IN == 0 else [on_time]
            if late_round > 0 and (number + late_round) % LATE_ONE_IN == 0:
                points.append(late)
            if points:
                arrivals.append(Arrival(JT808, van.key(group.are_bound), van.phone, points))
        record(fleet.store, arrivals)


def load_readings(group: Group, driven_ms: int, fleet: AgedFleet) -> None:
    km, taken = fleet.reading(driven_ms)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "readings.csv")
        file.write_text("vehicle,time,km\n" + "".join(f"{van.vin},{taken},{km}\n" for van in group.vans))
        fleet.office.load_readings(file, settle=True)


def new_fleet(services: Services, days: int, redis_database: int) -> AgedFleet:
    variables = {
        "MILEAGE_DATABASE_URL": new_database(services),
        "REDIS_DATABASE": str(redis_database),
        "MILEAGE_SPEED_MAP": "false",
    }
    store = open_store(settings_from(services.settings() | variables))
    return AgedFleet(store, clock.today(store.calendar.zone), days)


def measure(services: Services, stored: int, live: int, pairs: int, days: int) -> dict[str, dict[str, Any]]:
    fleets = {NONE: new_fleet(services, 0, redis_database=10), AGED: new_fleet(services, days, redis_database=12)}
    began = time.monotonic()
    for fleet in fleets.values():
        fleet.fill(stored, pairs)
    print(f"Filled the tables in {time.monotonic() - began:.0f} s", flush=True)

    plain = Group("by VIN", [aged_fleet.plain_van(copy) for copy in range(live)], are_bound=False)
    bound = Group("by phone", [van for copy in range(pairs) for van in aged_fleet.pair(copy)], are_bound=True)
    turns = Turns(services, fleets)
    stream = Stream(turns, [plain, bound], fleets[NONE].start_ms())
    with clock.using(stream.now_s):
        stream.run("a day's first points", FIRST_ROUNDS)
        stream.run("before the readings", ROUNDS_BEFORE)
        for group in (plain, bound):
            turns.take(f"the file, {group.name}", len(group.vans), partial(load_readings, group, stream.driven_ms))
        stream.run("the hour after the readings", ROUNDS_AFTER_READINGS)
        turns.take("a handover", len(bound.vans), lambda fleet: fleet.swap_trackers(range(pairs), clock.now_ms()))
        stream.run("after the handovers", ROUNDS_AFTER_HANDOVERS)
    return turns.results()


def show(results: dict[str, dict[str, Any]]) -> None:
    print("Milliseconds for one vehicle: wall, our CPU and MySQL's. Ratios: wall, CPU, and wall in the median round.")
    print(f"{'':40}{'no history':>24}{'with history':>24}{'ratios':>21}")
    for what, result in results.items():
        times = [result[name][kind] for name in (NONE, AGED) for kind in ("wall_ms", "our_cpu_ms", "mysql_cpu_ms")]
        ratios = [result[kind] for kind in ("wall_ratio", "cpu_ratio", "median_round_ratio")]
        print(f"{what:40}" + "".join(f"{each:8.3f}" for each in times) + "".join(f"{each:7.2f}" for each in ratios))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=1000, help="vans in the tables that report under their VINs")
    parser.add_argument("--live", type=int, default=250, help="how many of them report today")
    parser.add_argument("--pairs", type=int, default=15, help="further pairs of vans, with bound trackers")
    parser.add_argument("--days", type=int, default=1095, help="of history")
    options = parser.parse_args()
    if not (options.stored > 1 and 0 < options.live <= options.stored and 0 < options.pairs <= options.stored):
        parser.error("--live and --pairs must lie between 1 and --stored, which must be at least 2")
    with servers() as started:
        found = measure(started, options.stored, options.live, options.pairs, options.days)
    show(found)
    save("history", vars(options) | {"results": found})

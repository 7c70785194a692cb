"""`mileage import` into a new SQLite database: speed and memory in three row orders, and undoing it.

Files given as arguments are imported too, and their bytes a point measured once compacted.
"""

import argparse
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.commands import Cost, cost_of, median_of
from benchmarks.harness import releases, save
from benchmarks.live import event
from scripts.stack import ROOT

START_S = 1_780_358_400
STEP_S = 10
POINTS_EACH = 2000
ORDERS = "by time", "by vehicle", "newest first"


def lines(vehicles: int, order: str) -> Iterator[str]:
    """Give a plain file's lines, with `POINTS_EACH` rows for each vehicle."""
    times_s = [START_S + STEP_S * step for step in range(POINTS_EACH)]
    if order == "newest first":
        times_s.reverse()
    written = {time_s: datetime.fromtimestamp(time_s, UTC).isoformat() for time_s in times_s}
    rows: Iterator[tuple[int, int]] = product(range(vehicles), times_s)
    if order != "by vehicle":
        rows = ((number, time_s) for time_s in times_s for number in range(vehicles))

    yield "vehicle,time,lat,lon,speed_kmh,odometer_km\n"
    for number, time_s in rows:
        _, vehicle, _, point = event(number, time_s * 1000)
        measurements = ",".join(map(str, point.measurements().values()))
        yield f"{vehicle},{written[time_s]},{measurements}\n"


def import_afresh(code: Path, folder: str, file: str) -> Cost:
    for database in Path(folder).glob("mileage.db*"):
        database.unlink()
    return cost_of(code, folder, "import", file)


def measure(codes: dict[str, Path], vehicles: int, order: str, runs: int) -> dict[str, Any]:
    """The releases take turns. Today's code goes last, and its last import is undone."""
    costs: dict[str, list[Cost]] = {name: [] for name in reversed(codes)}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "small.csv").write_text("".join(lines(1, order)))
        with Path(folder, "a.csv").open("w") as file:
            file.writelines(lines(vehicles, order))
        for code in codes.values():
            import_afresh(code, folder, "small.csv")
        for _ in range(runs):
            for name in costs:
                costs[name].append(import_afresh(codes[name], folder, "a.csv"))
        undo = cost_of(ROOT, folder, "undo", "--import", 1)

    points = vehicles * POINTS_EACH
    medians = {name: median_of(some) for name, some in costs.items()}
    return {
        "order": order,
        "points_per_s": {name: round(points / median.seconds) for name, median in medians.items()},
        "cpu_seconds": {name: round(median.cpu_seconds, 2) for name, median in medians.items()},
        "mb": {name: median.megabytes for name, median in medians.items()},
        "undo_seconds": round(undo.seconds, 1),
        "undo_mb": undo.megabytes,
    }


def measure_real(files: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        cost = cost_of(ROOT, folder, "import", *map(os.path.abspath, files))
        cost_of(ROOT, folder, "upkeep")
        query = "SELECT SUM(points), (SELECT SUM(LENGTH(data)) FROM mileage_track) FROM mileage_day"
        with closing(sqlite3.connect(Path(folder, "mileage.db"))) as database:
            points, size = database.execute(query).fetchone()
    return {"rows": points, "points_per_s": round(points / cost.seconds), "bytes_a_point": round(size / points, 1)}


def main(real_files: list[str], against: str | None, runs: int, vehicles: int) -> None:
    results = []
    with releases(against) as codes:
        for order in ORDERS:
            results.append(measure(codes, vehicles, order, runs))
            print(results[-1], flush=True)
    if real_files:
        results.append(measure_real(real_files))
        print(results[-1])
    save("importing", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real_files", nargs="*")
    parser.add_argument("--against", metavar="COMMIT", help="measure that commit too")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--vehicles", type=int, default=1000, help=f"each has {POINTS_EACH:,} rows")
    main(**vars(parser.parse_args()))

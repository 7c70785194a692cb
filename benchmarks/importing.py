"""`mileage import` into SQLite: speed and memory in three row orders, and undoing it.

Files given as arguments are imported too, and their bytes a point measured once compacted.
"""

import argparse
import os
import sqlite3
import statistics
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.harness import releases, run, save
from benchmarks.live import event
from scripts.stack import ROOT

START_S, VEHICLES, POINTS_EACH = 1_780_358_400, 1000, 2000


def lines(vehicles: int, order: str) -> Iterator[str]:
    steps = range(POINTS_EACH)[:: -1 if order == "newest first" else 1]
    pairs = (
        product(range(vehicles), steps) if order == "by vehicle" else ((v, s) for s in steps for v in range(vehicles))
    )
    times = [datetime.fromtimestamp(START_S + 10 * step, UTC).isoformat() for step in range(POINTS_EACH)]
    yield "vehicle,time,lat,lon,speed_kmh,odometer_km\n"
    for number, step in pairs:
        _, vehicle, _, point = event(number, (START_S + 10 * step) * 1000)
        yield f"{vehicle},{times[step]},{','.join(map(str, point.measurements().values()))}\n"


def measure(codes: dict[str, Path], order: str, runs: int) -> dict[str, Any]:
    """The releases take turns. Today's code goes last, and its last import is undone."""
    times: dict[str, list[float]] = {name: [] for name in reversed(codes)}
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "a.csv").open("w") as file:
            file.writelines(lines(VEHICLES, order))
        for _, name in product(range(runs), times):
            for database in Path(folder).glob("mileage.db*"):
                database.unlink()
            seconds, megabytes = run(codes[name], folder, "import", "a.csv")
            times[name].append(seconds)
        undo_seconds, undo_megabytes = run(ROOT, folder, "undo", "--import", 1)
    speeds = {name: round(VEHICLES * POINTS_EACH / statistics.median(some)) for name, some in times.items()}
    undo = {"undo_seconds": round(undo_seconds, 1), "undo_mb": undo_megabytes}
    return {"order": order, "points_per_s": speeds, "mb": megabytes, **undo}


def main(real_files: list[str], against: str | None, runs: int) -> None:
    results = []
    with releases(against) as codes:
        for order in ("by time", "by vehicle", "newest first"):
            results.append(measure(codes, order, runs))
            print(results[-1], flush=True)
    if real_files:
        with tempfile.TemporaryDirectory() as folder:
            seconds, _ = run(ROOT, folder, "import", *map(os.path.abspath, real_files))
            run(ROOT, folder, "upkeep")
            query = "SELECT SUM(points), (SELECT SUM(LENGTH(data)) FROM mileage_track) FROM mileage_day"
            points, size = sqlite3.connect(Path(folder, "mileage.db")).execute(query).fetchone()
        results.append(
            {"rows": points, "points_per_s": round(points / seconds), "bytes_a_point": round(size / points, 1)}
        )
        print(results[-1])
    save("importing", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real_files", nargs="*")
    parser.add_argument("--against", metavar="COMMIT", help="measure that commit too")
    parser.add_argument("--runs", type=int, default=3)
    main(**vars(parser.parse_args()))

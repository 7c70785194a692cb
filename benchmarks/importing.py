"""`mileage import` into SQLite: speed and memory at two sizes, in three row orders, and undoing it.

Files given as arguments are imported too, and their bytes a point measured once compacted.
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from benchmarks.harness import save
from benchmarks.live import event
from scripts.stack import clean_environment

START_S, POINTS_EACH = 1_780_358_400, 2000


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


def run(folder: str, *arguments: object) -> tuple[float, int]:
    """Seconds, start-up included, and peak megabytes."""
    began, command = time.monotonic(), [sys.executable, "-m", "workers", *map(str, arguments)]
    process = subprocess.Popen(
        command, cwd=folder, env=clean_environment(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{arguments} failed"
    return time.monotonic() - began, usage.ru_maxrss >> 10


def main(real_files: list[str]) -> None:
    results = []
    for order, vehicles in product(("by time", "by vehicle", "newest first"), (100, 1000)):
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, "a.csv").open("w") as file:
                file.writelines(lines(vehicles, order))
            (seconds, megabytes), rows = run(folder, "import", "a.csv"), vehicles * POINTS_EACH
            undo_seconds, undo_megabytes = run(folder, "undo", "--import", 1)
        results.append({"order": order, "rows": rows, "points_per_s": round(rows / seconds), "mb": megabytes})
        results[-1] |= {"seconds": round(seconds, 1), "undo_seconds": round(undo_seconds, 1), "undo_mb": undo_megabytes}
        print(results[-1], flush=True)
    if real_files:
        with tempfile.TemporaryDirectory() as folder:
            seconds, _ = run(folder, "import", *map(os.path.abspath, real_files))
            run(folder, "upkeep")
            query = "SELECT SUM(points), (SELECT SUM(LENGTH(data)) FROM mileage_track) FROM mileage_day"
            points, size = sqlite3.connect(Path(folder, "mileage.db")).execute(query).fetchone()
        results.append(
            {"rows": points, "points_per_s": round(points / seconds), "bytes_a_point": round(size / points, 1)}
        )
        print(results[-1])
    save("importing", results)


if __name__ == "__main__":
    main(sys.argv[1:])

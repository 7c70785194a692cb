"""`mileage upkeep` on 10,000 short days: compacting their tracks, and building their speed map."""

import argparse
import tempfile
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from benchmarks.harness import releases, run, save, servers
from benchmarks.live import event
from scripts.stack import new_database

START_S, VEHICLES, DAYS, POINTS_A_DAY = 1_780_358_400, 1000, 10, 30


def main(against: str | None) -> None:
    results = []
    with servers() as services, releases(against) as codes, tempfile.TemporaryDirectory() as folder:
        with Path(folder, "a.csv").open("w") as file:
            file.write("vehicle,time,lat,lon,speed_kmh,odometer_km\n")
            for number, day, step in product(range(VEHICLES), range(DAYS), range(POINTS_A_DAY)):
                _, vehicle, _, point = event(number, (seconds := START_S + 86_400 * day + 10 * step) * 1000)
                values = vehicle, datetime.fromtimestamp(seconds, UTC).isoformat(), *point.measurements().values()
                file.write(",".join(map(str, values)) + "\n")
        for kind, (name, code) in product(("sqlite", "mysql"), codes.items()):
            url = new_database(services) if kind == "mysql" else f"sqlite:///{folder}/{name}.db"
            run(code, folder, "import", "a.csv", MILEAGE_DATABASE_URL=url)
            took_s, _ = run(code, folder, "upkeep", MILEAGE_DATABASE_URL=url)
            results.append({"database": kind, "code": name, "days_per_s": round(VEHICLES * DAYS / took_s)})
            print(results[-1], flush=True)
    save("upkeep", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="COMMIT", help="measure that commit too")
    main(**vars(parser.parse_args()))

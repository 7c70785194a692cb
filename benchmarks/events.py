"""Events into MySQL: as packages over HTTP, or with --tachograph as a backfill from a SQLite database.

Each of 1,000 vehicles has 20 activities and 10 positions a day, which its unit and its driver's card both record.
"""

import argparse
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta

import httpx
import sqlalchemy as sa

from benchmarks.harness import Usage, new_stack, run, save, servers
from mileage.simulation import tachograph
from scripts.servers import free_port
from scripts.stack import ROOT, Stack

VEHICLES, IN_A_PACKAGE, EVENTS_A_DAY, KM_A_DAY = 1000, 250, 100, 450
FIRST = datetime(2026, 1, 1, 1)
HEADER = """{"package": {"tenantKey": "b", "importScope": {"type": "TENANT_ALL"}, "eventFamily": "%s", "eventSource":
{"providerKey": "TACHOGRAPH", "sourceKind": "%s", "sourceKey": "k", "sourceInstanceKey": "db"}}, "events": [%s]}"""
EVENT = """{"externalSourceEventId": "%s", "driverRef": {"driverCard": {"nation": "AT", "number": "C%013d"}},
"vehicleRef": {"vin": %s, "vehicleRegistration": {"nation": "AT", "number": "X-%d"}}, "occurredAt": "%sZ",
"eventDomain": "%s", "eventType": "%s", "lifecycle": "%s", "eventDetails": {"type": "%s", "attributes": {%s}},
"payload": {"raw": {"ID": 123456789, "DownloadID": 4711}}}"""


def activities(day: int) -> list[tuple[str, str, str]]:
    times = [(FIRST + timedelta(day, minutes=30 * step)).isoformat() for step in range(21)]
    return [(times[step], times[step + 1], "WORK" if step % 2 else "DRIVE") for step in range(20)]


def positions(day: int) -> list[tuple[str, float, int]]:
    north = [step if day % 2 else 9 - step for step in range(10)]
    times = [(FIRST + timedelta(day, hours=step)).isoformat() for step in range(10)]
    return [(times[step], 47 + 0.35 * north[step], 1000 + KM_A_DAY * day + 50 * step) for step in range(10)]


def packages(days: int) -> Iterator[str]:
    for day in range(days):
        families = {
            "DRIVER_ACTIVITY": [
                (at, what, step, '"cardSlot": "DRIVER"')
                for *times, what in activities(day)
                for step, at in zip(("START", "END"), times, strict=True)
            ],
            "POSITION": [
                (at, "POSITION", "SNAPSHOT", f'"latitude": {lat}, "longitude": 13, "odometerKm": {km}')
                for at, lat, km in positions(day)
            ],
        }
        for kind, vin in (("VEHICLE_UNIT", '"BENCH{:012}"'), ("DRIVER_CARD", "null")):
            for family, some in families.items():
                for first in range(0, VEHICLES, IN_A_PACKAGE):
                    events = (
                        EVENT
                        % (
                            f"{family}:{(day * VEHICLES + n) * 40 + i}",
                            n,
                            vin.format(n),
                            n,
                            at,
                            family,
                            what,
                            step,
                            family,
                            more,
                        )
                        for n in range(first, first + IN_A_PACKAGE)
                        for i, (at, what, step, more) in enumerate(some)
                    )
                    yield HEADER % (family, kind, ",".join(events))


def over_http(stack: Stack, days: int) -> tuple[float, int]:
    """The seconds include the sender's."""
    headers = {"Authorization": f"Bearer {stack.run('token', 'create', 'b', '--role', 'ingest').stdout.strip()}"}
    server = stack.start("serve", "--port", str(port := free_port())).ready(port)
    usage, began = Usage(stack.services, web=server), time.monotonic()
    with httpx.Client(headers=headers | {"Content-Type": "application/json"}, trust_env=False, timeout=120) as client:
        for body in packages(days):
            client.post(f"http://127.0.0.1:{port}/api/eventhub/acquisition/packages", content=body).raise_for_status()
    print(usage.result()["cores"])
    with open(f"/proc/{server.popen.pid}/status") as status:
        return time.monotonic() - began, next(int(line.split()[1]) >> 10 for line in status if "VmHWM" in line)


def as_backfill(stack: Stack, days: int) -> tuple[float, int]:
    tachograph.create(sa.create_engine(url := f"sqlite:///{stack.folder}/source.db"))
    with closing(sqlite3.connect(stack.folder / "source.db")) as source, source:
        for prefix, vin in (("VU", ", VIN"), ("Card", "")):
            for table, columns, rows in (
                ("Activity", "EndTime, Activity", activities),
                (
                    "GnssAccumulatedDriving",
                    "Latitude, Odometer, Longitude",
                    lambda day: [(*each, 13) for each in positions(day)],
                ),
            ):
                names = f"CardNation, PlateNation, CardNumber, Plate{vin}, DownloadID, StartTime, {columns}"
                for day, some in ((day, rows(day)) for day in range(days)):
                    who = (
                        ("AT", "AT", f"C{n:013}", f"X-{n}00", f"BENCH{n:012}")[: 4 + bool(vin)] for n in range(VEHICLES)
                    )
                    marks = ",".join("?" * len(names.split(",")))
                    values = ((*each, 100 + day, *row) for each in who for row in some)
                    source.executemany(f"INSERT INTO {prefix}{table} ({names}) VALUES ({marks})", values)
    variables = stack.variables | {"TACHOGRAPH_DATABASE_URL": url, "REDIS_HOST": ""}
    return run(ROOT, str(stack.folder), "tachograph", "start", "--tenant", "bench", **variables)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--tachograph", action="store_true")
    options = parser.parse_args()
    wanted_days = max(1, options.events // VEHICLES // EVENTS_A_DAY)
    with servers() as services, new_stack(services) as running:
        seconds, megabytes = (as_backfill if options.tachograph else over_http)(running, wanted_days)
        ((stored,),) = running.sql("SELECT SUM(`stored`) FROM mileage_package")
        ((metres,),) = running.sql("SELECT SUM(distance_m) FROM mileage_day WHERE vehicle_key LIKE 'BENCH%'")
        assert stored >= VEHICLES * EVENTS_A_DAY * wanted_days
        assert metres == 1000 * KM_A_DAY * VEHICLES * wanted_days, metres
        print(result := {"events": int(stored), "events_per_s": round(int(stored) / seconds), "mb": megabytes})
        save("events", result)

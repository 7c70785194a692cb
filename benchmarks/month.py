"""A fleet's month, stored by any release through its commands and its documented API, so that two can be compared."""

import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from benchmarks.harness import releases, run
from scripts.stack import ROOT, clean_environment

MONTH, FIRST, LAST, DAYS = "2026-01", "2026-01-01", "2026-01-31", 31
ROUTES = 10
"""So many vehicles are imported. All others are copies of their rows."""
DRIVES_A_DAY = 6
REPORTING = timedelta(hours=6)
"""A vehicle reports for this long each day, in which it drives for three quarters of the time."""
NIGHT_KM = 5
ZONE_COLUMNS, ZONE_ROWS, ZONE_DEGREES, ZONE_VERTICES = 20, 10, 0.1, 500
COPIED_TABLES = ("mileage_vehicle", "mileage_day", "mileage_track", "mileage_profile")


class Timed(NamedTuple):
    seconds: float
    megabytes: int
    rows: int
    distance_km: float


class Fleet:
    """One release's own database."""

    def __init__(self, code: Path, url: str, folder: Path) -> None:
        self.folder = folder
        self.vehicles = [f"V{route}" for route in range(ROUTES)]
        self._code = code
        self.engine = sa.create_engine(url, poolclass=sa.NullPool)
        self._variables = {"MILEAGE_DATABASE_URL": url, "MILEAGE_SPEED_MAP": "false"}

    def fill(self, points_a_day: int, first: str = FIRST, days: int = DAYS) -> float:
        """Import the routes' days and load the zones. Returns the seconds that upkeep then takes."""
        points = self.folder / "points.csv"
        with points.open("w") as file:
            file.write("vehicle,time,lat,lon,speed_kmh,odometer_km\n")
            for route in range(ROUTES):
                file.writelines(_lines(route, points_a_day, first, days))
        zones_file = self.folder / "zones.json"
        zones_file.write_bytes(zones())
        self.call("import_files", str(points))
        self.call("load_zones", str(zones_file))
        took_s, _ = run(self._code, str(self.folder), "upkeep", **self._variables)
        return took_s

    def grow_to(self, vehicles: int, since: date = date.min) -> None:
        """The further vehicles have the days from that date on."""
        copies = range(len(self.vehicles) // ROUTES, vehicles // ROUTES)
        copy_vehicles(self.engine, copies, since)
        self.vehicles += [f"V{route}-{copy}" for copy in copies for route in range(ROUTES)]

    def call(self, method: str, *arguments: object, **options: object) -> Timed:
        """Call a method of `mileage.Database`, in a process of its own."""
        command = [sys.executable, "-P", str(ROOT / "benchmarks" / "timed_call.py")]
        environment = clean_environment() | self._variables | {"PYTHONPATH": str(self._code)}
        request = json.dumps([method, arguments, options])
        answer = subprocess.check_output(command, input=request, text=True, cwd=self.folder, env=environment)
        return Timed(*json.loads(answer))

    def bytes_a_day(self, table: str) -> int | None:
        """What a vehicle's day takes in the column `data`. None if the release has no such table."""
        with self.engine.connect() as connection:
            if not sa.inspect(connection).has_table(table):
                return None
            stored = connection.scalar(sa.text(f"SELECT SUM(LENGTH(data)) FROM {table}"))
        return round(int(stored) / len(self.vehicles) / DAYS)


@contextmanager
def codes(against: str | None) -> Iterator[dict[str, Path]]:
    """Where today's code is, and that of a commit or of a checkout. Only a checkout can have been compiled."""
    if against and Path(against).is_dir():
        yield {"today": ROOT, against: Path(against).resolve()}
    else:
        with releases(against) as found:
            yield found


@contextmanager
def new_fleet(code: Path, url: str | None) -> Iterator[Fleet]:
    """With no URL, its database is a SQLite file."""
    with tempfile.TemporaryDirectory() as folder:
        yield Fleet(code, url or f"sqlite:///{folder}/mileage.db", Path(folder))


def copy_vehicles(engine: sa.Engine, copies: range, since: date = date.min) -> None:
    """Further vehicles are the first ones' rows under other keys. They are stored in order, which is far quicker."""
    if not copies:
        return
    endings = sa.Table("endings", sa.MetaData(), sa.Column("ending", sa.Integer))
    with engine.begin() as connection:
        endings.create(connection)
        connection.execute(endings.insert(), [{"ending": -copy} for copy in copies])
    ending = sa.cast(endings.c.ending, sa.String(8))
    for name in filter(sa.inspect(engine).has_table, COPIED_TABLES):
        table = sa.Table(name, sa.MetaData(), autoload_with=engine)
        values = {each.name: each.concat(ending) if each.name.endswith("_key") else each for each in table.columns}
        rows = sa.select(*values.values()).select_from(table.join(endings, sa.true()))
        rows = rows.where(~table.c.vehicle_key.contains("-")).order_by(
            *(values[each.name] for each in table.primary_key)
        )
        parts = [rows]
        if "stat_date" in table.columns:
            with engine.connect() as connection:
                dates = connection.scalars(sa.select(table.c.stat_date).where(table.c.stat_date >= since).distinct())
                parts = [rows.where(table.c.stat_date == day) for day in sorted(dates)]
        for part in parts:
            with engine.begin() as connection:
                connection.execute(table.insert().from_select(list(values), part))
    endings.drop(engine)


def place_on_ring(route: int, km: float) -> tuple[float, float]:
    """The latitude and longitude so far round a route's ring, whose radius is 20 km."""
    lat = 30.3 + route % 5 / 10 + 0.18 * math.sin(km / 20)
    lon = 120.3 + route % 14 / 10 + 0.209 * math.cos(km / 20)
    return lat, lon


def zones() -> bytes:
    """Discs on a grid, each overlapping its neighbours."""
    features = []
    radius = 0.6 * ZONE_DEGREES
    angles = [math.tau * step / ZONE_VERTICES for step in range(ZONE_VERTICES)]
    for number in range(ZONE_COLUMNS * ZONE_ROWS):
        lat = 30 + number // ZONE_COLUMNS * ZONE_DEGREES
        lon = 120 + number % ZONE_COLUMNS * ZONE_DEGREES
        ring = [[lon + radius * math.cos(angle), lat + radius * math.sin(angle)] for angle in angles]
        features.append({"properties": {"name": f"z{number}"}, "geometry": {"type": "Polygon", "coordinates": [ring]}})
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def _lines(route: int, points_a_day: int, first: str, days: int) -> Iterator[str]:
    """It drives round its ring at 30 to 70 km/h, and is found further on each morning."""
    interval = min(REPORTING / points_a_day, timedelta(minutes=2))
    km = 0.0
    for day in range(days):
        morning = datetime.fromisoformat(first) + timedelta(days=day, hours=7)
        for step in range(points_a_day):
            is_driving = step * DRIVES_A_DAY / points_a_day % 1 < 0.75
            speed_kmh = round(50 + 20 * math.sin(km)) if is_driving else 0
            km += speed_kmh * (interval / timedelta(hours=1))
            lat, lon = place_on_ring(route, km)
            time = (morning + step * interval).isoformat()
            yield f"V{route},{time},{lat:.6f},{lon:.6f},{speed_kmh},{1000 + km:.1f}\n"
        km += NIGHT_KM

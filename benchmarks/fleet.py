"""The fleet call, its page and the review for 10,000 vehicles with two months of days, beside deriving on request."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from playwright.sync_api import sync_playwright

from benchmarks.harness import new_stack, save, servers
from benchmarks.live import event
from mileage.api.database import using
from mileage.changes import catching_up, sequencer
from mileage.core import clock
from mileage.core.point import LATEST_MS, Arrival
from mileage.days import day_schema, margin_columns, tracks, upkeep
from mileage.days.day import DayKey
from mileage.days.record import MAX_VEHICLES, record
from mileage.days.store import Store, open_store
from mileage.db.database import snapshot, transaction
from mileage.reports import daily, month_sums
from scripts import toolchain
from scripts.servers import free_port
from scripts.stack import Stack, fetch

VEHICLES, DAYS, POINTS_TODAY = 10_000, 62, 100
TOTALS = f"""SELECT t.vehicle_key, t.source, t.newest, d.distance_m, t.month_m, {margin_columns.grade("d")} FROM (
  SELECT vehicle_key, source, MAX(stat_date) AS newest,
         SUM(CASE WHEN stat_date >= %s THEN distance_m ELSE 0 END) AS month_m
  FROM mileage_day WHERE counted_in IS NULL GROUP BY vehicle_key, source) t
JOIN mileage_day d ON d.stat_date = t.newest AND d.source = t.source AND d.vehicle_key = t.vehicle_key"""


def fill(stack: Stack, store: Store) -> None:
    """Earlier days are copies of the first, which the transaction wrote, as it writes today."""
    today = clock.today(store.calendar.zone)
    for day, count in ((today - timedelta(DAYS - 1), 2), (today, POINTS_TODAY)):
        times = [store.calendar.midnight_ms(day) + 10_000 * step for step in range(count)]
        for first in range(0, VEHICLES, MAX_VEHICLES):
            numbers = range(first, first + MAX_VEHICLES)
            record(store, [Arrival(*event(n, 0)[:3], [event(n, ms)[3] for ms in times]) for n in numbers])
        while day != today and upkeep.compact(store, int(time.time()), timedelta(0)):
            pass  # else a row would not hold its own state
        rest = ", ".join(day_schema.days.columns.keys()[1:])
        for later in range(1, DAYS - 1) if day != today else ():
            copy = f"SELECT '{day + timedelta(later)}', {rest} FROM mileage_day WHERE stat_date = '{day}'"
            stack.sql(f"INSERT INTO mileage_day (stat_date, {rest}) {copy}")
    sequencer.catch_up(store)
    with transaction(store.engine) as connection:  # the copies passed through no queue
        keys, source = [event(number, 0)[1] for number in range(VEHICLES)], event(0, 0)[0]
        for month in {str(today - timedelta(back))[:7] for back in range(DAYS)}:
            until = min(today, month_sums.month_after(date.fromisoformat(f"{month}-01")))
            month_sums.rewrite(connection, source, month, str(until), keys)


def hire_out(store: Store) -> float:
    """Assign all but one vehicle in twenty. Returns the ms that deriving takes for each."""
    billing = using(store).billing
    billing.set_plan("plain", per_km="0.35", currency="CNY")
    since = clock.today(store.calendar.zone) - timedelta(DAYS - 1)
    rows = [f"{event(number, 0)[1]},C{number // 10},{since},plain" for number in range(VEHICLES) if number % 20]
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        file.write("\n".join(["vehicle,customer,from,plan", *rows]))
        file.flush()
        billing.load_assignments(file.name)
    began = time.perf_counter()
    catching_up.catch_up(store, catching_up.EVERYTHING)
    return round(1000 * (time.perf_counter() - began) / VEHICLES, 1)


def derive(store: Store) -> dict[str, tuple[Any, ...]]:
    """Totals from the day rows, and the position from the newest track. Folding the tracks would be far slower."""
    with store.engine.connect() as connection:
        rows = connection.exec_driver_sql(TOTALS, (clock.today(store.calendar.zone).replace(day=1),)).all()
        newest = tracks.read_many(connection, {DayKey(row[2], row[1], row[0]): (0, LATEST_MS) for row in rows}, {})
        return {
            row[0]: (
                row[3] / 1000,
                int(row[4]) / 1000,
                row[5],
                tracks.standing(*track)[-1].measurements()["lat"],
            )
            for row, track in zip(rows, newest, strict=True)
        }


def median_ms(call: Callable[[], object]) -> int:
    times = []
    for _ in range(7):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return round(statistics.median(times) * 1000)


def page_ms(address: str) -> int:
    """From the address to the first row, with the page's files in the browser's cache."""

    def load() -> None:
        page.goto("about:blank")
        page.goto(address, wait_until="commit")
        page.wait_for_function("() => document.querySelector('tbody tr')", polling=5)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=toolchain.chromium()).new_page(bypass_csp=True)
        return median_ms(load)


if __name__ == "__main__":
    with servers() as services, new_stack(services) as running:
        fill(running, opened := open_store(running.settings))
        findings_ms_a_vehicle = hire_out(opened)
        running.start("serve", "--port", str(port := free_port())).ready(port)
        served = json.loads(fetch(port, "/api/v1/fleet")[1])["vehicles"]
        assert {v["vehicle"]: (v["today_km"], v["month_km"], v["quality"], v["lat"]) for v in served} == derive(opened)
        last = clock.today(opened.calendar.zone).replace(day=1) - timedelta(1)
        past, part = (f"from={last.replace(day=first)}&to={last}" for first in (1, 15))
        with snapshot(opened.engine) as connection:
            rows = daily.report(
                connection, opened.calendar, daily.Selection(last.replace(day=1), last), daily.By.PERIOD
            )
            served = json.loads(fetch(port, f"/api/v1/fleet?{past}")[1])["vehicles"]
            assert [(v["period_km"], v["days"]) for v in served] == [(row["distance_km"], row["days"]) for row in rows]
        review = f"/api/v1/review?month={last:%Y-%m}"
        result = {
            "page_ms": page_ms(f"http://127.0.0.1:{port}/"),
            "past_month_page_ms": page_ms(f"http://127.0.0.1:{port}/#/?{past}"),
            "half_month_page_ms": page_ms(f"http://127.0.0.1:{port}/#/?{part}"),
            "call_ms": median_ms(lambda: fetch(port, "/api/v1/fleet")),
            "review_ms": median_ms(lambda: fetch(port, review)),
            "review_findings": len(json.loads(fetch(port, review)[1])["items"]),
            "findings_ms_a_vehicle": findings_ms_a_vehicle,
            "derived_ms": median_ms(lambda: derive(opened)),
        }
    print(result)
    save("fleet", result)

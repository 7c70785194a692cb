"""`mileage demo`."""

import tempfile
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from mileage.billing import documents, month_reports
from mileage.days.store import Store
from mileage.jobs import job_list
from mileage.reports import daily
from mileage.simulation.fleet import Fleet
from workers import runtime
from workers.cli import processes
from workers.cli.demo_billing import close_a_month
from workers.cli.demo_jobs import dispatch
from workers.cli.output import show
from workers.cli.screen import progress

JOB_COLUMNS = ["id", "vehicle", "status", "next_stop", "done_km", "left_km", "eta"]
NEXT = """
`segment_rules_km` is the JT808 table's figure, which drops gaps and late uploads. `distance_km` is the one to bill.

Next:
  mileage demo --serve           see this fleet's pages and maps in a browser
  mileage import FILE.csv        load your own points: vehicle, time, lat, lon
  mileage report --from DATE --to DATE
  mileage statement YYYY-MM      after `mileage plan` and `mileage assign`: see docs/month-end.md
  make up                        in a checkout: the whole pipeline on real Kafka, Redis and MySQL"""


def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Then serve the fleet's pages, until stopped.")] = False,
    port: processes.Port = 8080,
) -> None:
    """Run a simulated fleet through the real bridge and task, with no servers."""
    from workers.cli import demo_pipeline as simulation

    if serve:
        processes.check_port("127.0.0.1", port)
    print("A simulated fleet is driving through Kafka, the bridge and Celery, all inside this process.\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        with progress("Driving") as on_progress:
            fleet = simulation.run(Path(folder, "demo.db"), on_progress)
        rows = _beside_the_truth(runtime.store(), fleet)
        show(list(rows[0]), rows)
        _bill(runtime.store(), fleet)
        print("\nTwo of the fleet are on jobs:\n")
        show(JOB_COLUMNS, map(job_list.as_row, dispatch(runtime.store(), fleet)))
        print(NEXT, flush=True)
        if serve:
            processes.serve(port=port)


def _bill(store: Store, fleet: Fleet) -> None:
    month = close_a_month(store, fleet)
    print(f"\nTwo customers rented two more vehicles in {month}, which is closed. Late points came after that:\n")
    found = [*month_reports.statements(store, month, None), *month_reports.statements(store, month.plus(1), None)]
    columns = [name for name in documents.SUMMARY_COLUMNS if name != "forecast_amount"]
    show(columns, map(documents.summary, found))


def _beside_the_truth(store: Store, fleet: Fleet) -> list[dict[str, object]]:
    vehicles = {vehicle.identity[0]: vehicle for vehicle in fleet.vehicles}
    rows = list[dict[str, object]]()
    with store.engine.connect() as connection:
        for day in list(daily.report(connection, store.calendar, daily.Selection(date.min, date.max))):
            vehicle = vehicles[day["vehicle"]]
            when = date.fromisoformat(day["date"])
            true_km = vehicle.true_km[when]
            jt808_row = store.jt808 and store.jt808.read(connection, when, day["vehicle"])
            rows.append(
                {
                    "date": day["date"],
                    "vehicle": day["vehicle"],
                    "true_km": true_km,
                    "distance_km": day["distance_km"],
                    "error_%": (day["distance_km"] / true_km - 1) * 100 if true_km else 0.0,
                    "segment_rules_km": jt808_row["gps_mileage_km"] if jt808_row else None,
                    "quality": day["quality"],
                    "fault": vehicle.fault,
                }
            )
    return rows

"""Closing a month in the third year of many contracts, beside another release's second month.

One customer's ten contracts are really closed month by month. The other customers have copies of its rows, with the
days of the last months only unless `--all-days` is given. Before the timed close, the change feed gets every day since
the close before, and one vehicle in a hundred gets late points.
"""

import argparse
from contextlib import nullcontext
from datetime import date, timedelta
from pathlib import Path

import sqlalchemy as sa
from msgspec import structs

from benchmarks import month as fleets
from benchmarks.harness import save, servers
from benchmarks.month import ROUTES, Fleet
from mileage.billing import billed, billing_schema
from mileage.billing.months import Month
from mileage.billing.pricing import Carry
from mileage.changes import sequencer
from mileage.days.store import open_store
from mileage.findings import finding_schema
from scripts.stack import ROOT, new_database, settings_from

CLOSED_MONTHS = 26
POINTS_A_DAY = 120
LATE = 100
"""One vehicle in so many gets late points."""
COMMON = {"included_km": 3000, "per_km": "0.35", "currency": "CNY"}
OLD_PLANS: dict[str, dict[str, object]] = {"plain": {"tiers": {2000: "0.3"}}, "pool": {"pooled": True}}
PLANS = OLD_PLANS | {"term": {"allowance": "term", "fee": 4500}, "rollover": {"allowance": "rollover", "minimum": 900}}


def measure(fleet: Fleet, vehicles: int, has_contracts: bool, all_days: bool) -> dict[str, float]:
    yesterday = date.today() - timedelta(days=1)
    timed = Month.of(yesterday - timedelta(days=2)).plus(-1)
    before = timed.plus(-1)
    first = timed.plus(-CLOSED_MONTHS) if has_contracts else before
    plans = PLANS if has_contracts else OLD_PLANS
    fleet.fill(POINTS_A_DAY, str(first.first), (yesterday - first.first).days + 1)
    for name, terms in plans.items():
        fleet.call("billing.set_plan", name, **COMMON, **terms)

    if has_contracts:
        _assign(fleet, fleet.vehicles, first, list(plans), has_contracts)
        for month in first.through(before):
            fleet.call("billing.close", str(month), force=True)
        fleet.grow_to(vehicles, date.min if all_days else before.plus(-1).first)
        _assign(fleet, fleet.vehicles[ROUTES:], first, list(plans), has_contracts)
        _copy_history(fleet, range(1, vehicles // ROUTES), timed)
    else:
        fleet.grow_to(vehicles)
        _assign(fleet, fleet.vehicles, first, list(plans), has_contracts)
        fleet.call("billing.close", str(before), force=True)

    _go_on_driving(fleet, before, timed)
    results = {}
    if has_contracts:  # workers do this as the month goes by
        results["findings_s"] = round(fleet.call("billing.review", str(timed)).seconds, 1)
    closed = fleet.call("billing.close", str(timed), force=True)
    return results | {"close_s": round(closed.seconds, 1), "close_mb": closed.megabytes}


def _assign(fleet: Fleet, vehicles: list[str], first: Month, plans: list[str], has_contracts: bool) -> None:
    """Each copy of the routes is one customer's. A contract has its vehicle's key as its number."""
    rows = ["vehicle,customer,from,plan" + ",contract" * has_contracts]
    for index, key in enumerate(vehicles):
        _route, dash, copy = key.partition("-")
        row = [key, f"C{dash}{copy}", str(first.first), plans[index % ROUTES % len(plans)]]
        rows.append(",".join([*row, key] if has_contracts else row))
    path = fleet.folder / "assignments.csv"
    path.write_text("\n".join(rows))
    fleet.call("billing.load_assignments", str(path))


def _copy_history(fleet: Fleet, copies: range, timed: Month) -> None:
    """Give each further customer the first one's billed months, as if the last close had seen its assignments."""
    store = open_store(settings_from({"MILEAGE_DATABASE_URL": fleet.engine.url.render_as_string(hide_password=False)}))
    sequencer.catch_up(store)
    sequencer.summarise(store)
    tables = billing_schema
    with fleet.engine.begin() as connection:
        months = [billed.MonthRow(*row) for row in connection.execute(sa.select(tables.billed_months))]
        carries = connection.execute(sa.select(tables.carries)).all()
        documents = connection.execute(sa.select(tables.documents)).all()
        parts = connection.execute(sa.select(tables.document_parts)).all()
    for copy in copies:
        ending = f"-{copy}"
        offset = copy * len(documents)
        with fleet.engine.begin() as connection:
            own_months = [_month_of_copy(row, ending) for row in months]
            own_carries = [
                billed.CarryRow(row.customer + ending, row.month, _carry(row.data, ending)) for row in carries
            ]
            billed.write(connection, [billed.Booking(own_months, own_carries, [])])
            heads = [
                row._asdict() | {"number": row.number + offset, "customer": row.customer + ending} for row in documents
            ]
            connection.execute(tables.documents.insert(), heads)
            connection.execute(
                tables.document_parts.insert(), [row._asdict() | {"number": row.number + offset} for row in parts]
            )
    with fleet.engine.begin() as connection:
        last_entry = connection.scalar(sa.text("SELECT MAX(id) FROM mileage_log"))
        connection.execute(tables.closes.update().values(last_entry=last_entry))
        connection.execute(finding_schema.due.update().values(since=timed.first))


def _month_of_copy(row: billed.MonthRow, ending: str) -> billed.MonthRow:
    uses, last_piece = billed.MONTHS.unpack(row.data)
    key = row.vehicle_key + ending
    customer = row.customer + ending
    period = uses[0].period._replace(vehicle_key=key, customer=customer, contract=key)
    data = billed.MONTHS.pack(([structs.replace(uses[0], period=period, contract=key)], last_piece))
    return row._replace(customer=customer, vehicle_key=key, reach_last=str(row.reach_last), data=data)


def _carry(data: bytes, ending: str) -> bytes:
    carry = billed.CARRIES.unpack(data)
    unused_m = {pool + ending: metres for pool, metres in carry.unused_m.items()}
    return billed.CARRIES.pack(Carry(unused_m, {number + ending: own for number, own in carry.terms.items()}))


def _go_on_driving(fleet: Fleet, before: Month, timed: Month) -> None:
    changes = sa.Table("mileage_change", sa.MetaData(), autoload_with=fleet.engine)
    days = sa.Table("mileage_day", sa.MetaData(), autoload_with=fleet.engine)
    shown = [column.name for column in changes.columns if column.name in days.columns]
    others = ["at_ms", "since_revision", "since_ms", "folds"]
    rows = sa.select(*(days.c[name] for name in shown), *(sa.literal(0) for _ in others))
    rows = rows.where(days.c.stat_date.between(timed.first, timed.last + timedelta(days=3)))
    with fleet.engine.begin() as connection:
        connection.execute(changes.insert().from_select([*shown, *others], rows))

    late = ["vehicle,time,lat,lon"]
    for key in fleet.vehicles[::LATE]:
        late += [f"{key},{before.first + timedelta(days=14)}T20:{minute}0,30.{minute}1,120.3" for minute in range(4)]
    path = fleet.folder / "late.csv"
    path.write_text("\n".join(late))
    fleet.call("import_files", str(path))


def compare(vehicles: int, against: str | None, sqlite: bool, all_days: bool) -> dict[str, dict[str, float]]:
    results = {}
    with nullcontext() if sqlite else servers() as mysql, fleets.codes(against) as codes:
        for name, code in codes.items():
            with fleets.new_fleet(Path(code), new_database(mysql) if mysql else None) as fleet:
                results[name] = measure(fleet, vehicles, has_contracts=code == ROOT, all_days=all_days)
            print(results, flush=True)
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, default=10_000, help=f"a multiple of {ROUTES}")
    parser.add_argument("--against", metavar="COMMIT", help="or a checkout's folder")
    parser.add_argument("--sqlite", action="store_true", help="in place of MySQL")
    parser.add_argument("--all-days", action="store_true")
    options = parser.parse_args()
    save("third-year", compare(options.vehicles, options.against, options.sqlite, options.all_days))

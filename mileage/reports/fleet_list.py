"""The fleet as a list to work with: searched, sorted, counted and paged."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import structs

from mileage.accounts.scope import Scope
from mileage.core.errors import MileageError
from mileage.core.identity import bare_phone, letters
from mileage.days.store import Store
from mileage.db import labels
from mileage.db.database import KEYS_PER_QUERY, snapshot
from mileage.distance.figure import GRADES
from mileage.jobs import job_list
from mileage.reports.fleet import NEEDS, Fleet, VehicleStatus
from mileage.vehicles.register import Register

COLUMNS = [
    *("vehicle", "plate", "name", "source", "period_km", "days", "poor_days", "attention"),
    *("today_km", "last_report", "last_day_km", "quality", "job", "done_km", "left_km", "eta"),
]
ORDERS: dict[str, Callable[[VehicleStatus], Any]] = {
    "vehicle": lambda row: natural(row.plate or row.vehicle),
    "source": lambda row: row.source,
    "period_km": lambda row: row.period_km,
    "days": lambda row: row.days,
    "poor_days": lambda row: row.poor_days,
    "today_km": lambda row: row.today_km,
    "last_report": lambda row: row.last_report,
    "quality": lambda row: GRADES.index(row.quality),
    "attention": lambda row: len(row.attention),
}


class FleetFilter(NamedTuple):
    search: str = ""
    attention: str | None = None
    source: str | None = None
    group: str | None = None
    sort: str | None = None
    """One of `ORDERS`, after a minus sign for the largest first."""
    limit: int | None = None
    offset: int = 0


def listed(store: Store, scope: Scope, whole: Fleet, wanted: FleetFilter) -> dict[str, Any]:
    """`totals` are of every page, and `counts` are of what each kind of attention would select."""
    if scope.customer and wanted.group is not None:
        raise MileageError("a customer's token sees no groups")
    with snapshot(store.engine) as connection:
        register, rows = Register(connection, store.calendar), whole.vehicles
        if wanted.source:
            rows = [row for row in rows if row.source == wanted.source.strip().lower()]
        if wanted.group is not None:
            members = set(register.in_group(wanted.group))
            rows = [row for row in rows if row.vehicle in members]
        if wanted.search.strip():
            rows = _found(rows, wanted.search.strip(), None if scope.customer else register)
        counts = Counter(need for row in rows for need in row.attention)
        if wanted.attention:
            rows = [row for row in rows if wanted.attention in row.attention]
        if wanted.sort:
            rows = sorted(rows, key=ORDERS[wanted.sort.lstrip("-")], reverse=wanted.sort.startswith("-"))
        page = rows[wanted.offset : (end := wanted.offset + (wanted.limit or len(rows)))]
        keys = [row.vehicle for row in page] if len(page) <= KEYS_PER_QUERY else None
        names = {} if scope.customer else labels.current(connection, labels.LabelKind.NAME, keys)
        on_jobs = job_list.of_vehicles(store, connection, scope, [row.vehicle for row in page], whole.now_ms)
    for row in page if names or on_jobs else ():
        row.name, row.job = names.get(row.vehicle, ""), on_jobs.get(row.vehicle)
    return {
        "date": whole.date,
        "vehicles": page,
        "from": whole.first,
        "to": whole.last,
        "matched": len(rows),
        "next_offset": end if end < len(rows) else None,
        "totals": _totals(whole, rows),
        "counts": {need: counts[need] for need in NEEDS},
    }


def as_row(vehicle: VehicleStatus) -> dict[str, Any]:
    """For a file."""
    last_report = vehicle.last_report.isoformat(timespec="seconds")
    job = {name: vehicle.job and vehicle.job[name] for name in ("id", "done_km", "left_km", "eta")}
    told = {"attention": "; ".join(vehicle.attention), "last_report": last_report, "job": job.pop("id")}
    return structs.asdict(vehicle) | told | job


def natural(text: str) -> str:
    """Sorts van-2 before Van-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())


def _found(rows: list[VehicleStatus], typed: str, register: Register | None) -> list[VehicleStatus]:
    if not (text := letters(typed)):
        return [row for row in rows if typed in row.vehicle or typed in row.plate]
    labelled = register.containing(text) if register else set()
    phone = bare_phone(text) if text.isdigit() and len(text) > 10 else text
    return [
        row for row in rows if row.vehicle in labelled or phone in letters(row.vehicle) or text in letters(row.plate)
    ]


def _totals(whole: Fleet, rows: list[VehicleStatus]) -> list[dict[str, Any]]:
    """One for each source, since two may have seen the same drive."""
    by_source = defaultdict[str, list[VehicleStatus]](list)
    for row in rows:
        by_source[row.source].append(row)
    return [
        {
            "source": source,
            "vehicles": sum(not row.bound_to for row in some),
            "reported_today": sum(row.last_date >= whole.date for row in some),
            "today_km": round(sum(row.today_km for row in some), 3),
            "period_km": round(sum(row.period_km for row in some), 3),
            "poor_days": sum(row.poor_days for row in some),
        }
        for source, some in sorted(by_source.items())
    ]

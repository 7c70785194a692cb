"""The fleet as a list to work with: searched, sorted, counted and paged."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec import structs

from mileage.accounts.scope import Scope
from mileage.core import paging
from mileage.core.errors import MileageError
from mileage.core.identity import bare_phone, letters
from mileage.core.messages import Message, joined
from mileage.days.store import Store
from mileage.db import labels
from mileage.db.database import KEYS_PER_QUERY, snapshot
from mileage.distance.doubt import GRADES
from mileage.findings import kind_names
from mileage.findings.finding import FindingKind
from mileage.jobs import job_list
from mileage.reports.fleet import NEEDS, NO_VIN, Fleet, VehicleStatus
from mileage.vehicles.register import Register

COLUMNS = [
    "vehicle",
    "plate",
    "name",
    "source",
    "period_km",
    "days",
    "poor_days",
    "attention",
    "today_km",
    "last_report",
    "last_day_km",
    "last_day_low_km",
    "last_day_high_km",
    "quality",
    "job",
    "done_km",
    "left_km",
    "eta",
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
    """Give one page of the fleet's rows that the filter selects.

    `totals` are of every page, and `counts` are of what each kind of attention would select.
    """
    if scope.customer and wanted.group is not None:
        raise MileageError(Message("a customer's token sees no groups"))
    with snapshot(store.engine) as connection:
        rows = _selected(whole.vehicles, wanted, scope, Register(connection, store.calendar))
        counts = Counter(need for row in rows for need in row.attention)
        if wanted.attention:
            rows = [row for row in rows if wanted.attention in row.attention]
        if wanted.sort:
            rows = sorted(rows, key=ORDERS[wanted.sort.lstrip("-")], reverse=wanted.sort.startswith("-"))
        page = paging.by_count(rows[wanted.offset :], wanted.limit or len(rows), wanted.offset)
        _fill_names_and_jobs(store, connection, scope, page.rows, whole.now_ms)
    return {
        "date": whole.date,
        "vehicles": page.rows,
        "from": whole.first,
        "to": whole.last,
        "matched": len(rows),
        "next_offset": page.next,
        "totals": _totals(whole, rows),
        "counts": {need: counts[need] for need in NEEDS},
    }


def as_row(vehicle: VehicleStatus) -> dict[str, Any]:
    """Give a vehicle as a row of a file, which has `COLUMNS`."""
    job = vehicle.job or {}
    return structs.asdict(vehicle) | {
        "attention": joined(map(_name_of_need, vehicle.attention)),
        "last_report": vehicle.last_report.isoformat(timespec="seconds"),
        "job": job.get("id"),
        "done_km": job.get("done_km"),
        "left_km": job.get("left_km"),
        "eta": job.get("eta"),
    }


def _name_of_need(need: str) -> Message:
    return Message("no_vin") if need == NO_VIN else kind_names.name_of(FindingKind(need))


def natural(text: str) -> str:
    """Give a key that sorts van-2 before Van-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())


def _selected(rows: list[VehicleStatus], wanted: FleetFilter, scope: Scope, register: Register) -> list[VehicleStatus]:
    """Apply every filter but that of attention."""
    if wanted.source:
        source = wanted.source.strip().lower()
        rows = [row for row in rows if row.source == source]
    if wanted.group is not None:
        members = set(register.in_group(wanted.group))
        rows = [row for row in rows if row.vehicle in members]
    search = wanted.search.strip()
    if search:
        rows = _searched(rows, search, None if scope.customer else register)
    return rows


def _searched(rows: list[VehicleStatus], typed: str, register: Register | None) -> list[VehicleStatus]:
    """Search keys and plates, and with a register also names, aliases and earlier plates.

    Only letters and digits are compared, unless the search has none.
    """
    text = letters(typed)
    if not text:
        return [row for row in rows if typed in row.vehicle or typed in row.plate]
    in_register = register.containing(text) if register else set()
    may_be_a_phone = text.isdigit() and len(text) > 10
    part_of_key = bare_phone(text) if may_be_a_phone else text

    def matches(row: VehicleStatus) -> bool:
        return row.vehicle in in_register or part_of_key in letters(row.vehicle) or text in letters(row.plate)

    return [row for row in rows if matches(row)]


def _fill_names_and_jobs(
    store: Store, connection: sa.Connection, scope: Scope, rows: list[VehicleStatus], now_ms: int
) -> None:
    """A customer sees no names."""
    vehicles = [row.vehicle for row in rows]
    names: dict[str, str] = {}
    if not scope.customer:
        fit_one_query = len(vehicles) <= KEYS_PER_QUERY
        names = labels.current(connection, labels.LabelKind.NAME, vehicles if fit_one_query else None)
    jobs = job_list.of_vehicles(store, connection, scope, vehicles, now_ms)
    if not (names or jobs):
        return
    for row in rows:
        row.name = names.get(row.vehicle, "")
        row.job = jobs.get(row.vehicle)


def _totals(whole: Fleet, rows: list[VehicleStatus]) -> list[dict[str, Any]]:
    """Give one total for each source, since two may have seen the same drive."""
    by_source = defaultdict[str, list[VehicleStatus]](list)
    for row in rows:
        by_source[row.source].append(row)
    totals = []
    for source, of_source in sorted(by_source.items()):
        total = {
            "source": source,
            "vehicles": sum(1 for row in of_source if not row.bound_to),
            "reported_today": sum(1 for row in of_source if row.last_report.date() >= whole.date),
            "today_km": _total_km(row.today_km for row in of_source),
            "period_km": _total_km(row.period_km for row in of_source),
            "poor_days": sum(row.poor_days for row in of_source),
        }
        totals.append(total)
    return totals


def _total_km(distances_km: Iterable[float]) -> float:
    """Each distance is whole metres, and it is those that are added."""
    return sum(round(km * 1000) for km in distances_km) / 1000

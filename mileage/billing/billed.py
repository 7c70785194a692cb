"""What a customer's documents have billed so far, all together. The next document is what is due, less this.

It is kept in the form in which it was measured and priced, so a month in which nothing has moved is not measured again.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import Struct
from msgspec import json as typed_json

from mileage.billing import billing_schema as tables
from mileage.billing.closes import Seen
from mileage.billing.months import Dates, Month
from mileage.billing.pricing import Carry, TrueUp
from mileage.billing.uses import Use
from mileage.core.messages import Message
from mileage.db import blobs
from mileage.db.database import select_in, upsert
from mileage.distance.pieces import Piece

Reach = dict[str, Dates]
"""For each source, the dates whose days decide a vehicle's month.

A vehicle that is silent from 28 June until 3 July has June's km decided by 3 July too, since the km of that silence
are shared between the months.
"""


class VehicleMonth(NamedTuple):
    """One customer's month with one vehicle, as it is measured now or as it was billed."""

    reach: Reach
    uses: list[Use]
    last_piece: Piece | None
    """See `Meter.last_piece`."""


class Balance(Struct, array_like=True):
    """What a customer has been billed outside any month. It is stored, so fields are only ever added at the end."""

    true_ups: dict[str, TrueUp] = {}
    """By contract."""
    credits: dict[int, Decimal] = {}
    """By line of the log."""
    partly_billed: dict[str, Seen] = {}
    """The months that a final statement or a reissue has billed since their last close, which their carries ignore.

    Each has how far the first such document had read.
    """


class MonthRow(NamedTuple):
    """A `VehicleMonth` as it is stored."""

    month: str
    customer: str
    vehicle_key: str
    reach_last: str
    reach: str
    data: bytes


class CarryRow(NamedTuple):
    customer: str
    month: str
    data: bytes


class BalanceRow(NamedTuple):
    customer: str
    data: bytes


class Booking(NamedTuple):
    """The rows to store with some documents, each in the place of any with its key."""

    months: list[MonthRow]
    carries: list[CarryRow]
    balances: list[BalanceRow]


MonthsByVehicle = dict[str, VehicleMonth]
MonthsByCustomer = defaultdict[str, MonthsByVehicle]

MONTHS = blobs.Codec[tuple[list[Use], Piece | None]](
    tuple[list[Use], Piece | None], blobs.Format(Message("a billed month"), 2, is_compressed=True)
)
CARRIES = blobs.Codec[Carry](Carry, blobs.Format(Message("what a month has handed on"), 1, is_compressed=True))
BALANCES = blobs.Codec[Balance](Balance, blobs.Format(Message("a customer's balance"), 1, is_compressed=True))
_decode_reach = typed_json.Decoder(Reach).decode


def month_row(month: Month, customer: str, vehicle: str, billed: VehicleMonth) -> MonthRow:
    reach_last = max((dates.last for dates in billed.reach.values()), default=date.max)
    data = MONTHS.pack((billed.uses, billed.last_piece))
    return MonthRow(str(month), customer, vehicle, str(reach_last), json.dumps(billed.reach, default=str), data)


def read_months(connection: sa.Connection, month: Month, customers: Collection[str]) -> MonthsByCustomer:
    """Give what each of the customers has been billed for each vehicle in the month."""
    sql = "SELECT * FROM mileage_billed_month WHERE month = ? AND customer IN ({keys})"
    found = MonthsByCustomer(dict)
    for row in select_in(connection, sql, str(month), keys=list(customers)):
        uses, last_piece = MONTHS.unpack(row.data)
        found[row.customer][row.vehicle_key] = VehicleMonth(_decode_reach(row.reach), uses, last_piece)
    return found


def first_month(connection: sa.Connection) -> Month | None:
    """Give the first month for which anybody has been billed."""
    first = connection.scalar(sa.select(sa.func.min(tables.billed_months.c.month)))
    return Month.read(first) if first else None


def customers_of(connection: sa.Connection, month: Month, vehicles: Collection[str]) -> set[str]:
    """Give the customers that have been billed for any of these vehicles in the month."""
    sql = "SELECT DISTINCT customer FROM mileage_billed_month WHERE month = ? AND vehicle_key IN ({keys})"
    return {customer for (customer,) in select_in(connection, sql, str(month), keys=list(vehicles))}


def reaching(connection: sa.Connection, since: Mapping[str, date]) -> Iterator[tuple[str, Month, Reach]]:
    """Take a date for each vehicle, and give the vehicles' billed months that a day from then on may have a say in.

    Each date is taken back to the first of its month, so that vehicles share a query. So it may give a few too many.
    """
    vehicles_by_date = defaultdict[date, list[str]](list)
    for vehicle, day in since.items():
        vehicles_by_date[day.replace(day=1)].append(vehicle)
    sql = "SELECT vehicle_key, month, reach FROM mileage_billed_month WHERE reach_last >= ? AND vehicle_key IN ({keys})"
    for first, vehicles in vehicles_by_date.items():
        for vehicle, month, reach in select_in(connection, sql, str(first), keys=vehicles):
            yield vehicle, Month.read(month), _decode_reach(reach)


def read_carries(connection: sa.Connection, month: Month, customers: Collection[str]) -> dict[str, Carry]:
    """Give the carries that are stored for that very month, by customer."""
    sql = "SELECT customer, data FROM mileage_carry WHERE month = ? AND customer IN ({keys})"
    return {key: CARRIES.unpack(data) for key, data in select_in(connection, sql, str(month), keys=list(customers))}


def carries_before(connection: sa.Connection, month: Month, customers: Collection[str]) -> dict[str, Carry]:
    """Give what the month was handed, for those of the customers that have ever been handed anything."""
    sql = "SELECT customer, MAX(month) FROM mileage_carry WHERE month < ? AND customer IN ({keys}) GROUP BY customer"
    customers_by_month = defaultdict[str, list[str]](list)
    for customer, last in select_in(connection, sql, str(month), keys=list(customers)):
        customers_by_month[last].append(customer)
    found = dict[str, Carry]()
    for last, keys in customers_by_month.items():
        found |= read_carries(connection, Month.read(last), keys)
    return found


def read_balances(connection: sa.Connection, customers: Collection[str]) -> defaultdict[str, Balance]:
    rows = select_in(
        connection, "SELECT customer, data FROM mileage_balance WHERE customer IN ({keys})", keys=list(customers)
    )
    return defaultdict(Balance, {customer: BALANCES.unpack(data) for customer, data in rows})


def write(connection: sa.Connection, bookings: Iterable[Booking]) -> None:
    together = Booking([], [], [])
    for each in bookings:
        together.months.extend(each.months)
        together.carries.extend(each.carries)
        together.balances.extend(each.balances)
    month_key = ["month", "customer", "vehicle_key"]
    upsert(
        connection, tables.billed_months, month_key, ["reach_last", "reach", "data"], list(map(tuple, together.months))
    )
    upsert(connection, tables.carries, ["customer", "month"], ["data"], list(map(tuple, together.carries)))
    upsert(connection, tables.balances, ["customer"], ["data"], list(map(tuple, together.balances)))

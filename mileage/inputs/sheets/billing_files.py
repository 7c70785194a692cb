"""Customers and assignments as people keep them, in tables."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from mileage.core.errors import BadPoint, MileageError
from mileage.core.messages import Message
from mileage.inputs.mapping import Mapping
from mileage.inputs.sheets import sheet
from mileage.inputs.sheets.sheet import Row, Sheet

T = TypeVar("T")

OPTIONS = ("tz", "date_order", "encoding", "separator")
MAX_LISTED = 100

_CUSTOMER_NAMES = "customer client lessee renter 客户 承租人 承租方"
CUSTOMERS = Sheet(
    noun=Message("customer"),
    names={
        "customer": _CUSTOMER_NAMES,
        "name": "name fullname company legalname 名称 全称 客户名称 公司名称",
        "reference": "reference ref account accountnumber accountno customernumber customerno 编号 客户编号",
        "address": "address 地址",
        "language": "language lang 语言",
        "billing_day": "billingday billday invoiceday 账单日 结算日",
        "email": "email mail emailaddress billingemail invoiceemail 邮箱 邮箱地址 电子邮箱 电子邮件",
    },
    needed=("customer",),
    options=OPTIONS,
    max_listed=MAX_LISTED,
)
ASSIGNMENTS = Sheet(
    noun=Message("assignment"),
    names={
        "vehicle": (
            "vehicle vehicleno vehiclenumber vin plate plateno platenumber truck registration 车辆 车架号 车牌 车牌号"
        ),
        "customer": _CUSTOMER_NAMES + " customername 客户名称",
        "from": "from start startdate starttime since pickupdate 开始 开始日期 开始时间 起租日期",
        "until": "until 截至",
        "to": "to end enddate endtime lastday returndate 结束 结束日期 结束时间 还车日期 到期日期 到期日",
        "plan": "plan tariff 套餐 方案 计费方案",
        "contract": (
            "contract contractnumber contractno contractnr contractid contractref lease leasenumber leaseno"
            " agreement agreementnumber agreementno 合同 合同号 合同编号 合同号码"
        ),
    },
    needed=("vehicle", "customer", "from"),
    options=OPTIONS,
    time_fields=("from", "until", "to"),
    max_listed=MAX_LISTED,
)


class AssignmentRequest(NamedTuple):
    """An assignment as it was typed."""

    vehicle: str
    customer: str
    from_ms: int
    until_ms: int | None = None
    plan: str | None = None
    contract: str | None = None


def read_customers(path: Path, mapping: Mapping, make: Callable[[dict[str, str | None]], T]) -> list[T]:
    """Give what `make` makes of each row, or refuse the whole file. `make` gets an empty cell as None."""

    def convert(row: Row) -> T:
        typed = {field: row.text(field) for field in CUSTOMERS.names}
        return make(typed | {"reference": row.as_shown("reference")})

    return [customer for _, customer in CUSTOMERS.load(path, mapping, ZoneInfo("UTC"), convert)]


def read_assignments(path: Path, mapping: Mapping, zone: ZoneInfo) -> list[tuple[Message, AssignmentRequest]]:
    """Give each assignment with its place in the file, or refuse the whole file."""
    return ASSIGNMENTS.load(path, mapping, zone, _assignment)


def refusal(what: Message, problems: list[Message]) -> MileageError:
    """Make the error for rows that were read, and then turn out not to fit what is stored."""
    return sheet.refusal(what, problems, MAX_LISTED)


def _assignment(row: Row) -> AssignmentRequest:
    since = row.text("from")
    until = row.text("until")
    to = row.text("to")
    if until and to:
        raise BadPoint("bad_time", Message("it has two ends: keep either `until` or `to`"))
    if not since:
        raise BadPoint("bad_time", Message("its start is missing"))
    until_ms = None
    if until:
        until_ms = row.times.read_moment(until)
    elif to:
        until_ms = row.end_ms("to")
    return AssignmentRequest(
        vehicle=row.text("vehicle") or "",
        customer=row.text("customer") or "",
        from_ms=row.times.read_moment(since),
        until_ms=until_ms,
        plan=row.text("plan"),
        contract=row.as_shown("contract"),
    )

"""Master data as offices keep it: a table of drivers, of vehicles or of organisations, or a workbook of those.

The rows are given as they were typed. So one may name a driver or an organisation by its name, and have no id.
"""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from mileage.core.errors import BadPoint, MileageError
from mileage.core.identity import letters
from mileage.core.messages import Message
from mileage.inputs.documents.master_data import MAX_ROWS
from mileage.inputs.files.table import ZeroPadded, as_names
from mileage.inputs.mapping import Mapping
from mileage.inputs.names import PLATE_NAMES, plain
from mileage.inputs.sheets import sheet
from mileage.inputs.sheets.sheet import Row, Sheet, Tab
from mileage.inputs.words import located

OPTIONS = ("tz", "date_order", "encoding", "separator")
MAX_LISTED = 100


def _each(words: str, *endings: str) -> str:
    """Give every word with every ending, as `Sheet.names` has them."""
    return " ".join(word + ending for word in words.split() for ending in endings)


_ORGANISATION = "organisation organization org company branch depot department 组织 机构 单位 公司 部门 车队"
_DRIVER = "driver employee 驾驶员 司机 员工"
_ID_ENDINGS = ("id", "no", "nr", "number", "code", "编号", "代码", "编码")
SHEET = Sheet(
    noun=Message("row of master data"),
    names={
        "id": "id code 编号 代码 编码",
        "name": "name 名称",
        "driver": _DRIVER,
        "driver_id": _each(_DRIVER + " personnel staff", *_ID_ENDINGS) + " 工号",
        "driver_name": _each(_DRIVER, "name", "姓名") + " fullname 姓名",
        "first_name": "firstname firstnames givenname forename",
        "last_name": "lastname surname familyname",
        "card": (
            _each("card drivercard tachographcard tachocard", "", "no", "nr", "number")
            + " number 卡号 驾驶员卡 驾驶员卡号 司机卡 司机卡号"
        ),
        "vin": "vin vehicle chassisnumber chassisno 车架号 vin码 车辆识别码 车辆识别代号 车辆",
        "plate": PLATE_NAMES + " registrationnumber registrationno numberplate vrn",
        "nation": (
            _each("nation country", "", "code")
            + " cardnation cardcountry issuingcountry issuingnation issuingmemberstate platenation platecountry"
            " registrationnation registrationcountry 国家 国别 国家代码 发卡国 发卡国家 注册国 注册国家"
        ),
        "organisation": _ORGANISATION + " employer owner 所属组织 所属机构 所属单位 所属公司 所属部门 所属车队",
        "organisation_id": _each(_ORGANISATION, *_ID_ENDINGS),
        "organisation_name": _each(_ORGANISATION, "name", "名称"),
        "parent": _each("parent 上级", "", "name", "名称", *_ID_ENDINGS, *_ORGANISATION.split()),
        "phone": "phone phonenumber 手机号",  # a driver's is passed over, but a vehicle's belongs in the register
        "from": "from validfrom start startdate since 开始 开始日期 开始时间 生效日期 入职日期",
        "until": "until validuntil 截至",
        "to": "to validto end enddate lastday 结束 结束日期 结束时间 离职日期",
    },
    needed=(),
    options=OPTIONS,
    passed_over=(
        "no nr 序号 mobile email address dateofbirth birthdate cardexpiry cardexpirydate"
        " cardvaliduntil licencenumber licensenumber make model year 电话 联系电话 邮箱 地址 出生日期 卡有效期"
        " 驾驶证号 品牌 车型"
    ),
    time_fields=("from", "until", "to"),
    max_rows=MAX_ROWS,
)

_PERIOD = {"from", "until", "to"}
_OF_AN_ORGANISATION = {"organisation", "organisation_id", "organisation_name"}
_ONLY_OF_DRIVERS = {"driver", "driver_id", "driver_name", "first_name", "last_name", "card"}
_ONLY_OF_VEHICLES = {"vin", "plate"}
_TITLE_OF_DRIVERS = re.compile(r"driver|employee|staff|驾驶员|司机|员工")
_TITLE_OF_ORGANISATIONS = re.compile(r"organi[sz]ation|compan|branch|depot|department|组织|机构|单位|公司|部门")
_NO_START = re.compile(r"\b(0001|1753|1899|1900)\b")
_NO_END = re.compile(r"\b(2999|9999)\b")
"""The years that databases write for a period with no start, or no end."""
_FORMATTED_NUMBER = re.compile(r"\d+[.,]00|\d{1,3}([.,])\d{3}(\1\d{3})+([.,]00)?|\d([.,]\d+)?e\+\d+", re.IGNORECASE)
"""Such as 1234567890123450.00, 1,234,567,890,123,450 or 1.23457E+15."""
_EXACT_DIGITS = 15
"""Of a number in a spreadsheet."""
_CARD_LENGTHS = (14, 16)
"""A tachograph card's number, without and with the two characters that change when it is renewed."""


class Period(NamedTuple):
    """None is no start, or no end."""

    from_ms: int | None
    until_ms: int | None


class Named(NamedTuple):
    """Whom a row is about. It has an id, a name or both."""

    id: str | None
    name: str | None


class OrganisationRow(NamedTuple):
    named: Named
    parent: str | None
    """An id or a name."""
    period: Period


class VehicleRow(NamedTuple):
    vin: str
    plate: str | None
    nation: str | None
    organisation: str | None
    """An id or a name."""
    period: Period


class DriverRow(NamedTuple):
    named: Named
    card: str | None
    nation: str | None
    organisation: str | None
    """An id or a name."""
    period: Period


AnyRow = OrganisationRow | VehicleRow | DriverRow


class MasterFile(NamedTuple):
    rows: list[tuple[Message, AnyRow]]
    """Each with its place in the file."""
    problems: list[Message]
    """One for each row that cannot be read."""
    notes: list[Message]


class _Kind(NamedTuple):
    """What one table lists."""

    noun: Message
    fields: set[str]
    convert: Callable[[Row], AnyRow]


def read_master_file(path: Path, mapping: Mapping, zone: ZoneInfo) -> MasterFile:
    """Read every table of the file. A header that is not one of the three lists refuses it."""
    problems = list[Message]()
    tabs = SHEET.tabs(path, mapping, zone, problems)
    rows = list[tuple[Message, AnyRow]]()
    for tab in tabs:
        kind = _kind_of(tab)
        if fault := _header_fault(tab, kind):
            raise SHEET.unfit(tab.header, located(tab.place, fault))
        listed = [(place, row) for place, row in tab.rows if not _is_total(row)]
        rows += sheet.converted(listed, kind.convert, problems)
    return MasterFile(rows, problems, sheet.unread_tabs(path, mapping, tabs))


def refusal(problems: list[Message]) -> MileageError:
    """Make the error for a file of which nothing is stored."""
    return sheet.refusal(SHEET.noun, problems, MAX_LISTED)


def _kind_of(tab: Tab) -> _Kind:
    """The columns decide. Where they could be of drivers or of organisations, the table's title does."""
    fields = tab.columns.keys()
    if fields & _ONLY_OF_DRIVERS:
        return _DRIVERS
    if fields & _ONLY_OF_VEHICLES:
        return _VEHICLES
    if "parent" in fields:
        return _ORGANISATIONS

    title = plain(tab.title)
    if _TITLE_OF_DRIVERS.search(title):
        return _DRIVERS
    if "name" not in fields:
        return _ORGANISATIONS
    names_two = "organisation_name" in fields or len(fields & {"id", *_OF_AN_ORGANISATION}) > 1
    if names_two:  # somebody, and the organisation that employs them
        return _DRIVERS
    if _TITLE_OF_ORGANISATIONS.search(title):
        return _ORGANISATIONS
    message = Message(
        "it may list drivers or organisations: rename the column {name!r} to driver_name or organisation_name",
        name=tab.columns["name"],
    )
    raise SHEET.unfit(tab.header, located(tab.place, message))


def _header_fault(tab: Tab, kind: _Kind) -> Message | None:
    fields = tab.columns.keys()
    for field, name in tab.columns.items():
        if field not in kind.fields:
            return Message(
                "a list of {kind} has no column {name!r}: remove it, or give each list a sheet of its own",
                kind=kind.noun,
                name=name,
            )
    if kind is _VEHICLES:
        if "vin" not in fields:
            return Message("no header has the column {column}", column="vin")
        if not fields & {"plate", *_OF_AN_ORGANISATION}:
            return Message("no header has the column {column}", column=Message("plate or organisation"))
        return None

    own = "driver" if kind is _DRIVERS else "organisation"
    ids = [field for field in ("id", f"{own}_id") if field in fields]
    names = [field for field in ("name", f"{own}_name", "last_name") if field in fields]
    if not (ids or names or own in fields):
        return Message("no header has the column {column}", column=Message("id or name"))
    for same in (ids, names, [*names, own] if ids and own in fields else []):
        if len(same) > 1:
            first, second, *_ = (tab.columns[field] for field in same)
            return Message("the columns {first!r} and {second!r} say the same: keep one", first=first, second=second)
    if "first_name" in fields and not names:
        return Message("no header has the column {column}", column="last_name")
    if plain(tab.columns.get("card", "")) == "number" and "nation" not in fields:
        return Message("rename the column {name!r} to card_number or driver_id", name=tab.columns["card"])
    return None


def _is_total(row: Row) -> bool:
    """A company may be called Total, but a sum has no words beside it."""
    words = [cell for cell in as_names(list(row.cells.values())) if any(map(str.isalpha, cell))]
    return row.is_total() and len(words) == 1


def _organisation(row: Row) -> OrganisationRow:
    return OrganisationRow(_named(row, "organisation"), _id(row, "parent"), _period(row))


def _vehicle(row: Row) -> VehicleRow:
    vin = row.as_shown("vin")
    if not vin:
        raise BadPoint("no_identity", Message("the vehicle is missing"))
    return VehicleRow(vin, row.as_shown("plate"), row.as_shown("nation"), _its_organisation(row), _period(row))


def _driver(row: Row) -> DriverRow:
    nation = row.as_shown("nation")
    card = _card(row)
    prefix, colon, number = (card or "").partition(":")
    if colon and prefix.isupper() and len(prefix) <= 3:  # as we list a card, such as AT:C0000004
        nation = prefix
        card = number
    if nation and card:
        _refuse_lost_zeros(card)
    return DriverRow(_named(row, "driver"), card, nation, _its_organisation(row), _period(row))


_ORGANISATIONS = _Kind(
    Message("organisations"), {"id", "name", "parent", "nation", "phone", *_OF_AN_ORGANISATION, *_PERIOD}, _organisation
)
_VEHICLES = _Kind(Message("vehicles"), {"nation", *_ONLY_OF_VEHICLES, *_OF_AN_ORGANISATION, *_PERIOD}, _vehicle)
_DRIVERS = _Kind(
    Message("drivers"), {"id", "name", "nation", "phone", *_ONLY_OF_DRIVERS, *_OF_AN_ORGANISATION, *_PERIOD}, _driver
)


def _named(row: Row, own: str) -> Named:
    """The column `own`, such as "driver", is the id beside a column of names, and otherwise the name."""
    own_id = _id(row, "id") or _id(row, f"{own}_id")
    last_name = row.text("name") or row.text(f"{own}_name") or row.text("last_name")
    name = " ".join(filter(None, (row.text("first_name"), last_name))) or None
    if row.cells.keys() & {"name", f"{own}_name", "last_name"}:
        own_id = own_id or _id(row, own)
    else:
        name = _id(row, own)
    if not letters(own_id or name or ""):
        raise BadPoint("no_identity", Message("it has neither an id nor a name"))
    return Named(own_id, name)


def _its_organisation(row: Row) -> str | None:
    return _id(row, "organisation_id") or _id(row, "organisation") or row.text("organisation_name")


def _id(row: Row, field: str) -> str | None:
    """Programs write the id 12 as 12.0 in a column of numbers that has gaps."""
    text = row.as_shown(field)
    number = re.fullmatch(r"(\d+)([.,]0)?", unicodedata.normalize("NFKC", text or ""))
    return number[1] if number else text


def _card(row: Row) -> str | None:
    """A spreadsheet keeps only 15 digits of a number, and no zeros before it. A card has 16 characters."""
    cell = row.cells.get("card")
    if isinstance(cell, ZeroPadded) and len(str(cell)) <= _EXACT_DIGITS:
        return cell.shown
    if isinstance(cell, int | float) or _FORMATTED_NUMBER.fullmatch(str(cell).strip()):
        message = Message(
            "a spreadsheet has made a number of the card {text!r}, which loses digits: "
            "format the column as text, and enter the card again",
            text=str(cell)[:40],
        )
        raise BadPoint("bad_identity", message)
    if re.search(r"[,;，；、\n]", row.name("card")):
        message = Message("{text!r} is more than one card: give each a row", text=row.name("card")[:70])
        raise BadPoint("bad_identity", message)
    return row.text("card")


def _refuse_lost_zeros(card: str) -> None:
    digits = letters(card)
    if digits.isdecimal() and len(digits) < max(_CARD_LENGTHS) and len(digits) not in _CARD_LENGTHS:
        message = Message(
            "the card {text!r} has {count} of 16 digits, as when a spreadsheet drops the zeros before a number: "
            "format the column as text, and enter the card again",
            text=card,
            count=len(digits),
        )
        raise BadPoint("bad_identity", message)


def _period(row: Row) -> Period:
    since = _time_text(row, "from")
    until = _time_text(row, "until")
    to = _time_text(row, "to")
    if until and to:
        raise BadPoint("bad_time", Message("it has two ends: keep either `until` or `to`"))
    until_ms = None
    if until:
        until_ms = row.times.read_moment(until)
    elif to:
        until_ms = row.end_ms("to")
    return Period(row.times.read_moment(since) if since else None, until_ms)


def _time_text(row: Row, field: str) -> str | None:
    """Give None for an empty cell, and for a far year that stands for no start or no end, as in 31.12.9999."""
    text = row.text(field)
    far_year = _NO_START if field == "from" else _NO_END
    return None if not text or far_year.search(text) else text

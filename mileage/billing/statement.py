"""A document and its lines. An issued one is stored as this JSON, so fields are only ever added, with a default."""

import datetime as dt
import hashlib
from decimal import Decimal
from typing import Literal

from msgspec import Struct, field, json

from mileage.billing import causes
from mileage.core.messages import Message
from mileage.core.wording import Language

NO_RANGE = Message("A distance has no range if an earlier release measured a day of it.")

DocumentKind = Literal["statement", "final", "credit_note"]
LineKind = Literal["distance", "waiver", "fee", "minimum", "true_up", "adjustment", "credit"]
Adjusts = Literal["", "distance", "fee", "minimum"]


class LineDay(Struct, gc=False):
    date: dt.date
    km: float
    estimated_km: float


class Charge(Struct, gc=False):
    """The km beyond the allowance that have one price."""

    km: float
    per_km: Decimal
    zone: str


class LineJob(Struct, gc=False):
    id: str
    km: float


class Difference(Struct, gc=False):
    """Km that a line bills beyond its odometer's rise, for one reason. Those that it leaves out are negative."""

    reason: str
    """In English: the id of one of the messages in `reasons`."""
    km: float


class Issuer(Struct, frozen=True, gc=False):
    """Who a document is from."""

    name: str
    address: str = ""
    email: str = ""
    phone: str = ""
    tax_number: str = ""
    footer: str = ""
    """Such as the bank account to pay to."""
    logo: str = ""
    """The SHA-256 under which its picture is stored, if it has one."""
    seal: bool = False
    """Whether a PDF leaves room for a seal."""


class Line(Struct, kw_only=True, gc=False):
    """One thing that is billed. On an adjustment, each km and amount is the change since it was last billed.

    Only a distance and its adjustments have `km`, so the lines of all documents add up to what was driven.
    """

    kind: LineKind
    month: str
    vehicle: str = ""
    """Empty on a credit, and on a line about a contract with several vehicles."""
    plate: str = ""
    start: str = field(name="from")
    until: str
    plan: str = ""
    km: float = 0.0
    low_km: float | None = None
    high_km: float | None = None
    """The range of `km`. Only a distance has one, and not if an earlier release measured one of its days."""
    measured_km: float = 0.0
    estimated_km: float = 0.0
    adjusted_km: float = 0.0
    private_km: float = 0.0
    included_km: float = 0.0
    beyond_km: float = 0.0
    amount: Decimal = Decimal(0)
    odometer_start_km: float | None = None
    odometer_end_km: float | None = None
    charges: list[Charge] = []
    days: list[LineDay] = []
    link: str = ""
    """To the page of its days. It is stored from the `#` on, and `links` puts the address in front."""
    cause: str = ""
    """Why it changes what was billed before, in English. `cause_of` gives it for any language."""
    log: list[int] = []
    """The lines of the log behind a cause, a waiver or a credit."""
    forecast_km: float | None = None
    jobs: list[LineJob] = []
    """The customer's jobs that ended in the period. They are named, and not priced."""
    contract: str = ""
    adjusts: Adjusts = ""
    """Of an adjustment, the kind of line that it changes. An earlier release's name none, and change a distance."""
    reason: str = ""
    """Of a waiver or a credit, as it was typed."""
    waived_km: float = 0.0
    """Those of a distance's km that are waived. A waiver's own line shows its part of them."""
    allowance: str = ""
    """Of a distance on a plan: `monthly`, `rollover` or `term`."""
    carried_km: float = 0.0
    """What earlier months have left of the allowance. A term's is negative if more was driven than included."""
    term_km: float = 0.0
    """Of a true-up, the whole term's km that are set against `included_km`."""
    months: float | None = None
    per_month: Decimal | None = None
    """Of a fee or a minimum, the share of a month that it is for, and what a whole month has."""
    billed_on: int | None = None
    """Of an adjustment on a corrected statement, the other document that has billed this already."""
    differences: list[Difference] = []
    """Of a distance with both odometers: the end, less the start, plus these is `km`, to the metre."""
    odometer_start_estimated: bool = False
    odometer_end_estimated: bool = False
    """That end lies in a silence, whose km the odometer measured as a whole and which are shared by time."""
    shared_km: float = 0.0
    """Those of a distance's `estimated_km` that an odometer measured. Only their split between periods is estimated."""


class Statement(Struct, gc=False):
    """A document for one customer. It is a draft until it is `closed`."""

    month: str
    customer: str
    name: str
    reference: str
    address: str
    language: Language
    timezone: str
    closed: bool
    issued: str | None
    currency: str
    total_km: float
    included_km: float
    total_amount: Decimal
    lines: list[Line]
    forecast_km: float | None = None
    forecast_amount: Decimal | None = None
    """Only a draft has these two. They are for its own month, without adjustments."""
    digest: str | None = None
    """SHA-256 of an issued one's stored content."""
    number: int | None = None
    """It is stored beside the content, since it is only known as the document is stored."""
    kind: DocumentKind = "statement"
    start: str = field(name="from", default="")
    until: str = ""
    """Its period. An earlier release's have none, and are for the calendar's month."""
    contract: str = ""
    """Of a final statement."""
    cancels: int | None = None
    """Of a credit note, the statement's number."""
    replaces: int | None = None
    """Of a corrected statement, the number of the one that was cancelled."""
    reason: str = ""
    """Why a statement was reissued, as it was typed."""
    issuer: Issuer | None = None
    """As it was when the document was issued. None if there was none, as in an earlier release."""


def decode(content: bytes, number: int) -> Statement:
    """Read an issued document's stored JSON, and fill in its digest and its number."""
    statement = json.decode(content, type=Statement)
    statement.digest = hashlib.sha256(content).hexdigest()
    statement.number = number
    return statement


def cause_of(line: Line) -> Message:
    """Why the line changes what was billed before. For any other line it is empty."""
    return causes.from_text(line.cause)

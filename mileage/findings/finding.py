"""A finding is one cause on one vehicle, however many days it lasts. It has a *part* for each month.

To add a kind, name it in `FindingKind`, and have a function of a `…_checks` module yield a `Noticed` for it. Then give
it its words in `kind_names`, in `workers/web/static/findings.js` and in `mileage/core/zh.po`.
"""

from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple, Self

from msgspec import Struct

from mileage.billing.acceptances import Accepted
from mileage.core.errors import MileageError
from mileage.core.messages import COMMA, Message, joined

STILL_GROWING = -1
"""In the place of the metres that an acceptance names, while they grow by themselves until the month ends."""


class FindingKind(StrEnum):
    POOR = "poor"
    DOUBT = "doubt"
    SILENT = "silent"
    ODOMETER_BACK = "odometer_back"
    ODOMETER_SCALE = "odometer_scale"
    UNASSIGNED = "unassigned"
    SOURCES = "sources"
    TWO_VEHICLES = "two_vehicles"
    READING = "reading"
    NEW_TERMINAL = "new_terminal"
    LATE_CHANGE = "late_change"
    UNUSUAL_AMOUNT = "unusual_amount"
    ALLOWANCE = "allowance"
    DISPUTE = "dispute"
    SERVICE = "service"
    FEED = "feed"

    @classmethod
    def read(cls, typed: str) -> Self:
        name = typed.strip().lower()
        if name not in list(cls):
            kinds = joined(cls, COMMA)
            raise MileageError(
                Message("{text!r} is no kind of finding: those are {kinds}", text=typed[:40], kinds=kinds)
            )
        return cls(name)


class Status(StrEnum):
    OPEN = "open"
    ACCEPTED = "accepted"
    BILLED = "billed"
    """Nobody has accepted it, and its months are closed."""
    GONE = "gone"
    """Its cause is gone."""


class Whose(StrEnum):
    VEHICLE = "vehicle"
    CUSTOMER = "customer"
    FEED = "feed"
    EVERYBODY = "everybody"
    """It is only ever due, and stands for all the others."""


class Owner(NamedTuple):
    """What is examined as one."""

    whose: Whose
    name: str = ""
    """A vehicle's key, or a customer's folded name."""


class Stake(NamedTuple):
    """How many metres less, and how many more, than are billed may have been driven."""

    below_m: int = 0
    above_m: int = 0

    @property
    def metres(self) -> int:
        return self.below_m + self.above_m

    def plus(self, other: "Stake") -> "Stake":
        return Stake(self.below_m + other.below_m, self.above_m + other.above_m)


class Money(NamedTuple):
    amount: Decimal
    currency: str


class Noticed(NamedTuple):
    """What one check has seen in one day, silence or period of a month."""

    kind: FindingKind
    vehicle: str
    """Empty if it is about a customer or the feed."""
    customer: str
    """The folded name of whoever is billed for it. Empty for nobody."""
    from_ms: int
    until_ms: int
    stake: Stake
    detail: Message
    """What happened."""
    step: Message
    """What would mend it."""
    keys: tuple[Accepted, ...]
    """It is accepted if all of these are. They have its metres, so that an acceptance lapses when those change."""
    holds_close: bool
    cause: str = ""
    """Tells apart those of one kind that must not become one finding."""
    money: Money | None = None
    """With none, the stake is priced by the vehicle's plan."""
    silent_since_ms: int | None = None
    """The last report, if it is about a vehicle that has not reported since."""
    shown_in: str = ""
    """The month of the report that shows it, if that may be a later one."""
    holds_reissue: bool = False
    """Whether it is about doubtful km that have come to a closed month."""


class Part(Struct, array_like=True, gc=False, frozen=True):
    """A finding's days within one month. It is stored, so fields are only ever added at the end."""

    kind: FindingKind
    cause: str
    month: str
    vehicle: str
    customer: str
    from_ms: int
    until_ms: int
    metres: int
    """What is at stake."""
    money: Money | None
    holds_close: bool
    detail: dict[str, Any]
    step: dict[str, Any]
    """Both are messages, `as_stored`."""
    keys: tuple[Accepted, ...]
    is_accepted: bool
    """The reason is not kept here, where an erasure would not reach it."""
    silent_since_ms: int | None
    shown_in: str
    holds_reissue: bool
    carried_to: str = ""
    """If its own month is closed and that which shows it is not, it holds up the close of that one."""


class Finding(NamedTuple):
    id: int
    """It stays the same while the finding grows, and if it goes and comes back. It is 0 until it is stored."""
    owner: Owner
    status: Status
    parts: tuple[Part, ...]
    """In order of time. All have the same kind and vehicle."""

    @property
    def kind(self) -> FindingKind:
        return self.parts[0].kind

    @property
    def vehicle(self) -> str:
        return self.parts[0].vehicle

    @property
    def from_ms(self) -> int:
        return self.parts[0].from_ms

    @property
    def until_ms(self) -> int:
        return max(part.until_ms for part in self.parts)

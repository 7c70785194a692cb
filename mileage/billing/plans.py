"""Plans, and their prices over time. A plan's key is its folded name.

Each stored row is one version of a plan, and belongs to a line of the log. An undo negates its `entry`.
"""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple, Self

import sqlalchemy as sa
from msgspec import Struct, json, structs

from mileage.billing import billing_schema, money
from mileage.billing.assignments import Assignment
from mileage.changes import log_periods
from mileage.changes.log_periods import LogPeriod, Whose
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError, NotFound
from mileage.core.history import History, histories_by_key
from mileage.core.identity import checked_name, folded_name
from mileage.core.messages import COMMA, Message, joined

COLUMNS = ["plan", "from", "included_km", "per_km", "currency", "tiers", "pooled", "zones", "private_free"]
COLUMNS += ["fee", "minimum", "allowance"]
MAX_TIERS = 20
MAX_ZONES = 50

_TABLE = billing_schema.plans


class Allowance(StrEnum):
    """What becomes of included km that a month leaves unused."""

    MONTHLY = "monthly"
    """They lapse."""
    ROLLOVER = "rollover"
    """They are kept for later months."""
    TERM = "term"
    """All months' km are set against all months' allowances, once, when the contract ends."""

    @classmethod
    def read(cls, typed: str) -> Self:
        name = typed.strip().lower()
        if name not in list(cls):
            raise MileageError(Message("the allowance {text!r} must be monthly, rollover or term", text=typed[:40]))
        return cls(name)


class Tier(NamedTuple):
    """Another price, from so many metres beyond the allowance. Its start is prorated as the allowance is."""

    from_m: int
    per_km: Decimal


Tiers = tuple[Tier, ...]
ZonePrices = dict[str, Decimal]


class Terms(Struct, frozen=True):
    """What a plan charges."""

    name: str = ""
    currency: str = ""
    included_m: int = 0
    """The allowance, for one contract and a whole month."""
    per_km: Decimal = Decimal(0)
    """The price of a km beyond the allowance."""
    tiers: Tiers = ()
    pooled: bool = False
    """Whether a customer's contracts on this plan share their allowances."""
    zones: ZonePrices = {}
    """The price of a km beyond the allowance in each zone."""
    private_free: bool = False
    """Whether trips that are marked private are neither charged nor set against the allowance."""
    decimals: int | None = None
    """Those of its currency when it was entered. Earlier releases stored none."""
    fee: Decimal = Decimal(0)
    """For one contract and a whole month, whatever is driven."""
    minimum: Decimal = Decimal(0)
    """What one contract's whole month costs at least, with its fee."""
    allowance: Allowance = Allowance.MONTHLY

    @property
    def carries(self) -> bool:
        """Whether one month has a say in what later ones cost."""
        return self.allowance is not Allowance.MONTHLY

    @property
    def bills_time(self) -> bool:
        """Whether a month counts even if nothing is driven in it."""
        return bool(self.fee or self.minimum or self.carries)

    @property
    def amount_decimals(self) -> int:
        return money.assumed_decimals(self.currency) if self.decimals is None else self.decimals

    def charge_the_same_as(self, other: "Terms") -> bool:
        return structs.replace(self, name=other.name, decimals=other.decimals) == other

    def described(self) -> Message:
        """As the log has it, such as "3,000 km included, pooled, then 0.35 CNY a km"."""
        clauses = [Message("{km:,.10g} km included", km=self.included_m / 1000)]
        if self.allowance is Allowance.ROLLOVER:
            clauses.append(Message("rolling over"))
        if self.allowance is Allowance.TERM:
            clauses.append(Message("trued up at the end of the term"))
        if self.pooled:
            clauses.append(Message("pooled"))
        clauses.append(Message("then {price} {currency} a km", price=self.per_km, currency=self.currency))
        for tier in self.tiers:
            clauses.append(Message("{price} from {km:,.10g} km beyond", price=tier.per_km, km=tier.from_m / 1000))
        for zone, per_km in self.zones.items():
            clauses.append(Message("{price} in {zone}", price=per_km, zone=zone))
        if self.private_free:
            clauses.append(Message("private trips free"))
        if self.fee:
            clauses.append(Message("a fee of {amount} a month", amount=self.fee))
        if self.minimum:
            clauses.append(Message("at least {amount} a month", amount=self.minimum))
        return joined(clauses, COMMA)


NO_PLAN = Terms()


class Version(NamedTuple):
    """A plan's terms from an instant until its next version. The first version holds for all earlier time too."""

    from_ms: int
    terms: Terms


def from_typed(
    name: str,
    *,
    included_km: object,
    per_km: object,
    currency: str,
    tiers: Mapping[Any, object],
    pooled: bool,
    zones: Mapping[str, object],
    private_free: bool,
    fee: object,
    minimum: object,
    allowance: str,
) -> Terms:
    """Check what a person typed. `tiers` has a price for each number of km, and `zones` one for each zone's name."""
    if len(tiers) > MAX_TIERS or len(zones) > MAX_ZONES:
        message = Message("a plan may have {tiers} tiers and {zones} zones at most", tiers=MAX_TIERS, zones=MAX_ZONES)
        raise MileageError(message)
    if pooled and Allowance.read(allowance) is Allowance.TERM:
        raise MileageError(
            Message("a pool has no end at which to true it up: for one allowance, give the vehicles one contract")
        )
    checked_tiers = _checked_tiers(tiers)
    code = currency.strip().upper()
    return Terms(
        name=checked_name(Message("plan"), name),
        currency=code,
        included_m=_metres(included_km, Message("km included")),
        per_km=money.price(per_km),
        tiers=checked_tiers,
        pooled=pooled,
        zones={zone: money.price(price) for zone, price in sorted(zones.items())},
        private_free=private_free,
        decimals=money.listed_decimals(code),
        fee=money.monthly(fee, Message("fee")),
        minimum=money.monthly(minimum, Message("minimum")),
        allowance=Allowance.read(allowance),
    )


class Plans:
    """All plans that stand, read once."""

    def __init__(self, connection: sa.Connection) -> None:
        rows = connection.execute(sa.select(_TABLE).where(_TABLE.c.entry > 0).order_by(_TABLE.c.id))
        self._histories = histories_by_key((row.plan, Version(row.from_ms, _terms_of(row))) for row in rows)

    def key(self, typed: str) -> str:
        """Give the key of the plan that was typed, or raise `NotFound`."""
        key = folded_name(typed)
        if key not in self._histories:
            message = Message(
                "there is no plan {name!r}: `mileage plans` lists them",
                on_web="there is no plan {name!r}: see the list of plans",
                name=typed[:100],
            )
            raise NotFound(message)
        return key

    def versions(self, key: str) -> History[Version]:
        """Give a plan's versions in order of time. An unknown plan has none."""
        return self._histories.get(key) or History()

    def terms_of(self, period: Assignment) -> Terms:
        """Give the terms that hold at the period's start, or `NO_PLAN` if it is on none."""
        versions = self._histories.get(period.plan)
        return versions.at_or_first(period.from_ms).terms if versions else NO_PLAN

    def terms_at(self, name: str, time_ms: int) -> Terms:
        """As `terms_of`, for the plan that a statement's line names."""
        versions = self._histories.get(folded_name(name))
        return versions.at_or_first(time_ms).terms if versions else NO_PLAN

    def any_has_an_allowance(self) -> bool:
        return any(each.terms.included_m for versions in self._histories.values() for each in versions)

    def billing_time(self) -> set[str]:
        """Give the keys of the plans on which, at any time, a month counts even if nothing is driven in it."""
        return {key for key, versions in self._histories.items() if any(each.terms.bills_time for each in versions)}

    def with_zone_prices(self) -> set[str]:
        """Give the keys of the plans that price a zone at any time."""
        return {key for key, versions in self._histories.items() if any(each.terms.zones for each in versions)}

    def decimals(self, currency: str) -> int:
        """Give a statement's decimals: the most of any plan in the currency, so that no line is rounded twice."""
        found = list[int]()
        for versions in self._histories.values():
            found += [each.terms.amount_decimals for each in versions if each.terms.currency == currency]
        return max(found, default=money.assumed_decimals(currency))

    def split(self, period: Assignment) -> Iterator[Assignment]:
        """Cut the period at each change of its plan's terms, and give the parts in order."""
        rest = period
        if versions := self._histories.get(period.plan):
            for version in versions.changes_within(period.from_ms, period.until_ms):
                if version is not versions[0]:  # the first is no change, since it holds for earlier time too
                    yield rest._replace(until_ms=version.from_ms)
                    rest = rest._replace(from_ms=version.from_ms)
        yield rest

    def rows(self, calendar: Calendar) -> Iterator[dict[str, Any]]:
        """Give every version of every plan as a row of `COLUMNS`."""
        for key in sorted(self._histories):
            for index, (from_ms, terms) in enumerate(self._histories[key]):
                yield {
                    "plan": terms.name,
                    "from": "" if index == 0 else calendar.brief(from_ms),
                    "included_km": terms.included_m / 1000,
                    "per_km": str(terms.per_km),
                    "currency": terms.currency,
                    "tiers": {f"{tier.from_m / 1000:.10g}": str(tier.per_km) for tier in terms.tiers},
                    "pooled": terms.pooled,
                    "zones": {zone: str(per_km) for zone, per_km in terms.zones.items()},
                    "private_free": terms.private_free,
                    "fee": str(terms.fee),
                    "minimum": str(terms.minimum),
                    "allowance": terms.allowance.value,
                }


def write(connection: sa.Connection, entry: int, version: Version) -> None:
    """Store a version under a line of the log. It hides any earlier one of its plan from the same instant."""
    terms = version.terms
    key = folded_name(terms.name)
    row = {
        "entry": entry,
        "plan": key,
        "from_ms": version.from_ms,
        "name": terms.name,
        "currency": terms.currency,
        "decimals": terms.decimals,
        "included_m": terms.included_m,
        "per_km": str(terms.per_km),
        "tiers": json.encode(terms.tiers).decode(),
        "zones": json.encode(terms.zones).decode(),
        "pooled": terms.pooled,
        "private_free": terms.private_free,
        "fee": str(terms.fee),
        "minimum": str(terms.minimum),
        "allowance": terms.allowance.value,
    }
    connection.execute(_TABLE.insert(), row)
    log_periods.write(connection, entry, [LogPeriod(Whose.PLAN, key, version.from_ms)])


def keys_of_entry(connection: sa.Connection, entry: int) -> set[str]:
    """Give the keys of the plans that a standing line of the log has entered or changed."""
    return set(connection.scalars(sa.select(_TABLE.c.plan).filter_by(entry=entry)))


def _terms_of(row: sa.Row[*tuple[Any, ...]]) -> Terms:
    return Terms(
        name=row.name,
        currency=row.currency,
        included_m=row.included_m,
        per_km=Decimal(row.per_km),
        tiers=json.decode(row.tiers, type=Tiers),
        pooled=row.pooled,
        zones=json.decode(row.zones, type=ZonePrices),
        private_free=row.private_free,
        decimals=row.decimals,
        fee=Decimal(row.fee),
        minimum=Decimal(row.minimum),
        allowance=Allowance(row.allowance),
    )


def _checked_tiers(prices_by_km: Mapping[Any, object]) -> Tiers:
    what = Message("start of a tier")
    tiers = sorted(Tier(_metres(km, what), money.price(price)) for km, price in prices_by_km.items())
    starts_m = {tier.from_m for tier in tiers}
    if 0 in starts_m or len(starts_m) < len(tiers):
        raise MileageError(
            Message("each tier must start at a km of its own, above 0, counted from the end of the allowance")
        )
    return tuple(tiers)


def _metres(km: object, what: Message) -> int:
    """Typed km follow the same rules as a typed price."""
    return round(money.price(km, what) * 1000)

"""Plans, and their prices over time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from msgspec import Struct, json

from mileage.billing import money
from mileage.billing.assignments import Assignment
from mileage.core.calendar import Calendar
from mileage.core.errors import MileageError, NotFound
from mileage.core.identity import checked_name, folded_name
from mileage.db import labels
from mileage.db.labels import Label, LabelKind

COLUMNS = ["plan", "from", "included_km", "per_km", "currency", "tiers", "pooled", "zones", "private_free"]
MAX_TIERS, MAX_ZONES = 20, 50


class Terms(Struct, frozen=True, forbid_unknown_fields=True):
    """It is stored as JSON."""

    name: str = ""
    currency: str = ""
    included_m: int = 0
    """For one vehicle and a whole month."""
    per_km: Decimal = Decimal(0)
    tiers: tuple[tuple[int, Decimal], ...] = ()
    """From so many metres beyond the allowance, another price. They are prorated as it is."""
    pooled: bool = False
    zones: dict[str, Decimal] = {}
    """The price of a km beyond the allowance in each."""
    private_free: bool = False
    decimals: int | None = None
    """Its currency's, when it was entered. Earlier releases stored none."""

    @property
    def amount_decimals(self) -> int:
        return money.assumed_decimals(self.currency) if self.decimals is None else self.decimals

    def as_label(self, from_ms: int) -> Label:
        return Label(LabelKind.PLAN, folded_name(self.name), json.encode(self).decode(), from_ms)

    def __str__(self) -> str:
        told = [f"{self.included_m / 1000:,.10g} km included{', pooled' * self.pooled}"]
        told.append(f"then {self.per_km} {self.currency} a km")
        told += [f"{each} from {metres / 1000:,.10g} km beyond" for metres, each in self.tiers]
        told += [f"{each} in {zone}" for zone, each in self.zones.items()]
        return ", ".join(told + ["private trips free"] * self.private_free)


NO_PLAN = Terms()


def terms(
    name: str,
    included_km: object,
    per_km: object,
    currency: str,
    tiers: Mapping[Any, object],
    pooled: bool,
    zones: Mapping[str, object],
    private_free: bool,
) -> Terms:
    if len(tiers) > MAX_TIERS or len(zones) > MAX_ZONES:
        raise MileageError(f"a plan may have {MAX_TIERS} tiers and {MAX_ZONES} zones at most")
    steps = sorted((_metres(km, "start of a tier"), money.price(each)) for km, each in tiers.items())
    if len({0, *(metres for metres, _ in steps)}) <= len(steps):
        raise MileageError("each tier must start at a km of its own, above 0, counted from the end of the allowance")
    code = currency.strip().upper()
    return Terms(
        checked_name("plan", name),
        code,
        _metres(included_km, "km included"),
        money.price(per_km),
        tuple(steps),
        pooled,
        {zone: money.price(each) for zone, each in sorted(zones.items())},
        private_free,
        money.listed_decimals(code),
    )


class Plans:
    def __init__(self, connection: sa.Connection) -> None:
        found = defaultdict[str, dict[int, Terms]](dict)
        for label in labels.read(connection, LabelKind.PLAN):
            found[label.vehicle_key][label.from_ms] = json.decode(label.value, type=Terms)
        self.history = {key: sorted(some.items()) for key, some in sorted(found.items())}

    def key(self, typed: str) -> str:
        if folded_name(typed) not in self.history:
            raise NotFound(f"there is no plan {typed[:100]!r}: `mileage plans` lists them")
        return folded_name(typed)

    def at(self, key: str, time_ms: int) -> Terms:
        """Its first price holds for all earlier time."""
        history = self.history.get(key) or [(0, NO_PLAN)]
        return history[max(0, bisect_right(history, time_ms, key=lambda each: each[0]) - 1)][1]

    def decimals(self, currency: str) -> int:
        """For a statement's sums: the most that any plan in the currency has, so that no line is rounded twice."""
        every = (each for history in self.history.values() for _, each in history)
        found = [each.amount_decimals for each in every if each.currency == currency]
        return max(found, default=money.assumed_decimals(currency))

    def split(self, whole: Assignment) -> Iterator[Assignment]:
        """At each change of price."""
        for from_ms, _ in self.history.get(whole.plan, [])[1:]:
            if whole.from_ms < from_ms < whole.until_ms:
                yield whole._replace(until_ms=from_ms)
                whole = whole._replace(from_ms=from_ms)
        yield whole

    def rows(self, calendar: Calendar) -> Iterator[dict[str, Any]]:
        for history in self.history.values():
            for index, (from_ms, each) in enumerate(history):
                tiers = {f"{metres / 1000:.10g}": str(price) for metres, price in each.tiers}
                values = each.name, calendar.brief(from_ms) if index else "", each.included_m / 1000, str(each.per_km)
                zones = {zone: str(price) for zone, price in each.zones.items()}
                rest = each.currency, tiers, each.pooled, zones, each.private_free
                yield dict(zip(COLUMNS, values + rest, strict=True))


def _metres(km: object, what: str) -> int:
    return round(money.price(km, what) * 1000)

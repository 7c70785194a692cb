"""Amounts are `Decimal`, in a currency's own decimals by ISO 4217."""

import re
from decimal import ROUND_HALF_UP, Decimal
from functools import cache

from mileage.core.errors import MileageError

MAX_PRICE = 1_000_000

_NOT_TWO_DECIMALS = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
"""By the ISO 4217 lists of 2024 to 2026. It must not follow later lists, since stored plans rest on it."""


@cache
def listed_decimals(code: str) -> int:
    """By the installed list, which drops a currency when it is withdrawn. So only a new plan may ask it."""
    from iso4217 import Currency  # slow to import

    known = {each.code: each.exponent for each in Currency}
    if (decimals := known.get(code)) is None:
        raise MileageError(f"{code[:20]!r} is not a currency's ISO 4217 code, such as CNY, EUR or USD")
    return decimals


def assumed_decimals(code: str) -> int:
    """For a plan that was stored without its decimals. With no currency, every amount is 0.00."""
    return next((decimals for decimals, codes in _NOT_TWO_DECIMALS.items() if code in codes.split()), 2)


def rounded(amount: Decimal, decimals: int) -> Decimal:
    """Half away from zero."""
    return amount.quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP) + 0  # adding drops the sign of -0


def price(typed: object, what: str = "price") -> Decimal:
    text = format(Decimal(str(typed)), "f") if type(typed) in (float, Decimal) else str(typed).strip()
    if not re.fullmatch(r"[0-9]{1,7}(\.[0-9]{1,6})?|\.[0-9]{1,6}", text) or Decimal(text) > MAX_PRICE:
        advice = f"from 0 to {MAX_PRICE:,}, such as 0.35, with a point and six decimals at most"
        raise MileageError(f"the {what} {text[:40]!r} must be a number {advice}")
    return Decimal(text)
